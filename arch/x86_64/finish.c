/* The three ways to end: leave the VM, reboot, or halt. */
#include "arch/x86_64/soft_hypervisor.h"

#define QEMU_EXIT_PORT   0xf4
#define RESET_PORT       0xcf9
#define RESET_SYSTEM     0x02
#define RESET_NOW        0x04
#define KEYBOARD_COMMAND 0x64
#define KEYBOARD_RESET   0xfe
#define RESET_WAIT_US    100000

static void reboot(const struct acpi_info *acpi)
{
    static const uint16_t empty_idt[5];

    if (acpi->reset_port) {
        outb(acpi->reset_port, acpi->reset_value);
        arch_delay_us(RESET_WAIT_US);
    }
    outb(RESET_PORT, RESET_SYSTEM);
    outb(RESET_PORT, RESET_SYSTEM | RESET_NOW);
    arch_delay_us(RESET_WAIT_US);
    outb(KEYBOARD_COMMAND, KEYBOARD_RESET);
    arch_delay_us(RESET_WAIT_US);
    IN_RING_0(__asm__ volatile("lidt %0; ud2" : : "m"(empty_idt))); /* a triple fault */
}

_Noreturn void arch_finish(enum finish finish, enum pmu_verdict verdict, const struct cpu_info *cpu,
                           const struct acpi_info *acpi)
{
    bool exits = finish != FINISH_HALT && finish != FINISH_REBOOT;

    /* On a real board that port could be anything. */
    if (exits && cpu->hypervisor[0])
        outb(QEMU_EXIT_PORT, finish == FINISH_VERDICT ? VERDICT_EXIT_VALUE(verdict) : 0);
    if (finish == FINISH_REBOOT || finish == FINISH_EXIT_OR_REBOOT)
        reboot(acpi);
    for (;;)
        IN_RING_0(__asm__ volatile("cli; hlt"));
}
