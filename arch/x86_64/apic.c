/* Switches the local APIC on, in either mode, and silences every other source of interrupts. */
#include "arch/x86_64/apic.h"

#define BASE_X2APIC  BIT(10)
#define BASE_ENABLED BIT(11)
#define BASE_ADDRESS BITS(51, 12)

#define APIC_ID           0x20
#define APIC_VERSION      0x30
#define APIC_PRIORITY     0x80
#define APIC_EOI          0xb0
#define APIC_SPURIOUS     0xf0
#define APIC_COMMAND      0x300
#define APIC_COMMAND_HIGH 0x310
#define APIC_LVT_THERMAL  0x330
#define APIC_LVT_LINT0    0x350
#define APIC_LVT_LINT1    0x360
#define APIC_LVT_ERROR    0x370

#define XAPIC_ID          BITS(31, 24)
#define XAPIC_BROADCAST   0xff
#define VERSION_LAST_LVT  BITS(23, 16)
#define LVT_WITH_THERMAL  5
#define SPURIOUS_ENABLED  BIT(8)
#define COMMAND_PENDING   BIT(12)
#define COMMAND_ASSERT    BIT(14)
#define COMMAND_POLLS_MAX 1000000

#define VECTORS_PER_PRIORITY 16

#define PIC_FIRST_MASK  0x21
#define PIC_SECOND_MASK 0xa1

volatile uint32_t *apic_page;

/* What firmware's timer and interrupts depend on, in the order in which it is put back. */
static const unsigned firmware_registers[] = {
    APIC_SPURIOUS,  APIC_LVT_LINT0,    APIC_LVT_LINT1,     APIC_LVT_ERROR,
    APIC_LVT_TIMER, APIC_TIMER_DIVIDE, APIC_TIMER_INITIAL, APIC_PRIORITY,
};

static struct {
    bool runs_again, is_saved;
    uint32_t values[ARRAY_LEN(firmware_registers)];
    uint8_t pic_masks[2];
} firmware;

/*
 * x2APIC mode may be locked on, so it is never left. It is entered only in a VM, where it is the
 * cheaper one: a board's SMM code may know no other mode than the one that its firmware chose.
 */
static bool enable(const struct cpu_info *cpu, struct extents *memory)
{
    uint64_t base;

    if (!arch_msr_read(MSR_IA32_APIC_BASE, &base) ||
        (!(base & BASE_ENABLED) && !arch_msr_write(MSR_IA32_APIC_BASE, base | BASE_ENABLED)))
        return false;

    bool prefers_x2 = cpu->x2apic && cpu->hypervisor[0] && !firmware.runs_again;

    /* Other cores follow the boot core. */
    if (base & BASE_X2APIC || (arch_percpu_index() ? !apic_page : prefers_x2)) {
        arch_msr_write(MSR_IA32_APIC_BASE, base | BASE_ENABLED | BASE_X2APIC);
        if (rdmsr(MSR_IA32_APIC_BASE) & BASE_X2APIC)
            return !apic_page;
    }
    if (!arch_percpu_index())
        apic_page = arch_map_physical(memory, base & BASE_ADDRESS, PAGE_BYTES, true);
    return apic_page;
}

void apic_keep_firmware_mode(void)
{
    firmware.runs_again = true;
}

static void save_firmware_state(void)
{
    for (size_t i = 0; i < ARRAY_LEN(firmware_registers); i++)
        firmware.values[i] = apic_read(firmware_registers[i]);
    firmware.pic_masks[0] = inb(PIC_FIRST_MASK);
    firmware.pic_masks[1] = inb(PIC_SECOND_MASK);
    firmware.is_saved = true;
}

void apic_give_back(void)
{
    if (!firmware.is_saved)
        return;

    /* The firmware has no handlers for our interrupts, so any that are pending are taken here. */
    apic_write(APIC_TIMER_INITIAL, 0);
    apic_write(APIC_LVT_PMU, APIC_MASKED | APIC_NMI);
    __asm__ volatile("sti; nop; nop; cli" : : : "memory");
    for (size_t i = 0; i < ARRAY_LEN(firmware_registers); i++)
        apic_write(firmware_registers[i], firmware.values[i]);
    outb(PIC_FIRST_MASK, firmware.pic_masks[0]);
    outb(PIC_SECOND_MASK, firmware.pic_masks[1]);
}

bool arch_apic_init(const struct cpu_info *cpu, struct extents *memory)
{
    if (!enable(cpu, memory))
        return false;
    if (firmware.runs_again && !arch_percpu_index())
        save_firmware_state();

    /* Harmless where there is no PIC. */
    outb(PIC_FIRST_MASK, UINT8_MAX);
    outb(PIC_SECOND_MASK, UINT8_MAX);
    apic_write(APIC_SPURIOUS, SPURIOUS_ENABLED | VECTOR_SPURIOUS);
    apic_write(APIC_LVT_LINT0, APIC_MASKED);
    apic_write(APIC_LVT_LINT1, APIC_NMI);
    apic_write(APIC_LVT_ERROR, APIC_MASKED | VECTOR_SPURIOUS);
    if (FIELD_GET(VERSION_LAST_LVT, apic_read(APIC_VERSION)) >= LVT_WITH_THERMAL)
        apic_write(APIC_LVT_THERMAL, apic_read(APIC_LVT_THERMAL) | APIC_MASKED);
    apic_write(APIC_TIMER_INITIAL, 0);
    apic_write(APIC_LVT_TIMER, VECTOR_TIMER);

    /* Whatever firmware left routed through an I/O APIC has a lower priority than our vectors. */
    apic_write(APIC_PRIORITY, VECTOR_TIMER - VECTORS_PER_PRIORITY);
    return true;
}

bool arch_apic_is_x2(void)
{
    return !apic_page;
}

uint32_t arch_apic_id(void)
{
    return apic_page ? FIELD_GET(XAPIC_ID, apic_read(APIC_ID)) : apic_read(APIC_ID);
}

void apic_end_interrupt(unsigned vector)
{
    if (vector != VECTOR_SPURIOUS)
        apic_write(APIC_EOI, 0);
}

bool apic_send(uint32_t apic_id, uint32_t command)
{
    command |= COMMAND_ASSERT;
    if (!apic_page) {
        /* This WRMSR does not wait for earlier stores. SDM vol. 3A, 10.12.3. */
        __asm__ volatile("mfence; lfence" : : : "memory");
        wrmsr(MSR_IA32_X2APIC(APIC_COMMAND), (uint64_t)apic_id << 32 | command);
        return true;
    }
    if (apic_id >= XAPIC_BROADCAST)
        return false;
    apic_write(APIC_COMMAND_HIGH, FIELD_PREP(XAPIC_ID, apic_id));
    apic_write(APIC_COMMAND, command);
    for (int polls = 0; polls < COMMAND_POLLS_MAX && apic_read(APIC_COMMAND) & COMMAND_PENDING;)
        polls++;
    return true;
}
