/*
 * A harness that times itself runs each benchmark for about a second, which here is 10^9
 * instructions that all count alike. A few milliseconds are enough to make the reading of the clock
 * vanish. Go gets longer, so that its collector's share is even.
 */
#include "host/suite/harness.h"

#include <glob.h>
#include <string.h>

#include "abi/plan.h"

#define GO_BENCHTIME   "benchtime=100ms"
#define PYTEST_OPTIONS "--benchmark-min-time=0.002 --benchmark-max-time=0.01"

static const char *const variables[] = {
    "CODSPEED_ENV=runner",
    "CODSPEED_RUNNER_MODE=instrumentation",
    ("CODSPEED_CARGO_WORKSPACE_ROOT=" PLAN_WORKING_DIRECTORY),
    "PYTHONHASHSEED=0",
    "BENCHMARK_MIN_TIME=0.01",
};

/* CodSpeed's plugins need the first two, and ask for the rest so that V8 repeats itself. */
static const char *const node_options[] = {
    "--allow-natives-syntax",
    "--expose-gc",
    "--interpreted-frames-native-stack",
    "--hash-seed=1",
    "--random-seed=1",
    "--no-opt",
    "--predictable",
    "--predictable-gc-schedule",
    "--no-concurrent-sweeping",
    "--max-old-space-size=4096",
};

/* Only some versions have these. A version that has one holds its name. */
static const struct {
    const char *name, *option;
} newer_node_options[] = {
    { "always_sparkplug", "--always-sparkplug" },
    { "minor_gc_task", "--no-minor-gc-task" },
    { "maglev", "--no-maglev" },
};

/* Criterion refuses an option that is given twice. Before 0.5 it takes only whole seconds. */
static const struct {
    const char *name, *value, *older_value;
} criterion_options[] = {
    { "--output-format", "bencher", "bencher" },
    { "--warm-up-time", "0.002", "1" },
    { "--measurement-time", "0.02", "1" },
    { "--nresamples", "1001", "1001" },
};

static bool is_named(const char *path, const char *name)
{
    g_autofree char *base = g_path_get_basename(path);

    return strcmp(base, name) == 0;
}

static bool has_option(char *const *argv, const char *option)
{
    for (; *argv; argv++)
        if (g_str_has_prefix(*argv, option))
            return true;
    return false;
}

static bool holds(GMappedFile *program, const char *text)
{
    return program && g_mapped_file_get_length(program) &&
           memmem(g_mapped_file_get_contents(program), g_mapped_file_get_length(program), text,
                  strlen(text));
}

/* NULL if it cannot be read. */
static GMappedFile *map_program(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);

    return path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
}

/* As Node looks for a package: in the working folder, and in each above it. */
static bool has_codspeed_for_node(void)
{
    g_autofree char *folder = g_get_current_dir();

    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';

        g_autofree char *path = g_strconcat(folder, "/node_modules/@codspeed", NULL);

        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return true;
    }
    return false;
}

/* pytest refuses the options of a plugin that it lacks. */
static bool runs_pytest_benchmark(char *const *argv)
{
    bool is_module = argv[1] && g_str_equal(argv[1], "-m") && g_strcmp0(argv[2], "pytest") == 0;
    g_autofree char *path = g_find_program_in_path(argv[0]);

    if (!path || !(is_module || is_named(path, "pytest")))
        return false;

    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *pattern =
        g_strconcat(folder, "/../lib/python3*/*-packages/pytest_benchmark", NULL);
    glob_t found;
    bool is_installed = glob(pattern, 0, NULL, &found) == 0;

    globfree(&found);
    return is_installed;
}

void harness_set_environment(struct options *options, char *const *argv)
{
    for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
        g_autofree char *name = g_strndup(variables[i], strcspn(variables[i], "="));

        if (options->clean_env || !g_getenv(name))
            g_ptr_array_insert(options->environment, 0, (char *)variables[i]);
    }
    if (!runs_pytest_benchmark(argv))
        return;

    /* A variable that is set by name has its value recorded, and the user's must not be. */
    const char *own = options->clean_env ? NULL : g_getenv("PYTEST_ADDOPTS");
    g_autofree char *both = g_strconcat(PYTEST_OPTIONS " ", own, NULL);

    if (own)
        g_setenv("PYTEST_ADDOPTS", both, TRUE);
    else
        g_ptr_array_insert(options->environment, 0, "PYTEST_ADDOPTS=" PYTEST_OPTIONS);
}

static void add_node_options(GStrvBuilder *words, GMappedFile *program)
{
    for (size_t i = 0; i < ARRAY_LEN(node_options); i++)
        g_strv_builder_add(words, node_options[i]);
    for (size_t i = 0; i < ARRAY_LEN(newer_node_options); i++)
        if (holds(program, newer_node_options[i].name))
            g_strv_builder_add(words, newer_node_options[i].option);
}

static void add_criterion_options(GStrvBuilder *words, char *const *argv, GMappedFile *program)
{
    bool is_older = holds(program, "criterion-0.3") || holds(program, "criterion-0.4");

    if (!has_option(argv, "--bench"))
        g_strv_builder_add(words, "--bench");
    for (size_t i = 0; i < ARRAY_LEN(criterion_options); i++)
        if (!has_option(argv, criterion_options[i].name))
            g_strv_builder_add_many(
                words, criterion_options[i].name,
                is_older ? criterion_options[i].older_value : criterion_options[i].value, NULL);
}

char **harness_make_command(char *const *argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GMappedFile) program = map_program(argv[0]);
    char *const *rest = argv + 1;

    g_strv_builder_add(words, argv[0]);
    if (is_named(argv[0], "go")) {
        if (g_strcmp0(*rest, "test") == 0)
            g_strv_builder_add_many(words, *rest++, "-" GO_BENCHTIME, NULL);
    } else if (is_named(argv[0], "node")) {
        if (has_codspeed_for_node())
            add_node_options(words, program);
    } else if (has_option(rest, "-test.bench")) {
        if (holds(program, "test.benchtime"))
            g_strv_builder_add(words, "-test." GO_BENCHTIME);
    } else if (holds(program, "CRITERION_HOME") && holds(program, "nresamples") &&
               !holds(program, "CODSPEED_ENV")) {
        add_criterion_options(words, rest, program);
    }
    g_strv_builder_addv(words, (const char **)rest);
    return g_strv_builder_end(words);
}

/*
 * Rust's #[bench] goes on until its samples' spread is above their drift, or for three seconds.
 * Here they have no spread, so it would run billions of instructions for each benchmark.
 */
bool harness_needs_fast_clock(char *const *argv)
{
    g_autoptr(GMappedFile) program = map_program(argv[0]);

    return has_option(argv + 1, "--bench") && holds(program, "RUST_TEST_THREADS");
}
