/* The GDT, the TSS and the IDT. Intel SDM vol. 3A, chapters 3, 6 and 8. */
#include "arch/x86_64/descriptors.h"

#define DESCRIPTOR_USER_DATA UINT64_C(0x00cff3000000ffff)
#define DESCRIPTOR_USER_CODE UINT64_C(0x00affb000000ffff)
#define DESCRIPTOR_TSS       UINT64_C(0x0000890000000000)
#define TSS_BASE_LOW         BITS(39, 16)
#define TSS_BASE_HIGH        BITS(63, 56)

#define GATE_INTERRUPT   UINT64_C(0x00008e0000000000)
#define GATE_OFFSET_LOW  BITS(15, 0)
#define GATE_SELECTOR    BITS(31, 16)
#define GATE_RING_3      BITS(46, 45)
#define GATE_OFFSET_HIGH BITS(63, 48)

struct idt descriptors_idt;

void descriptors_load_gdt(struct percpu *percpu)
{
    uint64_t tss_vaddr = (uintptr_t)&percpu->tss;
    uint64_t *gdt = percpu->gdt;

    /* The I/O map lies past the limit, so every port is denied. */
    percpu->tss.io_map_offset = sizeof(percpu->tss);
    percpu->tss.ring_stacks[0] = (uintptr_t)(&percpu->registers + 1);
    for (int stack = STACK_NMI; stack <= STACK_FATAL; stack++)
        percpu->tss.trap_stacks[stack] =
            (uintptr_t)percpu->trap_stacks + stack * PERCPU_STACK_BYTES;
    gdt[SELECTOR_KERNEL_CODE / 8] = DESCRIPTOR_KERNEL_CODE;
    gdt[SELECTOR_KERNEL_DATA / 8] = DESCRIPTOR_KERNEL_DATA;
    gdt[SELECTOR_USER_DATA / 8] = DESCRIPTOR_USER_DATA;
    gdt[SELECTOR_USER_CODE / 8] = DESCRIPTOR_USER_CODE;
    gdt[SELECTOR_TSS / 8] = DESCRIPTOR_TSS | (sizeof(percpu->tss) - 1) |
                            FIELD_PREP(TSS_BASE_LOW, tss_vaddr) |
                            FIELD_PREP(TSS_BASE_HIGH, tss_vaddr >> 24);
    gdt[SELECTOR_TSS / 8 + 1] = tss_vaddr >> 32;
    __asm__ volatile("lgdt %0; mov %1, %%ss; ltr %w2"
                     :
                     : "m"((struct table_pointer){ sizeof(percpu->gdt) - 1, gdt }),
                       "r"(SELECTOR_KERNEL_DATA), "r"(SELECTOR_TSS)
                     : "memory");
}

void descriptors_set_gate(struct idt *idt, unsigned vector, uint64_t entry_vaddr, unsigned stack)
{
    uint64_t *gate = idt->gates[vector];

    gate[0] = GATE_INTERRUPT | FIELD_PREP(GATE_SELECTOR, SELECTOR_KERNEL_CODE) |
              FIELD_PREP(GATE_STACK, stack) | FIELD_PREP(GATE_OFFSET_LOW, entry_vaddr) |
              FIELD_PREP(GATE_OFFSET_HIGH, entry_vaddr >> 16);
    gate[1] = entry_vaddr >> 32;
    if (vector == VECTOR_BREAKPOINT)
        gate[0] |= GATE_RING_3;
}

void descriptors_load_idt(const struct idt *idt)
{
    const struct table_pointer pointer = { sizeof(*idt) - 1, idt };

    __asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}
