/* The reference of all options, from their table: as a manual page, and as docs/options.md. */
#include <stdio.h>

#include "host/options/table.h"

/* The commands that take an option, such as "stat, sample". */
static char *list_takers(const struct command *const *commands, const struct option_entry *entry)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; commands[i]; i++)
        if (command_takes(commands[i], entry))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", commands[i]->name);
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
    g_autofree char *section = NULL;

    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        print_roff(g_strdup_printf(".TP\n.B %s %s\n%s\n.IP\n.EX\n%s\n.EE", commands[i]->name,
                                   commands[i]->usage, commands[i]->about, commands[i]->example));
    puts(".SH OPTIONS\nDefaults are in parentheses.");
    FOR_EACH_OPTION (entry) {
        char letter[] = { '-', entry->letter, ',', ' ', '\0' };

        if (entry->type == OPTION_REFUSED)
            continue;

        g_autofree char *takers = list_takers(commands, entry);

        if (g_strcmp0(takers, section) != 0)
            printf(".SS For %s\n", takers);
        g_free(section);
        section = g_steal_pointer(&takers);
        print_roff(g_strdup_printf(".TP\n\\fB%s%s\\fI %s\\fR\n%s", entry->letter ? letter : "",
                                   entry->name, entry->value_name, entry->help));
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

/* Options that the same commands take share a table. */
static void print_table(const struct command *const *commands, const char *takers)
{
    printf("\n## For %s\n\n| Option | Meaning |\n|---|---|\n", takers);
    FOR_EACH_OPTION (entry) {
        g_autofree char *own = list_takers(commands, entry);

        if (g_str_equal(own, takers))
            print_row(entry);
    }
}

void options_print_reference(const struct command *const *commands)
{
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    puts("<!-- `make docs` writes this page from host/options/table.c. -->\n# Options\n\n"
         "Defaults are in parentheses. [Commands](commands.md) has how values are written, the\n"
         "machines, exit statuses and limits.");
    FOR_EACH_OPTION (entry) {
        char *takers = list_takers(commands, entry);

        if (g_hash_table_add(printed, takers) && *takers)
            print_table(commands, takers);
    }
}
