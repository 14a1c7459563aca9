/* Runs git in the working folder. */
#include "host/git/git.h"

#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"

#define GIT_LIMIT_SECONDS 600

/* Away from the terminal, Ctrl-C cannot stop git half-way through the user's files. */
static void set_up_child(void *unused)
{
    (void)unused;
    setsid();
    alarm(GIT_LIMIT_SECONDS);
}

char *git_run(const char *index, const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *output = NULL, *complaint = NULL;
    int status;

    g_strv_builder_add(builder, "git");
    g_strv_builder_addv(builder, (const char **)arguments);
    if (index)
        environment = g_environ_setenv(environment, "GIT_INDEX_FILE", index, TRUE);

    g_auto(GStrv) words = g_strv_builder_end(builder);

    if (!g_spawn_sync(NULL, words, environment, G_SPAWN_SEARCH_PATH, set_up_child, NULL, &output,
                      &complaint, &status, NULL))
        fail("git cannot be started; install it");
    if (status != 0) {
        reject(error, "%s", g_strdelimit(g_strstrip(complaint), "\n\t", ' '));
        return NULL;
    }
    if (g_str_has_suffix(output, "\n"))
        output[strlen(output) - 1] = '\0';
    return g_steal_pointer(&output);
}

char *git_find_commit(const char *name)
{
    g_autofree char *commit = g_strconcat(name, "^{commit}", NULL);

    return GIT(NULL, "rev-parse", "--verify", "--end-of-options", commit);
}
