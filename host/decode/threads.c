/* Reads `thread` records. Each has pairs of numbers: an event, and the thread's count of it. */
#include "host/decode/threads.h"

#include "host/decode/join.h"
#include "host/result/field.h"

/* A process is named after its first thread. One that has no record had not ended. */
static void list_processes(const struct job_decoding *decoding)
{
    g_autoptr(GHashTable) endings = g_hash_table_new(g_int64_hash, g_int64_equal);

    FOR_EACH_RECORD (process, decoding->log->others)
        g_hash_table_insert(endings, (void *)&process->pid, (void *)process);

    /* Logs of 0.2.0 have no such records, and in a damaged one any may be lost. */
    if (!g_hash_table_size(endings) || decoding->log->damaged)
        return;
    FOR_EACH_RECORD (thread, decoding->log->others) {
        if (thread->run || thread->tid != thread->pid)
            continue;

        const struct record_process *ending = g_hash_table_lookup(endings, &thread->pid);
        json_t *process = json_pack("{so so}", "pid", decode_number(thread->pid), "name",
                                    decode_text(thread->name));

        if (ending && ending->signal)
            json_object_set_new(process, "signal", decode_number(ending->signal));
        else if (ending)
            json_object_set_new(process, "exit_code", decode_number(ending->exit_code));
        decode_append(decoding->job, "processes", process);
    }
}

void threads_list(const struct job_decoding *decoding)
{
    FOR_EACH_RECORD (thread, decoding->log->others)
        if (!thread->run)
            decode_append(decoding->job, "threads",
                          json_pack("{so so so s{}}", "pid", decode_number(thread->pid), "tid",
                                    decode_number(thread->tid), "name", decode_text(thread->name),
                                    "counts"));
    list_processes(decoding);
}

static uint64_t count_of(const struct record_thread *thread, uint64_t event)
{
    int64_t pair[2];

    for (size_t at = 0, i = 0, used;
         (used = record_get_varint(thread->data.bytes + at, thread->data.size_bytes - at,
                                   &pair[i % 2]));
         at += used, i++)
        if (i % 2 && (uint64_t)pair[0] == event)
            return pair[1];
    return 0;
}

void threads_split(const struct job_decoding *decoding, const struct record_event *event,
                   const struct record_count *record)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree char *name = g_utf8_make_valid(event->name, -1);
    uint64_t sum = 0;
    bool alike = true;

    FOR_EACH_RECORD (thread, decoding->log->others) {
        if (thread->run != record->run)
            continue;

        const json_t *listed = field_item(decoding->job, "threads", values->len);
        uint64_t value = count_of(thread, event->event);

        alike &= listed && (uint64_t)field_integer(listed, "tid") == thread->tid;
        sum += value;
        g_array_append_val(values, value);
    }
    alike &= values->len == field_size(decoding->job, "threads") && sum == record->value.value;
    FOR_EACH_ITEM (thread, decoding->job, "threads")
        json_object_set_new(
            json_object_get(thread, "counts"), name,
            alike ? json_pack("{so so so*}", "value",
                              decode_number(g_array_index(values, uint64_t, thread_index)),
                              "source", decode_text(event->source), "disturbed",
                              record->disturbed.value ? json_true() : NULL)
                  : join_absent(decoding->log->damaged
                                    ? RECORD_LOST
                                    : "the run that it is from had other threads than the first"));
}
