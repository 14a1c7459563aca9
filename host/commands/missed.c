/* The log has the program's paths. Only those that lead somewhere here are offered to the user. */
#include "host/commands/missed.h"

#include <string.h>

#include "host/decode/parts.h"
#include "host/plan/supply.h"
#include "host/result/field.h"

#define SHOWN_MAX  3
#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

/* The path here that stands for one of the program's, or NULL. */
static const char *spell(const char *path)
{
    if (!path_is_within(path, PLAN_WORKING_DIRECTORY))
        return path_is_of_kernel(path) || path_is_within(path, "/program") ? NULL : path;
    path += strlen(PLAN_WORKING_DIRECTORY);
    path += strspn(path, "/");
    return *path ? path : ".";
}

static bool is_reported(const json_t *job, const char *path)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");

    FOR_EACH_ITEM (other, job, "missing_files")
        if (strcmp(json_string_value(other), plain) == 0)
            return true;
    return false;
}

/* `found` has two lists: what only --file would give, and what --auto-files would too. */
static void note(GPtrArray *const found[2], const char *path, bool has_auto_files)
{
    if (!path ||
        (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_file_test(path, G_FILE_TEST_IS_DIR)))
        return;

    GPtrArray *list = found[!has_auto_files && supply_would_give(path)];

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

static void warn(json_t *job, const GPtrArray *paths, const char *advice)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    for (size_t i = 0; i < MIN(paths->len, SHOWN_MAX); i++)
        g_string_append_printf(shown, "%s%s", i ? ", " : "", (char *)paths->pdata[i]);
    if (paths->len > SHOWN_MAX)
        g_string_append_printf(shown, " and %u more", paths->len - SHOWN_MAX);
    if (paths->len)
        notices_add(job, files_denied, shown->str, advice);
}

void missed_advise(struct result *result, const struct boot_log *log, bool has_auto_files)
{
    for (size_t i = 0; i < MIN(log->jobs->len, json_array_size(result_jobs(result))); i++) {
        const struct job_log *ran = log->jobs->pdata[i];
        json_t *job = json_array_get(result_jobs(result), i);
        g_autoptr(GPtrArray) private = g_ptr_array_new();
        g_autoptr(GPtrArray) usual = g_ptr_array_new();
        GPtrArray *const found[] = { private, usual };

        FOR_EACH_RECORD (missing, ran->others)
            if (is_reported(job, missing->path))
                note(found, spell(missing->path), has_auto_files);
        FOR_EACH_RECORD (listed, ran->others)
            if (has_more_here(spell(listed->path), listed->names))
                note(found, spell(listed->path), has_auto_files);
        warn(job, usual, "--auto-files supplies them, or name each with --file");
        warn(job, private, "name each with --file if it may read them");
    }
}

static bool has_path(const struct job *job)
{
    for (size_t i = 0; i < job->environment->len; i++)
        if (g_str_has_prefix(job->environment->pdata[i], "PATH="))
            return true;
    return false;
}

/* With no PATH, such a program takes its name for one in the working folder, and goes on from
 * there. */
static bool looked_for_itself(const struct job_log *ran)
{
    const struct run_log *first = ran->runs->len ? ran->runs->pdata[0] : NULL;

    FOR_EACH_RECORD (missing, ran->others) {
        g_autofree char *name = g_path_get_basename(missing->path);
        g_autofree char *program = program_find_on_path(USUAL_PATH, name);

        if (program && path_is_within(missing->path, PLAN_WORKING_DIRECTORY) &&
            !g_file_test(spell(missing->path), G_FILE_TEST_EXISTS))
            return first && first->record && first->record->exit_code.value;
    }
    return false;
}

bool missed_path(GPtrArray *jobs, const struct capture *capture)
{
    if (!supply_is_needed(jobs) || capture->trouble || !capture->latest)
        return false;

    struct boot_log *log = gather_boot((struct boot *)capture->latest);
    bool was_missed =
        log->jobs->len && !has_path(jobs->pdata[0]) && looked_for_itself(log->jobs->pdata[0]);

    for (size_t i = 0; was_missed && i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];

        g_ptr_array_add(job->environment, g_strdup("PATH=" USUAL_PATH));
        notices_add(job->about, path_supplied);
    }
    gather_free(log);
    return was_missed;
}
