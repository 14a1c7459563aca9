/* ringside compare: builds and measures a base commit and the working tree, then runs diff. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/commands/commands.h"
#include "host/git/base.h"
#include "host/git/git.h"
#include "host/git/swap.h"
#include "host/result/result.h"
#include "lib/model/events.h"

#define BUILD_LIMIT_HOURS 3

struct side {
    const char *name;
    char *result_path;
};

static volatile sig_atomic_t running_child, caught_signal;

/* We must outlive the signal, to give the user's files back. */
static void pass_signal_on(int number)
{
    caught_signal = number;
    if (running_child)
        kill(-running_child, number == SIGALRM ? SIGKILL : number);
}

static void catch_signals(void (*handler)(int))
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM };

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        signal(numbers[i], handler);
}

static void end_if_signalled(void)
{
    if (caught_signal == SIGALRM)
        fail("the build took more than %d hours, and was stopped", BUILD_LIMIT_HOURS);
    if (caught_signal)
        exit(EXIT_SIGNAL + caught_signal);
}

/* Returns true in the child, whose output goes to stderr: stdout is for the comparison alone. */
static bool fork_step(void)
{
    end_if_signalled();
    fflush(NULL);
    running_child = fork();
    if (running_child < 0)
        fail("cannot start a process: %s", g_strerror(errno));
    if (running_child)
        return false;
    setsid();
    catch_signals(SIG_DFL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return true;
}

/* The step's status, as a shell gives it. */
static int wait_for_step(void)
{
    int status = 0;

    waitpid(running_child, &status, 0);
    running_child = 0;
    end_if_signalled();
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL + WTERMSIG(status);
}

static void build(const struct side *side, const char *command)
{
    if (fork_step()) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        execlp("bash", "bash", "-e", "-o", "pipefail", "-c", command, NULL);
        fail("--build needs bash: %s", g_strerror(errno));
    }
    alarm(BUILD_LIMIT_HOURS * 3600);

    int status = wait_for_step();

    alarm(0);
    if (status)
        fail("the build of the %s failed with status %d; its output is above", side->name, status);
}

static void profile(const struct side *side, struct options *options, char **program)
{
    if (fork_step()) {
        options->json = side->result_path;
        options->html = options->folded = NULL; /* those are of the comparison */
        options->stacks = true;
        options->quiet = !options->verbose;
        exit((options->runs_suite ? &command_suite : &command_profile)->run(options, program));
    }

    int status = wait_for_step();

    if (status)
        fail("the %s ended with status %d; its output is above", side->name, status);
}

static void measure_side(const struct side *side, struct options *options, char **program)
{
    if (options->build)
        build(side, options->build);
    profile(side, options, program);
}

static bool has_read_stdin(const struct side *side)
{
    g_autoptr(GBytes) bytes = file_read(side->result_path);
    struct result *result = result_read_json(side->result_path, bytes);
    bool has_read = false;

    FOR_EACH (job, result->jobs)
        has_read |= job->stdin && job->stdin->size_bytes;
    result_free(result);
    return has_read;
}

/* With nothing to rebuild it, such a program would be compared with itself, and always pass. */
static bool is_built_here(const char *program)
{
    g_autofree char *top = GIT(NULL, "rev-parse", "--show-toplevel");
    g_autofree char *found = g_find_program_in_path(program);
    g_autofree char *path = found ? realpath(found, NULL) : NULL;
    g_autofree char *inside = g_strconcat(top, "/", NULL);

    if (!path || !g_str_has_prefix(path, inside))
        return false;

    g_autofree char *tracked = GIT(NULL, "ls-files", "--error-unmatch", "--", path);
    g_autoptr(GBytes) bytes = file_read(path);

    return !tracked && g_str_has_prefix(g_bytes_get_data(bytes, NULL), ELFMAG);
}

static void check_request(const struct options *options, char **program)
{
    if (!program[0])
        fail("name a program: ringside compare [--build COMMAND] -- PROGRAM [ARG...]");
    if (options->iso || options->plan || options->kernel)
        fail("compare runs both sides now, and so writes no image, plan or kernel");
    if (options->json)
        fail("compare makes two results; --results DIR keeps them");
    diff_check_options(options);
    swap_check();
    if (!options->build && is_built_here(program[0]))
        fail("%s is not in git, so both sides would run the same file; give --build, as in "
             "--build make",
             program[0]);
}

/* On a host with counters a profile would have no cost, which is what the default gate needs. */
static void choose_events(struct options *options)
{
    if (!options->events->len && !options->machine && !options->step)
        g_ptr_array_add(options->events, "instructions," MODEL_COST);
}

/* In git's own folder, the results are in no program's way and stay until the next comparison. */
static char *make_results_folder(const struct options *options)
{
    char *folder = options->results ? g_strdup(options->results)
                                    : GIT(NULL, "rev-parse", "--git-path", "ringside");

    if (g_mkdir_with_parents(folder, 0777) != 0)
        fail("cannot make %s: %s", folder, g_strerror(errno));
    return folder;
}

static int run_compare(struct options *options, char **program)
{
    check_request(options, program);
    choose_events(options);

    char *commit = base_choose(options->base);
    g_autofree char *title = GIT(NULL, "log", "-1", "--format=%h (%s)", commit, "--");
    g_autofree char *folder = make_results_folder(options);
    struct side base = { "base", g_build_filename(folder, "base.json", NULL) };
    struct side change = { "change", g_build_filename(folder, "change.json", NULL) };
    off_t stdin_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

    unlink(change.result_path); /* a failure must not leave halves of two comparisons */
    catch_signals(pass_signal_on);
    notice("measuring the base, %s; edit no file until it is done", title);
    swap_in(commit);
    measure_side(&base, options, program);
    swap_back();

    if (!options->input && has_read_stdin(&base) && lseek(STDIN_FILENO, stdin_start, SEEK_SET) < 0)
        fail("the base has used up the standard input; give both sides a file, with --stdin");
    notice("measuring the working tree");
    measure_side(&change, options, program);
    catch_signals(SIG_DFL);

    return command_diff.run(options, (char *[]){ base.result_path, change.result_path, NULL });
}

const struct command command_compare = {
    .name = "compare",
    .summary = "measure a base commit and the working tree, and gate on the change",
    .usage = "[OPTION...] -- PROGRAM [ARG...]",
    .about =
        "Builds and profiles a program at a base commit, and again with your own files. Then it\n"
        "compares the two as diff does, and has diff's status. The base's files stand in the\n"
        "working tree meanwhile; yours come back, with any changes that are not committed.",
    .example = "ringside compare --build make --fail-above 2% -- ./app input.txt",
    .groups = OPTIONS_COMPARE | OPTIONS_FUNCTIONS | OPTIONS_DIFF | OPTIONS_PROFILING |
              OPTIONS_EVENTS | OPTIONS_SAMPLING | OPTIONS_PROGRAM | OPTIONS_MEASURING,
    .stops_at_operand = true,
    .run = run_compare,
};
