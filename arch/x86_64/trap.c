/* What traps mean: those that end a stay in ring 3, and the few that ring 0 survives. */
#include "arch/x86_64/apic.h"
#include "arch/x86_64/soft_hypervisor.h"
#include "lib/format.h"

/* Intel SDM vol. 3B, 15.3. */
#define MCG_CAP_BANKS   BITS(7, 0)
#define MC_STATUS_VALID BIT(63)

extern const char trap_resume_start[], trap_resume_end[], trap_resume_abandon[];
extern const char trap_msr_read[], trap_msr_write[], trap_msr_refused[];

void trap_in_kernel(struct user_registers *frame);

static _Noreturn void machine_check(void)
{
    char banks[256] = "";
    struct text text = TEXT_IN(banks);
    uint64_t capabilities = 0, status;

    arch_msr_read(MSR_IA32_MCG_CAP, &capabilities);
    for (unsigned bank = 0; bank < FIELD_GET(MCG_CAP_BANKS, capabilities); bank++)
        if (arch_msr_read(MSR_IA32_MC_STATUS(bank), &status) && status & MC_STATUS_VALID)
            format_append(&text, "; bank %u has status 0x%lx", bank, status);
    kernel_panic("machine check%s", banks);
}

void trap_in_kernel(struct user_registers *frame)
{
    const char *rip = (const char *)frame->rip;

    if (frame->vector == VECTOR_NMI) {
        percpu_current()->early_nmis++;
        if (rip >= trap_resume_start && rip < trap_resume_end)
            frame->rip = (uintptr_t)trap_resume_abandon;
    } else if (frame->vector == VECTOR_MACHINE_CHECK) {
        machine_check();
    } else if (frame->vector >= VECTOR_FIRST_DEVICE) {
        apic_end_interrupt(frame->vector);
    } else if (rip == trap_msr_read || rip == trap_msr_write) {
        frame->rip = (uintptr_t)trap_msr_refused;
    } else if (frame->vector != VECTOR_DEBUG) { /* which MOV SS can carry over from ring 3 */
        kernel_panic("exception %lu in the kernel at 0x%lx, error 0x%lx, address 0x%lx",
                     frame->vector, frame->rip, frame->error, READ_CR(2));
    }
}

struct user_registers *arch_user_registers(void)
{
    return &percpu_current()->registers;
}

void arch_user_start(struct user_registers *registers, uint64_t rip, uint64_t rsp)
{
    *registers = (struct user_registers){
        .rip = rip,
        .cs = SELECTOR_USER_CODE,
        .rflags = RFLAGS_RESET,
        .rsp = rsp,
        .ss = SELECTOR_USER_DATA,
    };
}

void arch_vectors_exchange(struct xsave_area *save, const struct xsave_area *load, bool xsave)
{
    vectors_exchange(save, load, xsave);
}

enum user_exit arch_user_explain(struct user_registers *registers)
{
    struct percpu *percpu = (struct percpu *)registers;

    if (registers->vector == VECTOR_SYSCALL || soft_hypervisor_recover_syscall(registers))
        return EXIT_SYSCALL;
    if (registers->vector == VECTOR_EARLY_NMI) {
        __atomic_fetch_sub(&percpu->early_nmis, 1, __ATOMIC_RELAXED);
        return EXIT_EARLY_NMI;
    }
    if (registers->vector >= VECTOR_FIRST_DEVICE) {
        apic_end_interrupt(registers->vector);
        return EXIT_INTERRUPT;
    }
    return registers->vector == VECTOR_DEBUG ? EXIT_DEBUG : EXIT_FAULT;
}

static bool decline(void *argument, uint64_t ip)
{
    (void)argument;
    (void)ip;
    return false;
}

void arch_user_on_nmi(bool (*handler)(void *argument, uint64_t ip), void *argument)
{
    percpu_current()->on_nmi = handler ? handler : decline;
    percpu_current()->nmi_argument = argument;
}

void arch_user_reset(void)
{
    __asm__ volatile("mov %0, %%ds; mov %0, %%es; mov %0, %%fs; mov %0, %%gs" : : "r"(0));
    arch_user_set_base(SEGMENT_FS, 0);
    arch_user_set_base(SEGMENT_GS, 0);
    IN_RING_0(__asm__ volatile("sti; nop; nop; cli" : : : "memory"));
}

void arch_user_forget_early_nmis(void)
{
    __atomic_store_n(&percpu_current()->early_nmis, 0, __ATOMIC_RELAXED);
}

uint64_t arch_user_fault_vaddr(void)
{
    return READ_CR(2);
}

void arch_user_allow_rdtsc(bool allowed)
{
    WRITE_CR(4, (READ_CR(4) & ~CR4_TSD) | (allowed ? 0 : CR4_TSD));
}

/* Each switch of threads comes here, so a kernel in ring 3 spares itself the monitor if it can. */
uint64_t arch_user_base(enum segment segment)
{
    uint64_t vaddr;

    if (!percpu_current()->monitor.has_fsgsbase)
        vaddr = rdmsr(MSR_IA32_FS_BASE + segment);
    else if (segment == SEGMENT_FS)
        __asm__ volatile("rdfsbase %0" : "=r"(vaddr));
    else
        __asm__ volatile("rdgsbase %0" : "=r"(vaddr));
    return vaddr;
}

void arch_user_set_base(enum segment segment, uint64_t vaddr)
{
    if (!percpu_current()->monitor.has_fsgsbase)
        wrmsr(MSR_IA32_FS_BASE + segment, vaddr);
    else if (segment == SEGMENT_FS)
        __asm__ volatile("wrfsbase %0" : : "r"(vaddr));
    else
        __asm__ volatile("wrgsbase %0" : : "r"(vaddr));
}
