/* Empties the counters into the stream, at the end of each interval and of the space. */
#include "user/translator/profile.h"

#include "user/translator/array.h"
#include "user/translator/call_tree.h"
#include "user/translator/charges.h"
#include "user/translator/generated.h"
#include "user/translator/shadow_stack.h"
#include "user/translator/stream.h"

static uint64_t interval;

uint32_t profile_add_block(struct scanned *const *items, size_t count)
{
    if (!CONTROL->profiles)
        return 0;
    if (!CONTROL->follows_calls)
        array_reserve(ARRAY_COUNTERS, (stream_block_count() + 1) * sizeof(uint64_t));
    return stream_add_block(items, count);
}

uint64_t *profile_counter(uint32_t index)
{
    return (uint64_t *)array_start(ARRAY_COUNTERS) + index;
}

void profile_subtract_from(const struct block *block, unsigned first)
{
    if (!CONTROL->profiles || first == block->count)
        return;
    stream_put_executions(CONTROL->follows_calls ? shadow_stack_cancel_branch() : 0, block->index,
                          first, -1);
}

/* This needs no frame: where calls are followed, a block is counted before any of it runs. */
void profile_add_first(const struct block *block, unsigned count)
{
    if (!CONTROL->profiles || !count)
        return;
    stream_put_executions(0, block->index, 0, 1);
    stream_put_executions(0, block->index, count, -1);
}

static void drain_counts(void)
{
    charges_drain();
    if (CONTROL->follows_calls) {
        call_tree_drain();
        return;
    }
    for (uint32_t i = 0, count = stream_block_count(); i < count; i++)
        if (*profile_counter(i)) {
            stream_put_executions(0, i, 0, (int64_t)*profile_counter(i));
            *profile_counter(i) = 0;
        }
}

static void finish_step(const struct block *stepped)
{
    if (stepped && CONTROL->step_failed)
        profile_subtract_from(stepped, stepped->count - 1);
    if (stepped && CONTROL->follows_calls)
        shadow_stack_stop(CONTROL->stepped_rip, CONTROL->stepped_rsp, NO_SYSTEM_CALL);
}

/* What ran so far is described while its addresses still mean the old code. */
static void follow_replacement(void)
{
    drain_counts();
    stream_set_space(CONTROL->space);
    if (CONTROL->follows_calls)
        call_tree_forget(CONTROL->replaced.start, CONTROL->replaced.end);
}

void profile_follow_interval(void)
{
    if (!CONTROL->profiles || CONTROL->interval == interval)
        return;
    drain_counts();
    interval = CONTROL->interval;
    stream_set_interval(interval);
}

void profile_enter(const struct block *stepped)
{
    if (!CONTROL->profiles)
        return;
    finish_step(stepped);
    if (CONTROL->space != stream_space())
        follow_replacement();
    if (CONTROL->perf_map_bytes != stream_date())
        generated_follow_perf_map();
    profile_follow_interval();
    if (CONTROL->follows_calls)
        shadow_stack_resume(CONTROL->rip, context.registers[RSP], context.registers[RDX]);
}

void profile_stop(enum translator_request request)
{
    if (CONTROL->follows_calls && !(request == REQUEST_STEP && CONTROL->step_tallies))
        shadow_stack_stop(CONTROL->rip, context.registers[RSP],
                          request == REQUEST_SYSCALL ? context.registers[RAX] : NO_SYSTEM_CALL);
}

void profile_finish(const struct block *stepped)
{
    if (!CONTROL->profiles)
        return;
    finish_step(stepped);
    drain_counts();
    stream_flush();
}
