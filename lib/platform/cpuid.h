/* What CPUID says of a core. The caller gives the reader, so this also runs on saved leaves. */
#pragma once

#include "abi/event.h"

#define LEAF_HYPERVISOR 0x40000000 /* its signature starts in EBX */

struct cpuid_leaf {
    uint32_t eax, ebx, ecx, edx;
};

typedef struct cpuid_leaf cpuid_reader(uint32_t leaf, uint32_t subleaf);

/* The reader for the core that runs it, in any ring. */
static inline struct cpuid_leaf cpuid_execute(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid_leaf result;

    __asm__ volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
    return result;
}

#define CPUID_EXTENDED 0x80000000

/* Zeros for a leaf above the highest of its range, where Intel would repeat another leaf. */
struct cpuid_leaf cpuid_checked(cpuid_reader *read, uint32_t leaf, uint32_t subleaf);

/* For the states that are enabled just now; 0 without XSAVE. */
uint32_t cpuid_xsave_bytes(cpuid_reader *read);

#define CACHES_MAX 6

struct cpu_cache {
    uint8_t level;
    uint8_t type; /* 1 data, 2 instruction, 3 unified */
    uint64_t size_bytes;
    unsigned ways; /* 0: not stated */
};

struct cpu_info {
    struct cpu_identity identity;
    char vendor[13], brand[49];
    char hypervisor[13]; /* empty on bare metal */
    bool hybrid, nx, smep, fsgsbase, clflushopt, x2apic, machine_check;
    bool tsx_force_abort;        /* the MSR exists and RTM still works */
    bool boost, prefetch_switch; /* AMD's controls for them exist */
    uint32_t hwcap;              /* leaf 1 EDX */
    uint64_t xsave_states;       /* 0 without XSAVE */
    uint32_t xsave_bytes;        /* of those that are enabled */
    uint64_t tsc_hz;             /* 0 if it does not say */
    unsigned thread_bits;        /* the low bits of an APIC ID that tell a core's threads apart */
    unsigned package_cpus;       /* logical ones, as the package was made: some may be off */
    size_t cache_count;
    struct cpu_cache caches[CACHES_MAX];
};

void cpuid_decode(struct cpu_info *cpu, cpuid_reader *read);
