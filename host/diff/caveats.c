/* What each side warns of, and which of that shows that the new run may have skipped its work. */
#include <string.h>

#include "host/diff/compare.h"
#include "host/result/field.h"
#include "host/result/notices.h"
#include "lib/base.h"

/* Takes the sentence. Caveats with one key are the same, though their numbers may differ. */
static void add(json_t *caveats, const char *key, bool skips_work, char *sentence)
{
    json_object_set_new(caveats, key ? key : sentence,
                        json_pack("{ss sb}", "text", sentence, "skips", skips_work));
    g_free(sentence);
}

static bool misses(const json_t *owner, const char *path)
{
    FOR_EACH_ITEM (missing, owner, "missing_files")
        if (strcmp(field_missing_path(missing), path) == 0)
            return true;
    return false;
}

/* Interpreters try many paths, so those that the other side missed too share one sentence. */
static void add_missing_files(json_t *caveats, const json_t *owner, const json_t *other)
{
    const char *least = NULL;
    size_t shared = 0;

    FOR_EACH_ITEM (missing, owner, "missing_files") {
        const char *path = field_missing_path(missing);

        if (!misses(other, path))
            add(caveats, NULL, true, g_strconcat("file not found: ", path, NULL));
        else if (!shared++ || strcmp(path, least) < 0)
            least = path;
    }
    if (shared)
        add(caveats, NULL, true,
            g_strdup_printf(shared > 1 ? "files not found: %s and %zu more" : "file not found: %s",
                            least, shared - 1));
}

static json_t *list_caveats(const json_t *owner, const json_t *other)
{
    json_t *caveats = json_object();

    FOR_EACH_ITEM (call, owner, "unsupported_syscalls")
        add(caveats, NULL, true,
            g_strdup_printf("unsupported system call %s (number %lld)", field_text(call, "name"),
                            field_integer(call, "number")));
    add_missing_files(caveats, owner, other);
    FOR_EACH_ITEM (notice, owner, "notices") {
        bool skips_work = notice_kind(notice) == NOTICE_SKIPPED_WORK;

        if (notice_kind(notice) >= NOTICE_DOUBT)
            add(caveats, skips_work ? field_text(notice, "code") : NULL, skips_work,
                g_strdup(field_text(notice, "text")));
    }
    return caveats;
}

void caveats_of_jobs(struct comparison *comparison, const char *name, const json_t *old,
                     const json_t *new)
{
    g_autoptr(json_t) sides =
        json_pack("{so so}", "old", list_caveats(old, new), "new", list_caveats(new, old));

    FOR_EACH_MEMBER (key, caveat, sides, "old")
        say(comparison->warnings, "%s, %s: %s", name,
            json_equal(caveat, field_member(sides, "new", key)) ? "both" : "old",
            field_text(caveat, "text"));
    FOR_EACH_MEMBER (key, caveat, sides, "new") {
        const json_t *before = field_member(sides, "old", key);

        if (old && !before && field_flag(caveat, "skips"))
            say(comparison->skipped, "%s, only the new run: %s", name, field_text(caveat, "text"));
        else if (!json_equal(caveat, before))
            say(comparison->warnings, "%s, new: %s", name, field_text(caveat, "text"));
    }
}

void caveats_of_results(struct comparison *comparison, const struct result *old,
                        const struct result *new)
{
    caveats_of_jobs(comparison, "the machine", old->document, new->document);
    if (result_has_sibling(old) != result_has_sibling(new))
        say(comparison->unlike, "only the %s result was measured beside a sibling",
            result_has_sibling(old) ? "old" : "new");
}
