/* Shows which functions changed. However large the programs, it fits in a pull request's comment.
 */
#include "host/diff/answer.h"
#include "host/diff/functions.h"
#include "host/render/profile.h"

#define NAME_CHARACTERS_MAX 100
#define NAMES_LISTED        5

struct ranking {
    struct sheet *sheet;
    const struct pairing *pairing;
    const char *event;
    bool has_totals;
};

const char *functions_brief_name(const char *name)
{
    name = profile_brief_name(name, NAME_CHARACTERS_MAX);
    if (g_utf8_strlen(name, -1) <= NAME_CHARACTERS_MAX)
        return name;
    return profile_format("%.*s..",
                          (int)(g_utf8_offset_to_pointer(name, NAME_CHARACTERS_MAX) - name), name);
}

static const char *difference(const int64_t *counts)
{
    int64_t change = counts[SIDE_NEW] - counts[SIDE_OLD];

    return profile_format("%s%s", change > 0 ? "+" : "", number_count(change).text);
}

static const char *remark_on(const struct function_change *change)
{
    g_autoptr(GString) remark = g_string_new(NULL);

    if (!change->ran[SIDE_OLD])
        return change->is_inlined ? "was inlined" : "new";
    if (!change->ran[SIDE_NEW])
        return change->is_inlined ? "now inlined" : "vanished";
    if (change->culprit)
        value_append(remark, "; ", "in %s, inlined", functions_brief_name(change->culprit));
    if (change->caller)
        value_append(remark, "; ", "under %s", functions_brief_name(change->caller));
    if (change->calls[SIDE_OLD] && change->calls[SIDE_NEW] &&
        change->calls[SIDE_OLD] != change->calls[SIDE_NEW])
        value_append(remark, "; ", "%s call%s, from %s", number_count(change->calls[SIDE_NEW]).text,
                     change->calls[SIDE_NEW] == 1 ? "" : "s",
                     number_count(change->calls[SIDE_OLD]).text);
    return profile_text(remark->str);
}

static void write_change(struct table *table, const struct ranking *ranking,
                         const struct function_change *change)
{
    int64_t old = change->self[SIDE_OLD], new = change->self[SIDE_NEW];

    table_cell(table, ALIGN_CLIP, STYLE_PLAIN,
               functions_brief_name(profile_fitted_name(table->sheet, change->name)));
    table_cell(table, ALIGN_CLIP, STYLE_DIM, functions_brief_name(change->module));
    for (enum side side = 0; side < SIDES; side++) {
        const struct count *whole = job_count(ranking->pairing->jobs[side], ranking->event);

        value_cell(table, number_count(change->self[side]), whole->source, whole->disturbed);
    }
    table_cell(table, ALIGN_RIGHT, new > old ? STYLE_WARNING : STYLE_GOOD,
               difference(change->self));
    table_cell(table, ALIGN_RIGHT, STYLE_DIM,
               change->noise ? number_count(change->noise).text : "");
    table_number(table, old ? answer_percent(100 * (double)(new - old) / (double)old) : "");
    table_number(table, ranking->has_totals ? difference(change->total) : "");
    table_text(table, remark_on(change));
    table_end_row(table);
}

/* The table may have no room for them, and a small new function is still worth knowing of. */
static void write_one_sided(struct sheet *sheet, const GArray *changes, enum side side)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;

    for (size_t i = 0; i < changes->len; i++) {
        const struct function_change *change = &g_array_index(changes, struct function_change, i);

        if (!change->ran[!side] && !change->is_inlined && count++ < NAMES_LISTED)
            value_append(names, ", ", "%s", functions_brief_name(change->name));
    }
    if (count > NAMES_LISTED)
        value_append(names, " ", "and %zu more", count - NAMES_LISTED);
    if (count)
        sheet_line(sheet, STYLE_PLAIN, "%s: %s", side == SIDE_NEW ? "New" : "Vanished", names->str);
}

static void write_ranking(const struct ranking *ranking, uint64_t top)
{
    g_autoptr(GArray) changes = pairing_changes(ranking->pairing, ranking->event);
    struct function_change *all = (struct function_change *)changes->data;
    size_t count = 0, changed = changes->len;
    int64_t rest[SIDES] = { 0 };

    for (size_t i = 0; i < changes->len; i++)
        if (ABS(all[i].self[SIDE_NEW] - all[i].self[SIDE_OLD]) > all[i].noise)
            all[count++] = all[i];
    g_array_set_size(changes, count);
    sheet_heading(ranking->sheet, "Functions", STYLE_PLAIN,
                  profile_format("by the change in their own %s", ranking->event));
    if (count) {
        for (struct table table = table_begin(ranking->sheet); table_pass(&table);) {
            table_headings(&table, "llrrrrrrl", "function", "module", "old", "new", "change",
                           "noise", "%", "with callees", "note");
            for (size_t i = 0; i < MIN(count, top); i++)
                write_change(&table, ranking, &all[i]);
        }
    }
    for (size_t i = top; i < count; i++)
        for (enum side side = 0; side < SIDES; side++)
            rest[side] += all[i].self[side];
    if (count > top)
        sheet_line(ranking->sheet, STYLE_DIM, "and %lu more, with %s in all", count - top,
                   difference(rest));
    if (count < changed)
        sheet_line(ranking->sheet, STYLE_DIM, "%zu differ by no more than sampling can explain",
                   changed - count);
    if (!changed)
        sheet_line(ranking->sheet, STYLE_DIM, "none has changed");
    write_one_sided(ranking->sheet, changes, SIDE_NEW);
    write_one_sided(ranking->sheet, changes, SIDE_OLD);
}

void functions_write(struct sheet *sheet, const struct pairing *pairing, uint64_t top)
{
    g_autoptr(GPtrArray) events = pairing_shown_events(pairing);

    for (size_t i = 0; i < events->len; i++) {
        struct ranking ranking = { sheet, pairing, events->pdata[i],
                                   pairing->profiles[SIDE_OLD]->has_stacks &&
                                       pairing->profiles[SIDE_NEW]->has_stacks };

        write_ranking(&ranking, top ?: PROFILE_TOP_DEFAULT / MIN(events->len, 2));
    }
}
