/* Writes a row of readings at each multiple of the period. */
#include "kernel/count/sampler.h"

#include "abi/profile.h"

#define MEMORY_SHARE        3 /* the buffer's, unless the job gives a number of samples */
#define ROWS_BESIDE_SAMPLES 1 /* the state at the start */

/* In `steps`, with the number of rows: they are a streak, and are completed after the run. */
#define STREAK BIT(63)

static uint64_t target_after(const struct sampler *sampler, uint64_t position)
{
    uint64_t period = sampler->period_events;

    return sampler->scatters
               ? profile_target(period, sampler->seed,
                                profile_targets_passed(period, sampler->seed, position))
               : (position / period + 1) * period;
}

bool sampler_open(struct sampler *sampler, struct meter *meter, const struct plan_job *job,
                  const struct core *core, uint64_t margin_events,
                  const struct branch_recorder *recorder, struct extents *memory)
{
    struct meter_slot *trigger = &meter->slots[SAMPLER_TRIGGER_SLOT];
    size_t row_bytes =
        sizeof(struct sample_row) + meter->slot_count * sizeof(uint64_t) +
        (recorder ? sizeof(struct sample_branches) + recorder->depth * sizeof(struct branch_record)
                  : 0);
    uint64_t share_bytes =
        MIN(extents_total_bytes(memory) / MEMORY_SHARE, extents_largest_bytes(memory));
    uint64_t row_count = job->samples_max
                             ? MIN(job->samples_max, PHYSICAL_RAM_LIMIT) + ROWS_BESIDE_SAMPLES
                             : share_bytes / row_bytes;
    uint8_t *rows = heap_take_pages(memory, row_count * row_bytes);
    bool counted = meter->counter_count;

    if (!rows || row_count <= ROWS_BESIDE_SAMPLES)
        return false;
    *sampler = (struct sampler){
        .meter = meter,
        .recorder = recorder,
        .each_interrupt = core->overcounts[CROSSING_INTERRUPT],
        .period_events = job->period_events,
        .scatters = job->flags & JOB_SCATTER,
        .seed = job->seed,
        .exact = job->flags & JOB_EXACT,
        .last_counter = counted ? meter->counter_count - 1 : 0,
        .rows = rows,
        .next_row = rows,
        .last_row = rows + (row_count - 1) * row_bytes,
        .row_bytes = row_bytes,
    };
    sampler->target = target_after(sampler, 0);
    alarm_open(&sampler->alarm, meter, trigger, core, counted ? core->pmu.triggers : NULL);

    /* Neither rounding nor the interrupt's own overcount may leave it short of the target. */
    uint64_t each_excess = meter_excess(trigger, &sampler->each_interrupt);
    uint64_t slack = ~sampler->alarm.period_mask + each_excess;

    sampler->lead_events = sampler->exact ? margin_events : -slack;
    sampler->quick_period = job->period_events + slack;
    sampler->quick_stride = job->period_events + each_excess;
    if (!(job->flags & (JOB_EXACT | JOB_SCATTER)) && !recorder &&
        meter->slot_count == meter->counter_count && sampler->quick_period <= ALARM_PERIOD_MAX)
        sampler->quick_events =
            MIN(job->period_events, sampler->quick_period - PLAN_PERIOD_MIN + 1);
    return true;
}

static struct sample_row *start_row(struct sampler *sampler, const struct meter *meter, uint64_t ip)
{
    struct sample_row *row = (struct sample_row *)sampler->next_row;

    row->overcount = meter->overcount;
    row->readings[SAMPLER_TRIGGER_SLOT] = meter->slots[SAMPLER_TRIGGER_SLOT].total;
    row->ip = ip;
    row->owner = sampler->owner;
    row->steps = meter->steps;
    sampler->next_row = (uint8_t *)row + sampler->row_bytes;
    return row;
}

static inline void read_counters(const struct sampler *sampler, struct sample_row *row)
{
    const uint32_t *indexes = sampler->meter->rdpmc_indexes;

    for (size_t i = sampler->last_counter; i != SAMPLER_TRIGGER_SLOT; i--)
        arch_rdpmc_to(&row->readings[i], indexes[i]);
}

static void write_row(struct sampler *sampler, uint64_t ip)
{
    const struct meter *meter = sampler->meter;
    struct sample_row *row = start_row(sampler, meter, ip);

    read_counters(sampler, row);
    for (size_t i = SAMPLER_TRIGGER_SLOT + 1; i <= sampler->last_counter; i++)
        row->readings[i] -= meter->slots[i].shift;
    for (size_t i = sampler->last_counter + 1; i < meter->slot_count; i++)
        row->readings[i] = meter_read(meter, i);
    if (sampler->recorder) {
        struct sample_branches *branches = sampler_branches(sampler, row);

        branches->count = arch_branches_read(sampler->recorder, branches->records);
        arch_branches_restart(sampler->recorder); /* so that no branch is in two samples */
    }
}

/* The first and last rows hold the readings that the totals come from, so that samples add up. */
static void write_edge_row(struct sampler *sampler, uint64_t ip)
{
    const struct meter *meter = sampler->meter;
    struct sample_row *row = start_row(sampler, meter, ip);

    for (size_t i = SAMPLER_TRIGGER_SLOT + 1; i < meter->slot_count; i++)
        row->readings[i] = meter->slots[i].last - meter->slots[i].shift;
}

void sampler_start(struct sampler *sampler)
{
    write_edge_row(sampler, 0);
    if (sampler->recorder)
        arch_branches_restart(sampler->recorder);
}

uint64_t sampler_poll(struct sampler *sampler, uint64_t ip)
{
    uint64_t position = alarm_position(&sampler->alarm);

    if (position < sampler->target)
        return 0;

    uint64_t late_events = position - sampler->target;

    if (sampler->next_row < sampler->last_row)
        write_row(sampler, ip);
    else
        sampler->lost++;
    sampler->missed += sampler->scatters ? 0 : late_events / sampler->period_events;
    sampler->overshot += sampler->exact && late_events;
    sampler->target = target_after(sampler, position);
    return late_events;
}

static inline uint64_t period_after(const struct sampler *sampler, uint64_t late_events)
{
    return (sampler->quick_period - late_events) & sampler->alarm.period_mask;
}

/* Its row has only the address and the readings, the trigger's being how late it was. */
bool sampler_take_quickly(void *argument, uint64_t ip)
{
    struct sampler *sampler = argument;
    struct sample_row *row = (struct sample_row *)sampler->next_row;

    /* A counter that has not overflowed is still negative, which reads as very late. */
    uint64_t late_events = sampler->overflow_late + arch_rdpmc(sampler->alarm.rdpmc_index);

    if (late_events >= sampler->quick_events || sampler->next_row >= sampler->last_row)
        return false;

    uint64_t period = period_after(sampler, late_events);

    sampler->overflow_late = late_events + period - sampler->quick_stride;
    sampler->next_row += sampler->row_bytes;
    row->ip = ip;
    row->readings[SAMPLER_TRIGGER_SLOT] = late_events;
    read_counters(sampler, row);
    arch_pmu_arm(sampler->alarm.trigger, period);
    return true;
}

void sampler_begin_streak(struct sampler *sampler)
{
    const struct alarm *alarm = &sampler->alarm;

    sampler->streak_row = sampler->next_row;
    sampler->streak_overcount = sampler->meter->overcount;
    sampler->overflow_late = alarm->overflow_at - *alarm->excess - sampler->target -
                             (sampler->quick_stride - sampler->period_events);
}

void sampler_end_streak(struct sampler *sampler)
{
    if (sampler->next_row == sampler->streak_row)
        return;

    struct alarm *alarm = &sampler->alarm;
    struct sample_row *first = (struct sample_row *)sampler->streak_row;
    const struct sample_row *last = (struct sample_row *)(sampler->next_row - sampler->row_bytes);
    uint64_t count = (sampler->next_row - sampler->streak_row) / sampler->row_bytes;
    uint64_t late_events = last->readings[SAMPLER_TRIGGER_SLOT];

    first->steps = STREAK | count;
    first->owner = sampler->owner;
    first->overcount = sampler->streak_overcount;
    first->readings[SAMPLER_TRIGGER_SLOT] += sampler->target;
    alarm->slot->total = sampler->target + count * sampler->quick_stride - sampler->period_events +
                         late_events + meter_excess(alarm->slot, &first->overcount);
    alarm->slot->last = -period_after(sampler, late_events);
    alarm->overflow_at = alarm->slot->total - alarm->slot->last;
    sampler->target += count * sampler->period_events;
    alarm->aim = sampler->target - sampler->lead_events;
    sampler->nmis += count;
    meter_cross(sampler->meter, &(struct overcount){ count * sampler->each_interrupt.instructions,
                                                     count * sampler->each_interrupt.branches });
}

static void complete_streaks(const struct sampler *sampler)
{
    struct overcount overcount = { 0 };
    struct sample_owner owner = { 0 };
    uint64_t left = 0, target = 0;

    for (uint8_t *at = sampler->rows; at < sampler->next_row; at += sampler->row_bytes) {
        struct sample_row *row = (struct sample_row *)at;
        uint64_t *reading = &row->readings[SAMPLER_TRIGGER_SLOT];

        if (!left && row->steps & STREAK) {
            left = row->steps & ~STREAK;
            owner = row->owner;
            overcount = row->overcount;
            target = *reading - *reading % sampler->period_events;
            *reading -= target;
        }
        if (!left)
            continue;
        overcount.instructions += sampler->each_interrupt.instructions;
        overcount.branches += sampler->each_interrupt.branches;
        *row = (struct sample_row){ row->ip, owner, 0, overcount };
        *reading += target + meter_excess(sampler->alarm.slot, &overcount);
        target += sampler->period_events;
        left--;
    }
}

void sampler_finish(struct sampler *sampler, uint64_t ip)
{
    uint64_t position = alarm_position(&sampler->alarm);
    const struct sample_row *last = (struct sample_row *)(sampler->next_row - sampler->row_bytes);

    if (sampler->streak_row)
        complete_streaks(sampler);

    /* A sample at the very end would leave nothing for the last row. */
    if (sampler->next_row > sampler->rows + sampler->row_bytes && last->ip == ip &&
        last->readings[SAMPLER_TRIGGER_SLOT] == sampler->alarm.slot->total)
        sampler->next_row -= sampler->row_bytes;
    if (position > sampler->target && !sampler->scatters)
        sampler->missed += (position - sampler->target - 1) / sampler->period_events + 1;
    write_edge_row(sampler, ip);
    if (sampler->recorder)
        arch_branches_stop(sampler->recorder);
}
