/* A profile as a ranking of functions, lines, instructions, modules or threads. */
#include "host/render/profile.h"

#include <string.h>

#include "host/render/report.h"

#define NOTICED_SHARE                                                                              \
    0.01 /* below this, an inlined function or a nameless module is not mentioned */
#define INLINED_SHOWN 3
#define ROOMY_WIDTH   110 /* below this, totals are only shares, and leave no room for modules */

static double share_of(const struct profile *profile, size_t event, int64_t count)
{
    return (double)count / (double)MAX(profile->events[event].sum, 1);
}

static double main_share_of(const struct profile *profile, const struct tally_row *row)
{
    size_t event = profile_main_event(profile);

    return share_of(profile, event, row->self[event]);
}

static const struct count *total_of(const struct showing *showing, size_t event)
{
    return job_count(showing->job, showing->profile->events[event].name);
}

/* `what` is "self", "total" or "". */
static void write_count_headings(struct table *table, const struct showing *showing, size_t event,
                                 const char *what)
{
    const char *name = showing->profile->events[event].name;
    bool is_alone = showing->profile->event_count == 1;

    table_heading(table, ALIGN_RIGHT,
                  !*what     ? name
                  : is_alone ? what
                             : profile_format("%s %s", what, name));
    table_heading(table, ALIGN_RIGHT, "+-");
}

static void write_count(struct table *table, const struct showing *showing, size_t event,
                        const int64_t *counts)
{
    const struct profile_event *about = &showing->profile->events[event];
    const struct count *total = total_of(showing, event);

    value_cell(table, number_count(counts[event]), total->source, total->disturbed);
    table_cell(table, ALIGN_RIGHT, STYLE_DIM,
               about->every ? number_count(profile_error(about, counts[event])).text : "");
}

static struct number share_text(const struct showing *showing, size_t event, const int64_t *counts)
{
    struct number share = { "" };

    snprintf(share.text, sizeof(share.text), "%.2f%%",
             100 * share_of(showing->profile, event, counts[event]));
    return share;
}

/* One event has the first column, and the others follow in their order. */
static size_t event_in_column(size_t first_event, size_t column)
{
    if (column == 0)
        return first_event;
    return column <= first_event ? column - 1 : column;
}

void profile_headings(struct table *table, const struct showing *showing, size_t first_event,
                      const char *what)
{
    for (size_t i = 0; i < showing->profile->event_count; i++) {
        write_count_headings(table, showing, event_in_column(first_event, i), what);
        table_heading(table, ALIGN_RIGHT, "share");
    }
}

void profile_cells(struct table *table, const struct showing *showing, size_t first_event,
                   const int64_t *counts)
{
    for (size_t i = 0; i < showing->profile->event_count; i++) {
        size_t event = event_in_column(first_event, i);

        write_count(table, showing, event, counts);
        table_number(table, share_text(showing, event, counts).text);
    }
}

const char *profile_total_word(const struct profile *profile)
{
    for (size_t i = 0; profile->has_stacks && i < profile->event_count; i++)
        if (share_of(profile, i, tree_of(profile)->unfinished[i]) >= NOTICED_SHARE)
            return "total at least";
    return "total";
}

const char *profile_calls(const struct tally_row *row)
{
    return row->calls ? profile_format("%s%s", number_count(row->calls).text,
                                       row->has_more_calls ? "+" : "")
                      : "";
}

static struct tally_key inlined_key(const struct profile *profile, uint32_t number,
                                    const void *context G_GNUC_UNUSED)
{
    const struct profile_scope *scope = SCOPE_AT(profile, ADDRESS_AT(profile, number)->scope);

    return (struct tally_key){ GPOINTER_TO_SIZE(scope->name),
                               index_pair(scope->module, scope->defined.number) };
}

static struct tally_key line_key(const struct profile *profile, uint32_t number,
                                 const void *context G_GNUC_UNUSED)
{
    const struct profile_address *address = ADDRESS_AT(profile, number);

    return (struct tally_key){ GPOINTER_TO_SIZE(address->line.file),
                               address->line.file ? address->line.number : address->scope + 1 };
}

static struct tally_key address_key(const struct profile *profile G_GNUC_UNUSED, uint32_t number,
                                    const void *context G_GNUC_UNUSED)
{
    return (struct tally_key){ number + 1, 0 };
}

static struct tally_key module_key(const struct profile *profile, uint32_t number,
                                   const void *context G_GNUC_UNUSED)
{
    return (struct tally_key){ ADDRESS_AT(profile, number)->module + 1, 0 };
}

static const char *name_inlined(const struct profile *profile,
                                const struct profile_address *address)
{
    return SCOPE_AT(profile, address->scope)->name;
}

static const char *name_line(const struct profile *profile, const struct profile_address *address)
{
    return profile_format("%s in %s",
                          address->line.file ? profile_short_line(address->line) : "no line",
                          name_inlined(profile, address));
}

static const char *name_address(const struct profile *profile,
                                const struct profile_address *address)
{
    return profile_format("0x%lx%s%s in %s", address->offset, address->line.file ? " at " : "",
                          profile_short_line(address->line), name_inlined(profile, address));
}

static const char *name_module(const struct profile *profile, const struct profile_address *address)
{
    return MODULE_AT(profile, address->module)->name;
}

/* The rankings that need no stacks. */
static const struct grouping {
    const char *by, *heading;
    tally_keyer *key;
    const char *(*name)(const struct profile *profile, const struct profile_address *address);
} groupings[] = {
    { "inlined", "function", inlined_key, name_inlined },
    { "line", "line", line_key, name_line },
    { "address", "instruction", address_key, name_address },
    { "module", "module", module_key, name_module },
};

/* A table that is dealt into panels repeats its first column. Otherwise long names are best last.
 */
static bool names_come_first(const struct showing *showing)
{
    return showing->sheet->width != 0;
}

/* With stacks, a table has room for the shares and the total of only the main event. */
static void write_stack_headings(struct table *table, const struct showing *showing)
{
    const struct profile *profile = showing->profile;

    write_count_headings(table, showing, profile_main_event(profile), "self");
    table_heading(table, ALIGN_RIGHT, "share");
    write_count_headings(table, showing, profile_main_event(profile), profile_total_word(profile));
    table_heading(table, ALIGN_RIGHT, "share");
    table_heading(table, ALIGN_RIGHT, "calls");
    for (size_t i = 1; i < profile->event_count; i++)
        write_count_headings(table, showing, event_in_column(profile_main_event(profile), i),
                             "self");
}

static void write_stack_cells(struct table *table, const struct showing *showing,
                              const struct tally_row *row, bool is_narrow)
{
    size_t event = profile_main_event(showing->profile);
    const struct count *total = total_of(showing, event);

    write_count(table, showing, event, row->self);
    table_number(table, share_text(showing, event, row->self).text);
    if (is_narrow) {
        value_cell(table, share_text(showing, event, row->total), total->source, total->disturbed);
        table_number(table, "");
        table_number(table, "");
    } else {
        write_count(table, showing, event, row->total);
        table_number(table, share_text(showing, event, row->total).text);
    }
    table_number(table, profile_calls(row));
    for (size_t i = 1; i < showing->profile->event_count; i++)
        write_count(table, showing, event_in_column(event, i), row->self);
}

static void write_headings(struct table *table, const struct showing *showing, const char *heading,
                           bool has_totals)
{
    if (names_come_first(showing))
        table_heading(table, ALIGN_LEFT, heading);
    if (has_totals)
        write_stack_headings(table, showing);
    else
        profile_headings(table, showing, profile_main_event(showing->profile), "");
    table_heading(table, ALIGN_LEFT, "module");
    if (!names_come_first(showing))
        table_heading(table, ALIGN_LEFT, heading);
    table_end_row(table);
}

static void write_row(struct table *table, const struct showing *showing,
                      const struct tally_row *row, const char *name, const char *module,
                      bool has_totals)
{
    bool is_narrow = has_totals && showing->sheet->width && showing->sheet->width < ROOMY_WIDTH;
    enum style style = *name == ' ' ? STYLE_DIM : STYLE_PLAIN;

    name = profile_fitted_name(showing->sheet, name);
    if (names_come_first(showing))
        table_cell(table, ALIGN_CLIP, style, name);
    if (has_totals)
        write_stack_cells(table, showing, row, is_narrow);
    else
        profile_cells(table, showing, profile_main_event(showing->profile), row->self);
    table_cell(table, ALIGN_CLIP, STYLE_DIM, is_narrow ? "" : module);
    if (!names_come_first(showing))
        table_cell(table, ALIGN_CLIP, style, name);
    table_end_row(table);
}

static void write_rest(const struct showing *showing, const GArray *rows)
{
    size_t event = profile_main_event(showing->profile);
    int64_t rest = 0;

    for (size_t i = showing->view.top; i < rows->len; i++)
        rest += ROW_AT(rows, i)->self[event];
    if (rows->len > showing->view.top)
        sheet_line(showing->sheet, STYLE_DIM, "and %s more, with %s of the %s; --top N shows more",
                   number_count(rows->len - (int64_t)showing->view.top).text,
                   number_percent(share_of(showing->profile, event, rest)).text,
                   showing->profile->events[event].name);
}

static void write_grouping(const struct showing *showing, const struct grouping *grouping)
{
    const struct profile *profile = showing->profile;
    g_autoptr(GArray) rows = tally_addresses(profile, grouping->key, NULL);

    tally_sort_by_self(rows, profile_main_event(profile));
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        write_headings(&table, showing, grouping->heading, false);
        for (size_t i = 0; i < MIN(rows->len, showing->view.top); i++) {
            const struct profile_address *address = ADDRESS_AT(profile, ROW_AT(rows, i)->item);

            write_row(&table, showing, ROW_AT(rows, i), grouping->name(profile, address),
                      grouping->key == module_key ? "" : name_module(profile, address), false);
        }
    }
    write_rest(showing, rows);
}

static void write_inlined(struct table *table, const struct showing *showing, const GArray *inlined,
                          uint32_t function)
{
    const struct profile *profile = showing->profile;
    size_t shown = 0;

    FOR_EACH_ROW (row, inlined) {
        if (shown == INLINED_SHOWN || main_share_of(profile, row) < NOTICED_SHARE ||
            MODULE_AT(profile, SCOPE_AT(profile, function)->module)->named_later)
            break;
        if (SCOPE_AT(profile, row->item)->parent != function)
            continue;
        write_row(table, showing, row,
                  profile_format("  inlined: %s", SCOPE_AT(profile, row->item)->name), "",
                  profile->has_stacks);
        shown++;
    }
}

static void write_functions(const struct showing *showing, bool by_total)
{
    const struct profile *profile = showing->profile;
    g_autoptr(GArray) rows = tally_functions(profile);
    g_autoptr(GArray) inlined = tally_inlined(profile);

    tally_sort_by_self(inlined, profile_main_event(profile));
    tally_sort_by_self(rows, profile_main_event(profile));
    if (by_total)
        tally_sort_by_total(rows, profile_main_event(profile));
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        write_headings(&table, showing, "function", profile->has_stacks);
        for (size_t i = 0; i < MIN(rows->len, showing->view.top); i++) {
            const struct profile_scope *scope = SCOPE_AT(profile, ROW_AT(rows, i)->item);

            write_row(&table, showing, ROW_AT(rows, i), scope->name,
                      MODULE_AT(profile, scope->module)->name, profile->has_stacks);
            if (profile_describe_aliases(scope))
                write_row(&table, showing, ROW_AT(rows, i),
                          profile_format("  same code: %s", profile_describe_aliases(scope)), "",
                          profile->has_stacks);
            write_inlined(&table, showing, inlined, ROW_AT(rows, i)->item);
        }
    }
    write_rest(showing, rows);
}

/* From a thread's ID to the name of the function with most of its main event, where that is known.
 */
static GHashTable *find_hottest(const struct profile *profile)
{
    GHashTable *hottest = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(struct tally_row));
    g_autofree uint32_t *threads = g_new(uint32_t, profile->frames->len + 1);
    AUTO_INDEX(index);

    for (uint32_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = FRAME_AT(profile, i);

        threads[i] = frame->kind == PROFILE_FRAME_THREAD ? frame->site : threads[frame->parent];
    }
    for (uint32_t i = 0; i < profile->leaves->len; i++) {
        const struct profile_leaf *leaf = LEAF_AT(profile, i);
        struct tally_key key = { threads[leaf->frame],
                                 profile_function_of(profile,
                                                     ADDRESS_AT(profile, leaf->address)->scope) };
        uint32_t number = index_number(&index, key.one, key.other);

        g_array_set_size(rows, index.count);
        ROW_AT(rows, number)->key = key;
        ROW_AT(rows, number)->total[leaf->event] += leaf->count;
    }
    tally_sort_by_total(rows, profile_main_event(profile));
    FOR_EACH_ROW (row, rows)
        if (!g_hash_table_contains(hottest, GSIZE_TO_POINTER(row->key.one)))
            g_hash_table_insert(hottest, GSIZE_TO_POINTER(row->key.one),
                                (char *)SCOPE_AT(profile, row->key.other)->name);
    return hottest;
}

/* A thread's counts are totals, not samples. */
static void write_threads(const struct showing *showing)
{
    const struct profile *profile = showing->profile;
    g_autoptr(GHashTable) hottest = find_hottest(profile);
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(struct tally_row));
    const struct job_result *job = showing->job;

    /* A job that lists no threads stands for its only one. */
    struct job_thread whole = { .name = job->name, .counts = job->counts }, *only = &whole;
    struct job_thread_list threads =
        job->threads.len ? job->threads : (struct job_thread_list){ &only, 1 };
    struct profile counted = *profile;
    struct showing exact = { showing->sheet, showing->job, &counted, showing->view };

    g_array_set_size(rows, threads.len);
    for (size_t event = 0; event < profile->event_count; event++) {
        counted.events[event].every = counted.events[event].sum = 0;
        for (uint32_t i = 0; i < rows->len; i++) {
            const struct count *own = map_find(&threads.at[i]->counts, profile->events[event].name);
            int64_t count = own ? amount_integer(own->value) : 0;

            count = CLAMP(count, 0, PROFILE_COUNT_MAX - counted.events[event].sum);
            ROW_AT(rows, i)->item = i;
            ROW_AT(rows, i)->self[event] = ROW_AT(rows, i)->total[event] = count;
            counted.events[event].sum += count;
        }
    }
    tally_sort_by_total(rows, profile_main_event(profile));
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        write_headings(&table, &exact, "thread", false);
        for (size_t i = 0; i < MIN(rows->len, showing->view.top); i++) {
            const struct job_thread *thread = threads.at[ROW_AT(rows, i)->item];
            int64_t id = thread->tid;
            const char *function = g_hash_table_lookup(hottest, GSIZE_TO_POINTER(id));

            write_row(&table, &exact, ROW_AT(rows, i),
                      profile_format("%s%s%s%s", id ? profile_format("%ld ", id) : "", thread->name,
                                     function ? ", mostly in " : "", function ?: ""),
                      "", false);
        }
    }
    write_rest(&exact, rows);
}

static void write_method(const struct showing *showing)
{
    const struct profile *profile = showing->profile;

    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];
        int64_t unfinished = profile->has_stacks ? tree_of(profile)->unfinished[i] : 0;

        if (event->every)
            sheet_line(showing->sheet, STYLE_DIM,
                       "%s: %s samples, one in every %s; +- holds with 95%% confidence%s",
                       event->name, number_count(event->sum / event->every).text,
                       number_count(event->every).text,
                       text_is(total_of(showing, i)->source, FROM_HARDWARE)
                           ? ", but skid can put a sample on a later instruction"
                           : "");
        else
            sheet_line(showing->sheet, STYLE_DIM, "%s: %s", event->name,
                       profile->is_partial ? "counted, but not all placed"
                       : source_is_estimate(total_of(showing, i)->source)
                           ? "modelled at every instruction, not sampled"
                           : "exact");
        if (event->every && event->sum / event->every < 100)
            sheet_line(showing->sheet, STYLE_WARNING, "that is few samples; lower --every");
        if (unfinished)
            sheet_line(showing->sheet, STYLE_WARNING,
                       "%s of the %s have callers that are not known, whose totals lack them%s",
                       number_percent(share_of(profile, i, unfinished)).text, event->name,
                       !event->every && share_of(profile, i, unfinished) >= NOTICED_SHARE
                           ? "; --sampled may find those"
                           : "");
    }
}

static struct tally_key nameless_key(const struct profile *profile, uint32_t number,
                                     const void *context G_GNUC_UNUSED)
{
    const struct profile_address *address = ADDRESS_AT(profile, number);
    const struct profile_module *module = MODULE_AT(profile, address->module);
    bool is_nameless = module->path && profile_is_nameless(profile, address->scope);

    return (struct tally_key){ is_nameless ? address->module + 1 : 0, 0 };
}

static void write_nameless(const struct showing *showing)
{
    const struct profile *profile = showing->profile;
    g_autoptr(GArray) rows = tally_addresses(profile, nameless_key, NULL);

    FOR_EACH_ROW (row, rows) {
        const struct profile_module *module = MODULE_AT(profile, row->key.one - 1);

        if (main_share_of(profile, row) >= NOTICED_SHARE && module->names <= NAMES_STRIPPED)
            sheet_line(showing->sheet, STYLE_DIM,
                       "%s %s, so some of its code is known by address; `report --symbols PATH` "
                       "names it from %s%s",
                       module->name,
                       module->names == NAMES_MISSING ? "was not here to be read"
                                                      : "has no symbol table",
                       module->build_id ? "a file with build ID " : "the file that ran",
                       module->build_id ?: "");
    }
}

static void write_missing_units(const struct showing *showing)
{
    for (size_t i = 0; i < showing->profile->modules->len; i++)
        if (MODULE_AT(showing->profile, i)->lacks_split_units)
            sheet_line(
                showing->sheet, STYLE_WARNING,
                "%s has split debug information that could not be read, so inlined functions "
                "are not named; keep its .dwo files, since a .dwp needs elfutils 0.191",
                MODULE_AT(showing->profile, i)->name);
}

void report_profile(struct sheet *sheet, const struct result *result, const struct job_result *job)
{
    struct showing showing = { sheet, job, result->profile, result->view };
    const char *by = result->view.by ?: "function";

    if (!result->profile || job != result->jobs.at[0])
        return;
    showing.view.top = showing.view.top ?: PROFILE_TOP_DEFAULT;
    if (sheet->medium == MEDIUM_HTML) {
        profile_page(&showing);
    } else if (showing.view.annotate) {
        profile_annotate(&showing);
    } else {
        sheet_caption(sheet, "By %s", by);
        for (size_t i = 0; i < ARRAY_LEN(groupings); i++)
            if (strcmp(by, groupings[i].by) == 0)
                write_grouping(&showing, &groupings[i]);
        if (strcmp(by, "thread") == 0)
            write_threads(&showing);
        else if (strcmp(by, "function") == 0 || strcmp(by, "total") == 0)
            write_functions(&showing, strcmp(by, "total") == 0);
    }
    write_method(&showing);
    write_nameless(&showing);
    write_missing_units(&showing);
    sheet_caption(sheet, "Totals");
}
