/* What --help and --help-all print about a command. */
#include <stdio.h>

#include "host/options/table.h"

#define HELP_COLUMN 30

/* The options that --help shows, at most ten. A command that is not here has no more than that. */
static const struct {
    const char *commands, *options;
} main_options[] = {
    { "run", "--list --event --metrics --repeat --machine --iso --serve --json --html" },
    { "stat",
      "--event --metrics --region --repeat --stdin --fetch --timeout --machine --iso --json" },
    { "sample", "--every --trigger --exact --event --timeout --machine --iso --json --html --csv" },
    { "profile record",
      "--call-graph --event --top --by --annotate --symbols --timeout --machine --json --html" },
    { "suite", "--call-graph --event --region --timeout --machine --json --html --bencher "
               "--benchmark-json" },
    { "compare", "--base --build --suite --fail-above --region --stdin --timeout --results "
                 "--markdown --html" },
    { "check",
      "--require-pmu --suite --cpu --machine --iso --kernel --plan --json --junit --bug-report" },
    { "bench",
      "-asm -asm_init -unroll_count -config --event --batch --sweep --ring --machine --iso" },
    { "report", "--json --html --csv --top --by --annotate --symbols --fetch --bug-report" },
    { "listen", "--baud --wait --log --json --html --csv --fetch --bug-report" },
};

static bool has_word(const char *words, const char *word)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);

    return g_strv_contains((const char *const *)list, word);
}

static bool is_main_option(const struct command *command, const struct option_entry *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(main_options); i++)
        if (has_word(main_options[i].commands, command->name))
            return has_word(main_options[i].options, entry->name);
    return true;
}

bool command_takes(const struct command *command, const struct option_entry *entry)
{
    return entry->groups & (command->groups | OPTIONS_ALL) && entry->type != OPTION_REFUSED;
}

/* Shell completion reads the options and their choices of value from these lines. */
static void print_option(const struct option_entry *entry)
{
    int width = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");

    width += printf("%s %s", entry->name, entry->value_name);
    printf("%*s%s\n", MAX(HELP_COLUMN - width, 2), "", entry->help);
}

void options_print_help(const struct command *command, bool shows_all)
{
    size_t hidden_count = 0;

    printf("Usage: ringside %s %s\n\n%s\n", command->name, command->usage, command->about);
    if (command->describe)
        command->describe();
    printf("\nExample:\n  %s\n\nOptions:\n", command->example);
    FOR_EACH_OPTION (entry) {
        if (!command_takes(command, entry) || (entry->groups == OPTIONS_ALL && !shows_all))
            continue;
        if (shows_all || is_main_option(command, entry))
            print_option(entry);
        else
            hidden_count++;
    }
    if (hidden_count)
        printf("\n`ringside %s --help-all` shows %zu more.\n", command->name, hidden_count);
}
