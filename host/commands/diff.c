/* ringside diff: loads two results, compares them, and ends with the verdict. */
#include <stdlib.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/commands/commands.h"
#include "host/diff/functions.h"
#include "host/diff/write.h"
#include "host/profile/name.h"
#include "host/result/focus.h"

/* Only a comma after a percent sign parts two gates, because an event may have its own. */
static void add_gates(GArray *gates, const char *list)
{
    g_auto(GStrv) texts = g_regex_split_simple("(?<=%),\\s*", list, G_REGEX_RAW, 0);
    g_autoptr(GError) error = NULL;
    struct gate gate;

    for (size_t i = 0; texts[i]; i++) {
        if (!gate_parse(texts[i], &gate, &error))
            fail("%s", error->message);
        g_array_append_val(gates, gate);
    }
}

static struct result *load(const char *path, const struct options *options)
{
    g_autoptr(GBytes) bytes = file_read(path);
    struct result *result = result_read_json(path, bytes);

    file_claim_input(path);
    if (options->one_region)
        focus_on_region(result, options->one_region);
    if (result->profile && options->symbols->len)
        name_profile(result->profile);
    return result;
}

static int write_page(const char *path, const struct diff *diff)
{
    struct file_writer writer = file_begin(path);
    struct sheet sheet = sheet_open(writer.stream, MEDIUM_HTML);

    diff_write(&sheet, diff);
    return file_commit(&writer);
}

static int write_stacks(const char *path, const struct pairing *pairing)
{
    struct file_writer writer = file_begin(path);

    functions_write_folded(pairing, writer.stream);
    return file_commit(&writer);
}

static GArray *parse_gates(const struct options *options)
{
    GArray *gates = g_array_new(FALSE, FALSE, sizeof(struct gate));

    for (size_t i = 0; i < options->gates->len; i++)
        add_gates(gates, options->gates->pdata[i]);
    return gates;
}

void diff_check_options(const struct options *options)
{
    g_array_unref(parse_gates(options));
}

static int run_diff(struct options *options, char **paths)
{
    GArray *gates = parse_gates(options);
    g_autoptr(GError) error = NULL;

    if (g_strv_length(paths) != 2)
        fail("diff takes two results, as in: ringside diff OLD.json NEW.json");

    name_search_in(options->symbols);

    struct result *old = load(paths[0], options), *new = load(paths[1], options);

    if (options->folded && (!old->profile || !new->profile))
        fail("--folded needs two profiles; `ringside profile` makes them");
    if (options->html)
        file_claim_output(options->html);
    if (options->folded)
        file_claim_output(options->folded);
    for (size_t i = 0; i < gates->len; i++)
        if (!gate_check_event(&g_array_index(gates, struct gate, i), old, new, &error))
            fail("%s", error->message);

    struct comparison comparison = compare_results(old, new, gates);
    bool skips_fail = gates->len && !options->allow_skipped_work;

    for (size_t i = 0; i < comparison.skipped->len; i++)
        say(skips_fail ? comparison.failures : comparison.warnings, "%s",
            (char *)comparison.skipped->pdata[i]);
    if (skips_fail && comparison.skipped->len)
        say(comparison.failures,
            "so the new run may have skipped work; --allow-skipped-work accepts that");
    if (comparison.unlike->len && !options->allow_unlike)
        fail("%s; measure both alike, or give --allow-unlike", (char *)comparison.unlike->pdata[0]);

    struct pairing pairing = pairing_new(old, new);
    struct diff diff = { .comparison = &comparison,
                         .results = { old, new },
                         .pairing = &pairing,
                         .paths = { paths[0], paths[1] },
                         .is_gated = gates->len > 0,
                         .top = options->top };
    int lost = options->html ? write_page(options->html, &diff) : 0;
    bool stdout_is_taken = !g_strcmp0(options->html, "-") || !g_strcmp0(options->folded, "-");

    if (options->folded)
        lost = write_stacks(options->folded, &pairing) ?: lost;

    struct file_writer writer = file_begin(stdout_is_taken ? "/dev/stderr" : "-");
    struct sheet sheet =
        sheet_open(writer.stream, options->markdown ? MEDIUM_MARKDOWN : MEDIUM_TEXT);

    diff_write(&sheet, &diff);
    lost = file_commit(&writer) ?: lost;
    pairing_clear(&pairing);
    return comparison.failures->len ? EXIT_VERDICT : lost;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two results, and gate on the change",
    .usage = "OLD.json NEW.json [OPTION...]",
    .about =
        "Compares two results written by --json: each event of each job and region, and each "
        "figure.\nOf two profiles, it ranks the functions by their change.\n"
        "--fail-above with no event gates on cost, the estimate of CPU time, and on idle time.\n"
        "The status is 0 for a pass; 1 for a failed gate, an incomplete result, or a job that\n"
        "failed or vanished; 125 if the results cannot be compared.",
    .example = "ringside diff main.json branch.json --fail-above 2%",
    .groups = OPTIONS_DIFF | OPTIONS_ONE_REGION,
    .run = run_diff,
};
