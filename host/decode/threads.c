/* Reads `thread` records. Each has pairs of numbers: an event, and the thread's count of it. */
#include "host/decode/threads.h"

#include "host/decode/join.h"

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
        struct job_process *process = SHAPE_NEW(job_process);

        process->pid = (int64_t)thread->pid;
        process->name = result_text(thread->name);
        if (ending && ending->signal)
            process->signal = (int64_t)ending->signal;
        else if (ending)
            process->exit_code = SOME(ending->exit_code);
        list_add(&decoding->job->processes, process);
    }
}

void threads_list(const struct job_decoding *decoding)
{
    FOR_EACH_RECORD (thread, decoding->log->others) {
        if (thread->run)
            continue;

        struct job_thread *listed = SHAPE_NEW(job_thread);

        listed->pid = (int64_t)thread->pid;
        listed->tid = (int64_t)thread->tid;
        listed->name = result_text(thread->name);
        list_add(&decoding->job->threads, listed);
    }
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
    const struct job_thread_list *threads = &decoding->job->threads;
    const char *reason = decoding->log->damaged
                             ? RECORD_LOST
                             : "the run that it is from had other threads than the first";
    uint64_t sum = 0;
    bool alike = true;

    FOR_EACH_RECORD (thread, decoding->log->others) {
        if (thread->run != record->run)
            continue;

        uint64_t value = count_of(thread, event->event);

        alike &=
            values->len < threads->len && (uint64_t)threads->at[values->len]->tid == thread->tid;
        sum += value;
        g_array_append_val(values, value);
    }
    alike &= values->len == threads->len && sum == record->value.value;
    FOR_EACH (thread, *threads) {
        struct count *count = count_absent(event->name, alike ? "" : reason);

        if (alike) {
            count->value = amount_whole(g_array_index(values, int64_t, thread_index));
            count->source = result_text(event->source);
            count->disturbed = record->disturbed.value;
        }
        decode_convert_energy(count, event);
        map_put(count, &thread->counts, count);
    }
}
