/*
 * Runs a program in ring 0. Its traps must not use its stack, so it has an IDT of its own, whose
 * gates push their frames where those from ring 3 do. traps.asm knows them by that place.
 */
#include "arch/x86_64/percpu.h"

static uint64_t ring_0_idt[VECTOR_COUNT][2];

/* NMIs and the fatal traps keep their own stacks, and are the kernel's business as ever. */
static void fill_idt(const uint64_t (*usual)[2])
{
    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++) {
        const uint64_t *gate = usual[vector == VECTOR_DEBUG ? VECTOR_BREAKPOINT : vector];

        ring_0_idt[vector][0] =
            gate[0] | (gate[0] & GATE_STACK ? 0 : FIELD_PREP(GATE_STACK, STACK_RING_0));
        ring_0_idt[vector][1] = gate[1];
    }
}

void arch_ring_0_begin(struct ring_0_state *saved)
{
    struct percpu *percpu = percpu_current();
    struct table_pointer usual;

    __asm__ volatile("sidt %0" : "=m"(usual));
    fill_idt(usual.base);
    percpu->tss.trap_stacks[STACK_RING_0] = percpu->tss.ring_stacks[0];
    *saved = (struct ring_0_state){ READ_CR(0), READ_CR(4), usual.base };
    WRITE_CR(4, saved->cr4 & ~CR4_SMEP);
}

enum user_exit arch_ring_0_run(const struct ring_0_state *saved, struct user_registers *registers)
{
    struct table_pointer idt = { sizeof(ring_0_idt) - 1, ring_0_idt };

    registers->cs = SELECTOR_KERNEL_CODE;
    registers->ss = SELECTOR_KERNEL_DATA;
    __asm__ volatile("lidt %0" : : "m"(idt) : "memory");

    enum user_exit exit = arch_user_run(registers);

    idt.base = saved->idt;
    __asm__ volatile("lidt %0" : : "m"(idt) : "memory");
    registers->cs = SELECTOR_USER_CODE;
    registers->ss = SELECTOR_USER_DATA;
    registers->rflags |= RFLAGS_INTERRUPTS;
    return exit;
}

void arch_ring_0_end(const struct ring_0_state *saved)
{
    WRITE_CR(0, saved->cr0);
    WRITE_CR(4, saved->cr4);
}
