/*
 * The names that need no event list. perf's names follow Linux's choice of events where it has one
 * with that meaning, so that the numbers can be compared; the codes are those of Intel's lists.
 * A code is the unit mask and then the event number.
 */
#include "host/events/builtin.h"

#include <string.h>

#include "host/result/topdown.h"
#include "lib/model/events.h"

#define CODES_MAX 15

#define OLD_AMD      (AMD_K8 | AMD_15H)
#define BIG_CORES    KINDS(SANDY_BRIDGE, COYOTE_COVE)
#define COVES        KINDS(GOLDEN_COVE, COYOTE_COVE)
#define MID_MONTS    (GRACEMONT | CRESTMONT)
#define STALLS(code) (FIELD_PREP(SELECT_CMASK, 1) | SELECT_INVERT | (code))
#define AMD_1(code)  (BIT(32) | (code)) /* event bit 8 is set */

/* clang-format off */
#define ON(kinds, select) { kinds, select, 0 }

/* The off-core filter's request bits; the rest of each value below picks the responses. */
#define READS  BIT(0)
#define WRITES BIT(1)
#define LLC_ACCESSES(request)                                                                      \
    { NEHALEM | WESTMERE, 0x01b7, 0xff00 | (request) },                                            \
    { KINDS(SANDY_BRIDGE, ICE_LAKE) | KINDS(TREMONT, CRESTMONT), 0x01b7, 0x10000 | (request) },    \
    { GOLDEN_COVE, 0x012a, 0x10000 | (request) }
#define LLC_MISSES(request)                                                                        \
    { NEHALEM | WESTMERE, 0x01b7, 0xf800 | (request) },                                            \
    { SERVER | SANDY_BRIDGE | IVY_BRIDGE, 0x01b7, 0x3fffc20000 | (request) },                      \
    { SERVER | HASWELL | BROADWELL | ICE_LAKE, 0x01b7, 0x3fbfc00000 | (request) },                 \
    { SERVER | SKYLAKE, 0x01b7, 0x3fbc000000 | (request) },                                        \
    { SANDY_BRIDGE | IVY_BRIDGE, 0x01b7, 0x3f80400000 | (request) },                               \
    { HASWELL | ICE_LAKE, 0x01b7, 0x3fffc00000 | (request) },                                      \
    { BROADWELL, 0x01b7, 0x3fbc000000 | (request) },                                               \
    { SKYLAKE, 0x01b7, 0x3ffc400000 | (request) },                                                 \
    { GOLDEN_COVE, 0x012a, 0x3fbfc00000 | (request) },                                             \
    { GRACEMONT, 0x01b7, 0x3f84400000 | (request) },                                               \
    { CRESTMONT, 0x01b7, 0x3fbfc00000 | (request) }
#define SERVER_WRITES(responses)                                                                   \
    { SERVER | ICE_LAKE, 0x01b7, (responses) | WRITES },                                           \
    { SERVER | GOLDEN_COVE, 0x012a, (responses) | WRITES }
#define RETIRED_LOADS                                                                              \
    ON(NEHALEM | WESTMERE, 0x010b), ON(BIG_CORES | KINDS(GOLDMONT, SKYMONT), 0x81d0),              \
    ON(SILVERMONT, 0x4004)
#define RETIRED_STORES                                                                             \
    ON(NEHALEM | WESTMERE, 0x020b), ON(BIG_CORES | KINDS(GOLDMONT, SKYMONT), 0x82d0),              \
    ON(SILVERMONT, 0x8004)

static const struct builtin {
    const char *name;
    const char *about;
    struct {
        unsigned kinds; /* the first that matches applies */
        uint64_t select;
        uint64_t extra_value;
    } codes[CODES_MAX];
} builtins[] = {
    { "instructions", "Instructions retired", { ON(ANY_KIND, 0x00c0) } },
    { "cycles", "Core cycles while not halted", { ON(ANY_INTEL, 0x003c), ON(ANY_AMD, 0x0076) } },
    { "ref-cycles", "Cycles at the nominal frequency while not halted",
      { ON(ANY_INTEL, SELECT_FIXED(2)), ON(ZEN_4 | ZEN_5, AMD_1(0x0120)) } },
    { "bus-cycles", "Cycles of the bus or crystal clock while not halted",
      { ON(ANY_INTEL, 0x013c) } },
    { BUILTIN_TSC, "Ticks of the time-stamp counter", { ON(0, 0) } },
    { MODEL_COST, "The model's estimate of the CPU time under Linux, in cycles", { ON(0, 0) } },
    { "branches", "Branches retired", { ON(ANY_INTEL, 0x00c4), ON(ANY_AMD, 0x00c2) } },
    { "branch-misses", "Mispredicted branches retired",
      { ON(ANY_INTEL, 0x00c5), ON(ANY_AMD, 0x00c3) } },
    { "conditional-branches", "Conditional branches retired, taken or not",
      { ON(KINDS(NEHALEM, SKYLAKE), 0x01c4), ON(ICE_LAKE | GOLDEN_COVE, 0x11c4),
        ON(REFRESH | LION_COVE | SKYMONT, 0x07c4), ON(COYOTE_COVE, 0x07c4),
        ON(LION_COVE, FIELD_PREP(SELECT_UMASK2, 1) | 0x11c4),
        ON(KINDS(SILVERMONT, SKYMONT), 0x7ec4), ON(ZEN, 0x00d1) } },
    { "loads", "Loads retired; on AMD, dispatched",
      { RETIRED_LOADS, ON(CORE_2, 0x01c0), ON(ZEN, 0x0129) } },
    { "stores", "Stores retired; on AMD, dispatched",
      { RETIRED_STORES, ON(CORE_2, 0x02c0), ON(ZEN, 0x0229) } },
    { "cache-references", "Requests to the last-level cache; on AMD, to L2",
      { ON(ANY_INTEL, 0x4f2e), ON(OLD_AMD, 0x077d), ON(ZEN, 0xff60) } },
    { "cache-misses", "Misses in the last-level cache; on AMD, in L2",
      { ON(ANY_INTEL, 0x412e), ON(OLD_AMD, 0x077e), ON(ZEN, 0x0964) } },
    { "stalled-cycles-frontend", "Cycles in which the front end delivered nothing",
      { ON(KINDS(NEHALEM, IVY_BRIDGE), STALLS(0x010e)), ON(OLD_AMD, 0x00d0), ON(ZEN_1, 0x0287),
        ON(KINDS(ZEN_2, ZEN_5), 0x00a9) } },
    { "stalled-cycles-backend", "Cycles in which the back end was stalled",
      { ON(NEHALEM | WESTMERE, STALLS(0x3fb1)), ON(SANDY_BRIDGE, STALLS(0x01b1)),
        ON(OLD_AMD, 0x00d1), ON(ZEN_1, 0x0187) } },

    { "L1-dcache-loads", "Loads from the L1 data cache; on AMD before Zen 4, all accesses",
      { RETIRED_LOADS, ON(CORE_2, 0x0f40), ON(BONNELL, 0xa140), ON(KINDS(AMD_K8, ZEN_3), 0x0040),
        ON(ZEN, 0x0129) } },
    { "L1-dcache-load-misses", "Lines brought into the L1 data cache",
      { ON(CORE_2, 0x0140), ON(KINDS(NEHALEM, ICE_LAKE), 0x0151), ON(COVES, 0xe124),
        ON(GOLDMONT | TREMONT, 0x08d1), ON(OLD_AMD, 0x0141), ON(ZEN, 0xc860) } },
    { "L1-dcache-stores", "Stores to the L1 data cache",
      { RETIRED_STORES, ON(CORE_2, 0x0f41), ON(BONNELL, 0xa240) } },
    { "L1-dcache-store-misses", "Lines brought into the L1 data cache to be written",
      { ON(CORE_2, 0x0141), ON(KINDS(NEHALEM, SANDY_BRIDGE), 0x0251) } },
    { "L1-icache-loads", "Fetches from the L1 instruction cache",
      { ON(CORE_2 | OLD_AMD, 0x0080), ON(NEHALEM | WESTMERE | KINDS(BONNELL, SKYMONT), 0x0380) } },
    { "L1-icache-load-misses", "Misses in the L1 instruction cache",
      { ON(CORE_2 | OLD_AMD, 0x0081), ON(SKYLAKE | ICE_LAKE, 0x0283), ON(COVES, 0xe424),
        ON(KINDS(NEHALEM, BROADWELL) | KINDS(BONNELL, SKYMONT), 0x0280), ON(ZEN, 0x1060) } },
    { "LLC-loads", "Demand reads that reach the last-level cache",
      { LLC_ACCESSES(READS), ON(CORE_2 | BONNELL, 0x4f29), ON(OLD_AMD, 0x037d) } },
    { "LLC-load-misses", "Demand reads that miss the last-level cache",
      { LLC_MISSES(READS), ON(CORE_2 | BONNELL, 0x4129), ON(OLD_AMD, 0x037e) } },
    { "LLC-stores", "Demand writes that reach the last-level cache",
      { SERVER_WRITES(0x3f3ffc0000), LLC_ACCESSES(WRITES), ON(CORE_2 | BONNELL, 0x4f2a) } },
    { "LLC-store-misses", "Demand writes that miss the last-level cache",
      { SERVER_WRITES(0x3f3fc00000), LLC_MISSES(WRITES), ON(CORE_2 | BONNELL, 0x412a) } },
    { "dTLB-loads", "Loads that use the data TLB; on Zen, accesses to its second level",
      { RETIRED_LOADS, ON(CORE_2, 0x0f40), ON(BONNELL, 0xa140), ON(OLD_AMD, 0x0040),
        ON(ZEN, 0xff45) } },
    { "dTLB-load-misses", "Loads that miss every data TLB; on AMD, all accesses that do",
      { ON(CORE_2, 0x0208), ON(IVY_BRIDGE, 0x8108), ON(KINDS(NEHALEM, BROADWELL), 0x0108),
        ON(SKYLAKE | ICE_LAKE | MID_MONTS, 0x0e08), ON(COVES, 0x0e12), ON(BONNELL, 0x0508),
        ON(OLD_AMD, 0x0746), ON(ZEN, 0xf045) } },
    { "dTLB-stores", "Stores that use the data TLB",
      { RETIRED_STORES, ON(CORE_2, 0x0f41), ON(BONNELL, 0xa240) } },
    { "dTLB-store-misses", "Stores that miss every data TLB",
      { ON(CORE_2, 0x0808), ON(NEHALEM | WESTMERE, 0x010c),
        ON(KINDS(SANDY_BRIDGE, BROADWELL), 0x0149), ON(SKYLAKE | ICE_LAKE | MID_MONTS, 0x0e49),
        ON(COVES, 0x0e13), ON(BONNELL, 0x0608) } },
    { "iTLB-loads", "Fetches that miss the first instruction TLB and hit the second",
      { ON(SANDY_BRIDGE | IVY_BRIDGE, 0x1085), ON(HASWELL | BROADWELL, 0x6085),
        ON(SKYLAKE | ICE_LAKE, 0x2085), ON(KINDS(AMD_K8, ZEN_5), 0x0084) } },
    { "iTLB-load-misses", "Fetches that miss every instruction TLB",
      { ON(CORE_2, 0x1282), ON(KINDS(NEHALEM, BROADWELL), 0x0185),
        ON(SKYLAKE | ICE_LAKE | MID_MONTS, 0x0e85), ON(COVES, 0x0e11), ON(BONNELL, 0x0282),
        ON(OLD_AMD, 0x0385), ON(ZEN, 0xff85) } },

    /* topdown.c picks its formula by which of these a core has. */
    { TOPDOWN_SLOTS, "Issue slots", { ON(ICE_LAKE | COVES, SELECT_FIXED(3)) } },
    { TOPDOWN_RETIRED, "Slots whose operation retired",
      { ON(BIG_CORES | SKYMONT, 0x02c2), ON(TREMONT | GRACEMONT, 0x00c2), ON(CRESTMONT, 0x0072),
        ON(ZEN_4 | ZEN_5, 0x00c1) } },
    { TOPDOWN_FRONTEND, "Slots that the front end left empty",
      { ON(BIG_CORES | SKYMONT, 0x019c), ON(TREMONT | MID_MONTS, 0x0071),
        ON(ZEN_4 | ZEN_5, AMD_1(0x01a0)) } },
    { TOPDOWN_BACKEND, "Slots that the back end could not take",
      { ON(ICE_LAKE | COVES | SKYMONT, 0x02a4), ON(TREMONT | MID_MONTS, 0x0074),
        ON(ZEN_4 | ZEN_5, AMD_1(0x1ea0)) } },
    { TOPDOWN_WASTED, "Slots lost to bad speculation",
      { ON(TREMONT, 0x0673), ON(MID_MONTS | SKYMONT, 0x0073) } },
    { TOPDOWN_ISSUED, "Slots filled with an operation",
      { ON(KINDS(SANDY_BRIDGE, SKYLAKE), 0x010e), ON(ZEN_4 | ZEN_5, 0x07aa) } },
    { TOPDOWN_RECOVERY, "Cycles spent recovering from bad speculation",
      { ON(KINDS(SANDY_BRIDGE, BROADWELL), FIELD_PREP(SELECT_CMASK, 1) | 0x030d),
        ON(SKYLAKE, 0x010d) } },
};

/* The vendors' names here hold on CPUs that libpfm4 does not know, or knows by another spelling. */
static const struct alias {
    const char *name;
    const char *same_as;
    unsigned kinds;
} aliases[] = {
    { "cpu-cycles", "cycles", ANY_KIND },
    { "branch-instructions", "branches", ANY_KIND },
    { "branch-loads", "branches", ANY_KIND },
    { "branch-load-misses", "branch-misses", ANY_KIND },
    { "idle-cycles-frontend", "stalled-cycles-frontend", ANY_KIND },
    { "idle-cycles-backend", "stalled-cycles-backend", ANY_KIND },
    { "inst_retired.any", "instructions", ANY_INTEL },
    { "inst_retired.any_p", "instructions", ANY_INTEL },
    { "instruction_retired", "instructions", ANY_INTEL },
    { "instructions_retired", "instructions", ANY_INTEL },
    { "unhalted_core_cycles", "cycles", ANY_INTEL },
    { "cpu_clk_unhalted.thread", "cycles", ANY_INTEL },
    { "cpu_clk_unhalted.thread_p", "cycles", ANY_INTEL },
    { "cpu_clk_unhalted.core", "cycles", ANY_INTEL },
    { "cpu_clk_unhalted.core_p", "cycles", ANY_INTEL },
    { "unhalted_reference_cycles", "ref-cycles", ANY_INTEL },
    { "cpu_clk_unhalted.ref_tsc", "ref-cycles", ANY_INTEL },
    { "cpu_clk_unhalted.ref_xclk", "bus-cycles", ANY_INTEL },
    { "branch_instructions_retired", "branches", ANY_INTEL },
    { "br_inst_retired.all_branches", "branches", ANY_INTEL },
    { "mispredicted_branch_retired", "branch-misses", ANY_INTEL },
    { "br_misp_retired.all_branches", "branch-misses", ANY_INTEL },
    { "llc_references", "cache-references", ANY_INTEL },
    { "longest_lat_cache.reference", "cache-references", ANY_INTEL },
    { "llc_misses", "cache-misses", ANY_INTEL },
    { "longest_lat_cache.miss", "cache-misses", ANY_INTEL },
    { "ex_ret_instr", "instructions", ZEN },
    { "ls_not_halted_cyc", "cycles", ZEN },
    { "ex_ret_brn", "branches", ZEN },
    { "ex_ret_brn_misp", "branch-misses", ZEN },
    { "ex_ret_cond", "conditional-branches", ZEN },
};

/* perf spells a cache event CACHE[-OPERATION][-RESULT]. Each row starts with the usual spelling. */
#define SPELLINGS_MAX 7
typedef const char *const spellings[SPELLINGS_MAX];

static spellings caches[] = {
    { "L1-dcache", "l1-data", "l1-d", "l1d" }, { "L1-icache", "l1-instruction", "l1-i", "l1i" },
    { "LLC" }, { "dTLB", "d-tlb", "data-tlb" }, { "iTLB", "i-tlb", "instruction-tlb" },
    { "branch", "bpu", "btb", "bpc" }, { "node" },
};
static spellings operations[] = {
    { "-load", "-loads", "-read" }, { "-store", "-stores", "-write" },
    { "-prefetch", "-prefetches", "-speculative-read", "-speculative-load" },
};
static spellings results[] = {
    { "s", "-refs", "-reference", "-ops", "-access" }, { "-misses", "-miss" },
};
/* clang-format on */

/* If `*text` starts with a whole word of the table, skips it and returns its usual spelling. */
static const char *take_word(const char **text, spellings *table, size_t rows, const char *absent)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < SPELLINGS_MAX && table[row][i]; i++) {
            size_t length = strlen(table[row][i]);

            if (g_ascii_strncasecmp(*text, table[row][i], length) == 0 &&
                ((*text)[length] == '-' || !(*text)[length])) {
                *text += length;
                return table[row][0];
            }
        }
    }
    return absent;
}

/* The usual spelling of a cache event, or NULL if the name is not one. */
static char *cache_name(const char *name)
{
    const char *cache = take_word(&name, caches, ARRAY_LEN(caches), NULL);

    /* A cache by itself is a vendor's event, as L1D is. */
    if (!cache || !*name)
        return NULL;

    const char *operation = take_word(&name, operations, ARRAY_LEN(operations), operations[0][0]);
    const char *result = take_word(&name, results, ARRAY_LEN(results), results[0][0]);

    return *name ? NULL : g_strconcat(cache, operation, result, NULL);
}

static const struct builtin *find(const char *name, unsigned *kinds)
{
    g_autofree char *cache = cache_name(name);
    g_autofree char *dotted = g_strdelimit(g_strdup(cache ? cache : name), ":", '.');

    name = dotted;
    *kinds = ANY_KIND;
    for (size_t i = 0; i < ARRAY_LEN(aliases); i++) {
        if (g_ascii_strcasecmp(dotted, aliases[i].name) == 0) {
            name = aliases[i].same_as;
            *kinds = aliases[i].kinds;
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(builtins); i++)
        if (g_ascii_strcasecmp(name, builtins[i].name) == 0)
            return &builtins[i];

    static const struct builtin on_no_cpu;

    return cache ? &on_no_cpu : NULL;
}

bool builtin_knows(const char *name)
{
    unsigned kinds;

    return find(name, &kinds) != NULL;
}

void builtin_lookup(const char *name, GArray *drafts)
{
    unsigned kinds;
    const struct builtin *builtin = find(name, &kinds);

    for (size_t model = 0; builtin && model < cpu_model_count; model++) {
        for (size_t i = 0; i < CODES_MAX; i++) {
            if (kinds & cpu_models[model].kind &&
                kind_is_among(cpu_models[model].kind, builtin->codes[i].kinds)) {
                event_drafts_add_model(drafts, &cpu_models[model], builtin->codes[i].select,
                                       builtin->codes[i].extra_value);
                break;
            }
        }
    }
}

void builtin_each(event_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LEN(builtins); i++)
        visit(builtins[i].name, builtins[i].about, context);
    for (size_t i = 0; i < ARRAY_LEN(aliases); i++) {
        g_autofree char *about = g_strconcat("The same as ", aliases[i].same_as, NULL);

        visit(aliases[i].name, about, context);
    }
}
