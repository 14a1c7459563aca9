/* The top of a suite's page: its benchmarks ranked, each of which opens to its profile. */
#include "host/profile/store.h"
#include "host/render/profile.h"
#include "host/render/report.h"
#include "lib/model/events.h"

#define RANKED_MAX 100 /* the table further down has them all */

struct ranked {
    const struct region *region;
    const struct count *count;
    double value; /* for one iteration */
};

static int costliest_first(const void *a, const void *b)
{
    const struct ranked *one = a, *other = b;

    return (one->value < other->value) - (one->value > other->value);
}

static GArray *rank(const struct job_result *job, const char *event)
{
    GArray *ranking = g_array_new(FALSE, FALSE, sizeof(struct ranked));

    FOR_EACH (region, job->regions) {
        const struct count *count = map_find(&region->counts, event);

        if (!count_has_value(count))
            continue;

        struct ranked ranked = { region, count,
                                 count_value(count) / (double)MAX(region->items, 1) };

        g_array_append_val(ranking, ranked);
    }
    g_array_sort(ranking, costliest_first);
    return ranking;
}

static const char *amount(const struct ranked *ranked)
{
    return result_format("%s%s", source_is_estimate(ranked->count->source) ? "~" : "",
                         number_count((int64_t)(ranked->value + 0.5)).text);
}

static void write_profile(struct sheet *sheet, const struct job_result *job,
                          const struct region *region)
{
    struct profile *profile = region->profile ? profile_load(region->profile, NULL) : NULL;
    bool is_whole = profile != NULL;

    for (size_t i = 0; profile && i < profile->event_count; i++)
        is_whole &= job_count(job, profile->events[i].name) != NULL;
    if (is_whole)
        profile_page_without_source(
            &(struct showing){ .sheet = sheet, .job = job, .profile = profile });
    sheet_line(sheet, STYLE_DIM, "%s",
               is_whole
                   ? "For a page with its source, give `ringside report` its name with --region."
                   : "It has no profile. `suite -g` makes one for a benchmark that is marked for "
                     "Valgrind.");
    profile_free(profile);
}

void report_benchmarks(struct sheet *sheet, const struct job_result *job)
{
    g_autoptr(GArray) by_cost = rank(job, MODEL_COST), by_instructions = rank(job, "instructions");
    const GArray *ranking = by_cost->len ? by_cost : by_instructions;
    const struct ranked *all = (const struct ranked *)ranking->data;

    if (!ranking->len)
        return;
    sheet_caption(sheet, "Of %zu benchmark%s, %s has the most %s: %s for one iteration.",
                  job->regions.len, job->regions.len == 1 ? "" : "s", all[0].region->name,
                  by_cost->len ? MODEL_COST : "instructions", amount(&all[0]));
    for (size_t i = 0; i < MIN(ranking->len, RANKED_MAX); i++) {
        fprintf(sheet->out, "<details class=\"benchmark\"><summary style=\"--share: %.0f%%\">",
                100 * all[i].value / MAX(all[0].value, 1));
        sheet_write_markup(all[i].region->name, sheet->out);
        fprintf(sheet->out, "<span>%s</span></summary>\n", amount(&all[i]));
        write_profile(sheet, job, all[i].region);
        fputs("</details>\n", sheet->out);
    }
}
