/* Sorts one boot's records by job and by run, and finds what is missing. */
#pragma once

#include <jansson.h>

#include "host/decode/reader.h"
#include "host/result/result.h"

/* The bytes that arrived, up to the first that did not. */
struct stream {
    GString *bytes;
    bool broken;
};

struct run_log {
    const struct record_run *record; /* NULL if it was lost; likewise the next two */
    const struct record_stop *stop;
    const struct record_sampling *sampling;
    GPtrArray *others;  /* of struct record: regions and samples */
    GHashTable *counts; /* see gather_count() */
    struct stream note_text, profile, stack, regions;
    json_t *notes; /* each an array: its word, and its values */
};

struct output_log {
    bool is_stderr;
    GString *bytes;
};

struct file_log {
    const struct record_file *record;
    struct stream path, contents;
};

struct job_log {
    uint64_t id;
    const struct record_job *record; /* blank unless `started` */
    bool started, done;
    bool damaged;      /* some of its records may be lost */
    GPtrArray *others; /* of struct record, that belong to no one run: events, warnings and so on */
    GPtrArray *runs;   /* of struct run_log, in order */
    struct stream about_text, supplied_text, perf_map;
    json_t *about;              /* NULL if it was lost */
    struct job_result *planned; /* what `about` says of the job; blank if it was lost */
    GArray *output;             /* of struct output_log, in the order written */
    GArray *files;              /* of struct file_log */

    uint64_t last_run, output_bytes[2];
};

struct boot_log {
    GPtrArray *header; /* of struct record, about the machine and the boot; they may repeat */
    GPtrArray *jobs;   /* of struct job_log */
    uint64_t lost_records, conflicts;
    bool ended;
};

struct boot_log *gather_boot(struct boot *boot);
void gather_free(struct boot_log *log);

/* NULL if there is none. */
const struct record_count *gather_count(const struct run_log *run, int64_t region, uint64_t event);

/* The fields of the next record of that type from `*index` on, which moves past it; or NULL. */
const void *gather_next(const GPtrArray *records, enum record_type type, size_t *index);

/* The first struct record_NAME among `records`, or NULL. */
#define FIND_RECORD(name, records)                                                                 \
    ((const struct record_##name *)gather_next(records, RECORD_##name, &(size_t){ 0 }))

/* Runs the statement that follows with the variable `name` at each struct record_NAME. */
#define FOR_EACH_RECORD(name, records)                                                             \
    for (size_t name##_index = 0, once_ = 1; once_; once_ = 0)                                     \
        for (const struct record_##name *(name);                                                   \
             ((name) = gather_next(records, RECORD_##name, &name##_index));)
