/* ringside report and ringside listen: results from a machine that Ringside did not start. */
#include <errno.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/base/text.h"
#include "host/commands/commands.h"
#include "host/commands/deliver.h"
#include "host/machine/serial.h"
#include "host/machine/volume.h"

#define GROUPS                                                                                     \
    (OPTIONS_OUTPUT | OPTIONS_CHECKS | OPTIONS_DECODING | OPTIONS_ONE_REGION |                     \
     OPTIONS_PROFILE_VIEWS)
#define WAIT_LIMIT_MS (30 * 60 * 1000) /* a server can take long to boot */
#define SNIFF_BYTES   256
#define CHUNK_BYTES   65536

/* A log may start with noise that holds a brace, but not with JSON's quoted keys. */
static bool looks_like_json(const GString *bytes)
{
    g_autofree char *start = text_decode(bytes->str, MIN(bytes->len, SNIFF_BYTES));

    return g_regex_match_simple("^\\s*{\\s*[\"}]", start, 0, 0) || strstr(start, "\"format\":");
}

/* Appends the file's next bytes. Returns false if there are none. */
static bool read_more(FILE *file, const char *path, GString *bytes)
{
    char chunk[CHUNK_BYTES];
    size_t size_bytes = file ? fread(chunk, 1, sizeof(chunk), file) : 0;

    if (!file || ferror(file))
        fail("cannot read %s: %s", path, strerror(errno));
    g_string_append_len(bytes, chunk, (gssize)size_bytes);
    return size_bytes;
}

static int run_report(struct options *options, char **paths)
{
    struct delivery delivery = { .options = options };
    struct stat status;

    if (!paths[0] || paths[1])
        fail("name one log or JSON result: ringside report FILE");

    if (g_file_test(paths[0], G_FILE_TEST_IS_DIR))
        paths[0] = volume_log_in_folder(paths[0]);

    GString *bytes = g_string_new(NULL);
    FILE *file = strcmp(paths[0], "-") == 0 ? stdin : fopen(paths[0], "re");

    if (!read_more(file, paths[0], bytes))
        fail("%s is empty; check %s", paths[0],
             g_str_has_suffix(paths[0], ".json") ? "that the command which wrote it succeeded"
             : g_str_has_suffix(paths[0], VOLUME_LOG_NAME)
                 ? "what the screen said at the end of the boot"
                 : "the port and the cable that it was captured from");

    delivery.is_private = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                          file_mode_for_copy(&status) != FILE_MODE_PUBLIC;

    /* A result that is written again over itself loses nothing. */
    if (!looks_like_json(bytes) || options->one_region || g_strcmp0(options->json, paths[0]) != 0)
        file_claim_input(paths[0]);
    if (looks_like_json(bytes) && (options->fetch || options->program_output))
        fail("%s is a result, which holds no output or files; use the log", paths[0]);
    deliver_prepare(options);
    if (looks_like_json(bytes)) {
        while (read_more(file, paths[0], bytes))
            continue;
        return deliver_result(&delivery, result_read_json(paths[0], g_string_free_to_bytes(bytes)),
                              NULL);
    }

    struct capture capture = { .reader = log_reader_new() };
    g_autoptr(GBytes) saved = file == stdin ? NULL : volume_read_log(paths[0]);

    if (saved) {
        log_reader_feed(capture.reader, g_bytes_get_data(saved, NULL), g_bytes_get_size(saved));
        return deliver_capture(&delivery, &capture);
    }
    do
        log_reader_feed(capture.reader, bytes->str, bytes->len);
    while (read_more(file, paths[0], g_string_truncate(bytes, 0)));
    return deliver_capture(&delivery, &capture);
}

const struct command command_report = {
    .name = "report",
    .summary = "decode a serial log, or show a JSON result again",
    .usage = "[OPTION...] FILE",
    .about = "Decodes a log, or shows a JSON result again. FILE may also be a stick that was "
             "booted, or the folder where it is mounted. - is standard input.",
    .example = "ringside report serial.log --json result.json",
    .groups = GROUPS,
    .run = run_report,
};

static int run_listen(struct options *options, char **devices)
{
    struct capture capture;

    if (!devices[0] || devices[1])
        fail("name one serial port: ringside listen /dev/ttyUSB0");

    struct serial_port port = serial_open(devices[0], options->baud);
    uint64_t wait_ms = options->wait_ms ? options->wait_ms : WAIT_LIMIT_MS;

    /* A boot on real hardware is too dear to lose. */
    if (!options->log) {
        g_autoptr(GDateTime) now = g_date_time_new_now_local();

        options->log = g_date_time_format(now, "ringside-%Y%m%d-%H%M%S.log");
    }
    deliver_prepare(options);
    if (!options->quiet)
        notice("listening on %s at %lu baud, and saving to %s", devices[0], port.baud,
               options->log);
    capture_start(&capture, deliver_open_log(options), !options->quiet);
    serial_capture(&port, &capture, wait_ms);
    capture_stop(&capture);
    return deliver_capture(&(struct delivery){ .options = options }, &capture);
}

const struct command command_listen = {
    .name = "listen",
    .summary = "capture from a serial port and report",
    .usage = "[OPTION...] DEVICE",
    .about = "Captures one boot from a serial port, saves its log, and reports it.",
    .example = "ringside listen /dev/ttyUSB0 --log serial.log",
    .groups = GROUPS | OPTIONS_SERIAL,
    .run = run_listen,
};
