/* What each side warns of, and which of that shows that the new run may have skipped its work. */
#include "host/diff/compare.h"
#include "host/render/value.h"
#include "host/result/notices.h"

struct caveat {
    const char *key; /* caveats with one key are the same, though their numbers may differ */
    const char *text;
    bool skips_work;
};

struct caveats {
    LIST_MEMBERS(struct caveat);
};

static void add_skip(struct caveats *caveats, const char *text)
{
    list_add(caveats, ((struct caveat){ text, text, true }));
}

static void add_notices(struct caveats *caveats, const struct notice_list *notices)
{
    FOR_EACH (notice, *notices) {
        bool skips_work = notice_kind(notice) == NOTICE_SKIPPED_WORK;
        struct caveat caveat = { skips_work ? notice->code : notice->text, notice->text,
                                 skips_work };

        if (notice_is_warning(notice))
            list_add(caveats, caveat);
    }
}

/* Interpreters try many paths, so those that the other side missed too share one sentence. */
static void add_missing_files(struct caveats *caveats, const struct job_result *job,
                              const struct job_result *other)
{
    const char *least = NULL;
    size_t shared = 0;

    FOR_EACH (missing, job->missing_files) {
        const char *path = value_missing_path(missing);

        if (!other || !texts_contain(&other->missing_files, missing))
            add_skip(caveats, result_format("file not found: %s", path));
        else if (!shared++ || strcmp(path, least) < 0)
            least = path;
    }
    if (shared > 1)
        add_skip(caveats, result_format("files not found: %s and %zu more", least, shared - 1));
    else if (shared)
        add_skip(caveats, result_format("file not found: %s", least));
}

static struct caveats caveats_of(const struct job_result *job, const struct job_result *other)
{
    struct caveats caveats = { 0 };

    if (!job)
        return caveats;
    FOR_EACH (call, job->unsupported_syscalls)
        add_skip(&caveats, result_format("unsupported system call %s (number %ld)", call->name,
                                         call->number));
    add_missing_files(&caveats, job, other);
    add_notices(&caveats, &job->notices);
    return caveats;
}

/* The text of the caveat with that key, or "". */
static const char *find_text(const struct caveats *caveats, const char *key)
{
    FOR_EACH (caveat, *caveats)
        if (text_is(caveat.key, key))
            return caveat.text;
    return "";
}

/* It frees both lists. Unless there `was_old_run`, no work can have been skipped. */
static void compare(struct comparison *comparison, const char *name, struct caveats old,
                    struct caveats new, bool was_old_run)
{
    FOR_EACH (caveat, old)
        say(comparison->warnings, "%s, %s: %s", name,
            text_is(find_text(&new, caveat.key), caveat.text) ? "both" : "old", caveat.text);
    FOR_EACH (caveat, new) {
        const char *before = find_text(&old, caveat.key);

        if (was_old_run && !*before && caveat.skips_work)
            say(comparison->skipped, "%s, only the new run: %s", name, caveat.text);
        else if (!text_is(before, caveat.text))
            say(comparison->warnings, "%s, new: %s", name, caveat.text);
    }
    g_free(old.at);
    g_free(new.at);
}

void caveats_of_jobs(struct comparison *comparison, const char *name, const struct job_result *old,
                     const struct job_result *new)
{
    compare(comparison, name, caveats_of(old, new), caveats_of(new, old), old);
}

void caveats_of_results(struct comparison *comparison, const struct result *old,
                        const struct result *new)
{
    struct caveats before = { 0 }, after = { 0 };

    add_notices(&before, &old->notices);
    add_notices(&after, &new->notices);
    compare(comparison, "the machine", before, after, true);
    if (result_has_sibling(old) != result_has_sibling(new))
        say(comparison->unlike, "only the %s result was measured beside a sibling",
            result_has_sibling(old) ? "old" : "new");
}
