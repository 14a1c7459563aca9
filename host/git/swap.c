/* Puts a commit's files in the working tree, and then the user's own again. */
#include "host/git/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/git/git.h"

#define SAVED_REF "refs/worktree/ringside"
#define HOW_TO_RESTORE                                                                             \
    "your own files are safe: `git restore --source=" SAVED_REF " :/` brings them back, and "      \
    "`git update-ref -d " SAVED_REF "` forgets them"

static struct {
    pid_t owner; /* 0: the user's files are in place. A forked child must not swap back */
    char *top;   /* of the working tree */
    char *index; /* ours, which describes the files that are in place */
    char *saved_tree;
    const char *commit;
} swap;

#define GIT_AT_TOP(error, ...)                                                                     \
    git_run(swap.index, (const char *[]){ "-C", swap.top, __VA_ARGS__, NULL }, error)

static char *must(char *output, GError *const *error)
{
    if (!output)
        fail("git could not save the working tree: %s", (*error)->message);
    return output;
}

void swap_check(void)
{
    g_autoptr(GError) error = NULL;

    swap.top = GIT(&error, "rev-parse", "--show-toplevel");
    if (!swap.top)
        fail("run this in a git checkout (%s)", error->message);

    g_autofree char *head = git_find_commit("HEAD");
    g_autofree char *saved = GIT(NULL, "rev-parse", "--verify", SAVED_REF);
    g_autofree char *conflicts = GIT(NULL, "-C", swap.top, "ls-files", "--unmerged");

    if (!head)
        fail("this checkout has no commit yet, and so nothing to compare with");
    if (saved)
        fail("another comparison is running here, or was killed; " HOW_TO_RESTORE);
    if (conflicts && *conflicts)
        fail("some files have merge conflicts; resolve them first");
}

/* The copy keeps the index's time, by which git knows which of its entries may be out of date. */
static void copy_users_index(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = must(GIT(&error, "rev-parse", "--absolute-git-dir"), &error);
    g_autofree char *users = g_build_filename(folder, "index", NULL), *bytes = NULL;
    size_t size_bytes;
    struct stat about;

    swap.index = g_build_filename(folder, "ringside-index", NULL);
    if (!g_file_get_contents(users, &bytes, &size_bytes, &error) ||
        !g_file_set_contents(swap.index, bytes, (gssize)size_bytes, &error))
        fail("%s", error->message);
    if (stat(users, &about) != 0 ||
        utimensat(AT_FDCWD, swap.index, (struct timespec[]){ about.st_atim, about.st_mtim }, 0) !=
            0)
        fail("cannot copy git's index: %s", g_strerror(errno));
}

/* The commit may have a file where the user now keeps one that git ignores. Save that one too. */
static void add_files_in_the_way(const char *commit)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *list = must(GIT_AT_TOP(&error, "-c", "core.quotePath", "diff-index",
                                            "--cached", "--name-only", "--diff-filter=D", commit),
                                 &error);
    g_auto(GStrv) names = g_strsplit(list, "\n", -1);

    for (size_t i = 0; names[i]; i++) {
        bool is_quoted = g_str_has_prefix(names[i], "\"");

        if (is_quoted)
            *strrchr(names[i], '"') = '\0';

        g_autofree char *name = g_strcompress(names[i] + is_quoted);
        g_autofree char *path = g_build_filename(swap.top, name, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_SYMLINK))
            g_free(must(GIT_AT_TOP(&error, "update-index", "--add", "--", name), &error));
    }
}

/* Changes nothing if that would overwrite a file that was edited in the meantime. */
static bool replace_files(const char *from, const char *to, GError **error)
{
    g_free(GIT_AT_TOP(NULL, "update-index", "-q", "--refresh"));

    g_autofree char *output = GIT_AT_TOP(error, "read-tree", "-m", "-u", from, to);

    return output != NULL;
}

static bool update_submodules(GError **error)
{
    g_autofree char *output = GIT_AT_TOP(error, "submodule", "update", "--recursive");

    return output != NULL;
}

static void forget_saved_files(void)
{
    g_free(GIT(NULL, "update-ref", "-d", SAVED_REF));
    unlink(swap.index);
}

static bool restore(void)
{
    g_autoptr(GError) error = NULL;

    if (swap.owner != getpid())
        return true;
    swap.owner = 0;
    if (!replace_files(swap.commit, swap.saved_tree, &error) || !update_submodules(&error)) {
        notice("the base's files are still in the working tree (%s); " HOW_TO_RESTORE,
               error->message);
        return false;
    }
    forget_saved_files();
    return true;
}

static void restore_at_exit(void)
{
    restore();
}

void swap_in(const char *commit)
{
    g_autoptr(GError) error = NULL;

    copy_users_index();
    g_free(must(GIT_AT_TOP(&error, "add", "--update"), &error));
    add_files_in_the_way(commit);
    swap.commit = commit;
    swap.saved_tree = must(GIT_AT_TOP(&error, "write-tree"), &error);
    g_free(must(GIT(&error, "update-ref", SAVED_REF, swap.saved_tree, ""), &error));
    if (!replace_files(swap.saved_tree, commit, &error)) {
        forget_saved_files();
        fail("the base's files cannot be put in place: %s", error->message);
    }
    swap.owner = getpid();
    atexit(restore_at_exit);
    if (!update_submodules(&error))
        fail("the base's submodules cannot be put in place: %s", error->message);
}

void swap_back(void)
{
    if (!restore())
        exit(EXIT_RINGSIDE);
}
