/* The cache model. The sets of replacement.h and the streams hold a line's number plus 1. */
#include "lib/model/cache.h"

#include "lib/bytes.h"

#define PREFETCHED_LEVEL 1
#define WAYS_MAX         16 /* of the first level */

static size_t lines_in(struct cache_shape shape)
{
    return shape.size_kib * KIB / CACHE_LINE_BYTES;
}

unsigned cache_shape_sets(struct cache_shape shape)
{
    return lines_in(shape) / shape.ways;
}

size_t caches_memory_bytes(const struct cache_shape shapes[CACHE_LEVELS])
{
    size_t lines = 0;

    for (unsigned i = 0; i < CACHE_LEVELS; i++)
        lines += lines_in(shapes[i]);
    return lines * (sizeof(uint64_t) + sizeof(uint8_t));
}

static void empty_slot(struct caches *cache, size_t slot)
{
    cache->slot_lines[slot] = CACHE_NO_LINE;
    cache->slot_times[slot] = 0;
}

void caches_init(struct caches *cache, const struct cache_shape shapes[CACHE_LEVELS],
                 const enum replacement policies[CACHE_LEVELS], void *memory)
{
    bytes_clear(cache, sizeof(*cache));
    for (size_t slot = 0; slot <= CACHE_FIRST_LINES_MAX; slot++)
        empty_slot(cache, slot);
    for (unsigned i = 0; i < CACHE_LEVELS && shapes[i].size_kib; i++) {
        struct cache_level *level = &cache->levels[cache->level_count++];

        level->sets = cache_shape_sets(shapes[i]);
        level->ways = shapes[i].ways;
        level->policy = policies[i];
        level->lines = memory;
        level->states = (uint8_t *)(level->lines + lines_in(shapes[i]));
        memory = level->states + lines_in(shapes[i]);
    }
}

static struct cache_set set_of(const struct cache_level *level, uint64_t tag)
{
    size_t first = (tag & (level->sets - 1)) * level->ways;

    return (struct cache_set){ level->lines + first, level->states + first, level->ways };
}

static inline bool touch(struct caches *cache, unsigned index, uint64_t tag)
{
    const struct cache_level *level = &cache->levels[index];

    if (level->policy == REPLACE_LRU)
        return replacement_move_to_front(set_of(level, tag), tag);
    return replacement_touch(level->policy, set_of(level, tag), tag, &cache->chance);
}

/* The slot that holds the line, or else the one of its set that was used least recently. */
static inline size_t find_slot_among(const struct caches *cache, uint64_t line, size_t ways)
{
    size_t first = 1 + (line & (cache->levels[0].sets - 1)) * ways;
    uint64_t least = UINT64_MAX;

    /* A way rides in the low bits of its time, so that the loop has no branch to mispredict. */
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        uint64_t rank = cache->slot_times[first + way] * WAYS_MAX + WAYS_MAX + way;

        least = MIN(least, cache->slot_lines[first + way] == line ? way : rank);
    }
    return first + least % WAYS_MAX;
}

static inline size_t find_slot(const struct caches *cache, uint64_t line)
{
    size_t ways = cache->levels[0].ways;

    /* As a constant, the usual number unrolls the loop. */
    return ways == 8 ? find_slot_among(cache, line, 8) : find_slot_among(cache, line, ways);
}

static bool touch_first(struct caches *cache, struct cache_hints *hints, uint64_t line,
                        uint64_t now)
{
    if (cache->levels[0].policy != REPLACE_LRU)
        return touch(cache, 0, line + 1);

    size_t slot = find_slot(cache, line);
    bool hit = cache->slot_lines[slot] == line;

    cache->slot_lines[slot] = line;
    cache->slot_times[slot] = now;
    hints->slots[line % CACHE_HINTS] = slot;
    return hit;
}

/* It is no use of a line that is there already. */
static void prefetch(struct caches *cache, uint64_t tag)
{
    struct cache_set set = set_of(&cache->levels[PREFETCHED_LEVEL], tag);
    bool was_cached = false;

    if (replacement_find(set, tag) < set.ways)
        return;
    for (unsigned i = PREFETCHED_LEVEL; i < cache->level_count; i++)
        was_cached = touch(cache, i, tag);
    cache->streamed_lines += !was_cached;
}

/* Three neighbours in turn make a stream. A prefetch takes no time, so one line ahead will do. */
static void follow_stream(struct caches *cache, uint64_t tag)
{
    struct cache_stream displaced = { tag, 0 };

    for (unsigned i = 0; i < CACHE_STREAMS; i++) {
        struct cache_stream found = cache->streams[i];

        cache->streams[i] = displaced;
        if (found.line + 1 == tag || found.line - 1 == tag) {
            cache->streams[0].step = tag - found.line;
            if (found.step == tag - found.line)
                prefetch(cache, tag + found.step);
            return;
        }
        displaced = found;
    }
}

unsigned caches_search(struct caches *cache, struct cache_hints *hints, uint64_t line, uint64_t now)
{
    unsigned level = 1;

    cache->used = true;
    if (touch_first(cache, hints, line, now))
        return 0;
    while (level < cache->level_count && !touch(cache, level, line + 1))
        level++;
    if (cache->prefetches)
        follow_stream(cache, line + 1);
    return level < cache->level_count ? level : CACHE_LEVELS;
}

void caches_flush_line(struct caches *cache, uint64_t vaddr)
{
    uint64_t line = vaddr / CACHE_LINE_BYTES;
    size_t slot = find_slot(cache, line);

    if (cache->slot_lines[slot] == line)
        empty_slot(cache, slot);
    for (unsigned i = 0; cache->used && i < cache->level_count; i++)
        replacement_drop(cache->levels[i].policy, set_of(&cache->levels[i], line + 1), line + 1);
}

void caches_flush_all(struct caches *cache)
{
    for (size_t slot = 0; cache->used && slot <= CACHE_FIRST_LINES_MAX; slot++)
        empty_slot(cache, slot);
    for (unsigned i = 0; cache->used && i < cache->level_count; i++) {
        const struct cache_level *level = &cache->levels[i];
        size_t lines = (size_t)level->sets * level->ways;

        bytes_clear(level->lines, lines * sizeof(*level->lines));
        if (level->policy != REPLACE_LRU)
            bytes_clear(level->states, lines * sizeof(*level->states));
    }
    bytes_clear(cache->streams, sizeof(cache->streams));
    cache->chance = 0;
    cache->used = false;
}
