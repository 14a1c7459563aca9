/* The local APIC, for the rest of arch/. Intel SDM vol. 3A, chapter 10. */
#pragma once

#include "arch/x86_64/x86.h"

/* Offsets in the xAPIC page. */
#define APIC_LVT_TIMER     0x320
#define APIC_LVT_PMU       0x340
#define APIC_TIMER_INITIAL 0x380
#define APIC_TIMER_CURRENT 0x390
#define APIC_TIMER_DIVIDE  0x3e0

/* In an LVT entry or an interrupt command. */
#define APIC_NMI     0x400
#define APIC_INIT    0x500
#define APIC_STARTUP 0x600
#define APIC_MASKED  BIT(16)

/* NULL in x2APIC mode. */
extern volatile uint32_t *apic_page;

static inline void apic_write(unsigned offset, uint32_t value)
{
    if (apic_page)
        apic_page[offset / sizeof(uint32_t)] = value;
    else
        wrmsr(MSR_IA32_X2APIC(offset), value);
}

static inline uint32_t apic_read(unsigned offset)
{
    return apic_page ? apic_page[offset / sizeof(uint32_t)] : rdmsr(MSR_IA32_X2APIC(offset));
}

/* For firmware that will run again. The first precedes arch_apic_init(), which the second undoes.
 */
void apic_keep_firmware_mode(void);
void apic_give_back(void);

void apic_end_interrupt(unsigned vector);

/* Returns false if this mode cannot address that core. */
bool apic_send(uint32_t apic_id, uint32_t command);
