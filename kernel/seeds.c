#include "kernel/seeds.h"

#include "abi/seeds.h"

#define AGREEING_SHARE        400 /* runs agree if their work differs by no more than 1/400 */
#define PROBED_SHARE          16  /* of the run, which a probe covers after the last choice */
#define FIRST_CHECKPOINT_WORK 1000000
#define CHECKPOINT_GROWTH     8 /* each is at least 1/8 further than the one before */
#define PACING_SHARE          10

void seeds_add_checkpoint(struct seeds *seeds, struct checkpoint now)
{
    size_t count = seeds->checkpoint_count;
    uint64_t last_work = count ? seeds->checkpoints[count - 1].work : FIRST_CHECKPOINT_WORK;

    if (count < SEEDS_CHECKPOINTS_MAX && now.work >= last_work + last_work / CHECKPOINT_GROWTH)
        seeds->checkpoints[seeds->checkpoint_count++] = now;
}

static const struct checkpoint *find_checkpoint(const struct seeds *seeds, uint64_t least_work)
{
    for (size_t i = 0; i < seeds->checkpoint_count; i++)
        if (seeds->checkpoints[i].work >= least_work)
            return &seeds->checkpoints[i];
    return NULL;
}

static void note_work(struct seeds *seeds, const struct scheduler *scheduler)
{
    if (scheduler->slowdown > 1)
        seeds->most_slowed_work = MAX(seeds->most_slowed_work, scheduler->work);
    else
        seeds->least_work = MIN(seeds->least_work, scheduler->work);
}

void seeds_plan(struct seeds *seeds, const struct scheduler *first, unsigned wanted)
{
    uint64_t choice_work = scheduler_last_choice(first);

    seeds->work = first->work;
    seeds->read_clock = first->choices & BIT(CHOICE_CLOCK);
    seeds->least_work = NEVER;
    note_work(seeds, first);
    if (wanted != SEEDS_AS_NEEDED) {
        seeds->further_count = wanted - 1;
        return;
    }
    if (choice_work == NEVER)
        return;
    seeds->further_count = SEEDS_USUAL - 1;

    /* Threads that share memory may meet in only some schedules, so one probe is too few. */
    if (first->choices & BIT(CHOICE_THREAD)) {
        seeds->probes_left = 2;
    } else {
        seeds->probes_left = 1;
        seeds->probe_end = find_checkpoint(seeds, choice_work + first->work / PROBED_SHARE);
    }
}

static bool agree(uint64_t first_work, uint64_t work)
{
    return MAX(first_work, work) - MIN(first_work, work) <= first_work / AGREEING_SHARE;
}

bool seeds_probe_may_end(const struct seeds *seeds, struct checkpoint now)
{
    const struct checkpoint *end = seeds->probe_end;

    return seeds->probes_left && end && now.call == end->call && agree(end->work, now.work);
}

void seeds_add_run(struct seeds *seeds, const struct scheduler *further)
{
    note_work(seeds, further);
    if (!agree(seeds->work, further->work))
        seeds->probes_left = 0;
    else if (seeds->probes_left && !--seeds->probes_left)
        seeds->further_count = 0;
}

bool seeds_show_pacing(const struct seeds *seeds)
{
    return seeds->read_clock && seeds->most_slowed_work && seeds->least_work != NEVER &&
           seeds->most_slowed_work < seeds->least_work - seeds->least_work / PACING_SHARE;
}
