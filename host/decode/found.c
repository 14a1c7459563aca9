/* The stream comes from ring 3, so no number in it is trusted. host/plan/watch.c has `watching`. */
#include "host/decode/found.h"

#include "host/base/json.h"
#include "host/profile/stream.h"

#define COUNT_MAX (INT64_MAX / 4)

/* CodSpeed's libraries give their version by dumping a part. */
#define METADATA_PREFIX "Metadata: "

struct cursor {
    const uint8_t *next, *end;
    bool is_broken;
};

static uint64_t take(struct cursor *cursor)
{
    int64_t number = 0;
    size_t used = record_get_varint(cursor->next, cursor->end - cursor->next, &number);

    cursor->next += used;
    cursor->is_broken |= !used || number < 0 || number > COUNT_MAX;
    return cursor->is_broken ? 0 : number;
}

static bool take_entry(struct cursor *cursor, struct found_entry *entry)
{
    uint64_t *heading[] = { &entry->kind,   &entry->image, &entry->thread_id,
                            &entry->number, &entry->calls, &entry->flags };

    *entry = (struct found_entry){ 0 };
    for (size_t i = 0; i < ARRAY_LEN(heading); i++)
        *heading[i] = take(cursor);
    for (uint64_t tally = 0, count = take(cursor); tally < count && !cursor->is_broken; tally++) {
        int64_t value = (int64_t)take(cursor);

        if (tally < TALLY_COUNT)
            entry->counts[tally] = value;
    }

    uint64_t length = take(cursor);

    if (cursor->is_broken || length > (uint64_t)(cursor->end - cursor->next))
        return false;

    g_autofree char *name = g_strndup((const char *)cursor->next, length);

    entry->name = result_text(name);
    cursor->next += length;
    return true;
}

GArray *found_read(const uint8_t *bytes, size_t size_bytes)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct found_entry));
    struct cursor cursor = { bytes, bytes + size_bytes, false };

    for (struct found_entry entry; take_entry(&cursor, &entry);)
        g_array_append_val(entries, entry);
    return entries;
}

/* All the entries of one name. */
struct sum {
    struct found_entry total;
    struct region *region;
};

struct finder {
    const struct job_result *job;
    GPtrArray *sums;
    GHashTable *benchmarks, *functions; /* their sums, by name */
    GHashTable *unnamed;                /* how many parts have been named after each thread */
};

/* A part that the program did not name takes its thread's name, and a number if need be. */
static const char *make_up_name(struct finder *finder, const struct found_entry *entry)
{
    const struct job_result *job = finder->job;
    const char *base = job->name;

    FOR_EACH (thread, job->threads)
        if ((uint64_t)thread->tid == entry->thread_id)
            base = thread->name;

    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(finder->unnamed, base)) + 1;

    g_hash_table_insert(finder->unnamed, (char *)base, GSIZE_TO_POINTER(number));
    return number == 1 ? base : result_format("%s, part %zu", base, number);
}

/* NULL if the entry is no region. */
static const char *name_of(struct finder *finder, const struct found_entry *entry)
{
    if (entry->kind == REGION_FUNCTION)
        return json_string_value(field_item(finder->job->watching, "functions", entry->number));
    if (entry->kind > REGION_FUNCTION || g_str_has_prefix(entry->name, METADATA_PREFIX))
        return NULL;
    return *entry->name ? entry->name : make_up_name(finder, entry);
}

static void add_entry(struct finder *finder, const struct found_entry *entry)
{
    const char *name = name_of(finder, entry);
    bool is_function = entry->kind == REGION_FUNCTION;
    GHashTable *table = is_function ? finder->functions : finder->benchmarks;
    struct sum *sum = name ? g_hash_table_lookup(table, name) : NULL;

    if (!name)
        return;
    if (!sum) {
        sum = g_new0(struct sum, 1);
        sum->region = SHAPE_NEW(region);
        sum->region->name = result_text(name);
        sum->region->harness = is_function ? "" : HARNESS_VALGRIND;
        g_hash_table_insert(table, (char *)sum->region->name, sum);
        g_ptr_array_add(finder->sums, sum);
    }
    sum->total.calls = MIN(sum->total.calls + entry->calls, COUNT_MAX);
    sum->total.flags |= entry->flags;
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        sum->total.counts[tally] = MIN(sum->total.counts[tally] + entry->counts[tally], COUNT_MAX);
    if (!is_function)
        list_add(&sum->region->intervals, stream_interval_key(entry->image, entry->number));
}

/* TALLY_COUNT if the translator does not count it. The parts of the cost are added unasked. */
static uint64_t find_tally(const struct job_result *job, const char *event)
{
    const json_t *tally = field_member(job->watching, "tallies", event);

    if (json_is_integer(tally))
        return MIN((uint64_t)json_integer_value(tally), TALLY_COUNT);
    for (size_t i = 0; i < MODEL_EVENT_COUNT; i++)
        if (text_is(event, model_events[i].name))
            return TALLY_MODELLED + i;
    return TALLY_COUNT;
}

/* Returns why the region has no count of the event, or NULL. */
static const char *why_absent(const struct sum *sum, const struct count *whole, uint64_t tally)
{
    if (!count_has_value(whole))
        return whole->reason;
    if (tally == TALLY_COUNT)
        return "it is counted only for the whole job";
    if (sum->total.flags & REGION_LOST_TRACK)
        return "the function switched stacks, as a coroutine does, so its end is not known";
    if (sum->total.flags & REGION_UNSIMULATED && tally >= TALLY_MODELLED)
        return "it began before the model was on";
    if (sum->total.flags & REGION_LONG_NAME)
        return "its name is over the limit of " G_STRINGIFY(REGION_NAME_MAX_BYTES) " bytes";
    return NULL;
}

/* A function has the sum of its calls, and a benchmark the mean of its parts. */
static void add_region(struct job_result *job, const struct sum *sum)
{
    struct region *region = sum->region;
    int64_t parts = *region->harness ? (int64_t)MAX(sum->total.calls, 1) : 1;

    region->calls = SOME(sum->total.calls);
    FOR_EACH (whole, job->counts) {
        uint64_t tally = find_tally(job, whole->name);
        const char *reason = why_absent(sum, whole, tally);
        struct count *count = count_absent(whole->name, reason ?: "");

        if (!reason) {
            count->value = amount_whole((sum->total.counts[tally] + parts / 2) / parts);
            count->source = whole->source;
            count->scope = whole->scope;
        }
        map_put(count, &region->counts, count);
    }
    list_add(&job->regions, region);
}

void found_decode(struct job_result *job, const struct job_log *log)
{
    /* A damaged log may have lost some of a region's entries. */
    if (!job->watching || !log->runs->len || log->damaged)
        return;

    const GString *stream = ((const struct run_log *)log->runs->pdata[0])->regions.bytes;
    g_autoptr(GArray) entries = found_read((const uint8_t *)stream->str, stream->len);
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) benchmarks = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unnamed = g_hash_table_new(g_str_hash, g_str_equal);
    struct finder finder = { job, sums, benchmarks, functions, unnamed };

    for (size_t i = 0; i < entries->len; i++)
        add_entry(&finder, &g_array_index(entries, struct found_entry, i));
    for (size_t i = 0; i < sums->len; i++)
        add_region(job, sums->pdata[i]);
}

static bool any_was_called(const struct job_result *job, const json_t *numbers, GHashTable *regions)
{
    const json_t *number;
    size_t i;

    json_array_foreach (numbers, i, number) {
        const char *name =
            json_string_value(field_item(job->watching, "functions", json_integer_value(number)));

        if (name && g_hash_table_contains(regions, name))
            return true;
    }
    return false;
}

void found_check_patterns(struct result *result)
{
    FOR_EACH (job, result->jobs) {
        if (!job_exited(job))
            continue;

        g_autoptr(GHashTable) regions = g_hash_table_new(g_str_hash, g_str_equal);

        FOR_EACH (region, job->regions)
            g_hash_table_add(regions, (char *)region->name);
        FOR_EACH_MEMBER (pattern, numbers, job->watching, "patterns") {
            if (!json_array_size(numbers))
                result_add_problem(result, region_matches_nothing, pattern);
            else if (!any_was_called(job, numbers, regions))
                result_add_problem(result, region_never_called, pattern);
        }
    }
}
