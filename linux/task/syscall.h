/* How a system call is defined, and what it returns. linux/syscalls.h has the table of them. */
#pragma once

#include "lib/base.h"

struct task;

/*
 * SYSCALL(dup2, uint32_t old_fd, uint32_t new_fd) { ... } defines two functions:
 *
 *   sys_dup2(task, old_fd, new_fd)  the body, which other calls in the same file may use;
 *   call_dup2(task, args)           the table's entry, which converts each register to the type of
 *                                   its parameter. So an `int` ignores the upper half, as in Linux.
 */
#define SYSCALL(name, ...)                                                                         \
    static long sys_##name(struct task *task, ##__VA_ARGS__);                                      \
    SYSCALL_ENTRY(call_##name);                                                                    \
    SYSCALL_ENTRY(call_##name)                                                                     \
    {                                                                                              \
        (void)args;                                                                                \
        return SYSCALL_APPLY(sys_##name, SYSCALL_ARGUMENTS(task, ##__VA_ARGS__));                  \
    }                                                                                              \
    static long sys_##name(__attribute__((unused)) struct task *task, ##__VA_ARGS__)

#define SYSCALL_ENTRY(function) long function(struct task *task, const uint64_t *args)

/* `(task, args[0], args[1], ...)`, with as many arguments as the macro is given. */
#define SYSCALL_ARGUMENTS(...)                                                                     \
    SYSCALL_EIGHTH(__VA_ARGS__, (task, args[0], args[1], args[2], args[3], args[4], args[5]),      \
                   (task, args[0], args[1], args[2], args[3], args[4]),                            \
                   (task, args[0], args[1], args[2], args[3]), (task, args[0], args[1], args[2]),  \
                   (task, args[0], args[1]), (task, args[0]), (task), )
#define SYSCALL_EIGHTH(a, b, c, d, e, f, g, eighth, ...) eighth
#define SYSCALL_APPLY(function, arguments)               function arguments

/*
 * A call returns its result, a negated error, or one of these. -ENOSYS, for a form of the call that
 * Ringside lacks, is reported to the user.
 */
#define CALL_WAITS INT64_MIN       /* see task_wait() */
#define CALL_DONE  (INT64_MIN + 1) /* it has set the registers itself */
#define CALL_GONE  (INT64_MIN + 2) /* its task has ended */

/*
 * A call's flags in the table. RESTARTS says that SA_RESTART applies to it. HOLDS(n) says that
 * argument n is a descriptor whose file the call keeps while it waits, as close(2) describes.
 */
#define RESTARTS BIT(0)
#define HOLDS(n) BIT(1 + (n))
#define BLOCKS   (RESTARTS | HOLDS(0))

struct call {
    long (*entry)(struct task *task, const uint64_t *args);
    unsigned flags;
};
