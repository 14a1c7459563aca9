/* Chooses where a program lies in its job, and follows a script to its interpreter. */
#include "host/plan/program.h"

#include <stdlib.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/plan/libraries.h"

#define SCRIPT_DEPTH_MAX  4
#define SCRIPT_LINE_BYTES 256
#define DEFAULT_PATH      "/bin:/usr/bin" /* execvp()'s, where the environment has none */

struct start {
    struct job_files *files;
    char **environment;
};

static char *locate(const char *name)
{
    g_autofree char *path = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);

    if (!path && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        fail("cannot find %s on PATH; for the file in this folder, write ./%s", name, name);
    if (!path)
        fail("cannot find %s on PATH; check the name, or give its path", name);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        fail("cannot run %s: %s; check the path", name,
             g_file_test(path, G_FILE_TEST_EXISTS) ? "it is not a file" : "no such file");
    return g_steal_pointer(&path);
}

static bool is_script(const struct job_file *file)
{
    return g_str_has_prefix(g_bytes_get_data(file->bytes, NULL), "#!");
}

static char *find_on_path(const char *search_path, const char *name)
{
    g_auto(GStrv) folders = g_strsplit(search_path, ":", -1);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* What env(1) will run, given these words. It searches the program's PATH, not the user's. */
static char *find_for_env(const struct start *start, const char *script, char **words)
{
    const char *search_path = g_environ_getenv(start->environment, "PATH");

    while (*words && (!**words || **words == '-' || strchr(*words, '=')))
        words++;
    if (!*words || strchr(*words, '/'))
        return g_strdup(*words);

    char *path = find_on_path(search_path ? search_path : DEFAULT_PATH, *words);
    g_autofree char *users = g_find_program_in_path(*words);

    if (!path)
        fail("cannot run %s: its interpreter %s is not %s", script, *words,
             users ? "on the program's own PATH; add --env PATH" : "installed");
    return path;
}

static void add_needs(const struct start *start, struct job_file *file, const char *path,
                      int depth);

static void add_interpreter(const struct start *start, const char *script, const char *path,
                            int depth)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        fail("cannot run %s: its interpreter %s is not installed", script, path);
    if (depth > SCRIPT_DEPTH_MAX)
        fail("cannot run %s: over %d scripts are each other's interpreters", script,
             SCRIPT_DEPTH_MAX);

    struct job_file *file = job_files_add(start->files, path);

    add_needs(start, file, path, depth);
}

static void add_needs(const struct start *start, struct job_file *file, const char *path, int depth)
{
    const char *text = g_bytes_get_data(file->bytes, NULL);

    file->is_code = true;
    if (g_str_has_prefix(text, "\xef\xbb\xbf#!"))
        fail("cannot run %s: a byte-order mark stands before its #!; save it without one", path);
    if (!is_script(file)) {
        libraries_add(start->files, file, path, start->environment);
        return;
    }

    g_autofree char *line = g_strndup(text + 2, MIN(strcspn(text + 2, "\n"), SCRIPT_LINE_BYTES));

    if (strchr(line, '\r'))
        fail("cannot run %s: its first line ends in CR LF, which Linux does not accept; save it "
             "with LF line ends",
             path);

    g_auto(GStrv) words = g_strsplit_set(g_strstrip(line), " \t", -1);

    if (!words[0])
        fail("cannot run %s: its first line names no interpreter after #!", path);
    add_interpreter(start, path, words[0], depth + 1);

    g_autofree char *through_env =
        g_str_has_suffix(words[0], "/env") ? find_for_env(start, path, words + 1) : NULL;

    if (through_env)
        add_interpreter(start, path, through_env, depth + 1);
}

/*
 * Start-up code walks the program's path, so its place on this machine would change the count.
 * This is a path to it that holds in the job and is the same in every checkout, or NULL if there
 * is none.
 */
static char *steady_path(const char *located, const struct job_file *file,
                         const struct job_files *files)
{
    const char *here = files->here;

    /* It may look for its other files beside itself, as Python does for a virtualenv. */
    if (files->is_on_demand)
        return files->is_in_checkout && path_is_within(located, here)
                   ? g_strconcat(".", located + strlen(here), NULL)
                   : g_strdup(located);
    if (*located != '/' || is_script(file))
        return g_strdup(located);
    if (path_is_of_system(file->host_path))
        return g_strdup(file->host_path);
    if (!libraries_depend_on_place(file->bytes))
        return NULL;
    return here && here[1] && path_is_within(file->host_path, here)
               ? g_strconcat(".", file->host_path + strlen(here), NULL)
               : g_strdup(file->host_path);
}

struct program program_add(struct job_files *files, const char *name, char **environment)
{
    g_autofree char *located = locate(name);
    const struct start start = { files, environment };
    struct job_file *typed = job_files_add(files, located);
    struct program program = { steady_path(located, typed, files), NULL };

    if (program.path) {
        program.file = job_files_add(files, program.path);
        add_needs(&start, program.file, program.path, 0);
    } else {
        program.path = g_strconcat("/program/", typed->name, NULL);
        program.file = job_files_add_as(files, program.path, typed->host_path);
        add_needs(&start, program.file, located, 0);
    }
    typed->is_code = program.file->is_code;
    program.file->mode |= S_IXUSR;
    return program;
}
