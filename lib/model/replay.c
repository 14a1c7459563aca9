/*
 * Runs the model over a trace. A modelled run spends most of its time here, in rows whose lines the
 * hints all find. So those have a loop of their own, which calls nothing and keeps all in
 * registers.
 */
#include "lib/model/replay.h"

#include "lib/bytes.h"
#include "lib/model/weights.h"

_Static_assert(sizeof(struct replay) <= LARGE_PAGE_BYTES, "it is one page");

#define IN_LINE     static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))

/* With a branch for each of a row's first accesses, the real CPU learns more easily where it ends.
 */
#define UNROLLED_ACCESSES 8

#define UNLIKELY(condition) __builtin_expect(condition, false)

/* A word's place in the trace serves as the time of its access, for code and data alike. */
struct progress {
    const uint64_t *words; /* by their times */
    uint64_t now;          /* of the next row's heading */
    uint64_t end;
    const struct traced *block, *last_block; /* of the next row, and of the one before */
    struct traced_sums sums;
    unsigned history; /* the predictor's */
};

/* In the row at `now`. */
IN_LINE void add_incident(struct replay *replay, const struct progress *progress, size_t place,
                          struct model_miss miss)
{
    if (replay->incident_count < REPLAY_INCIDENTS_MAX)
        replay->incidents[replay->incident_count++] = (struct incident){
            .word = &progress->words[progress->now] - replay->trace,
            .row = FIELD_GET(TRACED_ROWS, progress->sums.tallies),
            .place = place,
            .signal = miss.signal,
            .cycles = miss.cycles,
        };
}

/* A block's lines lie in different sets, so they can share the time of its heading. */
IN_LINE void fetch_lines(struct replay *replay, const struct progress *progress)
{
    uint64_t first = progress->block->rip / CACHE_LINE_BYTES;
    uint8_t last_place = (progress->block->end_rip - 1) / CACHE_LINE_BYTES - first;

    for (size_t place = 0; place <= last_place; place++) {
        if (caches_hit_by_hint(&replay->model.code, first + place, progress->now))
            continue;

        struct model_miss miss = model_search_code(&replay->model, first + place, progress->now);

        if (replay->itemises && miss.signal)
            add_incident(replay, progress, place, miss);
    }
}

IN_LINE void check_page(struct replay *replay, const struct progress *progress, size_t place,
                        uint64_t page)
{
    uint64_t *known = &replay->known_pages[page % REPLAY_KNOWN_PAGES];

    if (*known != page + 1)
        add_incident(replay, progress, place, (struct model_miss){ INCIDENT_PAGE, 0 });
    *known = page + 1;
}

IN_LINE void make_accesses(struct replay *replay, const struct progress *progress)
{
    const struct traced *block = progress->block;

    for (size_t place = 0; place < block->access_count; place++) {
        uint64_t vaddr = replay_address(block, &progress->words[progress->now], place);
        uint64_t line = vaddr / CACHE_LINE_BYTES, now = progress->now + 1 + place;

        if (caches_hit_by_hint(&replay->model.data, line, now))
            continue;

        struct model_miss miss =
            model_search_data(&replay->model, line, now, block->accesses[place].kind);

        check_page(replay, progress, place, vaddr / PAGE_BYTES);
        if (replay->itemises && miss.signal)
            add_incident(replay, progress, place, miss);
    }
}

IN_LINE bool hit_access(struct model *model, const struct progress *progress, size_t place)
{
    uint64_t vaddr = replay_address(progress->block, &progress->words[progress->now], place);

    return caches_hit_by_hint(&model->data, vaddr / CACHE_LINE_BYTES, progress->now + 1 + place);
}

/*
 * Does what fetch_lines() and make_accesses() would, as far as the hints find the lines. Returns
 * the time of the next row, or 0 if it stopped short. They can then start over, since a hit that is
 * made twice changes nothing.
 */
IN_LINE uint64_t hit_lines(struct model *model, const struct progress *progress)
{
    const struct traced *block = progress->block;
    uint64_t now = progress->now, line = block->rip / CACHE_LINE_BYTES;
    size_t count = block->access_count;

    if (!caches_hit_by_hint(&model->code, line, now))
        return 0;
    while (UNLIKELY(line != (block->end_rip - 1) / CACHE_LINE_BYTES))
        if (!caches_hit_by_hint(&model->code, ++line, now))
            return 0;

#pragma GCC unroll 8
    for (size_t place = 0; place < UNROLLED_ACCESSES; place++) {
        if (place == count)
            return now + 1 + place;
        if (!hit_access(model, progress, place))
            return 0;
    }
    for (size_t place = UNROLLED_ACCESSES; place < count; place++)
        if (!hit_access(model, progress, place))
            return 0;
    return now + 1 + count;
}

IN_LINE bool mispredicts(struct predictor *predictor, unsigned *history, const struct traced *block,
                         uint64_t target)
{
    if (__builtin_expect(block->ending == TRACED_CONDITIONAL, true))
        return predictor_direction(predictor, history, block->branch_index,
                                   target != block->end_rip);
    if (block->ending == TRACED_PLAIN)
        return false;
    if (block->ending == TRACED_RETURN)
        return predictor_return(predictor, target);
    if (block->ending != TRACED_INDIRECT_JUMP)
        predictor_call(predictor, block->end_rip);
    return block->ending != TRACED_CALL &&
           predictor_indirect(predictor, block->end_rip - block->branch_length, target);
}

IN_LINE const struct traced *find_block(const struct replay *replay, const uint8_t *const *pages,
                                        uint64_t heading)
{
    if (!pages)
        return replay_block(replay, heading);
    return (const void *)(pages[heading / LARGE_PAGE_BYTES % REPLAY_PAGES] +
                          heading % LARGE_PAGE_BYTES);
}

/* The next row says where this one's branch went. */
IN_LINE void finish_row(struct replay *replay, const uint8_t *const *pages,
                        struct progress *progress, uint64_t next_time)
{
    struct model *model = &replay->model;
    const struct traced *block = progress->block;
    const struct traced *next = find_block(replay, pages, progress->words[next_time]);

    if (UNLIKELY(mispredicts(&model->predictor, &progress->history, block, next->rip))) {
        model->signals[MODEL_MISPREDICT]++;
        model->signals[MODEL_BRANCH_CYCLES] += COST_MISPREDICT;
        if (replay->itemises)
            add_incident(replay, progress, 0,
                         (struct model_miss){ MODEL_MISPREDICT, COST_MISPREDICT });
    }
    progress->sums.tallies += block->sums.tallies;
    progress->sums.work += block->sums.work;
    progress->last_block = block;
    progress->block = next;
    progress->now = next_time;
}

IN_LINE void run_hitting_rows(struct replay *replay, const uint8_t *const *pages,
                              struct progress *saved)
{
    struct progress progress = *saved;

    while (progress.now < progress.end) {
        uint64_t next_time = hit_lines(&replay->model, &progress);

        if (UNLIKELY(!next_time))
            break;
        finish_row(replay, pages, &progress, next_time);
    }
    *saved = progress;
}

OUT_OF_LINE void run_hitting_rows_in_place(struct replay *replay, struct progress *progress)
{
    run_hitting_rows(replay, NULL, progress);
}

__attribute__((nonnull)) OUT_OF_LINE void run_hitting_rows_scattered(struct replay *replay,
                                                                     const uint8_t *const *pages,
                                                                     struct progress *progress)
{
    run_hitting_rows(replay, pages, progress);
}

IN_LINE void run(struct replay *replay, const uint8_t *const *pages)
{
    struct model *model = &replay->model;
    uint64_t start = model->data.now % BIT(63) + 1; /* so that no time is 0, or wraps round */
    struct progress progress = {
        .words = &replay->trace[replay->first_word] - start,
        .now = start,
        .end = start + replay->end_word - replay->first_word,
        .block = find_block(replay, pages, replay->trace[replay->first_word]),
        .history = model->predictor.history,
    };

    progress.last_block = progress.block;
    if (replay->forgets_pages) {
        bytes_clear(replay->known_pages, sizeof(replay->known_pages));
        bytes_clear(model->data.hints, sizeof(model->data.hints));
    }
    replay->incident_count = 0;
    for (;;) {
        if (pages)
            run_hitting_rows_scattered(replay, pages, &progress);
        else
            run_hitting_rows_in_place(replay, &progress);
        if (progress.now >= progress.end)
            break;
        fetch_lines(replay, &progress);
        make_accesses(replay, &progress);
        finish_row(replay, pages, &progress, progress.now + 1 + progress.block->access_count);
    }
    replay->last_word = replay->end_word - 1 - progress.last_block->access_count;
    replay->sums = progress.sums;
    replay->is_done = true;
    model->data.now = progress.now;
    model->predictor.history = progress.history;
}

void replay_run(struct replay *replay)
{
    run(replay, NULL);
}

void replay_run_scattered(struct replay *replay, const uint8_t *const pages[REPLAY_PAGES])
{
    if (replay->first_word < replay->end_word)
        run(replay, pages);
}
