/* The ringside command: finds the subcommand. */
#include <stdio.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/commands/commands.h"

static const struct command *const commands[] = {
    &command_run,    &command_stat,   &command_sample, &command_profile,
    &command_record, &command_suite,  &command_check,  &command_bench,
    &command_report, &command_listen, &command_diff,   &command_compare,
    &command_events, &command_doctor, &command_qemu,   NULL
};

static int show_help(void)
{
    puts("Usage: ringside COMMAND [OPTION...]\n\n"
         "Measures programs with the CPU's performance counters and no operating system.\n\n"
         "Commands:");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
    puts("\nExample:\n  ringside stat -e instructions,branches -- date\n\n"
         "`ringside COMMAND --help` describes a command; `ringside --version` gives the "
         "version.");
    return 0;
}

static int run(const struct command *command, char **words)
{
    struct options options;
    char **operands = options_parse(&options, command, words);

    if (!options_ask_for_help(&options))
        return command->run(&options, operands);
    options_print_help(command, options.help_all);
    return 0;
}

static int dispatch(char **words)
{
    if (!words[0])
        fail("name a command; `ringside --help` lists them");
    if (strcmp(words[0], "help") == 0 && words[1])
        return dispatch((char *[]){ words[1], "--help", NULL });
    if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, words[0]))
        return show_help();
    if (strcmp(words[0], "--version") == 0)
        return puts("ringside " RINGSIDE_VERSION) < 0;
    if (strcmp(words[0], "--manual-sections") == 0) { /* for the build */
        options_print_manual(commands);
        return 0;
    }
    if (strcmp(words[0], "--options-page") == 0) { /* for `make docs` */
        options_print_reference(commands);
        return 0;
    }
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(words[0], commands[i]->name) == 0)
            return run(commands[i], words + 1);
    fail("unknown command '%s'; `ringside --help` lists them", words[0]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argv + MIN(argc, 1));

    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output");
    return status;
}
