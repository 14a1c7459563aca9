/* Passes are joined only if they did the same work. */
#include "host/decode/join.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "abi/judge.h"

static void *pass_key(uint64_t pass, bool for_regions, bool for_seeds)
{
    return GSIZE_TO_POINTER(pass << 2 | for_seeds << 1 | for_regions);
}

GHashTable *join_index_runs(const struct job_log *log)
{
    GHashTable *runs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (size_t i = 0; i < log->runs->len; i++) {
        const struct record_run *run = ((struct run_log *)log->runs->pdata[i])->record;

        /* A later run that was cut short is no repeat of a whole one. */
        if (!run || !run->pass.is_there || (run->run && text_is(run->outcome, ENDED_TIMEOUT)))
            continue;

        void *key = pass_key(run->pass.value, run->regions_only.value, run->further_seed.value);

        if (!g_hash_table_contains(runs, key))
            g_hash_table_insert(runs, key, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(runs, key), log->runs->pdata[i]);
    }
    return runs;
}

/* A sampled job's regions are counted in runs of their own, once. */
static bool has_own_runs(const struct subject *subject)
{
    return subject->region && subject->decoding->log->record->every;
}

static const GPtrArray *runs_of(const struct subject *subject, uint64_t pass)
{
    return g_hash_table_lookup(subject->decoding->runs,
                               pass_key(pass, has_own_runs(subject), false));
}

const struct run_log *join_first_run(const struct subject *subject, uint64_t pass)
{
    return runs_of(subject, pass) ? runs_of(subject, pass)->pdata[0] : NULL;
}

/* Returns why the run's counts cannot stand beside the first pass's, or NULL. */
static char *compare_passes(const struct subject *subject, const struct run_log *run,
                            double *deviation)
{
    const struct job_decoding *decoding = subject->decoding;
    int64_t event = (int64_t)decoding->log->record->instructions;
    struct reading first = { .run = join_first_run(subject, 0) }, own = { .run = run };

    if (!first.run || subject->read(subject, event, &first) || subject->read(subject, event, &own))
        return g_strdup("its pass could not be compared with the first by a count of instructions");
    *deviation = fmax(*deviation,
                      fabs((double)own.value - (double)first.value) / (double)MAX(first.value, 1));
    if (judge_passes_agree(first.value, own.value, subject->slack,
                           *decoding->machine->emulated_cpu))
        return NULL;

    /* A built-in workload reports from its first pass only, so its totals are bound to differ. */
    if (subject->region || subject->scale > 1 || !decoding->log->record->built_in)
        notices_add(&decoding->job->notices, passes_disagree);
    return g_strdup_printf("its pass ran %.15g instructions and the first ran %.15g",
                           (double)own.value / (double)subject->scale,
                           (double)first.value / (double)subject->scale);
}

static int compare_readings(gconstpointer a, gconstpointer b)
{
    const struct reading *first = a, *second = b;

    return (first->value > second->value) - (first->value < second->value);
}

static char *read_repeats(const struct subject *subject, int64_t event, uint64_t pass,
                          struct joined *joined)
{
    const struct job_log *log = subject->decoding->log;
    const GPtrArray *runs = runs_of(subject, pass);

    if (!runs || !log->started ||
        (log->damaged && runs->len != (has_own_runs(subject) ? 1 : log->record->repeats)))
        return g_strdup(log->damaged ? RECORD_LOST : "the job ended before its pass");
    for (size_t i = 0; i < runs->len; i++) {
        struct reading reading = { .run = runs->pdata[i] };
        char *reason = g_strdup(subject->read(subject, event, &reading));

        if (reason || (pass && (reason = compare_passes(subject, reading.run, &joined->deviation))))
            return reason;
        joined->disturbed |= reading.record && reading.record->disturbed.value;
        g_array_append_val(joined->readings, reading);
    }
    return NULL;
}

/* The median is a value that was counted: of an even number, the lower of the middle two. */
struct joined join_event(const struct subject *subject, int64_t event, uint64_t pass)
{
    struct joined joined = { .readings = g_array_new(FALSE, FALSE, sizeof(struct reading)) };

    joined.reason = read_repeats(subject, event, pass, &joined);
    if (joined.reason)
        return joined;

    const struct reading *readings = (const struct reading *)joined.readings->data;

    joined.first = readings[0];
    g_array_sort(joined.readings, compare_readings);
    joined.least = readings[0];
    joined.median = readings[(joined.readings->len - 1) / 2];
    joined.most = readings[joined.readings->len - 1];
    return joined;
}

GArray *join_further_seeds(const struct subject *subject, int64_t event, uint64_t pass)
{
    const GPtrArray *runs =
        g_hash_table_lookup(subject->decoding->runs, pass_key(pass, false, true));
    GArray *values = g_array_new(FALSE, FALSE, sizeof(int64_t));

    for (size_t i = 0; runs && i < runs->len; i++) {
        struct reading reading = { .run = runs->pdata[i] };

        /* After a gap, the values would pass for those of other seeds. */
        if (reading.run->record->further_seed.value != i + 1 ||
            subject->read(subject, event, &reading))
            break;
        g_array_append_val(values, reading.value);
    }
    return values;
}

void join_clear(struct joined *joined)
{
    g_free(joined->reason);
    g_array_unref(joined->readings);
}
