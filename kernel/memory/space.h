/* An address space: page tables, the memory in them, and copying to and from it. */
#pragma once

#include "arch/arch.h"
#include "kernel/memory/heap.h"
#include "user/helper/helper.h"

#define SPACE_END_VADDR (HELPER_CODE_VADDR - MIB)

/* Never the program's, so that its addresses are the same with a translator and without. */
#define SPACE_TRANSLATOR_VADDR UINT64_C(0x200000000000)
#define SPACE_TRANSLATOR_BYTES (64 * GIB)

#define SPACE_LARGE      RINGSIDE_MAP_LARGE_PAGES
#define SPACE_CONTIGUOUS RINGSIDE_MAP_CONTIGUOUS

struct space {
    uint64_t root;
    struct heap *heap;
    bool stale; /* the CPU may hold translations that have changed */

    /* The host names addresses by the number. It changes when other code takes over `replaced`. */
    unsigned number;
    struct extent replaced;

    /* How long PERF_MAP_STREAM was after its last write, and what its new lines have named. */
    uint64_t perf_map_bytes;
    struct extent named;

    bool tracks_use_bits; /* without it, a page counts as touched once it has memory */
    uint64_t given_bytes; /* the program's pages that have memory, touched or not */

    /*
     * Called for a page that has no memory, or that is borrowed and cannot be written. Returns
     * whether it has given the page memory, or a copy. May be NULL.
     */
    bool (*supply)(struct space *space, uint64_t vaddr);

    /* Whether the page can also be written by another address. May be NULL. */
    bool (*is_shared)(struct space *space, uint64_t vaddr);
    /* The translator's. */
    void (*forget_code)(struct space *space, uint64_t vaddr, uint64_t size_bytes); /* it changes */
    void (*before_end)(struct space *space);
    struct translator_control *control; /* NULL until the translator runs in it */
    struct translator *profiler;        /* while that holds counts for a profile */
    struct space *next_profiled;
};

/* With the user helper in it, whose `data` all the spaces of a run share. */
bool space_create(struct space *space, struct heap *heap, struct helper_data *data);

/* Frees all its own memory and its tables. */
void space_destroy(struct space *space);

/* Gives zeroed memory to the pages that have none. `properties` are SPACE_*. False if it ran out.
 */
bool space_provide(struct space *space, uint64_t vaddr, uint64_t size_bytes, unsigned access,
                   unsigned properties);

/* Maps whole pages that belong to someone else into a hole. They are never freed from here. */
bool space_borrow(struct space *space, uint64_t vaddr, const void *pages, uint64_t size_bytes,
                  unsigned access);

/* Changes the access of those pages that have memory. */
void space_protect(struct space *space, uint64_t vaddr, uint64_t size_bytes, unsigned access);

void space_release(struct space *space, uint64_t vaddr, uint64_t size_bytes);

/* Moves pages into a hole without copying them. */
bool space_move(struct space *space, uint64_t to_vaddr, uint64_t from_vaddr, uint64_t size_bytes);

/* Fills a hole with copies of another space's own pages, and borrows what that one borrows. */
bool space_copy(struct space *to, const struct space *from, uint64_t vaddr, uint64_t size_bytes);

/* Copies what the kernel keeps in a space for a forked child. False if memory ran out. */
bool space_inherit(struct space *to, const struct space *from);

/* What is at `vaddr`, for at most `size_bytes`. A hole is given whole. */
struct mapping space_find(const struct space *space, uint64_t vaddr, uint64_t size_bytes);

/* The program's whole pages that it, or the kernel for it, has touched since they got memory. */
uint64_t space_touched_bytes(const struct space *space, uint64_t vaddr, uint64_t size_bytes);
uint64_t space_resident_bytes(const struct space *space); /* all of them */

/* After a fault at `vaddr`: whether `supply` has changed the page, so that it is worth a retry. */
bool space_supply(struct space *space, uint64_t vaddr);

/*
 * The next bytes that lie together and have that access, or NULL. Shortens `size_bytes` to them,
 * and marks them as touched.
 */
uint8_t *space_reach(struct space *space, uint64_t vaddr, uint64_t *size_bytes, unsigned access);

/* The bytes from `vaddr` to the end of its page, if they have that access; otherwise NULL. */
uint8_t *space_page(struct space *space, uint64_t vaddr, unsigned access);

/* These return false unless the program could do so itself. Writing NULL writes zeros. */
bool space_read(struct space *space, void *to, uint64_t vaddr, uint64_t size_bytes);
bool space_write(struct space *space, uint64_t vaddr, const void *from, uint64_t size_bytes);

/* Writes, whatever the access, and marks nothing. The pages are the space's own. */
void space_fill(struct space *space, uint64_t vaddr, const void *from, uint64_t size_bytes);
