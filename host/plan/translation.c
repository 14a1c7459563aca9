/* The CPUs that a program can be shown, and the events that the translator counts. */
#include "host/plan/translation.h"

#include <string.h>

#include "host/base/assets.h"
#include "host/events/events.h"
#include "lib/platform/virtual_cpuid.h"

#define FIXED_INSTRUCTIONS BIT(0)

/* In the order of enum tally. */
#define TALLY_EVENTS "instructions,branches,conditional-branches"

static GBytes *read_leaves(const char *cpu)
{
    g_autoptr(GBytes) file = assets_load("cpuid.tsv");
    g_autofree char *text = g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    g_autofree char *start = g_strconcat("\n", cpu, "\t", NULL);
    GByteArray *leaves = g_byte_array_new();

    for (char *next = text; (next = strstr(next, start));) {
        uint32_t row[sizeof(struct virtual_cpuid_leaf) / sizeof(uint32_t)];

        next += strlen(start) - 1;
        for (size_t i = 0; i < ARRAY_LEN(row); i++)
            row[i] = next[1] == '*' ? (next += 2, VIRTUAL_CPUID_ANY) : strtoul(next, &next, 16);
        g_byte_array_append(leaves, (const uint8_t *)row, sizeof(row));
    }
    return g_byte_array_free_to_bytes(leaves);
}

/* Thousands of jobs may share them. */
static GBytes *leaves_of(const char *cpu)
{
    static GData *known;

    if (!g_datalist_get_data(&known, cpu))
        g_datalist_set_data(&known, cpu, read_leaves(cpu));
    return g_datalist_get_data(&known, cpu);
}

static const struct virtual_cpuid_leaf *rows_of(const char *cpu, size_t *count)
{
    const struct virtual_cpuid_leaf *rows = g_bytes_get_data(leaves_of(cpu), count);

    *count /= sizeof(*rows);
    return rows;
}

const char *translation_lacking(const char *cpu)
{
    size_t count;
    const struct virtual_cpuid_leaf *rows = rows_of(cpu, &count);

    return virtual_cpuid_lacking(rows, count, cpuid_execute);
}

static struct cpu_identity identity_of(const char *cpu)
{
    size_t count;
    const struct virtual_cpuid_leaf *rows = rows_of(cpu, &count);
    struct cpu_info info;

    if (count)
        virtual_cpuid_decode(&info, rows, count);
    else
        cpuid_decode(&info, cpuid_execute);
    return info.identity;
}

static const struct event_encoding *encoding_on(const struct event *event,
                                                const struct cpu_identity *cpu)
{
    for (size_t i = 0; i < event->encodings->len; i++) {
        const struct event_encoding *encoding =
            &g_array_index(event->encodings, struct event_encoding, i);

        if (cpu_matches(&encoding->cpu, cpu))
            return encoding->general_mask | encoding->fixed_mask ? encoding : NULL;
    }
    return NULL;
}

/* By its name, which works on any CPU, or by its code on this one. */
static bool is_same(const struct event *event, const struct event *known,
                    const struct cpu_identity *cpu)
{
    const struct event_encoding *own = encoding_on(event, cpu), *other = encoding_on(known, cpu);
    const GArray *all = known->encodings;

    if (event->encodings->len == all->len &&
        memcmp(event->encodings->data, all->data, all->len * sizeof(*own)) == 0)
        return true;
    if (!own || !other || own->variants[0].select & SELECT_ANY_THREAD)
        return false;
    return own->variants[0].select == other->variants[0].select ||
           (own->fixed_mask == FIXED_INSTRUCTIONS && other->fixed_mask == FIXED_INSTRUCTIONS);
}

/* As in struct plan_event. */
static unsigned tally_of(const struct event *event, const struct cpu_identity *cpu)
{
    static GPtrArray *known;

    if (!known) {
        struct event_names *names = event_names_open(NULL, NULL);

        known = event_list_new();
        event_list_parse(known, names, TALLY_EVENTS, NULL);
        event_names_close(names);
    }
    for (size_t i = 0; event->flags == EVENT_USER && i < known->len; i++)
        if (is_same(event, known->pdata[i], cpu))
            return 1 + i;
    return 0;
}

unsigned translation_tally(const struct event *event, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);

    return tally_of(event, &identity);
}

bool translation_suffices(const struct job *job, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);
    bool suffices = job->events->len;

    for (size_t i = 0; i < job->events->len; i++) {
        const struct event *event = job->events->pdata[i];

        /* The emulated PMU has no true time to give either. */
        suffices = suffices && (event->flags & EVENT_SOFTWARE || tally_of(event, &identity));
    }
    return suffices;
}

void translation_apply(struct job *job, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);

    job->settings.engine = ENGINE_TRANSLATED;
    job->virtual_cpuid = leaves_of(cpu);
    job->about->translated_cpu = result_text(cpu);
    for (size_t i = 0; i < job->events->len; i++) {
        struct event *event = job->events->pdata[i];

        event->tally = tally_of(event, &identity);
    }
}

void translation_allow(struct job *job)
{
    /* The CPU is not known yet, so an event is known by its name and never by its code. */
    static const struct cpu_identity unknown;
    struct plan_job *settings = &job->settings;
    bool counts_any = false;

    if (settings->engine != ENGINE_NATIVE || job->times_itself ||
        settings->flags & (JOB_OWN_COUNTS | JOB_SCATTER))
        return;
    for (size_t i = 0; i < job->events->len; i++) {
        struct event *event = job->events->pdata[i];

        /* These need no counter, and are true only of a native run. */
        if (event->flags & (EVENT_TSC | EVENT_MSR))
            return;
        event->tally = tally_of(event, &unknown);
        counts_any |= event->tally;
    }
    if (counts_any)
        settings->flags |= JOB_MAY_TRANSLATE;
}
