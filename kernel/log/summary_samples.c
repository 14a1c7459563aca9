/* A run's samples as a table. abi/record.h gives the columns of the records. */
#include "kernel/log/summary_job.h"
#include "lib/bytes.h"

#define FULL_ROWS_MAX  1000
#define BRIEF_ROWS_MAX 10
#define COUNT_COLUMNS  11

static uint64_t rows_max(void)
{
    return summary_text_length() == SUMMARY_FULL ? FULL_ROWS_MAX : BRIEF_ROWS_MAX;
}

/* `events` has their numbers, with colons between. */
static void find_columns(struct summary_job *job, const char *events)
{
    job->column_count = 0;
    for (const char *c = events; *c; c += *c == ':') {
        unsigned event = 0;

        for (; *c && *c != ':'; c++)
            event = event * 10 + (*c - '0');
        job->column_events[job->column_count++] = event;
    }
}

void summary_print_sampling(const struct record_sampling *record)
{
    struct summary_job *job = summary_job_of(record->job);

    job->sample_count = record->samples;
    find_columns(job, record->events);
}

static void print_heading(const struct summary_job *job)
{
    log_summary("  samples, every %'lu %s; each row has the counts since the last\n",
                job->record.every, job->events[job->record.trigger].name);
    log_summary("  %15s", "at");
    for (size_t i = 0; i < job->column_count; i++)
        log_summary(" %11s", job->events[job->column_events[i]].name);
    log_summary("  address\n");
}

static void print_row(const struct summary_job *job, uint64_t index, const int64_t *columns)
{
    log_summary("  %'15lu", (index + 1) * job->record.every + columns[SAMPLE_AT]);
    for (size_t i = 0; i < job->column_count; i++) {
        const char *name = job->events[job->column_events[i]].name;

        for (size_t width = COUNT_COLUMNS; width < string_length(name); width++)
            log_summary(" ");
        log_summary(" %'11ld", columns[SAMPLE_FIRST_COUNT + i]);
    }
    log_summary("  0x%lx\n", columns[SAMPLE_IP]);
    if (index + 1 == rows_max() && job->sample_count > rows_max())
        log_summary("  ...and %'lu more samples: `ringside report` shows them\n",
                    job->sample_count - rows_max());
}

void summary_print_samples(const struct record_samples *record)
{
    const struct summary_job *job = summary_job_of(record->job);
    int64_t columns[SAMPLE_FIRST_COUNT + RINGSIDE_COUNTERS_MAX] = { 0 };
    size_t at = 0;

    if (!record->first)
        print_heading(job);
    for (uint64_t index = record->first; index < rows_max() && at < record->data.size_bytes;
         index++) {
        for (size_t i = 0; i < SAMPLE_FIRST_COUNT + job->column_count; i++) {
            int64_t change = 0;

            at += record_get_varint(record->data.bytes + at, record->data.size_bytes - at, &change);
            columns[i] = (int64_t)((uint64_t)columns[i] + (uint64_t)change);
        }
        print_row(job, index, columns);
    }
}
