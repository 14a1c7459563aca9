/* Joins snippets' jobs for the plan. */
#include "host/bench/shortcut.h"

#include "abi/snippet.h"
#include "host/plan/job.h"

#define MEMBERS_MAX      32
#define MEMBER_MAX_BYTES (64 * KIB) /* of input, which the plan then holds twice */
#define MEMBER_MS        50

static const struct snippet_list *list_of(const struct job *job)
{
    return g_bytes_get_data(job->input, NULL);
}

/* A snippet that is not warmed up would show what ran before it. */
static bool can_share(const struct job *job)
{
    const struct snippet_request *request = (const void *)(list_of(job) + 1);

    return request->warm_up_count && !request->r14_bytes &&
           list_of(job)->size_bytes <= MEMBER_MAX_BYTES;
}

/* The about holds each snippet's name, and its `snippet` only where that differs from the last. */
static void describe_member(json_t *members, struct job *const *jobs, size_t index)
{
    g_autofree char *name = g_strndup(jobs[index]->name, PLAN_NAME_MAX);
    json_auto_t *own = SHAPE_TO_JSON(job_snippet, jobs[index]->about->snippet, FOR_PLAN);
    json_auto_t *last =
        index ? SHAPE_TO_JSON(job_snippet, jobs[index - 1]->about->snippet, FOR_PLAN) : NULL;

    if (!json_equal(own, last))
        json_array_append(members, own);
    json_array_append_new(members, json_string(result_text(name)));
}

static struct job *join(struct job *const *jobs, size_t count, bool may_take_longer)
{
    struct job *shortcut = g_memdup2(jobs[0], sizeof(*shortcut));
    struct snippet_list all = { .count = count, .event_count = list_of(jobs[0])->event_count };
    GByteArray *input = g_byte_array_new();
    json_t *members = json_array();

    shortcut->members = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const struct snippet_list *list = list_of(jobs[i]);

        all.size_bytes += list->size_bytes;
        all.code_bytes = MAX(all.code_bytes, list->code_bytes);
        all.measurement_count = MAX(all.measurement_count, list->measurement_count);
        g_byte_array_append(input, (const uint8_t *)(list + 1), list->size_bytes);
        describe_member(members, jobs, i);
        shortcut->settings.timeout_ms =
            MAX(shortcut->settings.timeout_ms, jobs[i]->settings.timeout_ms);
        g_ptr_array_add(shortcut->members, jobs[i]);
    }
    shortcut->name = g_strdup_printf("%zu snippets from %s", count, jobs[0]->name);
    shortcut->input =
        g_byte_array_free_to_bytes(g_byte_array_prepend(input, (const uint8_t *)&all, sizeof(all)));
    shortcut->about = SHAPE_NEW(job_result);
    shortcut->about->members = members;
    shortcut->about->wanted = json_incref(jobs[0]->about->wanted);
    shortcut->settings.timeout_ms =
        MIN(shortcut->settings.timeout_ms + (may_take_longer ? count * MEMBER_MS : 0),
            PLAN_TIMEOUT_MAX_MS);
    return shortcut;
}

void shortcut_insert(GPtrArray *jobs, bool may_take_longer)
{
    size_t kept = 0;

    for (size_t first = 0, count; first < jobs->len; first += MAX(count, 1)) {
        struct job *const *members = (struct job **)jobs->pdata + first;

        for (count = 0; count < MIN(MEMBERS_MAX, jobs->len - first) && can_share(members[count]);)
            count++;
        jobs->pdata[kept++] = count > 1 ? join(members, count, may_take_longer) : members[0];
    }
    g_ptr_array_set_size(jobs, (int)kept);
}
