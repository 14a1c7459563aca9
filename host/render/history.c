/* A result's counts for the tools that keep a history: Bencher and github-action-benchmark. */
#include "host/base/text.h"
#include "host/render/number.h"
#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/write.h"

/* Bencher refuses longer names. */
#define BENCHMARK_NAME_MAX_BYTES 1024
#define MEASURE_NAME_MAX_BYTES   64
#define HASH_DIGITS              8

/* A job or a region. */
struct benchmark {
    char *name;
    const struct count_map *counts;
};

/* A name that is too long ends in a hash of the whole, so that two such names stay different. */
static char *fit_name(const char *name, size_t max_bytes)
{
    g_autofree char *printable = text_printable(name);

    if (strlen(printable) <= max_bytes)
        return g_steal_pointer(&printable);

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    const char *end = g_utf8_find_prev_char(printable, printable + max_bytes - HASH_DIGITS);

    return g_strdup_printf("%.*s~%.*s", (int)(end - printable), printable, HASH_DIGITS, hash);
}

static bool has_any_value(const struct count_map *counts)
{
    FOR_EACH (count, *counts)
        if (count_has_value(count))
            return true;
    return false;
}

/* `uses` says how often each name has been taken. */
static void add_benchmark(GArray *list, GHashTable *uses, const char *name,
                          const struct count_map *counts)
{
    size_t use = GPOINTER_TO_SIZE(g_hash_table_lookup(uses, name)) + 1;
    g_autofree char *unique = use > 1 ? g_strdup_printf("%s #%zu", name, use) : g_strdup(name);

    g_hash_table_insert(uses, g_strdup(name), GSIZE_TO_POINTER(use));
    if (has_any_value(counts))
        g_array_append_val(
            list, ((struct benchmark){ fit_name(unique, BENCHMARK_NAME_MAX_BYTES), counts }));
}

static void clear_benchmark(void *benchmark)
{
    g_free(((struct benchmark *)benchmark)->name);
}

static GArray *list_benchmarks(const struct result *result)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct benchmark));

    /* A suite's total is mostly its harness, and its benchmarks have whole names of their own. */
    bool is_suite = text_is(result->command, "suite");

    g_array_set_clear_func(list, clear_benchmark);
    FOR_EACH (job, result->jobs) {
        g_autofree char *job_name = value_job_name(job);

        /* The counts of a job that was cut short would pass for an improvement. */
        if (!job_exited(job))
            continue;
        if (!is_suite)
            add_benchmark(list, uses, job_name, &job->counts);
        FOR_EACH (region, job->regions) {
            g_autofree char *path = g_strconcat(job_name, "/", region->name, NULL);

            add_benchmark(list, uses, is_suite ? region->name : path, &region->counts);
        }
    }
    return list;
}

static bool has_range(const struct count *count)
{
    return amount_is_there(count->min) && amount_is_there(count->max);
}

static void write_measure(const struct count *count, FILE *out)
{
    g_autofree char *name = fit_name(count->name, MEASURE_NAME_MAX_BYTES);

    write_json_string(name, out);
    fprintf(out, ": {\"value\": %s", number_plain(count->value).text);
    if (has_range(count))
        fprintf(out, ", \"lower_value\": %s, \"upper_value\": %s", number_plain(count->min).text,
                number_plain(count->max).text);
    putc('}', out);
}

void render_bencher(const struct result *result, FILE *out)
{
    g_autoptr(GArray) list = list_benchmarks(result);

    putc('{', out);
    for (size_t i = 0; i < list->len; i++) {
        const struct benchmark *benchmark = &g_array_index(list, struct benchmark, i);
        size_t written = 0;

        fputs(i ? ",\n  " : "\n  ", out);
        write_json_string(benchmark->name, out);
        fputs(": {", out);
        FOR_EACH (count, *benchmark->counts) {
            if (!count_has_value(count))
                continue;
            fputs(written++ ? ",\n    " : "\n    ", out);
            write_measure(count, out);
        }
        fputs("\n  }", out);
    }
    fputs("\n}\n", out);
}

static void write_item(const char *benchmark, const struct count *count, FILE *out)
{
    g_autofree char *name = g_strconcat(benchmark, " ", count->name, NULL);
    g_autofree char *extra = g_strconcat(count->source, count->disturbed ? " disturbed" : "", NULL);

    fputs("{\"name\": ", out);
    write_json_string(name, out);
    fputs(", \"unit\": ", out);
    write_json_string(*count->unit ? count->unit : count->name, out);
    fprintf(out, ", \"value\": %s", number_plain(count->value).text);
    if (has_range(count))
        fprintf(out, ", \"range\": \"%s to %s\"", number_plain(count->min).text,
                number_plain(count->max).text);
    fputs(", \"extra\": ", out);
    write_json_string(extra, out);
    putc('}', out);
}

void render_benchmark_json(const struct result *result, FILE *out)
{
    g_autoptr(GArray) list = list_benchmarks(result);
    size_t written = 0;

    putc('[', out);
    for (size_t i = 0; i < list->len; i++) {
        const struct benchmark *benchmark = &g_array_index(list, struct benchmark, i);

        FOR_EACH (count, *benchmark->counts) {
            if (!count_has_value(count))
                continue;
            fputs(written++ ? ",\n  " : "\n  ", out);
            write_item(benchmark->name, count, out);
        }
    }
    fputs("\n]\n", out);
}
