/*
 * The job asks only by an entry's number, and a link is only text that it follows itself, so it can
 * reach nothing but what is entered here.
 */
#include "host/plan/supply.h"

#include <stdlib.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/plan/layout.h"

#define PUBLIC_FOLDER (S_IROTH | S_IXOTH)

static bool is_public(uint32_t mode)
{
    return S_ISDIR(mode) ? (mode & PUBLIC_FOLDER) == PUBLIC_FOLDER : mode & S_IROTH;
}

static void open_folder(struct job_files *files, const char *path, enum reach reach)
{
    struct job_file *folder = job_files_find(files, path);

    if (folder && (reach == REACH_ALL || is_public(folder->mode)))
        folder->reach = MAX(folder->reach, reach);
}

/* A folder is entered whole or not at all, so one that has something in it already is listed now.
 */
static void settle(struct job_files *files, struct job_file *folder, bool is_wanted)
{
    if (folder->reach && (is_wanted || folder->children->len))
        job_files_list(files, folder);
    for (size_t i = 0; i < folder->children->len; i++) {
        struct job_file *child = folder->children->pdata[i];
        g_autofree char *inside =
            folder->reach ? g_build_filename(folder->host_path, child->name, NULL) : NULL;

        /* A path with ".." in it can have put a folder from elsewhere here. */
        if (inside && !child->is_mount && g_strcmp0(child->host_path, inside) == 0 &&
            (folder->reach == REACH_ALL || is_public(child->mode)))
            child->reach = MAX(child->reach, folder->reach);
        if (child->children)
            settle(files, child, false);
    }
}

void supply_open(struct job_files *files, const GPtrArray *named)
{
    const char *here = files->here;

    for (const char *const *folder = job_files_system_folders; *folder; folder++)
        open_folder(files, *folder, REACH_PUBLIC);
    for (size_t i = 0; i < named->len; i++)
        open_folder(files, named->pdata[i], REACH_ALL);
    open_folder(files, ".", REACH_ALL);

    /* Programs also reach the working folder by its own path. The job's /tmp and /home stay its
     * own. */
    if (here && here[1] && strcmp(here, "/tmp") != 0 &&
        !path_is_within(PLAN_WORKING_DIRECTORY, here))
        open_folder(files, here, REACH_ALL);
    files->named_count = files->list->len;
    settle(files, files->list->pdata[0], false);
}

bool supply_would_give(const char *path)
{
    g_autofree char *here = realpath(".", NULL), *real = realpath(path, NULL);
    struct stat status;

    return real && !path_is_of_kernel(real) &&
           ((here && path_is_within(real, here)) ||
            (path_is_of_system(real) && stat(real, &status) == 0 && is_public(status.st_mode)));
}

struct supply supply_start(GPtrArray *jobs, GBytes *plan)
{
    const struct plan_header *header = g_bytes_get_data(plan, NULL);

    return (struct supply){ jobs, header->jobs.first, NULL, header->size_bytes,
                            g_hash_table_new(NULL, NULL) };
}

void supply_end(struct supply *supply)
{
    g_hash_table_unref(supply->shared);
}

bool supply_is_needed(const GPtrArray *jobs)
{
    for (size_t i = 0; i < jobs->len; i++)
        if (((struct job *)jobs->pdata[i])->settings.flags & JOB_ASKS)
            return true;
    return false;
}

/* The room after the plan's end is zero. */
static struct plan_span put(void *context, const void *bytes, size_t size_bytes)
{
    struct supply *supply = context;
    uint64_t alignment = layout_alignment(size_bytes);
    uint64_t start = align_up(supply->size_bytes, alignment);
    uint64_t end = align_up(start + size_bytes, alignment);

    if (end > PLAN_MAX_BYTES)
        fail("the files that the program reads take the plan past its limit of %lu GiB",
             PLAN_MAX_BYTES / GIB);
    if (size_bytes)
        memcpy(supply->plan + start, bytes, size_bytes);
    supply->size_bytes = ((struct plan_header *)supply->plan)->size_bytes = end;
    return (struct plan_span){ start, size_bytes };
}

static void give(struct supply *supply, const struct job *job, struct job_file *file)
{
    struct job_files *files = job->files;
    g_autoptr(GError) error = NULL;
    struct plan_file *entry = (struct plan_file *)(supply->plan + file->entry_offset);

    if (!file->reach || !file->entry_offset || file->bytes || file->is_whole)
        return;
    if (file->children)
        settle(files, file, true);
    else if (job_files_load(files, file, &error))
        job_files_choose(file);
    else if (file->size_bytes > PLAN_MAX_BYTES - MIN(files->total_bytes, PLAN_MAX_BYTES))
        notice("%s", error->message);

    struct plan_file given =
        layout_file(&(struct layout){ job, put, supply, supply->shared }, file);

    entry->data = given.data;
    entry->unwind_data = given.unwind_data;
    entry->flags = given.flags | (entry->flags & (PLAN_FILE_USED | PLAN_FILE_LISTED));
}

static void tell_supplied(struct supply *supply, struct job *job, struct plan_job *entry)
{
    g_autofree char *text = plan_describe_supplied(job);

    for (size_t i = 0; i < job->files->list->len; i++) {
        struct job_file *file = job->files->list->pdata[i];

        if (file->entry_offset)
            file->uses |= ((struct plan_file *)(supply->plan + file->entry_offset))->flags;
    }
    entry->supplied_data = put(supply, text, strlen(text));
}

void supply_answer(void *context, uint8_t *plan, uint64_t question)
{
    struct supply *supply = context;
    uint32_t job_index = question >> 32, number = question;
    struct job *job = job_index < supply->jobs->len ? supply->jobs->pdata[job_index] : NULL;

    supply->plan = plan;
    if (job && number == PLAN_ASK_ABOUT)
        tell_supplied(supply, job, (struct plan_job *)(plan + supply->jobs_offset) + job_index);
    else if (job && number < job->files->list->len)
        give(supply, job, job->files->list->pdata[number]);
}

struct job *supply_plain_job(const struct job *job, GPtrArray *events)
{
    struct job *plain = g_memdup2(job, sizeof(*job));
    struct plan_job *settings = &plain->settings;

    settings->flags &= JOB_ASKS | JOB_BUILT_IN;
    settings->cpu = settings->trigger = 0;
    settings->period_events = 0;
    settings->repeats = settings->output_max_bytes = 1;
    plain->shown_leaves = NULL;
    plain->about = json_pack("{sO*}", "notices", json_object_get(job->about, "notices"));
    plain->events = events;
    plain->msrs = g_array_new(FALSE, FALSE, sizeof(struct plan_msr));
    return plain;
}

static void prune(const struct job_files *files, struct job_file *folder)
{
    size_t kept = 0;

    for (size_t i = 0; i < folder->children->len; i++) {
        struct job_file *child = folder->children->pdata[i];

        if (child->children)
            prune(files, child);
        if (child->number < files->named_count || child->uses & PLAN_FILE_USED ||
            folder->uses & PLAN_FILE_LISTED)
            folder->children->pdata[kept++] = child;
    }
    folder->is_whole &= kept == folder->children->len;
    g_ptr_array_set_size(folder->children, (int)kept);
}

void supply_close(struct job *job, const struct job *plain)
{
    json_object_set(job->about, "notices", json_object_get(plain->about, "notices"));
    prune(job->files, job->files->list->pdata[0]);
    job->settings.flags &= ~JOB_ASKS;
}
