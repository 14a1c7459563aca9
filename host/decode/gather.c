/* Puts records in sequence, drops repeats, and files each under its job and run. */
#include "host/decode/gather.h"

#include <lz4.h>
#include <string.h>

#include "abi/profile.h"
#include "abi/regions.h"
#include "abi/stack.h"
#include "host/decode/notes.h"
#include "lib/lz4.h"

#define COUNT_KEY_EVENT_BITS 32

static const struct record_job lost_job = { .name = "", .cpu = UINT32_MAX, .refusal = "" };

static void append(struct stream *stream, const struct record_data *data)
{
    stream->broken |= data->at != stream->bytes->len;
    if (!stream->broken)
        g_string_append_len(stream->bytes, (const char *)data->data.bytes,
                            (gssize)data->data.size_bytes);
}

static struct stream new_stream(void)
{
    return (struct stream){ g_string_new(NULL), false };
}

static void free_run(void *pointer)
{
    struct run_log *run = pointer;

    g_ptr_array_unref(run->others);
    g_hash_table_unref(run->counts);
    g_string_free(run->note_text.bytes, TRUE);
    g_string_free(run->profile.bytes, TRUE);
    g_string_free(run->stack.bytes, TRUE);
    g_string_free(run->regions.bytes, TRUE);
    json_decref(run->notes);
    g_free(run);
}

static void free_job(void *pointer)
{
    struct job_log *job = pointer;

    for (size_t i = 0; i < job->output->len; i++)
        g_string_free(g_array_index(job->output, struct output_log, i).bytes, TRUE);
    for (size_t i = 0; i < job->files->len; i++) {
        g_string_free(g_array_index(job->files, struct file_log, i).path.bytes, TRUE);
        g_string_free(g_array_index(job->files, struct file_log, i).contents.bytes, TRUE);
    }
    g_array_unref(job->output);
    g_array_unref(job->files);
    g_ptr_array_unref(job->others);
    g_ptr_array_unref(job->runs);
    g_string_free(job->about_text.bytes, TRUE);
    g_string_free(job->supplied_text.bytes, TRUE);
    g_string_free(job->perf_map.bytes, TRUE);
    json_decref(job->about);
    SHAPE_FREE(job_result, job->planned);
    g_free(job);
}

void gather_free(struct boot_log *log)
{
    g_ptr_array_unref(log->header);
    g_ptr_array_unref(log->jobs);
    g_free(log);
}

/* At most two jobs, a sibling and its partner, are open at a time. */
static struct job_log *job_of(struct boot_log *log, const struct record *record)
{
    uint64_t id = record->fields[0];

    for (size_t back = 1; back <= MIN(log->jobs->len, 2); back++)
        if (((struct job_log *)log->jobs->pdata[log->jobs->len - back])->id == id)
            return log->jobs->pdata[log->jobs->len - back];

    struct job_log *job = g_new(struct job_log, 1);

    *job = (struct job_log){
        .id = id,
        .record = &lost_job,
        .damaged = record->type != RECORD_job,
        .others = g_ptr_array_new(),
        .runs = g_ptr_array_new_with_free_func(free_run),
        .about_text = new_stream(),
        .supplied_text = new_stream(),
        .perf_map = new_stream(),
        .output = g_array_new(FALSE, FALSE, sizeof(struct output_log)),
        .files = g_array_new(FALSE, FALSE, sizeof(struct file_log)),
    };
    g_ptr_array_add(log->jobs, job);
    return job;
}

static struct run_log *run_of(struct job_log *job, uint64_t number)
{
    if (!job->runs->len || job->last_run != number) {
        struct run_log *run = g_new(struct run_log, 1);

        *run = (struct run_log){
            .others = g_ptr_array_new(),
            .counts = g_hash_table_new(NULL, NULL),
            .note_text = new_stream(),
            .profile = new_stream(),
            .stack = new_stream(),
            .regions = new_stream(),
        };
        g_ptr_array_add(job->runs, run);
        job->last_run = number;
    }
    return job->runs->pdata[job->runs->len - 1];
}

static void *count_key(uint64_t region, uint64_t event)
{
    return GSIZE_TO_POINTER(region << COUNT_KEY_EVENT_BITS ^ event);
}

const struct record_count *gather_count(const struct run_log *run, int64_t region, uint64_t event)
{
    return g_hash_table_lookup(run->counts, count_key(region, event));
}

const void *gather_next(const GPtrArray *records, enum record_type type, size_t *index)
{
    while (*index < records->len) {
        const struct record *record = records->pdata[(*index)++];

        if (record->type == type)
            return record->fields;
    }
    return NULL;
}

static void add_output(struct job_log *job, bool is_stderr, const struct record_data *data)
{
    GArray *output = job->output;

    if (data->at != job->output_bytes[is_stderr])
        return; /* what comes after a gap would pass for what followed */
    if (!output->len ||
        g_array_index(output, struct output_log, output->len - 1).is_stderr != is_stderr)
        g_array_append_val(output, ((struct output_log){ is_stderr, g_string_new(NULL) }));
    g_string_append_len(g_array_index(output, struct output_log, output->len - 1).bytes,
                        (const char *)data->data.bytes, (gssize)data->data.size_bytes);
    job->output_bytes[is_stderr] += data->data.size_bytes;
}

static void add_data(struct job_log *job, const struct record_data *data)
{
    const char *stream = data->stream;
    struct file_log *file =
        job->files->len ? &g_array_index(job->files, struct file_log, job->files->len - 1) : NULL;

    if (strcmp(stream, "stdout") == 0 || strcmp(stream, "stderr") == 0)
        add_output(job, strcmp(stream, "stderr") == 0, data);
    else if (strcmp(stream, "about") == 0)
        append(&job->about_text, data);
    else if (strcmp(stream, "supplied") == 0)
        append(&job->supplied_text, data);
    else if (strcmp(stream, PERF_MAP_STREAM) == 0)
        append(&job->perf_map, data);
    else if (strcmp(stream, "notes") == 0)
        append(&run_of(job, data->run)->note_text, data);
    else if (strcmp(stream, PROFILE_STREAM) == 0)
        append(&run_of(job, data->run)->profile, data);
    else if (strcmp(stream, STACK_STREAM) == 0)
        append(&run_of(job, data->run)->stack, data);
    else if (strcmp(stream, REGIONS_STREAM) == 0)
        append(&run_of(job, data->run)->regions, data);
    else if (file && (strcmp(stream, "path") == 0 || strcmp(stream, "file") == 0))
        append(*stream == 'p' ? &file->path : &file->contents, data);
}

static void add_to_job(struct job_log *job, struct record *record)
{
    const void *fields = record->fields;
    const struct record_count *count = fields;

    /* A run's records have its number after the job's. */
    if (record->type == RECORD_samples || record->type == RECORD_turn ||
        record->type == RECORD_branches || record->type == RECORD_region)
        g_ptr_array_add(run_of(job, record->fields[1])->others, record);
    else if (record->type == RECORD_count)
        g_hash_table_insert(run_of(job, count->run)->counts, count_key(count->region, count->event),
                            record->fields);
    else if (record->type == RECORD_run)
        run_of(job, record->fields[1])->record = fields;
    else if (record->type == RECORD_stop)
        run_of(job, record->fields[1])->stop = fields;
    else if (record->type == RECORD_sampling)
        run_of(job, record->fields[1])->sampling = fields;
    else if (record->type == RECORD_file)
        g_array_append_val(job->files, ((struct file_log){ fields, new_stream(), new_stream() }));
    else if (record->type == RECORD_job)
        job->record = fields;
    else
        g_ptr_array_add(job->others, record);
    job->started |= record->type == RECORD_job;
    job->done |= record->type == RECORD_done;
}

static void parse_streams(struct job_log *job)
{
    json_auto_t *supplied = json_loads(job->supplied_text.bytes->str, 0, NULL);

    job->about = json_loadb(job->about_text.bytes->str, job->about_text.bytes->len, 0, NULL);
    json_object_update_recursive(job->about, supplied);
    job->planned = SHAPE_FROM_JSON(job_result, json_object_get(job->about, "job"), FOR_PLAN, NULL);
    if (!job->planned)
        job->planned = SHAPE_NEW(job_result);
    for (size_t i = 0; i < job->runs->len; i++) {
        struct run_log *run = job->runs->pdata[i];

        run->notes = notes_parse(run->note_text.bytes->str);
    }
}

static void damage_open_jobs(struct boot_log *log)
{
    for (size_t back = 1; back <= MIN(log->jobs->len, 2); back++) {
        struct job_log *job = log->jobs->pdata[log->jobs->len - back];

        job->damaged |= !job->done;

        /* What follows the gap may belong to another file. */
        if (job->files->len && !job->done) {
            struct file_log *file =
                &g_array_index(job->files, struct file_log, job->files->len - 1);

            file->path.broken = file->contents.broken = true;
        }
    }
}

/*
 * `window` has the bytes of the records just before, to which a `packed` one refers. Returns false
 * if it refers to others.
 */
static bool unpack_data(struct record_data *data, const struct record *record, GByteArray *window)
{
    memcpy(data, record->fields, sizeof(*data));
    if (window->len > 4 * LZ4_WINDOW_BYTES)
        g_byte_array_remove_range(window, 0, window->len - LZ4_WINDOW_BYTES);
    if (record->type == RECORD_packed) {
        static char bytes[LZ4_TAKEN_BYTES];
        int size_bytes = LZ4_decompress_safe_usingDict((const char *)data->data.bytes, bytes,
                                                       (int)data->data.size_bytes, sizeof(bytes),
                                                       (char *)window->data, (int)window->len);

        if (size_bytes < 0)
            return false;
        data->data = (struct record_bytes){ (uint8_t *)bytes, size_bytes };
    }
    g_byte_array_append(window, data->data.bytes, data->data.size_bytes);
    return true;
}

static int compare_records(gconstpointer a, gconstpointer b)
{
    const struct record *first = *(struct record *const *)a, *second = *(struct record *const *)b;

    return (first->sequence > second->sequence) - (first->sequence < second->sequence);
}

struct boot_log *gather_boot(struct boot *boot)
{
    struct boot_log *log = g_new(struct boot_log, 1);
    g_autoptr(GByteArray) window = g_byte_array_new();
    uint64_t expected = 0;

    *log = (struct boot_log){ g_ptr_array_new(), g_ptr_array_new_with_free_func(free_job), 0, 0,
                              boot->ended };
    g_ptr_array_sort(boot->records, compare_records);

    struct record **records = (struct record **)boot->records->pdata;

    for (size_t i = 0, next; i < boot->records->len; i = next) {
        struct record *record = records[i];
        bool conflict = false,
             is_data = record->type == RECORD_data || record->type == RECORD_packed;
        struct record_data data;

        for (next = i; next < boot->records->len && records[next]->sequence == record->sequence;)
            conflict |= records[next++]->crc != record->crc;
        log->conflicts += conflict;
        if (record->sequence != expected)
            g_byte_array_set_size(window, 0);
        if (conflict || record->is_malformed || (is_data && !unpack_data(&data, record, window)))
            continue;
        if (record->sequence != expected)
            damage_open_jobs(log);
        log->lost_records += record->sequence - expected;
        expected = record->sequence + UINT64_C(1);
        if (record->type < RECORD_job)
            g_ptr_array_add(log->header, record);
        else if (is_data)
            add_data(job_of(log, record), &data);
        else if (record->type != RECORD_UNKNOWN)
            add_to_job(job_of(log, record), record);
    }
    damage_open_jobs(log);
    for (size_t i = 0; i < log->jobs->len; i++)
        parse_streams(log->jobs->pdata[i]);
    return log;
}
