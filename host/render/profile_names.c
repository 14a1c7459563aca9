/* Shortens the names of functions and source lines, so that they fit a table's column. */
#include <string.h>

#include "host/render/profile.h"

#define BRACKET_DEPTH 3

static const char *empty_brackets(const char *name, size_t kept_depth)
{
    g_autoptr(GString) brief = g_string_new(NULL);
    size_t depth = 0;

    for (const char *at = name; *at; at++) {
        bool opens = strchr("<(", *at) && at > name && (depth || at[-1] != ' ') &&
                     !g_str_has_suffix(brief->str, "operator") &&
                     !g_str_has_suffix(brief->str, "operator<");

        depth -= depth && (*at == ')' || (*at == '>' && at[-1] != '-'));
        if (depth <= kept_depth)
            g_string_append_c(brief, *at);
        if (opens && depth++ == kept_depth && at[1] != ')')
            g_string_append(brief, "..");
    }
    return profile_text(brief->str);
}

const char *profile_brief_name(const char *name, size_t width)
{
    const char *brief = name;

    for (size_t depth = BRACKET_DEPTH; strlen(brief) > width && depth--;)
        brief = empty_brackets(name, depth);
    return brief;
}

const char *profile_fitted_name(const struct sheet *sheet, const char *name)
{
    return sheet->width ? profile_brief_name(name, sheet->width / 3) : name;
}

const char *profile_short_line(struct profile_line line)
{
    const char *slash = line.file ? strrchr(line.file, '/') : NULL;

    return line.file ? profile_format("%s:%u", slash ? slash + 1 : line.file, line.number) : "";
}
