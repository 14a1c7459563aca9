/*
 * An engine is a way to run ring 3 and count what it does. The rest of the kernel knows only this
 * interface. Each operation runs on the job's core.
 */
#pragma once

#include "abi/plan.h"
#include "kernel/machine.h"
#include "kernel/thread.h"

struct marks;
struct meter;
struct placed_event;
struct placement;

/* What a run offers its engine. The engine copies what it needs. */
struct engine_setup {
    const struct plan *plan;
    const struct plan_job *spec;
    const struct placement *placement;
    struct core *core;
    struct heap *heap;
    struct helper_data *helper;
    struct meter *meter; /* with its slots chosen */
    struct marks *marks;
    const struct branch_recorder *recorder; /* NULL unless branches are recorded */
    uint64_t xsave_states;                  /* of the CPU that the program is shown */
    bool virtual_tsc;                       /* RDTSC faults, and is to give the job's clock */
    bool is_first_run;
};

/* The terms of one entry to ring 3. */
struct engine_entry {
    uint64_t budget;    /* the most instructions to run; NEVER for no limit */
    uint64_t clock_ns;  /* the job's clock */
    uint64_t limit_tsc; /* the job's time limit */
    uint64_t sample_at; /* the trigger's count at the next sample; 0 if the run takes none */
    bool is_first;      /* since the thread was chosen, so the code and its mapping may be others */
};

/* A piece of the stream that abi/profile.h or abi/regions.h describes. */
struct profile_piece {
    struct profile_piece *next;
    size_t size_bytes;
    uint8_t bytes[];
};

/* An engine's state for one run starts with this, which is all that others may read of it. */
struct engine_context {
    const struct engine_ops *ops;
    uint64_t fault_vaddr; /* after EXIT_FAULT for a page fault */
    uint64_t tsc_vaddr;   /* near its last RDTSC of the job's clock; the run may clear it */
    const char *failure;  /* why the run cannot go on; NULL if it can */
    struct profile_piece *profile; /* complete after stop(); NULL if it made none */
    struct profile_piece *regions; /* likewise */
};

struct engine_ops {
    unsigned rings;          /* EVENT_USER and EVENT_KERNEL: where the program's code runs */
    bool counts_in_software; /* it takes any budget, and its times are not the program's own */
    bool program_owns_pmu;   /* so the kernel counts nothing, and arms no counter */

    /* Returns why this machine cannot run the engine, or NULL. May itself be NULL. */
    const char *(*check_machine)(const struct machine *machine);

    /*
     * Before any run, for each event but the TSC and the software events. Returns why the event
     * cannot be counted, or NULL. Then it has set the event's `kind`, and has either said in `need`
     * which of the PMU's counters will do, or set `source` and `tally` to count the event itself.
     */
    const char *(*check_event)(struct placed_event *event, struct schedule_need *need,
                               const struct core *core);

    /* Makes the state for one run, on the run's heap. Returns NULL when out of memory. */
    struct engine_context *(*open)(const struct engine_setup *setup);

    /* Comes just before the counters start, and is always followed by stop(). May be NULL. */
    void (*start)(struct engine_context *context);

    /*
     * Runs a thread whose registers and address space are loaded. The budget is 1 or NEVER unless
     * the engine counts in software. On return the registers are the program's own, and the counts
     * are exact. The result says why it stopped:
     *
     *   EXIT_SYSCALL     for a system call, which is Linux's to make
     *   EXIT_FAULT       for the exception in the registers' `vector`
     *   EXIT_INTERRUPT   for the timer, or with a `failure`
     *   EXIT_NMI         for an overflow; EXIT_EARLY_NMI if it came before ring 3 was entered
     *   EXIT_DEBUG       at the end of the budget, or sooner
     *   EXIT_NONE        for something that the engine has dealt with
     */
    enum user_exit (*run)(struct engine_context *context, struct thread *thread,
                          const struct engine_entry *entry);

    /*
     * The count since open() of an event to which check_event() gave this `tally`. The program
     * reads the same number by RDPMC with that index. NULL if the engine counts nothing itself.
     */
    uint64_t (*read_count)(const struct engine_context *context, enum tally tally);

    /* Comes just before the counters stop. Undoes what the program did to the core. May be NULL. */
    void (*stop)(struct engine_context *context);

    /*
     * After stop(), with the core in `space`: calls a function of the user helper, whose reads of
     * the counts then move as the program's did. Returns false if it faults or does not return in
     * time, as the program can have overwritten it. NULL if the program can make no regions.
     */
    bool (*call_helper)(struct engine_context *context, struct space *space, uint64_t function);
};

extern const struct engine_ops engine_native, engine_ring_0, engine_passthrough, engine_stepped,
    engine_translated;

const struct engine_ops *engine_of(const struct plan_job *spec);
