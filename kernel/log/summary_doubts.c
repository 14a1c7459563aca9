/* The notices that the host works out from records, for a reader who has no host. */
#include "abi/judge.h"
#include "kernel/log/summary_job.h"
#include "lib/bytes.h"
#include "lib/platform/tsc_rate.h"
#include "lib/pmu/sources.h"

#define SENTENCE_MAX_BYTES 512
#define HZ_PER_MHZ         1000000

/* As in NOTE(job, samples_missed, count). */
#define NOTE(job, code, ...) note(job, NOTICE_##code, notice_format_##code, ##__VA_ARGS__)

static bool is_emulated, is_virtual;

/* The machine's records come again at the log's end, and need no second warning. */
static bool has_described_machine;

/* `job` is NULL for a doubt about the machine. */
static __attribute__((format(printf, 3, 4))) void
note(const struct summary_job *job, enum notice_code code, const char *format, ...)
{
    char sentence[SENTENCE_MAX_BYTES];
    va_list arguments;

    va_start(arguments, format);
    format_append_list(&TEXT_IN(sentence), format, arguments);
    va_end(arguments);
    if (job)
        summary_print_notice(job->record.job, code, sentence);
    else if (!has_described_machine)
        log_summary("warning: %s\n", sentence);
}

static void doubt_machine(const struct record_machine *record)
{
    is_emulated = record->emulated[0];
    is_virtual = record->hypervisor[0];
}

static void doubt_board(const struct record_board *record)
{
    if (record->bad_acpi[0])
        NOTE(NULL, acpi_checksum, record->bad_acpi);
}

static void doubt_tsc(const struct record_tsc *record)
{
    if (!record->hz)
        NOTE(NULL, tsc_rate_unknown);
    else if (record->check_hz && !tsc_rates_agree(record->hz, record->check_hz))
        NOTE(NULL, tsc_rates_disagree, record->hz / HZ_PER_MHZ, record->source,
             record->check_hz / HZ_PER_MHZ, record->check_source);
}

static void doubt_run(const struct record_run *run)
{
    const struct summary_job *job = summary_job_of(run->job);

    if (!string_equal(run->outcome, job->first_run.outcome) ||
        run->exit_code.value != job->first_run.exit_code.value)
        NOTE(job, runs_ended_unlike, run->run + 1);
    if (run->run)
        return;
    if (run->dropped.value)
        NOTE(job, output_dropped, run->dropped.value);
    if (run->wanted_memory)
        NOTE(job, memory_ran_out, align_up(run->wanted_memory, MIB) / MIB);
    if (!job->record.sibling)
        return;

    const struct summary_job *partner = summary_job_of(run->job - 1);

    if (judge_sibling_ended_early(partner->first_run.ticks.value, run->ticks.value))
        NOTE(job, sibling_ended_early);
    if (is_virtual)
        NOTE(job, siblings_virtual);
}

/* A built-in workload reports from its first pass only, so its totals are bound to differ. */
static void compare_passes(struct summary_job *job, const struct record_count *count)
{
    uint64_t *first = &job->instructions[count->region - RECORD_WHOLE_PROGRAM];

    if (count->region == RECORD_WHOLE_PROGRAM && job->record.built_in)
        return;
    if (!job->run.pass.value && !job->run.repeat.value)
        *first = count->value.value;
    if (job->run.pass.value && !judge_passes_agree((int64_t)*first, (int64_t)count->value.value,
                                                   JUDGE_SLACK_INSTRUCTIONS, is_emulated))
        NOTE(job, passes_disagree);
}

static void doubt_count(const struct record_count *count)
{
    struct summary_job *job = summary_job_of(count->job);
    const struct summary_event *event = &job->events[count->event];
    uint64_t value = count->value.value;

    if (count->reason)
        return;
    if (count->event == job->record.instructions)
        compare_passes(job, count);
    if (count->region != RECORD_WHOLE_PROGRAM || job->run.repeat.value)
        return;
    if (event->leaks)
        NOTE(job, may_read_low, event->name);
    if (event->leaked_into)
        NOTE(job, may_read_high, event->name);
    if (event->reads_high)
        NOTE(job, zen_overcount);
    if (job->hides_values)
        return;
    if (!value && is_virtual && string_equal(event->source, source_name(SOURCE_HARDWARE)))
        NOTE(job, zero_under_hypervisor, event->name);
    if (count->hidden.value)
        NOTE(job, vm_exits_counted, event->name, (long long)count->hidden.value);
    if (count->hidden.value && job->record.exact && count->event == job->record.trigger)
        NOTE(job, samples_early, count->hidden.value);
    if (!job->record.built_in && event->counts_ring_0)
        NOTE(job, ring_0_is_ringside);
    if (!job->record.built_in && judge_marks_matter(count->in_marks.value, value))
        NOTE(job, marks_in_total);
    job->events[count->event].total = value;
}

static void doubt_sampling(const struct record_sampling *record)
{
    const struct summary_job *job = summary_job_of(record->job);

    if (record->lost)
        NOTE(job, sample_buffer_full, record->lost);
    if (record->missed)
        NOTE(job, samples_missed, record->missed);
    if (record->overshot)
        NOTE(job, samples_overshot, record->overshot);
    if (record->samples == 1 && !record->missed && !record->lost)
        NOTE(job, no_samples, job->record.every);
    for (size_t i = 0; record->samples && i < job->event_count; i++) {
        const struct summary_event *event = &job->events[i];

        if (event->in_microjoules && event->total &&
            judge_too_coarse((int64_t)(event->total / record->samples), event->step))
            NOTE(job, energy_coarse);
    }
}

static void doubt_recorder(const struct record_recorder *record)
{
    if (record->reason)
        NOTE(summary_job_of(record->job), no_branch_records, record->reason);
}

static void doubt_msr(const struct record_msr *record)
{
    if (record->reason && record->option && record->option[0])
        NOTE(summary_job_of(record->job), msr_no_effect, record->option, record->reason);
}

void summary_print_doubts(enum record_type type, const void *fields)
{
    switch (type) {
    case RECORD_machine:
        doubt_machine(fields);
        break;
    case RECORD_board:
        doubt_board(fields);
        break;
    case RECORD_tsc:
        doubt_tsc(fields);
        break;
    case RECORD_job:
        has_described_machine = true;
        break;
    case RECORD_end:
        has_described_machine = false;
        break;
    case RECORD_run:
        doubt_run(fields);
        break;
    case RECORD_count:
        doubt_count(fields);
        break;
    case RECORD_sampling:
        doubt_sampling(fields);
        break;
    case RECORD_recorder:
        doubt_recorder(fields);
        break;
    case RECORD_msr:
        doubt_msr(fields);
        break;
    default:
        break;
    }
}
