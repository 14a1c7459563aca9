/* Replays of a random program's traces: against plain caches, and compiled against interpreted. */
#include "tests/unit/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/model/paths.h"

#define BLOCK_COUNT       900
#define BLOCK_ACCESSES    12
#define DESCRIPTION_BYTES 256
#define SETS              64
#define WAYS              8
#define TRACES            400
#define FS_BASE           0x7f0000001000

/* Each replay has a large page, and the descriptions the one after it. */
static _Alignas(PAGE_BYTES) uint8_t memory[2][2 * LARGE_PAGE_BYTES];
static struct replay *const interpreted = (struct replay *)memory[0];
static struct replay *const compiled = (struct replay *)memory[1];
static const uint8_t *pages[REPLAY_PAGES];

struct plain_cache {
    uint64_t lines[SETS][WAYS]; /* their numbers plus 1, most recent first */
    uint64_t misses;
};

/* What the test works out for itself as it writes the trace. */
static struct {
    struct plain_cache code, data;
    uint64_t tallies, work; /* of the last trace */
} plain;

static size_t running, callers[64], depth;

static bool plain_hits(struct plain_cache *cache, uint64_t line)
{
    uint64_t *set = cache->lines[line % SETS];
    size_t way = 0;

    while (way < WAYS - 1 && set[way] != line + 1)
        way++;

    bool hits = set[way] == line + 1;

    memmove(set + 1, set, way * sizeof(*set));
    set[0] = line + 1;
    return hits;
}

static int32_t heading_of(size_t index)
{
    return (int32_t)(LARGE_PAGE_BYTES + index * DESCRIPTION_BYTES);
}

static struct traced *block_at(size_t index)
{
    return (struct traced *)(memory[0] + heading_of(index));
}

/* Half are near the one before, as pushes are. */
static void invent_access(struct traced *block, size_t place)
{
    static const uint8_t sizes[] = { 1, 1, 1, 16, 32 };
    struct traced_access *access = &block->accesses[place];

    if (place && random() % 2) {
        *access = access[-1];
        access->displacement += random() % 81 - 40;
    } else {
        *access = (struct traced_access){
            .displacement = random() % 4 ? random() % 400 - 200 : 0x555500000000 + random() % 400,
            .base = random() % block->row_words,
            .index = random() % 4 ? 0 : random() % block->row_words,
            .shift = random() % 4,
            .segment = random() % 8 ? TRACED_FLAT : TRACED_FS,
            .is_32 = random() % 16 == 0,
        };
    }
    access->size_bytes = sizes[random() % ARRAY_LEN(sizes)];
    access->kind = random() % 4;
}

/* The blocks have about three times the code that the cache holds. */
static void start(bool itemises)
{
    uint64_t rip = 0x555555554000;

    srandom(1);
    memset(memory, 0, sizeof(memory));
    memset(&plain, 0, sizeof(plain));
    running = depth = 0;
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        struct traced *block = block_at(i);

        *block = (struct traced){
            .rip = rip,
            .sums = { FIELD_PREP(TRACED_ROWS, 1) | (1 + i % 64), FIELD_PREP(TRACED_WEIGHT, i) },
            .ending = random() % 2 ? TRACED_CONDITIONAL : random() % (TRACED_INDIRECT_CALL + 1),
            .last_length = 1,
            .row_words = 1 + random() % 20,
            .access_count = random() % (BLOCK_ACCESSES + 1),
        };
        block->end_rip = rip += 1 + random() % 200;
        for (size_t place = 0; place < block->access_count; place++)
            invent_access(block, place);
    }
    for (size_t i = 0; i < REPLAY_PAGES; i++)
        pages[i] = memory[0] + LARGE_PAGE_BYTES;
    interpreted->itemises = itemises;
    interpreted->segment_bases[TRACED_FS] = FS_BASE;
    model_start(&interpreted->model);
    memcpy(compiled, interpreted, sizeof(*compiled));
}

/* Each block has a few successors, so that edges grow hot. */
static size_t choose_next(size_t index)
{
    size_t after = (index + 1) % BLOCK_COUNT, target = (index * 7 + 3) % BLOCK_COUNT;
    enum traced_ending ending = block_at(index)->ending;

    if (ending == TRACED_CALL || ending == TRACED_INDIRECT_CALL)
        callers[depth++ % ARRAY_LEN(callers)] = after;
    if (ending == TRACED_RETURN && random() % 8)
        return callers[--depth % ARRAY_LEN(callers)];
    if (ending == TRACED_CONDITIONAL)
        return random() % 8 < (long)(index % 9) ? target : after;
    return ending >= TRACED_RETURN ? (target + random() % 4) % BLOCK_COUNT : target;
}

static void follow_access(const struct traced_access *access, const uint64_t *row)
{
    uint64_t vaddr = (access->base ? row[access->base] : 0) + access->displacement +
                     (access->index ? row[access->index] * BIT(access->shift) : 0);

    vaddr = (access->is_32 ? vaddr % BIT(32) : vaddr) + (access->segment ? FS_BASE : 0);

    bool first_hits = plain_hits(&plain.data, vaddr / 64);
    bool last_hits = plain_hits(&plain.data, (vaddr + access->size_bytes - 1) / 64);

    plain.data.misses += !first_hits || !last_hits;
}

static void write_trace(size_t rows)
{
    uint64_t *row = interpreted->trace;

    for (plain.tallies = plain.work = 0; rows--; running = choose_next(running)) {
        const struct traced *block = block_at(running);

        /* The registers share a few sets, so the order of a row's accesses matters. */
        row[0] = heading_of(running);
        for (size_t word = 1; word < block->row_words; word++)
            row[word] = 0x10000000 + random() % 3 * PAGE_BYTES;
        for (uint64_t line = block->rip / 64; line * 64 < block->end_rip; line++)
            plain.code.misses += !plain_hits(&plain.code, line);
        for (size_t place = 0; place < block->access_count; place++)
            follow_access(&block->accesses[place], row);
        plain.tallies += block->sums.tallies;
        plain.work += block->sums.work;
        row += block->row_words;
    }
    row[0] = heading_of(running);
    interpreted->end_word = compiled->end_word = row - interpreted->trace;
    memcpy(compiled->trace, interpreted->trace, sizeof(compiled->trace));
}

static uint64_t data_misses(const struct replay *replay)
{
    uint64_t misses = 0;

    for (enum model_signal signal = MODEL_LOAD_L2; signal <= MODEL_STORE_MEMORY; signal++)
        misses += replay->model.signals[signal];
    return misses;
}

static size_t count_incidents(const struct replay *replay, unsigned first, unsigned last)
{
    size_t count = 0;

    for (size_t i = 0; i < replay->incident_count; i++)
        count += replay->incidents[i].signal >= first && replay->incidents[i].signal <= last;
    return count;
}

TEST(misses_are_those_of_plain_caches_however_the_trace_is_cut)
{
    uint64_t fetch_incidents = 0, data_incidents = 0;

    start(true);
    for (size_t rows = 1; rows <= TRACES; rows++) {
        write_trace(rows);
        interpreted->forgets_pages = rows % 7 == 0;
        replay_run(&(struct replayer){ .replay = interpreted });
        assert_int_equal(interpreted->sums.tallies, plain.tallies);
        assert_int_equal(interpreted->sums.work, plain.work);
        fetch_incidents += count_incidents(interpreted, MODEL_FETCH_MISS, MODEL_FETCH_MISS);
        data_incidents += count_incidents(interpreted, MODEL_LOAD_L2, MODEL_STORE_MEMORY);
    }
    assert_true(plain.code.misses > 1000 && plain.data.misses > 1000);
    assert_int_equal(interpreted->model.signals[MODEL_FETCH_MISS], plain.code.misses);
    assert_int_equal(data_misses(interpreted), plain.data.misses);
    assert_int_equal(fetch_incidents, plain.code.misses);
    assert_int_equal(data_incidents, plain.data.misses);
}

static void assert_same_answer(void)
{
    assert_memory_equal(&compiled->sums, &interpreted->sums, sizeof(compiled->sums));
    assert_int_equal(compiled->last_heading, interpreted->last_heading);
    assert_memory_equal(compiled->model.signals, interpreted->model.signals,
                        sizeof(compiled->model.signals));
    assert_memory_equal(&compiled->model.predictor, &interpreted->model.predictor,
                        sizeof(compiled->model.predictor));
    assert_int_equal(compiled->incident_count, interpreted->incident_count);
    for (size_t i = 0; i < compiled->incident_count; i++) {
        struct incident incident = compiled->incidents[i];

        /* Only a profile needs it. */
        if (!compiled->itemises)
            incident.row = interpreted->incidents[i].row;
        assert_memory_equal(&incident, &interpreted->incidents[i], sizeof(incident));
    }
}

static struct paths *map_paths(size_t size_bytes, bool itemises)
{
    struct paths *paths = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(paths != MAP_FAILED);
    paths_start(paths, size_bytes, itemises);
    return paths;
}

/* As QEMU's plugin runs them. Returns whether they were full in the end. */
static bool compare_paths(size_t size_bytes, bool itemises)
{
    struct paths *paths = map_paths(size_bytes, itemises);

    start(itemises);
    for (size_t rows = 1; rows <= TRACES; rows++) {
        write_trace(rows);
        interpreted->forgets_pages = compiled->forgets_pages = rows % 7 == 0;
        replay_run(&(struct replayer){ .replay = interpreted });
        replay_run(&(struct replayer){ compiled, paths, pages });
        assert_same_answer();
    }
    assert_true(paths->entry_count > 100);
    assert_true(compiled->model.signals[MODEL_MISPREDICT] > 1000);
    assert_int_equal(data_misses(compiled), plain.data.misses);

    bool are_full = paths_are_full(paths);

    munmap(paths, size_bytes);
    return are_full;
}

TEST(compiled_paths_give_the_interpreters_answer)
{
    assert_false(compare_paths(PATHS_BYTES_MIN, false));
}

TEST(compiled_paths_list_the_interpreters_incidents)
{
    assert_false(compare_paths(PATHS_BYTES_MIN, true));
}

TEST(paths_that_run_out_of_memory_still_give_the_same)
{
    assert_true(compare_paths(512 * KIB, false));
}

/* The plugin runs it on the host, where no time limit of the guest's would end it. */
TEST(a_trace_that_the_program_has_overwritten_still_ends)
{
    struct paths *paths = map_paths(PATHS_BYTES_MIN, false);

    start(false);
    for (size_t round = 0; round < 40; round++) {
        write_trace(TRACES);
        for (size_t word = 0; word < compiled->end_word; word++)
            compiled->trace[word] = round % 2 && random() % 2 ? heading_of(random() % 4) : 0;
        if (round == 20)
            memset(block_at(0), 0, DESCRIPTION_BYTES);
        replay_run(&(struct replayer){ compiled, paths, pages });
        assert_true(compiled->word >= compiled->end_word);
    }
    munmap(paths, PATHS_BYTES_MIN);
}
