/*
 * A job's files in the plan: a tree of entries. Nothing walks it at the start, so an entry is
 * checked when it is first used.
 */
#pragma once

#include "abi/plan.h"

#define PLAN_MODE_TYPE      0170000
#define PLAN_MODE_DIRECTORY 0040000
#define PLAN_MODE_FILE      0100000
#define PLAN_MODE_LINK      0120000

#define PLAN_FILE_ABSENT     BIT(0) /* its data is not here; a JOB_ASKS job may ask for it */
#define PLAN_FILE_WHOLE      BIT(1) /* a directory with all that the host's has */
#define PLAN_FILE_CONCLUSIVE BIT(2) /* a name that it lacks is not worth reporting */
#define PLAN_FILE_MOUNT      BIT(3) /* it leads to PLAN_WORKING_DIRECTORY, as a bind mount would */
#define PLAN_FILE_HIDDEN     BIT(4) /* it can be looked up, but is in no listing */

/* What the program has done with a file. The kernel sets these, in a JOB_ASKS job. */
#define PLAN_USE_FOUND  BIT(0)
#define PLAN_USE_LISTED BIT(1)
#define PLAN_USE_ASKED  BIT(2)
#define PLAN_USE_RUN    BIT(3) /* started, or mapped executable */

/*
 * `data` is a file's bytes, a link's target, or a directory's entries in order of name. A file of a
 * page or more has whole pages to itself, so that they can be mapped.
 */
struct plan_file {
    uint32_t name_offset; /* in the plan; no NUL follows */
    uint8_t name_length;
    uint8_t flags;
    uint16_t mode;
    struct plan_span data;
    struct plan_span unwind_data;    /* abi/unwind.h; empty unless samples have stacks */
    struct plan_span functions_data; /* of struct region_function, with JOB_FUNCTIONS */
    int64_t modified_ns;
    uint64_t size_bytes;
    uint32_t number; /* among its job's files */
    uint32_t uses;
};

/* Standard input as a stream is a chain of these, which grows as the program reads. */
struct plan_input_piece {
    struct plan_span data;
    uint32_t next_offset; /* 0 until the host has given the next */
    uint32_t is_last;
};

/* What the kernel asks of the host in a JOB_ASKS job. */
enum plan_ask {
    PLAN_ASK_FILE,  /* the data of the file with this number */
    PLAN_ASK_INPUT, /* the next piece of standard input */
    PLAN_ASK_ABOUT, /* the job's `supplied_data`, now that it has read so many bytes of its input */
};

#define PLAN_QUESTION_JOB    BITS(63, 40)
#define PLAN_QUESTION_ASK    BITS(39, 32)
#define PLAN_QUESTION_NUMBER BITS(31, 0)

static inline uint64_t plan_question(const struct plan *plan, const struct plan_job *job,
                                     enum plan_ask ask, uint32_t number)
{
    return FIELD_PREP(PLAN_QUESTION_JOB, job - plan->jobs) | FIELD_PREP(PLAN_QUESTION_ASK, ask) |
           number;
}

/* NULL if no valid piece is there. */
static inline const struct plan_input_piece *plan_input_piece(const struct plan *plan,
                                                              uint32_t offset)
{
    const struct plan_input_piece *piece = (const void *)(plan->bytes + offset);
    uint32_t size_bytes = plan->header->size_bytes;

    if (!offset || offset % sizeof(uint64_t) || !range_fits(offset, sizeof(*piece), size_bytes))
        return NULL;
    return range_fits(piece->data.first, piece->data.count, size_bytes) ? piece : NULL;
}

static inline bool plan_file_name_fits(const struct plan *plan, const struct plan_file *file)
{
    return range_fits(file->name_offset, file->name_length, plan->header->size_bytes);
}

static inline bool plan_file_is_valid(const struct plan *plan, const struct plan_file *file)
{
    unsigned type = file->mode & PLAN_MODE_TYPE;
    uint64_t data_bytes = file->data.count;

    if (type == PLAN_MODE_DIRECTORY)
        data_bytes *= sizeof(*file);
    else if (type == PLAN_MODE_FILE && data_bytes >= PAGE_BYTES)
        data_bytes = align_up(data_bytes, PAGE_BYTES);
    else if (type != PLAN_MODE_FILE && (type != PLAN_MODE_LINK || data_bytes > PLAN_PATH_MAX))
        return false;
    return plan_file_name_fits(plan, file) &&
           (file->data.first | file->unwind_data.first | file->functions_data.first) %
                   sizeof(uint64_t) ==
               0 &&
           range_fits(file->unwind_data.first, file->unwind_data.count, plan->header->size_bytes) &&
           range_fits(file->functions_data.first, file->functions_data.count,
                      plan->header->size_bytes) &&
           range_fits(file->data.first, data_bytes, plan->header->size_bytes);
}

/* A valid directory's `data.count` entries. */
static inline const struct plan_file *plan_file_entries(const struct plan *plan,
                                                        const struct plan_file *directory)
{
    return (const struct plan_file *)(plan->bytes + directory->data.first);
}

/* plan_open() has found it valid. */
static inline const struct plan_file *plan_file_root(const struct plan *plan,
                                                     const struct plan_job *job)
{
    return (const struct plan_file *)(plan->bytes + job->root_offset);
}
