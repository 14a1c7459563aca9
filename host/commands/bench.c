/* ringside bench: measure snippets of assembly, with nanoBench's options. */
#include <string.h>

#include "host/base/fail.h"
#include "host/base/text.h"
#include "host/bench/batch.h"
#include "host/bench/jobs.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"
#include "host/events/list.h"
#include "host/events/msr_events.h"

#define DEFAULT_EVENTS "cycles,instructions"

/* nanoBench's rows, under its names. */
static const char *const fixed_events[][2] = {
    { "tsc", "RDTSC" },
    { "instructions", "Instructions retired" },
    { "cycles", "Core cycles" },
    { "ref-cycles", "Reference cycles" },
};

static GArray *list_snippets(const struct options *options)
{
    struct settings common = { .strings = g_string_chunk_new(PAGE_BYTES) };
    GArray *snippets = g_array_new(FALSE, FALSE, sizeof(struct settings));
    g_autoptr(GError) error = NULL;

    settings_keep(&common, options);
    if (!options->batches->len)
        g_array_append_val(snippets, common);
    else if (common.values[SETTING_ASM + SNIPPET_BODY] ||
             common.values[SETTING_CODE + SNIPPET_BODY] || common.values[SETTING_NAME])
        fail("-asm, -code and --name do not apply beside --batch; put them on a line of its file");
    for (size_t i = 0; i < options->batches->len; i++) {
        g_autofree char *text = text_read(options->batches->pdata[i]);

        if (!batch_parse(snippets, &common, options->batches->pdata[i], text, &error))
            fail("%s", error->message);
    }
    for (size_t i = 0; i < options->sweeps->len; i++)
        if (!batch_sweep(snippets, options->sweeps->pdata[i], &error))
            fail("%s", error->message);
    return snippets;
}

/* Takes the list `more`. An event that names its own rings keeps them. */
static void add_events(GPtrArray *events, GPtrArray *more, const char *name, unsigned rings)
{
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < more->len; i++) {
        struct event event = *(struct event *)more->pdata[i];

        if (event.flags == EVENT_USER &&
            !g_regex_match_simple("[:/][a-zA-Z]*u[a-zA-Z]*$", event.name, G_REGEX_RAW, 0))
            event.flags = rings;
        event.name = name ? (char *)name : event.name;
        if (!event_list_add(events, &event, &error))
            fail("%s", error->message);
    }
    g_ptr_array_unref(more);
}

static void read_msr_file(GPtrArray *events, const char *path)
{
    g_autofree char *text = text_read(path);
    g_autoptr(GError) error = NULL;

    if (!msr_events_parse_file(events, path, text, &error))
        fail("%s", error->message);
}

static bool in_ring_0(const struct options *options)
{
    return g_strcmp0(options->ring, "0") == 0;
}

static GPtrArray *list_events(const struct options *options)
{
    unsigned rings = (g_strcmp0(options->usr, "0") != 0 ? EVENT_USER : 0) |
                     (g_strcmp0(options->os, "1") == 0 || in_ring_0(options) ? EVENT_KERNEL : 0);
    GPtrArray *events = event_list_new();
    struct options plain;

    if (!rings)
        fail("-usr 0 leaves no ring to count in; add -os 1");
    options_init(&plain);
    plain.event_db = options->event_db;
    for (size_t i = 0; options->fixed_counters && i < ARRAY_LEN(fixed_events); i++)
        add_events(events, job_events(&plain, fixed_events[i][0]), fixed_events[i][1], rings);
    for (size_t i = 0; i < options->configs->len; i++)
        event_list_read_file(events, options->configs->pdata[i], rings);
    for (size_t i = 0; i < options->msr_configs->len; i++)
        read_msr_file(events, options->msr_configs->pdata[i]);
    add_events(events, job_events(options, events->len ? NULL : DEFAULT_EVENTS), NULL, rings);
    if (options->cycle_by_cycle)
        add_events(events, job_events(&plain, DEFAULT_EVENTS), NULL, rings);
    for (size_t i = 0; options->cycle_by_cycle && i < events->len; i++) {
        const struct event *event = events->pdata[i];

        if (event->flags != rings)
            fail("--cycle-by-cycle takes only counters, all in the same rings; leave out %s",
                 event->name);
    }
    return events;
}

/* The defaults are those of nanoBench's cycleByCycle.py. */
static void imply_settings(struct options *options)
{
    const char **values = options->snippet;

    values[SETTING_UNROLL] = values[SETTING_UNROLL] ? values[SETTING_UNROLL] : "1";
    values[SETTING_AGGREGATE] = values[SETTING_AGGREGATE] ? values[SETTING_AGGREGATE] : "-median";
    values[SETTING_BASIC_MODE] = "-basic_mode";
    values[SETTING_NO_NORMALIZATION] = "-no_normalization";
    values[SETTING_DRAIN] = "-df";
}

static void check_mode(const struct options *options)
{
    if (options->end_to_end && !options->cycle_by_cycle)
        fail("-end_to_end applies only to --cycle-by-cycle; add that");
    if (in_ring_0(options) && g_strcmp0(options->os, "0") == 0)
        fail("with -os 0 nothing would count in --ring 0; leave it out");
    if (options->cycle_by_cycle && g_strcmp0(options->usr, "0") == 0)
        fail("--cycle-by-cycle counts in ring 3 too; leave out -usr 0");
}

static int run_bench(struct options *options, char **operands)
{
    struct measurement measurement = {
        .command = "bench",
        .jobs = g_ptr_array_new(),
        .prefers_kvm = !options->cycle_by_cycle && !in_ring_0(options),
        .delivery = { .options = options },
    };

    if (*operands)
        fail("'%s' follows no option; give code in quotes, as in -asm \"add rax, rbx\"", *operands);
    if (options->is_bare)
        fail("give code to measure: %s", command_bench.example);
    check_mode(options);
    if (options->cycle_by_cycle)
        imply_settings(options);
    if (in_ring_0(options) && options->setup.where.kind != TARGET_SERIAL)
        g_ptr_array_add(options->boot_options, "ring-0");

    GPtrArray *events = list_events(options);

    measurement.extra_memory_bytes =
        bench_add_jobs(measurement.jobs, options, list_snippets(options), events);
    return measure(&measurement);
}

const struct command command_bench = {
    .name = "bench",
    .summary = "measure snippets of assembly, with nanoBench's options",
    .usage = "[OPTION...]",
    .about = "Measures a snippet of assembly, and prints each event per copy of it.\n"
             "Any unique prefix of an option with a single dash works.",
    .example = "ringside bench -asm \"imul rax, rax\"",
    .groups = OPTIONS_SNIPPET | OPTIONS_BENCH | OPTIONS_EVENTS | OPTIONS_MEASURING,
    .run = run_bench,
};
