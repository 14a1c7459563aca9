/*
 * Starts other cores and hands them work. Intel SDM vol. 3A, 8.4. A core with nothing to do halts,
 * so that it takes nothing from its sibling.
 */
#include "arch/x86_64/apic.h"
#include "arch/x86_64/soft_hypervisor.h"
#include "lib/bytes.h"

#define INIT_DELAY_US    10000 /* what old CPUs need */
#define STARTUP_DELAY_US 300
#define WAKE_LIMIT_US    5000000

extern const char trampoline_start[], trampoline_end[];

uint64_t cores_starting_rsp;
static uint32_t apic_ids[PERCPU_COUNT];
static bool boot_core_waits; /* otherwise it may be measuring, and must not be interrupted */

_Noreturn void cores_main(void);

/* STI holds interrupts back for one instruction, so none is lost before the HLT. */
static void halt_until_interrupt(void)
{
    IN_RING_0(__asm__ volatile("sti; hlt; cli" : : : "memory"));
}

static bool has_work(const struct percpu *percpu)
{
    return __atomic_load_n(&percpu->work, __ATOMIC_SEQ_CST);
}

static void start_up(void *unused)
{
    struct cpu_info cpu;

    (void)unused;
    arch_cpu_init(&cpu);
    while (!arch_apic_init(&cpu, NULL))
        IN_RING_0(__asm__ volatile("hlt")); /* the boot core gives up on it */
}

_Noreturn void cores_main(void)
{
    for (struct percpu *percpu = percpu_current();;) {
        while (!has_work(percpu))
            halt_until_interrupt();
        percpu->work(percpu->argument);
        __atomic_store_n(&percpu->work, NULL, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&boot_core_waits, __ATOMIC_SEQ_CST))
            apic_send(apic_ids[0], VECTOR_WAKE);
    }
}

bool arch_core_wake(unsigned percpu_index, uint32_t apic_id, uint64_t page_paddr)
{
    size_t size_bytes = trampoline_end - trampoline_start;
    char *page = arch_physical(page_paddr);

    bytes_copy(page, trampoline_start, size_bytes);
    *(uint32_t *)(page + size_bytes) = arch_paddr(boot_page_table);
    apic_ids[0] = arch_apic_id();
    apic_ids[percpu_index] = apic_id;
    cores_starting_rsp = (uintptr_t)(&percpu_areas[percpu_index] + 1);
    if (!apic_send(apic_id, APIC_INIT))
        return false;
    arch_delay_us(INIT_DELAY_US);
    percpu_areas[percpu_index].work =
        start_up; /* only now has the per-CPU area's last core surely stopped */
    for (int i = 0; i < 2; i++) {
        apic_send(apic_id, APIC_STARTUP | page_paddr / PAGE_BYTES);
        arch_delay_us(STARTUP_DELAY_US);
    }
    if (arch_core_wait(percpu_index, arch_ticks_of_us(WAKE_LIMIT_US)))
        return true;
    arch_core_sleep(apic_id);
    return false;
}

void arch_core_post(unsigned percpu_index, void (*work)(void *), void *argument)
{
    percpu_areas[percpu_index].argument = argument;
    __atomic_store_n(&percpu_areas[percpu_index].work, work, __ATOMIC_RELEASE);
    apic_send(apic_ids[percpu_index], VECTOR_WAKE);
}

bool arch_core_wait(unsigned percpu_index, uint64_t ticks)
{
    __atomic_store_n(&boot_core_waits, true, __ATOMIC_SEQ_CST);
    for (uint64_t start = arch_tsc(), spent = 0;
         has_work(&percpu_areas[percpu_index]) && spent < ticks; spent = arch_tsc() - start) {
        arch_timer_set(ticks - spent);
        halt_until_interrupt();
    }
    __atomic_store_n(&boot_core_waits, false, __ATOMIC_SEQ_CST);
    arch_timer_set(0);
    return !has_work(&percpu_areas[percpu_index]);
}

void arch_core_sleep(uint32_t apic_id)
{
    apic_send(apic_id, APIC_INIT);
}
