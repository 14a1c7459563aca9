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

static const struct cache_slot empty_slot = { CACHE_NO_LINE, 0 };

void caches_start(struct cache_state *state)
{
    bytes_clear(state, sizeof(*state));
    for (size_t slot = 0; slot <= CACHE_FIRST_LINES_MAX; slot++)
        state->slots[slot] = empty_slot;
}

void caches_forget_hints(struct cache_state *state)
{
    /* Any other hint leads to a slot that has another line. */
    for (size_t slot = 0; slot <= CACHE_FIRST_LINES_MAX; slot++)
        state->hints[state->slots[slot].line % CACHE_HINTS] = 0;
}

void caches_flush_line(const struct caches *caches, uint64_t vaddr)
{
    uint64_t line = vaddr / CACHE_LINE_BYTES;
    struct cache_slot *slot = caches_find_slot(caches, line);

    if (slot->line == line)
        *slot = empty_slot;
    for (unsigned i = 0; caches->state->used && i < caches->level_count; i++) {
        const struct cache_level *level = &caches->levels[i];

        replacement_drop(level->policy, cache_set_of(level, line + 1), line + 1);
    }
}

void caches_flush_all(const struct caches *caches)
{
    struct cache_state *state = caches->state;

    for (size_t slot = 0; state->used && slot <= CACHE_FIRST_LINES_MAX; slot++)
        state->slots[slot] = empty_slot;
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
