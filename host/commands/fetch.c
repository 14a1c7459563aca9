/* Paths come from a log, so they are walked a name at a time, following no link and no "..". */
#include "host/commands/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/plan.h"
#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/plan/job.h"
#include "host/result/notices.h"

#define NS_PER_SECOND INT64_C(1000000000)
#define FOLDER_FLAGS  (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct fetching {
    const char *folder;
    struct result *result;
    const GPtrArray *jobs;
    mode_t mode;
    GHashTable *files, *folders; /* the paths in `folder` that this result has used */
};

void fetch_prepare(const char *folder)
{
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK) != 0)
        fail("cannot use %s for --fetch: %s", folder, strerror(errno));
}

/* The program's own mode, narrowed to that of the inputs. Its owner can always read it. */
static mode_t mode_of(const struct fetching *fetching, const struct file_log *file)
{
    mode_t own = file->record->mode.is_there ? file->record->mode.value : FILE_MODE_PUBLIC;

    return (own | S_IRUSR) & (fetching->mode == FILE_MODE_PUBLIC ? ACCESSPERMS : S_IRWXU);
}

/* By way of a new file, so that a link in its place is replaced and not written through. */
static bool write_in(int folder, const char *name, const struct file_log *file, mode_t mode)
{
    g_autofree char *temporary = g_strdup_printf(".ringside-%08x", g_random_int());
    const GString *contents = file->contents.bytes;
    int descriptor = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");

    if (!stream)
        return false;

    bool written = fwrite(contents->str, 1, contents->len, stream) == contents->len;

    if (fclose(stream) == 0 && written && renameat(folder, temporary, folder, name) == 0)
        return true;

    int cause = errno;

    unlinkat(folder, temporary, 0);
    errno = cause;
    return false;
}

static bool save(const char *folder, const char *path, const struct file_log *file, mode_t mode)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    int at = open(folder, FOLDER_FLAGS);
    bool saved = false;

    for (char **name = names; *name && at >= 0; name++) {
        int parent = at;

        at = -1;
        if (!name[1]) {
            saved = write_in(parent, *name, file, mode);
        } else {
            mkdirat(parent, *name, 0777);
            at = openat(parent, *name, FOLDER_FLAGS | O_NOFOLLOW);
        }
        close(parent);
    }
    if (at >= 0)
        close(at);
    return saved;
}

/* Whether the program found this very file at the path that it wrote, and it is unchanged since. */
static bool program_saw(const struct fetching *fetching, const struct file_log *file,
                        const char *host_path, const struct stat *status)
{
    g_autofree char *real_path = realpath(host_path, NULL);

    for (size_t i = 0; fetching->jobs && i < fetching->jobs->len; i++) {
        const struct job *job = fetching->jobs->pdata[i];
        const struct job_file *given =
            g_hash_table_lookup(job->files->by_path, file->path.bytes->str);

        if (given && given->uses & PLAN_USE_FOUND && g_strcmp0(given->host_path, real_path) == 0 &&
            given->modified_ns == status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec)
            return true;
    }
    return false;
}

static bool has_contents(const char *host_path, const GString *contents)
{
    g_autoptr(GBytes) old = file_load(host_path, NULL);
    g_autoptr(GBytes) new = g_bytes_new_static(contents->str, contents->len);

    return old && g_bytes_equal(old, new);
}

static bool would_destroy(const struct fetching *fetching, const struct file_log *file,
                          const char *host_path)
{
    struct stat status;

    if (file_is_claimed(host_path))
        return true;
    if (lstat(host_path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return true;
    if (program_saw(fetching, file, host_path, &status))
        return false;
    return (size_t)status.st_size != file->contents.bytes->len ||
           !has_contents(host_path, file->contents.bytes);
}

/* Takes the path unless it, or a folder on the way to it, is something else already. */
static bool take_place(const struct fetching *fetching, const struct file_log *file,
                       const char *path)
{
    g_autofree char *host_path = g_build_filename(fetching->folder, path, NULL);

    if (g_hash_table_contains(fetching->files, path) ||
        g_hash_table_contains(fetching->folders, path) || would_destroy(fetching, file, host_path))
        return false;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *above = g_strndup(path, slash - path);

        if (g_hash_table_contains(fetching->files, above))
            return false;
        g_hash_table_add(fetching->folders, g_steal_pointer(&above));
    }
    return g_hash_table_add(fetching->files, g_strdup(path));
}

/* Whether it is a relative path of ordinary names. */
static bool is_plain(const char *path)
{
    return !g_regex_match_simple("(^|/)\\.{0,2}(/|\\z)", path, G_REGEX_RAW, 0);
}

static void fetch_file(const struct fetching *fetching, const struct file_log *file,
                       const char *path)
{
    g_autofree char *place = g_strdup(path);

    if (file->path.bytes->len != file->record->path_size ||
        file->contents.bytes->len != file->record->size) {
        result_add_problem(fetching->result, fetched_file_damaged);
        return;
    }
    if (!is_plain(path)) {
        result_add_problem(fetching->result, fetched_file_unsaved, path, fetching->folder,
                           strerror(EINVAL));
        return;
    }
    for (unsigned copy = 2; !take_place(fetching, file, place); copy++) {
        g_free(place);
        place = g_strdup_printf("copy-%u/%s", copy, path);
    }
    if (!save(fetching->folder, place, file, mode_of(fetching, file)))
        result_add_problem(fetching->result, fetched_file_unsaved, place, fetching->folder,
                           strerror(errno));
    else if (strcmp(place, path) != 0)
        notice("%s/%s is taken, so the program's %s is %s/%s", fetching->folder, path,
               file->path.bytes->str, fetching->folder, place);
}

/* Those under the working directory, by their relative paths, or the others, from the root. */
static void fetch_some(const struct fetching *fetching, const struct job_log *job, bool relative)
{
    for (size_t i = 0; i < job->files->len; i++) {
        const struct file_log *file = &g_array_index(job->files, struct file_log, i);
        const char *path = file->path.bytes->str;

        if (relative == !!g_str_has_prefix(path, PLAN_WORKING_DIRECTORY "/"))
            fetch_file(fetching, file,
                       path + (relative ? sizeof(PLAN_WORKING_DIRECTORY) : *path == '/'));
    }
}

void fetch_files(const char *folder, const struct boot_log *log, struct result *result,
                 const GPtrArray *jobs, mode_t mode)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct fetching fetching = { folder, result, jobs, mode, files, folders };

    for (size_t i = 0; i < log->jobs->len; i++) {
        fetch_some(&fetching, log->jobs->pdata[i], true);
        fetch_some(&fetching, log->jobs->pdata[i], false);
    }
}
