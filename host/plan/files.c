/* Collects files for a job, by walking each path here and in the job's tree side by side. */
#include "host/plan/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/plan/inventory.h"

#define LINKS_MAX      40
#define NS_PER_SECOND  INT64_C(1000000000)
#define LATEST_YEAR    2200 /* nanoseconds since 1970 still fit in 63 bits */
#define MADE_UP_FOLDER (S_IFDIR | 0755)

const char *const job_files_system_folders[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/snap", "/nix/store", NULL,
};

/* A place in both worlds. A folder on the way to several files may stand for several here. */
struct place {
    struct job_file *file;
    char *host_path;
    struct job_file *above_mount; /* where ".." leads from the working folder, if not to /home */
};

bool path_is_within(const char *path, const char *folder)
{
    size_t length = folder[1] ? strlen(folder) : 0;

    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

bool path_is_of_system(const char *path)
{
    for (const char *const *folder = job_files_system_folders; *folder; folder++)
        if (path_is_within(path, *folder))
            return true;
    return false;
}

bool path_is_of_kernel(const char *path)
{
    return path_is_within(path, "/dev") || path_is_within(path, "/proc") ||
           path_is_within(path, "/sys");
}

static struct job_file *create(struct job_files *files, struct job_file *parent, char *path,
                               uint32_t mode)
{
    struct job_file *file = g_new(struct job_file, 1);

    if (strlen(path) > PLAN_PATH_MAX)
        fail("the path %s is over the limit of %d bytes", path, PLAN_PATH_MAX);
    if (files->list->len == PLAN_FILES_MAX)
        fail("%s is past the limit of %d files and folders in a job; give fewer", path,
             PLAN_FILES_MAX);
    *file = (struct job_file){
        .path = path,
        .name = strrchr(path, '/') + 1,
        .parent = parent ? parent : file,
        .children = S_ISDIR(mode) ? g_ptr_array_new() : NULL,
        .number = files->list->len,
        .mode = mode,
        .modified_ns = PLAN_START_TIME_S * NS_PER_SECOND,
    };
    if (parent)
        g_ptr_array_add(parent->children, file);
    g_ptr_array_add(files->list, file);
    g_hash_table_insert(files->by_path, path, file);
    return file;
}

static struct job_file *make_folder(struct job_files *files, const char *path)
{
    g_autofree char *above = g_path_get_dirname(path);
    struct job_file *folder = g_hash_table_lookup(files->by_path, path);

    if (folder && !folder->children)
        fail("%s would be both a file and a folder for the program; name it by another path", path);
    return folder ? folder
                  : create(files, path[1] ? make_folder(files, above) : NULL, g_strdup(path),
                           MADE_UP_FOLDER);
}

struct job_files *job_files_new(void)
{
    struct job_files *files = g_new(struct job_files, 1);

    *files = (struct job_files){ .list = g_ptr_array_new(),
                                 .here = realpath(".", NULL),
                                 .by_path = g_hash_table_new(g_str_hash, g_str_equal) };
    make_folder(files, PLAN_WORKING_DIRECTORY);
    make_folder(files, "/tmp")->mode = S_IFDIR | S_ISVTX | 0777;
    files->is_in_checkout = files->here && !g_hash_table_contains(files->by_path, files->here) &&
                            !g_strv_contains(job_files_system_folders, files->here);
    return files;
}

/* The child of `folder` that stands for `host_path`; NULL if its name is taken by something else.
 */
static struct job_file *mirror(struct job_files *files, struct job_file *folder, const char *name,
                               const char *host_path, const struct stat *status)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    struct job_file *file = g_hash_table_lookup(files->by_path, path);
    char *target = S_ISLNK(status->st_mode) && !file ? g_file_read_link(host_path, NULL) : NULL;
    int64_t latest_s = (LATEST_YEAR - 1970) * INT64_C(365) * 24 * 3600;

    if (file)
        return (file->children ? S_ISDIR(status->st_mode) : !strcmp(file->host_path, host_path))
                   ? file
                   : NULL;

    /* The program owns its files, so what this user can read as another's, it must as its own. */
    file = create(files, folder, g_steal_pointer(&path),
                  S_ISDIR(status->st_mode) ? status->st_mode | S_IRUSR | S_IXUSR
                  : target                 ? status->st_mode
                                           : S_IFREG | (status->st_mode & ALLPERMS) | S_IRUSR);
    file->host_path = g_strdup(host_path);
    file->is_mount = files->is_in_checkout && strcmp(host_path, files->here) == 0 &&
                     !path_is_of_system(host_path) &&
                     !path_is_within(file->path, PLAN_WORKING_DIRECTORY);
    file->is_private = !S_ISFIFO(status->st_mode) && file_mode_for_copy(status) != FILE_MODE_PUBLIC;
    file->size_bytes = target ? strlen(target) : file->children ? 0 : (uint64_t)status->st_size;
    file->bytes = target ? g_bytes_new_take(target, file->size_bytes) : NULL;
    file->modified_ns = CLAMP(status->st_mtim.tv_sec, -latest_s, latest_s) * NS_PER_SECOND +
                        status->st_mtim.tv_nsec;
    return file;
}

static _Noreturn void fail_taken(const struct job_files *files, const struct job_file *folder,
                                 const char *name, const char *host_path)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    const struct job_file *other = g_hash_table_lookup(files->by_path, path);

    if (other->children)
        fail("%s would be both a file and a folder for the program; name it by another path", path);
    fail("%s and %s would have the same path for the program; name one by its full path",
         other->host_path, host_path);
}

static void move(struct place *place, struct job_file *file, char *host_path)
{
    g_free(place->host_path);
    *place = (struct place){ file, host_path, place->above_mount };
}

static struct job_file *parent_of(const struct place *place)
{
    return place->above_mount && strcmp(place->file->path, PLAN_WORKING_DIRECTORY) == 0
               ? place->above_mount
               : place->file->parent;
}

static bool walk(struct job_files *files, struct place *place, const char *path, int *links_left);

static bool step(struct job_files *files, struct place *place, const char *name, int *links_left)
{
    g_autofree char *host_path = g_build_filename(place->host_path, name, NULL);
    struct stat status;

    if (lstat(host_path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) {
        errno = ENODEV;
        return false;
    }

    struct job_file *file = mirror(files, place->file, name, host_path, &status);

    /* A folder that every job has, such as /home, may be a link here. */
    if (!file && S_ISLNK(status.st_mode) && stat(host_path, &status) == 0 &&
        S_ISDIR(status.st_mode) && (file = mirror(files, place->file, name, host_path, &status))) {
        move(place, file, realpath(host_path, NULL));
        return true;
    }
    if (!file)
        fail_taken(files, place->file, name, host_path);
    if (S_ISLNK(file->mode)) {
        errno = ELOOP;
        return --*links_left > 0 &&
               walk(files, place, g_bytes_get_data(file->bytes, NULL), links_left);
    }
    if (file->is_mount)
        place->above_mount = files->above ?: place->file;
    move(place, file->is_mount ? make_folder(files, PLAN_WORKING_DIRECTORY) : file,
         g_steal_pointer(&host_path));
    return true;
}

static bool walk(struct job_files *files, struct place *place, const char *path, int *links_left)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);

    if (*path == '/')
        move(place, files->list->pdata[0], g_strdup("/"));
    errno = ENOENT;
    if (*path == '/' && path_is_of_kernel(path))
        return false;
    for (char **name = names; *name; name++) {
        errno = ENOTDIR;
        if (!place->file->children)
            return false;
        if (strcmp(*name, "..") == 0)
            move(place, parent_of(place), g_path_get_dirname(place->host_path));
        else if (**name && strcmp(*name, ".") != 0 && !step(files, place, *name, links_left))
            return false;
    }
    return *path;
}

/* Takes `host_path`, which is where `from` is here. */
static struct job_file *find_from(struct job_files *files, struct job_file *from, char *host_path,
                                  const char *path)
{
    struct place place = { from, host_path, files->above };
    bool found = host_path && walk(files, &place, path, &(int){ LINKS_MAX });

    if (found && place.file->children && !place.file->is_whole && !place.file->reach) {
        g_free(place.file->host_path);
        place.file->host_path = g_steal_pointer(&place.host_path);
    }
    g_free(place.host_path);
    return found ? place.file : NULL;
}

struct job_file *job_files_find(struct job_files *files, const char *path)
{
    struct job_file *file = find_from(files, make_folder(files, PLAN_WORKING_DIRECTORY),
                                      g_strdup(*path == '/' ? "/" : files->here), path);

    if (file && !file->typed_path && g_str_has_prefix(path, "../"))
        file->typed_path = g_strdup(path);
    return file;
}

/* The bytes are followed by a NUL. */
static GBytes *read_limited(const char *path, uint64_t limit_bytes, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = { 0 };
    ssize_t got_bytes = descriptor < 0 || fstat(descriptor, &status) != 0 ? -1 : 1;
    uint64_t room_bytes = status.st_size ? (uint64_t)status.st_size + 1 : PAGE_BYTES;
    uint64_t size_bytes = 0;
    bool fits = (uint64_t)status.st_size <= limit_bytes;
    g_autofree char *bytes = NULL;

    for (; got_bytes > 0 && fits; fits = size_bytes <= limit_bytes) {
        if (size_bytes == room_bytes || !bytes) {
            room_bytes = MIN(room_bytes - 1 + size_bytes, MIN(limit_bytes, PLAN_MAX_BYTES)) + 1;
            bytes = g_realloc(bytes, room_bytes);
        }
        got_bytes = read(descriptor, bytes + size_bytes, room_bytes - size_bytes);
        size_bytes += MAX(got_bytes, 0);
    }
    if (got_bytes < 0)
        reject(error, "cannot read %s: %s", path, strerror(errno));
    else if (!fits)
        reject(error, "%s takes the plan past its limit of %lu GiB; give less", path,
               PLAN_MAX_BYTES / GIB);
    if (descriptor >= 0)
        close(descriptor);
    if (got_bytes || !bytes)
        return NULL;
    bytes[size_bytes] = '\0';
    return g_bytes_new_take(g_steal_pointer(&bytes), size_bytes);
}

GBytes *job_files_read_input(const char *path)
{
    GError *error = NULL;
    GBytes *bytes = read_limited(path, PLAN_MAX_BYTES, &error);

    if (error)
        fail("%s", error->message);
    return bytes;
}

bool job_files_load(struct job_files *files, struct job_file *file, GError **error)
{
    static GHashTable *loaded;

    if (file->bytes)
        return true;
    if (!loaded)
        loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    file->bytes = g_hash_table_lookup(loaded, file->host_path);
    if (!file->bytes)
        file->bytes = read_limited(file->host_path,
                                   PLAN_MAX_BYTES - MIN(files->total_bytes, PLAN_MAX_BYTES), error);
    if (!file->bytes)
        return false;
    g_hash_table_insert(loaded, g_strdup(file->host_path), file->bytes);
    file->size_bytes = g_bytes_get_size(file->bytes);
    files->total_bytes += file->size_bytes;
    files->has_private |= file->is_private;
    inventory_prepare(file->bytes);
    return true;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns false if the folder at `host_folder` cannot be read. */
static bool mirror_children(struct job_files *files, struct job_file *folder,
                            const char *host_folder)
{
    g_autoptr(GDir) directory = g_dir_open(host_folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; directory && (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *host_path = g_build_filename(host_folder, names->pdata[i], NULL);
        g_autofree char *path = g_build_filename(folder->path, names->pdata[i], NULL);
        struct stat status;

        if (path_is_of_kernel(host_path) || (!folder->path[1] && path_is_of_kernel(path)) ||
            lstat(host_path, &status) != 0)
            continue;
        if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode))
            mirror(files, folder, names->pdata[i], host_path, &status);
        folder->has_fifo |= S_ISFIFO(status.st_mode) && !folder->is_whole;
    }
    return directory;
}

bool job_files_list(struct job_files *files, struct job_file *folder)
{
    if (!folder->is_whole)
        folder->is_whole = mirror_children(files, folder, folder->host_path);
    return folder->is_whole;
}

void job_files_overlay(struct job_files *files, struct job_file *folder, const char *host_path,
                       bool are_hidden)
{
    size_t first = folder->children->len;

    mirror_children(files, folder, host_path);
    for (size_t i = first; i < folder->children->len; i++) {
        struct job_file *child = folder->children->pdata[i];

        child->is_hidden = are_hidden;
        child->reach = child->is_mount ? REACH_NONE : REACH_ALL;
    }
}

static void fill(struct job_files *files, struct job_file *file)
{
    g_autoptr(GError) error = NULL;

    if (!file->children)
        job_files_load(files, file, &error);
    if (error)
        fail("%s", error->message);
    if (!file->children || file->is_whole)
        return;
    if (!job_files_list(files, file))
        fail("cannot read %s: %s", file->host_path, strerror(errno));
    for (size_t i = 0; i < file->children->len; i++) {
        struct job_file *child = file->children->pdata[i];

        if (S_ISLNK(child->mode) && !files->follows_links)
            continue;
        if (S_ISLNK(child->mode) || child->is_mount)
            child = find_from(files, file, g_strdup(file->host_path), child->name);

        /* What a link leads to comes with it, unless that is back up. */
        if (child && child->host_path && !path_is_within(file->host_path, child->host_path))
            fill(files, child);
    }
}

struct job_file *job_files_add_as(struct job_files *files, const char *path, const char *host_path)
{
    g_autofree char *above = g_path_get_dirname(path);
    struct job_file *folder = make_folder(files, above);
    const char *name = strrchr(path, '/') + 1;
    struct stat status;

    if (stat(host_path, &status) != 0)
        fail("cannot read %s: %s", host_path, strerror(errno));
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        fail("%s is a device; copy what the program needs of it to a file", host_path);

    struct job_file *file = mirror(files, folder, name, host_path, &status);

    if (!file)
        fail_taken(files, folder, name, host_path);
    fill(files, file);
    return file;
}

struct job_file *job_files_add(struct job_files *files, const char *path)
{
    struct job_file *file = job_files_find(files, path);

    if (file) {
        fill(files, file);
        return file;
    }

    /* A pipe, or one of the kernel's files, becomes a plain file. Anything else is refused there.
     */
    g_autofree char *plain = g_canonicalize_filename(path, PLAN_WORKING_DIRECTORY);

    if (access(path, F_OK) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    return job_files_add_as(files, plain + (plain[1] == '/'), path); /* GLib keeps a leading "//" */
}

const char *job_files_path_in_word(const char *word)
{
    const char *equals = strchr(word, '=');

    return equals && !g_file_test(word, G_FILE_TEST_EXISTS) ? equals + 1 : word;
}
