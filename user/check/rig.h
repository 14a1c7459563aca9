/* The PMU under examination, and the ways in which checks drive it. */
#pragma once

#include "lib/pmu/errata.h"
#include "lib/pmu/sources.h"
#include "user/check/finding.h"
#include "user/check/loops.h"

#define PASSTHROUGH (&((volatile struct helper_data *)HELPER_DATA_VADDR)->passthrough)

/* Intel SDM vol. 3B, table 18-1, and the AMD families' PPRs. */
#define EVENT_INSTRUCTIONS   0x00c0
#define EVENT_INTEL_BRANCHES 0x00c4
#define EVENT_AMD_BRANCHES   0x00c2
#define USER_INSTRUCTIONS    (EVENT_INSTRUCTIONS | SELECT_USER)

#define COUNTERS_FOR_INSTRUCTIONS (COUNTER_GENERAL_MASK | BIT(COUNTER_FIXED_BASE))

/* In the local APIC's performance entry. Intel SDM vol. 3A, 10.5.1. */
#define LVT_NMI    0x400
#define LVT_MASKED BIT(16)

struct rig {
    struct cpu_info cpu;
    struct pmu_caps caps;
    struct passthrough_core core;
    bool intel, emulated;
    uint64_t moving;     /* counters that moved when tried alone */
    uint64_t countable;  /* those of them that can count instructions */
    unsigned gauge;      /* the first of those, if there are any: for checks that need only one */
    uint32_t status_msr; /* this and the next two are 0 if there is none */
    uint32_t control_msr, status_clear_msr;
};

void rig_open(struct rig *rig);

uint64_t rig_ask(enum passthrough_request request, uint64_t a, uint64_t b);

/* What rig_read_msr() gives for a fault. */
#define MSR_UNREADABLE UINT64_MAX
uint64_t rig_read_msr(uint32_t address);
bool rig_write_msr(uint32_t address, uint64_t value);

/* Counters are read and written as MSRs, so that a broken rdpmc spoils only its own checks. */
uint32_t rig_count_msr(const struct rig *rig, unsigned counter);
uint64_t rig_mask(const struct rig *rig, unsigned counter);
uint64_t rig_read(const struct rig *rig, unsigned counter);
bool rig_write(const struct rig *rig, unsigned counter, int32_t value);

/* Resets the PMU and starts these counters. Interrupts from before have arrived when it returns. */
void rig_start(uint64_t counters, uint64_t select);

/* What a running counter gains over a loop and the reads around it. */
uint64_t rig_count(const struct rig *rig, unsigned counter, loop_function *loop, uint64_t turns);

/* What it gains from those turns alone: the least of a few tries, because noise only adds. */
uint64_t rig_count_turns(const struct rig *rig, unsigned counter, loop_function *loop,
                         uint64_t turns);

/* What may be counted of so many retired events. The emulated PMU must be exact. */
struct range rig_tolerate(const struct rig *rig, uint64_t events);

/* An interrupt that has not come so many instructions after its overflow is lost. */
#define PATIENCE_INSTRUCTIONS 2000000

enum arrival {
    ARRIVED,
    LOST,
    NEVER_WRAPPED
};

/* Runs until `*tally` differs from `before`. The counter is counting instructions up to zero. */
enum arrival rig_await(const struct rig *rig, unsigned counter, const volatile uint64_t *tally,
                       uint64_t before);

/*
 * Makes a counter that was started with SELECT_INTERRUPT overflow once, with this LVT entry and
 * without stopping it. Returns how many interrupts of the entry's kind arrive.
 */
uint64_t rig_overflow(const struct rig *rig, unsigned counter, uint32_t lvt);

uint64_t rig_ticks_of_seconds(uint64_t seconds);

static inline uint64_t rig_fenced_tsc(void)
{
    __builtin_ia32_lfence();

    uint64_t ticks = __builtin_ia32_rdtsc();

    __builtin_ia32_lfence();
    return ticks;
}
