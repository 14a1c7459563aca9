/*
 * An access that the hints did not find. All of it is in line, so that a caller whose geometry is
 * constant gets unrolled loops. The sets of replacement.h and the streams hold a *tag*, which is a
 * line's number plus 1.
 */
#pragma once

#include "lib/model/cache.h"

#define CACHE_PREFETCHED_LEVEL 1
#define CACHE_FIRST_WAYS_MAX   16

#define CACHE_INLINE static inline __attribute__((always_inline))

CACHE_INLINE struct cache_set cache_set_of(const struct cache_level *level, uint64_t tag)
{
    size_t first = (tag & (level->sets - 1)) * level->ways;

    return (struct cache_set){ level->lines + first, level->states + first, level->ways };
}

/* Says whether that level had the line, and brings it in if not. */
CACHE_INLINE bool caches_touch(const struct caches *caches, unsigned index, uint64_t tag)
{
    const struct cache_level *level = &caches->levels[index];

    if (level->policy == REPLACE_LRU)
        return replacement_move_to_front(cache_set_of(level, tag), tag);
    return replacement_touch(level->policy, cache_set_of(level, tag), tag, &caches->state->chance);
}

/* The slot that holds the line, or else the one of its set that was used least recently. */
CACHE_INLINE struct cache_slot *caches_find_slot(const struct caches *caches, uint64_t line)
{
    size_t ways = caches->levels[0].ways;
    struct cache_slot *set =
        &caches->state->slots[1 + (line & (caches->levels[0].sets - 1)) * ways];
    uint64_t least = UINT64_MAX;

    /* A way rides in the low bits of its time, so that choosing the oldest needs no branch. */
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        uint64_t rank = set[way].time * CACHE_FIRST_WAYS_MAX + way;

        if (__builtin_expect(set[way].line == line, false))
            return &set[way];
        least = MIN(least, rank);
    }
    return &set[least % CACHE_FIRST_WAYS_MAX];
}

CACHE_INLINE bool caches_touch_first(const struct caches *caches, uint64_t line, uint64_t now)
{
    if (caches->levels[0].policy != REPLACE_LRU)
        return caches_touch(caches, 0, line + 1);

    struct cache_state *state = caches->state;
    struct cache_slot *slot = caches_find_slot(caches, line);
    bool hit = slot->line == line;

    *slot = (struct cache_slot){ line, now };
    state->hints[line % CACHE_HINTS] = (uint8_t *)slot - (uint8_t *)state->slots;
    return hit;
}

/* It is no use of a line that is there already. */
CACHE_INLINE void caches_prefetch(const struct caches *caches, uint64_t tag)
{
    struct cache_set set = cache_set_of(&caches->levels[CACHE_PREFETCHED_LEVEL], tag);
    bool was_cached = false;

    if (replacement_find(set, tag) < set.ways)
        return;
#pragma GCC unroll 2
    for (unsigned i = CACHE_PREFETCHED_LEVEL; i < caches->level_count; i++)
        was_cached = caches_touch(caches, i, tag);
    caches->state->streamed_lines += !was_cached;
}

/* Three neighbours in turn make a stream. A prefetch takes no time, so one line ahead will do. */
CACHE_INLINE void caches_follow_stream(const struct caches *caches, uint64_t tag)
{
    struct cache_stream *streams = caches->state->streams, displaced = { tag, 0 };

#pragma GCC unroll 8
    for (unsigned i = 0; i < CACHE_STREAMS; i++) {
        struct cache_stream found = streams[i];

        streams[i] = displaced;
        if (found.line + 1 == tag || found.line - 1 == tag) {
            streams[0].step = tag - found.line;
            if (found.step == tag - found.line)
                caches_prefetch(caches, tag + found.step);
            return;
        }
        displaced = found;
    }
}

/* Returns the level that had the line, from 0, or CACHE_LEVELS for memory. `now` must rise. */
CACHE_INLINE unsigned caches_search(const struct caches *caches, uint64_t line, uint64_t now)
{
    unsigned level = CACHE_LEVELS;

    caches->state->used = true;
    if (caches_touch_first(caches, line, now))
        return 0;
#pragma GCC unroll 2
    for (unsigned i = 1; i < caches->level_count; i++) {
        if (caches_touch(caches, i, line + 1)) {
            level = i;
            break;
        }
    }
    if (caches->prefetches)
        caches_follow_stream(caches, line + 1);
    return level;
}

/* An access touches each of its lines. It counts once, in the furthest of their levels. */
CACHE_INLINE unsigned caches_search_lines(const struct caches *caches, struct cache_lines lines,
                                          uint64_t now)
{
    unsigned furthest = 0;

    for (uint64_t line = lines.first;; line = lines.last) {
        unsigned level = caches_search(caches, line, now);

        furthest = MAX(furthest, level);
        if (__builtin_expect(line == lines.last, true))
            return furthest;
    }
}
