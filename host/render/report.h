/* The parts of the report for people, which the terminal and the HTML page share. */
#pragma once

#include "host/render/groups.h"
#include "host/render/sheet.h"
#include "host/result/result.h"

/* All of it but the verdict and the legend. */
void report_write(struct sheet *sheet, const struct result *result);

/* The program and its arguments, quoted as for a shell. Free it. */
char *report_command_line(const struct job_result *job);

/* Whether the PMU passes. Nothing unless the result is one of `check`. */
void report_verdict(struct sheet *sheet, const struct result *result);

/* A row for each of the job's counts and metrics. */
void report_counts(struct sheet *sheet, const struct job_result *job);

void report_threads(struct sheet *sheet, const struct job_result *job);
void report_regions(struct sheet *sheet, const struct job_result *job);

/* The same in brief, for a built-in workload. It adds to `reasons` what is absent. */
void report_workload_regions(struct sheet *sheet, const struct job_result *job,
                             struct groups *reasons);

/* Whether the jobs are so many and so alike that one table serves better than one for each. */
bool report_wants_overview(const struct result *result);

/* That table: a row for each job and a column for each event. */
void report_overview(struct sheet *sheet, const struct result *result);

/* A plot for each event of each `bench --sweep`. For MEDIUM_HTML. */
void report_sweeps(struct sheet *sheet, const struct result *result);

/* Figures, curves, checks and MSRs. */
void report_branches(struct sheet *sheet, const struct job_result *job);
void report_findings(struct sheet *sheet, const struct job_result *job);

/* Only the figures, after a line of bars for each curve. */
void report_findings_briefly(struct sheet *sheet, const struct job_result *job);

/* What `result->view` asks for of the job's profile, if it has one. */
void report_profile(struct sheet *sheet, const struct result *result, const struct job_result *job);

/* For MEDIUM_HTML: a suite's benchmarks, the costliest first, each with its profile. */
void report_benchmarks(struct sheet *sheet, const struct job_result *job);

/* The callers of the code at a job's `stop`, if it has them. */
void report_backtrace(struct sheet *sheet, const struct stop *stop);

/* What comes before and after the content of an HTML page. `subject` may be empty. */
void report_begin_page(struct sheet *sheet, const char *command, const char *subject);
void report_end_page(struct sheet *sheet, const struct result *result);

/* The timeline, the intervals and the hottest functions. */
void report_samples(struct sheet *sheet, const struct result *result, const struct job_result *job);

/*
 * For `bench`: `NAME: value` lines, under a `# name` line for each of several snippets. Sources,
 * reasons and failures go to standard error, so that scripts can read the rest.
 */
void report_snippets(const struct result *result, FILE *out);

/* All that is known of the machine and its cores. */
void report_machine(struct sheet *sheet, const struct result_machine *machine);
