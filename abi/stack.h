/*
 * The `stack` stream of a run that did not exit (docs/formats.md): what the host needs to find the
 * callers of the code that stopped.
 *
 * A stack also holds the program's data and its environment, which must stay out of a log. So the
 * stream has only the registers and words that point into code or into the stack itself. Each is a
 * place and a value, as written by record_put_varint(). A place below UNWIND_REGISTERS is a
 * register's number in abi/unwind.h, and any other is an address.
 */
#pragma once

#define STACK_STREAM "stack"
