/* One run of a program: the loop that chooses who runs and until when, and what comes around it. */
#include "kernel/count/lend.h"
#include "kernel/count/pass.h"
#include "kernel/job.h"
#include "kernel/memory/service.h"

#define COMPANY_LIMIT_US      60000000
#define CALIBRATION_READS_MAX 10000      /* the program can have overwritten the marks */
#define LATE_BASE_EVENTS      20000      /* Zen's skid is known to pass 10,000 */
#define VIRTUAL_TSC_HZ        1000000000 /* the job's clock is in nanoseconds */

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

static void choose_tsc(struct run *run)
{
    run->virtual_tsc = wants_virtual_tsc(run);
    run->stepper.virtual_tsc = run->translator.virtual_tsc = run->virtual_tsc;
    run->service->abi.tsc_hz = run->virtual_tsc ? VIRTUAL_TSC_HZ : run->job->machine->tsc.hz;
}

/* Returns why the program cannot run, or NULL. */
static const char *prepare(struct run *run)
{
    const struct job *job = run->job;
    const char *no_memory = err_text(ERR_NO_MEMORY);
    bool sampled = run->purpose == RUN_SAMPLE;
    bool records = job->spec->flags & JOB_BRANCHES && !job->why_no_branches && !job->run_count;

    heap_open(&run->heap, run->memory, job->memory);
    run->service = service_create_data(run->memory);
    if (!run->service)
        return no_memory;
    run->marks = (struct marks){ .data = run->service, .meter = &run->meter, .heap = &run->heap };
    pass_choose_slots(&run->meter, run->service, &job->placement, run->pass,
                      sampled                          ? job->spec->trigger
                      : job->spec->flags & JOB_FREEZES ? job->placement.instructions
                                                       : PASS_NO_TRIGGER,
                      job->core);
    scheduler_open(&run->scheduler, &run->heap, &job->cpu, job->spec->seed);

    enum err err =
        linux_start(&run->system, job->plan, job->spec, &run->scheduler, &job->cpu, run->service);

    if (err)
        return err_text(err);
    if (sampled && !sampler_open(&run->sampler, &run->meter, job->spec, job->core,
                                 job->margin_events, records ? &job->recorder : NULL, run->memory))
        return no_memory;
    if (sampled && job->spec->flags & JOB_SCATTER && job->spec->flags & JOB_STACKS) {
        run->stacks = stacks_open(job->plan, job->spec, run->memory);
        if (!run->stacks)
            return no_memory;
    }
    arch_space_enter(run->scheduler.ready.first->space->root);
    if (!service_call(service_image.prepare))
        return "the CPU would not run the service";
    if (!overrides_apply(&run->overrides, job->plan, job->spec, &job->core->cpu, run->memory))
        return no_memory;
    run->requests.meter = &run->meter;
    if (job->spec->flags & JOB_FREEZES) {
        run->requests.freezing = &job->core->pmu;
        run->requests.cycles_counter = job->placement.events[job->spec->trigger].setting.counter;
    }
    run->deadline = (struct deadline){
        .meter = &run->meter,
        .sampler = sampled ? &run->sampler : NULL,
        .marks = &run->marks,
        .lead_events = job->core->skid_events || job->widenings ? job->margin_events : 0,
        .late_events = 2 * job->core->skid_events + LATE_BASE_EVENTS,
    };
    run->translator = (struct translator){
        .plan = job->plan,
        .job = job->spec,
        .xsave_states = run->scheduler.vector_states,
        .meter = &run->meter,
        .limit_tsc = &run->deadline.limit_tsc,
        .fault_vaddr = &run->fault_vaddr,
        .account = &run->account,
        .sampler = run->deadline.sampler,
        .profiles = job->spec->flags & JOB_PROFILE && !job->run_count,
    };

    const char *refusal = pass_program(&run->deadline, &job->placement, job->core,
                                       job->spec->engine == ENGINE_PASSTHROUGH);

    choose_tsc(run);
    return refusal;
}

static void wait_for_company(struct run *run)
{
    uint64_t start = arch_tsc();

    __atomic_fetch_sub(run->absent_runs, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(run->absent_runs, __ATOMIC_SEQ_CST) &&
           arch_tsc() - start < arch_ticks_of_us(COMPANY_LIMIT_US))
        continue;
}

/* From here on counts go to that account. The meter's totals are up to date. */
static void change_account(struct run *run, struct account *account)
{
    if (run->account)
        meter_split(&run->meter, run->account->counts);
    marks_switch(&run->marks, run->account, account);
    run->account = account;
}

static void switch_to(struct run *run, struct thread *thread)
{
    struct space *space = thread->space;

    if (run->account != thread->account) {
        if (run->account) {
            meter_update(&run->meter);
            run->switches++;
            if (run->sampler.recorder)
                arch_branches_restart(run->sampler.recorder);
        }
        change_account(run, thread->account);
    }
    thread_load(thread);
    if (run->space != space || space->stale)
        arch_space_enter(space->root);
    run->space = space;
    run->sampler.owner = (struct sample_owner){ thread->account->number, space->number };
    space->stale = false;
}

/* Runs ring 3 for at most `budget` instructions by one of the back ends, and adds the overcount. */
static enum user_exit user_run(struct run *run, struct thread *thread, uint64_t budget)
{
    const struct job *job = run->job;
    struct user_registers *registers = thread->registers;
    bool steps_only = job->spec->engine == ENGINE_STEPPED,
         lends = job->spec->engine == ENGINE_PASSTHROUGH;
    uint64_t clock_offset_ns = run->scheduler.now_ns - run->scheduler.work;
    enum crossing crossing;
    enum user_exit exit;

    if (job->spec->engine == ENGINE_TRANSLATED || (lends && run->service->probe.translated)) {
        run->translator.clock_offset_ns = clock_offset_ns;
        return translator_run(&run->translator, registers, thread->space, budget);
    }
    if ((steps_only || budget == 1) && !lends) {
        run->stepper.clock_ns = clock_offset_ns + run->deadline.work;
        exit = stepper_run(&run->stepper, registers, thread->space, &run->meter, steps_only,
                           &crossing);
    } else {
        exit = lends ? lend_run(job->core, &run->service->probe, registers)
               : job->spec->engine == ENGINE_RING_0 ? arch_ring_0_run(&run->ring_0, registers)
                                                    : arch_user_run(registers);
        crossing = meter_crossing(exit, registers);
        exit = exit == EXIT_DEBUG ? EXIT_FAULT : exit; /* the program's own trap flag */
    }
    if (exit == EXIT_FAULT)
        run->fault_vaddr = arch_user_fault_vaddr();
    if (run->sampler.recorder && registers->vector == VECTOR_DEBUG)
        arch_branches_resume(run->sampler.recorder);

    /* What a request adds to a region is part of the cost of its marks. In a VM its RDPMC exits. */
    if (exit == EXIT_FAULT && request_serve(&run->requests, thread->space, registers)) {
        meter_cross(&run->meter, &job->core->overcounts[CROSSING_INTERRUPT]);
        return EXIT_NONE;
    }
    if (crossing != CROSSING_NONE) {
        meter_cross(&run->meter, &job->core->overcounts[crossing]);
        marks_cross(&run->marks, &job->core->overcounts[crossing]);
    }
    return exit;
}

/* Whether a fault was none of the program's business. */
static bool mends(struct run *run, struct thread *thread)
{
    const struct user_registers *registers = thread->registers;

    if (registers->vector == VECTOR_PROTECTION && run->virtual_tsc) {
        run->rdtsc_faulted = stepper_reads_tsc(&run->stepper, thread->space, registers->rip);
        return run->rdtsc_faulted;
    }
    if (registers->vector != VECTOR_PAGE_FAULT)
        return false;

    bool supplied = space_supply(thread->space, run->fault_vaddr);

    if (thread->space->stale)
        switch_to(run, thread);
    return supplied;
}

/* One step is no more than a fault, so it is not held against the counters. */
static enum user_exit step_rdtsc(struct run *run, struct thread *thread)
{
    uint64_t steps = run->meter.steps;
    enum user_exit exit = user_run(run, thread, 1);

    if (run->deadline.work_alarm->is_counter)
        run->meter.steps = steps;
    run->rdtsc_faulted = false;
    return exit;
}

/*
 * Runs a thread to a point that is the same in every run: a system call, a fault or the scheduler's
 * deadline. Samples, steps and the timer come in between, and must not change who runs.
 */
static enum user_exit run_turn(struct run *run, struct thread *thread)
{
    struct deadline *deadline = &run->deadline;
    const struct user_registers *registers = thread->registers;

    for (;;) {
        uint64_t budget = deadline_next(deadline, registers->rip);
        enum user_exit exit =
            run->rdtsc_faulted ? step_rdtsc(run, thread) : user_run(run, thread, budget);

        deadline_pass(deadline, exit, registers->rip);
        if (run->stacks)
            stacks_keep_up(run->stacks, thread, sampler_count(&run->sampler));
        if (exit == EXIT_SYSCALL || (exit == EXIT_FAULT && !mends(run, thread)))
            return exit;
        if (exit == EXIT_INTERRUPT &&
            (run->translator.failure || !deadline_tick(deadline, linux_waited_ticks(run->system))))
            return exit;
        if (deadline_is_due(deadline, registers->rip)) {
            run->rdtsc_faulted = false; /* it will fault again in the thread's next turn */
            return EXIT_NONE;
        }
    }
}

/* Returns false at the time limit. */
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
        if (thread != scheduler->vector_owner || thread->space->stale)
            switch_to(run, thread);
        run->stepper.page = NULL;
        run->deadline.until = scheduler_until(scheduler);

        enum user_exit exit = run_turn(run, thread);

        thread_spend(thread, run->deadline.work - scheduler->work);
        scheduler->work = run->deadline.work;
        if (exit == EXIT_SYSCALL)
            linux_call(thread);
        else if (exit == EXIT_FAULT)
            linux_fault(thread, run->fault_vaddr);
        else if (exit == EXIT_INTERRUPT)
            return false;
    }
    return scheduler->stopped || !scheduler->timers;
}

static void measure(struct run *run)
{
    const struct job *job = run->job;
    const struct pmu *pmu = &job->core->pmu;

    arch_user_reset();
    switch_to(run, run->scheduler.ready.first);
    arch_user_take_nmis();
    if (run->virtual_tsc)
        arch_user_allow_rdtsc(false);
    deadline_start(&run->deadline, arch_ticks_of_us(job->spec->timeout_ms * 1000),
                   run->deadline.sampler ? job->poll_ticks : 0);
    run->smis = arch_pmu_smi_count(pmu);
    if (job->spec->engine == ENGINE_RING_0)
        arch_ring_0_begin(&run->ring_0);
    msr_events_start(&run->meter, &pmu->caps);
    for (size_t i = run->meter.counter_count; i < run->meter.slot_count; i++)
        run->meter.slots[i].last = meter_read(&run->meter, i);
    arch_pmu_start(pmu);
    if (run->deadline.sampler)
        sampler_start(&run->sampler);

    uint64_t start_tsc = arch_tsc();
    bool in_time = run_threads(run);

    run->ticks = arch_tsc() - start_tsc - linux_waited_ticks(run->system);
    if (job->spec->engine == ENGINE_PASSTHROUGH)
        lend_end(job->core);
    if (job->spec->engine == ENGINE_RING_0)
        arch_ring_0_end(&run->ring_0);
    request_end(&run->requests);
    run->intact = arch_pmu_stop(pmu);
    meter_update(&run->meter);
    if (run->deadline.sampler)
        sampler_finish(&run->sampler, arch_user_registers()->rip);
    run->smis = arch_pmu_smi_count(pmu) - run->smis;
    translator_finish(&run->translator);
    deadline_end();
    if (run->virtual_tsc)
        arch_user_allow_rdtsc(true);
    change_account(run, NULL);
    marks_finish(&run->marks, run->scheduler.accounts);
    run->result = linux_finish(run->system, !in_time);
    run->outcome = !run->scheduler.stopped ? OUTCOME_TIMEOUT
                   : run->result.killed    ? OUTCOME_FAULT
                                           : OUTCOME_EXITED;
    run->refusal = run->translator.failure;
}

/* What the marks add to a region, by running some with nothing between them. */
static bool measure_marks(struct run *run)
{
    const struct pmu *pmu = &run->job->core->pmu;
    struct meter meter = { 0 };
    enum user_exit exit = EXIT_DEBUG;
    enum crossing crossing;
    struct space space;

    if (!space_create(&space, &run->heap, run->service))
        return false;
    arch_space_enter(space.root);
    arch_pmu_start(pmu);
    run->stepper.page = NULL;
    if (run->job->spec->engine == ENGINE_TRANSLATED) {
        struct user_registers *registers = service_start_call(service_image.calibrate);

        run->translator.interrupted = run->translator.profiles = false;
        exit = translator_run(&run->translator, registers, &space, MIB);
    } else if (run->job->spec->engine == ENGINE_STEPPED) {
        struct user_registers *registers = service_start_call(service_image.calibrate);

        while (exit != EXIT_SYSCALL && exit != EXIT_FAULT && meter.steps < MIB)
            exit = stepper_run(&run->stepper, registers, &space, &meter, true, &crossing);
    } else {
        struct user_registers *registers = service_start_call(service_image.calibrate);

        for (size_t served = 0; (exit = service_resume_call()) == EXIT_FAULT; served++)
            if (served == CALIBRATION_READS_MAX ||
                !request_serve(&run->requests, &space, registers))
                break;
    }
    arch_pmu_stop(pmu);
    return exit == EXIT_SYSCALL;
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

void run_execute(void *argument)
{
    struct run *run = argument;

    run->refusal = prepare(run);
    if (run->meter.counter_count || run->meter.msr_count)
        flush_caches(run);
    wait_for_company(run);
    if (!run->refusal)
        measure(run);
    if (run->refusal)
        run->outcome = OUTCOME_REFUSED;
    arch_user_reset();
    if (!run->refusal && run->service->region_count && run->purpose != RUN_SAMPLE)
        run->marks.calibrated = measure_marks(run);
    msr_events_stop(&run->meter);
    overrides_restore(&run->overrides);
    arch_pmu_program(&run->job->core->pmu, NULL, 0);
    arch_space_enter(0);
}
