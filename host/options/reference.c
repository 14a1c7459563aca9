/* The reference of all options, from their table: as a manual page, and as docs/options.md. */
#include <stdio.h>

#include "host/options/table.h"

/* An option stands in the first section that has one of its groups. */
static const struct section {
    const char *title;
    unsigned groups;
} sections[] = {
    { "What to count", OPTIONS_EVENTS },
    { "The program", OPTIONS_PROGRAM },
    { "How it runs", OPTIONS_JOB },
    { "The machine", OPTIONS_MACHINE | OPTIONS_CPU },
    { "The serial line", OPTIONS_SERIAL },
    { "Output", OPTIONS_OUTPUT },
    { "Sampling", OPTIONS_SAMPLING },
    { "Making a profile", OPTIONS_PROFILING },
    { "Showing a profile", OPTIONS_PROFILE_VIEWS },
    { "Comparing results", OPTIONS_DIFF },
    { "Comparing commits", OPTIONS_COMPARE },
    { "Checking a PMU", OPTIONS_CHECKS | OPTIONS_CHECKING },
    { "Snippets", OPTIONS_SNIPPET | OPTIONS_BENCH },
    { "Built-in workloads", OPTIONS_SUITE },
    { "Listing events", OPTIONS_LISTING },
    { "Others", ~0U },
};

#define FOR_EACH_SECTION(section)                                                                  \
    for (const struct section *(section) = sections;                                               \
         (section) < sections + G_N_ELEMENTS(sections); (section)++)

static bool is_in(const struct section *section, const struct option_entry *entry)
{
    const struct section *first = sections;

    while (!(first->groups & entry->groups))
        first++;
    return first == section && entry->type != OPTION_REFUSED;
}

/* The commands that take all options of a section, such as "stat, sample". */
static char *list_takers(const struct command *const *commands, const struct section *section)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; commands[i]; i++) {
        bool takes_all = true;

        FOR_EACH_OPTION (entry)
            takes_all &= !is_in(section, entry) || command_takes(commands[i], entry);
        if (takes_all)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", commands[i]->name);
    }
    return g_string_free(list, FALSE);
}

/* Takes the text. A plain "-" would be set as a hyphen, which cannot be typed or searched for. */
static void print_roff(char *text)
{
    g_autoptr(GString) roff = g_string_new(text);

    g_string_replace(roff, "-", "\\-", 0);
    puts(roff->str);
    g_free(text);
}

void options_print_manual(const struct command *const *commands)
{
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        print_roff(g_strdup_printf(".TP\n.B %s %s\n%s\n.IP\n.EX\n%s\n.EE", commands[i]->name,
                                   commands[i]->usage, commands[i]->about, commands[i]->example));
    puts(".SH OPTIONS\nDefaults are in parentheses.");
    FOR_EACH_SECTION (section) {
        g_autofree char *takers = list_takers(commands, section);

        printf(".SS %s\n", section->title);
        if (*takers)
            printf("For %s.\n", takers);
        FOR_EACH_OPTION (entry) {
            char letter[] = { '-', entry->letter, ',', ' ', '\0' };

            if (is_in(section, entry))
                print_roff(g_strdup_printf(".TP\n\\fB%s%s\\fI %s\\fR\n%s",
                                           entry->letter ? letter : "", entry->name,
                                           entry->value_name, entry->help));
        }
    }
}

static void print_row(const struct option_entry *entry)
{
    g_autoptr(GString) option = g_string_new(entry->name);

    if (*entry->value_name)
        g_string_append_printf(option, " %s", entry->value_name);
    g_string_replace(option, "|", "\\|", 0);
    fputs("| ", stdout);
    if (entry->letter)
        printf("`-%c`, ", entry->letter);
    printf("`%s` | %s |\n", option->str, entry->help);
}

void options_print_reference(const struct command *const *commands)
{
    puts("<!-- `make docs` writes this page from host/options/table.c. -->\n# Options\n\n"
         "Defaults are in parentheses. A few options also serve other commands than those named;\n"
         "`ringside COMMAND --help-all` lists just what a command takes. [Commands](commands.md)\n"
         "has how values are written, the machines, exit statuses and limits.");
    FOR_EACH_SECTION (section) {
        g_autofree char *takers = list_takers(commands, section);

        printf("\n## %s\n\n", section->title);
        if (*takers)
            printf("For %s.\n\n", takers);
        puts("| Option | Meaning |\n|---|---|");
        FOR_EACH_OPTION (entry)
            if (is_in(section, entry))
                print_row(entry);
    }
}
