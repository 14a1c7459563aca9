/*
 * A hierarchy of caches, virtually addressed, with a prefetcher that fills the second level.
 *
 * Nearly every access hits the first level, so that has a quick way. Under LRU its lines stay in
 * their slots and carry the time of their last use, and a table of hints says where a line was last
 * found. A hit is then one comparison and one store.
 */
#pragma once

#include "lib/model/replacement.h"

#define CACHE_LEVELS          3
#define CACHE_LINE_BYTES      64
#define CACHE_FIRST_LINES_MAX 1024
#define CACHE_HINTS           4096
#define CACHE_STREAMS         8

/* The number of sets is a power of two. An absent level has size 0. */
struct cache_shape {
    unsigned size_kib, ways;
};

struct cache_level {
    uint64_t *lines; /* set by set, as are the states */
    uint8_t *states;
    unsigned sets, ways;
    enum replacement policy;
};

/* The latest of some neighbouring lines that missed the first level. */
struct cache_stream {
    uint64_t line;
    uint64_t step; /* 1 or -1 if the miss before it was its neighbour; otherwise 0 */
};

struct caches {
    /* The first level, if it is LRU. Slot 0 holds no line, so that a hint of 0 never hits. */
    uint64_t slot_lines[1 + CACHE_FIRST_LINES_MAX]; /* a line's number, or CACHE_NO_LINE */
    uint64_t slot_times[1 + CACHE_FIRST_LINES_MAX];
    uint64_t now;

    struct cache_level levels[CACHE_LEVELS];
    struct cache_stream streams[CACHE_STREAMS]; /* most recent first */
    uint64_t streamed_lines;                    /* that the prefetcher has brought from memory */
    unsigned level_count;
    uint32_t chance;
    bool used;
    bool prefetches; /* the caller's to set */
};

#define CACHE_NO_LINE UINT64_MAX

/* Slots, by the low bits of a line's number. They change no result, and may be cleared at will. */
struct cache_hints {
    uint16_t slots[CACHE_HINTS];
};

unsigned cache_shape_sets(struct cache_shape shape);
size_t caches_memory_bytes(const struct cache_shape shapes[CACHE_LEVELS]);

/* `memory` holds caches_memory_bytes() of zeros. */
void caches_init(struct caches *cache, const struct cache_shape shapes[CACHE_LEVELS],
                 const enum replacement policies[CACHE_LEVELS], void *memory);

/* The quick way. If it returns false it has done nothing, and caches_search() must follow. */
static inline bool caches_hit_by_hint(struct caches *cache, const struct cache_hints *hints,
                                      uint64_t line, uint64_t now)
{
    size_t slot = hints->slots[line % CACHE_HINTS];

    if (__builtin_expect(cache->slot_lines[slot] != line, false))
        return false;
    cache->slot_times[slot] = now;
    return true;
}

/* Returns the level that had the line, from 0, or CACHE_LEVELS for memory. `now` must rise. */
unsigned caches_search(struct caches *cache, struct cache_hints *hints, uint64_t line,
                       uint64_t now);

/* Returns what caches_search() does. */
static inline unsigned caches_access(struct caches *cache, struct cache_hints *hints,
                                     uint64_t vaddr)
{
    uint64_t line = vaddr / CACHE_LINE_BYTES, now = ++cache->now;

    return caches_hit_by_hint(cache, hints, line, now) ? 0 : caches_search(cache, hints, line, now);
}

void caches_flush_line(struct caches *cache, uint64_t vaddr);
void caches_flush_all(struct caches *cache);
