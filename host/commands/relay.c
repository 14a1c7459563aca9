/*
 * Output for a regular file is spooled. The program may look into that file's folder, and only at
 * the end is it known whether the output is whole, and how private.
 */
#include "host/commands/relay.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"

static struct file_writer begin_spool(void)
{
    g_autoptr(GError) error = NULL;
    char *path;
    int descriptor = g_file_open_tmp("ringside-XXXXXX", &path, &error);

    if (descriptor < 0)
        fail("%s", error->message);
    unlink(path);
    return (struct file_writer){ .stream = fdopen(descriptor, "w+"), .path = path };
}

struct relay relay_start(const char *path)
{
    struct relay relay = {
        .is_spooled = path && !file_is_written_directly(path),
        .sums = { g_checksum_new(G_CHECKSUM_SHA256), g_checksum_new(G_CHECKSUM_SHA256) },
    };

    if (path)
        relay.out = relay.is_spooled ? begin_spool() : file_begin(path);
    return relay;
}

void relay_pass(void *context, bool is_stderr, const void *bytes, size_t size_bytes)
{
    struct relay *relay = context;

    g_checksum_update(relay->sums[is_stderr], bytes, (gssize)size_bytes);
    if (relay->kept && !is_stderr)
        g_string_append_len(relay->kept, bytes, (gssize)size_bytes);
    if (is_stderr || !relay->out.stream)
        fwrite(bytes, 1, size_bytes, stderr);
    else if (!relay->out.error)
        file_write(&relay->out, bytes, size_bytes);
}

void relay_describe(const struct relay *relay, struct result *result)
{
    FOR_EACH (job, result->jobs) {
        if (job->sibling || !*job->stdout_sha256)
            continue;
        job->stdout_sha256 = result_text(g_checksum_get_string(relay->sums[0]));
        job->stderr_sha256 = result_text(g_checksum_get_string(relay->sums[1]));
    }
}

void relay_copy_spool(struct relay *relay, struct file_writer *file)
{
    FILE *spool = relay->out.stream;
    char bytes[BUFSIZ];

    rewind(spool);
    for (size_t size_bytes; (size_bytes = fread(bytes, 1, sizeof(bytes), spool));)
        file_write(file, bytes, size_bytes);
    if (!file->error)
        file->error = ferror(spool) && !relay->out.error ? EIO : relay->out.error;
    fclose(spool);
    g_free(relay->out.path);
}
