/* From perf's numbers for an event to the name that -e takes, and so to one of the job's counts. */
#include "kernel/log/log.h"
#include "lib/bytes.h"
#include "linux/perf/event.h"
#include "linux/task/counters.h"

/* clang-format off */
enum { PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE, PERF_TYPE_HW_CACHE = 3, PERF_TYPE_RAW };
enum {
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES = 3,
    PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_DUMMY = 9,
};
/* clang-format on */

/* The fields of `config`. */
#define CONFIG_PMU_TYPE     BITS(63, 32)
#define CONFIG_CACHE        BITS(7, 0)
#define CONFIG_CACHE_OP     BITS(15, 8)
#define CONFIG_CACHE_RESULT BITS(31, 16)

/* By `config`, with the raw codes that mean the same on every CPU of a vendor. */
static const struct generic_event {
    const char *name;
    uint16_t intel_code, amd_code;
} generic_events[] = {
    { "cycles", 0x003c, 0x0076 },
    { "instructions", 0x00c0, 0x00c0 },
    { "cache-references", 0x4f2e, 0 },
    { "cache-misses", 0x412e, 0 },
    { "branches", 0x00c4, 0x00c2 },
    { "branch-misses", 0x00c5, 0x00c3 },
    { "bus-cycles", 0, 0 },
    { "stalled-cycles-frontend", 0, 0 },
    { "stalled-cycles-backend", 0, 0 },
    { "ref-cycles", 0x0300, 0 },
};

static void name_raw_event(struct text *name, uint64_t code, unsigned vendor)
{
    for (size_t i = 0; code && i < ARRAY_LEN(generic_events); i++) {
        const struct generic_event *event = &generic_events[i];

        if (code == (vendor == CPU_VENDOR_INTEL ? event->intel_code : event->amd_code)) {
            format_append(name, "%s", event->name);
            return;
        }
    }
    format_append(name, "r%lx", code);
}

static void name_cache_event(struct text *name, uint64_t config)
{
    static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
                                          "iTLB",      "branch",    "node" };
    static const char *const results[][2] = { { "loads", "load-misses" },
                                              { "stores", "store-misses" },
                                              { "prefetches", "prefetch-misses" } };
    uint64_t cache = FIELD_GET(CONFIG_CACHE, config), op = FIELD_GET(CONFIG_CACHE_OP, config);
    uint64_t result = FIELD_GET(CONFIG_CACHE_RESULT, config);

    if (cache < ARRAY_LEN(caches) && op < ARRAY_LEN(results) && result < ARRAY_LEN(*results))
        format_append(name, "%s-%s", caches[cache], results[op][result]);
}

/* Appends nothing if the event has no name. */
static void name_event(struct text *name, const struct perf_event_attr *attr, unsigned vendor)
{
    uint64_t pmu = FIELD_GET(CONFIG_PMU_TYPE, attr->config), number = (uint32_t)attr->config;
    bool is_of_core = !pmu || pmu == PERF_TYPE_RAW;

    if (attr->type == PERF_TYPE_RAW)
        name_raw_event(name, attr->config & ~SELECT_CONTROLS, vendor);
    else if (attr->type == PERF_TYPE_HW_CACHE && is_of_core)
        name_cache_event(name, number);
    else if (attr->type == PERF_TYPE_HARDWARE && is_of_core && number < ARRAY_LEN(generic_events))
        format_append(name, "%s", generic_events[number].name);
}

static bool is_listed(const char *list, const char *name)
{
    for (const char *item = list; *item; item++) {
        const char *rest = item == list || item[-1] == ',' ? string_after(item, name) : NULL;

        if (rest && (!*rest || *rest == ','))
            return true;
    }
    return false;
}

/* The list keeps as many whole names as fit. */
static long note_missing(struct perf_events *perf, const char *name)
{
    struct text list = TEXT_IN(perf->missing);

    list.length = string_length(perf->missing);
    if (!is_listed(perf->missing, name) &&
        list.length + string_length(name) + 1 < sizeof(perf->missing))
        format_append(&list, list.length ? ",%s" : "%s", name);
    return -ENOENT;
}

static long note_unknown(struct perf_events *perf, const struct perf_event_attr *attr)
{
    if (!perf->has_unknown) {
        perf->has_unknown = true;
        perf->unknown_type = attr->type;
        perf->unknown_config = attr->config;
    }
    return -ENOENT;
}

static long find_software_source(struct perf_events *perf, const struct perf_event_attr *attr,
                                 int *counts)
{
    switch (attr->config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        *counts = COUNTS_CPU_TIME;
        return 0;
    case PERF_COUNT_SW_CONTEXT_SWITCHES: /* these two happen in ring 0, which is excluded */
    case PERF_COUNT_SW_CPU_MIGRATIONS:
    case PERF_COUNT_SW_DUMMY:
        *counts = COUNTS_NOTHING;
        return 0;
    default:
        return note_unknown(perf, attr);
    }
}

long perf_find_source(struct system *system, const struct perf_event_attr *attr, int *counts)
{
    char name[32] = "";

    if (attr->type == PERF_TYPE_SOFTWARE)
        return find_software_source(system->perf, attr, counts);
    name_event(&TEXT_IN(name), attr, system->cpu->identity.vendor);
    if (!*name)
        return note_unknown(system->perf, attr);

    bool is_raw = attr->type == PERF_TYPE_RAW;
    const struct counter_request request = { name, is_raw, attr->config & ~SELECT_CONTROLS,
                                             is_raw ? attr->config1 : 0 };

    *counts = system->counters->find(system->counters, &request);
    return *counts < 0 ? note_missing(system->perf, name) : 0;
}

void perf_report(const struct system *system, unsigned job)
{
    const struct perf_events *perf = system->perf;

    if (perf && *perf->missing)
        log_notice(job, NOTICE_perf_event_missing, perf->missing);
    if (perf && perf->has_unknown)
        log_notice(job, NOTICE_perf_event_unknown, perf->unknown_type, perf->unknown_config);
}
