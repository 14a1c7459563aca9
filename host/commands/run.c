/* ringside run: measures built-in workloads. */
#include <inttypes.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"
#include "host/events/suggest.h"
#include "host/options/quantity.h"
#include "host/plan/suite.h"
#include "host/render/number.h"

/* A workload, and the parameters that the user set; 0 for the others. */
struct choice {
    const struct suite_entry *entry; /* NULL for a program of the user's */
    char *program;
    uint64_t values[WORKLOAD_PARAMETERS_MAX];
};

static struct number show(const struct workload_parameter *parameter, uint64_t value)
{
    return parameter->is_bytes ? number_bytes((double)value) : number_count((int64_t)value);
}

static void list_parameter(const struct workload_parameter *parameter)
{
    g_autofree char *form =
        g_strconcat(parameter->name, parameter->is_bytes ? "=SIZE" : "=N", NULL);

    printf("%-14s%-11s %s", "", form, parameter->about);
    if (parameter->real)
        printf(" (%s", show(parameter, parameter->real).text);
    if (parameter->real && parameter->emulated != parameter->real)
        printf("; emulated, %s", show(parameter, parameter->emulated).text);
    puts(parameter->real ? ")" : "");
}

static void list_workloads(const GArray *choices)
{
    for (size_t i = 0; i < choices->len; i++) {
        const struct suite_entry *entry = g_array_index(choices, struct choice, i).entry;

        if (!entry)
            fail("--list describes built-in workloads; leave the program out");
        printf("%-13s %s\n", entry->name, entry->workload.about);
        for (size_t j = 0; j < suite_parameter_count(entry); j++)
            list_parameter(&entry->workload.parameters[j]);
    }
}

/* The place of `typed` among `names`. Fails if it has none. */
static size_t find_name(const char *typed, GPtrArray *names, const char *kind)
{
    unsigned index;

    if (g_ptr_array_find_with_equal_func(names, typed, g_str_equal, &index))
        return index;

    g_autofree char *close = event_suggest(typed, names);

    if (close)
        fail("'%s' is not a %s; did you mean %s?", typed, kind, close);
    fail("'%s' is not a %s; `ringside run --list` shows them", typed, kind);
}

static void set_parameter(struct choice *choice, const char *setting)
{
    const struct suite_entry *entry = choice->entry;
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *kind = g_strconcat("parameter of ", entry->name, NULL);

    for (size_t i = 0; i < suite_parameter_count(entry); i++)
        g_ptr_array_add(names, (char *)entry->workload.parameters[i].name);
    if (!names->len)
        fail("%s has no parameters; leave out ':%s'", entry->name, setting);
    if (!parts[0] || !parts[1])
        fail("'%s' sets nothing; write %s:%s=VALUE", setting, entry->name, (char *)names->pdata[0]);

    size_t index = find_name(parts[0], names, kind);
    const struct workload_parameter *parameter = &entry->workload.parameters[index];
    uint64_t *value = &choice->values[index];

    if (!(parameter->is_bytes ? quantity_bytes : quantity_count)(parts[1], value) ||
        *value < parameter->least || *value > parameter->most)
        fail("%s:%s takes a %s from %s to %s, not '%s'", entry->name, parameter->name,
             parameter->is_bytes ? "size" : "number", show(parameter, parameter->least).text,
             show(parameter, parameter->most).text, parts[1]);
}

/* NAME[:PARAMETER=VALUE[,PARAMETER=VALUE]]. A comma before a digit belongs to a number. */
static struct choice parse_choice(const GPtrArray *suite, char *text)
{
    if (strchr(text, '/'))
        return (struct choice){ .program = text };

    g_auto(GStrv) parts = g_regex_split_simple(":|,(?![0-9])", text, 0, 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < suite->len; i++)
        g_ptr_array_add(names, ((struct suite_entry *)suite->pdata[i])->name);
    if (strcspn(text, ",=") < strcspn(text, ":"))
        fail("'%s' is not a workload; put blanks between workloads, and a colon before "
             "parameters, as in `loop latency:max=64M`",
             text);

    struct choice choice = {
        .entry = suite->pdata[find_name(*text ? parts[0] : "", names, "built-in workload")],
    };

    for (char **setting = parts + 1; *setting; setting++)
        set_parameter(&choice, *setting);
    return choice;
}

static GArray *choose(char **operands)
{
    g_autoptr(GPtrArray) suite = suite_load();
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(struct choice));

    for (size_t i = 0; *operands ? !!operands[i] : i < suite->len; i++) {
        struct choice choice = *operands ? parse_choice(suite, operands[i])
                                         : (struct choice){ .entry = suite->pdata[i] };

        g_array_append_val(choices, choice);
    }
    return choices;
}

/* Figures come from the first pass, so cycles lead the events that the user named. */
static GPtrArray *events_for(const struct workload *workload, struct options options)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new();

    if (*workload->finds && options.events->len)
        g_ptr_array_add(lists, "cycles");
    g_ptr_array_extend(lists, options.events, NULL, NULL);
    options.events = lists;
    return job_events(&options, *workload->events ? workload->events : JOB_DEFAULT_EVENTS);
}

static void add_job(GPtrArray *jobs, struct options *options, const struct choice *choice)
{
    const struct suite_entry *entry = choice->entry;

    if (!entry) {
        job_add(jobs, options, choice->program, (char *[]){ choice->program, NULL },
                job_events(options, JOB_DEFAULT_EVENTS));
        return;
    }

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add(words, entry->name);
    for (size_t i = 0; i < suite_parameter_count(entry); i++) {
        g_autofree char *word =
            g_strdup_printf("%s=%" PRIu64, entry->workload.parameters[i].name, choice->values[i]);

        if (choice->values[i])
            g_strv_builder_add(words, word);
    }
    if (*entry->workload.finds && (options->events->len || options->topdown))
        g_strv_builder_add(words, WORKLOAD_WANTS_REGIONS);
    if (*entry->workload.finds && options->every)
        g_strv_builder_add(words, WORKLOAD_IS_SAMPLED);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    struct job *job =
        job_add(jobs, options, entry->path, argv, events_for(&entry->workload, *options));

    job->settings.flags |= JOB_BUILT_IN;
    job->times_itself = *entry->workload.finds;
    job->about->about = result_text(entry->workload.about);
}

void run_add_suite(GPtrArray *jobs, struct options *options)
{
    g_autoptr(GArray) choices = choose((char *[]){ NULL });

    for (size_t i = 0; i < choices->len; i++)
        add_job(jobs, options, &g_array_index(choices, struct choice, i));
}

static int run_workloads(struct options *options, char **operands)
{
    g_autoptr(GArray) choices = choose(operands);
    struct measurement measurement = {
        .command = "run",
        .jobs = g_ptr_array_new(),
        .delivery = { .options = options },
    };

    if (options->list) {
        list_workloads(choices);
        return 0;
    }
    if (options->serve && *operands)
        fail("an image made with --serve holds no workloads; leave out '%s'", *operands);
    for (size_t i = 0; !options->serve && i < choices->len; i++)
        add_job(measurement.jobs, options, &g_array_index(choices, struct choice, i));
    return measure(&measurement);
}

const struct command command_run = {
    .name = "run",
    .summary = "run built-in workloads that map the CPU",
    .usage = "[OPTION...] [WORKLOAD[:PARAMETER=VALUE,...] | ./PROGRAM]...",
    .about = "Runs built-in workloads that show the counters at work and map the CPU: all of "
             "them,\nunless some are named. A name with a slash is a program of your own, so "
             "one boot can\nmeasure many.",
    .example = "ringside run --html caches.html branches latency:max=64M",
    .groups = OPTIONS_SUITE | OPTIONS_EVENTS | OPTIONS_SAMPLING | OPTIONS_MEASURING,
    .run = run_workloads,
};
