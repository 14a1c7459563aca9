/*
 * How an event is counted on one range of CPUs. A plan carries a list of these for each event, and
 * the kernel takes the first that matches the core it runs on.
 */
#pragma once

#include "lib/base.h"

enum cpu_vendor {
    CPU_VENDOR_OTHER,
    CPU_VENDOR_INTEL,
    CPU_VENDOR_AMD,
    CPU_VENDOR_HYGON,
};

/* Intel SDM vol. 2A, CPUID, leaf 1AH, EAX bits 31:24. */
#define CPU_CORE_TYPE_ATOM 0x20
#define CPU_CORE_TYPE_CORE 0x40
/* Only in a cpu_match: parts that are not hybrid, as some of Alder Lake's are not. */
#define CPU_CORE_TYPE_NONE 0xff

struct cpu_identity {
    uint8_t vendor; /* enum cpu_vendor */
    uint8_t family; /* with the extended fields added in */
    uint8_t model;
    uint8_t stepping;
    uint8_t core_type; /* 0 unless the part is hybrid */
    uint8_t native_model;
};

/* All zero matches every CPU. */
struct cpu_match {
    uint8_t vendor;       /* CPU_VENDOR_OTHER: any */
    uint8_t family_first; /* family_last 0: any family and model */
    uint8_t family_last;
    uint8_t model_first;
    uint8_t model_last;
    uint8_t core_type;    /* 0: any */
    uint8_t native_model; /* 0: any */
    uint8_t padding;
    uint32_t steppings; /* a bit for each; 0: any */
};

static inline bool cpu_matches(const struct cpu_match *match, const struct cpu_identity *cpu)
{
    if (match->family_last &&
        (cpu->family < match->family_first || cpu->family > match->family_last ||
         cpu->model < match->model_first || cpu->model > match->model_last))
        return false;
    return (!match->vendor || match->vendor == cpu->vendor) &&
           (!match->core_type ||
            match->core_type == (cpu->core_type ? cpu->core_type : CPU_CORE_TYPE_NONE)) &&
           (!match->native_model || match->native_model == cpu->native_model) &&
           (!match->steppings || (match->steppings & BIT(cpu->stepping)));
}

/* The event select register. Intel SDM vol. 3B, 18.2.1.1; AMD's low half is the same. */
#define SELECT_EVENT      BITS(7, 0)
#define SELECT_UMASK      BITS(15, 8)
#define SELECT_USER       BIT(16)
#define SELECT_KERNEL     BIT(17)
#define SELECT_EDGE       BIT(18)
#define SELECT_PIN        BIT(19)
#define SELECT_INTERRUPT  BIT(20)
#define SELECT_ANY_THREAD BIT(21)
#define SELECT_ENABLE     BIT(22)
#define SELECT_INVERT     BIT(23)
#define SELECT_CMASK      BITS(31, 24)
#define SELECT_AMD_EVENT  BITS(35, 32) /* event bits 11:8 */
#define SELECT_IN_TX      BIT(32)
#define SELECT_IN_TX_CP   BIT(33)
#define SELECT_EQUAL      BIT(36)
#define SELECT_UMASK2     BITS(47, 40)

#define ENCODING_ALONE      BIT(0) /* no other general counter may be in use */
#define ENCODING_PAIR       BIT(1) /* AMD: an even counter, merged with the odd one above it */
#define ENCODING_PEBS_ONLY  BIT(2) /* cannot be counted without PEBS: absent, with that reason */
#define ENCODING_ARCH_EVENT BIT(3) /* on a general counter, CPUID must list `arch_event` */
#define ENCODING_MSR        BIT(4) /* no counter, but the free-running register variants[0].extra_msr */

enum msr_kind {
    MSR_KIND_PLAIN, /* nothing is known of it */
    MSR_KIND_SETUP, /* follows an event's encoding: `extra_value` is written before it counts */
    MSR_KIND_CLOCK,
    MSR_KIND_SMIS,
    MSR_KIND_ENERGY,        /* in microjoules, by the CPU's register of units */
    MSR_KIND_ENERGY_FIXED,  /* in microjoules, where a count is 2^-extra_value joules */
    MSR_KIND_ENERGY_COUNTS, /* in its own units */
};

#define MSR_SETUP_MAX 10

#define ENCODING_ANY_COUNTER UINT32_MAX

/* One way to program an event. Off-core events have two, each with an MSR of its own. */
struct event_variant {
    uint64_t select;    /* without the ring, interrupt and enable bits */
    uint32_t extra_msr; /* 0: none */
    uint32_t padding;
};

/* With neither a general nor a fixed counter, it says that these CPUs cannot count the event. */
struct event_encoding {
    struct cpu_match cpu;
    uint32_t general_mask;   /* the general counters that can count it; 0: only a fixed one */
    uint32_t general_mask_8; /* replaces general_mask on a core with 8 or more; 0: no change */
    uint32_t fixed_mask;     /* the fixed counter that can count it, as a bit; 0: none */
    uint8_t flags;
    uint8_t arch_event;    /* the bit in CPUID.0AH:EBX */
    uint8_t variant_count; /* 1 or 2 */
    uint8_t msr_kind;
    uint8_t padding[4];
    struct event_variant variants[2];
    uint64_t extra_value; /* for the variant's extra_msr */
};

#define EVENT_USER     BIT(0) /* counts in ring 3 */
#define EVENT_KERNEL   BIT(1) /* counts in ring 0 */
#define EVENT_TSC      BIT(2) /* the time-stamp counter: takes no counter and has no encodings */
#define EVENT_MSR      BIT(3) /* a free-running register, which has no rings */
#define EVENT_OWN_PASS BIT(4) /* of an EVENT_MSR: no other such event is in its pass */

#define BRANCH_DEPTH_MAX 32

/* One of the last branches that were taken. */
struct branch_record {
    uint64_t from_vaddr, to_vaddr;
    bool mispredicted;
};

/* Not 0: one of perf's software events, which takes no counter and which the host answers. */
#define EVENT_SOFTWARE BITS(15, 12)

/* Logs hold these numbers. */
enum software_event {
    SOFTWARE_CLOCK = 1,
    SOFTWARE_SWITCHES,
    SOFTWARE_OTHER_CLOCK,
    SOFTWARE_MIGRATIONS,
    SOFTWARE_MAJOR_FAULTS,
    SOFTWARE_OF_LINUX,
    SOFTWARE_SYSCALLS,
    SOFTWARE_PAGE_FAULTS,
    SOFTWARE_PEAK_MEMORY,
    SOFTWARE_IDLE_TIME,
};

#define EVENTS_MAX 2048 /* in one job */
