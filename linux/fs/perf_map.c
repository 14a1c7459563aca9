/*
 * Keeps what is written to the maps, in order, since a program may remove or rewrite its own. The
 * host reads the lines. Here only their addresses matter, which the translator must be told.
 */
#include "linux/fs/perf_map.h"

#include "abi/profile.h"
#include "kernel/log/log.h"
#include "lib/bytes.h"
#include "linux/task/areas.h"

#define HEX_DIGIT_BITS 4

struct perf_map_piece {
    struct perf_map_piece *next;
    unsigned image;
    uint64_t size_bytes;
    uint8_t bytes[];
};

bool perf_map_is_name(const struct entry *entry)
{
    char path[sizeof("/tmp/perf-4294967295.map.")] = "";

    if (!entry || entry->name[0] != 'p')
        return false;
    entry_path(entry, &TEXT_IN(path));

    const char *pid = string_after(path, "/tmp/perf-"), *end = pid;

    while (end && *end >= '0' && *end <= '9')
        end++;

    const char *rest = end != pid ? string_after(end, ".map") : NULL;

    return rest && !*rest;
}

static int hex_digit(uint8_t byte)
{
    uint8_t lower = byte | ('a' - 'A');

    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Adds a line's code to what has been named since the translator last looked. */
static void note_named(struct areas *areas, uint64_t start, uint64_t size_bytes)
{
    struct extent *named = &areas->space.named;
    uint64_t end = MIN(start + size_bytes, areas->generated_code.end);

    start = MAX(start, areas->generated_code.start);
    if (start >= end)
        return;
    named->start = named->end ? MIN(named->start, start) : start;
    named->end = MAX(named->end, end);
}

/* A line is "START SIZE NAME", with both numbers in hexadecimal. A write may end anywhere in it. */
static void scan_byte(struct areas *areas, uint8_t byte)
{
    struct perf_map_line *line = &areas->perf_map_line;

    if (byte == '\n') {
        note_named(areas, line->numbers[0], line->numbers[1]);
        *line = (struct perf_map_line){ 0 };
    } else if (line->field < ARRAY_LEN(line->numbers) && hex_digit(byte) >= 0) {
        line->numbers[line->field] = line->numbers[line->field] << HEX_DIGIT_BITS | hex_digit(byte);
    } else if (line->field < ARRAY_LEN(line->numbers) && byte <= ' ') {
        line->field += line->numbers[line->field] != 0;
    }
}

void perf_map_note_write(struct task *task, const struct node *node, uint64_t offset, uint64_t end)
{
    struct system *system = task->system;
    struct tree *tree = system->tree;
    struct areas *areas = task->process->areas;

    if (!(system->job->period_events || system->job->flags & JOB_PROFILE) || offset == end ||
        !perf_map_is_name(node->names))
        return;

    struct perf_map_piece *piece = heap_take(system->heap, sizeof(*piece) + end - offset);

    if (!piece)
        return;
    *piece = (struct perf_map_piece){ .image = areas->image, .size_bytes = end - offset };
    contents_copy_out(node, piece->bytes, offset, piece->size_bytes);
    *(tree->last_perf_map ? &tree->last_perf_map->next : &tree->perf_maps) = piece;
    tree->last_perf_map = piece;
    for (uint64_t i = 0; i < piece->size_bytes; i++)
        scan_byte(areas, piece->bytes[i]);
    tree->perf_map_bytes += piece->size_bytes;
    areas->space.perf_map_bytes = tree->perf_map_bytes;
}

void perf_map_report(const struct system *system, unsigned job, unsigned run)
{
    uint64_t offset = 0;
    const struct perf_map_piece *before = NULL;

    for (const struct perf_map_piece *piece = system->tree->perf_maps; piece; piece = piece->next) {
        if (!before || piece->image != before->image)
            LOG(perf_map, .job = job, .image = piece->image, .at = offset);
        log_data(job, run, PERF_MAP_STREAM, offset, piece->bytes, piece->size_bytes);
        offset += piece->size_bytes;
        before = piece;
    }
}
