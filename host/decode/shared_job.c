/* Gives each of the snippets that shared a job a result of its own. */
#include <string.h>

#include "abi/snippet.h"
#include "host/decode/notes.h"
#include "host/decode/snippet.h"

bool snippet_shared_job_failed(const struct job_log *log)
{
    for (size_t i = 0; i < log->runs->len; i++) {
        const struct record_run *run = ((const struct run_log *)log->runs->pdata[i])->record;

        if (run &&
            (!text_is(run->outcome, ENDED_EXITED) || run->exit_code.value != SNIPPET_EXIT_SHARED))
            return true;
    }
    return *log->record->refusal;
}

/* The notes of the snippet that starts at `*index`, which moves past them. */
static json_t *take_notes(const struct run_log *run, size_t *index)
{
    json_t *own = json_array();
    size_t start = *index;

    if (notes_next(run->notes, index, NOTE_DONE))
        while (start < *index)
            json_array_append(own, json_array_get(run->notes, start++));
    return own;
}

static void free_notes(void *notes)
{
    json_decref(notes);
}

/* `indexes` has, for each run, where this snippet's notes start. */
static void decode_member(struct result *result, const struct job_log *log, size_t *indexes,
                          const char *name, const struct job_snippet *snippet)
{
    g_autoptr(GHashTable) notes = g_hash_table_new_full(NULL, NULL, NULL, free_notes);

    for (size_t i = 0; i < log->runs->len; i++)
        g_hash_table_insert(notes, log->runs->pdata[i],
                            take_notes(log->runs->pdata[i], &indexes[i]));
    decode_job(result, log, &(struct shared_snippet){ name, snippet, notes });
}

bool snippet_decode_shared_job(struct result *result, const struct job_log *log)
{
    const json_t *members = log->planned->members, *member;
    struct job_snippet *snippet = NULL;
    size_t i;

    if (!json_array_size(members))
        return false;
    if (snippet_shared_job_failed(log))
        return true;

    g_autofree size_t *indexes = g_new0(size_t, log->runs->len);

    /* A description holds for all the names that follow it. */
    json_array_foreach (members, i, member) {
        if (json_is_string(member)) {
            decode_member(result, log, indexes, json_string_value(member), snippet);
        } else {
            SHAPE_FREE(job_snippet, snippet);
            snippet = SHAPE_FROM_JSON(job_snippet, member, FOR_PLAN, NULL);
        }
    }
    SHAPE_FREE(job_snippet, snippet);
    return true;
}
