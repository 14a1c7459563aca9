/*
 * A hierarchy of caches, virtually addressed, with a prefetcher that fills the second level.
 *
 * Nearly every access hits the first level, so that has a quick way. Under LRU its lines stay in
 * their slots and carry the time of their last use, and a table of hints says where a line was last
 * found. A hit is then one comparison and one store. cache_search.h has the slow way.
 */
#pragma once

#include "lib/model/replacement.h"

#define CACHE_LEVELS          3
#define CACHE_LINE_BYTES      64
#define CACHE_FIRST_LINES_MAX 1024
#define CACHE_HINTS           65536
#define CACHE_STREAMS         8
#define CACHE_NO_LINE         UINT64_MAX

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

struct cache_slot {
    uint64_t line; /* its number, or CACHE_NO_LINE */
    uint64_t time;
};

/* It holds no pointer and no size, so it means the same wherever it is mapped. */
struct cache_state {
    /* The first level, if it is LRU. Slot 0 holds no line, so that a hint of 0 never hits. */
    struct cache_slot slots[1 + CACHE_FIRST_LINES_MAX];
    uint64_t now;

    /* Offsets into `slots` in bytes, by the low bits of a line's number. They change no result. */
    uint16_t hints[CACHE_HINTS];

    struct cache_stream streams[CACHE_STREAMS]; /* most recent first */
    uint64_t streamed_lines;                    /* that the prefetcher has brought from memory */
    uint32_t chance;
    bool used;
};

/* The hierarchy's geometry, and where its contents are. */
struct caches {
    struct cache_state *state;
    struct cache_level levels[CACHE_LEVELS];
    unsigned level_count;
    bool prefetches; /* the caller's to set */
};

static inline size_t cache_shape_lines(struct cache_shape shape)
{
    return shape.size_kib * KIB / CACHE_LINE_BYTES;
}

static inline unsigned cache_shape_sets(struct cache_shape shape)
{
    return cache_shape_lines(shape) / shape.ways;
}

/* Enough for any policies. */
size_t caches_memory_bytes(const struct cache_shape shapes[CACHE_LEVELS]);

/* A line takes a word of `memory`, and a byte more unless under LRU. Constants fold away. */
static inline __attribute__((always_inline)) struct caches
caches_lay_out(const struct cache_shape shapes[CACHE_LEVELS],
               const enum replacement policies[CACHE_LEVELS], struct cache_state *state,
               void *memory)
{
    struct caches caches = { .state = state };

#pragma GCC unroll 3
    for (unsigned i = 0; i < CACHE_LEVELS; i++) {
        if (!shapes[i].size_kib)
            break;

        uint8_t *states = (uint8_t *)((uint64_t *)memory + cache_shape_lines(shapes[i]));

        caches.levels[i] = (struct cache_level){ memory, states, cache_shape_sets(shapes[i]),
                                                 shapes[i].ways, policies[i] };
        caches.level_count++;
        memory = states + (policies[i] == REPLACE_LRU ? 0 : cache_shape_lines(shapes[i]));
    }
    return caches;
}

/* Before the first access. The levels' memory must then hold zeros. */
void caches_start(struct cache_state *state);

/* The quick way. If it returns false it has done nothing, and caches_search() must follow. */
static inline bool caches_hit_by_hint(struct cache_state *state, uint64_t line, uint64_t now)
{
    struct cache_slot *slot = (void *)((uint8_t *)state->slots + state->hints[line % CACHE_HINTS]);

    if (__builtin_expect(slot->line != line, false))
        return false;
    slot->time = now;
    return true;
}

/* Those of an access's first and last byte. Mostly they are the same. */
struct cache_lines {
    uint64_t first, last;
};

static inline struct cache_lines cache_lines_of(uint64_t vaddr, unsigned size_bytes)
{
    return (struct cache_lines){ vaddr / CACHE_LINE_BYTES,
                                 (vaddr + size_bytes - 1) / CACHE_LINE_BYTES };
}

/* If it returns false, caches_search_lines() must follow. A hit that is made twice is harmless. */
static inline bool caches_hit_lines(struct cache_state *state, struct cache_lines lines,
                                    uint64_t now)
{
    return caches_hit_by_hint(state, lines.first, now) &&
           (lines.last == lines.first || caches_hit_by_hint(state, lines.last, now));
}

/* The next access to each line will need caches_search(). */
void caches_forget_hints(struct cache_state *state);

void caches_flush_line(const struct caches *caches, uint64_t vaddr);
void caches_flush_all(const struct caches *caches);
