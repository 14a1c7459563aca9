/* A snippet's counts: the harness's differences, divided by the copies. */
#include "host/decode/snippet.h"

#include <math.h>
#include <string.h>

#include "abi/judge.h"
#include "abi/snippet.h"
#include "host/decode/join.h"
#include "host/decode/notes.h"
#include "host/result/field.h"

/* A spread of less than this for each copy is the clock's grain, however small the value. */
#define NOISE_MIN_CYCLES 0.05

#define CUT_SHORT "the snippet did not run to its end"

static const json_t *snippet_of(const struct job_decoding *decoding)
{
    return json_object_get(decoding->job, "snippet");
}

static int64_t copies_of(const struct job_decoding *decoding)
{
    return MAX(field_integer(snippet_of(decoding), "copies"), 1);
}

static double per_copy(const struct job_decoding *decoding, int64_t hundredths)
{
    return (double)hundredths / (SNIPPET_SCALE * (double)copies_of(decoding));
}

/* What a run noted counts only if the run then reached its end, past the check of its registers. */
static bool is_done(const struct run_log *run)
{
    return notes_next(run->notes, &(size_t){ 0 }, NOTE_DONE);
}

static bool find_difference(const struct run_log *run, int64_t event,
                            struct snippet_difference *difference)
{
    int64_t numbers[1 + sizeof(*difference) / sizeof(int64_t)];

    for (size_t i = 0; notes_next_numbers(run->notes, &i, NOTE_COUNT, numbers, ARRAY_LEN(numbers));)
        if (numbers[0] == event)
            return memcpy(difference, numbers + 1, sizeof(*difference));
    return false;
}

static const char *read_difference(const struct subject *subject, int64_t event,
                                   struct reading *reading)
{
    bool damaged = subject->decoding->log->damaged;
    struct snippet_difference difference;

    if (event != SNIPPET_EVENT_TIMED)
        reading->record = gather_count(reading->run, RECORD_WHOLE_PROGRAM, event);
    if (!snippet_of(subject->decoding) ||
        (damaged && event != SNIPPET_EVENT_TIMED && !reading->record))
        return RECORD_LOST;
    if (!is_done(reading->run) || !find_difference(reading->run, event, &difference))
        return damaged ? RECORD_LOST : CUT_SHORT;
    reading->value = difference.value;
    return reading->record && *reading->record->reason ? reading->record->reason : NULL;
}

static void add_readings(json_t *count, const struct run_log *run, int64_t event)
{
    int64_t numbers[3]; /* event, series and value */

    for (size_t i = 0;
         notes_next_numbers(run->notes, &i, NOTE_READING, numbers, ARRAY_LEN(numbers));)
        if (numbers[0] == event)
            decode_append(count, numbers[1] ? "main_readings" : "base_readings",
                          json_integer(numbers[2] / SNIPPET_SCALE));
}

/* A timed value's spread is that of its readings; a counter's, that of its repeats. */
static json_t *summarise(const struct job_decoding *decoding, const struct joined *joined,
                         int64_t event)
{
    struct snippet_difference median = { 0 }, each;
    int64_t least = joined->least.value, most = joined->most.value;

    find_difference(joined->median.run, event, &median);
    for (size_t i = 0; event == SNIPPET_EVENT_TIMED && i < joined->readings->len; i++)
        if (find_difference(g_array_index(joined->readings, struct reading, i).run, event, &each)) {
            least = MIN(least, each.least);
            most = MAX(most, each.most);
        }

    double value = per_copy(decoding, median.value);
    double min = per_copy(decoding, least), max = per_copy(decoding, most);
    double spread = (max - min) / fmax(fabs(value), 1.0 / SNIPPET_SCALE);
    json_t *count = json_pack(
        "{sf sf sf so*}", "value", value, "low", per_copy(decoding, median.low), "high",
        per_copy(decoding, median.high), "disturbed", joined->disturbed ? json_true() : NULL);

    /* One reading has no spread, rather than a spread of 0. */
    if (max > min || joined->readings->len > 1)
        decode_add(count, "{sf sf sf}", "min", min, "max", max, "spread", spread);
    if (max - min > NOISE_MIN_CYCLES && JUDGE_IS_NOISY(spread))
        json_object_set_new(count, "noisy", json_true());
    if (joined->readings->len > 1)
        json_object_set_new(count, "median", json_real(value));
    add_readings(count, joined->median.run, event);
    return count;
}

static bool is_calibrated(const struct job_decoding *decoding, const struct record_event *event)
{
    FOR_EACH_ITEM (place, snippet_of(decoding), "cycles")
        if (json_integer_value(place) == (json_int_t)event->event)
            return *event->reason && decoding->first_run &&
                   find_difference(decoding->first_run, SNIPPET_EVENT_TIMED,
                                   &(struct snippet_difference){ 0 });
    return false;
}

static json_t *decode_count(struct job_decoding *decoding, const struct record_event *event)
{
    bool calibrated = is_calibrated(decoding, event);

    if (*event->reason && !calibrated)
        return join_absent(event->reason);

    /* Passes may differ by half an instruction, and a hundredth for each copy. */
    struct subject subject = { decoding, NULL, read_difference, SNIPPET_SCALE,
                               SNIPPET_SCALE / 2 + (uint64_t)copies_of(decoding) };
    int64_t number = calibrated ? SNIPPET_EVENT_TIMED : (int64_t)event->event;
    struct joined joined = join_event(&subject, number, event->pass.value);
    const char *source = calibrated ? "timed" : event->source, *reason = joined.reason;

    if (!reason && joined.readings->len != decoding->log->record->repeats)
        reason = CUT_SHORT;
    if (!reason && strcmp(source, "timed") == 0 &&
        judge_too_short(joined.least.value / SNIPPET_SCALE, copies_of(decoding)))
        reason = JUDGE_TOO_SHORT;
    if (!reason && judge_too_coarse(joined.least.value / SNIPPET_SCALE, event->step.value))
        reason = JUDGE_TOO_COARSE "; add -loop_count";

    json_t *count = reason ? join_absent(reason) : summarise(decoding, &joined, number);

    if (!reason)
        decode_add(count, "{so so*}", "source", decode_text(source), "calibrated",
                   calibrated ? json_true() : NULL);
    join_clear(&joined);
    return count;
}

/* From the first run of the event's pass, which agreed with the others or it would have no value.
 */
static void add_curve(struct job_decoding *decoding, const struct record_event *event,
                      const json_t *count)
{
    const struct run_log *run =
        join_first_run(&(struct subject){ .decoding = decoding }, event->pass.value);
    bool has_modelled_cycles = json_object_get(decoding->machine, "emulated_cpu");
    g_autoptr(json_t) curve =
        json_pack("{so ss ss ss ss}", "name", decode_text(event->name), "x_label", "cycle",
                  "x_unit", "", "y_label", "count so far", "source",
                  has_modelled_cycles ? "modelled" : field_text(count, "source"));
    int64_t numbers[4]; /* event, value, least and most */

    for (size_t i = 0;
         run && field_has_value(count) &&
         notes_next_numbers(run->notes, &i, NOTE_CYCLE, numbers, ARRAY_LEN(numbers));) {
        if (numbers[0] != (int64_t)event->event)
            continue;
        decode_append(curve, "points",
                      json_pack("[II]", (json_int_t)field_size(curve, "points"),
                                (json_int_t)llround((double)numbers[1] / SNIPPET_SCALE)));
        if (field_flag(snippet_of(decoding), "range"))
            decode_append(curve, "ranges",
                          json_pack("[II]", (json_int_t)llround((double)numbers[2] / SNIPPET_SCALE),
                                    (json_int_t)llround((double)numbers[3] / SNIPPET_SCALE)));
    }
    if (field_size(curve, "points"))
        decode_append(decoding->job, "curves", json_incref(curve));
}

/* The kernel saw a program exit, but only the harness's last note says that all was well. */
static void check_exit(const struct job_decoding *decoding, const struct run_log *run)
{
    json_t *refusal = json_array_get(notes_next(run->notes, &(size_t){ 0 }, NOTE_REFUSED), 1);
    bool is_lost = !json_is_string(refusal) && decoding->log->damaged;

    if (!field_is(decoding->job, "outcome", "exited") || !run->record || is_done(run))
        return;
    json_object_del(decoding->job, "exit_code");
    decode_add(decoding->job, "{ss ss}", "outcome", is_lost ? "lost" : "refused", "reason",
               json_is_string(refusal) ? json_string_value(refusal)
               : is_lost               ? RECORD_LOST
                                       : "the snippet made a system call that ends the program");
}

bool snippet_owns(const struct result *result, const struct job_decoding *decoding)
{
    return snippet_of(decoding) ||
           (field_is(result->document, "command", "bench") && !decoding->log->record->sibling);
}

void snippet_decode(struct job_decoding *decoding)
{
    const struct job_log *log = decoding->log;
    json_t *counts = json_object();
    bool is_located = false;
    bool is_virtual =
        field_is(decoding->machine, "kind", "kvm") || field_is(decoding->machine, "kind", "vm");

    for (size_t i = 0; i < log->runs->len; i++) {
        const struct run_log *run = log->runs->pdata[i];

        check_exit(decoding, run);
        if (run->stop && !is_located)
            snippet_locate_stop(decoding->job, run->notes);
        is_located |= run->stop != NULL;
    }
    FOR_EACH_RECORD (event, log->others) {
        g_autofree char *name = g_utf8_make_valid(event->name, -1);

        if (event->implicit.value)
            continue;
        json_object_set_new(counts, name, decode_count(decoding, event));
        decode_describe_event(decoding->job, json_object_get(counts, name), event);
        add_curve(decoding, event, json_object_get(counts, name));
    }
    decode_add(decoding->job, "{so s[]}", "counts", counts, "regions");
    if (field_flag(snippet_of(decoding), "ring_0") && is_virtual && log->runs->len)
        notices_add(decoding->job, ring_0_trapped);
    if (*field_text(snippet_of(decoding), "trapped") && is_virtual)
        notices_add(decoding->job, instruction_trapped,
                    field_text(snippet_of(decoding), "trapped"));
    if (field_size(snippet_of(decoding), "marks"))
        notices_add(decoding->job, pauses_counted);
}
