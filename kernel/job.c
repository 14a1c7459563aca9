/* The order of things: which core, which passes, how often, and beside which sibling. */
#include "kernel/job.h"

#include "abi/refusals.h"
#include "kernel/count/verdict.h"
#include "kernel/log/log.h"
#include "lib/format.h"
#include "lib/platform/virtual_cpuid.h"

#define POLLS_PER_SAMPLE   4
#define MARGIN_BASE_EVENTS 256
#define WIDENINGS_MAX      3
#define POLL_MIN_US        50

/* Why a run's counts would mislead, where another run's need not. */
enum rerun_cause {
    RERUN_NONE,
    RERUN_WAITED_FOR_HOST, /* for files or input, which are now here */
    RERUN_LOST_INTERRUPT,  /* of an overflow; in the next run a timer polls the trigger too */
    RERUN_SKID,            /* it passed the margin, which the next run has wider */
};

/* A job, and perhaps the one that runs on the other hyperthread. */
struct team {
    size_t count;
    struct job jobs[2];
    struct run runs[2];
    unsigned unready_runs;
    struct extents job_memory[2], run_memory[2];
};

/* Stands for the CPUs that a machine with no MADT may have, beyond those that CPUID counts. */
static struct core unknown_cores;

static const char *trigger_refusal(const struct job *job)
{
    const struct placed_event *trigger = &job->placement.events[job->spec->trigger];

    if (trigger->reason)
        return trigger->reason;
    if (trigger->flags != EVENT_USER || trigger->setting.pair)
        return "the trigger must be an event on one counter that counts only ring 3";
    if (placement_uses_counter(trigger) && !job->core->wraps)
        return "the counters miscounted the self-test's loop when they overflowed";
    if (job->spec->flags & JOB_EXACT && trigger->kind == KIND_CYCLES)
        return REFUSAL_EXACT_CYCLES;
    return NULL;
}

/* Returns why the job's program cannot be shown its CPU, or NULL. */
static const char *set_virtual_cpuid(struct job *job)
{
    static char refusal[160];
    const struct virtual_cpuid_leaf *leaves =
        (const void *)(job->plan->bytes + job->spec->virtual_cpuid_data.first);
    size_t count = job->spec->virtual_cpuid_data.count / sizeof(*leaves);
    const char *lacking = virtual_cpuid_lacking(leaves, count, arch_cpuid);

    job->cpu = job->core->cpu;
    if (count)
        virtual_cpuid_decode(&job->cpu, leaves, count);
    if (!lacking)
        return NULL;
    format_append(&TEXT_IN(refusal), REFUSAL_CPU_LACKS_FEATURE, lacking);
    return refusal;
}

static const char *freeze_refusal(const struct job *job)
{
    const struct placed_event *events = job->placement.events;

    if (!arch_freeze_works(&job->core->pmu))
        return REFUSAL_CANNOT_FREEZE;
    if (events[job->spec->trigger].reason)
        return events[job->spec->trigger].reason;
    return events[job->placement.instructions].reason;
}

/* Once its events are placed: returns why this machine cannot run the job, or NULL. */
static const char *find_refusal(const struct job *job)
{
    const char *why = job->engine->check_machine ? job->engine->check_machine(job->machine) : NULL;

    if (why)
        return why;
    if (job->spec->flags & JOB_FREEZES)
        return freeze_refusal(job);
    return job->spec->period_events ? trigger_refusal(job) : NULL;
}

/* Returns why the job's samples can have no branches, or NULL. */
static const char *open_recorder(struct job *job)
{
    if (job->engine->counts_in_software || job->spec->flags & JOB_EXACT)
        return "they do not work with single steps or translation";
    return arch_branches_open(&job->recorder, &job->core->cpu);
}

/* Jobs on sibling threads run together or not at all. `why` may be NULL. */
static void refuse_team(struct team *team, const char *why)
{
    for (size_t i = 0; i < team->count; i++)
        team->jobs[i].refusal = why;
}

/* The errata by which two sibling threads can spoil each other's counts, unless that is allowed. */
static uint32_t errata_to_avoid(const struct job *job)
{
    uint32_t errata = job->core->pmu.errata;

    return job->spec->flags & JOB_ALLOW_LEAK ? errata & ~BIT(ERRATUM_SIBLING_LEAK) : errata;
}

/* Decides how each event of the team is counted, and whether its jobs can run. Runs on the core. */
static void place_events(void *argument)
{
    struct team *team = argument;
    struct job *jobs = team->jobs, *end = jobs + team->count;
    bool has_sibling = team->count == 2;

    for (struct job *job = jobs; job < end; job++)
        if (!placement_begin(&job->placement, job->plan, job->spec, job->engine, job->core,
                             job->memory)) {
            refuse_team(team, err_text(ERR_NO_MEMORY));
            return;
        }
    if (has_sibling)
        placement_separate(&jobs[0].placement, &jobs[1].placement, errata_to_avoid(&jobs[0]));
    for (struct job *job = jobs; job < end; job++) {
        placement_finish(&job->placement, job->spec, job->core);
        job->refusal = set_virtual_cpuid(job);
        if (!job->refusal)
            job->refusal = find_refusal(job);
        if (job->spec->flags & JOB_BRANCHES)
            job->why_no_branches = open_recorder(job);
        job->margin_events = job->spec->margin_events;
        if (!job->margin_events)
            job->margin_events = 2 * job->core->skid_events + MARGIN_BASE_EVENTS;
    }
    if (has_sibling) {
        placement_find_victims(&jobs[0].placement, &jobs[1].placement);
        placement_find_victims(&jobs[1].placement, &jobs[0].placement);
        refuse_team(team, jobs[0].refusal ? jobs[0].refusal : jobs[1].refusal);
    }
}

/* Sets up the job's next run. Returns false if it has had them all. */
static bool choose_run(struct job *job, struct run *run)
{
    unsigned passes = job->placement.pass_count, repeat = job->run_count / passes;
    bool sampled = job->spec->period_events;

    *run = (struct run){
        .job = job,
        .pass = job->run_count % passes,
        .repeat = repeat,
        .purpose = sampled ? RUN_SAMPLE : RUN_COUNT,
    };
    if (repeat == job->spec->repeats && sampled && job->has_regions) {
        run->purpose = RUN_REGIONS;
        run->repeat = 0;
    } else if (repeat >= job->spec->repeats + job->seeds.further_count) {
        run->purpose = RUN_FOR_SIBLING;
    } else if (repeat >= job->spec->repeats) {
        run->purpose = RUN_FURTHER_SEED;
        run->further_seed = repeat - job->spec->repeats + 1;
    }
    return run->purpose != RUN_FOR_SIBLING && !job->abandoned;
}

/* Whether the time that a run spent waiting for the host could show in any of the job's counts. */
static bool counts_see_waiting(const struct job *job)
{
    for (size_t i = 0; i < job->spec->events.count; i++) {
        const struct placed_event *event = &job->placement.events[i];

        if (!event->reason && (event->flags != EVENT_USER || event->source == SOURCE_HARDWARE ||
                               event->source == SOURCE_TIMED))
            return true;
    }
    return false;
}

/* The kernel's one decision to drop a run and do it again. */
static enum rerun_cause find_rerun_cause(const struct job *job, const struct run *run)
{
    /* Another run would only take as long again. */
    if (run->outcome == OUTCOME_TIMEOUT || run->refusal)
        return RERUN_NONE;
    if (linux_waited_ticks(run->system) && counts_see_waiting(job))
        return RERUN_WAITED_FOR_HOST;
    if (run->deadline.lost_interrupt && !job->poll_ticks)
        return RERUN_LOST_INTERRUPT;

    /* A margin that the user chose stays as it is. */
    if (run->deadline.outran_events && !job->spec->margin_events && job->widenings < WIDENINGS_MAX)
        return RERUN_SKID;
    return RERUN_NONE;
}

/* Logs the cause, and changes the job so that its next run is free of it. After a wait for the host
 * nothing need change, as the files are now here. */
static void prepare_rerun(struct job *job, const struct run *run, enum rerun_cause cause)
{
    static const char *const codes[] = {
        [RERUN_WAITED_FOR_HOST] = "waited_for_host",
        [RERUN_LOST_INTERRUPT] = "lost_interrupt",
        [RERUN_SKID] = "skid",
    };

    if (cause == RERUN_LOST_INTERRUPT) {
        uint64_t intervals = run->sampler.alarm.slot->total / job->spec->period_events + 1;

        job->poll_ticks =
            MAX(run->ticks / intervals / POLLS_PER_SAMPLE, arch_ticks_of_us(POLL_MIN_US));
        log_notice(job->id, NOTICE_interrupt_lost);
    } else if (cause == RERUN_SKID) {
        job->margin_events = 2 * (job->margin_events + run->deadline.outran_events);
        job->widenings++;
    }
    LOG(again, .job = job->id, .cause = codes[cause]);
}

/* A check may have been stopped before its first instruction, so it cannot be left to say so. */
static bool leaves_verdict_open(const struct run *run)
{
    if (run->purpose == RUN_FOR_SIBLING)
        return false;
    if (run->job->engine->program_owns_pmu)
        return run->outcome != OUTCOME_EXITED;
    return run->outcome == OUTCOME_REFUSED;
}

/* After the first run. Real counters differ between runs anyway, and get only the seeds asked for.
 */
static void plan_seeds(struct job *job, const struct run *run)
{
    const struct placed_event *instructions = &job->placement.events[job->placement.instructions];
    bool repeats = !instructions->reason && (instructions->source == SOURCE_TRANSLATED ||
                                             instructions->source == SOURCE_EMULATED);
    unsigned wanted = job->spec->seeds;

    job->first_exit_code = run->result.exit_code;
    if (wanted && (repeats || wanted != SEEDS_AS_NEEDED) && run->purpose == RUN_COUNT &&
        run->outcome == OUTCOME_EXITED)
        seeds_plan(&job->seeds, &run->scheduler, wanted);
}

/* However a run with a further seed ends, the job's own runs stand. */
static void finish_further_seed(struct job *job, const struct run *run)
{
    bool ended_alike =
        run->outcome == OUTCOME_EXITED && run->result.exit_code == job->first_exit_code;

    if (!ended_alike) {
        if (!run->ended_as_probe)
            log_notice(job->id, NOTICE_seed_ended_unlike);
        job->seeds.further_count = 0;
        return;
    }
    report_run(run);
    if (run->pass)
        return;
    seeds_add_run(&job->seeds, &run->scheduler);
    if (run->further_seed == job->seeds.further_count && seeds_show_pacing(&job->seeds))
        log_notice(job->id, NOTICE_paced_by_clock);
}

/* One run of each job, at the same time. Returns false when there are no more. */
static bool run_together(struct team *team)
{
    struct core_work work[2];
    uint64_t limit_ms = 0;
    bool wanted = false;

    for (size_t i = 0; i < team->count; i++) {
        struct run *run = &team->runs[i];

        wanted |= choose_run(&team->jobs[i], run);
        run->unready_runs = &team->unready_runs;
        run->memory = &team->run_memory[i];
        work[i] = (struct core_work){ run->job->core, run_execute, run };
        limit_ms = MAX(limit_ms, run->job->spec->timeout_ms);
    }
    if (!wanted)
        return false;
    team->unready_runs = team->count;
    log_flush();
    core_run(work, team->count, limit_ms);
    for (struct run *run = team->runs; run < team->runs + team->count; run++) {
        struct job *job = run->job;
        enum rerun_cause cause = find_rerun_cause(job, run);

        if (cause != RERUN_NONE) {
            prepare_rerun(job, run, cause);
            continue;
        }
        if (run->purpose == RUN_FURTHER_SEED) {
            finish_further_seed(job, run);
            job->run_count++;
            continue;
        }
        if (!job->run_count && team->count == 1)
            plan_seeds(job, run);
        if (run->purpose != RUN_FOR_SIBLING && !job->abandoned)
            report_run(run);
        if (leaves_verdict_open(run))
            verdict_add(SHARED_UNFINISHED, 1);
        job->run_count++;
        job->has_regions |= run->helper && run->helper->region_count;
        job->abandoned |= run->outcome == OUTCOME_TIMEOUT || run->outcome == OUTCOME_REFUSED;
    }
    return true;
}

/* The sibling gets the upper half. */
static void share_memory(struct team *team, const struct extents *memory)
{
    struct extents *lower = &team->job_memory[0], *upper = &team->job_memory[1];
    uint64_t lower_bytes = align_up(extents_total_bytes(memory) / 2, PAGE_BYTES);

    extents_copy(lower, memory);
    extents_clear(upper);
    for (struct extent range = extents_next(memory, 0); team->count == 2 && range.end;
         range = extents_next(memory, range.end)) {
        uint64_t kept_bytes = MIN(lower_bytes, range.end - range.start);

        extents_remove(lower, range.start + kept_bytes, range.end);
        extents_add(upper, range.start + kept_bytes, range.end);
        lower_bytes -= kept_bytes;
    }
}

static const char *wake_team(struct machine *machine, struct team *team)
{
    struct core *core = team->jobs[0].core;

    if (!core)
        return "this machine has no such CPU";
    if (core == &unknown_cores)
        return REFUSAL_CPUS_UNLISTED;
    if (!core_wake_and_test(machine, core, 1))
        return core->apic_id == CORE_UNLISTED
                   ? "its CPU was not reached: CPUID counts it, but no ACPI table lists it"
                   : "its CPU did not start";
    if (team->count == 1)
        return NULL;
    team->jobs[1].core = core->sibling;
    if (!core->sibling)
        return "its CPU has no sibling thread: SMT is off or absent";
    return core_wake_and_test(machine, core->sibling, 2) ? NULL
                                                         : "the sibling thread did not start";
}

static void run_team(struct machine *machine, struct team *team)
{
    struct job *jobs = team->jobs, *end = jobs + team->count;

    share_memory(team, &machine->memory);
    refuse_team(team, wake_team(machine, team));
    if (!jobs->refusal && jobs->spec->flags & JOB_MAY_TRANSLATE && !jobs->core->usable)
        jobs->engine = &engine_translated;
    if (!jobs->refusal)
        core_run(&(struct core_work){ jobs->core, place_events, team }, 1, 0);
    if (jobs->refusal)
        verdict_add(SHARED_UNFINISHED, 1);
    for (struct job *job = jobs; job < end; job++)
        report_job_start(job);
    while (!jobs->refusal && run_together(team))
        continue;
    for (struct job *job = jobs; job < end; job++) {
        LOG(done, .job = job->id);
        if (job->core)
            core_sleep(job->core);
    }
}

static struct core *find_core(struct machine *machine, uint32_t cpu)
{
    unsigned type = cpu == JOB_CPU_P_CORE ? CPU_CORE_TYPE_CORE : CPU_CORE_TYPE_ATOM;

    if (cpu != JOB_CPU_P_CORE && cpu != JOB_CPU_E_CORE)
        return cpu < machine->core_count ? &machine->cores[cpu] : NULL;
    for (size_t i = 0; machine->cpu.hybrid && i < machine->core_count; i++) {
        struct core *core = &machine->cores[i];

        if (!core->tested && core_wake_and_test(machine, core, 1))
            core_sleep(core);
        if (core->tested && core->cpu.identity.core_type == type)
            return core;
    }
    return NULL;
}

/* Runs `count` jobs of the plan, from `spec` on, side by side. The first runs on `core`. */
static void run_on_core(struct machine *machine, const struct plan *plan,
                        const struct plan_job *spec, size_t count, struct core *core,
                        unsigned *next_id)
{
    static struct team team;

    /* With no sibling thread, a check runs alone and says so. */
    team.count = engine_of(spec)->program_owns_pmu && !machine->cores[0].sibling ? 1 : count;
    for (size_t i = 0; i < team.count; i++)
        team.jobs[i] = (struct job){
            .id = (*next_id)++,
            .machine = machine,
            .plan = plan,
            .spec = spec + i,
            .engine = engine_of(spec + i),
            .memory = &team.job_memory[i],
        };
    team.jobs[0].core = core;
    run_team(machine, &team);
}

void job_run_all(struct machine *machine, const struct plan *plan)
{
    const struct plan_job *end = plan->jobs + plan->header->jobs.count;
    unsigned next_id = 0;
    size_t count;

    unknown_cores = (struct core){ .number = machine->core_count, .apic_id = CORE_UNLISTED };
    for (const struct plan_job *spec = plan->jobs; spec < end; spec += count) {
        count = spec + 1 < end && spec[1].flags & JOB_SIBLING ? 2 : 1;
        if (!boot_options_select(&machine->options, plan->strings + spec->name_string))
            continue;
        if (spec->cpu != JOB_CPU_ALL) {
            run_on_core(machine, plan, spec, count, find_core(machine, spec->cpu), &next_id);
            continue;
        }
        for (size_t i = 0; i < machine->core_count; i++)
            run_on_core(machine, plan, spec, count, &machine->cores[i], &next_id);

        /* With no MADT there may be cores that nothing counts, and it is refused once for those. */
        if (!machine->acpi.cpu_count)
            run_on_core(machine, plan, spec, count, &unknown_cores, &next_id);
    }
}
