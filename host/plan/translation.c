/* The CPUs that a program can be shown, and the events that the translator counts. */
#include "host/plan/translation.h"

#include <string.h>

#include "host/base/assets.h"
#include "host/events/events.h"
#include "host/events/list.h"
#include "lib/platform/virtual_cpuid.h"

#define FIXED_INSTRUCTIONS BIT(0)

/* In the order of enum tally. */
#define EXACT_EVENTS "instructions,branches,conditional-branches"

/* What `stat -ddd` adds that the emulated PMU does not model either. */
#define UNMODELLED_EVENTS                                                                          \
    "L1-icache-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses,L1-dcache-prefetches"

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
    return (own->variants[0].select == other->variants[0].select &&
            own->extra_value == other->extra_value) ||
           (own->fixed_mask == FIXED_INSTRUCTIONS && other->fixed_mask == FIXED_INSTRUCTIONS);
}

static GPtrArray *parse_known(const char *text)
{
    struct event_names *names = event_names_open(NULL, NULL);
    GPtrArray *events = event_list_new();

    event_list_parse(events, names, text, NULL);
    event_names_close(names);
    return events;
}

static bool is_of_cost(const struct model_event *event)
{
    return g_str_has_prefix(event->name, MODEL_COST);
}

/* The event that a tally counts; NULL for the cost and its parts, which no PMU has a code for. */
static const struct event *event_of_tally(enum tally tally)
{
    static const struct event *events[TALLY_COUNT];

    if (!events[0]) {
        GPtrArray *exact = parse_known(EXACT_EVENTS);

        for (size_t i = 0; i < TALLY_MODELLED; i++)
            events[i] = exact->pdata[i];
        for (size_t i = 0; i < MODEL_EVENT_COUNT; i++)
            if (!is_of_cost(&model_events[i]))
                events[TALLY_MODELLED + i] = parse_known(model_events[i].name)->pdata[0];
    }
    return events[tally];
}

/* As in struct plan_event. */
static unsigned tally_of(const struct event *event, const struct cpu_identity *cpu)
{
    if (event->flags != EVENT_USER)
        return 0;
    if (event->is_cost)
        return 1 + TALLY_COST;
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        if (event_of_tally(tally) && is_same(event, event_of_tally(tally), cpu))
            return 1 + tally;
    return 0;
}

static bool is_unmodelled(const struct event *event)
{
    static GPtrArray *unmodelled;

    if (!unmodelled)
        unmodelled = parse_known(UNMODELLED_EVENTS);
    for (size_t i = 0; i < unmodelled->len; i++)
        if (event_equal(event, unmodelled->pdata[i]))
            return true;
    return false;
}

/* The translator can stop at an exact count, but not at a modelled one. */
static unsigned tally_in_job(const struct job *job, size_t index, const struct cpu_identity *cpu)
{
    unsigned tally = tally_of(job->events->pdata[index], cpu);
    bool is_trigger = job->settings.period_events && index == job->settings.trigger;

    return is_trigger && tally > TALLY_MODELLED ? 0 : tally;
}

bool translation_is_needed(const GPtrArray *events)
{
    for (size_t i = 0; i < events->len; i++)
        if (((const struct event *)events->pdata[i])->is_cost)
            return true;
    return false;
}

bool translation_adds_cost(const struct job *job)
{
    return job->events->len && ((const struct event *)job->events->pdata[0])->is_default &&
           !job->settings.period_events && !(job->settings.flags & JOB_BUILT_IN);
}

/* Adds `cost` to the default events, and its parts to any that have it. */
static void add_cost(struct job *job)
{
    if (!translation_adds_cost(job) &&
        (!event_list_find(job->events, MODEL_COST) || job->settings.period_events))
        return;
    for (size_t i = 0; i < MODEL_EVENT_COUNT; i++) {
        g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct event_encoding));
        struct event event = { (char *)model_events[i].name, EVENT_USER,
                               .tally = 1 + TALLY_MODELLED + i, .encodings = none };

        if (is_of_cost(&model_events[i]) && !event_list_find(job->events, event.name))
            event_list_add(job->events, &event, NULL);
    }
}

unsigned translation_tally(const struct event *event, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);

    return tally_of(event, &identity);
}

bool translation_suffices(const struct job *job, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);
    bool suffices = job->events->len && !(job->settings.flags & JOB_BRANCHES);

    for (size_t i = 0; i < job->events->len; i++) {
        const struct event *event = job->events->pdata[i];
        unsigned tally = tally_in_job(job, i, &identity);

        /* The model's prefetcher has no switch. */
        if (tally > TALLY_MODELLED && job->settings.flags & JOB_PREFETCH_OFF)
            return false;

        /* The emulated PMU has no true time to give either. */
        suffices = suffices && (tally || event->flags & EVENT_SOFTWARE || is_unmodelled(event));
    }
    return suffices;
}

void translation_apply(struct job *job, const char *cpu)
{
    struct cpu_identity identity = identity_of(cpu);

    job->settings.engine = ENGINE_TRANSLATED;
    job->virtual_cpuid = leaves_of(cpu);
    job->about->translated_cpu = result_text(cpu);
    for (size_t i = 0; i < job->events->len; i++)
        ((struct event *)job->events->pdata[i])->tally = tally_in_job(job, i, &identity);

    /* Other candidates for a machine share the list. */
    job->events = g_ptr_array_copy(job->events, NULL, NULL);
    add_cost(job);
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
        event->tally = tally_in_job(job, i, &unknown);
        counts_any |= event->tally;
    }
    if (counts_any)
        settings->flags |= JOB_MAY_TRANSLATE;
}
