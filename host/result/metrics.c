/* Derives IPC and miss rates from counts, whichever of their usual names they were asked by. */
#include "host/result/metrics.h"

#include <math.h>
#include <string.h>

#include "abi/event.h"
#include "host/result/requested.h"
#include "host/result/topdown.h"

/* perf's modifiers, which never change what an event is; less `e`, which libpfm4 reads as edge. */
#define MODIFIERS "ukhIGHpPSDWb"

enum role {
    INSTRUCTIONS,
    CYCLES,
    BRANCHES,
    BRANCH_MISSES,
    CACHE_REFERENCES,
    CACHE_MISSES,
    L1D_LOADS,
    L1D_MISSES,
    L1I_MISSES,
    LLC_LOADS,
    LLC_MISSES,
    DTLB_LOADS,
    DTLB_MISSES,
    ITLB_MISSES,
    ROLE_COUNT,
};

/* Names are as bare_name() leaves them, each between blanks. */
static const struct {
    const char *names;
    uint64_t intel_select, amd_select; /* 0: no code that holds on every model */
} roles[ROLE_COUNT] = {
    [INSTRUCTIONS] = { " instructions instruction_retired instructions_retired inst_retired "
                       "inst_retired_any inst_retired_any_p retired_instructions ex_ret_instr ",
                       0x00c0, 0x00c0 },
    [CYCLES] = { " cycles cpu_cycles core_cycles unhalted_core_cycles cpu_clk_unhalted "
                 "cpu_clk_unhalted_thread cpu_clk_unhalted_thread_p cpu_clk_unhalted_core "
                 "cpu_clk_unhalted_core_p cycles_not_in_halt ls_not_halted_cyc ",
                 0x003c, 0x0076 },
    [BRANCHES] = { " branches branch_instructions branch_instructions_retired "
                   "br_inst_retired_all_branches br_inst_retired_any retired_branch_instructions "
                   "ex_ret_brn ",
                   0x00c4, 0x00c2 },
    [BRANCH_MISSES] = { " branch_misses mispredicted_branch_retired br_misp_retired_all_branches "
                        "br_inst_retired_mispred retired_mispredicted_branch_instructions "
                        "retired_branch_instructions_mispredicted ex_ret_brn_misp ",
                        0x00c5, 0x00c3 },
    [CACHE_REFERENCES] = { " cache_references llc_references last_level_cache_references "
                           "longest_lat_cache_reference ",
                           0x4f2e, 0 },
    [CACHE_MISSES] = { " cache_misses llc_misses last_level_cache_misses longest_lat_cache_miss ",
                       0x412e, 0 },
    [L1D_LOADS] = { .names = " l1_dcache_loads mem_inst_retired_all_loads "
                             "mem_uops_retired_all_loads " },
    [L1D_MISSES] = { .names = " l1_dcache_load_misses mem_load_retired_l1_miss "
                              "mem_load_uops_retired_l1_miss " },
    [L1I_MISSES] = { .names = " l1_icache_load_misses l1_icache_misses " },
    [LLC_LOADS] = { .names = " llc_loads " },
    [LLC_MISSES] = { .names = " llc_load_misses " },
    [DTLB_LOADS] = { .names = " dtlb_loads " },
    [DTLB_MISSES] = { .names = " dtlb_load_misses dtlb_load_misses_miss_causes_a_walk " },
    [ITLB_MISSES] = { .names = " itlb_load_misses itlb_misses_miss_causes_a_walk " },
};

static const struct {
    const char *name;
    enum ratio_kind kind;
    enum role numerator, denominator;
} ratios[] = {
    { "ipc", RATIO_IPC, INSTRUCTIONS, CYCLES },
    { "branch_miss_rate", RATIO_MISS_RATE, BRANCH_MISSES, BRANCHES },
    { "cache_miss_rate", RATIO_MISS_RATE, CACHE_MISSES, CACHE_REFERENCES },
    { "l1d_miss_rate", RATIO_MISS_RATE, L1D_MISSES, L1D_LOADS },
    { "llc_miss_rate", RATIO_MISS_RATE, LLC_MISSES, LLC_LOADS },
    { "dtlb_miss_rate", RATIO_MISS_RATE, DTLB_MISSES, DTLB_LOADS },
    { "branch_mpki", RATIO_MPKI, BRANCH_MISSES, INSTRUCTIONS },
    { "cache_mpki", RATIO_MPKI, CACHE_MISSES, INSTRUCTIONS },
    { "l1d_mpki", RATIO_MPKI, L1D_MISSES, INSTRUCTIONS },
    { "l1i_mpki", RATIO_MPKI, L1I_MISSES, INSTRUCTIONS },
    { "llc_mpki", RATIO_MPKI, LLC_MISSES, INSTRUCTIONS },
    { "dtlb_mpki", RATIO_MPKI, DTLB_MISSES, INSTRUCTIONS },
    { "itlb_mpki", RATIO_MPKI, ITLB_MISSES, INSTRUCTIONS },
};

static const struct {
    const char *unit;
    double scale;
} kinds[] = {
    [RATIO_IPC] = { "instructions per cycle", 1 },
    [RATIO_MISS_RATE] = { "%", 100 },
    [RATIO_MPKI] = { "misses per 1000 instructions", 1000 },
};

static const struct {
    const char *name, *suffix;
} scopes[] = { { "user", "" }, { "kernel", ":k" }, { "user+kernel", ":uk" } };

/* The letters that end `cycles:uk` or `cpu/cycles/uk`; else the end of the name. */
static const char *modifiers_of(const char *event)
{
    const char *end = event + strlen(event);
    const char *start = end;

    while (start > event && strchr(MODIFIERS, start[-1]))
        start--;
    return start > event && strchr(":/", start[-1]) ? start : end;
}

/* `cpu/INST_RETIRED.ANY/u` and `skl::inst_retired:any:u` both give " inst_retired_any ". */
static char *bare_name(const char *event)
{
    g_autofree char *name = g_ascii_strdown(event, modifiers_of(event) - event);
    char *start = name;

    for (char *end = name + strlen(name); end > name && strchr(":/", end[-1]); end--)
        end[-1] = '\0';
    if (strstr(name, "::"))
        start = strstr(name, "::") + strlen("::");
    else if (g_str_has_prefix(name, "cpu") && strchr(name, '/'))
        start = strchr(name, '/') + 1;
    return g_strconcat(" ", g_strdelimit(start, "-.: ", '_'), " ", NULL);
}

static const char *scope_of(const struct count *count)
{
    const char *modifiers = modifiers_of(count->name);

    if (*count->scope)
        return count->scope;
    if (!strchr(modifiers, 'k'))
        return "user";
    return strchr(modifiers, 'u') ? "user+kernel" : "kernel";
}

/* By name, or else by the event code that was programmed. ROLE_COUNT when it has none. */
static enum role role_of(const struct count *count, const char *vendor)
{
    g_autofree char *name = bare_name(count->name);
    bool is_intel = strcasestr(vendor, "intel");
    bool is_amd = strcasestr(vendor, "amd") || strcasestr(vendor, "hygon");
    uint64_t select =
        count->select.value & ~(SELECT_USER | SELECT_KERNEL | SELECT_INTERRUPT | SELECT_ENABLE);

    /* These bits make it a count of cycles or of edges, whatever an event file calls it. */
    if (select & (SELECT_CMASK | SELECT_EDGE))
        return ROLE_COUNT;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (strstr(roles[role].names, name))
            return role;
    }
    for (enum role role = 0; select && role < ROLE_COUNT; role++) {
        if ((is_intel && select == roles[role].intel_select) ||
            (is_amd && select == roles[role].amd_select))
            return role;
    }
    return ROLE_COUNT;
}

static void find_in_scope(GArray *found, const struct count_map *counts, const char *vendor,
                          size_t scope)
{
    const struct count *by_role[ROLE_COUNT + 1] = { 0 };

    FOR_EACH (count, *counts) {
        if (count_has_value(count) && text_is(scope_of(count), scopes[scope].name)) {
            enum role role = role_of(count, vendor);

            by_role[role] = by_role[role] ? by_role[role] : count;
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(ratios); i++) {
        const struct count *above = by_role[ratios[i].numerator];
        const struct count *below = by_role[ratios[i].denominator];

        if (!above || !below)
            continue;

        struct ratio ratio = {
            .kind = ratios[i].kind,
            .unit = kinds[ratios[i].kind].unit,
            .source = source_least_exact(above->source, below->source),
            .numerator = above->name,
            .denominator = below->name,
            .disturbed = above->disturbed || below->disturbed,
        };

        snprintf(ratio.name, sizeof(ratio.name), "%s%s", ratios[i].name, scopes[scope].suffix);
        g_array_append_val(found, ratio);
    }
}

GArray *ratios_find(const struct result_machine *machine, const struct count_map *counts)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct ratio));

    for (size_t scope = 0; scope < ARRAY_LEN(scopes); scope++)
        find_in_scope(found, counts, machine->vendor, scope);
    return found;
}

bool ratio_is(const char *name, enum ratio_kind kind)
{
    g_autofree char *without_scope = g_strndup(name, strcspn(name, ":"));

    for (size_t i = 0; i < ARRAY_LEN(ratios); i++)
        if (text_is(without_scope, ratios[i].name))
            return ratios[i].kind == kind;
    return false;
}

double ratio_value(const struct ratio *ratio, double numerator, double denominator)
{
    double value = kinds[ratio->kind].scale * numerator / denominator;

    return numerator >= 0 && denominator > 0 && isfinite(value) ? value : NAN;
}

/* For a job or one of its regions. Metrics that it has already, and we do not derive, stay. */
static void add_metrics(const struct result *result, const struct job_result *job,
                        struct count_map *counts, struct count_map *metrics)
{
    g_autoptr(GArray) found = ratios_find(result->machine, counts);

    for (size_t i = 0; i < found->len; i++) {
        const struct ratio *ratio = &g_array_index(found, struct ratio, i);
        double value = ratio_value(ratio, count_value(map_find(counts, ratio->numerator)),
                                   count_value(map_find(counts, ratio->denominator)));

        if (!isnan(value))
            map_put(count, metrics,
                    metric_new(ratio->name, value, ratio->unit, ratio->source, ratio->disturbed));
    }
    topdown_add_metrics(metrics, result, counts);
    requested_add_metrics(metrics, result, job, counts);
}

void result_add_metrics(struct result *result)
{
    FOR_EACH (job, result->jobs) {
        add_metrics(result, job, &job->counts, &job->metrics);
        FOR_EACH (region, job->regions)
            add_metrics(result, job, &region->counts, &region->metrics);
    }
}
