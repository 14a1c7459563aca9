/* ringside events: lists and describes the events of one CPU. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/base/json.h"
#include "host/base/text.h"
#include "host/commands/commands.h"
#include "host/events/describe.h"
#include "host/events/metric_file.h"
#include "host/events/metric_list.h"
#include "host/events/msr_events.h"
#include "host/events/names.h"
#include "host/machine/this_host.h"

#define NO_COUNTER "needs no counter"

struct listing {
    struct event_names *names;
    const char *pattern; /* NULL: all */
    const struct cpu_identity *cpu;
    GHashTable *seen;
    GString *text;
};

static void add_host_cpus(GArray *cpus)
{
    struct cpu_info cpu = host_cpu();

    if (cpu.hybrid) {
        cpu.identity.native_model = 0;
        cpu.identity.core_type = CPU_CORE_TYPE_CORE;
        g_array_append_val(cpus, cpu.identity);
        cpu.identity.core_type = CPU_CORE_TYPE_ATOM;
    }
    g_array_append_val(cpus, cpu.identity);
}

static void add_model_cpus(GArray *cpus, const char *name)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (const struct cpu_model *model = cpu_models; model->name; model++) {
        struct cpu_match range;

        if (g_ascii_strcasecmp(model->name, name) == 0 && cpu_model_range(model, 0, &range)) {
            struct cpu_identity cpu = cpu_model_example(&range);

            g_array_append_val(cpus, cpu);
        }
        if (model == cpu_models || strcmp(model->name, model[-1].name) != 0)
            g_string_append_printf(known, " %s", model->name);
    }
    if (!cpus->len)
        fail("unknown CPU model '%s'; choose from%s", name, known->str);
}

/* One identity for each type of core in the chosen CPU. */
static GArray *choose_cpus(const struct options *options)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(struct cpu_identity));
    struct target target = options->setup.where;

    if (options->model && options->machine)
        fail("--model and --machine both choose the CPU; give one of them");
    if (options->setup.engine == ENGINE_TRANSLATED)
        fail("translation counts instructions, branches and conditional-branches, and the model's "
             "events of docs/cost.md; for other events "
             "give kvm, emulated:CPU or --model NAME");
    if (options->model || target.cpu)
        add_model_cpus(cpus, options->model ? options->model : target.cpu->name);
    else if (target.kind == TARGET_KVM || target.kind == TARGET_AUTO)
        add_host_cpus(cpus);
    else
        fail("cannot list the events of --machine '%s'; give kvm, emulated:CPU or --model NAME",
             options->machine);
    return cpus;
}

static bool matches(const char *pattern, const char *name, const char *about)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(pattern), ":", '.');

    if (strpbrk(pattern, "*?["))
        return fnmatch(dotted, name, FNM_CASEFOLD) == 0;
    return strcasestr(name, dotted) || strcasestr(about, pattern);
}

static void list_name(const char *name, const char *about, void *context)
{
    struct listing *listing = context;
    const struct event_request plain = { 0 };
    bool is_tsc = strcmp(name, BUILTIN_TSC) == 0;

    if ((listing->pattern && !matches(listing->pattern, name, about)) ||
        !g_hash_table_add(listing->seen, g_ascii_strdown(name, -1)))
        return;

    g_autoptr(GArray) encodings = strchr(name, '/')
                                      ? msr_events_encode(name)
                                      : event_names_encode(listing->names, name, &plain, NULL);
    const struct event_encoding *encoding = encodings ? event_pick(encodings, listing->cpu) : NULL;

    if (encoding || is_tsc)
        event_describe(listing->text, name, NO_COUNTER, encoding, about);
}

static void list_events(struct listing *listing, const GPtrArray *events)
{
    for (unsigned i = 0; i < events->len; i++) {
        const struct event *event = g_ptr_array_index(events, i);
        const struct event_encoding *encoding = event_pick(event->encodings, listing->cpu);

        event_describe(listing->text, event->name,
                       event->flags & EVENT_TSC ? NO_COUNTER : "not on this CPU", encoding, "");
    }
}

/* Describes `events`, or if that is NULL the names that match. False when it has shown nothing. */
static bool show(struct event_names *names, const GArray *cpus, const char *pattern,
                 const GPtrArray *events)
{
    bool shown = false;

    for (unsigned i = 0; i < cpus->len; i++) {
        g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autoptr(GString) text = g_string_new(NULL);
        struct listing listing = {
            names, pattern, &g_array_index(cpus, struct cpu_identity, i), seen, text,
        };
        g_autofree char *title = event_describe_cpu(listing.cpu);
        GError *error = NULL;

        if (events) {
            list_events(&listing, events);
        } else {
            builtin_each(list_name, &listing);
            msr_events_each(list_name, &listing);
            if (!event_names_each(names, listing.cpu, list_name, &listing, &error))
                fail("%s", error->message);
        }
        if (text->len)
            printf("%s%s\n\n%s", shown ? "\n" : "", title, text->str);
        shown |= text->len > 0;
    }
    return shown;
}

static bool holds_on(const json_t *definition, const GArray *cpus)
{
    FOR_EACH_ITEM (packed, definition, "cpus") {
        struct cpu_match range = metric_cpu_unpack(packed);

        for (unsigned i = 0; i < cpus->len; i++)
            if (cpu_model_covers(&range, &g_array_index(cpus, struct cpu_identity, i)))
                return true;
    }
    return !json_object_get(definition, "cpus");
}

static void show_metrics(struct event_names *names, const GArray *cpus, const char *pattern)
{
    GError *error = NULL;
    json_auto_t *definitions = metric_list_known(names, &error);
    g_autoptr(GString) text = g_string_new(NULL);
    json_t *definition;
    size_t i;

    if (!definitions)
        fail("%s", error->message);
    json_array_foreach (definitions, i, definition) {
        const char *name = field_text(definition, "name"), *about = field_text(definition, "about");
        g_autoptr(GString) groups = g_string_new(NULL);

        FOR_EACH_ITEM (group, definition, "groups")
            g_string_append_printf(groups, "%s%s", groups->len ? "," : "",
                                   json_string_value(group));

        g_autofree char *printable = text_printable(groups->str);

        if (holds_on(definition, cpus) && !json_object_get(definition, "reason") &&
            (!pattern || matches(pattern, name, groups->str)))
            event_describe(text, name, printable, NULL,
                           *about ? about : field_text(definition, "formula"));
    }
    if (!text->len)
        fail("no metric or group of this CPU matches '%s'; --event-db adds Intel's", pattern);
    fputs(text->str, stdout);
}

static int run_events(struct options *options, char **patterns)
{
    const char *pattern = patterns[0];
    g_autoptr(GArray) cpus = choose_cpus(options);
    GError *error = NULL;
    struct event_names *names = event_names_open(options->event_db, &error);
    g_autoptr(GPtrArray) events = options->event_file ? event_list_new() : NULL;

    if (pattern && (options->event_file || patterns[1]))
        fail("events takes one pattern or one --event-file; put a pattern with * in quotes");
    if (!names)
        fail("%s", error->message);
    if (events)
        event_list_read_file(events, options->event_file, EVENT_USER);
    if (options->list_metrics) {
        show_metrics(names, cpus, pattern);
    } else if (!show(names, cpus, pattern, events) && pattern) {
        events = event_list_new();
        if (strpbrk(pattern, "*?["))
            fail("no event of this CPU matches '%s'; --model lists another CPU's", pattern);
        if (!event_list_parse(events, names, pattern, &error))
            fail("%s", error->message);
        show(names, cpus, NULL, events);
    }
    event_names_close(names);
    return EXIT_SUCCESS;
}

const struct command command_events = {
    .name = "events",
    .summary = "list and describe events",
    .usage = "[OPTION...] [PATTERN]",
    .about = "Lists the events of this host's CPU or another, with their codes and constraints. "
             "PATTERN\n"
             "is a part of a name or description, a name with * and ?, or anything that -e takes.\n"
             "--machine takes kvm, for this host, or emulated:CPU.",
    .example = "ringside events --model skylake 'br_*retired*'",
    .groups = OPTIONS_LISTING,
    .run = run_events,
};
