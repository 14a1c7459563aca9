/*
 * Why a run stopped, as the `name` of its `stop` record. The host decides by these, and results
 * show them, so they are never reworded. Other exceptions go by the SDM's names, and are only
 * shown.
 */
#pragma once

/* At an instruction. */
#define STOP_INVALID_OPCODE "invalid opcode"
#define STOP_PROTECTION     "general protection fault"
#define STOP_STACK_OVERFLOW "stack overflow"
#define STOP_TIME_LIMIT     "time limit"

/* In a system call, so the address is that of the next instruction. */
#define STOP_ABORT         "abort"
#define STOP_SIGNAL        "signal"
#define STOP_ENDLESS_WAIT  "endless wait"
#define STOP_THREAD_LIMIT  "thread limit"
#define STOP_PROCESS_LIMIT "process limit"
#define STOP_OUT_OF_MEMORY "out of memory"
