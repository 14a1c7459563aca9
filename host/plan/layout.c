/* Children go before their folder, so that each entry is complete when it is written. */
#include "host/plan/layout.h"

#include <string.h>

#include "host/plan/profile.h"
#include "host/plan/watch.h"

static struct plan_span put_bytes(const struct layout *layout, GBytes *bytes)
{
    struct plan_span span = { GPOINTER_TO_UINT(g_hash_table_lookup(layout->shared, bytes)),
                              g_bytes_get_size(bytes) };

    if (!span.first) {
        span = layout->put(layout->context, g_bytes_get_data(bytes, NULL), span.count);
        g_hash_table_insert(layout->shared, bytes, GUINT_TO_POINTER(span.first));
    }
    return span;
}

static int compare_files(gconstpointer a, gconstpointer b)
{
    return strcmp((*(struct job_file *const *)a)->name, (*(struct job_file *const *)b)->name);
}

static struct plan_span put_children(const struct layout *layout, GPtrArray *children)
{
    g_autofree struct plan_file *entries = g_new(struct plan_file, children->len);
    g_autoptr(GString) names = g_string_new(NULL);

    g_ptr_array_sort(children, compare_files);
    for (size_t i = 0; i < children->len; i++) {
        struct job_file *child = children->pdata[i];

        entries[i] = layout_file(layout, child);
        entries[i].name_offset = names->len;
        entries[i].name_length = strlen(child->name);
        g_string_append(names, child->name);
    }

    uint32_t names_offset = layout->put(layout->context, names->str, names->len).first;

    for (size_t i = 0; i < children->len; i++)
        entries[i].name_offset += names_offset;

    uint32_t first = layout->put(layout->context, entries, children->len * sizeof(*entries)).first;

    for (size_t i = 0; i < children->len; i++)
        ((struct job_file *)children->pdata[i])->entry_offset = first + i * sizeof(*entries);
    return (struct plan_span){ first, children->len };
}

/* Whether the program would not have found a name that the folder lacks on the host either. */
static bool is_conclusive(const struct job_files *files, const struct job_file *folder)
{
    if (!folder->is_whole || folder->has_fifo)
        return false;

    /* A trial run must report the lookups that its image will, which has fewer names. */
    if (files->is_on_demand)
        return files->has_all;
    return path_is_of_system(folder->path);
}

struct plan_file layout_file(const struct layout *layout, struct job_file *file)
{
    bool is_absent =
        file->children ? file->reach && !file->is_whole && !file->children->len : !file->bytes;
    GBytes *unwind_table = S_ISREG(file->mode) ? profile_unwind_table(layout->job, file) : NULL;
    GBytes *functions = watch_function_table(layout->job, file);

    return (struct plan_file){
        .flags = (is_absent ? PLAN_FILE_ABSENT : 0) | (file->is_mount ? PLAN_FILE_MOUNT : 0) |
                 (file->is_whole ? PLAN_FILE_WHOLE : 0) | (file->is_hidden ? PLAN_FILE_HIDDEN : 0) |
                 (is_conclusive(layout->job->files, file) ? PLAN_FILE_CONCLUSIVE : 0),
        .mode = file->mode,
        .data = is_absent        ? (struct plan_span){ 0 }
                : file->children ? put_children(layout, file->children)
                                 : put_bytes(layout, file->bytes),
        .unwind_data = unwind_table ? put_bytes(layout, unwind_table) : (struct plan_span){ 0 },
        .functions_data = functions ? put_bytes(layout, functions) : (struct plan_span){ 0 },
        .modified_ns = file->modified_ns,
        .size_bytes = file->size_bytes,
        .number = file->number,
    };
}
