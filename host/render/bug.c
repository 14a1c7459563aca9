/*
 * A first run on a machine, in brief, for a bug report. It holds only what the CPU and Ringside's
 * own programs said: no path, and nothing of a user's program.
 */
#include "host/render/groups.h"
#include "host/render/render.h"
#include "host/render/report.h"
#include "host/render/value.h"
#include "host/result/notices.h"

/* Cores that are alike share a row. It frees the rows. */
static void write_rows(struct sheet *sheet, struct groups *rows, const char *heading)
{
    if (!rows->len)
        return;
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "ll", "where", heading);
        FOR_EACH (row, *rows) {
            g_autoptr(GString) who = g_string_new(row->names.at[0]);

            if (row->names.len > 1)
                value_append(who, " ", "and %zu more", row->names.len - 1);
            table_text(&table, who->str);
            table_text(&table, row->sentence);
            table_end_row(&table);
        }
    }
    groups_clear(rows);
}

static void add_fact(GString *facts, const char *label, const char *text)
{
    if (*text)
        value_append(facts, "; ", "%s %s", label, text);
}

static void note_machine(struct groups *rows, const struct result_machine *machine)
{
    g_autoptr(GString) facts = g_string_new(NULL);

    add_fact(facts, "kind", machine->kind);
    add_fact(facts, "vendor", machine->vendor);
    add_fact(facts, "family", number_optional(machine->family).text);
    add_fact(facts, "model", number_optional(machine->model).text);
    add_fact(facts, "stepping", number_optional(machine->stepping).text);
    add_fact(facts, "hypervisor", machine->hypervisor);
    add_fact(facts, "cpu_count", number_optional(machine->cpu_count).text);
    add_fact(facts, "apic", machine->apic);
    add_fact(facts, "tsc_hz", machine->tsc_hz ? number_count(machine->tsc_hz).text : "");
    add_fact(facts, "tsc_source", machine->tsc_source);
    add_fact(facts, "tsc_checked_by", machine->tsc_checked_by);
    add_fact(facts, "uart_source", machine->uart_source);
    groups_add(rows, facts->str, "machine");
}

static void note_core(struct groups *rows, const struct machine_core *core)
{
    g_autofree char *who = g_strdup_printf("CPU %ld", core->cpu);
    g_autoptr(GString) facts = g_string_new(NULL);
    g_autoptr(GString) counters = g_string_new(NULL);
    g_autoptr(GString) overcounts = g_string_new(NULL);

    add_fact(facts, "pmu", core->pmu);
    add_fact(facts, "core_type", core->core_type);
    add_fact(facts, "smt", core->smt ? "yes" : "no");
    add_fact(facts, "microcode", number_address(core->microcode).text);
    FOR_EACH (counter, core->counters)
        if (!text_is(counter->state, "ok"))
            value_append(counters, ", ", "%s: %s", counter->name, counter->state);
    FOR_EACH (added, core->overcount)
        value_append(overcounts, ", ", "%s adds %ld/%ld", added->name, added->instructions,
                     added->branches);
    groups_add(rows, facts->str, who);
    if (counters->len)
        groups_add(rows, counters->str, who);
    if (overcounts->len)
        groups_add(rows, g_string_append(overcounts, " (instructions/branches)")->str, who);
}

static void add_count(GString *line, const struct count *count)
{
    if (count_has_value(count))
        value_append(line, "; ", "%s: %s %s%s(%s)", count->name, number_amount(count->value).text,
                     count->unit, *count->unit ? " " : "", count->source);
    else
        value_append(line, "; ", "%s: %s", count->name,
                     *count->answer ? count->answer : count->reason);
}

static char *describe_check(const struct job_check *check)
{
    g_autoptr(GString) facts = g_string_new(NULL);

    add_fact(facts, "expected", check->expected);
    add_fact(facts, "observed", check->observed);
    add_fact(facts, "diagnosis", check->diagnosis);
    return g_strdup_printf("%s (%s): %s", check->name, check->status, facts->str);
}

static void note_job(struct groups *trouble, struct groups *findings, const struct job_result *job)
{
    g_autofree char *who = value_job_name(job), *outcome = value_outcome(job);
    g_autoptr(GString) line = g_string_new(NULL);

    if (!job_succeeded(job))
        groups_add(trouble, outcome, who);
    FOR_EACH (notice, job->notices)
        if (notice_is_warning(notice))
            groups_add(trouble, notice->text, who);
    FOR_EACH (check, job->checks) {
        g_autofree char *text = describe_check(check);

        if (!text_is(check->status, CHECK_PASS) && !text_is(check->status, CHECK_ABSENT))
            groups_add(trouble, text, who);
        else if (text_is(check->name, "skid") || text_is(check->name, "rdpmc-cost"))
            groups_add(findings, text, who);
    }
    FOR_EACH (figure, job->figures)
        add_count(line, figure);
    if (!line->len && job->regions.len)
        FOR_EACH (count, job->regions.at[0]->counts)
            add_count(line, count);
    if (line->len)
        groups_add(findings, line->str, who);
}

/* The other problems may quote the host's devices and files, or name a user's program. */
static bool is_kernels_problem(const struct notice *notice)
{
    return notice_is(notice, NOTICE_kernel_stopped) || notice_is(notice, NOTICE_nothing_ran) ||
           notice_is(notice, NOTICE_log_cut_short) || notice_is(notice, NOTICE_records_lost);
}

void render_bug_report(const struct result *result, FILE *out)
{
    struct sheet sheet = sheet_open(out, MEDIUM_MARKDOWN);
    struct groups machine = { 0 }, trouble = { 0 }, findings = { 0 };
    g_autofree char *title = g_strconcat("Ringside ", result->version, " on", NULL);

    note_machine(&machine, result->machine);
    FOR_EACH (core, result->machine->cores)
        note_core(&machine, core);
    if (!result->complete)
        groups_add(&trouble, "the result is incomplete", "log");
    FOR_EACH (notice, result->notices)
        if (is_kernels_problem(notice))
            groups_add(&trouble, notice->text, "log");
    if (text_is(result->command, "check"))
        FOR_EACH (job, result->jobs)
            note_job(&trouble, &findings, job);
    else
        groups_add(&trouble, "the jobs are left out; `ringside check --suite` has ours only",
                   "log");

    sheet_heading(&sheet, title, STYLE_PLAIN, result->machine->cpu);
    write_rows(&sheet, &machine, "what it is");
    write_rows(&sheet, &trouble, "what to look at");
    write_rows(&sheet, &findings, "what was measured");
    report_verdict(&sheet, result);
}
