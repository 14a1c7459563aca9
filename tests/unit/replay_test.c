/* The replay of traces, against caches that are written the plainest way. */
#include "tests/unit/test.h"

#include <stdlib.h>
#include <string.h>

#include "lib/model/replay.h"

#define BLOCK_COUNT       600
#define BLOCK_ACCESSES    12
#define DESCRIPTION_BYTES 128
#define SETS              64
#define WAYS              8

/* The replay has the first large page, and the descriptions the second. */
static _Alignas(8) uint8_t memory[2 * LARGE_PAGE_BYTES + PAGE_BYTES];
static struct replay *const replay = (struct replay *)memory;
static const uint8_t *pages[REPLAY_PAGES];

struct plain_cache {
    uint64_t lines[SETS][WAYS]; /* most recent first */
    uint64_t misses;
};

static void plain_access(struct plain_cache *cache, uint64_t line)
{
    uint64_t *set = cache->lines[line % SETS];
    size_t way = 0;

    while (way < WAYS - 1 && set[way] != line)
        way++;
    cache->misses += set[way] != line;
    memmove(set + 1, set, way * sizeof(*set));
    set[0] = line;
}

static struct traced *block_at(size_t index)
{
    return (struct traced *)(memory + LARGE_PAGE_BYTES + index * DESCRIPTION_BYTES);
}

/* The blocks have about twice the code that the cache holds. */
static void start(void)
{
    uint64_t rip = 0x400000;

    srandom(1);
    memset(memory, 0, sizeof(memory));
    model_start(&replay->model);
    for (size_t i = 0; i < REPLAY_PAGES; i++)
        pages[i] = memory + LARGE_PAGE_BYTES;
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        struct traced *block = block_at(i);

        block->rip = rip;
        block->end_rip = rip += 1 + random() % 200;
        block->sums.tallies = FIELD_PREP(TRACED_ROWS, 1);
        block->access_count = random() % (BLOCK_ACCESSES + 1);
        for (size_t place = 0; place < block->access_count; place++)
            block->accesses[place].displacement = (int32_t)(random() % 256 - 128);
    }
}

static void write_rows(size_t count, struct plain_cache *code, struct plain_cache *data)
{
    uint64_t *word = replay->trace;

    while (count--) {
        const struct traced *block = block_at(random() % BLOCK_COUNT);

        *word++ = replay_heading(replay, block);
        for (uint64_t line = block->rip / 64; line * 64 < block->end_rip; line++)
            plain_access(code, line);
        for (size_t place = 0; place < block->access_count; place++, word++) {
            /* These share four sets, so the order of a row's accesses matters. */
            *word = 0x10000000 + random() % 10 * PAGE_BYTES;
            plain_access(data, (*word + block->accesses[place].displacement) / 64);
        }
    }
    *word = replay_heading(replay, block_at(0));
    replay->end_word = word - replay->trace;
}

TEST(misses_are_those_of_plain_caches_however_the_trace_is_cut_and_mapped)
{
    static struct plain_cache code, data;
    uint64_t fetch_incidents = 0, load_incidents = 0;

    start();
    replay->itemises = true;
    for (size_t rows = 1; rows <= 150; rows++) {
        write_rows(rows, &code, &data);
        replay->forgets_pages = rows % 7 == 0;
        if (rows % 2)
            replay_run(replay);
        else
            replay_run_scattered(replay, pages);
        assert_int_equal(FIELD_GET(TRACED_ROWS, replay->sums.tallies), rows);
        for (size_t i = 0; i < replay->incident_count; i++) {
            fetch_incidents += replay->incidents[i].signal == MODEL_FETCH_MISS;
            load_incidents += replay->incidents[i].signal <= MODEL_LOAD_MEMORY;
        }
    }

    const uint64_t *signals = replay->model.signals;

    assert_true(code.misses > 1000 && data.misses > 1000);
    assert_int_equal(signals[MODEL_FETCH_MISS], code.misses);
    assert_int_equal(signals[MODEL_LOAD_L2] + signals[MODEL_LOAD_L3] + signals[MODEL_LOAD_MEMORY],
                     data.misses);
    assert_int_equal(fetch_incidents, code.misses);
    assert_int_equal(load_incidents, data.misses);
}
