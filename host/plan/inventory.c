/* Each file is hashed once, however many jobs share it. */
#include "host/plan/inventory.h"

#include <string.h>

struct digest {
    GBytes *bytes;
    char *sha256; /* set once, by whichever thread comes first */
};

static void work_out(void *pointer, void *unused)
{
    struct digest *digest = pointer;

    (void)unused;
    if (g_once_init_enter(&digest->sha256))
        g_once_init_leave(&digest->sha256,
                          g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, digest->bytes));
}

static struct digest *digest_of(GBytes *bytes)
{
    static GHashTable *digests;
    static GThreadPool *hasher;

    if (!digests) {
        digests = g_hash_table_new(NULL, NULL);
        hasher = g_thread_pool_new(work_out, NULL, 1, FALSE, NULL);
    }

    struct digest *digest = g_hash_table_lookup(digests, bytes);

    if (!digest) {
        digest = g_new(struct digest, 1);
        *digest = (struct digest){ g_bytes_ref(bytes), NULL };
        g_hash_table_insert(digests, bytes, digest);
        g_thread_pool_push(hasher, digest, NULL);
    }
    return digest;
}

void inventory_prepare(GBytes *bytes)
{
    digest_of(bytes);
}

const char *inventory_sha256(GBytes *bytes)
{
    struct digest *digest = digest_of(bytes);

    work_out(digest, NULL);
    return digest->sha256;
}

static bool is_under_working_folder(const struct job_files *files, const struct job_file *file)
{
    return files->is_in_checkout ? path_is_within(file->host_path, files->here)
                                 : path_is_within(file->path, PLAN_WORKING_DIRECTORY) &&
                                       path_is_within(file->host_path, files->here ?: "/");
}

static const char *role_of(const struct job_files *files, const struct job_file *file)
{
    if (file->is_code || file->uses & PLAN_USE_RUN)
        return "code";
    return path_is_of_system(file->host_path) && !is_under_working_folder(files, file) ? "system"
                                                                                       : "input";
}

static json_t *describe(const struct job_files *files, const struct job_file *file)
{
    bool is_under = files->here && is_under_working_folder(files, file);
    const char *inside = is_under ? file->host_path + strlen(files->here) : NULL;
    g_autofree char *path =
        g_utf8_make_valid(inside ? inside + (*inside == '/') : file->host_path, -1);
    g_autofree char *name =
        !is_under && file->typed_path ? g_utf8_make_valid(file->typed_path, -1) : g_strdup(path);

    return json_pack("{ss sI ss ss ss}", "path", path, "size_bytes", (json_int_t)file->size_bytes,
                     "sha256", inventory_sha256(file->bytes), "role", role_of(files, file), "name",
                     name);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(json_string_value(json_object_get(*(json_t *const *)a, "name")),
                  json_string_value(json_object_get(*(json_t *const *)b, "name")));
}

json_t *inventory_describe(const struct job_files *files)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    json_t *list = json_array();

    for (size_t i = 0; i < files->list->len; i++) {
        const struct job_file *file = files->list->pdata[i];

        /* The job may have one file of the host's at two paths. */
        if (S_ISREG(file->mode) && file->bytes && g_hash_table_add(listed, file->host_path))
            g_ptr_array_add(items, describe(files, file));
    }
    g_ptr_array_sort(items, compare_names);
    for (size_t i = 0; i < items->len; i++)
        json_array_append_new(list, items->pdata[i]);
    return list;
}
