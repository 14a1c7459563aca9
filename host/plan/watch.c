/*
 * The job's `watching` comes back in the log, for host/decode/found.c. It has:
 *
 *   tallies     for each event that the translator counts, its enum tally
 *   patterns    for each of --region, the numbers of the functions that it matches
 *   functions   their names. These two grow as the job is given more files
 */
#include "host/plan/watch.h"

#include "abi/regions.h"
#include "host/base/fail.h"
#include "host/base/json.h"
#include "host/events/events.h"
#include "host/plan/translation.h"
#include "host/profile/match.h"
#include "host/profile/object.h"
#include "lib/executable.h"

/* A name keeps its number in all files and jobs. */
static GHashTable *function_numbers;

void watch_add(struct job *job, uint32_t flags)
{
    job->settings.engine = ENGINE_TRANSLATED;
    job->settings.flags |= flags;
    if (job->about->watching)
        return;

    json_t *tallies = json_object();

    for (size_t i = 0; i < job->events->len; i++) {
        const struct event *event = job->events->pdata[i];
        unsigned tally = translation_tally(event, SETUP_DEFAULT_CPU);

        if (tally)
            json_object_set_new(tallies, event->name, json_integer(tally - 1));
    }
    job->about->watching = json_pack("{so s{} s[]}", "tallies", tallies, "patterns", "functions");
}

void watch_add_functions(struct job *job, const struct options *options)
{
    const GPtrArray *patterns = options->functions;

    if (options->step || options->sibling || job->settings.flags & JOB_SCATTER)
        fail("--region counts by translation, so it does not go with --step, --sibling or a "
             "sampled profile");
    watch_add(job, JOB_FUNCTIONS);
    for (size_t i = 0; i < patterns->len; i++)
        json_object_set_new(json_object_get(job->about->watching, "patterns"),
                            result_text(patterns->pdata[i]), json_array());
}

static uint32_t number_function(json_t *watching, const char *name)
{
    json_t *names = json_object_get(watching, "functions");
    void *number;

    if (g_hash_table_lookup_extended(function_numbers, name, NULL, &number))
        return GPOINTER_TO_UINT(number);
    if (json_array_size(names) == REGION_FUNCTIONS_MAX)
        fail("--region matches over %d functions; give a narrower pattern", REGION_FUNCTIONS_MAX);
    g_hash_table_insert(function_numbers, (char *)name, GSIZE_TO_POINTER(json_array_size(names)));
    json_array_append_new(names, json_string(name));
    return json_array_size(names) - 1;
}

static bool matches(const char *pattern, const char *name)
{
    const struct profile_scope scope = { .name = name };

    if (match_scope(&scope, pattern) != MATCH_NONE)
        return true;
    if (!strpbrk(pattern, "*?"))
        return false;

    g_autofree char *without_types = g_strndup(name, strcspn(name, "("));

    return g_pattern_match_simple(pattern, name) || g_pattern_match_simple(pattern, without_types);
}

/* Returns false if the address is in no code of the file. */
static bool find_offset(const struct executable *program, uint64_t vaddr, uint32_t *offset)
{
    for (size_t i = 0; i < program->segment_count; i++) {
        const struct executable_segment *segment = &program->segments[i];

        if (segment->executable && vaddr - segment->vaddr < segment->file_bytes) {
            *offset = segment->file_offset + (vaddr - segment->vaddr);
            return true;
        }
    }
    return false;
}

static void add_if_chosen(GArray *table, json_t *watching, const char *symbol, uint32_t offset)
{
    /* The compiler's copies and parts of a function count as that function. */
    const char *name = match_stable_name(object_demangle(symbol));

    name = profile_format("%.*s", (int)strcspn(name, "@"), name);
    FOR_EACH_MEMBER (pattern, numbers, watching, "patterns") {
        if (!matches(pattern, name))
            continue;

        struct region_function function = { offset, number_function(watching, name) };

        json_array_append_new(numbers, json_integer(function.number));
        g_array_append_val(table, function);
    }
}

static int by_offset(const void *a, const void *b)
{
    const struct region_function *one = a, *other = b;

    return (one->offset > other->offset) - (one->offset < other->offset);
}

static GBytes *make_table(json_t *watching, const struct job_file *file)
{
    struct executable program;
    size_t size_bytes;
    const void *bytes = g_bytes_get_data(file->bytes, &size_bytes);
    struct object *object = file->host_path && !executable_parse(&program, bytes, size_bytes)
                                ? object_open(file->host_path, NULL)
                                : NULL;

    if (!object)
        return NULL;

    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(struct region_function));
    Dwfl_Module *module = object_module(object);

    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr vaddr;
        GElf_Word section;
        const char *symbol =
            dwfl_module_getsym_info(module, i, &entry, &vaddr, &section, NULL, NULL);
        uint32_t offset;

        /* An STT_GNU_IFUNC, such as memcpy, names only the code that chooses the real function. */
        if (symbol && section != SHN_UNDEF && GELF_ST_TYPE(entry.st_info) == STT_FUNC &&
            find_offset(&program, vaddr, &offset))
            add_if_chosen(table, watching, symbol, offset);
    }
    object_free(object);
    g_array_sort(table, by_offset);
    return table->len ? g_bytes_new(table->data, table->len * sizeof(struct region_function))
                      : NULL;
}

GBytes *watch_function_table(const struct job *job, const struct job_file *file)
{
    static GHashTable *tables;

    if (!file->bytes || !S_ISREG(file->mode) || !(job->settings.flags & JOB_FUNCTIONS))
        return NULL;
    if (!tables) {
        tables = g_hash_table_new(NULL, NULL);
        function_numbers = g_hash_table_new(NULL, NULL);
    }
    if (!g_hash_table_contains(tables, file->bytes))
        g_hash_table_insert(tables, file->bytes, make_table(job->about->watching, file));
    return g_hash_table_lookup(tables, file->bytes);
}
