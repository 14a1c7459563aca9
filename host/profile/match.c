/* Names as compilers and demanglers spell them. */
#include "host/profile/match.h"

#include <string.h>

#include "host/profile/tally.h"

const char *match_stable_name(const char *name)
{
    static const char *const marks[] = { " [clone .",   ".cold",  ".isra.",     ".part.",
                                         ".constprop.", ".llvm.", ".lto_priv.", ".localalias" };
    size_t length = strlen(name);

    /* A digit or the end follows, unlike in Go's package.coldStart. */
    for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
        const char *mark = strstr(name, marks[i]);

        if (mark && mark > name && (i == 0 || !g_ascii_isalpha(mark[strlen(marks[i])])))
            length = MIN(length, (size_t)(mark - name));
    }
    return name[length] ? profile_format("%.*s", (int)length, name) : name;
}

/* The length of a name without the brackets that it ends in. */
static size_t before_brackets(const char *name, size_t length, char open, char close)
{
    size_t depth = 0;

    for (size_t at = length; length && name[length - 1] == close && at--;) {
        depth += (name[at] == close) - (name[at] == open);
        if (!depth)
            return at;
    }
    return length;
}

static enum match match_name(const char *name, const char *wanted)
{
    if (!strstr(name, wanted))
        return MATCH_NONE;

    const char *stable = match_stable_name(name);
    size_t length = strlen(stable), wanted_length = strlen(wanted);

    if (strcmp(name, wanted) == 0 || strcmp(stable, wanted) == 0)
        return MATCH_WHOLE;
    if (g_str_has_suffix(stable, ") const"))
        length -= strlen(" const");
    length = before_brackets(stable, length, '(', ')');
    length = before_brackets(stable, length, '<', '>');
    length = before_brackets(stable, length, '[', ']');
    if (wanted_length > length ||
        strncmp(stable + length - wanted_length, wanted, wanted_length) != 0)
        return MATCH_NONE;
    if (length == wanted_length || stable[length - wanted_length - 1] == ' ')
        return MATCH_NO_TYPES;
    return strchr(":.", stable[length - wanted_length - 1]) ? MATCH_LAST_PART : MATCH_NONE;
}

const char *match_origin(const struct profile_scope *scope)
{
    if (scope->defined.file)
        return scope->defined.file;
    return scope->unit ?: g_intern_static_string(MATCH_EXTERN);
}

/* The colon of FILE:FUNCTION, or NULL. Those in a C++ name come in pairs, or inside brackets. */
static const char *find_file_colon(const char *wanted)
{
    const char *colon = wanted + strcspn(wanted, ":[(<{");

    return colon[0] == ':' && colon[1] != ':' && colon > wanted ? colon : NULL;
}

static bool path_ends_with(const char *path, const char *tail, size_t tail_length)
{
    size_t length = strlen(path);

    return length >= tail_length && strncmp(path + length - tail_length, tail, tail_length) == 0 &&
           (length == tail_length || path[length - tail_length - 1] == '/');
}

static enum match match_names(const struct profile_scope *scope, const char *wanted)
{
    enum match best = match_name(scope->name, wanted);
    g_auto(GStrv) aliases =
        scope->aliases && strstr(scope->aliases, wanted) ? profile_aliases(scope) : NULL;

    for (char **alias = aliases; alias && *alias; alias++)
        best = MIN(best, match_name(*alias, wanted));
    return best;
}

enum match match_scope(const struct profile_scope *scope, const char *wanted)
{
    const char *colon = find_file_colon(wanted);

    if (colon && path_ends_with(match_origin(scope), wanted, colon - wanted))
        return match_names(scope, colon + 1);
    return match_names(scope, wanted);
}

/* By how well it fits. */
static struct tally_key fit_key(const struct profile *profile, uint32_t scope, const void *wanted)
{
    return (struct tally_key){ MATCH_NONE - match_scope(SCOPE_AT(profile, scope), wanted), 0 };
}

static struct tally_key name_key(const struct profile *profile, uint32_t scope, const void *wanted)
{
    const char *name = SCOPE_AT(profile, scope)->name;

    return (struct tally_key){ strcasestr(name, wanted) ? GPOINTER_TO_SIZE(name) : 0, 0 };
}

enum match match_best(const struct profile *profile, const char *wanted)
{
    g_autoptr(GArray) rows = tally_scopes(profile, fit_key, wanted);
    enum match best = MATCH_NONE;

    FOR_EACH_ROW (row, rows)
        best = MIN(best, match_scope(SCOPE_AT(profile, row->item), wanted));
    return best;
}

const char *match_suggestion(const struct profile *profile, const char *wanted)
{
    g_autoptr(GArray) rows = tally_scopes(profile, name_key, wanted);

    return rows->len ? profile_format("; did you mean '%s'?",
                                      SCOPE_AT(profile, ROW_AT(rows, 0)->item)->name)
                     : "";
}
