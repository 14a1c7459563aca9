/*
 * The code cache's records: which basic block stands for which address, and which exits are chained
 * to it. All that came from one page of the program is dropped together.
 */
#pragma once

#include "user/translator/arena.h"

#define PAGE_BUCKETS 64

/*
 * How code is entered. The program's R11 is always spilled. The first three lead to a prologue,
 * which falls into a block with ENTRY_PLAIN. The last two are fragments of one instruction.
 */
enum entry {
    ENTRY_RETURN,   /* by RET, with the target in RCX, and with RCX and R10 spilled */
    ENTRY_INDIRECT, /* likewise, by an indirect jump or call */
    ENTRY_CALL,     /* by CALL, with the program's return address in R10, which is spilled */
    ENTRY_PLAIN,
    ENTRY_SINGLE,   /* the instruction runs, and then the dispatcher */
    ENTRY_EMULATED, /* the instruction is counted, and left to the dispatcher */
};

/*
 * A place where a block can be left early: at a fault, or when the budget has run out. It holds
 * what state_translate() needs to rebuild the program's state there.
 */
struct recovery_point {
    uint16_t code_offset, rip_offset; /* from the block's start, in the cache and in the program */
    uint16_t spilled;                 /* a bit for each register */
    uint8_t index;                    /* of the instruction that comes next */
    bool counted;                     /* the whole block has been; otherwise none of it has */
};

/* A basic block, or a prologue, which has no instructions. */
struct block {
    uint64_t rip;
    uint32_t code;
    uint32_t next_in_bucket;
    uint32_t previous; /* in the cache */
    uint32_t incoming; /* the chained exits that must be undone if it is dropped */
    union {
        uint32_t call;  /* for ENTRY_RETURN: the code of the CALL before it, or 0 */
        uint32_t index; /* in the profile */
    };
    uint32_t traced;     /* its struct traced, if the model is on */
    uint16_t size_bytes; /* in the program */
    uint8_t entry;
    uint8_t count; /* of instructions */
    uint8_t last_flow, last_length;
    uint8_t last_tallies; /* a bit for each that its last instruction adds to */
    uint8_t check_point;  /* the one of `points` at which it checks the budget */
    uint8_t point_count;

    /* An exit stub adds its cause to a record's offset, whose low bits must so be 0. */
    struct recovery_point points[] __attribute__((aligned(CAUSE_COUNT)));
};

/* A direct branch out of a fragment. It leads to its exit stub until it is chained to a block. */
struct exit {
    uint64_t rip;  /* its target */
    uint32_t site; /* its 32-bit displacement */
    uint32_t stub;
    uint32_t next; /* in the target's `incoming` */
    uint8_t entry;
};

struct page {
    uint64_t vaddr;
    uint32_t next_in_bucket;
    uint32_t cost_bytes; /* of its blocks */
    bool executable;     /* if not set, the kernel must be asked */
    bool changeable;
    bool straddled; /* an instruction of the page before ends in it */
    uint32_t buckets[PAGE_BUCKETS];
};

struct cache {
    struct cursor code;         /* fragments */
    struct cursor stubs;        /* exit stubs, apart since they seldom run */
    struct cursor records;      /* the structures above */
    struct cursor descriptions; /* each block's `struct traced`, close together for the replay */
    uint64_t generation;        /* how often it has been flushed */

    /* For ENTRY_RETURN and ENTRY_INDIRECT: exit stubs for a target that is not in the table. */
    uint32_t miss_stubs[2];  /* with the target in RCX - R10 */
    uint64_t empty_slots[2]; /* with the target in RCX */
};

extern struct cache cache;

/* Where code is emitted. */
#define CODE  (&cache.code)
#define STUBS (&cache.stubs)

/* The tables for indirect branch lookup (ibl.c), by the low 16 bits of the target. */
#define IBL_SLOTS BIT(16)

static inline uint64_t *cache_ibl_table(enum entry entry)
{
    return (uint64_t *)TRANSLATOR_MEMORY_VADDR + entry * IBL_SLOTS;
}

void cache_flush(void);

/* Whether so much of it is dead that it should be flushed. */
bool cache_is_wasteful(void);

/* cache_page() needs this much room for records. */
#define CACHE_PAGES_BYTES (TRANSLATOR_PAGES_MAX * sizeof(struct page))

/* NULL if the program cannot execute it. It may ask the kernel. */
struct page *cache_page(uint64_t vaddr);

struct block *cache_find_in(const struct page *page, uint64_t rip, enum entry entry);
struct block *cache_find(uint64_t rip, enum entry entry);
void cache_add(struct page *page, struct block *block);

/* For each block that can have recovery points, once its code is written. */
void cache_index_code(struct block *block);
const struct block *cache_block_of_code(uint32_t code);

void cache_chain(struct exit *exit, struct block *block);

/* For an exit that is written as chained. */
void cache_add_incoming(struct exit *exit, struct block *block);

/* Drops the blocks of a page whose code has changed. */
void cache_drop(uint64_t vaddr);

/* Drops those of a range, and what is known of its pages. */
void cache_forget(struct translator_range range);
