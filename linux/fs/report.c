/* Logs what a program wrote, and what it wanted and did not find. */
#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/log/summary.h"
#include "lib/bytes.h"
#include "linux/fs/lookup.h"
#include "linux/fs/perf_map.h"

#define SHOWN_PATH_BYTES 256

struct report {
    struct system *system;
    unsigned job, run;
};

static void summarise_output(const struct report *report)
{
    const struct output *output = &report->system->tree->output;

    for (const struct output_piece *piece = output_first(output); piece;
         piece = output_next(output, piece))
        summary_print_output(report->job, piece->bytes, piece->size_bytes);
}

static void report_output(const struct report *report)
{
    const struct output *output = &report->system->tree->output;
    uint64_t offsets[STREAM_COUNT] = { 0 };

    for (const struct output_piece *piece = output_first(output); piece;
         piece = output_next(output, piece)) {
        log_data(report->job, report->run, piece->stream == STREAM_STDOUT ? "stdout" : "stderr",
                 offsets[piece->stream], piece->bytes, piece->size_bytes);
        offsets[piece->stream] += piece->size_bytes;
    }
}

static void report_file(const struct report *report, const struct entry *entry)
{
    static const uint8_t zeros[PAGE_BYTES];
    const struct node *node = entry->node;
    char bytes[PATH_MAX];
    struct text path = TEXT_IN(bytes);

    entry_path(entry, &path);
    LOG(file, .job = report->job, .size = node->size_bytes, .path_size = path.length,
        .mode = SOME(node->mode & 0777));
    log_data(report->job, report->run, "path", 0, bytes, path.length);
    for (uint64_t done = 0, size_bytes; done < node->size_bytes; done += size_bytes) {
        size_bytes = node->size_bytes - done;

        const uint8_t *piece = node_bytes(node, done, &size_bytes);

        size_bytes = piece ? size_bytes : MIN(size_bytes, sizeof(zeros));
        log_data(report->job, report->run, "file", done, piece ? piece : zeros, size_bytes);
    }
}

static void suggest_fetch(const struct report *report, const struct entry *example, uint64_t count)
{
    char path[SHOWN_PATH_BYTES] = "", others[sizeof(" and 18,446,744,073,709,551,615 more")] = "";

    entry_path(example, &TEXT_IN(path));

    const char *relative = string_after(path, PLAN_WORKING_DIRECTORY "/");

    if (count > 1)
        format_append(&TEXT_IN(others), " and %'lu more", count - 1);
    log_notice(report->job, NOTICE_files_written, relative ? relative : path, others);
}

static void report_written(const struct report *report)
{
    const struct tree *tree = report->system->tree;
    bool fetches = report->system->job->flags & JOB_FETCH;
    const struct entry *first = NULL;
    uint64_t count = 0;

    for (uint64_t i = 0; tree->has_written && i < tree->bucket_count; i++)
        for (const struct entry *entry = tree->buckets[i]; entry; entry = entry->next_in_bucket) {
            const struct node *node = entry->node;

            if (!node || !node_has_contents(node) ||
                !(node->contents.is_written || node->contents.is_renamed))
                continue;
            if (fetches && node->size_bytes <= PLAN_MAX_BYTES)
                report_file(report, entry);
            else if (fetches)
                log_notice(report->job, NOTICE_file_not_fetched);
            if (perf_map_is_name(entry))
                continue;
            first = first && first->node->inode < node->inode ? first : entry;
            count++;
        }
    if (first && !fetches)
        suggest_fetch(report, first, count);
}

/* The host says what it has supplied, so that the log holds all that the result needs. */
static void report_supplied(const struct report *report)
{
    const struct plan *plan = report->system->plan;
    const struct plan_job *job = report->system->job;
    uint32_t input_bytes = report->system->tree->input_read_bytes;

    if (job->flags & JOB_ASKS && link_ask(plan_question(plan, job, PLAN_ASK_ABOUT, input_bytes)))
        log_data(report->job, report->run, "supplied", 0, plan->bytes + job->supplied_data.first,
                 job->supplied_data.count);
}

static void report_miss(unsigned job, const struct miss *miss)
{
    const char *absent_input = string_after(miss->path, LOOKUP_ABSENT_INPUT);

    if (absent_input)
        log_notice(job, NOTICE_input_absent, absent_input);
    else if (miss->listed)
        LOG(listed, .job = job, .path = miss->path, .names = miss->listed->data.count);
    else
        LOG(missing, .job = job, .path = miss->path);
}

void fs_report(struct system *system, unsigned job, unsigned run, bool first, bool summarise)
{
    const struct report report = { system, job, run };
    const struct tree *tree = system->tree;
    const struct output_piece *notes = output_first(&tree->notes);

    if (summarise)
        summarise_output(&report);
    if (first) {
        report_output(&report);
        for (const struct miss *miss = tree->misses; miss < tree->misses + tree->miss_count; miss++)
            report_miss(job, miss);
        report_written(&report);
        perf_map_report(system, job, run);
        report_supplied(&report);
    }
    if (notes)
        log_data(job, run, "notes", 0, notes->bytes, notes->size_bytes);
    if (tree->notes.dropped_bytes)
        log_notice(job, NOTICE_notes_overflowed);
}

uint64_t fs_dropped_bytes(const struct system *system)
{
    return system->tree->output.dropped_bytes;
}
