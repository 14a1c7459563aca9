/* Shows a result. Each form reads only the result, so a stored one renders like a fresh one. */
#pragma once

#include "abi/verdict.h"
#include "host/result/result.h"

/*
 * Tables for people. On a terminal they fit its width and have colour, unless NO_COLOR is set.
 * A result of `bench` is shown as nanoBench would show it.
 */
void render_table(const struct result *result, FILE *out);

/* The same with each core's PMU and errata, which a result of `check` always has. */
void render_verbose_table(const struct result *result, FILE *out);

/* The fields of `perf stat -x SEPARATOR`. */
void render_perf_fields(const struct result *result, const char *separator, FILE *out);

/* A row for each sample if the result has any, otherwise for each count, figure and point. */
void render_csv(const struct result *result, FILE *out);

void render_html(const struct result *result, FILE *out);

/* Why an option of profiles, such as "--bbv", cannot be served from this result; or NULL. */
const char *render_profile_obstacle(const struct result *result, const char *option);

/* The paths of the source files whose lines render_html() quotes. */
GPtrArray *render_page_sources(const struct result *result);

/* These need a result with no such obstacle. The stacks are those of the first event. */
void render_folded(const struct result *result, FILE *out);
void render_callgrind(const struct result *result, FILE *out);
void render_bbv(const struct result *result, FILE *out);
void render_pprof(const struct result *result, FILE *out);

/* Each job's and region's counts, for Bencher and for github-action-benchmark. */
void render_bencher(const struct result *result, FILE *out);
void render_benchmark_json(const struct result *result, FILE *out);

/* Counter tracks in the Trace Event format. */
void render_trace(const struct result *result, FILE *out);

/*
 * A test case for each of the jobs' `checks`. `pass` and `erratum` pass; `absent` and `skipped`
 * are skipped. An incomplete result fails, and so does a job that did not exit with 0.
 */
void render_tap(const struct result *result, FILE *out);
void render_junit(const struct result *result, FILE *out);

/* Markdown on the machine and on Ringside's own jobs, with nothing of the user's. */
void render_bug_report(const struct result *result, FILE *out);

/* How many of those cases fail. */
size_t render_failure_count(const struct result *result);

/* What the checks of a result come to. */
enum pmu_verdict render_verdict(const struct result *result);

/* One cell of CSV, which no spreadsheet takes for a formula. */
void render_csv_text(const char *text, FILE *out);
