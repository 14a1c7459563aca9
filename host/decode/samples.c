/* Unpacks samples, and lays those of the passes that were joined side by side. */
#include <inttypes.h>
#include <string.h>

#include "host/decode/parts.h"

#define COLUMNS_MAX 64

/* Two passes' samples are one row if they lie within this share of an interval of each other. */
#define JOIN_FRACTION 0.25

/* A place in one pass's samples, which are unpacked a row at a time. */
struct cursor {
    size_t next_record;
    struct record_bytes left; /* of the record before that one */
    uint64_t number;          /* of the row */
    bool follows_gap; /* the row before was lost, so its counts cover only part of the span */
    uint64_t columns[SAMPLE_FIRST_COUNT + COLUMNS_MAX];
};

struct pass {
    const struct run_log *run;
    GStrv events;
    size_t width, row_count;
    uint64_t sums[SAMPLE_FIRST_COUNT + COLUMNS_MAX];
    struct cursor at;
};

static const struct cursor before_first = { .number = UINT64_MAX };

/* Returns false, and goes back to before the first, when there are no more. */
static bool next_row(struct pass *pass)
{
    struct cursor *at = &pass->at;
    uint64_t expected = ++at->number;

    for (size_t i = 0; i < pass->width;) {
        int64_t change;
        size_t used = record_get_varint(at->left.bytes, at->left.size_bytes, &change);

        if (used) {
            at->columns[i++] += change;
            at->left = (struct record_bytes){ at->left.bytes + used, at->left.size_bytes - used };
            continue;
        }

        const struct record_samples *record =
            gather_next(pass->run->others, RECORD_samples, &at->next_record);

        if (!record) {
            *at = before_first;
            return false;
        }
        *at = (struct cursor){ at->next_record, record->data, .number = record->first };
        i = 0;
    }
    at->follows_gap = at->number != expected;
    return true;
}

static struct pass *open_pass(const struct run_log *run)
{
    struct pass *pass = g_new(struct pass, 1);

    *pass = (struct pass){ run, g_strsplit(run->sampling->events, ":", COLUMNS_MAX),
                           .at = before_first };
    pass->width = SAMPLE_FIRST_COUNT + g_strv_length(pass->events);
    for (; next_row(pass); pass->row_count++)
        for (size_t i = 0; i < pass->width; i++)
            pass->sums[i] += pass->at.columns[i];
    return pass;
}

static void close_pass(void *pass)
{
    g_strfreev(((struct pass *)pass)->events);
    g_free(pass);
}

/* Its column among the packed ones, or 0. */
static size_t column_of(const struct pass *pass, uint64_t event)
{
    for (size_t i = 0; pass->events[i]; i++)
        if (g_ascii_strtoull(pass->events[i], NULL, 10) == event)
            return SAMPLE_FIRST_COUNT + i;
    return 0;
}

static bool is_whole(const struct pass *pass)
{
    return pass->row_count == pass->run->sampling->samples;
}

/* Whether each sample is at the same instruction in both passes, give or take skid. */
static bool lines_up(const struct job_decoding *decoding, struct pass first, struct pass other)
{
    uint64_t instructions = decoding->log->record->instructions;
    size_t first_column = column_of(&first, instructions), column = column_of(&other, instructions);
    double apart = 0, widest = 0;

    if (!is_whole(&first) || !is_whole(&other) || first.row_count != other.row_count ||
        !first_column || !column)
        return false;
    for (size_t row = 0; next_row(&first) && next_row(&other); row++) {
        double length = (double)(int64_t)first.at.columns[first_column];

        apart += (double)(int64_t)other.at.columns[column] - length;
        widest = MAX(widest, ABS(apart));
        if (row + 1 < first.row_count && ABS(apart) > JOIN_FRACTION * length)
            return false;
    }
    if (widest > 0)
        notices_add(&decoding->job->notices, skid_differs);
    return true;
}

/* The sum catches a counter that went all the way round between two samples. */
static bool adds_up(const struct pass *pass, size_t column, uint64_t event)
{
    const struct record_count *count = gather_count(pass->run, RECORD_WHOLE_PROGRAM, event);

    return count && (!is_whole(pass) || pass->sums[column] == count->value.value);
}

/* Where a column of the result comes from. */
struct origin {
    const struct cursor *at; /* NULL: nowhere */
    size_t column;
};

static void find_columns(const struct job_decoding *decoding, const struct pass *pass,
                         struct origin *origins)
{
    FOR_EACH_RECORD (event, decoding->log->others) {
        int shown = samples_column(&decoding->job->samples, event->name);
        size_t column = column_of(pass, event->event);

        if (shown >= 0 && column && !event->implicit.value &&
            event->pass.value == pass->run->record->pass.value &&
            adds_up(pass, column, event->event))
            origins[shown] = (struct origin){ &pass->at, column };
    }
}

/* `turn` is the last that began at or before the sample. */
static struct sample sample_at(const struct job_decoding *decoding, const struct pass *first,
                               const struct record_turn *turn)
{
    const struct job_thread_list *threads = &decoding->job->threads;
    const struct cursor *at = &first->at;
    uint64_t ip = at->columns[SAMPLE_IP];
    bool is_last = at->number + 1 == first->run->sampling->samples;

    return (struct sample){
        .at = at->columns[SAMPLE_AT] + (at->number + 1) * decoding->log->record->every,
        .ip = ip,
        .symbol = is_last ? decode_last_symbol(decoding, first->run->stop, turn->space, ip)
                          : symbols_name(decoding->symbols, turn->space, ip),
        .steps = at->columns[SAMPLE_STEPS],
        .tid = threads->len > 1 && turn->thread < threads->len ? threads->at[turn->thread]->tid : 0,
        .space = turn->space,
    };
}

/* The passes all have as many rows. */
static void add_rows(const struct job_decoding *decoding, const GPtrArray *passes)
{
    struct samples *samples = &decoding->job->samples;

    /* A software event has a value, but no scope and no column. */
    FOR_EACH (count, decoding->job->counts)
        if (count_has_value(count) && *count->scope)
            list_add(&samples->events, count->name);

    g_autofree struct origin *origins = g_new0(struct origin, samples->events.len);
    g_autofree int64_t *counts = g_new(int64_t, samples->events.len);

    for (size_t i = 0; i < passes->len; i++)
        find_columns(decoding, passes->pdata[i], origins);

    struct pass *first = passes->pdata[0];
    size_t next_record = 0;
    const struct record_turn *turn = NULL, *next_turn = &(struct record_turn){ 0 };

    while (next_row(first)) {
        for (; next_turn && next_turn->first <= first->at.number;
             next_turn = gather_next(first->run->others, RECORD_turn, &next_record))
            turn = next_turn;

        struct sample sample = sample_at(decoding, first, turn);

        for (size_t i = 1; i < passes->len; i++)
            next_row(passes->pdata[i]);
        for (size_t i = 0; i < samples->events.len; i++)
            counts[i] = origins[i].at && !origins[i].at->follows_gap
                            ? (int64_t)origins[i].at->columns[origins[i].column]
                            : SAMPLE_ABSENT;
        samples_add(samples, &sample, counts);
    }
}

static void add_sampling(const struct job_decoding *decoding, const struct pass *first)
{
    const struct record_sampling *record = first->run->sampling;
    const struct record_job *settings = decoding->log->record;
    struct job_result *job = decoding->job;
    struct sampling *sampling = job->sampling = SHAPE_NEW(sampling);

    /* Stepping lands exactly on a count that is itself too high. */
    const struct record_count *count =
        gather_count(first->run, RECORD_WHOLE_PROGRAM, settings->trigger);
    uint64_t hidden = count && settings->exact ? count->hidden.value : 0;

    FOR_EACH_RECORD (event, decoding->log->others)
        if (event->event == settings->trigger)
            sampling->trigger = result_text(event->name);
    sampling->every = (int64_t)settings->every;
    sampling->exact = settings->exact && !hidden;
    sampling->hidden = (int64_t)hidden;
    sampling->lost = SOME(record->lost);
    sampling->missed = SOME(record->missed);
    sampling->overshot = SOME(record->overshot);
    sampling->interrupts = SOME(record->interrupts);
    sampling->unclaimed_nmis = SOME(record->unclaimed);
    if (hidden)
        notices_add(&job->notices, samples_early, hidden);
    if (record->lost)
        notices_add(&job->notices, sample_buffer_full, record->lost);
    if (record->missed)
        notices_add(&job->notices, samples_missed, record->missed);
    if (record->overshot)
        notices_add(&job->notices, samples_overshot, record->overshot);
    if (record->samples == 1 && !record->missed && !record->lost)
        notices_add(&job->notices, no_samples, settings->every);
    if (!is_whole(first))
        notices_add(&job->notices, samples_lost_from_log, record->samples - first->row_count);
}

void decode_samples(struct job_decoding *decoding)
{
    if (!decoding->log->started || !decoding->first_run || !decoding->first_run->sampling)
        return;

    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func(close_pass);
    struct pass *first = open_pass(decoding->first_run);

    g_ptr_array_add(passes, first);
    add_sampling(decoding, first);
    for (size_t i = 0; i < decoding->sampled_runs->len; i++) {
        const struct run_log *run = decoding->sampled_runs->pdata[i];

        if (!run->sampling || run == first->run)
            continue;

        struct pass *other = open_pass(run);

        if (lines_up(decoding, *first, *other)) {
            g_ptr_array_add(passes, other);
        } else {
            notices_add(&decoding->job->notices, samples_elsewhere);
            close_pass(other);
        }
    }
    add_rows(decoding, passes);
}
