/* Looks a name up in each source in turn, and says what is wrong with one that is in none. */
#include "host/events/names.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/events/intel_db.h"
#include "host/events/libpfm.h"
#include "host/events/suggest.h"

struct event_names {
    struct intel_db *db; /* NULL without --event-db */
    GPtrArray *all;      /* every name, once a suggestion has needed them */
};

/* Each list of names has a blank on both sides of every word. */
static const char *const software_names[] = {
    [SOFTWARE_CLOCK] = " task-clock cpu-clock ",
    [SOFTWARE_SWITCHES] = " context-switches cs ",
    [SOFTWARE_OTHER_CLOCK] = " duration_time user_time system_time ",
    [SOFTWARE_MIGRATIONS] = " cpu-migrations migrations ",
    [SOFTWARE_MAJOR_FAULTS] = " major-faults ",
    [SOFTWARE_OF_LINUX] = " alignment-faults emulation-faults cgroup-switches dummy bpf-output ",
    [SOFTWARE_SYSCALLS] = " syscalls ",
    [SOFTWARE_PAGE_FAULTS] = " page-faults faults minor-faults ",
    [SOFTWARE_PEAK_MEMORY] = " peak-memory ",
    [SOFTWARE_IDLE_TIME] = " idle-time ",
};

/* Names that perf has and Ringside cannot. */
static const struct {
    const char *names;
    const char *why;
} refusals[] = {
    { " topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound topdown-total-slots"
      " topdown-recovery-bubbles ",
      "is a figure that Linux works out; use --topdown" },
    { " mem-loads mem-stores ", "needs PEBS, which Ringside does not use; count loads or stores" },
    { " sched syscalls raw_syscalls irq irq_vectors kmem block net signal timer power kvm tlb"
      " exceptions ext4 vmscan workqueue task probe ",
      "is a tracepoint of Linux, and the program runs without Linux; leave it out" },
    { " mem ", "is a breakpoint, and Ringside counts only the core's events" },
};

struct event_names *event_names_open(const char *event_db_dir, GError **error)
{
    struct intel_db *db = event_db_dir ? intel_db_open(event_db_dir, error) : NULL;

    if (event_db_dir && !db)
        return NULL;

    struct event_names *names = g_new0(struct event_names, 1);

    names->db = db;
    return names;
}

void event_names_close(struct event_names *names)
{
    if (names && names->db)
        intel_db_close(names->db);
    if (names && names->all)
        g_ptr_array_unref(names->all);
    g_free(names);
}

bool event_names_each(struct event_names *names, const struct cpu_identity *cpu,
                      event_visitor *visit, void *context, GError **error)
{
    if (names->db && !intel_db_each(names->db, cpu, visit, context, error))
        return false;
    for (size_t i = 0; i < cpu_model_count; i++)
        if (!cpu || cpu_model_find(cpu) == &cpu_models[i])
            libpfm_each(&cpu_models[i], visit, context);
    return true;
}

bool event_names_add_metrics(struct event_names *names, json_t *definitions, GError **error)
{
    return !names->db || intel_db_add_metrics(names->db, definitions, error);
}

struct collection {
    GPtrArray *names;
    GHashTable *seen;
};

static void collect(const char *name, const char *about G_GNUC_UNUSED, void *context)
{
    struct collection *collection = context;

    if (g_hash_table_add(collection->seen, g_ascii_strdown(name, -1)))
        g_ptr_array_add(collection->names, g_strdup(name));
}

static const GPtrArray *all_names(struct event_names *names)
{
    if (!names->all) {
        g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        struct collection collection = { g_ptr_array_new_with_free_func(g_free), seen };

        builtin_each(collect, &collection);
        event_names_each(names, NULL, collect, &collection, NULL);
        names->all = collection.names;
    }
    return names->all;
}

/* Whether the part of `name` before any colon is in the list. */
static bool is_listed(const char *list, const char *name)
{
    g_autofree char *first = g_ascii_strdown(name, (gssize)strcspn(name, ":"));
    g_autofree char *word = g_strconcat(" ", first, " ", NULL);

    return !strchr(first, ' ') && strstr(list, word);
}

unsigned event_names_software(const char *name)
{
    for (unsigned i = SOFTWARE_CLOCK; !strchr(name, ':') && i < ARRAY_LEN(software_names); i++)
        if (is_listed(software_names[i], name))
            return i;
    return 0;
}

static bool reject_unknown(struct event_names *names, const char *name, GError **error)
{
    for (size_t i = 0; i < ARRAY_LEN(refusals); i++)
        if (is_listed(refusals[i].names, name))
            return reject(error, "'%s' %s", name, refusals[i].why);

    g_autofree char *similar = event_suggest(name, all_names(names));

    if (similar)
        return reject(error, "unknown event '%s'; did you mean %s?", name, similar);
    return reject(error, "unknown event '%s'; 'ringside events' lists the names%s", name,
                  names->db ? "" : ", and --event-db adds those of newer Intel CPUs");
}

static bool look_up(struct event_names *names, const char *name, GArray *drafts, GError **error)
{
    if (builtin_knows(name)) {
        builtin_lookup(name, drafts);
        return true;
    }
    if (names->db && !intel_db_lookup(names->db, name, drafts, error))
        return false;

    /* libpfm4 would read a comma or blank as the end of the name. */
    const char *complaint = strpbrk(name, ", \t") ? NULL : libpfm_lookup(name, drafts);

    if (drafts->len)
        return true;
    return complaint ? reject(error, "event '%s': %s", name, complaint)
                     : reject_unknown(names, name, error);
}

GArray *event_names_encode(struct event_names *names, const char *name,
                           const struct event_request *request, GError **error)
{
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(struct event_draft));

    if (!look_up(names, name, drafts, error))
        return NULL;

    GArray *encodings = event_encode(drafts, request);

    /* As with perf, a name that is real but cannot be counted is absent, not an error. */
    if (!encodings->len)
        g_array_append_val(encodings, (struct event_encoding){ .variant_count = 1 });
    return encodings;
}
