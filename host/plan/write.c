/* Lays jobs out as a plan: the header, the data, then the tables. */
#include <string.h>

#include "host/base/fail.h"
#include "host/events/events.h"
#include "host/plan/inventory.h"
#include "host/plan/layout.h"
#include "host/plan/profile.h"
#include "lib/crc32.h"
#include "lib/executable.h"

struct writer {
    GByteArray *plan;
    GArray *jobs, *events, *encodings, *msrs, *words, *strings;
    GHashTable *string_offsets;
    GHashTable *shared; /* from bytes or an event list that is written already to its span */
    GHashTable *shared_files;
    struct plan_span input_stream; /* its first piece, which is empty; all jobs share the chain */
};

static struct plan_span put_data(void *context, const void *bytes, size_t size_bytes)
{
    static const uint8_t padding[PAGE_BYTES];
    GByteArray *plan = ((struct writer *)context)->plan;
    uint64_t alignment = layout_alignment(size_bytes);
    struct plan_span span = { align_up(plan->len, alignment), size_bytes };

    if (span.first + align_up(size_bytes, alignment) > PLAN_MAX_BYTES)
        fail("the plan is over its limit of %lu GiB; give the program less", PLAN_MAX_BYTES / GIB);
    g_byte_array_append(plan, padding, span.first - plan->len);
    g_byte_array_append(plan, bytes, size_bytes);
    g_byte_array_append(plan, padding, -size_bytes % alignment);
    return span;
}

static struct plan_span put_table(struct writer *writer, GArray *table)
{
    struct plan_span span =
        put_data(writer, table->data, table->len * g_array_get_element_size(table));

    span.count = table->len;
    g_array_unref(table);
    return span;
}

static struct plan_span share(struct writer *writer, const void *key, struct plan_span span)
{
    g_hash_table_insert(writer->shared, (void *)key, g_memdup2(&span, sizeof(span)));
    return span;
}

static struct plan_span put_bytes(struct writer *writer, GBytes *bytes)
{
    const struct plan_span *known = g_hash_table_lookup(writer->shared, bytes);

    if (known || !bytes)
        return known ? *known : (struct plan_span){ 0 };
    return share(writer, bytes,
                 put_data(writer, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
}

static uint32_t put_string(struct writer *writer, const char *text)
{
    void *offset;

    if (!g_hash_table_lookup_extended(writer->string_offsets, text, NULL, &offset)) {
        offset = GUINT_TO_POINTER(writer->strings->len);
        g_hash_table_insert(writer->string_offsets, g_strdup(text), offset);
        g_array_append_vals(writer->strings, text, strlen(text) + 1);
    }
    return GPOINTER_TO_UINT(offset);
}

static struct plan_span put_words(struct writer *writer, const GPtrArray *words)
{
    for (size_t i = 0; i < words->len; i++) {
        uint32_t string = put_string(writer, words->pdata[i]);

        g_array_append_val(writer->words, string);
    }
    return (struct plan_span){ writer->words->len - words->len, words->len };
}

static struct plan_span append(GArray *table, const GArray *entries)
{
    g_array_append_vals(table, entries->data, entries->len);
    return (struct plan_span){ table->len - entries->len, entries->len };
}

static struct plan_span put_events(struct writer *writer, const GPtrArray *events)
{
    const struct plan_span *known = g_hash_table_lookup(writer->shared, events);

    if (known)
        return *known;
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = events->pdata[i];
        struct plan_event entry = { put_string(writer, event->name), event->flags, event->group,
                                    append(writer->encodings, event->encodings), event->tally };

        if (strlen(event->name) > PLAN_NAME_MAX)
            fail("the event '%s' is over the limit of %d bytes; give it a name= term", event->name,
                 PLAN_NAME_MAX);
        g_array_append_val(writer->events, entry);
    }
    return share(writer, events,
                 (struct plan_span){ writer->events->len - events->len, events->len });
}

static uint32_t put_files(struct writer *writer, const struct job *job)
{
    const struct layout layout = { job, put_data, writer, writer->shared_files };
    struct job_file *root = job->files->list->pdata[0];
    struct plan_file entry = layout_file(&layout, root);

    return root->entry_offset = put_data(writer, &entry, sizeof(entry)).first;
}

static bool is_loadable(const struct job_file *file)
{
    struct executable object;

    return file->bytes && S_ISREG(file->mode) &&
           executable_parse(&object, g_bytes_get_data(file->bytes, NULL),
                            g_bytes_get_size(file->bytes)) == ERR_OK;
}

/* By its checksum, a file is known to be the one that ran before its symbols are used. */
static json_t *describe_code(const struct job *job, bool at_start)
{
    json_t *code = json_object();

    for (size_t i = 0; !(job->settings.flags & JOB_BUILT_IN && !job->settings.period_events) &&
                       i < job->files->list->len;
         i++) {
        const struct job_file *file = job->files->list->pdata[i];
        g_autofree char *index = g_strdup_printf("%zu", i);

        if (file->is_code == at_start && is_loadable(file)) {
            g_autofree char *uri = g_filename_to_uri(file->host_path, NULL, NULL);

            json_object_set_new(code, index,
                                json_pack("[sI]", uri,
                                          (json_int_t)crc32_of(g_bytes_get_data(file->bytes, NULL),
                                                               g_bytes_get_size(file->bytes))));
            if (job->settings.flags & (JOB_PROFILE | JOB_SCATTER))
                profile_describe_file(json_object_get(code, index), file->bytes);
        }
    }
    return code;
}

char *plan_describe_supplied(const struct job *job, struct job_result *more)
{
    more->files = inventory_describe(job->files);
    more->private_inputs = job_is_private(job);
    more->watching = json_incref(job->about->watching);

    json_auto_t *supplied = json_pack("{so so}", "job", SHAPE_TO_JSON(job_result, more, FOR_PLAN),
                                      "later_code", describe_code(job, false));

    return json_dumps(supplied, JSON_COMPACT);
}

static struct plan_span put_input(struct writer *writer, const struct job *job)
{
    static const struct plan_input_piece empty;

    if (!(job->settings.flags & JOB_INPUT_STREAM))
        return put_bytes(writer, job->input);
    if (!writer->input_stream.first)
        writer->input_stream = put_data(writer, &empty, sizeof(empty));
    return writer->input_stream;
}

static struct plan_span put_about(struct writer *writer, const struct job *job)
{
    /* A job that asks is described when it is over, so its files are hashed while it runs. */
    if (!(job->settings.flags & (JOB_ASKS | JOB_BUILT_IN))) {
        job->about->files = inventory_describe(job->files);
        job->about->private_inputs = job_is_private(job);
        if (job->input && g_bytes_get_size(job->input))
            job->about->stdin = inventory_describe_bytes(job->input);
    }

    json_t *about =
        json_pack("{so so so}", "job", SHAPE_TO_JSON(job_result, job->about, FOR_PLAN), "code",
                  describe_code(job, true), "later_code", describe_code(job, false));
    g_autofree char *text = json_dumps(about, JSON_COMPACT);

    json_decref(about);
    return put_data(writer, text, strlen(text));
}

static void put_job(struct writer *writer, const struct job *job)
{
    struct plan_job entry = job->settings;
    g_autofree char *name = g_strndup(job->name, PLAN_NAME_MAX);

    if (plan_job_conflict(&entry))
        fail("%s", plan_job_conflict(&entry));
    entry.name_string = put_string(writer, name);
    entry.program_string = put_string(writer, job->program.path);
    entry.above_string = put_string(writer, job->files->above ? job->files->above->path : "");
    entry.arguments = put_words(writer, job->arguments);
    entry.environment = put_words(writer, job->environment);
    entry.events = put_events(writer, job->events);
    entry.root_offset = put_files(writer, job);
    entry.msrs = append(writer->msrs, job->msrs);
    entry.input_data = put_input(writer, job);
    entry.virtual_cpuid_data = put_bytes(writer, job->virtual_cpuid);
    entry.about_data = put_about(writer, job);
    g_array_append_val(writer->jobs, entry);
}

#define TABLE(type) g_array_new(FALSE, FALSE, sizeof(type))

GBytes *plan_write(const GPtrArray *jobs, const char *command)
{
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) shared_files = g_hash_table_new(NULL, NULL);
    struct writer writer = {
        g_byte_array_new(),
        TABLE(struct plan_job),
        TABLE(struct plan_event),
        TABLE(struct event_encoding),
        TABLE(struct plan_msr),
        TABLE(uint32_t),
        TABLE(char),
        strings,
        shared,
        shared_files,
        { 0 },
    };
    struct plan_header header = { .version = PLAN_VERSION };
    const size_t checked_from = offsetof(struct plan_header, size_bytes);
    struct plan plan;

    if (jobs->len > PLAN_JOBS_MAX)
        fail("%u jobs are over the limit of %d in one plan; split them", jobs->len, PLAN_JOBS_MAX);
    memcpy(header.magic, PLAN_MAGIC, sizeof(header.magic));
    put_data(&writer, &header, sizeof(header));
    header.command_string = put_string(&writer, command);
    for (size_t i = 0; i < jobs->len; i++)
        put_job(&writer, jobs->pdata[i]);
    header.jobs = put_table(&writer, writer.jobs);
    header.events = put_table(&writer, writer.events);
    header.encodings = put_table(&writer, writer.encodings);
    header.msrs = put_table(&writer, writer.msrs);
    header.words = put_table(&writer, writer.words);
    header.strings = put_table(&writer, writer.strings);
    header.size_bytes = writer.plan->len;
    memcpy(writer.plan->data, &header, sizeof(header));
    header.crc = crc32_of(writer.plan->data + checked_from, header.size_bytes - checked_from);
    memcpy(writer.plan->data, &header, sizeof(header));

    enum err err = plan_open(&plan, writer.plan->data, writer.plan->len, NULL);

    if (err)
        fail("%s", err_text(err));
    return g_byte_array_free_to_bytes(writer.plan);
}
