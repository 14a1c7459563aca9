/* A profile in the formats of other tools: folded stacks, Callgrind's, and SimPoint's vectors. */
#include <string.h>

#include "host/base/text.h"
#include "host/profile/match.h"
#include "host/render/profile.h"
#include "host/render/render.h"

const char *render_profile_obstacle(const struct result *result, const char *option)
{
    const struct profile *profile = result->profile;
    const char *wanted = result->view.annotate;

    if (!profile)
        return "the result has no profile; `ringside profile` makes one";
    if (strcmp(option, "--bbv") == 0 && !profile->interval)
        return "the profile has no intervals; give --bbv to `ringside profile`";
    if (strcmp(option, "--annotate") == 0 && match_best(profile, wanted) == MATCH_NONE)
        return profile_format("nothing was counted in a function '%s'%s", wanted,
                              match_suggestion(profile, wanted));
    return NULL;
}

void profile_write_folded(const struct flame *flame, FILE *out)
{
    g_autoptr(GHashTable) safe_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();

    for (uint32_t leaf = 1; leaf < flame->nodes->len; leaf++) {
        bool has_count = false;

        for (size_t column = 0; column < flame->width; column++)
            has_count |= flame_self(flame, leaf)[column] != 0;
        for (uint32_t node = leaf; has_count && node; node = FLAME_AT(flame, node)->parent) {
            char *name = (char *)FLAME_AT(flame, node)->name;

            /* The format has no escapes, and Rust spells an array [T; N]. */
            if (!g_hash_table_contains(safe_names, name))
                g_hash_table_insert(safe_names, name, g_strdelimit(text_printable(name), ";", ':'));
            g_ptr_array_add(stack, g_hash_table_lookup(safe_names, name));
        }
        while (stack->len) {
            fputs(g_ptr_array_steal_index(stack, stack->len - 1), out);
            fputs(stack->len ? ";" : "", out);
        }
        for (size_t column = 0; has_count && column < flame->width; column++)
            fprintf(out, " %ld%s", flame_self(flame, leaf)[column],
                    column + 1 < flame->width ? "" : "\n");
    }
}

void render_folded(const struct result *result, FILE *out)
{
    struct flame flame = flame_new(1);

    flame_add(&flame, 0, result->profile, 0, NULL);
    profile_write_folded(&flame, out);
    flame_clear(&flame);
}

/* Blocks are numbered from 1, in the order in which they first appear. */
void render_bbv(const struct result *result, FILE *out)
{
    const struct profile *profile = result->profile;
    AUTO_INDEX(blocks);

    for (size_t i = 0; i < profile->weights->len; i++) {
        const struct profile_weight *weight = WEIGHT_AT(profile, i);
        bool is_first = !i || weight[-1].interval != weight->interval;
        bool is_last = i + 1 == profile->weights->len || weight[1].interval != weight->interval;

        fprintf(out, "%s:%u:%ld %s", is_first ? "T" : "",
                index_number(&blocks, weight->address, 0) + 1, weight->count, is_last ? "\n" : "");
    }
}

/* Valgrind's manual, "Callgrind Format Specification". */
struct callgrind {
    const struct profile *profile;
    FILE *out;
    struct index modules, files, functions;
    const char *file; /* of the lines that follow */
};

/* One cost line, or a call if it has a callee. */
struct cost {
    uint32_t function, address, callee;
    const struct tally_row *call;
    const char *mark; /* in place of `function`, a caller such as "[signal]" */
};

/* Every name is given a number, so that none can be taken for one. */
static void write_name(FILE *out, const char *field, struct index *index, const char *name)
{
    uint32_t known = index->count, number = index_number(index, GPOINTER_TO_SIZE(name), 0);
    g_autofree char *printable =
        number == known ? text_printable(name && *name ? name : "???") : NULL;

    fprintf(out, "%s=(%u)%s%s\n", field, number + 1, printable ? " " : "", printable ?: "");
}

static void write_function(struct callgrind *writer, uint32_t function, bool is_callee)
{
    const struct profile_scope *scope = SCOPE_AT(writer->profile, function);
    const struct profile_module *module = MODULE_AT(writer->profile, scope->module);
    g_autofree char *path = module->path ? g_filename_from_uri(module->path, NULL, NULL) : NULL;

    write_name(writer->out, is_callee ? "cob" : "ob", &writer->modules,
               path ? profile_text(path) : module->name);

    /* callgrind_annotate shortens paths in the working folder, but not a callee's, and would then
     * take it for another function. So a callee's file is left out where it can be. */
    if (!is_callee || scope->defined.file != writer->file)
        write_name(writer->out, is_callee ? "cfi" : "fl", &writer->files, scope->defined.file);
    write_name(writer->out, is_callee ? "cfn" : "fn", &writer->functions, scope->name);
}

static void write_cost(struct callgrind *writer, const struct cost *cost)
{
    static const struct profile_scope no_function;
    const struct profile *profile = writer->profile;
    const struct profile_scope *function =
        cost->mark ? &no_function : SCOPE_AT(profile, cost->function);
    struct profile_address place = { .offset = function->offset, .line = function->defined };
    const int64_t *counts = cost->call ? cost->call->total : profile_counts(profile, cost->address);

    if (cost->address != PROFILE_NONE)
        place = *ADDRESS_AT(profile, cost->address);
    if (place.line.file && place.line.file != writer->file)
        write_name(writer->out, place.line.file == function->defined.file ? "fe" : "fi",
                   &writer->files, writer->file = place.line.file);
    if (cost->call) {
        /* Readers take a call that was made 0 times for none, and samples do not say how often. */
        write_function(writer, cost->callee, true);
        fprintf(writer->out, "calls=%ld 0x%lx %u\n", MAX(cost->call->calls, 1),
                SCOPE_AT(profile, cost->callee)->offset,
                SCOPE_AT(profile, cost->callee)->defined.number);
    }
    fprintf(writer->out, "0x%lx %u", place.offset, place.line.number);
    for (size_t i = 0; i < profile->event_count; i++)
        fprintf(writer->out, " %ld", counts[i]);
    putc('\n', writer->out);
}

static int by_function(const void *a, const void *b)
{
    const struct cost *one = a, *other = b;
    uint64_t first = index_pair(one->function, one->address);
    uint64_t second = index_pair(other->function, other->address);

    return (first > second) - (first < second);
}

static void add_calls(GArray *costs, const struct profile *profile, const GArray *calls)
{
    const struct tree *tree = tree_of(profile);

    FOR_EACH_ROW (row, calls) {
        const struct tree_node *callee = NODE_AT(tree, row->item);
        const struct tree_node *caller = NODE_AT(tree, tree_caller(profile, row->item));
        struct cost cost = { caller->scope, caller->label ? PROFILE_NONE : callee->site,
                             callee->scope, row, caller->label };

        g_array_append_val(costs, cost);
    }
}

const char *profile_method(const struct profile *profile, const struct profile_event *event)
{
    if (event->every)
        return "sampled; calls are not counted";
    return profile->is_partial ? "counted, but not all placed" : "exact";
}

static void write_header(const struct result *result, FILE *out)
{
    const struct profile *profile = result->profile;
    const struct job_result *job = result->jobs.at[0];
    g_autoptr(GString) names = g_string_new(NULL);

    fputs("# callgrind format\nversion: 1\ncreator: ringside\ncmd:", out);
    FOR_EACH (word, job->argv) {
        g_autofree char *printable = text_printable(word);

        fprintf(out, " %s", printable);
    }
    putc('\n', out);
    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];
        const char *source = job_count(job, event->name)->source;
        g_autofree char *name =
            g_strconcat(g_ascii_isalpha(*event->name) ? "" : "e", event->name, NULL);
        g_autofree char *about = text_printable(
            profile_format("%s (%s, %s)", event->name, source, profile_method(profile, event)));

        g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
        fprintf(out, "desc: %s: %s\n", name, about);
        g_string_append_printf(names, " %s", name);
    }
    fprintf(out, "positions: instr line\nevents:%s\nsummary:", names->str);
    for (size_t i = 0; i < profile->event_count; i++)
        fprintf(out, " %ld", profile->events[i].sum);
    putc('\n', out);
}

void render_callgrind(const struct result *result, FILE *out)
{
    static const int64_t none[PROFILE_EVENTS_MAX];
    const struct profile *profile = result->profile;
    struct callgrind writer = { .profile = profile, .out = out };
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(struct cost));
    g_autoptr(GArray) calls = profile->has_stacks ? tally_call_sites(profile) : NULL;

    for (uint32_t i = 0; i < profile->addresses->len; i++) {
        struct cost cost = { profile_function_of(profile, ADDRESS_AT(profile, i)->scope), i,
                             PROFILE_NONE, NULL, NULL };

        if (memcmp(profile_counts(profile, i), none, profile->event_count * sizeof(*none)) != 0)
            g_array_append_val(costs, cost);
    }
    if (calls)
        add_calls(costs, profile, calls);
    g_array_sort(costs, by_function);
    write_header(result, out);
    for (size_t i = 0; i < costs->len; i++) {
        const struct cost *cost = &g_array_index(costs, struct cost, i);

        if (cost->mark) {
            putc('\n', out);
            write_name(out, "ob", &writer.modules, NULL);
            write_name(out, "fl", &writer.files, NULL);
            write_name(out, "fn", &writer.functions, cost->mark);
            writer.file = NULL;
        } else if (!i || cost[-1].function != cost->function) {
            putc('\n', out);
            write_function(&writer, cost->function, false);
            writer.file = SCOPE_AT(profile, cost->function)->defined.file;
        }
        write_cost(&writer, cost);
    }
    index_clear(&writer.modules);
    index_clear(&writer.files);
    index_clear(&writer.functions);
}
