/* Reading whole files, and writing them so that a failure never leaves half of one. */
#include "host/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/fail.h"

GBytes *file_load(const char *path, GError **error)
{
    char *contents;
    gsize size_bytes;
    g_autoptr(GError) cause = NULL;

    if (g_file_get_contents(path, &contents, &size_bytes, &cause))
        return g_bytes_new_take(contents, size_bytes);
    reject(error, "cannot read %s%s", path, strrchr(cause->message, ':'));
    return NULL;
}

GBytes *file_read(const char *path)
{
    GError *error = NULL;
    GBytes *bytes = file_load(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &error);

    if (error)
        fail("%s", error->message);
    return bytes;
}

int file_in_memory(GBytes *contents, off_t offset)
{
    int descriptor = memfd_create("ringside", 0);
    size_t size_bytes = 0, done = 0;
    const char *bytes = contents ? g_bytes_get_data(contents, &size_bytes) : NULL;
    ssize_t written = 0;

    for (; descriptor >= 0 && written >= 0 && done < size_bytes; done += written)
        written = pwrite(descriptor, bytes + done, size_bytes - done, offset + (off_t)done);
    if (descriptor < 0 || written < 0)
        fail("cannot make a file in memory: %s", strerror(errno));
    return descriptor;
}

bool file_is_stdout(const char *path)
{
    return g_strcmp0(path, "-") == 0 || g_strcmp0(path, "/dev/stdout") == 0 ||
           g_strcmp0(path, "/dev/fd/1") == 0;
}

bool file_is_written_directly(const char *path)
{
    struct stat status;

    return strcmp(path, "-") == 0 || g_str_has_prefix(path, "/dev/std") ||
           g_str_has_prefix(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

mode_t file_mode_for_copy(const struct stat *input)
{
    /* The group's bits are dropped with the others': the copy may belong to another group. */
    return input->st_mode & S_IROTH ? FILE_MODE_PUBLIC : FILE_MODE_PRIVATE;
}

struct file_writer file_begin(const char *path)
{
    return file_begin_with_mode(path, FILE_MODE_PUBLIC);
}

struct file_writer file_begin_with_mode(const char *path, mode_t mode)
{
    struct file_writer writer = { 0 };
    struct stat replaced;
    g_autofree char *resolved = realpath(path, NULL);

    if (strcmp(path, "-") == 0) {
        writer = (struct file_writer){ .stream = stdout, .path = g_strdup("standard output") };
    } else if (file_is_written_directly(path)) {
        writer = (struct file_writer){ .stream = fopen(path, "ae"), .path = g_strdup(path) };
    } else {
        /* Replace what a symbolic link points to, not the link. */
        writer.path = g_strdup(resolved ? resolved : path);
        writer.temporary_path = g_strconcat(writer.path, ".XXXXXX", NULL);
        if (stat(path, &replaced) == 0)
            mode &= replaced.st_mode | S_IRWXU;

        int fd = g_mkstemp_full(writer.temporary_path, O_WRONLY | O_CLOEXEC, (int)mode);

        writer.stream = fd < 0 ? NULL : fdopen(fd, "w");
    }
    if (!writer.stream) {
        writer.error = errno;
        writer.stream = fopen("/dev/null", "we");
        g_clear_pointer(&writer.temporary_path, g_free);
    }
    return writer;
}

static void note_failure(struct file_writer *writer, bool failed)
{
    if (failed && !writer->error)
        writer->error = errno ? errno : EIO;
}

void file_write(struct file_writer *writer, const void *bytes, size_t size_bytes)
{
    note_failure(writer, fwrite(bytes, 1, size_bytes, writer->stream) != size_bytes ||
                             fflush(writer->stream) != 0);
}

int file_commit(struct file_writer *writer)
{
    g_autofree char *path = writer->path, *temporary_path = writer->temporary_path;

    note_failure(writer, fflush(writer->stream) != 0 || ferror(writer->stream));
    clearerr(writer->stream);
    note_failure(writer, writer->stream != stdout && fclose(writer->stream) != 0);
    note_failure(writer, temporary_path && !writer->error && rename(temporary_path, path) != 0);
    if (!writer->error)
        return 0;
    if (temporary_path)
        unlink(temporary_path);
    if (writer->error == EPIPE)
        return EXIT_SIGNAL + SIGPIPE;
    notice("cannot write %s: %s", path, strerror(writer->error));
    return EXIT_RINGSIDE;
}

/* The same for all names of one file, whether or not it exists yet. */
static char *identify(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    struct stat status = { 0 };

    if (stat(path, &status) == 0)
        return g_strdup_printf("%lu:%lu", status.st_dev, status.st_ino);
    if (stat(folder, &status) == 0)
        return g_strdup_printf("%lu:%lu/%s", status.st_dev, status.st_ino, name);
    return g_strdup(path);
}

/* From a file's identity to the name of the input that it is, or to NULL for an output. */
static GHashTable *claims(void)
{
    static GHashTable *table;

    if (!table)
        table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return table;
}

void file_claim_input(const char *path)
{
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        g_hash_table_insert(claims(), identify(path), g_strdup(path));
}

void file_claim_output(const char *path)
{
    bool is_stdout = strcmp(path, "-") == 0;

    if (!is_stdout && file_is_written_directly(path))
        return;

    char *identity = is_stdout ? g_strdup(path) : identify(path);
    const char *input = g_hash_table_lookup(claims(), identity);

    if (input)
        fail("writing %s would overwrite the input %s; name another file", path, input);
    if (!g_hash_table_insert(claims(), identity, NULL))
        fail("two outputs would go to %s; give each a file of its own", path);
    if (is_stdout)
        return;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        fail("cannot write %s: it is a folder; name a file", path);

    struct file_writer trial = file_begin(path);

    if (!trial.temporary_path)
        fail("cannot write %s: %s", path, strerror(trial.error));
    fclose(trial.stream);
    unlink(trial.temporary_path);
    g_free(trial.path);
    g_free(trial.temporary_path);
}

bool file_is_claimed(const char *path)
{
    g_autofree char *identity = identify(path);

    return g_hash_table_contains(claims(), identity);
}
