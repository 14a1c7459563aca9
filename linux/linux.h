/* The one door from kernel/ to Linux. Nothing behind it knows of the PMU or of how runs end. */
#pragma once

#include "abi/plan_file.h"
#include "kernel/thread.h"
#include "linux/task/counters.h"

struct system; /* all the processes and files of one run */

/* Loads the job's program as the scheduler's first thread. Returns why it could not. */
enum err linux_start(struct system **started, const struct plan *plan, const struct plan_job *job,
                     struct scheduler *scheduler, const struct cpu_info *cpu,
                     struct helper_data *helper);

/* Comes before the first thread runs. */
void linux_offer_counters(struct system *system, struct job_counters *counters);

/* After a fault: if it was at an RDPMC of an event from perf_event_open, gives the count. */
bool linux_read_counter(struct thread *thread, uint64_t *value);

/* Each may make the thread wait, or end it. The scheduler is stopped when the job is over. */
void linux_call(struct thread *thread);
void linux_fault(struct thread *thread, uint64_t vaddr);
void linux_resume(struct thread *thread); /* for one that has `attention` */

/* The TSC ticks spent so far in waiting for the host, which are no part of the run's time. */
uint64_t linux_waited_ticks(const struct system *system);

/* The job's file that is at an address, and the offset in it; or NULL. */
const struct plan_file *linux_find_code(const struct thread *thread, uint64_t vaddr,
                                        uint64_t *offset);

/* Whether the address is in the dynamic loader that started the thread's program. */
bool linux_is_in_loader(const struct thread *thread, uint64_t vaddr);

struct linux_result {
    bool killed; /* by a signal, a fault or a limit */
    unsigned exit_code;
    uint64_t call_count, dropped_bytes;
    uint64_t touched_pages, peak_bytes; /* of all its processes; 0 for a built-in job */
};

/* Once the scheduler has nothing more to run: because it was stopped, in a deadlock or `late`. */
struct linux_result linux_finish(struct system *system, bool late);

struct linux_report {
    unsigned job, run;
    bool first;      /* of its job, so what is the same in every run is reported too */
    bool summarise;  /* its output goes in the summary */
    bool needs_code; /* the host will name addresses */
};

/* What stopped a program that did not exit. */
void linux_report_stop(struct system *system, const struct linux_report *report);

/* What it did beside counting. */
void linux_report(struct system *system, const struct linux_report *report);
