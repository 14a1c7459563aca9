/* How measured values, other fields and outcomes are put into words. */
#include "host/render/value.h"

#include "abi/plan.h"

enum style value_style(struct sheet *sheet, const char *source)
{
    sheet->has_modelled |= text_is(source, FROM_MODELLED);
    sheet->has_timed |= text_is(source, FROM_TIMED);
    return source_is_estimate(source) ? STYLE_ESTIMATE : STYLE_PLAIN;
}

void value_cell(struct table *table, struct number number, const char *source, bool disturbed)
{
    if (!*number.text) {
        table_cell(table, ALIGN_RIGHT, STYLE_DIM, VALUE_ABSENT);
        return;
    }

    enum style style = value_style(table->sheet, source);
    g_autofree char *text =
        g_strconcat(disturbed ? "!" : "", style == STYLE_ESTIMATE ? "~" : "", number.text, NULL);

    table->sheet->has_disturbed |= disturbed;
    table_cell(table, ALIGN_RIGHT, disturbed ? STYLE_WARNING : style, text);
}

void value_count_cell(struct table *table, const struct count *measured)
{
    if (measured)
        value_cell(table, number_amount(measured->value), measured->source, measured->disturbed);
    else
        table_number(table, "");
}

void value_item_cell(struct table *table, const struct count *count, int64_t items)
{
    if (count && items > 0)
        value_cell(table, number_real(count_value(count) / (double)items), count->source,
                   count->disturbed);
    else
        value_count_cell(table, count);
}

void value_source_cell(struct table *table, const struct count *measured)
{
    bool found = count_has_value(measured) || *measured->answer;
    const char *source = found ? measured->source : "";

    table_cell(table, ALIGN_LEFT, source_is_estimate(source) ? STYLE_ESTIMATE : STYLE_DIM, source);
}

void value_legend(struct sheet *sheet)
{
    if (sheet->medium == MEDIUM_TEXT &&
        (sheet->has_modelled || sheet->has_timed || sheet->has_disturbed))
        putc('\n', sheet->out);
    if (sheet->has_modelled)
        sheet_line(sheet, STYLE_ESTIMATE, "~ " VALUE_MODELLED);
    if (sheet->has_timed)
        sheet_line(sheet, STYLE_ESTIMATE,
                   "~ timed: from the time-stamp counter, not from a performance counter");
    if (sheet->has_disturbed)
        sheet_line(sheet, STYLE_WARNING, "! " VALUE_DISTURBED);
}

void value_append(GString *list, const char *separator, const char *format, ...)
{
    va_list arguments;

    if (list->len)
        g_string_append(list, separator);
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

char *value_job_name(const struct job_result *job)
{
    if (job->cpu.value == 0)
        return g_strdup(job->name);
    return g_strdup_printf("%s on CPU %lu", job->name, job->cpu.value);
}

char *value_outcome(const struct job_result *job)
{
    if (job_exited(job))
        return g_strdup_printf("exited with %lu", job->exit_code.value);
    return g_strconcat(job->outcome, *job->reason ? ": " : "", job->reason, NULL);
}

const char *value_missing_path(const char *path)
{
    return g_str_has_prefix(path, PLAN_WORKING_DIRECTORY "/")
               ? path + sizeof(PLAN_WORKING_DIRECTORY)
               : path;
}
