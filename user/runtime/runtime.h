/* All the library that built-in programs have. Each defines main(), as in C. */
#pragma once

#include "abi/notes.h"
#include "abi/notices.h"
#include "lib/bytes.h"
#include "lib/format.h"
#include "user/helper/helper.h"

int main(int argc, char **argv);

/* Returns the result, or a negated errno. */
long runtime_syscall(long number, long a, long b, long c, long d, long e, long f);

_Noreturn void runtime_exit(int status);

/* To standard output, which the kernel's own summary shows. Formats are lib/format.h's. */
void runtime_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Part of a line of results for the host, "MEMBER JSON\n": see host/decode/notes.c. */
void runtime_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Takes a code of abi/notices.h and the arguments for its sentence. It goes to both of those. */
#define runtime_notice(code, ...)                                                                  \
    runtime_notice_formatted(#code, notice_format_##code, ##__VA_ARGS__)
void runtime_notice_formatted(const char *code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Zeroed memory in 4 KiB pages, or NULL if there is none. */
void *runtime_map(size_t size_bytes);
