/* The branches that were most often mispredicted in a job's branch records. */
#include "host/render/report.h"
#include "host/render/value.h"

#define ROWS_MAX 10

void report_branches(struct sheet *sheet, const struct job_result *job)
{
    const struct branch_records *records = job->branch_records;

    if (!records || !records->taken.value)
        return;
    sheet_caption(sheet, "Mispredicts: %s among the %s taken branches that samples recorded",
                  number_optional(records->mispredicted).text,
                  number_optional(records->taken).text);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        if (records->ranking.len)
            table_headings(&table, "rrrrl", "share", "mispredicted", "taken", "branch", "function");
        for (size_t i = 0; i < MIN(records->ranking.len, ROWS_MAX); i++) {
            const struct branch_site *site = records->ranking.at[i];
            double share = (double)site->mispredicted / (double)records->mispredicted.value;

            value_cell(&table, number_percent(share), records->source, false);
            value_cell(&table, number_count(site->mispredicted), records->source, false);
            table_number(&table, number_count(site->taken).text);
            table_number(&table, number_address(site->from).text);
            table_text(&table, site->symbol);
            table_end_row(&table);
        }
    }
}
