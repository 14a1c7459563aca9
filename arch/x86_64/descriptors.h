/* The descriptor tables. The CPU will use the addresses that these functions are given. */
#pragma once

#include "arch/x86_64/percpu.h"

struct idt {
    _Alignas(PAGE_BYTES) uint64_t gates[VECTOR_COUNT][2];
};

extern struct idt descriptors_idt; /* all cores share it */

/* Fills and loads that area's GDT and TSS. */
void descriptors_load_gdt(struct percpu *percpu);

/* `stack` is one of the TSS's, or 0. */
void descriptors_set_gate(struct idt *idt, unsigned vector, uint64_t entry_vaddr, unsigned stack);
void descriptors_load_idt(const struct idt *idt);
