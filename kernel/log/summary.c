/* One printer for each record that the summary shows. */
#include "kernel/log/summary.h"

#include "abi/plan.h"
#include "kernel/log/log.h"
#include "lib/bytes.h"

#define NAME_COLUMNS "28"
#define LABELS_MAX   (EVENTS_MAX + 8) /* the kernel adds a few events of its own */

/* Later records give a job and its events by number. */
struct event_label {
    const char *name, *source;
    const char *reason; /* why no run counts it, or NULL */
    bool in_microjoules, leaks;
};

struct job_label {
    const char *name;
    uint64_t cpu;
    bool hides_values;
    size_t event_count;
    struct event_label events[LABELS_MAX];
};

/* Only a job and its sibling are under way at once, and their numbers follow one another. */
static struct job_label *label_of(uint64_t job)
{
    static struct job_label labels[2];

    return &labels[job % ARRAY_LEN(labels)];
}

void summary_hide_values(unsigned job)
{
    label_of(job)->hides_values = true;
}

static void print_job_name(const struct job_label *job)
{
    log_summary("\n%s", job->name);
    if (job->cpu < PLAN_CPUS_MAX) /* otherwise it asked for a kind of core, and found none */
        log_summary(" on CPU %lu", job->cpu);
}

static void print_absent(const char *indent, const char *name, const char *reason)
{
    log_summary("%s%-" NAME_COLUMNS "s absent: %s\n", indent, name, reason);
}

static void print_job(const struct record_job *record)
{
    struct job_label *job = label_of(record->job);

    job->name = record->name;
    job->cpu = record->cpu;
    job->hides_values = false;
    job->event_count = 0;
    if (record->refusal[0]) {
        print_job_name(job);
        log_summary(": refused: %s\n", record->refusal);
    }
}

static void label_event(const struct record_event *record)
{
    struct job_label *job = label_of(record->job);

    /* Numbers rise, but skip the kernel's own events that it cannot count. */
    while (job->event_count < record->event)
        job->events[job->event_count++] = (struct event_label){ 0 };
    job->events[job->event_count++] = (struct event_label){
        .name = record->name,
        .source = record->source,
        .reason = record->reason,
        .in_microjoules = record->microjoules.value,
        .leaks = record->leaks.value,
    };
}

static void print_run(const struct record_run *record)
{
    const struct job_label *job = label_of(record->job);

    print_job_name(job);
    if (record->run)
        log_summary(", run %lu", record->run + 1);
    log_summary(": %s", record->outcome);
    if (string_equal(record->outcome, "exited"))
        log_summary(" with status %lu", record->exit_code.value);
    if (record->reason)
        log_summary(": %s", record->reason);
    log_summary("\n");
    if (record->run || record->reason)
        return;
    for (size_t i = 0; i < job->event_count; i++)
        if (job->events[i].reason)
            print_absent("  ", job->events[i].name, job->events[i].reason);
}

static void print_count(const struct record_count *record)
{
    const struct job_label *job = label_of(record->job);
    const struct event_label *event = &job->events[record->event];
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

void summary_print_record(enum record_type type, const void *fields)
{
    switch (type) {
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
        log_summary("  %'lu samples: `ringside report` shows them\n",
                    ((const struct record_sampling *)fields)->samples);
        break;
    case RECORD_unsupported:
        log_summary("  unsupported system call %lu\n",
                    ((const struct record_unsupported *)fields)->number);
        break;
    case RECORD_problem:
        log_summary("\nNothing was run: %s\n", ((const struct record_problem *)fields)->text);
        break;
    case RECORD_panic:
        log_summary("\nRingside stopped: %s\n", ((const struct record_panic *)fields)->text);
        break;
    default:
        break;
    }
}
