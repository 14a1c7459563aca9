/* Follows each thread's calls and returns through the trace of blocks. */
#pragma once

#include "user/translator/profile.h"

/* Reads the trace, and empties it. */
void shadow_stack_read_trace(void);

/* The last block did not reach its end. Returns the stream's number for its frame. */
uint32_t shadow_stack_cancel_branch(void);

/* The thread is left in that state; perhaps at the system call of that number. */
#define NO_SYSTEM_CALL UINT64_MAX
void shadow_stack_stop(uint64_t rip, uint64_t rsp, uint64_t system_call);

/* The control block's thread goes on from there. */
void shadow_stack_resume(uint64_t rip, uint64_t rsp, uint64_t rdx);
