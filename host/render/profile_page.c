/* The data of a profile's page, for profile.js. */
#include "host/base/text.h"
#include "host/profile/listing.h"
#include "host/render/chart.h"
#include "host/render/disassembly.h"
#include "host/render/profile.h"
#include "host/render/render.h"

#define FLAME_NODES_MAX 50000
#define LABEL_BYTES     60

/* Source is included for the costliest functions, by self and by total, up to this many lines. */
#define LISTED_FUNCTIONS 300
#define LISTED_LINES_MAX 60000
#define LINE_BYTES_MAX   300

/* Instructions are included for the costliest by self, until there are about this many. */
#define LISTED_INSTRUCTIONS 20000

static json_t *text_json(const char *text)
{
    g_autofree char *printable = text_printable(text ?: "");

    return json_string(printable);
}

/* Empty if the name is short enough as it is. */
static json_t *brief_json(const char *name)
{
    return text_json(strlen(name) > LABEL_BYTES ? profile_brief_name(name, LABEL_BYTES) : "");
}

static json_t *numbers_json(const int64_t *numbers, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; numbers && i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

static int by_value(const void *one, const void *other)
{
    return (*(const float *)one < *(const float *)other) -
           (*(const float *)one > *(const float *)other);
}

json_t *profile_flame_json(const struct flame *flame)
{
    size_t count = flame->nodes->len, width = flame->width;
    g_autofree int64_t *totals = g_memdup2(flame->self->data, count * width * sizeof(int64_t));
    g_autofree float *shares = g_new0(float, count);
    g_autofree uint32_t *places = g_new0(uint32_t, count);
    json_t *names = json_array(), *nodes = json_array();
    AUTO_INDEX(index);

    for (size_t i = count * width - 1; i >= width; i--)
        totals[FLAME_AT(flame, i / width)->parent * width + i % width] += totals[i];
    for (size_t i = 0; i < count * width; i++)
        shares[i / width] =
            MAX(shares[i / width], (float)totals[i] / (float)MAX(totals[i % width], 1));

    g_autofree float *sorted = g_memdup2(shares, count * sizeof(float));

    qsort(sorted, count, sizeof(float), by_value);
    for (uint32_t i = 0; i < count; i++) {
        const struct flame_node *node = FLAME_AT(flame, i);

        if (i && count > FLAME_NODES_MAX && shares[i] <= sorted[FLAME_NODES_MAX])
            continue;

        uint32_t name =
            index_number(&index, GPOINTER_TO_SIZE(node->name), GPOINTER_TO_SIZE(node->module));

        if (name == json_array_size(names))
            json_array_append_new(names,
                                  json_pack("[ooo]", text_json(node->name), text_json(node->module),
                                            brief_json(node->name)));
        places[i] = json_array_size(nodes);
        json_array_append_new(nodes,
                              json_pack("[iiioo]", i ? places[node->parent] : 0, name,
                                        node->is_inlined, numbers_json(flame_self(flame, i), width),
                                        numbers_json(totals + i * width, width)));
    }
    return json_pack("{so so}", "names", names, "nodes", nodes);
}

static json_t *errors_json(const struct profile *profile, const int64_t *counts)
{
    int64_t errors[PROFILE_EVENTS_MAX];

    for (size_t i = 0; i < profile->event_count; i++)
        errors[i] = profile_error(&profile->events[i], counts[i]);
    return numbers_json(errors, profile_is_exact(profile) ? 0 : profile->event_count);
}

static json_t *function_json(const struct profile *profile, const struct tally_row *row)
{
    const struct profile_scope *scope = SCOPE_AT(profile, row->item);

    return json_pack("{so so so sb so so sI so so so so}", "name", text_json(scope->name), "brief",
                     brief_json(scope->name), "aliases", text_json(profile_describe_aliases(scope)),
                     "isJumpedTo", row->has_more_calls, "module",
                     text_json(MODULE_AT(profile, scope->module)->name), "place",
                     text_json(profile_short_line(scope->defined)), "calls", (json_int_t)row->calls,
                     "self", numbers_json(row->self, profile->event_count), "total",
                     numbers_json(row->total, profile->event_count), "selfError",
                     errors_json(profile, row->self), "totalError",
                     errors_json(profile, row->total));
}

static json_t *calls_json(const struct profile *profile, const uint32_t *places)
{
    g_autoptr(GArray) calls = profile->has_stacks ? tally_calls(profile) : NULL;
    json_t *list = json_array();

    for (size_t i = 0; calls && i < calls->len; i++) {
        const struct tally_row *row = ROW_AT(calls, i);
        const struct tree_node *caller = NODE_AT(tree_of(profile), tree_caller(profile, row->item));

        json_array_append_new(list, json_pack("[oiI]",
                                              caller->label ? text_json(caller->label)
                                                            : json_integer(places[caller->scope]),
                                              places[NODE_AT(tree_of(profile), row->item)->scope],
                                              (json_int_t)row->calls));
    }
    return list;
}

/* Each is its number, its text, and its counts; a string among them names the file that follows. */
static json_t *lines_json(const struct profile *profile, const GArray *lines)
{
    json_t *list = json_array();

    for (size_t i = 0; i < lines->len; i++) {
        const struct listing_line *line = &g_array_index(lines, struct listing_line, i);
        g_autofree char *text = g_strndup(line->text ?: "", LINE_BYTES_MAX);

        if (!i || line[-1].line.file != line->line.file)
            json_array_append_new(list, text_json(line->line.file ?: "No line"));
        json_array_append_new(
            list,
            json_pack("[Iooo]", (json_int_t)line->line.number, text_json(text),
                      numbers_json(line->row ? line->row->self : NULL, profile->event_count),
                      numbers_json(line->row ? line->row->total : NULL, profile->event_count)));
    }
    return list;
}

/* For each scope, its place among `rows`, or PROFILE_NONE. */
static uint32_t *find_places(const struct profile *profile, const GArray *rows)
{
    uint32_t *places = g_new(uint32_t, profile->scopes->len + 1);

    for (uint32_t i = 0; i < profile->scopes->len; i++)
        places[i] = PROFILE_NONE;
    for (uint32_t i = 0; i < rows->len; i++)
        places[ROW_AT(rows, i)->item] = i;
    return places;
}

static void add_quoted_files(GPtrArray *files, const GArray *lines)
{
    for (size_t i = 0; i < lines->len; i++) {
        const struct listing_line *line = &g_array_index(lines, struct listing_line, i);

        if (line->text && !g_ptr_array_find(files, line->line.file, NULL))
            g_ptr_array_add(files, (char *)line->line.file);
    }
}

/* Gives the costliest of `functions` their lines, and adds the files that it quotes to `files`. */
static void add_sources(json_t *functions, const struct profile *profile, const GArray *by_self,
                        const uint32_t *places, GPtrArray *files)
{
    struct listings *listings = listings_new(profile, places);
    g_autoptr(GArray) by_total = g_array_copy((GArray *)by_self);
    size_t line_count = 0;

    listings_keep_to_source(listings);
    tally_sort_by_total(by_total, profile_main_event(profile));
    for (size_t i = 0; i < 2 * MIN(by_self->len, LISTED_FUNCTIONS) && line_count < LISTED_LINES_MAX;
         i++) {
        uint32_t scope = ROW_AT(i % 2 ? by_total : by_self, i / 2)->item;
        json_t *function = json_array_get(functions, places[scope]);
        const char *note;

        if (json_object_get(function, "lines"))
            continue;

        g_autoptr(GArray) lines = listings_lines(listings, places[scope], scope, &note);

        json_object_set_new(function, "lines", lines_json(profile, lines));
        json_object_set_new(function, "note", text_json(note));
        add_quoted_files(files, lines);
        line_count += lines->len;
    }
    listings_free(listings);
}

static struct tally_key instruction_key(const struct profile *profile, uint32_t number,
                                        const void *function)
{
    const struct profile_address *address = ADDRESS_AT(profile, number);
    bool is_in = profile_function_of(profile, address->scope) == *(const uint32_t *)function;

    return (struct tally_key){ is_in, is_in ? address->offset : 0 };
}

/* Each is its address, its text, its counts, its line, and whether a gap comes before it. */
static json_t *instructions_json(const struct profile *profile, struct object *object,
                                 uint32_t function)
{
    g_autoptr(GArray) rows = tally_addresses(profile, instruction_key, &function);
    g_autoptr(GArray) instructions = disassembly_list(profile, object, rows);
    json_t *list = json_array();

    for (size_t i = 0; i < instructions->len; i++) {
        const struct instruction *one = &g_array_index(instructions, struct instruction, i);

        json_array_append_new(list, json_pack("[ooooi]", json_sprintf("%lx", one->vaddr),
                                              text_json(one->text),
                                              numbers_json(one->counts, profile->event_count),
                                              text_json(one->place), one->follows_gap));
    }
    return list;
}

/* The same as add_sources(), for their instructions. */
static void add_instructions(json_t *functions, const struct profile *profile,
                             const GArray *by_self, const uint32_t *places, GPtrArray *files)
{
    struct listings *listings = listings_new(profile, places);
    size_t count = 0;

    for (size_t i = 0; i < MIN(by_self->len, LISTED_FUNCTIONS) && count < LISTED_INSTRUCTIONS;
         i++) {
        uint32_t function = ROW_AT(by_self, i)->item, module = SCOPE_AT(profile, function)->module;
        struct object *object = listings_object(listings, module);

        if (!object)
            continue;

        const char *path = g_intern_string(object_path(object));
        json_t *list = instructions_json(profile, object, function);

        count += json_array_size(list);
        json_object_set_new(json_array_get(functions, i), "instructions", list);
        if (!g_ptr_array_find(files, path, NULL))
            g_ptr_array_add(files, (char *)path);
    }
    listings_free(listings);
}

/* Functions that were inlined, each with the number of the one that it is part of. */
static json_t *inlined_json(const struct profile *profile, const uint32_t *places)
{
    g_autoptr(GArray) rows = tally_inlined(profile);
    json_t *list = json_array();

    FOR_EACH_ROW (row, rows) {
        json_t *inlined = function_json(profile, row);

        json_object_set_new(inlined, "host",
                            json_integer(places[profile_function_of(profile, row->item)]));
        json_array_append_new(list, inlined);
    }
    return list;
}

/* Returns the page's list of functions, and in `files` the paths of the files that it quotes. */
static json_t *functions_json(const struct profile *profile, const GArray *rows, GPtrArray **files)
{
    g_autofree uint32_t *places = find_places(profile, rows);
    json_t *functions = json_array();

    FOR_EACH_ROW (row, rows)
        json_array_append_new(functions, function_json(profile, row));
    *files = g_ptr_array_new();
    add_sources(functions, profile, rows, places, *files);
    add_instructions(functions, profile, rows, places, *files);
    return functions;
}

static GArray *rank_functions(const struct profile *profile)
{
    GArray *rows = tally_functions(profile);

    tally_sort_by_self(rows, profile_main_event(profile));
    return rows;
}

GPtrArray *render_page_sources(const struct result *result)
{
    if (!result->profile)
        return g_ptr_array_new();

    g_autoptr(GArray) rows = rank_functions(result->profile);
    GPtrArray *files;

    json_decref(functions_json(result->profile, rows, &files));
    return files;
}

static void write_sources(struct sheet *sheet, const GPtrArray *files)
{
    if (files->len)
        sheet_caption(sheet, "This page holds source or code from these files");
    for (size_t i = 0; i < files->len; i++)
        sheet_line(sheet, STYLE_DIM, "%s", (char *)files->pdata[i]);
}

static void write_answer(const struct showing *showing, const GArray *rows)
{
    const struct profile *profile = showing->profile;
    size_t main_event = profile_main_event(profile);
    const struct profile_event *event = &profile->events[main_event];
    const struct count *total = job_count(showing->job, event->name);
    g_autoptr(GString) leaders = g_string_new(NULL);

    for (size_t i = 0; i < MIN(rows->len, 3) && ROW_AT(rows, i)->self[main_event]; i++)
        value_append(
            leaders, ", ", "%s%.1f%% in %.100s", event->every ? "about " : "",
            100 * (double)ROW_AT(rows, i)->self[main_event] / (double)event->sum,
            profile_brief_name(SCOPE_AT(profile, ROW_AT(rows, i)->item)->name, LABEL_BYTES));
    sheet_caption(showing->sheet, "%s%s %s%s%s", source_is_estimate(total->source) ? "~" : "",
                  number_amount(total->value).text, event->name, leaders->len ? ": " : "",
                  leaders->str);
}

static void write_figure(const struct showing *showing, const GArray *rows, json_t *functions)
{
    const struct profile *profile = showing->profile;
    g_autofree uint32_t *places = find_places(profile, rows);
    struct flame flame = flame_new(profile->event_count);
    json_t *events = json_array();

    for (size_t i = 0; i < profile->event_count; i++) {
        const struct count *total = job_count(showing->job, profile->events[i].name);

        value_style(showing->sheet, total->source);
        flame_add(&flame, i, profile, i, NULL);
        json_array_append_new(events, json_pack("{so sI sI ss sb}", "name",
                                                text_json(profile->events[i].name), "sum",
                                                (json_int_t)profile->events[i].sum, "every",
                                                (json_int_t)profile->events[i].every, "source",
                                                total->source, "disturbed", total->disturbed));
    }

    json_auto_t *data = json_pack(
        "{so si ss sb so so so so}", "events", events, "mainEvent",
        (int)profile_main_event(profile), "totalWord", profile_total_word(profile), "stacks",
        profile->has_stacks, "functions", functions, "inlined", inlined_json(profile, places),
        "calls", calls_json(profile, places), "flame", profile_flame_json(&flame));

    chart_figure(showing->sheet, "profile", data);
    flame_clear(&flame);
}

void profile_page(const struct showing *showing)
{
    g_autoptr(GArray) rows = rank_functions(showing->profile);
    g_autoptr(GPtrArray) files = NULL;

    write_answer(showing, rows);
    write_figure(showing, rows, functions_json(showing->profile, rows, &files));
    write_sources(showing->sheet, files);
}

void profile_page_without_source(const struct showing *showing)
{
    g_autoptr(GArray) rows = rank_functions(showing->profile);
    json_t *functions = json_array();

    FOR_EACH_ROW (row, rows)
        json_array_append_new(functions, function_json(showing->profile, row));
    write_figure(showing, rows, functions);
}
