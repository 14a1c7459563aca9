/* Turns options into a job. */
#include "host/plan/job.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/events/list.h"
#include "host/events/metric_list.h"
#include "host/options/quantity.h"
#include "host/plan/environment.h"
#include "host/plan/input.h"
#include "host/plan/inventory.h"
#include "host/plan/supply.h"
#include "host/plan/translation.h"
#include "host/result/requested.h"
#include "host/result/topdown.h"
#include "lib/pmu/msr_rules.h"

#define DEFAULT_TIMEOUT_MS   60000
#define DEFAULT_OUTPUT_BYTES (4 * MIB)
#define CLOCK_STEP_YEARS     10
#define WORDS_MAX_BYTES      (2 * MIB) /* as under Linux */

/* What each -d adds, as for perf. */
static const char *const details[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static struct event_names *open_names(const struct options *options)
{
    static struct event_names *names;
    g_autoptr(GError) error = NULL;

    if (!names)
        names = event_names_open(options->event_db, &error);
    if (!names)
        fail("%s", error->message);
    return names;
}

static void parse_events(GPtrArray *events, const struct options *options, const char *text)
{
    g_autoptr(GError) error = NULL;

    if (!event_list_parse(events, open_names(options), text, &error))
        fail("%s", error->message);
}

struct metrics {
    json_t *definitions; /* NULL if there are none */
    GPtrArray *inputs;
};

/* They are the same for every job. */
static struct metrics choose_metrics(const struct options *options)
{
    static struct metrics chosen;
    g_autoptr(GPtrArray) groups = g_ptr_array_copy(options->metric_groups, NULL, NULL);
    struct metric_request request = { groups, options->metric_files, options->metrics,
                                      options->sibling };
    g_autoptr(GError) error = NULL;

    if (g_strcmp0(options->topdown_level, "2") == 0)
        g_ptr_array_add(groups, "topdown");
    if (!groups->len && !request.files->len && !request.formulas->len)
        return (struct metrics){ 0 };
    if (!chosen.inputs) {
        chosen.inputs = event_list_new();
        chosen.definitions =
            metric_list_choose(&request, open_names(options), chosen.inputs, &error);
    }
    if (error)
        fail("%s", error->message);
    return chosen;
}

static void add_metric_inputs(GPtrArray *events, const GPtrArray *inputs)
{
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; inputs && i < inputs->len; i++) {
        const struct event *input = inputs->pdata[i];

        if (!event_list_find(events, input->name) && !event_list_add(events, input, &error))
            fail("%s; ask for fewer metrics", error->message);
    }
}

static json_t *describe_metrics(const struct options *options, const GPtrArray *events)
{
    json_t *definitions = choose_metrics(options).definitions;
    json_t *inputs = definitions ? json_array() : NULL;

    for (size_t i = 0; inputs && i < events->len; i++) {
        const struct event *event = events->pdata[i];

        if (event->for_metrics)
            json_array_append_new(inputs, json_string(event->name));
    }
    return inputs ? json_pack("{sO so}", "metrics", definitions, "inputs", inputs) : NULL;
}

static GPtrArray *parse_lists(const struct options *options, const char *first,
                              const GPtrArray *lists, const char *defaults)
{
    GPtrArray *events = event_list_new();

    if (first)
        parse_events(events, options, first);
    if (first && events->len != 1)
        fail("--trigger takes one event, not '%s'", first);
    for (size_t i = 0; i < lists->len; i++)
        parse_events(events, options, lists->pdata[i]);
    if (lists->len || !defaults)
        return events;
    parse_events(events, options, defaults);
    for (size_t i = 0; strcmp(defaults, JOB_DEFAULT_EVENTS) == 0 && i < events->len; i++)
        ((struct event *)events->pdata[i])->is_default = true;
    return events;
}

/* A trigger that was also typed with -e keeps its place there; otherwise it goes first. */
GPtrArray *job_events(const struct options *options, const char *defaults)
{
    const char *trigger = options->trigger ? options->trigger : "instructions";
    GPtrArray *events = parse_lists(options, NULL, options->events, defaults);

    if (options->every) {
        GPtrArray *led = parse_lists(options, trigger, options->events, defaults);

        events = led->len > events->len ? led : events;
    }
    for (size_t i = 0; i < MIN(options->detail, ARRAY_LEN(details)); i++)
        parse_events(events, options, details[i]);
    if (options->topdown || options->topdown_level)
        parse_events(events, options, event_topdown_list);
    add_metric_inputs(events, choose_metrics(options).inputs);
    return events;
}

static uint32_t find_trigger(const struct options *options, const GPtrArray *events)
{
    g_autoptr(GPtrArray) alone = event_list_new();
    uint32_t index = 0;

    parse_events(alone, options, options->trigger ? options->trigger : "instructions");

    const struct event *trigger = alone->pdata[0];

    if (trigger->flags != EVENT_USER)
        fail("the trigger must be a counter's event in ring 3 alone, not '%s'", trigger->name);
    while (strcmp(((struct event *)events->pdata[index])->name, trigger->name) != 0)
        index++;
    return index;
}

static uint32_t parse_cpu(const char *text)
{
    uint64_t number = 0;

    if (g_strcmp0(text, "all") == 0)
        return JOB_CPU_ALL;
    if (g_strcmp0(text, "p-core") == 0)
        return JOB_CPU_P_CORE;
    if (g_strcmp0(text, "e-core") == 0)
        return JOB_CPU_E_CORE;
    if (text && (!quantity_count(text, &number) || number >= PLAN_CPUS_MAX))
        fail("--cpu takes a number below %d, all, p-core or e-core, not '%s'", PLAN_CPUS_MAX, text);
    return number;
}

static void add_msr(GArray *msrs, const char *text, bool writes)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    uint64_t address, value = 0;

    if (!g_str_has_prefix(parts[0], "0x") || !quantity_count(parts[0], &address) ||
        address > UINT32_MAX ||
        (writes ? !parts[1] || !quantity_count(parts[1], &value) : !!parts[1]))
        fail("'%s' is not valid; write %s", text,
             writes ? "--write-msr 0x1a4=0xf" : "--read-msr 0x1a4");
    if (writes && msr_rules_owner(address))
        fail("MSR %s cannot be written: the kernel depends on it for %s", parts[0],
             msr_rules_owner(address));
    if (msrs->len == PLAN_MSRS_MAX)
        fail("%s is past the limit of %d MSRs in a job", text, PLAN_MSRS_MAX);
    g_array_append_val(msrs, ((struct plan_msr){ address, writes, value }));
}

/*
 * The clock starts in the first of 2025, 2035 and so on that is not past. So make finds no input in
 * its future, and a program that seeds from the time counts alike whatever its inputs' dates.
 */
static uint64_t start_time_s(void)
{
    int64_t start_s = PLAN_START_TIME_S;

    while (start_s < g_get_real_time() / G_USEC_PER_SEC) {
        g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(start_s);
        g_autoptr(GDateTime) later = g_date_time_add_years(start, CLOCK_STEP_YEARS);

        start_s = g_date_time_to_unix(later);
    }
    return start_s;
}

/* Returns the variables as they hold on this machine. */
static char **add_environment(struct job *job, const struct options *options)
{
    struct environment environment =
        environment_make(options, job->files->is_in_checkout ? job->files->here : NULL);

    for (char **word = environment.in_job; *word; word++)
        g_ptr_array_add(job->environment, *word);
    if (options->runs_command)
        job->about->environment = environment_describe(environment.in_job, options->environment);
    g_free(environment.in_job);

    /* One that is passed on by name alone may well be a secret. */
    for (size_t i = 0; i < options->environment->len; i++)
        job->has_private_input |= !strchr(options->environment->pdata[i], '=');
    return environment.on_host;
}

/* Whether the path is /dev/fd/N for a pipe that we may read, other than the standard three. */
static bool is_pipe_to_read(const char *path)
{
    guint64 descriptor;
    struct stat status;

    return g_str_has_prefix(path, "/dev/fd/") &&
           g_ascii_string_to_unsigned(path + strlen("/dev/fd/"), 10, STDERR_FILENO + 1, INT_MAX,
                                      &descriptor, NULL) &&
           fstat((int)descriptor, &status) == 0 && S_ISFIFO(status.st_mode) &&
           (fcntl((int)descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

static void add_argument(struct job_files *files, const char *word, bool travels)
{
    const char *path = job_files_path_in_word(word);
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *plain_path = g_canonicalize_filename(path, files->here);

    /* A shell's <(COMMAND) becomes a file with all that the command prints. */
    if (is_pipe_to_read(path))
        job_files_add(files, path);
    if (!real_path || path_is_of_kernel(real_path) ||
        !g_file_test(real_path, G_FILE_TEST_IS_REGULAR))
        return;

    /* Nothing leaves this computer by a link that leads out, unless --file names it. */
    if (travels && strcmp(real_path, plain_path) != 0 && !supply_would_travel(real_path))
        return;

    struct job_file *file = job_files_find(files, path);

    /* One that cannot be read, or is too large, still has its name and size. */
    if (file && !files->has_all)
        job_files_load(files, file, NULL);
}

static void add_files(struct job *job, const struct options *options, const char *program,
                      char **environment)
{
    struct job_files *files = job->files;
    bool travels = options_job_travels(options);

    if (options->auto_files && options->no_auto_files)
        fail("--auto-files and --no-auto-files contradict each other; give one");
    files->is_on_demand = options->runs_command && !options->no_auto_files;
    files->follows_links = !travels;
    if (files->is_on_demand && !travels)
        supply_open_all(files);

    struct program added = program_add(files, program, environment);

    job->program = added;
    job->about->sha256 = result_text(inventory_sha256(added.file->bytes));
    for (size_t i = 0; i < options->files->len; i++) {
        const char *path = options->files->pdata[i];

        if (!(files->has_all || options->auto_files) || !g_file_test(path, G_FILE_TEST_IS_DIR))
            job_files_add(files, path);
    }
    for (size_t i = 1; i < job->arguments->len; i++)
        add_argument(files, job->arguments->pdata[i], travels);
    if (files->is_on_demand && travels)
        supply_open_for_trial(files, options->files);
    if (files->is_on_demand)
        supply_settle(files);
    if (files->is_on_demand || (options->runs_command && !travels))
        job->settings.flags |= JOB_ASKS;
}

static struct job *create(const struct options *options, const char *program, char *const *argv,
                          GPtrArray *events)
{
    struct job *job = g_new(struct job, 1);
    size_t words_bytes = 0;

    *job = (struct job){
        .settings = {
            .repeats = MAX(options->repeats, 1),
            .output_max_bytes =
                options->max_output_bytes ? options->max_output_bytes : DEFAULT_OUTPUT_BYTES,
            .timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS,
            .seed = options->seed,
            .memory_bytes = options->memory_bytes,
            .visible_cpus = options->visible_cpus,
            .start_time_s = start_time_s(),
        },
        .name = g_path_get_basename(argv[0]),
        .arguments = g_ptr_array_new(),
        .environment = g_ptr_array_new(),
        .files = job_files_new(),
        .events = events,
        .about = SHAPE_NEW(job_result),
        .msrs = g_array_new(FALSE, FALSE, sizeof(struct plan_msr)),
    };
    for (char *const *word = argv; *word; word++) {
        g_ptr_array_add(job->arguments, g_strdup(*word));
        list_add(&job->about->argv, result_text(*word));
        words_bytes += strlen(*word) + 1 + sizeof(char *);
    }
    if (words_bytes > WORDS_MAX_BYTES)
        fail("the arguments are over the limit of %lu MiB; shorten them", WORDS_MAX_BYTES / MIB);

    g_auto(GStrv) environment = add_environment(job, options);

    add_files(job, options, program, environment);
    job->about->seed = (int64_t)options->seed;
    job->about->memory_bytes = (int64_t)options->memory_bytes;
    job->about->visible_cpus = options->visible_cpus > 1 ? (int64_t)options->visible_cpus : 0;
    return job;
}

static void add_sibling(GPtrArray *jobs, const struct options *options)
{
    g_auto(GStrv) argv = NULL;

    if (g_file_test(options->sibling, G_FILE_TEST_IS_REGULAR))
        argv = g_strdupv((char *[]){ (char *)options->sibling, NULL });
    else if (!g_shell_parse_argv(options->sibling, NULL, &argv, NULL))
        fail("--sibling '%s' is not a command; check its quotes", options->sibling);

    struct job *job =
        create(options, argv[0], argv,
               parse_lists(options, NULL, options->sibling_events, JOB_DEFAULT_EVENTS));

    job->settings.flags |= JOB_SIBLING;
    g_ptr_array_add(jobs, job);
}

static void add_streams(struct job *job, const struct options *options)
{
    struct input input = input_open(options);

    job->input = input.bytes;
    job->has_private_input |= input.is_private;
    job->settings.flags |= input.is_stream ? JOB_INPUT_STREAM : 0;
    if (options->runs_command && !options_job_travels(options))
        job->settings.output_max_bytes = options->max_output_bytes;
}

struct job *job_add(GPtrArray *jobs, const struct options *options, const char *program,
                    char *const *argv, GPtrArray *events)
{
    struct job *job = create(options, program, argv, events);
    struct plan_job *settings = &job->settings;

    settings->flags |= (options->exact ? JOB_EXACT : 0) | (options->fetch ? JOB_FETCH : 0) |
                       (options->allow_leak ? JOB_ALLOW_LEAK : 0) |
                       (g_strcmp0(options->prefetch, "off") == 0 ? JOB_PREFETCH_OFF : 0) |
                       (g_strcmp0(options->turbo, "off") == 0 ? JOB_TURBO_OFF : 0);
    settings->flags |= options->branch_records ? JOB_BRANCHES : 0;
    if (options->branch_records && (options->exact || options->step || !options->every))
        fail("-b needs samples from --every, and no single steps, which stop the branch records; "
             "leave out --exact and --step");
    if (!options->step && translation_is_needed(events))
        settings->engine = ENGINE_TRANSLATED;
    if (options->seeds > 1 && options->seeds < SEEDS_USUAL)
        fail("--seeds %lu is too few to give a spread; give 1, or %d or more", options->seeds,
             SEEDS_USUAL);
    if (options->seeds > 1 && (options->every || options->sibling))
        fail("--seeds does not go with --every or --sibling; leave one of them out");
    settings->seeds = options->seeds;
    settings->cpu = parse_cpu(options->cpu);
    settings->period_events = options->every;
    settings->margin_events = options->margin;
    settings->samples_max = options->max_samples;
    if (options->every)
        settings->trigger = find_trigger(options, events);
    for (size_t i = 0; i < options->read_msrs->len; i++)
        add_msr(job->msrs, options->read_msrs->pdata[i], false);
    for (size_t i = 0; i < options->write_msrs->len; i++)
        add_msr(job->msrs, options->write_msrs->pdata[i], true);
    job->about->wanted = describe_metrics(options, events);
    add_streams(job, options);
    g_ptr_array_add(jobs, job);
    if (options->sibling)
        add_sibling(jobs, options);
    else if (options->sibling_events->len)
        fail("--sibling-events needs a program to count; add --sibling COMMAND");
    return job;
}

void job_vary_seed(struct job *job)
{
    if (!job->settings.seeds)
        job->settings.seeds = SEEDS_AS_NEEDED;
}
