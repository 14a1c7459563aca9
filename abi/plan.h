/*
 * The plan: one boot module that holds jobs, their events and their files. Numbers are
 * little-endian. A field named as a string is an offset into the strings.
 */
#pragma once

#include "abi/engine.h"
#include "abi/event.h"
#include "abi/seeds.h"
#include "abi/translation.h"
#include "lib/err.h"

#define PLAN_MAGIC   "RSPLAN\r\n"
#define PLAN_VERSION 4

#define PLAN_MAX_BYTES        (2 * GIB)
#define PLAN_JOBS_MAX         100000
#define PLAN_FILES_MAX        1048576 /* in one job, as are the next two */
#define PLAN_MSRS_MAX         64
#define PLAN_REPEATS_MAX      100000
#define PLAN_NAME_MAX         200 /* bytes in the name of a job or an event */
#define PLAN_PATH_MAX         4095
#define PLAN_VISIBLE_CPUS_MAX 64
#define PLAN_CPUS_MAX         1024

#define PLAN_TIMEOUT_MAX_MS (UINT64_C(30) * 24 * 3600 * 1000)

/* The shortest period that every CPU can be armed with (Haswell's erratum HSD11). */
#define PLAN_PERIOD_MIN 128
#define PLAN_PERIOD_MAX BIT(60)

/* Where a program starts, and so where files named by a relative path are. */
#define PLAN_WORKING_DIRECTORY "/home/ringside"
#define PLAN_START_TIME_S      1735689600 /* 2025-01-01 00:00 UTC */

/* `count` entries of a table from index `first`; or, in the header and for data, from that byte. */
struct plan_span {
    uint32_t first, count;
};

struct plan_header {
    char magic[8];
    uint32_t version;
    uint32_t crc; /* of all that follows */
    uint32_t size_bytes;
    uint32_t command_string;
    struct plan_span jobs, events, encodings, msrs, words, strings;
};

/* How the core is set up. */
#define JOB_SIBLING       BIT(0) /* runs beside the job before it, on the other hyperthread */
#define JOB_ALLOW_LEAK    BIT(1) /* do not keep leaking events apart from the sibling's */
#define JOB_PREFETCH_OFF  BIT(2)
#define JOB_TURBO_OFF     BIT(3)
#define JOB_FREEZES       BIT(4) /* it may have the counters frozen by its `trigger`: abi/request.h */
#define JOB_MAY_TRANSLATE BIT(5) /* it is native, but translated on a core with no counters */

/* What is recorded besides the counts. */
#define JOB_EXACT    BIT(8)  /* samples land on their multiples */
#define JOB_SCATTER  BIT(9)  /* a sample falls anywhere in its period, not at the end */
#define JOB_BRANCHES BIT(10) /* samples come with the last branches */
#define JOB_PROFILE  BIT(11) /* the translator reports how often each block ran */
#define JOB_STACKS   BIT(12) /* blocks and samples come with their call stacks */

/* Regions that the translator finds by itself: abi/regions.h. */
#define JOB_MODEL_LATER   BIT(27) /* a process is simulated only around its benchmarks */
#define JOB_VALGRIND      BIT(28) /* it answers Valgrind's client requests */
#define JOB_COLLECT_LATER BIT(29) /* as Callgrind's --collect-atstart=no */
#define JOB_FUNCTIONS     BIT(30) /* it counts the calls of the functions that the files list */
#define JOB_WATCHED       (JOB_MODEL_LATER | JOB_VALGRIND | JOB_COLLECT_LATER | JOB_FUNCTIONS)

/* A nanosecond of its clock is a cycle of its cost, not an instruction. It must count the cost. */
#define JOB_COST_CLOCK BIT(31)

/* Its clock moves PLAN_FAST_CLOCK_RATE times as far for the same work. */
#define JOB_FAST_CLOCK       BIT(26)
#define PLAN_FAST_CLOCK_RATE 100

/* Its files, input and output. */
#define JOB_ASKS         BIT(16) /* the host answers its questions: abi/plan_file.h */
#define JOB_FETCH        BIT(17) /* report the files that it writes */
#define JOB_INPUT_STREAM BIT(18) /* its `input_data` is the first struct plan_input_piece */
#define JOB_OUTPUT_SENT  BIT(19) /* set by the kernel once a run has sent its output */

/* Whose program it is. */
#define JOB_BUILT_IN   BIT(24) /* its notes are results, and its output goes in the summary */
#define JOB_OWN_COUNTS BIT(25) /* it reports what it counted, so its totals are not shown */

#define JOB_CPU_ALL    UINT32_MAX
#define JOB_CPU_P_CORE (UINT32_MAX - 1)
#define JOB_CPU_E_CORE (UINT32_MAX - 2)

struct plan_job {
    uint32_t name_string;
    uint32_t program_string; /* a path to one of its files */
    uint32_t root_offset;    /* of their root's struct plan_file */
    uint32_t above_string;   /* where ".." leads from the working directory; may be empty */
    enum engine engine;
    uint32_t flags; /* JOB_* */
    uint32_t cpu;
    struct plan_span arguments, environment; /* of words, which are strings */
    struct plan_span events, msrs;
    struct plan_span input_data;
    struct plan_span about_data;    /* for whoever reads the log; the kernel only repeats it */
    struct plan_span supplied_data; /* more of that, which the host gives after a JOB_ASKS run */
    struct plan_span
        virtual_cpuid_data; /* of struct virtual_cpuid_leaf; empty: the program sees the real CPU */
    uint32_t repeats;
    uint32_t seeds;            /* to run with, from `seed` up; or SEEDS_AS_NEEDED. 0 is as 1 */
    uint32_t trigger;          /* which of its events is sampled on */
    uint64_t period_events;    /* 0: no samples */
    uint64_t margin_events;    /* how early JOB_EXACT arms; 0: from the skid that is measured */
    uint64_t samples_max;      /* 0: as many as a third of memory holds */
    uint64_t output_max_bytes; /* 0: none is kept, and all goes through the link as it comes */
    uint64_t timeout_ms;
    uint64_t seed;         /* of time slices, the clock and random bytes */
    uint64_t memory_bytes; /* that the program is told of; 0: the default */
    uint64_t visible_cpus; /* likewise */
    uint64_t start_time_s; /* of its real-time clock, since 1970 */
};

static inline bool plan_job_counts_in_software(const struct plan_job *job)
{
    return job->engine == ENGINE_STEPPED || job->engine == ENGINE_TRANSLATED;
}

/* Returns why the job's engine, flags and period do not go together on any machine, or NULL. */
const char *plan_job_conflict(const struct plan_job *job);

struct plan_event {
    uint32_t name_string;
    uint16_t flags; /* EVENT_* */
    uint16_t group;
    struct plan_span encodings;
    uint32_t tally; /* for ENGINE_TRANSLATED: 1 + its enum tally, or 0 if it has none */
};

struct plan_msr {
    uint32_t address;
    uint32_t writes; /* 0: it is only read */
    uint64_t value;
};

/* A plan that passed plan_open(): every index, offset and limit in its tables holds. */
struct plan {
    const uint8_t *bytes;
    const struct plan_header *header;
    const struct plan_job *jobs;
    const struct plan_event *events;
    const struct event_encoding *encodings;
    const struct plan_msr *msrs;
    const uint32_t *words;
    const char *strings;
};

/* `bytes` is 8-byte aligned. `crc` computes crc32_of(), or is NULL if nothing can have harmed it.
 */
enum err plan_open(struct plan *plan, const void *bytes, size_t size_bytes,
                   uint32_t (*crc)(const void *bytes, size_t size_bytes));
