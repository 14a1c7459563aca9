/* Parses options by the table. */
#include "host/options/options.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/options/quantity.h"
#include "host/options/table.h"

static void *member(struct options *options, const struct option_entry *entry)
{
    return (char *)options + entry->offset;
}

void options_init(struct options *options)
{
    *options = (struct options){ 0 };
    FOR_EACH_OPTION (entry)
        if (entry->type == OPTION_LIST)
            *(GPtrArray **)member(options, entry) = g_ptr_array_new();
}

bool options_job_travels(const struct options *options)
{
    return options->iso || options->plan || options->kernel ||
           options->setup.where.kind == TARGET_SERIAL ||
           (options->boot && strcmp(options->boot, "direct") != 0);
}

bool options_ask_for_help(const struct options *options)
{
    return options->help || options->help_all;
}

const char *options_setting_name(enum setting setting)
{
    const struct option_entry *entry = option_table;

    while (entry->offset != offsetof(struct options, snippet) + setting * sizeof(char *))
        entry++;
    return entry->name;
}

static bool parse_number(const struct option_entry *entry, const char *text, uint64_t *value,
                         GError **error)
{
    static const struct number_kind {
        bool (*parse)(const char *text, uint64_t *value);
        const char *example, *unit;
    } count = { quantity_count, "a whole number such as 1000, 1M or 1e6", "" },
      size = { quantity_bytes, "a size such as 64M or 2G", " bytes" },
      time = { quantity_milliseconds, "a time such as 60, 0.5 or 250ms", " ms" };
    const struct number_kind *kind = entry->type == OPTION_SIZE   ? &size
                                     : entry->type == OPTION_TIME ? &time
                                                                  : &count;

    if (!kind->parse(text, value))
        return reject(error, "%s takes %s, not '%s'", entry->name, kind->example, text);
    return (*value >= entry->min && *value <= entry->max) ||
           reject(error, "%s %s is out of range: give %" PRIu64 " to %" PRIu64 "%s, as %s",
                  entry->name, text, entry->min, entry->max, kind->unit, kind->example);
}

static bool apply(struct options *options, const struct option_entry *entry, const char *value,
                  GError **error)
{
    g_auto(GStrv) choices = g_strsplit(entry->value_name, "|", -1);

    if (entry->type == OPTION_REFUSED)
        return reject(error, "%s does not apply: %s", entry->name, entry->help);
    if (entry->type == OPTION_LEVEL &&
        (!value || !value[strspn(value, (char[2]){ entry->letter })])) {
        *(uint64_t *)member(options, entry) += 1 + (value ? strlen(value) : 0);
        return true;
    }
    if (!*entry->value_name && value)
        return reject(error, "%s takes no value; leave out '%s'", entry->name, value);
    if (*entry->value_name && (!value || (!*value && entry->type != OPTION_SETTING)))
        return reject(error, "%s needs a value: %s %s (%s)", entry->name, entry->name,
                      entry->value_name, entry->help);
    if (g_strv_length(choices) > 1 && !g_strv_contains((const char *const *)choices, value))
        return reject(error, "%s takes %s, not '%s'", entry->name, entry->value_name, value);
    if (entry->type == OPTION_FLAG)
        *(bool *)member(options, entry) = true;
    else if (entry->type == OPTION_TEXT || entry->type == OPTION_SETTING)
        *(const char **)member(options, entry) = value ? value : entry->name;
    else if (entry->type == OPTION_LIST)
        g_ptr_array_add(*(GPtrArray **)member(options, entry), (char *)value);
    else
        return parse_number(entry, value, member(options, entry), error);
    return true;
}

static bool is_nanobench(const struct option_entry *entry)
{
    return entry->name[1] != '-';
}

/* nanoBench's options and those of `diff` may be shortened, as getopt allows. */
static const struct option_entry *find_prefix(const char *name, unsigned groups, GError **error)
{
    g_autoptr(GString) candidates = g_string_new(NULL);
    const struct option_entry *found = NULL;
    size_t count = 0;

    groups |= groups & OPTIONS_SNIPPET ? OPTIONS_BENCH : 0;
    FOR_EACH_OPTION (entry) {
        if (entry->groups & groups && (is_nanobench(entry) || entry->groups == OPTIONS_DIFF) &&
            name[1] && g_str_has_prefix(entry->name, name)) {
            g_string_append_printf(candidates, "%s%s", count++ ? ", " : "", entry->name);
            found = entry;
        }
    }
    if (count > 1)
        reject(error, "%s is ambiguous; write more of one of %s", name, candidates->str);
    return count == 1 ? found : NULL;
}

/* Sets `attached` to a value that is part of the same word. */
static const struct option_entry *find(const struct command *command, char **words,
                                       const char **attached, GError **error)
{
    const char *word = words[0], *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const struct option_entry *named = NULL, *lettered = NULL;
    bool has_snippets = command->groups & OPTIONS_SNIPPET;

    FOR_EACH_OPTION (entry) {
        bool has_letter = entry->letter && entry->letter == word[1];

        if (has_snippets && entry->letter == 'v')
            continue; /* nanoBench has a -verbose of its own */
        if (named && named->groups & command->groups && strcmp(named->name, entry->name) == 0)
            continue; /* Two options may have one name, for different commands. */
        if (strcmp(entry->name, name) == 0 ||
            (is_nanobench(entry) && has_snippets && !named &&
             (strcmp(entry->name, name + 1) == 0 || (has_letter && !name[2]))))
            named = entry;
        if (has_letter && !is_nanobench(entry))
            lettered = entry;
    }

    /* A lone letter is ours, except for nanoBench's "-o 0" and "-o 1". */
    bool is_os = strcmp(word, "-o") == 0 && words[1] &&
                 g_regex_match_simple("^[01]$", words[1], G_REGEX_RAW, 0);

    if (!named && (!lettered || name[2] || is_os))
        named = find_prefix(name, command->groups, error);
    *attached = equals ? equals + 1 : NULL;
    if (named || (error && *error))
        return named;
    *attached = lettered && word[2] ? word + 2 : NULL;

    /* A misspelt option of nanoBench's must not pass for a letter with a value attached. */
    if (lettered &&
        !(has_snippets && g_regex_match_simple("^-[orx][A-Za-z_]", word, G_REGEX_RAW, 0)))
        return lettered;
    reject(error, "unknown option '%s'; `ringside %s --help-all` lists the options", word,
           command->name);
    return NULL;
}

bool options_take(struct options *options, const struct command *command, char **words, int *index,
                  GError **error)
{
    const char *value;
    const struct option_entry *entry = find(command, words + (*index)++, &value, error);

    if (!entry)
        return false;
    if (!value && *entry->value_name && words[*index])
        value = words[(*index)++];
    if (entry->groups & command->groups || (entry->groups == OPTIONS_ALL && command->run))
        return apply(options, entry, value, error);
    if (command->groups == OPTIONS_SNIPPET)
        return reject(error, "%s is no option of one snippet; only the command line takes the rest",
                      entry->name);
    return reject(error, "%s does not apply to %s; `ringside %s --help-all` lists what does",
                  entry->name, command->name, command->name);
}

char **options_parse(struct options *options, const struct command *command, char **words)
{
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool only_operands = false;
    GError *error = NULL;

    options_init(options);
    options->every = command->default_every;
    options->is_bare = !words[0];
    options->runs_command = command->groups & OPTIONS_PROGRAM;
    for (int i = 0; words[i] && !options_ask_for_help(options);) {
        if (only_operands || words[i][0] != '-' || !words[i][1]) {
            g_strv_builder_add(operands, words[i++]);
            only_operands |= command->stops_at_operand;
        } else if (strcmp(words[i], "--") == 0) {
            only_operands = true;
            i++;
        } else if (!options_take(options, command, words, &i, &error)) {
            fail("%s", error->message);
        }
    }
    if (!options_ask_for_help(options))
        options->setup = setup_parse(options->machine, options->step, options->translate,
                                     options->translated_cpu);
    return g_strv_builder_end(operands);
}
