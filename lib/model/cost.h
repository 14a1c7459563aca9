/* What instructions and system calls add to the event `cost`, by weights.h. */
#pragma once

#include "lib/model/weights.h"
#include "lib/x86/effects.h"

#define COST_LOOP_MAX_BYTES 512

/* In WEIGHTS_PER_CYCLE. A REP's bytes and a system call's work are not in it. */
unsigned cost_of_instruction(const struct x86_instruction *instruction,
                             const struct x86_effects *effects);

/* Whether it loads the pointer that it will follow next, as in `mov rax, [rax + 8]`. */
bool cost_chases_pointer(const struct x86_instruction *instruction, const uint8_t *bytes);

/*
 * What one iteration of a loop waits for its longest chain of latencies, beyond the weights of its
 * instructions, in WEIGHTS_PER_CYCLE. `body` goes from the loop's head to the end of its backward
 * branch, and X86_DECODE_READ_BYTES more can be read. Conditional branches inside it are taken to
 * fall through. If there is no such path, or it has a call, the result is 0.
 */
unsigned cost_of_loop_stall(const uint8_t *body, size_t size_bytes);
