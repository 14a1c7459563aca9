/* Follows each thread's calls and returns through the trace of blocks. */
#pragma once

#include "user/translator/profile.h"

/* Reads the trace, and empties it. */
void stacks_read_trace(void);

/* The last block did not reach its end. Returns the stream's number for its frame. */
uint32_t stacks_cancel(void);

/* The thread is left in that state; perhaps at the system call of that number. */
#define STACKS_NO_SYSTEM_CALL UINT64_MAX
void stacks_stop(uint64_t rip, uint64_t rsp, uint64_t system_call);

/* The control block's thread goes on from there. */
void stacks_resume(uint64_t rip, uint64_t rsp, uint64_t rdx);
