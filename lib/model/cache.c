/* Starts and empties the caches. */
#include "lib/bytes.h"
#include "lib/model/cache_search.h"

size_t caches_memory_bytes(const struct cache_shape shapes[CACHE_LEVELS])
{
    size_t lines = 0;

    for (unsigned i = 0; i < CACHE_LEVELS; i++)
        lines += cache_shape_lines(shapes[i]);
    return lines * (sizeof(uint64_t) + sizeof(uint8_t));
}

static void empty_slot(struct cache_state *state, size_t slot)
{
    state->slot_lines[slot] = CACHE_NO_LINE;
    state->slot_times[slot] = 0;
}

void caches_start(struct cache_state *state)
{
    bytes_clear(state, sizeof(*state));
    for (size_t slot = 0; slot <= CACHE_FIRST_LINES_MAX; slot++)
        empty_slot(state, slot);
}

void caches_flush_line(const struct caches *caches, uint64_t vaddr)
{
    uint64_t line = vaddr / CACHE_LINE_BYTES;
    size_t slot = caches_find_slot(caches, line);

    if (caches->state->slot_lines[slot] == line)
        empty_slot(caches->state, slot);
    for (unsigned i = 0; caches->state->used && i < caches->level_count; i++) {
        const struct cache_level *level = &caches->levels[i];

        replacement_drop(level->policy, cache_set_of(level, line + 1), line + 1);
    }
}

void caches_flush_all(const struct caches *caches)
{
    struct cache_state *state = caches->state;

    for (size_t slot = 0; state->used && slot <= CACHE_FIRST_LINES_MAX; slot++)
        empty_slot(state, slot);
    for (unsigned i = 0; state->used && i < caches->level_count; i++) {
        const struct cache_level *level = &caches->levels[i];
        size_t lines = (size_t)level->sets * level->ways;

        bytes_clear(level->lines, lines * sizeof(*level->lines));
        if (level->policy != REPLACE_LRU)
            bytes_clear(level->states, lines * sizeof(*level->states));
    }
    bytes_clear(state->streams, sizeof(state->streams));
    state->chance = 0;
    state->used = false;
}
