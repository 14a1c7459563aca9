/* A message is copied and checked before it is used: a guest in ring 0 can write anything. */
#include "host/machine/link.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/plan.h"
#include "host/base/fail.h"
#include "host/base/file.h"

struct link_end link_create(GBytes *plan, struct link_server server, bool is_log_kept)
{
    size_t room_bytes =
        server.answer ? PLAN_MAX_BYTES : align_up(g_bytes_get_size(plan), LARGE_PAGE_BYTES);
    struct link_end end = {
        .descriptor = file_in_memory(plan, LINK_PLAN_OFFSET),
        .size_bytes = LINK_PLAN_OFFSET + room_bytes,
        .server = server,
        .is_log_kept = is_log_kept,
        .boot_id = MAX(g_random_int(), RECORD_BOOT_SERVING + 1),
    };

    if (ftruncate(end.descriptor, (off_t)end.size_bytes) != 0 ||
        (end.shared = mmap(NULL, end.size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, end.descriptor,
                           0)) == MAP_FAILED)
        fail("cannot make memory to share with QEMU: %s", strerror(errno));
    end.shared->plan_room_bytes = room_bytes;
    end.shared->wants_summary = is_log_kept;
    return end;
}

void link_destroy(struct link_end *end)
{
    munmap(end->shared, end->size_bytes);
    close(end->descriptor);
}

static void add_record(struct link_end *end, enum record_type type, const void *fields,
                       GString *log)
{
    const struct record_job *job = fields;
    char line[RECORD_MAX_BYTES];

    if (type == RECORD_job && !job->sibling)
        end->job = job->job;
    g_string_append_len(log, line,
                        (gssize)record_line(line, end->boot_id, end->sequence++, type, fields));
}

static void add_data(struct link_end *end, const struct record_data *whole, GString *log)
{
    struct record_data part = *whole;

    for (size_t done = 0; done < whole->data.size_bytes; done += RECORD_DATA_BYTES) {
        part.at = whole->at + done;
        part.data = (struct record_bytes){ whole->data.bytes + done,
                                           MIN(whole->data.size_bytes - done, RECORD_DATA_BYTES) };
        add_record(end, RECORD_data, &part, log);
    }
}

static void add_text(const char *text, size_t length, GString *log)
{
    for (size_t i = 0; i < length; i++)
        g_string_append_len(log, text[i] == '\n' ? "\r\n" : text + i, text[i] == '\n' ? 2 : 1);
}

static void pass_output(struct link_end *end, const struct link_output *output, size_t size_bytes,
                        GString *log)
{
    bool is_stderr = output->is_stderr;
    uint64_t *passed_bytes = &end->output_bytes[is_stderr];
    const struct record_data data = {
        .job = end->job,
        .stream = is_stderr ? "stderr" : "stdout",
        .at = *passed_bytes,
        .data = { output->bytes, size_bytes },
    };

    if (end->server.pass)
        end->server.pass(end->server.relay, is_stderr, output->bytes, size_bytes);
    if (end->is_log_kept)
        add_data(end, &data, log);
    *passed_bytes += size_bytes;
}

/* Returns false if the answer has yet to come. */
static bool answer(struct link_end *end, uint64_t question)
{
    uint8_t *plan = (uint8_t *)end->shared + LINK_PLAN_OFFSET;

    return !end->server.answer || end->server.answer(end->server.supply, plan, question);
}

/* NULL if there is none. */
static const struct link_message *next_message(const struct link_end *end)
{
    uint64_t waiting_bytes = __atomic_load_n(&end->shared->written, __ATOMIC_ACQUIRE) - end->taken;

    if (!waiting_bytes || waiting_bytes > 2 * LINK_RING_BYTES)
        return NULL;
    return (const void *)&end->shared->ring[end->taken % LINK_RING_BYTES];
}

bool link_has_output(const struct link_end *end)
{
    const struct link_message *message = next_message(end);

    return message && message->kind == LINK_OUTPUT;
}

bool link_take(struct link_end *end, GString *log)
{
    static uint64_t body[LINK_MESSAGE_MAX_BYTES / sizeof(uint64_t)];
    const struct link_message *shared = next_message(end);

    if (!shared)
        return false;

    struct link_message message = *shared;

    message.size_bytes = MIN(message.size_bytes, sizeof(body) - sizeof(message));
    memcpy(body, shared->body, message.size_bytes);
    if (message.kind == LINK_TEXT)
        add_text((char *)body, message.size_bytes, log);
    else if (message.kind == LINK_QUESTION)
        end->is_awaited = !answer(end, *body);
    else if (message.kind == LINK_OUTPUT && message.size_bytes >= sizeof(struct link_output))
        pass_output(end, (void *)body, message.size_bytes - sizeof(struct link_output), log);
    else if (message.kind >= RECORD_UNKNOWN ||
             !record_raise(body, message.size_bytes, message.kind))
        end->sequence++; /* the log shows it as lost */
    else if (message.kind == RECORD_data)
        add_data(end, (void *)body, log);
    else
        add_record(end, message.kind, body, log);
    if (end->is_awaited)
        return false;
    end->taken = link_next(end->taken, message.size_bytes);
    __atomic_store_n(&end->shared->taken, end->taken, __ATOMIC_RELEASE);
    return true;
}
