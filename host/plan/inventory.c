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

static struct input_file *describe(const struct job_files *files, const struct job_file *file)
{
    bool is_under = files->here && is_under_working_folder(files, file);
    const char *inside = is_under ? file->host_path + strlen(files->here) : NULL;
    struct input_file *described = inventory_describe_bytes(file->bytes);

    described->path = result_text(inside ? inside + (*inside == '/') : file->host_path);
    described->name =
        !is_under && file->typed_path ? result_text(file->typed_path) : described->path;
    described->role = role_of(files, file);
    return described;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct input_file *const *)a)->name, (*(struct input_file *const *)b)->name);
}

struct input_file *inventory_describe_bytes(GBytes *bytes)
{
    struct input_file *described = SHAPE_NEW(input_file);

    described->size_bytes = (int64_t)g_bytes_get_size(bytes);
    described->sha256 = result_text(inventory_sha256(bytes));
    return described;
}

struct input_file_list inventory_describe(const struct job_files *files)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    struct input_file_list list = { 0 };

    for (size_t i = 0; i < files->list->len; i++) {
        const struct job_file *file = files->list->pdata[i];

        /* The job may have one file of the host's at two paths. */
        if (S_ISREG(file->mode) && file->bytes && g_hash_table_add(listed, file->host_path))
            list_add(&list, describe(files, file));
    }
    if (list.len)
        qsort(list.at, list.len, sizeof(struct input_file *), compare_names);
    return list;
}
