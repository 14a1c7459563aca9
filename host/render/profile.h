/* What the views of a profile share. */
#pragma once

#include "host/profile/flame.h"
#include "host/profile/tally.h"
#include "host/render/value.h"
#include "host/result/result.h"

/* A profile on a sheet. */
struct showing {
    struct sheet *sheet;
    const struct job_result *job;
    const struct profile *profile;
    struct profile_view view; /* with `top` filled in */
};

#define PROFILE_TOP_DEFAULT 20

/* For each event, that one first: its count, how far that may be out, and its share. */
void profile_headings(struct table *table, const struct showing *showing, size_t first_event,
                      const char *what);
void profile_cells(struct table *table, const struct showing *showing, size_t first_event,
                   const int64_t *counts);

/* "total", or "total at least" if many stacks are unfinished. */
const char *profile_total_word(const struct profile *profile);

/* For an export: how the event was counted, such as "exact". */
const char *profile_method(const struct profile *profile, const struct profile_event *event);

/* "12", "12+" if it was also reached by jumps, or "". */
const char *profile_calls(const struct tally_row *row);

/* The name, with as many levels of its brackets emptied as it takes to fit; it may still not. */
const char *profile_brief_name(const char *name, size_t width);

/* The same, for a table on the sheet. */
const char *profile_fitted_name(const struct sheet *sheet, const char *name);

/* "parse.c:12", or "". */
const char *profile_short_line(struct profile_line line);

/* Callers, callees, source and disassembly of the functions that the view names. */
void profile_annotate(const struct showing *showing);

/* The flame graph, the table and the source, as data for profile.js. */
void profile_page(const struct showing *showing);
void profile_page_without_source(const struct showing *showing);

/* A flame graph's data. Frames too narrow to see even when zoomed in are left out. */
json_t *profile_flame_json(const struct flame *flame);

/* A line for each stack with any count: its names, and then the count of each column. */
void profile_write_folded(const struct flame *flame, FILE *out);
