/* Sets a core up: traps, control registers and system calls. Intel SDM vol. 3A. */
#include "arch/x86_64/descriptors.h"
#include "arch/x86_64/paging.h"
#include "arch/x86_64/soft_hypervisor.h"

#define MISC_CPUID_CAPPED BIT(22)
#define STAR_KERNEL_CODE  BITS(47, 32)
#define DE_CFG_LFENCE     BIT(1) /* LFENCE waits for what came before, as on Intel */

#define FLUSH_LINE_BYTES 64

/* TF, IF, DF, IOPL, NT and AC. */
#define SYSCALL_CLEARS (BITS(10, 8) | BITS(14, 12) | BIT(18))

__attribute__((section(".bss.percpu_areas"))) struct percpu percpu_areas[PERCPU_COUNT];

extern const uint64_t trap_entries[VECTOR_COUNT];

struct cpuid_leaf arch_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid_leaf answer;

    /* In ring 3 a software hypervisor may let the host's CPU answer. */
    IN_RING_0(answer = cpuid_execute(leaf, subleaf));
    return answer;
}

unsigned arch_percpu_index(void)
{
    return percpu_current() - percpu_areas;
}

static void fill_idt(void)
{
    static const uint8_t stacks[VECTOR_COUNT] = {
        [VECTOR_NMI] = STACK_NMI,
        [VECTOR_DEBUG] = STACK_DEBUG,
        [VECTOR_DOUBLE_FAULT] = STACK_FATAL,
        [VECTOR_MACHINE_CHECK] = STACK_FATAL,
    };

    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++)
        descriptors_set_gate(&descriptors_idt, vector, trap_entries[vector], stacks[vector]);
}

static void start_traps(void)
{
    descriptors_load_gdt(percpu_current());
    if (!arch_percpu_index())
        fill_idt();
    descriptors_load_idt(&descriptors_idt);
    wrmsr(MSR_IA32_LSTAR, trap_syscall_entries[arch_percpu_index()]);
}

static void change_msr(uint32_t address, uint64_t clear, uint64_t set)
{
    uint64_t value;

    if (arch_msr_read(address, &value) && ((value & ~clear) | set) != value)
        arch_msr_write(address, (value & ~clear) | set);
}

static void enable_features(const struct cpu_info *cpu)
{
    uint64_t states = arch_user_xsave_states(cpu);

    /* The monitor runs the kernel's privileged instructions where they lie: in ring 3's pages. */
    bool smep = cpu->smep && !arch_ring_0_is_interpreted();

    /* No SMAP: the kernel uses no program's addresses, and with it QEMU 7.2 faults on RETF. */
    WRITE_CR(4, CR4_PAE | CR4_PCE | CR4_OSFXSR | CR4_OSXMMEXCPT |
                    (cpu->machine_check ? CR4_MCE : 0) | (cpu->fsgsbase ? CR4_FSGSBASE : 0) |
                    (states ? CR4_OSXSAVE : 0) | (smep ? CR4_SMEP : 0));
    if (states)
        __asm__ volatile("xsetbv" : : "c"(0), "a"(states), "d"(0));
    change_msr(MSR_IA32_EFER, 0, EFER_SCE | (cpu->nx ? EFER_NXE : 0));
    paging_use_nx(cpu->nx);
    percpu_current()->monitor.has_fsgsbase = cpu->fsgsbase && arch_ring_0_is_interpreted();
    if (cpu->identity.vendor != CPU_VENDOR_INTEL)
        change_msr(MSR_AMD_DE_CFG, 0, DE_CFG_LFENCE);
}

void arch_cpu_init(struct cpu_info *cpu)
{
    arch_user_on_nmi(NULL, NULL);
    if (arch_ring_0_is_interpreted())
        soft_hypervisor_start_monitor();
    else
        start_traps();

    /* Firmware can hide the leaves above 2, the PMU's among them. */
    if (arch_cpuid(0, 0).eax <= 3)
        change_msr(MSR_IA32_MISC_ENABLE, MISC_CPUID_CAPPED, 0);
    cpuid_decode(cpu, arch_cpuid);
    enable_features(cpu);
    cpu->xsave_bytes = cpuid_xsave_bytes(arch_cpuid);
    wrmsr(MSR_IA32_STAR, FIELD_PREP(STAR_KERNEL_CODE, SELECTOR_KERNEL_CODE));
    wrmsr(MSR_IA32_FMASK, SYSCALL_CLEARS);
    arch_msr_write(MSR_IA32_SYSENTER_CS, 0);
}

uint64_t arch_microcode(const struct cpu_info *cpu)
{
    bool intel = cpu->identity.vendor == CPU_VENDOR_INTEL;
    uint64_t value = 0;

    /* Intel fills the register in when CPUID runs. SDM vol. 3A, 9.11.7. */
    if (intel && arch_msr_write(MSR_IA32_BIOS_SIGN_ID, 0))
        arch_cpuid(1, 0);
    arch_msr_read(MSR_IA32_BIOS_SIGN_ID, &value);
    return intel ? value >> 32 : (uint32_t)value;
}

/* A monitor loads CR3 each time that it enters a program, and so only needs to be told. */
static uint64_t current_space(void)
{
    return arch_ring_0_is_interpreted() ? percpu_current()->monitor.program_space : READ_CR(3);
}

uint64_t arch_space_enter(uint64_t space)
{
    uint64_t left = current_space();

    if (arch_ring_0_is_interpreted())
        percpu_current()->monitor.program_space = space;
    else
        WRITE_CR(3, space ? space : arch_paddr(boot_page_table));
    return left;
}

void arch_space_leave(uint64_t space)
{
    if (current_space() == space)
        arch_space_enter(0);
}

void arch_flush_caches(void)
{
    __asm__ volatile("wbinvd" : : : "memory");
}

void arch_flush_lines(const struct cpu_info *cpu, struct extent range)
{
    for (uint64_t paddr = range.start; paddr < range.end; paddr += FLUSH_LINE_BYTES)
        if (cpu->clflushopt)
            __asm__ volatile("clflushopt (%0)" : : "r"(arch_physical(paddr)) : "memory");
        else
            __asm__ volatile("clflush (%0)" : : "r"(arch_physical(paddr)) : "memory");
    __asm__ volatile("mfence" : : : "memory");
}
