/* One function in full: who calls it, what it calls, its source, and its instructions. */
#include <string.h>

#include "host/profile/listing.h"
#include "host/profile/match.h"
#include "host/render/disassembly.h"
#include "host/render/profile.h"

#define SUBJECTS_MAX 5

struct subject {
    const struct showing *showing;
    struct listings *listings;
    const uint32_t *owners;
    const struct tally_row *row;
    uint32_t owner;
};

struct wanted {
    const char *name;
    enum match match;
};

/* A function is a subject together with its inlined copies and the compiler's parts of it. */
static struct tally_key subject_key(const struct profile *profile, uint32_t number,
                                    const void *context)
{
    const struct wanted *wanted = context;
    const struct profile_scope *scope = SCOPE_AT(profile, number);

    if (match_scope(scope, wanted->name) != wanted->match)
        return (struct tally_key){ 0 };

    const char *name = profile_format("%s:%s", match_origin(scope), match_stable_name(scope->name));

    return (struct tally_key){ GPOINTER_TO_SIZE(name),
                               index_pair(scope->module, scope->defined.number) };
}

static bool is_own(const struct subject *subject, uint32_t node)
{
    uint32_t scope = NODE_AT(tree_of(subject->showing->profile), node)->scope;

    return scope != PROFILE_NONE && subject->owners[scope] == subject->owner;
}

static struct tally_key node_key(const struct profile *profile, uint32_t number)
{
    const struct tree_node *node = NODE_AT(tree_of(profile), number);

    return node->label ? (struct tally_key){ GPOINTER_TO_SIZE(node->label), 0 }
                       : (struct tally_key){ GPOINTER_TO_SIZE(SCOPE_AT(profile, node->scope)->name),
                                             SCOPE_AT(profile, node->scope)->module + 1 };
}

static struct tally_key caller_key(const struct profile *profile, uint32_t node,
                                   const void *subject)
{
    uint32_t caller = is_own(subject, node) ? tree_caller(profile, node) : TREE_ROOT;

    if (caller == TREE_ROOT || NODE_AT(tree_of(profile), caller)->parent == TREE_ROOT)
        return (struct tally_key){ 0 };
    return node_key(profile, caller);
}

static struct tally_key callee_key(const struct profile *profile, uint32_t node,
                                   const void *subject)
{
    const struct tree *tree = tree_of(profile);
    uint32_t scope = NODE_AT(tree, node)->scope;

    if (node == TREE_ROOT || NODE_AT(tree, node)->parent == TREE_ROOT ||
        (scope != PROFILE_NONE && SCOPE_AT(profile, scope)->parent != PROFILE_NONE))
        return (struct tally_key){ 0 };
    for (uint32_t above = node, caller = tree_caller(profile, node); above != caller;)
        if (is_own(subject, above = NODE_AT(tree, above)->parent))
            return node_key(profile, node);
    return (struct tally_key){ 0 };
}

static void write_relatives(const struct subject *subject, const char *title, tally_keyer *keyer)
{
    const struct showing *showing = subject->showing;
    g_autoptr(GArray) rows = tally_nodes(showing->profile, keyer, subject);

    if (!rows->len)
        return;
    tally_sort_by_total(rows, profile_main_event(showing->profile));
    sheet_caption(showing->sheet, "%s", title);
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        profile_headings(&table, showing, profile_main_event(showing->profile),
                         profile_total_word(showing->profile));
        table_headings(&table, "rl", "calls", "function");
        for (size_t i = 0; i < MIN(rows->len, showing->view.top); i++) {
            const struct tally_row *row = ROW_AT(rows, i);

            profile_cells(&table, showing, profile_main_event(showing->profile), row->total);
            table_number(&table, profile_calls(row));
            table_cell(&table, ALIGN_CLIP, STYLE_PLAIN,
                       profile_fitted_name(showing->sheet, GSIZE_TO_POINTER(row->key.one)));
            table_end_row(&table);
        }
    }
    if (rows->len > showing->view.top)
        sheet_line(showing->sheet, STYLE_DIM, "and %lu more", rows->len - showing->view.top);
}

static void write_event_headings(struct table *table, const struct profile *profile,
                                 const char *format)
{
    for (size_t i = 0; i < profile->event_count; i++)
        table_heading(table, ALIGN_RIGHT, profile_format(format, profile->events[i].name));
}

static void write_counts(struct table *table, const struct showing *showing, const int64_t *counts)
{
    for (size_t i = 0; i < showing->profile->event_count; i++) {
        const struct count *total = job_count(showing->job, showing->profile->events[i].name);

        if (counts && counts[i])
            value_cell(table, number_count(counts[i]), total->source, total->disturbed);
        else
            table_number(table, "");
    }
}

static void write_source(const struct subject *subject)
{
    const struct showing *showing = subject->showing;
    const char *note;
    g_autoptr(GArray) lines =
        listings_lines(subject->listings, subject->owner, subject->row->item, &note);
    const struct listing_line *all = (struct listing_line *)lines->data;

    for (size_t first = 0, end = 0; first < lines->len; first = end) {
        while (end < lines->len && all[end].line.file == all[first].line.file)
            end++;
        sheet_caption(showing->sheet, "%s", all[first].line.file ?: "No line");
        for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
            write_event_headings(&table, showing->profile, "%s");
            write_event_headings(&table, showing->profile,
                                 showing->profile->event_count > 1 ? "%s in calls" : "in calls");
            table_headings(&table, "rl", "line", "");
            for (size_t i = first; i < end; i++) {
                if (i > first && all[i].follows_gap && all[i].text)
                    table_remark(&table, STYLE_DIM, "...");
                write_counts(&table, showing, all[i].row ? all[i].row->self : NULL);
                write_counts(&table, showing, all[i].row ? all[i].row->total : NULL);
                table_cell(&table, ALIGN_RIGHT, STYLE_DIM,
                           all[i].line.file ? profile_format("%u", all[i].line.number) : "");
                table_cell(&table, ALIGN_CLIP, STYLE_PLAIN, all[i].text ?: "");
                table_end_row(&table);
            }
        }
    }
    if (note)
        sheet_line(showing->sheet, STYLE_WARNING, "%s", note);
}

static struct tally_key instruction_key(const struct profile *profile, uint32_t address,
                                        const void *context)
{
    const struct subject *subject = context;
    bool is_in =
        listings_place(subject->listings, address, &(struct profile_line){ 0 }) == subject->owner;

    return (struct tally_key){ is_in, is_in ? ADDRESS_AT(profile, address)->offset : 0 };
}

static void write_instructions(const struct subject *subject)
{
    const struct showing *showing = subject->showing;
    const struct profile *profile = showing->profile;
    uint32_t module = SCOPE_AT(profile, subject->row->item)->module;
    struct object *object = listings_object(subject->listings, module);
    g_autoptr(GArray) rows = tally_addresses(profile, instruction_key, subject);
    g_autoptr(GArray) instructions = disassembly_list(profile, object, rows);

    if (!rows->len)
        return;
    sheet_caption(showing->sheet, "Instructions");
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        write_event_headings(&table, profile, "%s");
        table_headings(&table, "rll", "address", "line", "");
        for (size_t i = 0; i < instructions->len; i++) {
            const struct instruction *one = &g_array_index(instructions, struct instruction, i);

            if (one->follows_gap)
                table_remark(&table, STYLE_DIM, "...");
            write_counts(&table, showing, one->counts);
            table_cell(&table, ALIGN_RIGHT, STYLE_DIM, profile_format("%lx", one->vaddr));
            table_cell(&table, ALIGN_CLIP, STYLE_DIM, one->place);
            table_cell(&table, ALIGN_CLIP, one->counts ? STYLE_PLAIN : STYLE_DIM, one->text);
            table_end_row(&table);
        }
    }
    if (!object || !object_code(object, ROW_AT(rows, 0)->key.other, &(size_t){ 0 }))
        sheet_line(showing->sheet, STYLE_WARNING, "the code of %s is not here to be disassembled",
                   MODULE_AT(profile, module)->name);
}

static void write_subject(const struct subject *subject)
{
    const struct showing *showing = subject->showing;
    const struct profile *profile = showing->profile;
    const struct profile_scope *scope = SCOPE_AT(profile, subject->row->item);
    const size_t first_event = 0; /* so that the columns are in the order of the listing's */

    sheet_caption(showing->sheet, "%s in %s", match_stable_name(scope->name),
                  MODULE_AT(profile, scope->module)->name);
    if (profile_describe_aliases(scope))
        sheet_line(showing->sheet, STYLE_PLAIN, "the same code is %s, whose counts are among these",
                   profile_describe_aliases(scope));
    for (struct table table = table_begin(showing->sheet); table_pass(&table);) {
        table_heading(&table, ALIGN_LEFT, "");
        profile_headings(&table, showing, first_event, "");
        table_headings(&table, "r", "calls");
        table_text(&table, "self");
        profile_cells(&table, showing, first_event, subject->row->self);
        table_number(&table, profile_calls(subject->row));
        table_end_row(&table);
        if (profile->has_stacks) {
            table_text(&table, profile_total_word(profile));
            profile_cells(&table, showing, first_event, subject->row->total);
            table_end_row(&table);
        }
    }
    if (profile->has_stacks) {
        write_relatives(subject, "Callers", caller_key);
        write_relatives(subject, "Callees", callee_key);
    }
    write_source(subject);
    write_instructions(subject);
    putc('\n', showing->sheet->out);
}

void profile_annotate(const struct showing *showing)
{
    const struct profile *profile = showing->profile;
    struct wanted wanted = { showing->view.annotate, match_best(profile, showing->view.annotate) };

    if (wanted.match == MATCH_NONE)
        return;

    g_autoptr(GArray) rows = tally_scopes(profile, subject_key, &wanted);
    g_autofree uint32_t *owners = g_new(uint32_t, profile->scopes->len);
    uint32_t count = MIN(rows->len, SUBJECTS_MAX);

    for (uint32_t scope = 0; scope < profile->scopes->len; scope++) {
        struct tally_key key = subject_key(profile, scope, &wanted);

        owners[scope] = PROFILE_NONE;
        for (uint32_t i = 0; i < count; i++)
            if (memcmp(&key, &ROW_AT(rows, i)->key, sizeof(key)) == 0)
                owners[scope] = i;
    }

    struct listings *listings = listings_new(profile, owners);

    for (uint32_t i = 0; i < count; i++)
        write_subject(&(struct subject){ showing, listings, owners, ROW_AT(rows, i), i });
    if (rows->len > count)
        sheet_line(showing->sheet, STYLE_WARNING,
                   "%u more functions fit that name; give more of it", rows->len - count);
    listings_free(listings);
}
