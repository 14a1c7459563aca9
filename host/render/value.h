/* How a measured value appears on a sheet: marked when it is an estimate or was disturbed. */
#pragma once

#include "host/render/number.h"
#include "host/render/table.h"
#include "host/result/result.h"

#define VALUE_ABSENT   "absent"
#define VALUE_MODELLED "modelled: a model's estimate, which repeats exactly; no real CPU counted it"
#define VALUE_DISTURBED                                                                            \
    "disturbed: single steps, an SMI or a sibling's leak changed it by an unknown amount"

/* A cell with the number and its marks, or with VALUE_ABSENT if the number is empty. */
void value_cell(struct table *table, struct number number, const char *source, bool disturbed);

/* The same for the `value` of a count, metric or figure. A blank cell for NULL. */
void value_count_cell(struct table *table, const struct count *measured);

/* The same for each of `items`, unless that is 0. */
void value_item_cell(struct table *table, const struct count *count, int64_t items);

/* A cell with its source; blank if it has no value. */
void value_source_cell(struct table *table, const struct count *measured);

/* The style for values from this source. Notes that the legend must explain it. */
enum style value_style(struct sheet *sheet, const char *source);

/* Explains the marks that the sheet has used. */
void value_legend(struct sheet *sheet);

/* Appends to a list that has `separator` between its parts. */
void value_append(GString *list, const char *separator, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A job's name, and its CPU unless that is the first: "core on CPU 1". Free it. */
char *value_job_name(const struct job_result *job);

/* How a job ended, as in "exited with 0" or "timeout: ran for 60 s". Free it. */
char *value_outcome(const struct job_result *job);

/* An item of `missing_files`, without the program's working folder, which is no path of the user's.
 */
const char *value_missing_path(const char *path);
