/* Nothing is taken from the command's standard input unless the program reads it. */
#include "host/plan/input.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/plan/files.h"

#define PIECE_BYTES (64 * KIB)
#define WHOLE_MAX_BYTES                                                                            \
    GIB /* a larger file is a stream, so that it costs nothing until it is read */
#define MOMENT_MS 10
#define PAUSE_US  (INT64_C(3) * G_USEC_PER_SEC) /* the writer may be waiting for an answer */

/* From where the descriptor stands, which it leaves so. */
static GBytes *read_rest_of_file(const struct stat *status)
{
    off_t start = CLAMP(lseek(STDIN_FILENO, 0, SEEK_CUR), 0, status->st_size);
    size_t size_bytes = status->st_size - start, done = 0;
    char *bytes = g_malloc(size_bytes + 1);

    for (ssize_t got = 1; got && done < size_bytes; done += got) {
        got = pread(STDIN_FILENO, bytes + done, size_bytes - done, start + (off_t)done);
        if (got < 0)
            fail("cannot read standard input: %s; give --stdin FILE", strerror(errno));
    }
    return g_bytes_new_take(bytes, done);
}

static struct input open_own(void)
{
    struct stat status, null;

    if (fstat(STDIN_FILENO, &status) != 0 ||
        (S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 &&
         status.st_rdev == null.st_rdev))
        return (struct input){ .bytes = g_bytes_new(NULL, 0) };

    /* The kernel's files have no size until they are read. */
    if (S_ISREG(status.st_mode) && status.st_size && (uint64_t)status.st_size <= WHOLE_MAX_BYTES)
        return (struct input){ .bytes = read_rest_of_file(&status) };
    return (struct input){ .is_stream = true };
}

struct input input_open(const struct options *options)
{
    static struct input input;
    const char *path =
        options->input && strcmp(options->input, "-") != 0 ? options->input : "/dev/stdin";
    struct stat status;

    if (!options->input && (!options->runs_command || options_job_travels(options)))
        return (struct input){ 0 };
    if (input.bytes || input.is_stream)
        return input;
    input = options->input ? (struct input){ .bytes = job_files_read_input(path) } : open_own();
    input.is_private = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                       file_mode_for_copy(&status) != FILE_MODE_PUBLIC;
    file_claim_input(path);
    return input;
}

bool input_read_piece(struct input_piece *piece)
{
    struct pollfd arrival = { STDIN_FILENO, POLLIN, 0 };
    uint8_t bytes[PIECE_BYTES];

    if (poll(&arrival, 1, MOMENT_MS) <= 0) {
        piece->is_cut = piece->bytes->len && g_get_monotonic_time() - piece->heard_us > PAUSE_US;
        return piece->is_cut;
    }

    ssize_t got = read(STDIN_FILENO, bytes, PIECE_BYTES - piece->bytes->len);

    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    if (got < 0)
        fail("cannot read standard input: %s; give --stdin FILE", strerror(errno));
    g_byte_array_append(piece->bytes, bytes, got);
    piece->heard_us = g_get_monotonic_time();
    piece->is_last = !got;
    return piece->is_last || piece->bytes->len == PIECE_BYTES || isatty(STDIN_FILENO);
}
