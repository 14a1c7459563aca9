/* Sets a core up: GDT, TSS, IDT, control registers and system calls. Intel SDM vol. 3A. */
#include "arch/x86_64/paging.h"
#include "arch/x86_64/percpu.h"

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

#define MISC_CPUID_CAPPED BIT(22)
#define STAR_KERNEL_CODE  BITS(47, 32)
#define DE_CFG_LFENCE     BIT(1) /* LFENCE waits for what came before, as on Intel */

#define FLUSH_LINE_BYTES 64

/* TF, IF, DF, IOPL, NT and AC. */
#define SYSCALL_CLEARS (BITS(10, 8) | BITS(14, 12) | BIT(18))

__attribute__((section(".bss.percpu_areas"))) struct percpu percpu_areas[PERCPU_COUNT];
static uint64_t idt[VECTOR_COUNT][2];

extern const uint64_t trap_entries[VECTOR_COUNT];

struct cpuid_leaf arch_cpuid(uint32_t leaf, uint32_t subleaf)
{
    return cpuid_execute(leaf, subleaf);
}

unsigned arch_percpu_index(void)
{
    return percpu_current() - percpu_areas;
}

static void load_gdt(struct percpu *percpu)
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

static void fill_idt(void)
{
    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++) {
        uint64_t entry = trap_entries[vector];

        idt[vector][0] = GATE_INTERRUPT | FIELD_PREP(GATE_SELECTOR, SELECTOR_KERNEL_CODE) |
                         FIELD_PREP(GATE_OFFSET_LOW, entry) |
                         FIELD_PREP(GATE_OFFSET_HIGH, entry >> 16);
        idt[vector][1] = entry >> 32;
    }
    idt[VECTOR_NMI][0] |= FIELD_PREP(GATE_STACK, STACK_NMI);
    idt[VECTOR_DEBUG][0] |= FIELD_PREP(GATE_STACK, STACK_DEBUG);
    idt[VECTOR_DOUBLE_FAULT][0] |= FIELD_PREP(GATE_STACK, STACK_FATAL);
    idt[VECTOR_MACHINE_CHECK][0] |= FIELD_PREP(GATE_STACK, STACK_FATAL);
    idt[VECTOR_BREAKPOINT][0] |= GATE_RING_3;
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

    /* No SMAP: the kernel uses no program's addresses, and with it QEMU 7.2 faults on RETF. */
    WRITE_CR(4, CR4_PAE | CR4_PCE | CR4_OSFXSR | CR4_OSXMMEXCPT |
                    (cpu->machine_check ? CR4_MCE : 0) | (cpu->fsgsbase ? CR4_FSGSBASE : 0) |
                    (states ? CR4_OSXSAVE : 0) | (cpu->smep ? CR4_SMEP : 0));
    if (states)
        __asm__ volatile("xsetbv" : : "c"(0), "a"(states), "d"(0));
    change_msr(MSR_IA32_EFER, 0, EFER_SCE | (cpu->nx ? EFER_NXE : 0));
    paging_use_nx(cpu->nx);
    if (cpu->identity.vendor != CPU_VENDOR_INTEL)
        change_msr(MSR_AMD_DE_CFG, 0, DE_CFG_LFENCE);
}

void arch_cpu_init(struct cpu_info *cpu)
{
    load_gdt(percpu_current());
    arch_user_on_nmi(NULL, NULL);
    if (!arch_percpu_index())
        fill_idt();
    __asm__ volatile("lidt %0" : : "m"((struct table_pointer){ sizeof(idt) - 1, idt }) : "memory");

    /* Firmware can hide the leaves above 2, the PMU's among them. */
    if (arch_cpuid(0, 0).eax <= 3)
        change_msr(MSR_IA32_MISC_ENABLE, MISC_CPUID_CAPPED, 0);
    cpuid_decode(cpu, arch_cpuid);
    enable_features(cpu);
    cpu->xsave_bytes = cpuid_xsave_bytes(arch_cpuid);
    wrmsr(MSR_IA32_STAR, FIELD_PREP(STAR_KERNEL_CODE, SELECTOR_KERNEL_CODE));
    wrmsr(MSR_IA32_LSTAR, trap_syscall_entries[arch_percpu_index()]);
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

uint64_t arch_space_enter(uint64_t space)
{
    uint64_t left = READ_CR(3);

    WRITE_CR(3, space ? space : arch_paddr(boot_page_table));
    return left;
}

void arch_space_leave(uint64_t space)
{
    if (READ_CR(3) == space)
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
