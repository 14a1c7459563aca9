/* Writes this space's part of the profile, as abi/profile.h lays it out. */
#pragma once

#include "abi/profile.h"
#include "user/translator/scan.h"

/* What the profile keeps of a block, for good. */
struct profiled {
    uint64_t rip;
    uint32_t number;         /* in the stream, plus 1; 0 until it has run */
    uint32_t lengths_at;     /* in ARRAY_LENGTHS */
    uint32_t date, checksum; /* see generated.c */
    uint16_t size_bytes;
    uint8_t count, last_flow;
    bool is_overwritten;
    bool loads_rsp; /* with what may be the address of another stack */
};

#define STREAM_PUT(...)                                                                            \
    stream_put((const int64_t[]){ __VA_ARGS__ }, ARRAY_LEN(((const int64_t[]){ __VA_ARGS__ })))

/* One entry. */
void stream_put(const int64_t *numbers, size_t count);

/* Hands all that is written to the kernel. */
void stream_flush(void);

/* The executions that are put from now on lie in that interval. */
void stream_set_interval(uint64_t interval);

/* The blocks and frames that are described from now on have the addresses of that space. */
void stream_set_space(uint32_t space);
uint32_t stream_space(void);

/* The blocks and frames that are made from now on have that date. */
void stream_set_date(uint32_t date);
uint32_t stream_date(void);

void stream_put_frame(enum profile_frame_kind kind, uint32_t parent, uint64_t site,
                      uint64_t target);

/* Returns its index. */
uint32_t stream_add_block(struct scanned *const *items, size_t count);
uint32_t stream_block_count(void);

/* As the stream numbers it. It describes the block if need be. */
uint32_t stream_block_number(uint32_t index);

/* Whether what runs now is to be left out of the profile. */
bool stream_is_muted(void);

/* The block ran so many more times, from its instruction `first` on. */
void stream_put_executions(uint32_t frame, uint32_t index, unsigned first, int64_t executions);
