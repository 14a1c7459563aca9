/* Writes a row of readings at each multiple of the period. */
#include "kernel/count/sampler.h"

#include "abi/profile.h"

#define MEMORY_SHARE        3 /* the buffer's, unless the job gives a number of samples */
#define ROWS_BESIDE_SAMPLES 1 /* the state at the start */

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
        .each_interrupt = core->overcounts[TRANSITION_INTERRUPT],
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
    sampler->interrupt_excess = meter_excess(trigger, &sampler->each_interrupt);

    uint64_t slack = ~sampler->alarm.period_mask + sampler->interrupt_excess;

    sampler->lead_events = sampler->exact ? margin_events : -slack;
    sampler->suits_nmi = counted && meter->slot_count == meter->counter_count && !recorder &&
                         !sampler->exact && !sampler->scatters &&
                         job->period_events + slack <= ALARM_PERIOD_MAX;
    return true;
}

static inline struct sample_row *start_row(struct sampler *sampler, const struct meter *meter,
                                           uint64_t ip)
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

/*
 * This does the work of alarm_update(), sampler_poll() and alarm_set() for the plainest case. They
 * are reached through the run loop, at several times the instructions, and every instruction of a
 * sample disturbs the caches and predictors that are being measured.
 */
bool sampler_take_in_nmi(void *argument, uint64_t ip)
{
    struct sampler *sampler = argument;
    struct alarm *alarm = &sampler->alarm;

    /*
     * The counter holds the events since its overflow. If it has not overflowed it reads nearly
     * 2^width, which the first test below declines.
     */
    uint64_t total = alarm->overflow_at + arch_rdpmc(alarm->rdpmc_index);
    uint64_t position = total - *alarm->excess - sampler->interrupt_excess;
    uint64_t next_target = sampler->target + sampler->period_events;
    uint64_t aim = MIN(next_target - sampler->lead_events, sampler->latest_aim);

    /* A sample was missed; or none is due, and the difference has wrapped round. */
    if (position - sampler->target >= sampler->period_events)
        return false;

    /* The next deadline is too near to arm for, or the buffer is full. */
    if (aim < position + PLAN_PERIOD_MIN || sampler->next_row >= sampler->last_row)
        return false;

    alarm->slot->total = total;
    meter_add_overcount(sampler->meter, &sampler->each_interrupt);
    sampler->target = next_target;
    sampler->nmis++;
    read_counters(sampler, start_row(sampler, sampler->meter, ip));
    alarm_arm(alarm, aim, aim - position);
    return true;
}

void sampler_finish(struct sampler *sampler, uint64_t ip)
{
    uint64_t position = alarm_position(&sampler->alarm);
    const struct sample_row *last = (struct sample_row *)(sampler->next_row - sampler->row_bytes);

    /* A sample at the very end would leave nothing for the last row, so it is due again. */
    if (sampler->next_row > sampler->rows + sampler->row_bytes && last->ip == ip &&
        last->readings[SAMPLER_TRIGGER_SLOT] == sampler->alarm.slot->total) {
        sampler->next_row -= sampler->row_bytes;
        sampler->target -= sampler->period_events;
    }
    if (position > sampler->target && !sampler->scatters)
        sampler->missed += (position - sampler->target - 1) / sampler->period_events + 1;
    write_edge_row(sampler, ip);
    if (sampler->recorder)
        arch_branches_stop(sampler->recorder);
}
