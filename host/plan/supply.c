/*
 * The job asks only by an entry's number, and a link is only text that it follows itself, so it can
 * reach nothing but what is entered here.
 */
#include "host/plan/supply.h"

#include <stdlib.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/plan/layout.h"
#include "host/result/notices.h"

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

/*
 * ".." leads from the working folder to its parent here. But realpath() and a shell's `cd ..` work
 * on the text of PLAN_WORKING_DIRECTORY, and so arrive at /home and then at the root. Those two
 * therefore have the names of the folders above the working folder too.
 */
static void overlay_ancestors(struct job_files *files)
{
    struct job_file *working = g_hash_table_lookup(files->by_path, PLAN_WORKING_DIRECTORY);
    struct job_file *home = working->parent, *root = home->parent;
    g_autofree char *ancestor = g_path_get_dirname(files->here);

    if (home->reach)
        job_files_list(files, home);
    for (size_t i = 0; i < home->children->len; i++) {
        struct job_file *child = home->children->pdata[i];

        child->is_hidden = child == working || strcmp(ancestor, home->path) != 0;
    }
    job_files_overlay(files, home, ancestor, false);
    job_files_list(files, root);
    while (ancestor[1]) {
        g_autofree char *below = ancestor;

        ancestor = g_path_get_dirname(below);
        job_files_overlay(files, root, ancestor, true);
    }
}

void supply_open_all(struct job_files *files)
{
    static const char *const in_every_job[] = { "/", "/home", "/tmp", "." };

    files->has_all = true;
    for (size_t i = 0; i < ARRAY_LEN(in_every_job); i++)
        open_folder(files, in_every_job[i], REACH_ALL);
    if (!files->here)
        return;

    g_autofree char *parent = g_path_get_dirname(files->here);

    job_files_find(files, files->here);
    files->above = job_files_find(files, parent);
    overlay_ancestors(files);

    /* Now, before our own outputs appear in it. */
    job_files_list(files, job_files_find(files, "."));
}

void supply_open_for_trial(struct job_files *files, const GPtrArray *named)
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
}

void supply_settle(struct job_files *files)
{
    files->named_count = files->list->len;
    settle(files, files->list->pdata[0], false);
}

bool supply_would_travel(const char *path)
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

    return (struct supply){
        .jobs = jobs,
        .jobs_offset = header->jobs.first,
        .size_bytes = header->size_bytes,
        .shared = g_hash_table_new(NULL, NULL),
        .piece = { .bytes = g_byte_array_new() },
        .input_spans = g_array_new(FALSE, FALSE, sizeof(struct plan_span)),
    };
}

void supply_end(struct supply *supply)
{
    g_hash_table_unref(supply->shared);
    g_byte_array_unref(supply->piece.bytes);
    g_array_unref(supply->input_spans);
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
        fail("the program has read its limit of %lu GiB of files and standard input; give it less",
             PLAN_MAX_BYTES / GIB);
    if (size_bytes)
        memcpy(supply->plan + start, bytes, size_bytes);
    supply->size_bytes = ((struct plan_header *)supply->plan)->size_bytes = end;
    return (struct plan_span){ start, size_bytes };
}

static void give(struct supply *supply, const struct job *job, struct job_file *file)
{
    struct job_files *files = job->files;
    struct plan_file *entry = (struct plan_file *)(supply->plan + file->entry_offset);

    if (!file->reach || !file->entry_offset || file->bytes || file->is_whole)
        return;
    if (file->children)
        settle(files, file, true);
    else
        job_files_load(files, file, NULL); /* if it fails, the kernel reports a missing file */

    struct plan_file given =
        layout_file(&(struct layout){ job, put, supply, supply->shared }, file);

    entry->data = given.data;
    entry->unwind_data = given.unwind_data;
    entry->functions_data = given.functions_data;
    entry->flags = given.flags;
}

/* Returns false while the piece has yet to arrive. */
static bool give_input(struct supply *supply, const struct plan_job *entry)
{
    struct input_piece *arrived = &supply->piece;

    if (!input_read_piece(arrived))
        return false;

    struct plan_input_piece piece = { put(supply, arrived->bytes->data, arrived->bytes->len), 0,
                                      arrived->is_last };
    struct plan_input_piece *last =
        (void *)(supply->plan + (supply->last_piece_offset ?: entry->input_data.first));

    last->next_offset = supply->last_piece_offset = put(supply, &piece, sizeof(piece)).first;
    g_array_append_val(supply->input_spans, piece.data);
    supply->input_was_cut |= arrived->is_cut;
    *arrived = (struct input_piece){ .bytes = g_byte_array_set_size(arrived->bytes, 0) };
    return true;
}

/* A file counts as read whole, since the program may have taken any part of it. */
static struct input_file *describe_input(const struct supply *supply, const struct job *job,
                                         uint64_t read_bytes)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    size_t size_bytes = 0;

    if (job->input) {
        const void *bytes = g_bytes_get_data(job->input, &size_bytes);

        g_checksum_update(digest, bytes, (gssize)size_bytes);
    }
    for (size_t i = 0; i < supply->input_spans->len && size_bytes < read_bytes; i++) {
        struct plan_span span = g_array_index(supply->input_spans, struct plan_span, i);
        size_t piece_bytes = MIN(span.count, read_bytes - size_bytes);

        g_checksum_update(digest, supply->plan + span.first, (gssize)piece_bytes);
        size_bytes += piece_bytes;
    }

    struct input_file *described = SHAPE_NEW(input_file);

    described->size_bytes = (int64_t)size_bytes;
    described->sha256 = result_text(g_checksum_get_string(digest));
    return described;
}

static void tell_supplied(struct supply *supply, struct job *job, struct plan_job *entry,
                          uint64_t input_bytes)
{
    struct job_result *more = SHAPE_NEW(job_result);

    for (size_t i = 0; i < job->files->list->len; i++) {
        struct job_file *file = job->files->list->pdata[i];

        if (file->entry_offset)
            file->uses |= ((struct plan_file *)(supply->plan + file->entry_offset))->uses;
    }
    if (input_bytes)
        more->stdin = describe_input(supply, job, input_bytes);
    if (input_bytes && supply->input_was_cut)
        notices_add(&more->notices, stdin_paused);

    g_autofree char *text = plan_describe_supplied(job, more);

    entry->supplied_data = put(supply, text, strlen(text));
    SHAPE_FREE(job_result, more);
}

bool supply_answer(void *context, uint8_t *plan, uint64_t question)
{
    struct supply *supply = context;
    uint64_t job_index = FIELD_GET(PLAN_QUESTION_JOB, question);
    uint64_t ask = FIELD_GET(PLAN_QUESTION_ASK, question);
    uint64_t number = FIELD_GET(PLAN_QUESTION_NUMBER, question);

    if (job_index >= supply->jobs->len)
        return true;

    struct job *job = supply->jobs->pdata[job_index];
    struct plan_job *entry = (struct plan_job *)(plan + supply->jobs_offset) + job_index;

    supply->plan = plan;
    if (ask == PLAN_ASK_INPUT && job->settings.flags & JOB_INPUT_STREAM)
        return give_input(supply, entry);
    if (ask == PLAN_ASK_ABOUT)
        tell_supplied(supply, job, entry, number);
    if (ask == PLAN_ASK_FILE && number < job->files->list->len)
        give(supply, job, job->files->list->pdata[number]);
    return true;
}

struct job *supply_trial_job(const struct job *job, GPtrArray *events)
{
    struct job *trial = g_memdup2(job, sizeof(*job));
    struct plan_job *settings = &trial->settings;

    settings->engine = ENGINE_NATIVE;
    settings->flags &= JOB_ASKS | JOB_BUILT_IN;
    settings->cpu = settings->trigger = 0;
    settings->period_events = 0;
    settings->repeats = settings->seeds = settings->output_max_bytes = 1;
    trial->virtual_cpuid = NULL;
    trial->about = SHAPE_NEW(job_result);
    trial->events = events;
    trial->msrs = g_array_new(FALSE, FALSE, sizeof(struct plan_msr));
    return trial;
}

static void prune(const struct job_files *files, struct job_file *folder)
{
    size_t kept = 0;

    for (size_t i = 0; i < folder->children->len; i++) {
        struct job_file *child = folder->children->pdata[i];

        if (child->children)
            prune(files, child);
        if (child->number < files->named_count || child->uses & PLAN_USE_FOUND ||
            folder->uses & PLAN_USE_LISTED)
            folder->children->pdata[kept++] = child;
    }
    folder->is_whole &= kept == folder->children->len;
    g_ptr_array_set_size(folder->children, (int)kept);
}

void supply_close(struct job *job)
{
    prune(job->files, job->files->list->pdata[0]);
    job->settings.flags &= ~JOB_ASKS;
}
