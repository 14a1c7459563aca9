/* Serial bytes go to disk before they are parsed, so that nothing can lose them. */
#include "host/machine/capture.h"

#include <signal.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/text.h"

#define READ_BYTES        65536
#define PROGRESS_AFTER_US 700000
#define PROGRESS_EVERY_US 200000
#define CLEAR_LINE        "\r\033[K"

static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

static void observe(void *context, const struct boot *boot, const struct record *record)
{
    struct capture *capture = context;

    capture->ready = !boot && record->type == RECORD_ready;
    if (capture->ready)
        capture->answer = *(const struct record_ready *)record->fields;
    if (!boot)
        return;
    capture->latest = boot;
    if (record->type == RECORD_job && capture->announcement) {
        if (capture->shows_progress && capture->shown_us)
            fputs(CLEAR_LINE, stderr);
        notice("%s", g_steal_pointer(&capture->announcement));
    }
    if (record->type == RECORD_job) {
        g_free(capture->job_name);
        capture->job_name = text_printable(((const struct record_job *)record->fields)->name);
    }
}

void capture_start(struct capture *capture, struct file_writer *saved, bool shows_progress)
{
    struct sigaction action = { .sa_handler = catch_signal };
    int64_t now = g_get_monotonic_time();

    *capture = (struct capture){
        .reader = log_reader_new(),
        .saved = saved,
        .shows_progress = shows_progress && isatty(STDERR_FILENO),
        .start_us = now,
        .heard_us = now,
    };
    capture->reader->observe = observe;
    capture->reader->context = capture;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, NULL);
}

void capture_feed(struct capture *capture, const void *bytes, size_t size_bytes)
{
    if (capture->saved)
        file_write(capture->saved, bytes, size_bytes);
    log_reader_feed(capture->reader, bytes, size_bytes);
    capture->heard_us = g_get_monotonic_time();
}

ssize_t capture_read(struct capture *capture, int descriptor)
{
    char bytes[READ_BYTES];
    ssize_t size_bytes = read(descriptor, bytes, sizeof(bytes));

    if (size_bytes > 0)
        capture_feed(capture, bytes, size_bytes);
    return size_bytes;
}

static void show_progress(struct capture *capture, const char *activity, int64_t now)
{
    g_autofree char *size = g_format_size(capture->reader->total_bytes);

    fprintf(stderr, CLEAR_LINE "%s%.40s, %d s, %s received", capture->job_name ? "running " : "",
            capture->job_name ? capture->job_name : activity,
            (int)((now - capture->start_us) / G_USEC_PER_SEC), size);
    capture->shown_us = now;
}

bool capture_goes_on(struct capture *capture, const char *activity, uint64_t silence_ms)
{
    int64_t now = g_get_monotonic_time();

    if (capture->shows_progress && now - capture->start_us > PROGRESS_AFTER_US &&
        now - capture->shown_us > PROGRESS_EVERY_US)
        show_progress(capture, activity, now);

    bool is_silent = (uint64_t)(now - capture->heard_us) > silence_ms * 1000;

    if (caught_signal)
        capture->trouble = g_strdup("it was interrupted");
    else if (is_silent && capture->awaits_input)
        capture->trouble = g_strdup_printf("the program waited %g s for standard input; give "
                                           "--stdin /dev/null, or raise --wait",
                                           (double)silence_ms / 1000);
    else if (is_silent)
        capture->trouble = g_strdup_printf(
            "the machine was silent for %g s; --wait sets that limit", (double)silence_ms / 1000);
    return !capture->trouble;
}

void capture_end_progress(struct capture *capture)
{
    if (capture->shows_progress && capture->shown_us)
        fputs(CLEAR_LINE, stderr);
    capture->shows_progress = false;
}

void capture_forget(struct capture *capture)
{
    log_reader_forget(capture->reader);
    capture->latest = NULL;
    g_clear_pointer(&capture->job_name, g_free);
}

void capture_stop(struct capture *capture)
{
    capture_end_progress(capture);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        signal(signals[i], SIG_DFL);
}

int capture_signal(void)
{
    return caught_signal;
}
