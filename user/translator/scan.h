/*
 * Chooses a fragment: the instructions that are translated together. They lie in one page, and
 * direct branches reach them from the first. They keep their order, and so the compiler's layout.
 */
#pragma once

#include "lib/x86/address.h"
#include "user/translator/cache.h"

struct scanned {
    struct x86_instruction insn;
    uint8_t bytes[X86_DECODE_READ_BYTES];
    uint64_t rip;
    uint64_t target;      /* of a direct branch, or the address of a relative operand */
    uint32_t shared_call; /* for a CALL that has been translated already: that code */
    uint8_t *code;        /* of the block that it starts, once that is written */

    /* Only with the model on. */
    struct x86_effects effects;
    uint16_t weight;
    bool chases;               /* its miss cannot overlap the next */
    uint16_t traced_registers; /* that are to be stored in the trace before it */
};

#define SCAN_WORDS (PAGE_BYTES / 64)

struct scan {
    struct page *page;
    bool changeable;
    bool is_single; /* it is to have one instruction */
    size_t count;
    struct scanned *in_order[FRAGMENT_INSTRUCTIONS_MAX];

    /* A bit for each byte of the page. */
    uint64_t wanted[SCAN_WORDS], decoded[SCAN_WORDS], labels[SCAN_WORDS];
    uint8_t places[PAGE_BYTES]; /* in `items` */
    struct scanned items[FRAGMENT_INSTRUCTIONS_MAX];
};

/* It needs this much room for records. */
#define SCAN_RECORDS_BYTES (4 * CACHE_PAGES_BYTES)

/* Returns false if the program could not fetch the instruction at `rip`, or if that is a stop
 * (functions.h) and more than one instruction is asked for. */
bool scan_fragment(struct scan *scan, uint64_t rip, size_t count_max);

/* The instruction there, if it is in the fragment and a branch of the fragment leads to it. */
struct scanned *scan_label(struct scan *scan, uint64_t rip);

/* Sets `rip`, whose page is executable, `bytes` and `insn`. False if the rest cannot be fetched. */
bool scanned_read(struct scanned *item, uint64_t rip);

static inline uint64_t scanned_end(const struct scanned *item)
{
    return item->rip + item->insn.length;
}

static inline struct x86_address scanned_address(const struct scanned *item, enum x86_place place)
{
    return x86_address(&item->insn, item->bytes, item->rip, place);
}
