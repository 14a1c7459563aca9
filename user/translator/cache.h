/*
 * What is known of the code in the cache: which block stands for which address, and which jumps
 * lead there. All that came from one page of the program is dropped together.
 */
#pragma once

#include "user/translator/arena.h"

#define PAGE_BUCKETS 64

/* How a block is entered. The program's R11 is always spilled. */
enum entry {
    ENTRY_RETURNED, /* by RET, with the target in RCX, and with RCX and R10 spilled */
    ENTRY_JUMPED,   /* so, by an indirect jump or call */
    ENTRY_CALLED,   /* by CALL, with the program's return address in R10, which is spilled */
    ENTRY_PLAIN,
    ENTRY_STEPPED, /* one instruction, after which the dispatcher runs */
    ENTRY_TRAPPED, /* one instruction, which is counted and left to the dispatcher */
};

/* A place in a block where it can be left early: at a fault, or when the budget has run out. */
struct point {
    uint16_t code_offset, rip_offset;
    uint16_t spilled; /* a bit for each register */
    uint8_t index;    /* of the instruction that comes next */
    bool counted;     /* the whole block has been; otherwise none of it has */
};

/* One of the first three entries is only a prologue, with no instructions. */
struct block {
    uint64_t rip;
    uint32_t code;
    uint32_t next_in_bucket;
    uint32_t previous; /* in the cache */
    uint32_t links;    /* from other pages */
    union {
        uint32_t call;  /* for ENTRY_RETURNED: the code of the CALL before it, or 0 */
        uint32_t index; /* in the profile */
    };
    uint16_t size_bytes;
    uint8_t entry;
    uint8_t count;
    uint8_t last_flow, last_length;
    uint8_t last_tallies; /* a bit for each that its last instruction adds to */
    uint8_t check;        /* the point at which it looks at the budget */
    uint8_t point_count;
    struct point points[] __attribute__((aligned(CAUSE_COUNT)));
};

/* A direct branch, which leads to its stub and so to the dispatcher until it is linked. */
struct link {
    uint64_t rip;
    uint32_t site; /* its 32-bit distance */
    uint32_t stub;
    uint32_t next;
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
    struct cursor hot, cold, records;
    uint64_t generation; /* how often it has been emptied */

    /* For ENTRY_RETURNED and ENTRY_JUMPED: ways to the dispatcher, with the target in RCX - R10. */
    uint32_t misses[2];
    uint64_t empty_slots[2]; /* with the target in RCX */
};

extern struct cache cache;

/* Indirect branches go through these, by the low 16 bits of the target. */
#define TABLE_SLOTS BIT(16)

static inline uint64_t *cache_table(enum entry entry)
{
    return (uint64_t *)TRANSLATOR_MEMORY_VADDR + entry * TABLE_SLOTS;
}

void cache_empty(void);

/* Whether so much of it is dead that it should be emptied. */
bool cache_is_wasteful(void);

/* cache_page() needs this much room for records. */
#define CACHE_PAGES_BYTES (TRANSLATOR_PAGES_MAX * sizeof(struct page))

/* NULL if the program cannot execute it. It may ask the kernel. */
struct page *cache_page(uint64_t vaddr);

struct block *cache_find_in(const struct page *page, uint64_t rip, enum entry entry);
struct block *cache_find(uint64_t rip, enum entry entry);
void cache_add(struct page *page, struct block *block);

/* For each block that has code with points in it, once that is written. */
void cache_note_code(struct block *block);
const struct block *cache_block_of_code(uint32_t code);

void cache_link(struct link *link, struct block *block);

/* Drops the blocks of a page whose code has changed. */
void cache_drop(uint64_t vaddr);

/* Drops those of a range, and what is known of its pages. */
void cache_forget(struct translator_range range);
