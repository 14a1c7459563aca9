/*
 * A program's start-up walks its environment, so whatever differs between two terminals, CI runs or
 * checkouts would change its count. docs/files.md lists what is left out.
 */
#include "host/plan/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "abi/plan.h"
#include "host/base/fail.h"

/* clang-format off */
static const char *const left_out[] = {
    /* The shell and the login session. */
    "_", "OLDPWD", "SHLVL", "HOSTNAME", "SSH_*", "XDG_SESSION_*", "INVOCATION_ID", "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    /* The terminal. */
    "TERM", "TERM_*", "COLORTERM", "COLUMNS", "LINES", "LS_COLORS", "GPG_TTY", "WINDOWID", "STY",
    "TMUX", "TMUX_PANE", "GNOME_TERMINAL_*", "KONSOLE_*", "KITTY_*", "VSCODE_*", "WT_SESSION",
    /* The CI run. */
    "GITHUB_*", "RUNNER_*", "ACTIONS_*", "CI_*", "GITLAB_*", "BUILDKITE_*", "CIRCLE_*", "JENKINS_*",
    "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL",
    NULL,
};
/* clang-format on */

/* All that an image, a plan or a served machine takes unasked. */
static const char *const travelling[] = { "PATH", "LANG", "LANGUAGE", "LC_*", NULL };

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static char **sorted(char **strings)
{
    qsort(strings, g_strv_length(strings), sizeof(*strings), compare_strings);
    return strings;
}

static char *name_of(const char *word)
{
    return g_strndup(word, strcspn(word, "="));
}

/* Wherever a path in `value` starts with `folder`, as in PATH or "-I/checkout/include". */
static char *respell(const char *value, const char *folder)
{
    g_autofree char *escaped = g_regex_escape_string(folder, -1);
    g_autofree char *pattern =
        g_strdup_printf("((?:^|[:;,= \"'])(?:-[A-Za-z]+)?)%s(?=$|[/:;, \"'])", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

    return g_regex_replace(regex, value, -1, 0, "\\1" PLAN_WORKING_DIRECTORY, 0, NULL);
}

static void set(char ***variables, const char *name, const char *value)
{
    *variables = g_environ_setenv(*variables, name, value, TRUE);
}

static void inherit(struct environment *environment, const char *name, const char *here)
{
    g_autofree char *value = g_strdup(g_getenv(name));
    g_autofree char *as_in_shell = g_get_current_dir(); /* $PWD, which may lead through links */
    const char *spellings[] = { as_in_shell, here };

    set(&environment->on_host, name, value);
    for (size_t i = 0; here && i < ARRAY_LEN(spellings); i++)
        if (strstr(value, spellings[i])) {
            g_autofree char *old = value;

            value = respell(old, spellings[i]);
        }
    set(&environment->in_job, name, strcmp(name, "PWD") == 0 ? PLAN_WORKING_DIRECTORY : value);
}

static bool is_inherited(const struct options *options, const char *name)
{
    if (!options->runs_command || options->clean_env || !*name || !g_getenv(name))
        return false;
    return options_job_travels(options) ? matches_any(name, travelling)
                                        : !matches_any(name, left_out);
}

struct environment environment_make(const struct options *options, const char *here)
{
    struct environment environment = { g_new0(char *, 1), g_new0(char *, 1) };
    g_auto(GStrv) names = sorted(g_listenv());

    for (char **name = names; *name; name++)
        if (is_inherited(options, *name))
            inherit(&environment, *name, here);
    for (size_t i = 0; i < options->environment->len; i++) {
        const char *word = options->environment->pdata[i], *equals = strchr(word, '=');
        g_autofree char *name = name_of(word);

        if (!*name || (!equals && !g_getenv(name)))
            fail("--env %s has no value here; write --env NAME=VALUE", word);
        if (equals) {
            set(&environment.on_host, name, equals + 1);
            set(&environment.in_job, name, equals + 1);
        } else {
            inherit(&environment, name, here);
        }
    }
    return environment;
}

struct job_environment *environment_describe(char **in_job, const GPtrArray *named)
{
    g_auto(GStrv) names = g_strdupv(in_job);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    struct job_environment *described = SHAPE_NEW(job_environment);

    for (char **name = names; *name; name++)
        *strchr(*name, '=') = '\0';
    for (char **name = sorted(names); *name; name++) {
        g_autofree char *word = g_strconcat(*name, "=", g_environ_getenv(in_job, *name), NULL);

        g_checksum_update(digest, (guchar *)word, (gssize)strlen(word) + 1);
        list_add(&described->names, result_text(*name));
    }
    described->sha256 = result_text(g_checksum_get_string(digest));
    described->named = json_object();
    for (size_t i = 0; i < named->len; i++) {
        g_autofree char *name = name_of(named->pdata[i]);

        json_object_set_new(described->named, result_text(name),
                            json_string(result_text(g_environ_getenv(in_job, name))));
    }
    return described;
}
