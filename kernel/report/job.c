/* A job's records in the log. */
#include "kernel/job.h"
#include "abi/profile.h"
#include "abi/refusals.h"
#include "abi/regions.h"
#include "kernel/log/log.h"
#include "kernel/log/summary.h"
#include "lib/bytes.h"

static const char *const outcomes[] = { "exited", "fault", "timeout", "refused" };

static void report_event(const struct job *job, size_t index)
{
    static const char *const scopes[] = { "", "user", "kernel", "user+kernel" };
    const struct placed_event *event = &job->placement.events[index];
    bool implicit = index >= job->spec->events.count;
    struct record_event record = {
        .job = job->id,
        .event = index,
        .name = event->name,
        .scope = scopes[event->flags & (EVENT_USER | EVENT_KERNEL)],
        .reason = event->reason,
        .implicit = { !event->reason, implicit },
        .software = { event->flags & EVENT_SOFTWARE, FIELD_GET(EVENT_SOFTWARE, event->flags) },
        .source = event->reason ? NULL : source_name(event->source),
    };

    if (!event->reason && placement_uses_counter(event)) {
        record.counter = core_counter_name(event->setting.counter);
        record.rdpmc = SOME(pmu_rdpmc_index(event->setting.counter));
        record.select = SOME(event->setting.select & ~(SELECT_USER | SELECT_KERNEL));
        record.pass = SOME(event->pass == SCHEDULE_EVERY_PASS ? 0 : event->pass);
        record.leaks = SOME(event->leaks);
        record.leaked_into = SOME(event->leaked_into);
        record.reads_high = SOME(event->reads_high);
    }
    if (!event->reason && event->msr) {
        record.pass = SOME(event->pass == SCHEDULE_EVERY_PASS ? 0 : event->pass);
        record.microjoules = SOME(event->msr->counter.in_microjoules);
        record.step = SOME(event->msr->counter.step);
    }
    if (!event->reason || !implicit)
        log_record(RECORD_event, &record);
}

/* Above the first job, and above each whose core's differs from the last. */
static void summarise_pmu(const struct job *job)
{
    static char last[CORE_PMU_TEXT_BYTES];
    const char *pmu = core_describe_pmu(job->core);

    if (!job->id || !string_equal(pmu, last))
        log_summary("%sPMU: %s\n", job->id ? "\n" : "", pmu);
    bytes_copy(last, pmu, sizeof(last));
}

void report_job_start(const struct job *job)
{
    const struct plan_job *spec = job->spec;
    const char *name = job->plan->strings + spec->name_string;

    LOG(job, .job = job->id, .name = name, .cpu = job->core ? job->core->number : spec->cpu,
        .sibling = !!(spec->flags & JOB_SIBLING), .built_in = !!(spec->flags & JOB_BUILT_IN),
        .passes = job->placement.pass_count, .repeats = spec->repeats,
        .instructions = job->placement.instructions, .every = spec->period_events,
        .trigger = spec->trigger, .exact = !!(spec->flags & JOB_EXACT),
        .slowed = { job->engine->counts_in_software || spec->flags & JOB_EXACT, true },
        .refusal = job->refusal ? job->refusal : "");
    log_data(job->id, job->run_count, "about", 0, job->plan->bytes + spec->about_data.first,
             spec->about_data.count);
    if (spec->flags & JOB_OWN_COUNTS)
        summary_hide_values(job->id);
    if (!job->refusal)
        summarise_pmu(job);
    for (size_t i = 0; !job->refusal && i < job->placement.count; i++)
        report_event(job, i);
    if (!job->refusal && spec->flags & JOB_BRANCHES)
        LOG(recorder, .job = job->id, .reason = job->why_no_branches, .kind = job->recorder.kind,
            .depth = job->recorder.depth);
}

static bool is_first(const struct run *run)
{
    return !run->job->run_count;
}

/* `region` is NULL for the whole program. */
static const char *why_unsound(const struct run *run, const struct helper_region *region,
                               const struct meter_slot *slot)
{
    if (slot->refused)
        return "the CPU or hypervisor refused its setting";
    if (!run->intact && slot < run->meter.slots + run->meter.counter_count)
        return "something else, perhaps firmware, reprogrammed the counters during the run";
    return !region                    ? NULL
           : region->depth            ? "the region was still open when the program ended"
           : !region->calls           ? "the region was ended but never begun"
           : run->marks.spoilt        ? REFUSAL_NO_MEMORY_FOR_MARKS
           : !run->marks.calibrated   ? "the program overwrote the marks"
           : slot->total > slot->mask ? "the counter wrapped during the run"
                                      : NULL;
}

static bool is_sound(const struct run *run)
{
    for (size_t i = 0; i < run->meter.slot_count; i++)
        if (why_unsound(run, NULL, &run->meter.slots[i]))
            return false;
    return true;
}

/* Steps and SMIs change all but retired instructions and branches; SMM may count as those too. */
static bool is_disturbed(const struct run *run, const struct meter_slot *slot)
{
    const struct placed_event *event = &run->job->placement.events[slot->event];
    bool retired = slot->corrected_as == KIND_INSTRUCTIONS || slot->corrected_as == KIND_BRANCHES;
    bool slowed = run->meter.steps || run->job->engine->counts_in_software;

    if (slot->source == SOURCE_STEPPED || slot->source == SOURCE_TRANSLATED || event->by_model ||
        (slot->msr && event->encoding->msr_kind == MSR_KIND_SMIS))
        return false;
    return event->leaks || event->leaked_into || (!retired && (slowed || run->smis)) ||
           (run->smis && !run->job->core->pmu.frozen_in_smm);
}

/* VM exits come with time, of which a region is taken to have its share of the count. */
static uint64_t estimate_hidden(const struct run *run, const struct meter_slot *slot, uint64_t raw)
{
    const struct core *core = run->job->core;
    uint64_t exits = core->exit_ticks ? run->ticks / core->exit_ticks + 1 : 0;

    return meter_excess(slot, &core->overcounts[TRANSITION_VM_EXIT]) *
           MIN(exits, raw / (slot->total / MAX(exits, 1) + 1) + 1);
}

static void fill_count(struct record_count *count, const struct run *run,
                       const struct helper_region *region, size_t i)
{
    const struct meter_slot *slot = &run->meter.slots[i];
    const struct helper_data *helper = run->helper;
    uint64_t raw = region ? region->tally.counts[i] : slot->total;
    uint64_t excess = region ? meter_excess(slot, &region->tally.overcount) +
                                   region->tally.intervals * helper->mark_cost[i]
                             : meter_excess(slot, &run->meter.overcount);

    count->value = SOME(raw - MIN(excess, raw));
    count->raw = SOME(raw);
    count->disturbed = SOME(is_disturbed(run, slot));
    count->in_marks =
        SOME(!region && run->marks.calibrated
                 ? run->marks.paused_counts[i] + run->marks.intervals * helper->mark_cost[i]
                 : 0);
    count->hidden = SOME(estimate_hidden(run, slot, raw));
}

static void report_count(const struct run *run, const struct helper_region *region, long index,
                         size_t slot_index)
{
    const struct job *job = run->job;
    const struct meter_slot *slot = &run->meter.slots[slot_index];
    struct record_count absent = { job->id, job->run_count, index, slot->event,
                                   .reason = why_unsound(run, region, slot) };
    struct record_count count = absent;

    if (!absent.reason)
        fill_count(&count, run, region, slot_index);
    if (!absent.reason && slot->msr)
        absent.reason = msr_event_doubt(slot->msr, count.value.value,
                                        region || job->spec->flags & JOB_OWN_COUNTS);
    log_record(RECORD_count, absent.reason ? &absent : &count);
}

/* `index` is a region's, or RECORD_WHOLE_PROGRAM. */
static void report_counts(const struct run *run, long index)
{
    const struct helper_region *region = index < 0 ? NULL : &run->helper->regions[index];
    char name[RINGSIDE_NAME_BYTES] = "";

    if (region) {
        bytes_copy(name, region->name, sizeof(name) - 1);
        LOG(region, .job = run->job->id, .run = run->job->run_count, .region = index, .name = name,
            .calls = region->calls, .items = region->items);
    }
    for (size_t i = 0; i < run->meter.slot_count; i++)
        report_count(run, region, index, i);
}

static void notice_if(const struct run *run, bool applies, enum notice_code code)
{
    if (applies)
        log_notice(run->job->id, code);
}

static void report_warnings(const struct run *run)
{
    uint64_t misuse = run->helper->misuse;

    notice_if(run, is_first(run) && run->job->engine != engine_of(run->job->spec),
              NOTICE_translated_for_want_of_pmu);
    notice_if(run, run->smis, NOTICE_smi);
    notice_if(run, run->job->spec->flags & JOB_BUILT_IN && !is_sound(run), NOTICE_counter_unsound);
    notice_if(run, !run->deadline.sampler && run->deadline.unclaimed_nmis, NOTICE_stray_nmi);
    notice_if(run, run->deadline.switched_late && run->deadline.work_alarm, NOTICE_switched_late);
    notice_if(run, run->deadline.switched_late && !run->deadline.work_alarm,
              NOTICE_scheduled_by_real_time);
    notice_if(run, misuse & MARKS_TOO_MANY, NOTICE_too_many_regions);
    notice_if(run, misuse & MARKS_LONG_NAME, NOTICE_region_name_too_long);
    notice_if(run, misuse & MARKS_UNOPENED, NOTICE_region_not_open);
}

static void report_threads(const struct run *run)
{
    const struct job *job = run->job;

    for (const struct thread_counts *counts = run->scheduler.first_counts; counts;
         counts = counts->next) {
        uint8_t packed[RINGSIDE_COUNTERS_MAX * 2 * VARINT_MAX_BYTES];
        size_t size_bytes = 0;

        for (size_t i = 0; i < run->meter.slot_count; i++) {
            size_bytes +=
                record_put_varint(packed + size_bytes, (int64_t)run->meter.slots[i].event);
            size_bytes += record_put_varint(packed + size_bytes, (int64_t)counts->values[i]);
        }
        LOG(thread, .job = job->id, .run = job->run_count, .thread = counts->number,
            .pid = counts->pid, .tid = counts->tid, .name = counts->name,
            .data = { packed, size_bytes });
    }
}

/* Returns the stream's length. */
static uint64_t report_pieces(const struct run *run, const char *stream,
                              const struct profile_piece *piece)
{
    uint64_t at = 0;

    for (; piece; at += piece->size_bytes, piece = piece->next)
        log_data(run->job->id, 0, stream, at, piece->bytes, piece->size_bytes);
    return at;
}

static void report_profile(const struct run *run)
{
    uint8_t end[VARINT_MAX_BYTES];
    uint64_t at = report_pieces(run, PROFILE_STREAM, run->engine->profile);

    log_data(run->job->id, 0, PROFILE_STREAM, at, end, record_put_varint(end, PROFILE_END));
}

/* A snippet's harness prints the values of its own pass, so each of its runs has results to show.
 */
static bool shows_output(const struct run *run)
{
    uint32_t flags = run->job->spec->flags;

    if (flags & JOB_BUILT_IN && !is_sound(run))
        return false;
    return is_first(run) || flags & JOB_OWN_COUNTS;
}

void report_run(const struct run *run)
{
    const struct job *job = run->job;
    bool is_users = !(job->spec->flags & JOB_BUILT_IN);
    const struct linux_report report = {
        .job = job->id,
        .run = job->run_count,
        .first = is_first(run),
        .summarise = shows_output(run),
        .needs_code = job->spec->period_events || job->spec->flags & JOB_PROFILE,
    };

    if (run->refusal) {
        LOG(run, .job = job->id, .run = job->run_count, .outcome = outcomes[OUTCOME_REFUSED],
            .reason = run->refusal, .wanted_memory = run->heap.wanted_bytes);
        return;
    }
    LOG(run, .job = job->id, .run = job->run_count, .outcome = outcomes[run->outcome],
        .pass = SOME(run->pass), .repeat = SOME(run->repeat),
        .regions_only = SOME(run->purpose == RUN_REGIONS), .exit_code = SOME(run->result.exit_code),
        .ticks = SOME(run->ticks), .syscalls = SOME(run->result.call_count),
        .dropped = SOME(run->result.dropped_bytes), .switches = SOME(run->switches),
        .page_faults = { is_users, run->result.touched_pages },
        .peak_memory = { is_users, run->result.peak_bytes },
        .idle_ns = { is_users, run->scheduler.idle_ns },
        .further_seed = { run->further_seed, run->further_seed },
        .wanted_memory = run->heap.wanted_bytes);
    if (run->outcome != OUTCOME_EXITED)
        linux_report_stop(run->system, &report);
    if (run->purpose != RUN_REGIONS)
        report_counts(run, RECORD_WHOLE_PROGRAM);
    if (run->purpose != RUN_REGIONS && is_users && !run->further_seed)
        report_threads(run);
    for (size_t i = 0;
         run->purpose != RUN_SAMPLE && i < MIN(run->helper->region_count, RINGSIDE_REGIONS_MAX);
         i++)
        report_counts(run, (long)i);
    if (run->further_seed)
        return;
    if (run->purpose == RUN_SAMPLE && !run->repeat)
        report_samples(run);
    if (run->engine->profile)
        report_profile(run);
    if (is_first(run))
        report_pieces(run, REGIONS_STREAM, run->engine->regions);
    linux_report(run->system, &report);
    if (is_first(run))
        overrides_report(&run->overrides, job->id);
    report_warnings(run);
}
