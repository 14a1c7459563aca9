/* One run of a program: prepare it, choose a thread, run that, and handle why it stopped. */
#include "kernel/count/pass.h"
#include "kernel/job.h"
#include "kernel/memory/user_helper.h"

#define SIBLING_WAIT_US  60000000
#define LATE_BASE_EVENTS 20000      /* Zen's skid is known to pass 10,000 */
#define VIRTUAL_TSC_HZ   1000000000 /* the job's clock is in nanoseconds */

/* The event that takes the meter's first slot. */
static size_t choose_trigger(const struct run *run)
{
    if (run->purpose == RUN_SAMPLE)
        return run->job->spec->trigger;
    return run->job->spec->flags & JOB_FREEZES ? run->job->placement.instructions : PASS_NO_TRIGGER;
}

/* Returns false when out of memory. */
static bool open_sampler(struct run *run)
{
    const struct job *job = run->job;
    uint32_t flags = job->spec->flags;
    bool records = flags & JOB_BRANCHES && !job->why_no_branches && !job->run_count;

    if (!sampler_open(&run->sampler, &run->meter, job->spec, job->core, job->margin_events,
                      records ? &job->recorder : NULL, run->memory))
        return false;
    if (!(flags & JOB_SCATTER && flags & JOB_STACKS))
        return true;
    run->stacks = stacks_open(job->plan, job->spec, run->memory);
    return run->stacks;
}

/*
 * Programs seed schedulers and hash tables from RDTSC, and would not repeat if it were real. So it
 * gives the job's clock, unless the job is timed by the TSC or nothing counts its instructions.
 */
static bool wants_virtual_tsc(const struct run *run)
{
    if (run->job->spec->flags & JOB_BUILT_IN || !run->deadline.work_alarm)
        return false;
    for (size_t i = 0; i < run->meter.slot_count; i++)
        if (run->meter.slots[i].source == SOURCE_TIMED)
            return false;
    return true;
}

/* Returns false when out of memory. */
static bool open_engine(struct run *run)
{
    const struct job *job = run->job;

    run->meter.engine = run->engine = job->engine->open(&(struct engine_setup){
        .plan = job->plan,
        .spec = job->spec,
        .placement = &job->placement,
        .core = job->core,
        .heap = &run->heap,
        .helper = run->helper,
        .meter = &run->meter,
        .marks = &run->marks,
        .recorder = run->sampler.recorder,
        .xsave_states = run->scheduler.xfeatures,
        .virtual_tsc = run->virtual_tsc,
        .is_first_run = !job->run_count,
    });
    return run->engine;
}

/* Returns why the program cannot run, or NULL. */
static const char *prepare(struct run *run)
{
    const struct job *job = run->job;
    const char *no_memory = err_text(ERR_NO_MEMORY);
    bool sampled = run->purpose == RUN_SAMPLE;

    /* Each run starts from the same free memory, and so gets the same addresses. */
    heap_open(&run->heap, run->memory, job->memory);
    run->helper = helper_create_data(run->memory);
    if (!run->helper)
        return no_memory;
    run->marks = (struct marks){ .data = run->helper, .meter = &run->meter, .heap = &run->heap };
    if (!run->further_seed)
        run->job->seeds.checkpoint_count = 0;
    pass_choose_slots(&run->meter, run->helper, &job->placement, run->pass, choose_trigger(run),
                      job->core);
    scheduler_open(&run->scheduler, &run->heap, &job->cpu, job->spec->seed + run->further_seed);
    if (job->spec->flags & JOB_FAST_CLOCK)
        run->scheduler.slowdown *= PLAN_FAST_CLOCK_RATE;

    enum err err =
        linux_start(&run->system, job->plan, job->spec, &run->scheduler, &job->cpu, run->helper);

    if (err)
        return err_text(err);
    offer_open(&run->offer, &job->placement, &run->meter, &run->counts);
    linux_offer_counters(run->system, &run->offer.counters);
    if (sampled && !open_sampler(run))
        return no_memory;

    /* The user helper generates the code of the marks, for the slots that were chosen. */
    arch_space_enter(run->scheduler.ready.first->space->root);
    if (!helper_call(helper_image.prepare))
        return "the CPU would not run the user helper";
    if (!overrides_apply(&run->overrides, job->plan, job->spec, &job->core->cpu, run->memory))
        return no_memory;
    run->deadline = (struct deadline){
        .meter = &run->meter,
        .sampler = sampled ? &run->sampler : NULL,
        .marks = &run->marks,
        .lead_events = job->core->skid_events || job->widenings ? job->margin_events : 0,
        .late_events = 2 * job->core->skid_events + LATE_BASE_EVENTS,
    };

    const char *refusal = pass_set_up_pmu(&run->deadline, &job->placement, job->core);

    if (refusal)
        return refusal;
    run->virtual_tsc = wants_virtual_tsc(run);
    run->helper->abi.tsc_hz = run->virtual_tsc ? VIRTUAL_TSC_HZ : job->machine->tsc.hz;
    return open_engine(run) ? NULL : no_memory;
}

/* From here on counts go to that thread's. The meter's totals are up to date. */
static void redirect_counts(struct run *run, struct thread_counts *counts)
{
    if (run->counts)
        meter_split(&run->meter, run->counts->values);
    marks_switch(&run->marks, run->counts, counts);
    run->counts = counts;
}

static void switch_to(struct run *run, struct thread *thread)
{
    struct space *space = thread->space;

    if (run->counts != thread->counts) {
        if (run->counts) {
            meter_update(&run->meter);
            run->switches++;
            if (run->sampler.recorder)
                arch_branches_restart(run->sampler.recorder);
        }
        redirect_counts(run, thread->counts);
    }
    thread_load(thread);
    if (run->space != space || space->stale)
        arch_space_enter(space->root);
    run->space = space;
    run->sampler.owner = (struct sample_owner){ thread->counts->number, space->number };
    space->stale = false;
}

/* Pages get their memory when they are first touched. Returns false for any other fault. */
static bool handle_lazy_fault(struct run *run, struct thread *thread)
{
    if (thread->registers->vector != VECTOR_PAGE_FAULT)
        return false;

    bool supplied = space_supply(thread->space, run->engine->fault_vaddr);

    if (thread->space->stale)
        switch_to(run, thread);
    return supplied;
}

/* The work that the job's clock follows. */
static uint64_t clock_work(const struct run *run)
{
    if (run->job->spec->flags & JOB_COST_CLOCK)
        return run->engine->ops->read_count(run->engine, TALLY_COST);
    return run->deadline.work;
}

/*
 * Runs a thread to a point that is the same in every run: a system call, a fault, or the
 * scheduler's deadline, which is EXIT_NONE. Samples, steps and the timer come in between, and must
 * not change who runs. It returns EXIT_INTERRUPT only at the time limit, or if the engine has
 * failed.
 */
static enum user_exit run_thread(struct run *run, struct thread *thread)
{
    struct engine_context *engine = run->engine;
    struct deadline *deadline = &run->deadline;
    const struct user_registers *registers = thread->registers;
    uint64_t clock_offset_ns = run->scheduler.now_ns - clock_work(run);
    bool rdpmc_faulted = false; /* for an event that the program has opened, with this count: */
    uint64_t rdpmc_value = 0;

    for (bool is_first = true;; is_first = false) {
        const struct engine_entry entry = {
            .budget = deadline_next(deadline, registers->rip),
            .clock_ns = clock_offset_ns + clock_work(run),
            .limit_tsc = deadline->limit_tsc,
            .sample_at = run->sampler.target,
            .is_first = is_first,
        };
        enum user_exit exit = rdpmc_faulted
                                  ? offer_run_rdpmc(&run->offer, engine, thread, entry, rdpmc_value)
                                  : engine->ops->run(engine, thread, &entry);

        deadline_after_exit(deadline, exit, registers->rip);
        if (run->stacks)
            stacks_keep_up(run->stacks, thread, sampler_count(&run->sampler));
        if (exit == EXIT_SYSCALL)
            return exit;
        rdpmc_faulted = exit == EXIT_FAULT && linux_read_counter(thread, &rdpmc_value);
        if (exit == EXIT_FAULT && !rdpmc_faulted && !handle_lazy_fault(run, thread))
            return exit;
        if (exit == EXIT_INTERRUPT && engine->failure)
            return exit;
        if (exit == EXIT_INTERRUPT && !deadline_tick(deadline, linux_waited_ticks(run->system)))
            return exit;
        if (deadline_is_due(deadline, registers->rip))
            return EXIT_NONE;
    }
}

/* At each system call. Returns false if the run need not go on. */
static bool pass_checkpoint(struct run *run)
{
    struct checkpoint now = { run->calls++, run->scheduler.work };

    /* Repeats note the same checkpoints again, so that their counts of ring 0 are alike too. */
    if (!run->further_seed)
        seeds_add_checkpoint(&run->job->seeds, now);
    run->ended_as_probe = run->further_seed && seeds_probe_may_end(&run->job->seeds, now);
    return !run->ended_as_probe;
}

/* Returns false at the time limit, at the end of a probe, or if the engine has failed. */
static bool run_threads(struct run *run)
{
    struct scheduler *scheduler = &run->scheduler;

    scheduler->limit_tsc = &run->deadline.limit_tsc;
    for (struct thread *thread; (thread = scheduler_choose(scheduler));) {
        if (thread->attention) {
            linux_resume(thread);
            continue;
        }
        /* Whatever takes any of its state from the core takes the vector registers too. */
        if (thread != scheduler->xsave_owner || thread->space->stale)
            switch_to(run, thread);
        run->deadline.until = scheduler_until(scheduler);

        uint64_t work_before = clock_work(run);
        enum user_exit exit = run_thread(run, thread);

        /* The dynamic loader times itself in every program, and does nothing with the answer. */
        if (run->engine->tsc_vaddr && !linux_is_in_loader(thread, run->engine->tsc_vaddr))
            scheduler_note_choice(scheduler, CHOICE_CLOCK);
        run->engine->tsc_vaddr = 0;
        thread_spend(thread, clock_work(run) - work_before);
        scheduler->work = run->deadline.work;
        if (exit == EXIT_SYSCALL && !pass_checkpoint(run))
            return false;
        if (exit == EXIT_SYSCALL)
            linux_call(thread);
        else if (exit == EXIT_FAULT)
            linux_fault(thread, run->engine->fault_vaddr);
        else if (exit == EXIT_INTERRUPT)
            return false;
    }

    /* With no timer left and no stop, every thread waits for ever: a deadlock, within the limit. */
    return scheduler->stopped || !scheduler->timers;
}

static void start_counting(struct run *run)
{
    const struct job *job = run->job;
    const struct pmu *pmu = &job->core->pmu;

    arch_user_reset();
    switch_to(run, run->scheduler.ready.first);
    arch_user_forget_early_nmis();
    if (run->virtual_tsc)
        arch_user_allow_rdtsc(false);
    deadline_start(&run->deadline, arch_ticks_of_us(job->spec->timeout_ms * 1000),
                   run->deadline.sampler ? job->poll_ticks : 0);
    run->smis = arch_pmu_smi_count(pmu);
    if (job->engine->start)
        job->engine->start(run->engine);
    msr_events_start(&run->meter, &pmu->caps);

    /* The PMU's counters start from 0, and the others from where they stand. */
    for (size_t i = run->meter.counter_count; i < run->meter.slot_count; i++)
        run->meter.slots[i].last = meter_read(&run->meter, i);
    arch_pmu_start(pmu);
    if (run->deadline.sampler)
        sampler_start(&run->sampler);
}

static void stop_counting(struct run *run)
{
    const struct job *job = run->job;
    const struct pmu *pmu = &job->core->pmu;

    if (job->engine->stop)
        job->engine->stop(run->engine);
    run->intact = arch_pmu_stop(pmu);
    meter_update(&run->meter);
    if (run->deadline.sampler)
        sampler_finish(&run->sampler, arch_user_registers()->rip);
    run->smis = arch_pmu_smi_count(pmu) - run->smis;
    deadline_end();
    if (run->virtual_tsc)
        arch_user_allow_rdtsc(true);
    redirect_counts(run, NULL);
    marks_finish(&run->marks, run->scheduler.first_counts);
}

static void measure(struct run *run)
{
    start_counting(run);

    uint64_t start_tsc = arch_tsc();
    bool in_time = run_threads(run);

    run->ticks = arch_tsc() - start_tsc - linux_waited_ticks(run->system);
    stop_counting(run);
    run->result = linux_finish(run->system, !in_time);
    run->refusal = run->engine->failure;
    if (!run->scheduler.stopped)
        run->outcome = OUTCOME_TIMEOUT;
    else
        run->outcome = run->result.killed ? OUTCOME_FAULT : OUTCOME_EXITED;
}

/* Finds what the marks add to a region, by running some with nothing between them. */
static void calibrate_marks(struct run *run)
{
    const struct job *job = run->job;
    struct space space;

    if (!job->engine->call_helper || !space_create(&space, &run->heap, run->helper))
        return;
    arch_space_enter(space.root);
    arch_pmu_start(&job->core->pmu);
    run->marks.calibrated = job->engine->call_helper(run->engine, &space, helper_image.calibrate);
    arch_pmu_stop(&job->core->pmu);
}

/* KVM skips WBINVD, so a guest also flushes the plan and all that the run has taken, by lines. */
static void flush_caches(const struct run *run)
{
    const struct job *job = run->job;
    uint64_t plan_paddr = arch_paddr(job->plan->bytes);

    arch_flush_caches();
    if (!job->core->guest)
        return;
    arch_flush_lines(&job->core->cpu,
                     (struct extent){ plan_paddr, plan_paddr + job->plan->header->size_bytes });
    for (struct extent taken = { 0 };
         (taken = extents_next_missing(job->memory, run->memory, taken.end)).end;)
        arch_flush_lines(&job->core->cpu, taken);
}

/* Runs on sibling threads start together. */
static void wait_for_sibling(struct run *run)
{
    uint64_t start = arch_tsc();

    __atomic_fetch_sub(run->unready_runs, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(run->unready_runs, __ATOMIC_SEQ_CST) &&
           arch_tsc() - start < arch_ticks_of_us(SIBLING_WAIT_US))
        continue;
}

void run_execute(void *argument)
{
    struct run *run = argument;

    run->refusal = prepare(run);
    if (run->meter.counter_count || run->meter.msr_count)
        flush_caches(run);
    wait_for_sibling(run);
    if (!run->refusal)
        measure(run);
    if (run->refusal)
        run->outcome = OUTCOME_REFUSED;
    arch_user_reset();
    if (!run->refusal && run->helper->region_count && run->purpose != RUN_SAMPLE)
        calibrate_marks(run);
    msr_events_stop(&run->meter);
    overrides_restore(&run->overrides);
    arch_pmu_program(&run->job->core->pmu, NULL, 0);
    arch_space_enter(0);
}
