/* Keeps the table of edges and bodies, and decides which rows become a new path. */
#include "lib/model/paths.h"

#include "lib/bytes.h"
#include "lib/model/path_code.h"
#include "lib/model/path_routines.h"

/* To compile an edge costs about as much as to interpret it so often. */
#define HOT_RUNS 16

/* Each start compiles all that is hot again, so the memory grows in large steps. */
#define GROWTH 4

void paths_start(struct paths *paths, size_t size_bytes, bool itemises)
{
    uint8_t *memory = (uint8_t *)paths;

    paths->size_bytes = size_bytes;
    paths->itemises = itemises;
    paths->hot_runs = HOT_RUNS;

    /* The table has a quarter of the memory, the cold code another, and the hot code the rest. */
    paths->table = (struct path_entry *)(memory + align_up(sizeof(*paths), PAGE_BYTES));
    paths->table_size = size_bytes / 4 / sizeof(*paths->table);
    paths->entry_count = 0;
    paths->cold = (struct path_cursor){ memory + size_bytes / 4 * 3, memory + size_bytes };
    paths->hot =
        (struct path_cursor){ (uint8_t *)&paths->table[paths->table_size], paths->cold.next };
    bytes_clear(paths->table, paths->table_size * sizeof(*paths->table));
    bytes_clear(paths->heats, sizeof(paths->heats));
    path_routines_write(paths);
}

bool paths_are_full(const struct paths *paths)
{
    return paths->entry_count >= paths->table_size / 4 * 3 ||
           paths->hot.end - paths->hot.next < PATH_ROW_BYTES_MAX ||
           paths->cold.end - paths->cold.next < PATH_ROW_BYTES_MAX;
}

size_t paths_larger_bytes(const struct paths *paths)
{
    return MIN(paths->size_bytes * GROWTH, PATHS_BYTES_MAX);
}

/* Returns the edge's entry, or else the free one where it belongs. */
static struct path_entry *find_entry(const struct paths *paths, struct edge edge)
{
    for (size_t place = path_hash(edge);; place++) {
        struct path_entry *entry = &paths->table[place & (paths->table_size - 1)];

        if (!entry->code || (entry->edge.from == edge.from && entry->edge.to == edge.to))
            return entry;
    }
}

static uint32_t offset_of(const struct paths *paths, const uint8_t *code)
{
    return code - (const uint8_t *)paths;
}

/* For the code that is written next. */
static struct path_entry *add_entry(struct paths *paths, struct edge edge)
{
    struct path_entry *entry = find_entry(paths, edge);

    *entry = (struct path_entry){ .edge = edge, .code = offset_of(paths, paths->hot.next) };
    paths->entry_count++;
    return entry;
}

static struct path_entry *find_body(const struct paths *paths, int32_t heading)
{
    return find_entry(paths, (struct edge){ 0, heading });
}

/* The table keeps the heading 0 for bodies. Only a trace that was overwritten has it. */
static bool is_valid(struct edge edge)
{
    return edge.from && edge.to;
}

/* A body goes straight to its first two edges. Any other is looked up in the table. */
static void write_edge(const struct replayer *replayer, struct edge edge, struct traced_sums sums)
{
    struct paths *paths = replayer->paths;
    struct path_entry *body = find_body(paths, edge.from);
    const struct traced *from = replayer_block(replayer, edge.from);

    if (body->open_jump) {
        uint8_t *jump = path_code_write_guard(paths, (uint8_t *)paths + body->open_jump, edge.to);

        body->open_jump = jump ? offset_of(paths, jump) : 0;
    }
    add_entry(paths, edge);
    path_code_write_edge(paths, from, replayer_block(replayer, edge.to), sums);
}

static void write_body(struct paths *paths, int32_t heading, const struct traced *block,
                       struct traced_sums owed)
{
    struct path_entry *body = add_entry(paths, (struct edge){ 0, heading });

    body->owed = owed;
    body->open_jump = offset_of(paths, path_code_write_body(paths, heading, block));
}

/*
 * An edge to a new body adds nothing to the sums: that body owes them. Only an edge to an older one
 * settles the difference, as in Ball and Larus's path profiling. But a profile's incidents need the
 * number of their row, so there a body owes no row but its own.
 */
static void write_path(const struct replayer *replayer, struct edge edge)
{
    const struct replay *replay = replayer->replay;
    struct paths *paths = replayer->paths;

    for (size_t word = replay->word; !paths_are_full(paths);) {
        const struct traced *block = replayer_block(replayer, edge.to);
        const struct path_entry *body = find_body(paths, edge.to);
        struct traced_sums due = traced_plus(find_body(paths, edge.from)->owed, block->sums);

        if (body->code) {
            write_edge(replayer, edge, traced_minus(due, body->owed));
            path_code_write_jump(paths, (uint8_t *)paths + body->code);
            return;
        }

        struct traced_sums owed = paths->itemises ? block->sums : due;

        write_edge(replayer, edge, traced_minus(due, owed));
        write_body(paths, edge.to, block, owed);

        word += traced_row_words(block);
        if (word >= replay->end_word)
            return;
        edge = (struct edge){ edge.to, (int32_t)replay->trace[word] };
        if (!is_valid(edge))
            return;
    }
}

void paths_run(const struct replayer *replayer)
{
    struct replay *replay = replayer->replay;
    struct paths *paths = replayer->paths;
    const struct path_entry *body = find_body(paths, replay->last_heading);

    if (body->code) {
        replay->sums = traced_minus(replay->sums, body->owed);
        model_count_mispredicts(&replay->model, paths->enter(replay));
        body = find_body(paths, replay->last_heading);
        replay->sums = traced_plus(replay->sums, body->owed);
    }
    if (replay->word >= replay->end_word)
        return;

    struct edge edge = { replay->last_heading, (int32_t)replay->trace[replay->word] };
    uint8_t *heat = &paths->heats[path_hash(edge) % PATHS_HEATS];

    if (++*heat < paths->hot_runs || paths_are_full(paths) || !is_valid(edge))
        return;
    *heat = 0;
    if (!body->code) {
        const struct traced *from = replayer_block(replayer, edge.from);

        write_body(paths, edge.from, from, from->sums);
    }
    write_path(replayer, edge);
}
