/*
 * Packs samples into records. Each number is sent as its change from the sample before in the same
 * record, so that steady intervals take a byte a column and a lost record spoils no other.
 */
#include "kernel/job.h"
#include "kernel/log/log.h"

#define COLUMNS_MAX (SAMPLE_FIRST_COUNT + RINGSIDE_COUNTERS_MAX)

/* Rows are not split, and one fits in RECORD_MAX_BYTES. */
#define PACKED_MAX_BYTES (RECORD_DATA_BYTES + COLUMNS_MAX * VARINT_MAX_BYTES)

static const struct sample_row *row_at(const struct sampler *sampler, size_t index)
{
    return (const struct sample_row *)(sampler->rows + index * sampler->row_bytes);
}

/* The position is given as its distance from the multiple, which is short. */
static void row_to_columns(const struct sampler *sampler, size_t index, int64_t *columns)
{
    const struct sample_row *before = row_at(sampler, index), *row = row_at(sampler, index + 1);
    const struct meter *meter = sampler->meter;

    columns[SAMPLE_AT] = row->readings[SAMPLER_TRIGGER_SLOT] -
                         meter_excess(sampler->alarm.slot, &row->overcount) -
                         (index + 1) * sampler->period_events;
    columns[SAMPLE_IP] = row->ip;
    columns[SAMPLE_STEPS] = row->steps - before->steps;
    for (size_t i = 0; i < meter->slot_count; i++) {
        const struct meter_slot *slot = &meter->slots[i];
        uint64_t mask = slot == sampler->alarm.slot ? UINT64_MAX : slot->mask;

        columns[SAMPLE_FIRST_COUNT + i] = ((row->readings[i] - before->readings[i]) & mask) -
                                          meter_excess(slot, &row->overcount) +
                                          meter_excess(slot, &before->overcount);
    }
}

/* One record for each stretch of samples that has another thread or space than the one before. */
static void report_owners(const struct run *run, size_t count)
{
    struct sample_owner last = { 0 };

    for (size_t index = 0; index < count; index++) {
        struct sample_owner owner = row_at(&run->sampler, index + 1)->owner;

        if (owner.thread != last.thread || owner.space != last.space)
            LOG(turn, .job = run->job->id, .run = run->job->run_count, .first = index,
                .thread = owner.thread, .space = owner.space);
        last = owner;
    }
}

/* The last sample, which is the end of the run, has none. */
static void report_branches(const struct run *run, size_t count)
{
    for (size_t index = 0; index + 1 < count; index++) {
        const struct sample_branches *branches =
            sampler_branches(&run->sampler, row_at(&run->sampler, index + 1));
        uint8_t packed[2 * BRANCH_DEPTH_MAX * VARINT_MAX_BYTES];
        uint64_t last_vaddr = 0;
        size_t size_bytes = 0;

        for (size_t i = 0; i < branches->count; i++) {
            const struct branch_record *record = &branches->records[i];
            int64_t leap = (int64_t)(record->to_vaddr - record->from_vaddr);

            size_bytes +=
                record_put_varint(packed + size_bytes, (int64_t)(record->from_vaddr - last_vaddr));
            size_bytes += record_put_varint(packed + size_bytes, 2 * leap + record->mispredicted);
            last_vaddr = record->from_vaddr;
        }
        LOG(branches, .job = run->job->id, .run = run->job->run_count, .sample = index,
            .data = { packed, size_bytes });
    }
}

void report_samples(const struct run *run)
{
    const struct sampler *sampler = &run->sampler;
    size_t count = sampler_count(sampler);
    char events[RINGSIDE_COUNTERS_MAX * sizeof(":2048")] = "";
    struct text text = TEXT_IN(events);

    for (size_t i = 0; i < run->meter.slot_count; i++)
        format_append(&text, i ? ":%lu" : "%lu", run->meter.slots[i].event);
    LOG(sampling, .job = run->job->id, .run = run->job->run_count, .samples = count,
        .events = events, .lost = sampler->lost, .missed = sampler->missed,
        .overshot = sampler->overshot, .interrupts = sampler->nmis,
        .unclaimed = run->deadline.unclaimed_nmis);
    if (run->stacks)
        stacks_report(run->stacks, run->job->id, run->job->run_count);
    if (run->switches || run->sampler.owner.space)
        report_owners(run, count);
    if (sampler->recorder)
        report_branches(run, count);
    for (size_t index = 0; index < count;) {
        int64_t columns[COLUMNS_MAX] = { 0 }, sent[COLUMNS_MAX] = { 0 };
        uint8_t packed[PACKED_MAX_BYTES];
        size_t first = index, size_bytes = 0;

        for (; index < count && size_bytes < RECORD_DATA_BYTES; index++) {
            row_to_columns(sampler, index, columns);
            for (size_t i = 0; i < SAMPLE_FIRST_COUNT + run->meter.slot_count; i++) {
                size_bytes += record_put_varint(packed + size_bytes,
                                                (int64_t)((uint64_t)columns[i] - sent[i]));
                sent[i] = columns[i];
            }
        }
        LOG(samples, .job = run->job->id, .run = run->job->run_count, .first = first,
            .data = { packed, size_bytes });
    }
}
