/*
 * Finds what changed between two jobs besides the code under test: what they were given, and how
 * their processes ended. A program that was given less, or gave up early, looks like an
 * improvement.
 */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "host/diff/compare.h"
#include "host/render/value.h"
#include "lib/base.h"

#define NAMES_SHOWN 5

struct jobs {
    struct comparison *comparison;
    const char *name;
    const struct job_result *old, *new;
};

/* The first few of some names, for one sentence. */
struct names {
    GString *shown;
    size_t count;
};

static void names_add(struct names *names, const char *name)
{
    if (!names->shown)
        names->shown = g_string_new(NULL);
    if (names->count++ < NAMES_SHOWN)
        value_append(names->shown, ", ", "%s", name);
}

/* Warns, if there are any names, and frees them. */
static void names_tell(const struct jobs *jobs, struct names *names, const char *what)
{
    if (names->count > NAMES_SHOWN)
        g_string_append_printf(names->shown, " and %zu more", names->count - NAMES_SHOWN);
    if (names->count) {
        say(jobs->comparison->warnings, "%s: %s: %s", jobs->name, what, names->shown->str);
        g_string_free(names->shown, TRUE);
    }
}

/* A result may lack a hash, by its age or because its log was damaged. */
static bool hashes_differ(const char *old, const char *new)
{
    return *old && *new && !text_is(old, new);
}

static void compare_option(const struct jobs *jobs, const char *option, int64_t old, int64_t new)
{
    if (old != new)
        say(jobs->comparison->warnings, "%s: %s differs, and so may the program's work", jobs->name,
            option);
}

static void compare_settings(const struct jobs *jobs)
{
    const struct job_result *old = jobs->old, *new = jobs->new;
    bool same_words = old->argv.len == new->argv.len;

    compare_option(jobs, "--seed", old->seed, new->seed);
    compare_option(jobs, "--visible-cpus", old->visible_cpus, new->visible_cpus);
    compare_option(jobs, "--memory", old->memory_bytes, new->memory_bytes);
    for (size_t i = 0; same_words && i < old->argv.len; i++)
        same_words = text_is(old->argv.at[i], new->argv.at[i]);
    if (!same_words)
        say(jobs->comparison->warnings, "%s: the command lines differ", jobs->name);
}

static void compare_output(const struct jobs *jobs)
{
    if (hashes_differ(jobs->old->stdout_sha256, jobs->new->stdout_sha256))
        say(jobs->comparison->notes, "%s: the standard output has changed", jobs->name);
    if (hashes_differ(jobs->old->stderr_sha256, jobs->new->stderr_sha256))
        say(jobs->comparison->notes, "%s: the output on standard error has changed", jobs->name);
}

static void add_variables_lacking(struct names *names, const struct job_environment *from,
                                  const struct job_environment *other)
{
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (name, other->names)
        g_hash_table_add(others, (char *)name);
    FOR_EACH (name, from->names)
        if (!g_hash_table_contains(others, name))
            names_add(names, name);
}

/* Only the values that were named with --env are stored, so the others are known by a digest. */
static void compare_environments(const struct jobs *jobs)
{
    const struct job_environment *old = jobs->old->environment, *new = jobs->new->environment;
    struct names changed = { 0 };
    const char *name;
    const json_t *value;

    if (!hashes_differ(old->sha256, new->sha256))
        return;
    add_variables_lacking(&changed, old, new);
    add_variables_lacking(&changed, new, old);
    json_object_foreach (new->named, name, value)
        if (json_object_get(old->named, name) &&
            !json_equal(json_object_get(old->named, name), value))
            names_add(&changed, name);
    if (!changed.count)
        names_add(&changed, "the value of some variable; --clean-env leaves yours out");
    names_tell(jobs, &changed, "the environment differs");
}

/* An interpreter reads the code under test as it would read data, so that is told by its name. */
static bool is_script(const char *name)
{
    return g_regex_match_simple("\\.(py[ci]?|pth|p[lm]|rb|[cm]?[jt]s|[jt]sx|(ba)?sh|luac?|php|tcl|"
                                "awk|r|jl|elc?|scm|lisp|beam|class|jar|dll|wasm|node)$",
                                name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_data(const struct input_file *file)
{
    return text_is(file->role, "input") && !is_script(file->name);
}

/* A library of the system's has a path from the root, and the program's own code has not. */
static bool is_of_system(const struct input_file *file)
{
    return text_is(file->role, "system") ||
           (text_is(file->role, "code") &&
            (g_str_has_prefix(file->name, "/usr/") || g_str_has_prefix(file->name, "/lib")));
}

static GHashTable *index_files(const struct job_result *job)
{
    GHashTable *files = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (file, job->files)
        g_hash_table_insert(files, (char *)file->name, file);
    return files;
}

static const char *hash_of(const struct input_file *file)
{
    return file ? file->sha256 : "";
}

static double input_bytes(const struct job_result *job)
{
    double total = job->stdin ? (double)job->stdin->size_bytes : 0;

    FOR_EACH (file, job->files)
        total += is_data(file) ? (double)file->size_bytes : 0;
    return total;
}

static void compare_files(const struct jobs *jobs)
{
    g_autoptr(GHashTable) old = index_files(jobs->old);
    g_autoptr(GHashTable) new = index_files(jobs->new);
    struct names system = { 0 }, inputs = { 0 };

    FOR_EACH (file, jobs->old->files) {
        const char *after = hash_of(g_hash_table_lookup(new, file->name));

        if (is_of_system(file) && hashes_differ(file->sha256, after))
            names_add(&system, file->name);
        if (is_data(file) && !text_is(file->sha256, after))
            names_add(&inputs, file->name);
    }
    FOR_EACH (file, jobs->new->files)
        if (is_data(file) && !g_hash_table_contains(old, file->name))
            names_add(&inputs, file->name);
    if (!text_is(hash_of(jobs->old->stdin), hash_of(jobs->new->stdin)))
        names_add(&inputs, "the standard input");
    names_tell(jobs, &system, "the system's files differ");
    names_tell(jobs, &inputs, "the input differs");
}

/* If the input shrank by more than a gate's limit, it can hide a rise that the gate should catch.
 */
static void compare_input_sizes(const struct jobs *jobs, double limit_percent)
{
    double old_bytes = input_bytes(jobs->old), new_bytes = input_bytes(jobs->new);

    if (new_bytes == old_bytes)
        return;

    bool hides_rise = 100 * (old_bytes - new_bytes) > limit_percent * old_bytes;

    say(hides_rise ? jobs->comparison->skipped : jobs->comparison->warnings,
        "%s: the input %s from %s to %s bytes", jobs->name,
        new_bytes < old_bytes ? "shrank" : "grew", number_count((int64_t)old_bytes).text,
        number_count((int64_t)new_bytes).text);
}

/* How it ended, or "" if it ended well. A writer whose reader has had enough gets SIGPIPE. */
static const char *describe_failure(const struct job_process *process)
{
    if (process->signal && process->signal != SIGPIPE)
        return result_format("was killed by signal %ld (%s)", process->signal,
                             g_strsignal((int)process->signal));
    return process->exit_code.value ? result_format("exited with %lu", process->exit_code.value)
                                    : "";
}

/* Texts are interned, so the key is too. */
static void *ending_key(const char *name, const char *failure)
{
    return (void *)result_format("%s %s", name, failure);
}

static size_t how_many(GHashTable *endings, const char *name, const char *failure)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(endings, ending_key(name, failure)));
}

/* How many children of each name ended in each way. The first process is judged as the job. */
static GHashTable *count_endings(const struct job_result *job)
{
    GHashTable *endings = g_hash_table_new(NULL, NULL);

    for (size_t i = 1; i < job->processes.len; i++) {
        const char *name = job->processes.at[i]->name;
        const char *failure = describe_failure(job->processes.at[i]);

        g_hash_table_insert(endings, ending_key(name, failure),
                            GSIZE_TO_POINTER(how_many(endings, name, failure) + 1));
    }
    return endings;
}

/*
 * Some children fail in every run, as `grep` does when it finds nothing. So a failure counts if it
 * is of a new kind, or if it takes the place of a success.
 */
static void compare_processes(const struct jobs *jobs)
{
    g_autoptr(GHashTable) old = count_endings(jobs->old);
    g_autoptr(GHashTable) new = count_endings(jobs->new);

    FOR_EACH (process, jobs->new->processes) {
        const char *name = process->name, *failure = describe_failure(process);
        size_t before = how_many(old, name, failure);
        bool fewer_succeeded = how_many(new, name, "") < how_many(old, name, "");

        if (*failure && how_many(new, name, failure) > before && (!before || fewer_succeeded)) {
            say(jobs->comparison->skipped, "%s, only the new run: the child process %s %s",
                jobs->name, name, failure);
            g_hash_table_remove(new, ending_key(name, failure)); /* so that it is said once */
        }
    }
    if (jobs->old->processes.len != jobs->new->processes.len)
        say(jobs->comparison->notes, "%s: the number of processes went from %zu to %zu", jobs->name,
            jobs->old->processes.len, jobs->new->processes.len);
}

void experiment_compare(struct comparison *comparison, const char *name,
                        const struct job_result *old, const struct job_result *new,
                        const GArray *gates)
{
    const struct jobs jobs = { comparison, name, old, new };
    double limit_percent = INFINITY;

    for (size_t i = 0; i < gates->len; i++)
        limit_percent = fmin(limit_percent, g_array_index(gates, struct gate, i).limit_percent);
    compare_settings(&jobs);
    compare_output(&jobs);

    /* A result of 0.2.0 has neither member, and does not say which of its files are inputs. */
    if (old->environment && new->environment) {
        compare_environments(&jobs);
        compare_files(&jobs);
        compare_input_sizes(&jobs, limit_percent);
    }
    if (old->processes.len && new->processes.len)
        compare_processes(&jobs);
}
