/* What Linux would spend on each system call, which is charged to the instruction that made it. */
#pragma once

/* The program has just executed SYSCALL. */
void system_calls_charge(void);

/* At each entry from the kernel: if a call has returned, charges what depends on its result. */
void system_calls_follow_return(void);
