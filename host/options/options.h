/* The commands' options. One table gives their parsing, --help and the manual page. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi/snippet.h"
#include "host/options/setup.h"

/* A command takes whole groups. */
enum option_group {
    OPTIONS_EVENTS = 1 << 0,
    OPTIONS_SAMPLING = 1 << 1,
    OPTIONS_PROGRAM = 1 << 2,
    OPTIONS_JOB = 1 << 3,
    OPTIONS_MACHINE = 1 << 4,
    OPTIONS_SERIAL = 1 << 5,
    OPTIONS_OUTPUT = 1 << 6,
    OPTIONS_CHECKS = 1 << 7,
    OPTIONS_SUITE = 1 << 8,
    OPTIONS_DECODING = 1 << 9,
    OPTIONS_CPU = 1 << 10,
    OPTIONS_CHECKING = 1 << 11, /* `check`'s own, and the few of OPTIONS_JOB that it takes */
    OPTIONS_LISTING = 1 << 12,
    OPTIONS_DIFF = 1 << 13,
    OPTIONS_SNIPPET = 1 << 14, /* which a line of a batch file takes too */
    OPTIONS_BENCH = 1 << 15,
    OPTIONS_ALL = 1 << 16, /* every command takes these */
    OPTIONS_COMPARE = 1 << 23,
    OPTIONS_PROFILING = 1 << 24,
    OPTIONS_PROFILE_VIEWS = 1 << 25,
    OPTIONS_BENCHMARKS = 1 << 27,
    OPTIONS_FUNCTIONS = 1 << 28,  /* --region, where it makes regions */
    OPTIONS_ONE_REGION = 1 << 29, /* and where it picks one of a stored result */
};

#define OPTIONS_MEASURING                                                                          \
    (OPTIONS_JOB | OPTIONS_CPU | OPTIONS_MACHINE | OPTIONS_SERIAL | OPTIONS_OUTPUT)

/* The options of one snippet. The first two runs are in the order of enum snippet_part. */
enum setting {
    SETTING_ASM,
    SETTING_CODE = SETTING_ASM + SNIPPET_PARTS,
    SETTING_UNROLL = SETTING_CODE + SNIPPET_PARTS,
    SETTING_LOOP,
    SETTING_MEASUREMENTS,
    SETTING_WARM_UP,
    SETTING_INITIAL_WARM_UP,
    SETTING_ALIGNMENT,
    SETTING_R14_SIZE,

    /* From here on a sweep leaves them alone. */
    SETTING_AGGREGATE,
    SETTING_RANGE,
    SETTING_BASIC_MODE,
    SETTING_NO_MEM,
    SETTING_NO_NORMALIZATION,
    SETTING_REMOVE_EMPTY,
    SETTING_DRAIN,
    SETTING_VERBOSE,
    SETTING_NAME,
    SETTING_COUNT
};

/* NULL or 0: not given. Lists hold strings and are never NULL. */
struct options {
    GPtrArray *events;
    const char *event_db;
    GPtrArray *metric_groups, *metric_files, *metrics;
    const char *topdown_level;
    bool topdown, step;

    uint64_t every, margin, max_samples;
    const char *trigger;
    bool exact, branch_records;

    GPtrArray *files, *environment;
    bool auto_files, no_auto_files, clean_env;
    uint64_t seed, seeds, visible_cpus;
    const char *input;

    uint64_t timeout_ms, repeats, max_output_bytes;
    const char *cpu, *sibling, *prefetch, *turbo;
    GPtrArray *sibling_events, *read_msrs, *write_msrs;
    bool allow_leak;

    const char *machine, *boot, *iso, *plan, *kernel, *finish, *uart;
    const char *translated_cpu;
    bool translate;
    uint64_t memory_bytes, cpu_count;
    bool smt, take_counters;
    GPtrArray *qemu_arguments, *boot_options;

    uint64_t baud, wait_ms;
    const char *log;

    const char *json, *csv, *html, *trace, *table, *separator, *fetch, *program_output;
    const char *bencher, *benchmark_json;
    bool quiet;

    const char *tap, *junit, *bug_report;
    bool list, serve, require_pmu, suite;

    const char *model, *event_file;
    bool list_metrics, verbose;
    uint64_t detail;

    bool stacks, sampled;
    uint64_t top;
    const char *by, *annotate, *folded, *callgrind, *bbv, *pprof;
    GPtrArray *symbols;

    const char *base, *build, *results;
    bool runs_suite;
    GPtrArray *functions;
    const char *collect_at_start, *one_region;

    GPtrArray *gates;
    bool markdown, allow_unlike, allow_skipped_work;

    const char *snippet[SETTING_COUNT]; /* a flag has its own name */
    const char *usr, *os, *ring;
    GPtrArray *configs, *msr_configs, *batches, *sweeps;
    bool fixed_counters, cycle_by_cycle, end_to_end;

    struct setup setup; /* what `machine`, `step`, `translate` and `translated_cpu` come to */
    bool help, help_all;
    bool runs_command; /* of the user's, which gets the user's files, environment and streams */
    bool is_bare;      /* nothing followed the command's name */
};

struct command {
    const char *name;
    const char *usage;   /* after the name */
    const char *summary; /* for the list of commands */
    const char *about, *example;
    void (*describe)(void); /* prints more after `about`; may be NULL */
    unsigned groups;
    uint64_t default_every;
    bool stops_at_operand; /* the first operand starts another program's command line */

    /* Returns the exit status. The operands end with NULL. */
    int (*run)(struct options *options, char **operands);
};

void options_init(struct options *options);

/*
 * Applies the option at words[*index], in any of the forms "-e X", "-eX", "--event X" and
 * "--event=X", and moves *index past it.
 */
bool options_take(struct options *options, const struct command *command, char **words, int *index,
                  GError **error);

/* Initialises `options`, applies `words` as far as --help, and returns the operands; or fails. */
char **options_parse(struct options *options, const struct command *command, char **words);

/* Whether the jobs go into an image or a plan, or to a served machine: none can ask the host. */
bool options_job_travels(const struct options *options);

/* Such as "-asm_init". */
const char *options_setting_name(enum setting setting);

bool options_ask_for_help(const struct options *options);
void options_print_help(const struct command *command, bool shows_all);

/* The manual page's sections on these commands, which end with NULL, and on their options. */
void options_print_manual(const struct command *const *commands);

/* The text of docs/options.md. */
void options_print_reference(const struct command *const *commands);
