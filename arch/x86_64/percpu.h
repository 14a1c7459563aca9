/*
 * A core's stacks and tables. They lie in one aligned block, so masking RSP finds them: no entry
 * path has to trust GS, which a program can change.
 */
#pragma once

#include "arch/x86_64/x86.h"

#define PERCPU_BYTES       (64 * KIB)
#define PERCPU_STACK_BYTES (6 * KIB) /* for each of the traps below */

/* Traps that can arrive while RSP is the program's, by their place in the TSS. */
enum {
    STACK_NMI = 1,
    STACK_DEBUG,
    STACK_FATAL,
    STACK_RING_0 /* no stack of its own: see ring0.c */
};

#define GATE_STACK BITS(34, 32) /* where a gate of the IDT names one of them */

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

struct __attribute__((packed)) tss {
    uint32_t reserved;
    uint64_t ring_stacks[3];
    uint64_t trap_stacks[8]; /* from 1 */
    uint16_t more_reserved[5], io_map_offset;
};

#define MONITOR_ENTRY_BYTES 16 /* from one vector's entry in monitor.asm to the next */

/* Under a software hypervisor, what the kernel shares with monitor.asm. Otherwise zero. */
struct monitor {
    uint64_t kernel_space, program_space;
    uint64_t rax; /* kernel_space while a program runs, and then the program's RAX */
    struct {
        uint64_t rip, cs, rflags, rsp, ss;
    } to_kernel; /* for IRETQ, once the program has stopped */
    bool has_fsgsbase;
};

struct percpu {
    struct user_registers registers; /* traps from ring 3 push straight into this */
    struct monitor monitor;
    uint64_t kernel_rsp; /* while ring 3 runs */
    uint64_t early_nmis;
    bool (*on_nmi)(void *argument, uint64_t ip);
    void *nmi_argument;

    void (*work)(void *); /* NULL once it is done */
    void *argument;

    uint64_t gdt[SELECTOR_TSS / sizeof(uint64_t) + 2];
    struct tss tss;
    _Alignas(2 * KIB) uint8_t trap_stacks[STACK_FATAL][PERCPU_STACK_BYTES];
    uint8_t stack[44 * KIB];
};

_Static_assert(sizeof(struct percpu) == PERCPU_BYTES,
               "linker.ld aligns the percpu_areas to this size");

extern struct percpu percpu_areas[PERCPU_COUNT];

/* From traps.asm: where each per-CPU area's system calls enter. */
extern const uint64_t trap_syscall_entries[PERCPU_COUNT];

static inline struct percpu *percpu_current(void)
{
    return (struct percpu *)align_down((uintptr_t)__builtin_frame_address(0), PERCPU_BYTES);
}
