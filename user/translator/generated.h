/* Lets the host tell apart the functions that a JIT compiler puts at one address in turn. */
#pragma once

#include "user/translator/stream.h"

/* Of a block's code, which lies at `code`. */
uint32_t generated_checksum(const struct profiled *block, const uint8_t *code);

/* Call it when the kernel has entered, before any code runs. The program's perf map has grown. */
void generated_follow_perf_map(void);
