/* One logical CPU: what it is, which of its counters work, and running work on it. */
#pragma once

#include "arch/arch.h"
#include "lib/pmu/sources.h"
#include "user/helper/helper.h"

struct machine;

enum counter_state {
    COUNTER_OK,
    COUNTER_ABSENT,
    COUNTER_FIRMWARE,
    COUNTER_ERRATUM,
    COUNTER_UNREADABLE,
    COUNTER_STUCK,
    COUNTER_WRONG,
    COUNTER_NOT_MODELLED,
};

/* Ring transitions: the ways out of ring 3, each with the way back in. */
enum transition {
    TRANSITION_SYSCALL,
    TRANSITION_INTERRUPT,
    TRANSITION_STEP,
    TRANSITION_REP_STEP, /* a debug trap between two turns of a REP instruction */
    TRANSITION_BREAKPOINT,
    TRANSITION_FAULT,   /* which in a VM, unlike an interrupt, may need no exit */
    TRANSITION_VM_EXIT, /* to a hypervisor, unseen by this kernel */
    TRANSITION_COUNT,
    TRANSITION_NONE = TRANSITION_COUNT, /* ring 3 was not entered */
};

#define CORE_UNLISTED UINT32_MAX /* in place of an APIC ID: it cannot be started */

struct core {
    unsigned number;
    uint32_t apic_id;
    unsigned percpu_index; /* while it is awake */
    bool tested;           /* the rest is known once this is */
    bool emulated;
    bool guest; /* of a hypervisor that is not the emulated PMU */
    struct cpu_info cpu;
    uint64_t microcode;
    struct core *sibling; /* NULL: SMT is off */
    struct pmu pmu;
    uint8_t states[PMU_COUNTERS_END]; /* enum counter_state */
    uint64_t usable;                  /* the counters that are COUNTER_OK */
    struct overcount overcounts[TRANSITION_COUNT];
    bool counts_branches; /* a hypervisor may filter that event out, and it then reads 0 */
    bool wraps;           /* an armed counter went through zero and counted on */
    bool interrupts;      /* an overflow was seen to raise an NMI */
    uint64_t skid_events;
    uint64_t exit_ticks; /* between VM exits that add to the counts; 0 if none do */
};

/* Starts the core in that per-CPU area, unless it is the boot core, and tests it if that is still
 * to do. */
bool core_wake_and_test(const struct machine *machine, struct core *core, unsigned percpu_index);
void core_sleep(struct core *core);

struct core_work {
    struct core *core;
    void (*run)(void *argument);
    void *argument;
};

/* Does each piece of work on its core, all at the same time, and waits for them. */
void core_run(const struct core_work *work, size_t count, uint64_t limit_ms);

void core_report(const struct core *core);

/* "gp0", "fixed1". The text lasts until the next call. */
const char *core_counter_name(unsigned counter);

/* Why none of `counters` can be used, as a phrase. */
const char *core_why_unusable(const struct core *core, uint64_t counters);

#define CORE_PMU_TEXT_BYTES 128

/* One line on its PMU. The text lasts until the next call. */
const char *core_describe_pmu(const struct core *core);
