/* The log has the program's paths. Only those that lead somewhere here are offered to the user. */
#include "host/commands/missed.h"

#include <string.h>
#include <unistd.h>

#include "host/decode/parts.h"
#include "host/plan/supply.h"

#define SHOWN_MAX 3

/* The path here that stands for one of the program's, or NULL. */
static const char *spell(const char *path)
{
    if (!path_is_within(path, PLAN_WORKING_DIRECTORY))
        return path_is_of_kernel(path) || path_is_within(path, "/program") ? NULL : path;
    path += strlen(PLAN_WORKING_DIRECTORY);
    path += strspn(path, "/");
    return *path ? path : ".";
}

/* The result names only the first place in which a loader looked for a library. */
static bool stands_for(const char *reported, const char *typed)
{
    g_autofree char *plain = g_canonicalize_filename(typed, "/");
    const char *name = strrchr(plain, '/');

    return strcmp(reported, plain) == 0 ||
           (strstr(name, ".so") && g_str_has_suffix(reported, name));
}

static bool is_reported(const struct job_result *job, const char *typed)
{
    FOR_EACH (reported, job->missing_files)
        if (stands_for(reported, typed))
            return true;
    return false;
}

/* Whether the program could have read what is at the path, were it run natively. */
static bool is_readable_here(const char *path)
{
    struct stat status;

    return path && stat(path, &status) == 0 && !S_ISSOCK(status.st_mode) && access(path, R_OK) == 0;
}

enum cause {
    CAUSE_TOO_LARGE,
    CAUSE_FIFO,
    CAUSE_NO_AUTO_FILES,
    CAUSE_NOT_NAMED,
    CAUSE_COUNT
};

static const char *const advice[CAUSE_COUNT] = {
    [CAUSE_TOO_LARGE] = "they take the job past its limit of 2 GiB of files, so give it less",
    [CAUSE_FIFO] = "a FIFO is read only if --file or --stdin names it",
    [CAUSE_NO_AUTO_FILES] = "leave out --no-auto-files, or name each with --file",
    [CAUSE_NOT_NAMED] = "name each with --file if it may read them",
};

static enum cause find_cause(const char *path, const struct job_result *job,
                             const struct options *options)
{
    struct stat status = { 0 };

    stat(path, &status);

    uint64_t total_bytes = status.st_size;

    FOR_EACH (file, job->files)
        total_bytes += file->size_bytes;
    if (total_bytes > PLAN_MAX_BYTES)
        return CAUSE_TOO_LARGE;
    if (S_ISFIFO(status.st_mode))
        return CAUSE_FIFO;
    return options->no_auto_files ? CAUSE_NO_AUTO_FILES : CAUSE_NOT_NAMED;
}

static void note(GPtrArray *const denied[CAUSE_COUNT], const char *path,
                 const struct job_result *job, const struct options *options)
{
    if (!is_readable_here(path))
        return;

    GPtrArray *list = denied[find_cause(path, job, options)];

    if (!g_ptr_array_find_with_equal_func(list, path, g_str_equal, NULL))
        g_ptr_array_add(list, (char *)path);
}

static bool has_more_here(const char *path, uint64_t count)
{
    g_autoptr(GDir) folder = path ? g_dir_open(path, 0, NULL) : NULL;

    while (folder && g_dir_read_name(folder))
        if (!count--)
            return true;
    return false;
}

static void warn(struct job_result *job, const GPtrArray *paths, enum cause cause)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    for (size_t i = 0; i < MIN(paths->len, SHOWN_MAX); i++)
        g_string_append_printf(shown, "%s%s", i ? ", " : "", (char *)paths->pdata[i]);
    if (paths->len > SHOWN_MAX)
        g_string_append_printf(shown, " and %u more", paths->len - SHOWN_MAX);
    if (paths->len)
        notices_add(&job->notices, files_denied, shown->str, advice[cause]);
}

static void warn_of_denied(struct job_result *job, const struct job_log *ran,
                           const struct options *options)
{
    GPtrArray *denied[CAUSE_COUNT];

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        denied[cause] = g_ptr_array_new();
    FOR_EACH_RECORD (missing, ran->others)
        if (is_reported(job, missing->path))
            note(denied, spell(missing->path), job, options);
    FOR_EACH_RECORD (listed, ran->others)
        if (has_more_here(spell(listed->path), listed->names))
            note(denied, spell(listed->path), job, options);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        warn(job, denied[cause], cause);
        g_ptr_array_unref(denied[cause]);
    }
}

/* The log's path is as the program typed it, so a ".." in it still leads where it would here. */
static bool was_denied(const struct job_log *ran, const char *reported)
{
    FOR_EACH_RECORD (missing, ran->others) {
        const char *path = path_is_of_kernel(missing->path) ? missing->path : spell(missing->path);

        if (stands_for(reported, missing->path) && is_readable_here(path))
            return true;
    }
    return false;
}

struct text_list missed_natively(const struct job_result *job, const struct job_log *ran)
{
    struct text_list paths = { 0 };

    FOR_EACH (path, job->missing_files)
        if (!was_denied(ran, path))
            list_add(&paths, path);
    return paths;
}

void missed_review(struct result *result, const struct boot_log *log, const struct options *options)
{
    for (size_t i = 0; i < MIN(log->jobs->len, result->jobs.len); i++) {
        struct job_result *job = result->jobs.at[i];
        struct text_list native = missed_natively(job, log->jobs->pdata[i]);

        warn_of_denied(job, log->jobs->pdata[i], options);
        if (!options->no_auto_files)
            decode_drop_misses(job, &native);
        g_free(native.at);
    }
}
