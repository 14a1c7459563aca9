/* One printer for each record that the summary shows. */
#include "kernel/log/summary_job.h"

#include "lib/bytes.h"
#include "lib/crc32.h"

#define NAME_COLUMNS "28"

/* On a hybrid CPU, "p-core" or "e-core"; otherwise empty. NULL until the core has been tested. */
static const char *core_types[PLAN_CPUS_MAX];

struct summary_job *summary_job_of(uint64_t job)
{
    static struct summary_job jobs[2];

    return &jobs[job % ARRAY_LEN(jobs)];
}

void summary_hide_values(unsigned job)
{
    summary_job_of(job)->hides_values = true;
}

static void print_job_name(const struct summary_job *job)
{
    uint64_t cpu = job->record.cpu;

    log_summary("\n%s", job->record.name);
    if (cpu >= PLAN_CPUS_MAX) /* it asked for a kind of core, and found none */
        return;
    log_summary(" on CPU %lu", cpu);
    if (core_types[cpu] && core_types[cpu][0])
        log_summary(" (%s)", core_types[cpu]);
}

/* Returns false if the job has had this sentence before. */
static bool remember_notice(struct summary_job *job, const char *sentence)
{
    uint32_t checksum = crc32_of(sentence, string_length(sentence));

    for (size_t i = 0; i < job->notice_count; i++)
        if (job->notice_checksums[i] == checksum)
            return false;
    if (job->notice_count < SUMMARY_NOTICES_MAX)
        job->notice_checksums[job->notice_count++] = checksum;
    return true;
}

void summary_print_notice(unsigned job_number, enum notice_code code, const char *sentence)
{
    struct summary_job *job = summary_job_of(job_number);
    enum notice_kind kind = notice_table[code].kind;

    if (summary_text_length() == SUMMARY_NONE || kind == NOTICE_DETAIL ||
        !remember_notice(job, sentence))
        return;

    /* Before its first run, the lines above are another job's. */
    if (!job->run.outcome) {
        print_job_name(job);
        log_summary(":\n");
    }
    log_summary("  %s: %s\n", kind == NOTICE_NOTE ? "note" : "warning", sentence);
    if (kind != NOTICE_NOTE)
        summary_text_count_trouble();
}

static void print_absent(const char *indent, const char *name, const char *reason)
{
    log_summary("%s%-" NAME_COLUMNS "s absent: %s\n", indent, name, reason);
}

static void print_job(const struct record_job *record)
{
    struct summary_job *job = summary_job_of(record->job);

    bytes_clear(job, offsetof(struct summary_job, events));
    job->record = *record;
    if (record->refusal[0]) {
        print_job_name(job);
        log_summary(": refused: %s\n", record->refusal);
        summary_text_count_trouble();
    }
}

static void label_event(const struct record_event *record)
{
    struct summary_job *job = summary_job_of(record->job);

    /* Numbers rise, but skip the kernel's own events that it cannot count. */
    while (job->event_count < record->event)
        job->events[job->event_count++] = (struct summary_event){ 0 };
    job->events[job->event_count++] = (struct summary_event){
        .name = record->name,
        .source = record->source,
        .reason = record->reason,
        .in_microjoules = record->microjoules.value,
        .counts_ring_0 = record->counter && !string_equal(record->scope, "user"),
        .leaks = record->leaks.value,
        .leaked_into = record->leaked_into.value,
        .reads_high = record->reads_high.value,
        .step = record->step.value,
    };
}

/* Neighbours with the same reason share a line. */
static void print_uncounted_events(const struct summary_job *job)
{
    const struct summary_event *end = job->events + job->event_count;

    for (const struct summary_event *event = job->events; event < end; event++) {
        if (!event->reason)
            continue;
        if (event + 1 == end || event[1].reason != event->reason) {
            print_absent("  ", event->name, event->reason);
            continue;
        }
        log_summary("  ");
        for (; event + 1 < end && event[1].reason == event->reason; event++)
            log_summary("%s, ", event->name);
        log_summary("%s absent: %s\n", event->name, event->reason);
    }
}

static void print_run(const struct record_run *record)
{
    struct summary_job *job = summary_job_of(record->job);
    bool exited = string_equal(record->outcome, "exited");

    job->run = *record;
    if (!record->run)
        job->first_run = *record;
    print_job_name(job);
    if (record->run)
        log_summary(", run %lu", record->run + 1);
    log_summary(": %s", record->outcome);
    if (exited)
        log_summary(" with status %lu", record->exit_code.value);
    if (record->reason)
        log_summary(": %s", record->reason);
    log_summary("\n");
    if (!exited || record->exit_code.value)
        summary_text_count_trouble();
    if (!record->run && !record->reason)
        print_uncounted_events(job);
}

static void print_count(const struct record_count *record)
{
    const struct summary_job *job = summary_job_of(record->job);
    const struct summary_event *event = &job->events[record->event];
    const char *indent = record->region == RECORD_WHOLE_PROGRAM ? "  " : "    ";

    if (record->reason)
        print_absent(indent, event->name, record->reason);
    else if (!job->hides_values)
        log_summary("%s%-" NAME_COLUMNS "s %'18ld  %s%s%s%s%s\n", indent, event->name,
                    record->value.value, event->source,
                    event->in_microjoules ? ", in microjoules" : "",
                    record->disturbed.value ? ", disturbed" : "",
                    record->hidden.value ? ", raised by VM exits" : "",
                    event->leaks ? ", may read low" : "");
}

static void print_region(const struct record_region *record)
{
    log_summary("  region %s, %'lu calls\n", record->name, record->calls);
}

static void print_stop(const struct record_stop *record)
{
    log_summary("  %s at 0x%lx, bytes %s", record->name, record->ip, record->bytes);
    if (record->address.is_there)
        log_summary(" 0x%lx", record->address.value);
    log_summary("\n");
    if (record->waits)
        log_summary("  %s\n", record->waits);
}

static void print_msr(const struct record_msr *record)
{
    if (record->reason)
        log_summary("  MSR 0x%lx %s: %s\n", record->address, record->option, record->reason);
    else
        log_summary("  MSR 0x%lx: 0x%lx before, 0x%lx after\n", record->address,
                    record->before.value, record->after.value);
}

static void label_core(const struct record_core *record)
{
    if (record->cpu < PLAN_CPUS_MAX)
        core_types[record->cpu] = record->type;
}

/* Output and missing files come in many records, and end at the first of another type. */
static void end_lists(enum record_type next)
{
    for (unsigned i = 0; i < 2; i++) {
        if (next != RECORD_data && next != RECORD_packed)
            summary_end_output(summary_job_of(i));
        if (next != RECORD_missing && next != RECORD_listed)
            summary_end_missing(summary_job_of(i));
    }
}

static void print_record(enum record_type type, const void *fields)
{
    switch (type) {
    case RECORD_core:
        label_core(fields);
        break;
    case RECORD_job:
        print_job(fields);
        break;
    case RECORD_event:
        label_event(fields);
        break;
    case RECORD_run:
        print_run(fields);
        break;
    case RECORD_stop:
        print_stop(fields);
        break;
    case RECORD_region:
        print_region(fields);
        break;
    case RECORD_count:
        print_count(fields);
        break;
    case RECORD_msr:
        print_msr(fields);
        break;
    case RECORD_sampling:
        summary_print_sampling(fields);
        break;
    case RECORD_samples:
        summary_print_samples(fields);
        break;
    case RECORD_missing:
        summary_print_missing(fields);
        break;
    case RECORD_unsupported:
        log_summary("  unsupported system call %lu\n",
                    ((const struct record_unsupported *)fields)->number);
        break;
    case RECORD_end:
        summary_text_conclude();
        break;
    case RECORD_problem:
        log_summary("\nNothing was run: %s\n", ((const struct record_problem *)fields)->text);
        break;
    case RECORD_panic:
        summary_text_conclude();
        log_summary("\nRingside stopped: %s\n", ((const struct record_panic *)fields)->text);
        break;
    default:
        break;
    }
}

void summary_print_record(enum record_type type, const void *fields)
{
    if (summary_text_length() == SUMMARY_NONE)
        return;
    end_lists(type);
    print_record(type, fields);
    summary_print_doubts(type, fields);
}
