/* A snippet's counts: the harness's differences, divided by the copies. */
#include "host/decode/snippet.h"

#include <math.h>
#include <string.h>

#include "abi/judge.h"
#include "abi/snippet.h"
#include "host/decode/join.h"
#include "host/decode/notes.h"

/* A spread of less than this for each copy is the clock's grain, however small the value. */
#define NOISE_MIN_CYCLES 0.05

#define CUT_SHORT "the snippet did not run to its end"

static int64_t copies_of(const struct job_decoding *decoding)
{
    return decoding->job->snippet ? MAX(decoding->job->snippet->copies, 1) : 1;
}

static double per_copy(const struct job_decoding *decoding, int64_t hundredths)
{
    return (double)hundredths / (SNIPPET_SCALE * (double)copies_of(decoding));
}

/* What a run noted counts only if the run then reached its end, past the check of its registers. */
static bool is_done(const json_t *notes)
{
    return notes_next(notes, &(size_t){ 0 }, NOTE_DONE);
}

static bool find_difference(const json_t *notes, int64_t event,
                            struct snippet_difference *difference)
{
    int64_t numbers[1 + sizeof(*difference) / sizeof(int64_t)];

    for (size_t i = 0; notes_next_numbers(notes, &i, NOTE_COUNT, numbers, ARRAY_LEN(numbers));)
        if (numbers[0] == event)
            return memcpy(difference, numbers + 1, sizeof(*difference));
    return false;
}

static const char *read_difference(const struct subject *subject, int64_t event,
                                   struct reading *reading)
{
    const json_t *notes = decode_notes(subject->decoding, reading->run);
    bool damaged = subject->decoding->log->damaged;
    struct snippet_difference difference;

    if (event != SNIPPET_EVENT_TIMED)
        reading->record = gather_count(reading->run, RECORD_WHOLE_PROGRAM, event);
    if (!subject->decoding->job->snippet ||
        (damaged && event != SNIPPET_EVENT_TIMED && !reading->record))
        return RECORD_LOST;
    if (!is_done(notes) || !find_difference(notes, event, &difference))
        return damaged ? RECORD_LOST : CUT_SHORT;
    if (event == SNIPPET_EVENT_TIMED && notes_next(notes, &(size_t){ 0 }, NOTE_UNSTEADY))
        return JUDGE_UNSTEADY;
    reading->value = difference.value;
    return reading->record && *reading->record->reason ? reading->record->reason : NULL;
}

static void add_readings(struct count *count, const json_t *notes, int64_t event)
{
    int64_t numbers[3]; /* event, series and value */

    for (size_t i = 0; notes_next_numbers(notes, &i, NOTE_READING, numbers, ARRAY_LEN(numbers));)
        if (numbers[0] == event)
            list_add(numbers[1] ? &count->main_readings : &count->base_readings,
                     numbers[2] / SNIPPET_SCALE);
}

/* A timed value's spread is that of its readings; a counter's, that of its repeats. */
static void summarise(struct count *count, const struct job_decoding *decoding,
                      const struct joined *joined, int64_t event)
{
    const json_t *median_notes = decode_notes(decoding, joined->median.run);
    struct snippet_difference median = { 0 }, each;
    int64_t least = joined->least.value, most = joined->most.value;

    find_difference(median_notes, event, &median);
    for (size_t i = 0; event == SNIPPET_EVENT_TIMED && i < joined->readings->len; i++) {
        const struct run_log *run = g_array_index(joined->readings, struct reading, i).run;

        if (find_difference(decode_notes(decoding, run), event, &each)) {
            least = MIN(least, each.least);
            most = MAX(most, each.most);
        }
    }

    double value = per_copy(decoding, median.value);
    double min = per_copy(decoding, least), max = per_copy(decoding, most);
    double spread = (max - min) / fmax(fabs(value), 1.0 / SNIPPET_SCALE);

    count->value = amount_real(value);
    count->low = amount_real(per_copy(decoding, median.low));
    count->high = amount_real(per_copy(decoding, median.high));
    count->disturbed = joined->disturbed;
    count->noisy = max - min > NOISE_MIN_CYCLES && JUDGE_IS_NOISY(spread);

    /* One reading has no spread, rather than a spread of 0. */
    if (max > min || joined->readings->len > 1) {
        count->min = amount_real(min);
        count->max = amount_real(max);
        count->spread = amount_real(spread);
    }
    if (joined->readings->len > 1)
        count->median = count->value;
    add_readings(count, median_notes, event);
}

static bool is_calibrated(const struct job_decoding *decoding, const struct record_event *event)
{
    if (!decoding->job->snippet || !decoding->first_run || !*event->reason)
        return false;
    FOR_EACH (place, decoding->job->snippet->cycles)
        if (place == (int64_t)event->event)
            return find_difference(decode_notes(decoding, decoding->first_run), SNIPPET_EVENT_TIMED,
                                   &(struct snippet_difference){ 0 });
    return false;
}

static struct count *decode_count(struct job_decoding *decoding, const struct record_event *event)
{
    bool calibrated = is_calibrated(decoding, event);

    if (*event->reason && !calibrated)
        return count_absent(event->name, event->reason);

    /* Passes may differ by half an instruction, and a hundredth for each copy. */
    struct subject subject = { decoding, NULL, read_difference, SNIPPET_SCALE,
                               SNIPPET_SCALE / 2 + (uint64_t)copies_of(decoding) };
    int64_t number = calibrated ? SNIPPET_EVENT_TIMED : (int64_t)event->event;
    struct joined joined = join_event(&subject, number, event->pass.value);
    const char *source = calibrated ? FROM_TIMED : event->source, *reason = joined.reason;

    if (!reason && joined.readings->len != decoding->log->record->repeats)
        reason = CUT_SHORT;
    if (!reason && text_is(source, FROM_TIMED) &&
        judge_too_short(joined.least.value / SNIPPET_SCALE, copies_of(decoding)))
        reason = JUDGE_TOO_SHORT;
    if (!reason && judge_too_coarse(joined.least.value / SNIPPET_SCALE, event->step.value))
        reason = JUDGE_TOO_COARSE "; add -loop_count";

    struct count *count = count_absent(event->name, reason);

    if (!reason) {
        summarise(count, decoding, &joined, number);
        count->source = result_text(source);
        count->calibrated = calibrated;
    }
    join_clear(&joined);
    return count;
}

static struct amount whole_events(int64_t hundredths)
{
    return amount_whole(llround((double)hundredths / SNIPPET_SCALE));
}

/* From the first run of the event's pass, which agreed with the others or it would have no value.
 */
static void add_curve(struct job_decoding *decoding, const struct record_event *event,
                      const struct count *count)
{
    const struct run_log *run =
        join_first_run(&(struct subject){ .decoding = decoding }, event->pass.value);

    if (!run || !count_has_value(count))
        return;

    const json_t *notes = decode_notes(decoding, run);
    struct job_curve *curve = SHAPE_NEW(job_curve);
    int64_t numbers[4]; /* event, value, least and most */

    curve->name = count->name;
    curve->x_label = "cycle";
    curve->y_label = "count so far";
    curve->source = *decoding->machine->emulated_cpu ? FROM_MODELLED : count->source;
    for (size_t i = 0; notes_next_numbers(notes, &i, NOTE_CYCLE, numbers, ARRAY_LEN(numbers));) {
        struct pair point = { amount_whole((int64_t)curve->points.len), whole_events(numbers[1]) };
        struct pair range = { whole_events(numbers[2]), whole_events(numbers[3]) };

        if (numbers[0] != (int64_t)event->event)
            continue;
        list_add(&curve->points, point);
        if (decoding->job->snippet->range)
            list_add(&curve->ranges, range);
    }
    if (curve->points.len)
        list_add(&decoding->job->curves, curve);
    else
        SHAPE_FREE(job_curve, curve);
}

/* The kernel saw a program exit, but only the harness's last note says that all was well. */
static void check_exit(const struct job_decoding *decoding, const struct run_log *run)
{
    struct job_result *job = decoding->job;
    const json_t *notes = decode_notes(decoding, run);
    const char *refusal =
        json_string_value(json_array_get(notes_next(notes, &(size_t){ 0 }, NOTE_REFUSED), 1));

    if (!job_exited(job) || !run->record || is_done(notes))
        return;
    job->exit_code = (struct optional){ 0 };
    job->outcome = !refusal && decoding->log->damaged ? ENDED_LOST : ENDED_REFUSED;
    if (refusal)
        job->reason = result_text(refusal);
    else if (decoding->log->damaged)
        job->reason = RECORD_LOST;
    else
        job->reason = "the snippet made a system call that ends the program";
}

bool snippet_owns(const struct result *result, const struct job_decoding *decoding)
{
    return decoding->job->snippet ||
           (text_is(result->command, "bench") && !decoding->log->record->sibling);
}

static void add_notices(const struct job_decoding *decoding, const struct job_snippet *snippet)
{
    struct notice_list *notices = &decoding->job->notices;
    bool is_virtual = machine_is_virtual(decoding->machine);

    if (snippet->ring_0 && is_virtual && decoding->log->runs->len)
        notices_add(notices, ring_0_trapped);
    if (*snippet->trapped && is_virtual)
        notices_add(notices, instruction_trapped, snippet->trapped);
    if (snippet->marks.len)
        notices_add(notices, pauses_counted);
}

void snippet_decode(struct job_decoding *decoding)
{
    const struct job_log *log = decoding->log;
    struct job_result *job = decoding->job;
    bool is_located = false;

    for (size_t i = 0; i < log->runs->len; i++) {
        const struct run_log *run = log->runs->pdata[i];

        check_exit(decoding, run);
        if (run->stop && job->stop && !is_located)
            snippet_locate_stop(job, decode_notes(decoding, run));
        is_located |= run->stop != NULL;
    }
    FOR_EACH_RECORD (event, log->others) {
        if (event->implicit.value)
            continue;

        struct count *count = decode_count(decoding, event);

        decode_describe_event(job, count, event);
        add_curve(decoding, event, count);
        decode_convert_energy(count, event);
        map_put(count, &job->counts, count);
    }
    if (job->snippet)
        add_notices(decoding, job->snippet);
}
