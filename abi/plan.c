/* The one validator of plans, for the host and the kernel. */
#include "abi/plan.h"

#include "abi/plan_file.h"
#include "abi/refusals.h"
#include "lib/bytes.h"

static bool span_fits(struct plan_span span, uint64_t limit)
{
    return range_fits(span.first, span.count, limit);
}

/* The table's address, or NULL if it is misplaced. */
static const void *table(const struct plan *plan, struct plan_span span, size_t entry_bytes)
{
    bool fits = range_fits(span.first, span.count * entry_bytes, plan->header->size_bytes);

    return fits && span.first % sizeof(uint64_t) == 0 ? plan->bytes + span.first : NULL;
}

static bool string_fits(const struct plan *plan, uint32_t string, size_t length_max)
{
    return string < plan->header->strings.count &&
           string_length(plan->strings + string) <= length_max;
}

static bool root_is_valid(const struct plan *plan, const struct plan_job *job)
{
    return range_fits(job->root_offset, sizeof(struct plan_file), plan->header->size_bytes) &&
           job->root_offset % sizeof(uint64_t) == 0 &&
           (plan_file_root(plan, job)->mode & PLAN_MODE_TYPE) == PLAN_MODE_DIRECTORY &&
           plan_file_is_valid(plan, plan_file_root(plan, job));
}

static bool input_is_valid(const struct plan *plan, const struct plan_job *job)
{
    return span_fits(job->input_data, plan->header->size_bytes) &&
           (!(job->flags & JOB_INPUT_STREAM) || plan_input_piece(plan, job->input_data.first));
}

const char *plan_job_conflict(const struct plan_job *job)
{
    bool in_software = plan_job_counts_in_software(job);

    if (job->period_events && job->period_events < PLAN_PERIOD_MIN && !in_software)
        return REFUSAL_PERIOD_TOO_SHORT;
    if (job->flags & JOB_FREEZES && in_software)
        return REFUSAL_FREEZE_NEEDS_PMU;
    if (job->flags & JOB_FREEZES && job->period_events)
        return "the counters cannot both freeze and take samples";
    if (job->flags & JOB_PROFILE && job->engine != ENGINE_TRANSLATED)
        return "only translation counts each block";
    if (job->flags & (JOB_WATCHED | JOB_COST_CLOCK) && job->engine != ENGINE_TRANSLATED)
        return "only translation finds regions by itself, or has a clock of cost";
    if (job->engine == ENGINE_PASSTHROUGH && (job->flags & JOB_FREEZES || job->period_events))
        return "a program that has the PMU to itself leaves the kernel no trigger";
    return NULL;
}

static bool job_is_valid(const struct plan *plan, size_t index)
{
    const struct plan_header *header = plan->header;
    const struct plan_job *job = &plan->jobs[index];

    if (job->flags & JOB_SIBLING && (index == 0 || job[-1].flags & JOB_SIBLING))
        return false;
    if (job->engine >= ENGINE_COUNT || plan_job_conflict(job))
        return false;
    if ((job->flags & JOB_FREEZES || job->period_events) && job->trigger >= job->events.count)
        return false;
    if (job->period_events &&
        (job->period_events > PLAN_PERIOD_MAX || job->margin_events > PLAN_PERIOD_MAX))
        return false;
    if (!table(plan, job->virtual_cpuid_data, 1) ||
        job->virtual_cpuid_data.count >
            VIRTUAL_CPUID_LEAVES_MAX * sizeof(struct virtual_cpuid_leaf))
        return false;
    return string_fits(plan, job->name_string, PLAN_NAME_MAX) &&
           string_fits(plan, job->program_string, PLAN_PATH_MAX) &&
           string_fits(plan, job->above_string, PLAN_PATH_MAX) && input_is_valid(plan, job) &&
           span_fits(job->arguments, header->words.count) &&
           span_fits(job->environment, header->words.count) &&
           span_fits(job->events, header->events.count) && job->events.count <= EVENTS_MAX &&
           root_is_valid(plan, job) && span_fits(job->msrs, header->msrs.count) &&
           job->msrs.count <= PLAN_MSRS_MAX && span_fits(job->about_data, header->size_bytes) &&
           job->repeats >= 1 && job->repeats <= PLAN_REPEATS_MAX && job->seeds <= SEEDS_AS_NEEDED &&
           job->output_max_bytes <= PLAN_MAX_BYTES && job->timeout_ms >= 1 &&
           job->timeout_ms <= PLAN_TIMEOUT_MAX_MS;
}

static bool entries_are_valid(const struct plan *plan)
{
    const struct plan_header *header = plan->header;
    bool valid = header->jobs.count <= PLAN_JOBS_MAX &&
                 string_fits(plan, header->command_string, PLAN_NAME_MAX);

    for (size_t i = 0; valid && i < header->jobs.count; i++)
        valid = job_is_valid(plan, i);
    for (size_t i = 0; valid && i < header->events.count; i++)
        valid = string_fits(plan, plan->events[i].name_string, PLAN_NAME_MAX) &&
                plan->events[i].tally <= TALLY_COUNT &&
                span_fits(plan->events[i].encodings, header->encodings.count);
    for (size_t i = 0; valid && i < header->encodings.count; i++)
        valid = plan->encodings[i].variant_count <= ARRAY_LEN(plan->encodings[i].variants) &&
                plan->encodings[i].arch_event < 32;
    for (size_t i = 0; valid && i < header->words.count; i++)
        valid = plan->words[i] < header->strings.count;
    return valid;
}

enum err plan_open(struct plan *plan, const void *bytes, size_t size_bytes,
                   uint32_t (*crc)(const void *bytes, size_t size_bytes))
{
    const struct plan_header *header = bytes;
    const size_t checked_from = offsetof(struct plan_header, size_bytes);

    if (size_bytes < sizeof(header->magic) ||
        !bytes_equal(bytes, PLAN_MAGIC, sizeof(header->magic)))
        return ERR_PLAN_MAGIC;
    if (size_bytes < sizeof(*header))
        return ERR_PLAN_SHORT;
    if (header->version != PLAN_VERSION)
        return ERR_PLAN_VERSION;
    if (header->size_bytes > size_bytes || header->size_bytes < sizeof(*header))
        return ERR_PLAN_SHORT;
    if (crc && crc(&header->size_bytes, header->size_bytes - checked_from) != header->crc)
        return ERR_PLAN_CHECKSUM;

    *plan = (struct plan){ .bytes = bytes, .header = header };
    plan->jobs = table(plan, header->jobs, sizeof(*plan->jobs));
    plan->events = table(plan, header->events, sizeof(*plan->events));
    plan->encodings = table(plan, header->encodings, sizeof(*plan->encodings));
    plan->msrs = table(plan, header->msrs, sizeof(*plan->msrs));
    plan->words = table(plan, header->words, sizeof(*plan->words));
    plan->strings = table(plan, header->strings, 1);
    if (!plan->jobs || !plan->events || !plan->encodings || !plan->msrs || !plan->words ||
        !plan->strings || !header->strings.count || plan->strings[header->strings.count - 1] ||
        !entries_are_valid(plan))
        return ERR_PLAN_TABLE;
    return ERR_OK;
}
