/* Interprets a trace row by row, and leaves its hot stretches to compiled paths. */
#include "lib/model/replay.h"

#include "lib/bytes.h"
#include "lib/model/paths.h"
#include "lib/model/steps.h"

_Static_assert(sizeof(struct replay) <= LARGE_PAGE_BYTES, "it is one page");

/* All of the next row but its branch. */
static void run_row(const struct replayer *replayer)
{
    struct replay *replay = replayer->replay;
    const uint64_t *row = &replay->trace[replay->word];
    const struct traced *block = replayer_block(replayer, (int32_t)*row);

    /* A block's lines lie in different sets, so they can share a time. */
    replay->model.data.now++;
    for (unsigned place = 0; place < steps_line_count(block); place++)
        step_fetch(replay, (struct spot){ .place = place }, block->rip / CACHE_LINE_BYTES + place);

    for (unsigned place = 0; place < block->access_count; place++) {
        const struct traced_access *access = &block->accesses[place];

        replay->model.data.now++;
        step_access(replay, spot_of_access(block, place),
                    traced_address(access, row, replay->segment_bases));
    }
    replay->sums = traced_plus(replay->sums, block->sums);
    replay->last_heading = (int32_t)*row;
    replay->word += traced_row_words(block);
}

static bool mispredicts(struct predictor *predictor, const struct traced *block, uint64_t target)
{
    if (block->ending == TRACED_CALL || block->ending == TRACED_INDIRECT_CALL)
        predictor_call(predictor, block->end_rip);
    switch (block->ending) {
    case TRACED_CONDITIONAL:
        return predictor_conditional(predictor, traced_last_rip(block), target != block->end_rip);
    case TRACED_RETURN:
        return predictor_return(predictor, target);
    case TRACED_INDIRECT_JUMP:
    case TRACED_INDIRECT_CALL:
        return predictor_indirect(predictor, traced_last_rip(block), target);
    default:
        return false;
    }
}

/* The branch that ended the last row. */
static void run_branch(const struct replayer *replayer, int32_t next_heading)
{
    struct replay *replay = replayer->replay;
    const struct traced *block = replayer_block(replayer, replay->last_heading);

    if (mispredicts(&replay->model.predictor, block, replayer_block(replayer, next_heading)->rip))
        step_mispredict(replay, (struct spot){ .words_back = block->row_words });
}

void replay_run(const struct replayer *replayer)
{
    struct replay *replay = replayer->replay;
    size_t end_word = replay->end_word;
    uint64_t destination = replay->trace[end_word];

    if (replay->forgets_pages) {
        bytes_clear(replay->known_pages, sizeof(replay->known_pages));
        caches_forget_hints(&replay->model.data);
    }
    replay->word = replay->first_word;
    replay->sums = (struct traced_sums){ 0 };
    replay->incident_count = 0;

    /* Paths stop where a heading is not theirs, and no description has this one. */
    replay->trace[end_word] = 0;
    while (replay->word < end_word) {
        run_row(replayer);
        if (replayer->paths)
            paths_run(replayer);
        run_branch(replayer,
                   (int32_t)(replay->word < end_word ? replay->trace[replay->word] : destination));
    }
    replay->trace[end_word] = destination;
    replay->is_done = true;
}
