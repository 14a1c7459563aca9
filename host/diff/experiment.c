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
#include "host/result/field.h"
#include "lib/base.h"

#define NAMES_SHOWN 5

struct jobs {
    struct comparison *comparison;
    const char *name;
    const json_t *old, *new;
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

static bool differs(const json_t *old, const json_t *new, const char *field)
{
    const json_t *before = json_object_get(old, field), *after = json_object_get(new, field);

    return before && after && !json_equal(before, after);
}

static void compare_settings(const struct jobs *jobs)
{
    static const char *const options[][2] = {
        { "seed", "--seed" },
        { "visible_cpus", "--visible-cpus" },
        { "memory_bytes", "--memory" },
    };

    for (size_t i = 0; i < ARRAY_LEN(options); i++)
        if (field_integer(jobs->old, options[i][0]) != field_integer(jobs->new, options[i][0]))
            say(jobs->comparison->warnings, "%s: %s differs, and so may the program's work",
                jobs->name, options[i][1]);
    if (differs(jobs->old, jobs->new, "argv"))
        say(jobs->comparison->warnings, "%s: the command lines differ", jobs->name);
}

static void compare_output(const struct jobs *jobs)
{
    if (differs(jobs->old, jobs->new, "stdout_sha256"))
        say(jobs->comparison->notes, "%s: the standard output has changed", jobs->name);
    if (differs(jobs->old, jobs->new, "stderr_sha256"))
        say(jobs->comparison->notes, "%s: the output on standard error has changed", jobs->name);
}

static void add_variables_lacking(struct names *names, const json_t *from, const json_t *other)
{
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH_ITEM (name, other, "names")
        if (json_is_string(name))
            g_hash_table_add(others, (char *)json_string_value(name));
    FOR_EACH_ITEM (name, from, "names")
        if (json_is_string(name) && !g_hash_table_contains(others, json_string_value(name)))
            names_add(names, json_string_value(name));
}

/* Only the values that were named with --env are stored, so the others are known by a digest. */
static void compare_environments(const struct jobs *jobs)
{
    const json_t *old = json_object_get(jobs->old, "environment");
    const json_t *new = json_object_get(jobs->new, "environment");
    struct names changed = { 0 };

    if (!differs(old, new, "sha256"))
        return;
    add_variables_lacking(&changed, old, new);
    add_variables_lacking(&changed, new, old);
    FOR_EACH_MEMBER (name, value, new, "named")
        if (differs(json_object_get(old, "named"), json_object_get(new, "named"), name))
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

static bool is_data(const json_t *file)
{
    return field_is(file, "role", "input") && !is_script(field_text(file, "name"));
}

/* A library of the system's has a path from the root, and the program's own code has not. */
static bool is_of_system(const json_t *file)
{
    const char *name = field_text(file, "name");

    return field_is(file, "role", "system") ||
           (field_is(file, "role", "code") &&
            (g_str_has_prefix(name, "/usr/") || g_str_has_prefix(name, "/lib")));
}

/* By name. The standard input is among them. */
static json_t *index_files(const json_t *job, bool (*is_wanted)(const json_t *file))
{
    json_t *files = json_object();

    FOR_EACH_ITEM (file, job, "files")
        if (is_wanted(file))
            json_object_set(files, field_text(file, "name"), file);
    if (is_wanted == is_data && json_object_get(job, "stdin"))
        json_object_set(files, "the standard input", json_object_get(job, "stdin"));
    return json_pack("{so}", "files", files);
}

static double total_bytes(const json_t *index)
{
    double total = 0;

    FOR_EACH_MEMBER (name, file, index, "files")
        total += (double)field_integer(file, "size_bytes");
    return total;
}

static void compare_system_files(const struct jobs *jobs)
{
    g_autoptr(json_t) old = index_files(jobs->old, is_of_system);
    g_autoptr(json_t) new = index_files(jobs->new, is_of_system);
    struct names changed = { 0 };

    FOR_EACH_MEMBER (name, file, new, "files")
        if (differs(field_member(old, "files", name), file, "sha256"))
            names_add(&changed, name);
    names_tell(jobs, &changed, "the system's files differ");
}

/* If the input shrank by more than a gate's limit, it can hide a rise that the gate should catch.
 */
static void compare_inputs(const struct jobs *jobs, double limit_percent)
{
    g_autoptr(json_t) old = index_files(jobs->old, is_data);
    g_autoptr(json_t) new = index_files(jobs->new, is_data);
    double old_bytes = total_bytes(old), new_bytes = total_bytes(new);
    struct names changed = { 0 };

    FOR_EACH_MEMBER (name, file, old, "files")
        if (!field_is(field_member(new, "files", name), "sha256", field_text(file, "sha256")))
            names_add(&changed, name);
    FOR_EACH_MEMBER (name, file, new, "files")
        if (!field_member(old, "files", name))
            names_add(&changed, name);
    names_tell(jobs, &changed, "the input differs");
    if (new_bytes == old_bytes)
        return;

    bool hides_rise = 100 * (old_bytes - new_bytes) > limit_percent * old_bytes;

    say(hides_rise ? jobs->comparison->skipped : jobs->comparison->warnings,
        "%s: the input %s from %s to %s bytes", jobs->name,
        new_bytes < old_bytes ? "shrank" : "grew", number_count((int64_t)old_bytes).text,
        number_count((int64_t)new_bytes).text);
}

/* How it ended, or NULL if it ended well. A writer whose reader has had enough gets SIGPIPE. */
static char *describe_failure(const json_t *process)
{
    json_int_t signal = field_integer(process, "signal");
    json_int_t exit_code = field_integer(process, "exit_code");

    if (signal && signal != SIGPIPE)
        return g_strdup_printf("was killed by signal %lld (%s)", signal, g_strsignal((int)signal));
    return exit_code ? g_strdup_printf("exited with %lld", exit_code) : NULL;
}

static void increment(json_t *counts, const char *key)
{
    json_object_set_new(counts, key, json_integer(field_integer(counts, key) + 1));
}

/* For each name of a child, how many ended in each way. "" stands for ending well. */
static json_t *count_endings(const json_t *job)
{
    json_t *names = json_object();

    FOR_EACH_ITEM (process, job, "processes") {
        g_autofree char *failure = describe_failure(process);
        const char *name = field_text(process, "name");

        /* The first process's end is the job's, which is judged by itself. */
        if (!process_index)
            continue;
        if (!json_object_get(names, name))
            json_object_set_new(names, name, json_object());
        increment(json_object_get(names, name), failure ? failure : "");
    }
    return json_pack("{so}", "names", names);
}

/*
 * Some children fail in every run, as `grep` does when it finds nothing. So a failure counts if it
 * is of a new kind, or if it takes the place of a success.
 */
static void compare_processes(const struct jobs *jobs)
{
    g_autoptr(json_t) old = count_endings(jobs->old);
    g_autoptr(json_t) new = count_endings(jobs->new);

    FOR_EACH_MEMBER (name, after, new, "names") {
        const json_t *before = field_member(old, "names", name);
        bool fewer_succeeded = field_integer(after, "") < field_integer(before, "");

        FOR_EACH_MEMBER (failure, count, json_object_get(new, "names"), name) {
            json_int_t old_count = field_integer(before, failure);

            if (*failure && json_integer_value(count) > old_count &&
                (!old_count || fewer_succeeded))
                say(jobs->comparison->skipped, "%s, only the new run: the child process %s %s",
                    jobs->name, name, failure);
        }
    }
    if (field_size(jobs->old, "processes") != field_size(jobs->new, "processes"))
        say(jobs->comparison->notes, "%s: the number of processes went from %zu to %zu", jobs->name,
            field_size(jobs->old, "processes"), field_size(jobs->new, "processes"));
}

void experiment_compare(struct comparison *comparison, const char *name, const json_t *old,
                        const json_t *new, const GArray *gates)
{
    const struct jobs jobs = { comparison, name, old, new };
    double limit_percent = INFINITY;

    for (size_t i = 0; i < gates->len; i++)
        limit_percent = fmin(limit_percent, g_array_index(gates, struct gate, i).limit_percent);
    compare_settings(&jobs);
    compare_output(&jobs);

    /* A result of 0.2.0 has neither member, and does not say which of its files are inputs. */
    if (json_object_get(old, "environment") && json_object_get(new, "environment")) {
        compare_environments(&jobs);
        compare_system_files(&jobs);
        compare_inputs(&jobs, limit_percent);
    }
    if (json_object_get(old, "processes") && json_object_get(new, "processes"))
        compare_processes(&jobs);
}
