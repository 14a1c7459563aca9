/* Chooses the commit that the working tree is compared with. */
#include "host/git/base.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/git/git.h"

static char *fetch(const char *name)
{
    g_autofree char *shallow = GIT(NULL, "rev-parse", "--is-shallow-repository");
    g_autoptr(GError) error = NULL;

    /* A depth would make a whole clone shallow. */
    const char *depth = g_strcmp0(shallow, "true") == 0 ? "--depth=1" : "--quiet";
    g_autofree char *fetched = GIT(&error, "fetch", depth, "--end-of-options", "origin", name);

    if (!fetched)
        fail("--base %s is no commit here, and origin did not give it (%s)", name, error->message);
    return git_find_commit("FETCH_HEAD");
}

/* The latest commit that HEAD shares with the main branch, here or on origin; or NULL. */
static char *find_fork_point(void)
{
    static const char *const names[] = { "origin/HEAD", "origin/main", "origin/master", "main",
                                         "master" };
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "merge-base", "HEAD", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *commit = git_find_commit(names[i]);

        if (commit)
            g_strv_builder_add(builder, commit);
    }

    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    return git_run(NULL, (const char *const *)arguments, NULL);
}

static char *choose_default(void)
{
    g_autofree char *head = git_find_commit("HEAD"), *fork_point = find_fork_point();
    g_autofree char *edits = GIT(NULL, "status", "--porcelain", "--untracked-files=no");

    if (!fork_point)
        return NULL;
    if (strcmp(fork_point, head) != 0 || (edits && *edits))
        return g_steal_pointer(&fork_point);
    return git_find_commit("HEAD^");
}

char *base_choose(const char *name)
{
    char *commit = name ? git_find_commit(name) : choose_default();

    if (!commit && name)
        commit = fetch(name);
    if (!commit)
        fail("this clone does not show where the change began; name that commit with --base");
    return commit;
}
