/*
 * A software hypervisor, such as KVM's PVM back end, has no VT-x or AMD-V. It runs ring 3 on the
 * CPU and interprets ring 0, a thousand times slower. So there the kernel itself runs in ring 3, in
 * an address space of its own, and only monitor.asm stays in ring 0.
 *
 * - The hypervisor keeps the upper half of the address space from ring 3. So before anything has
 *   stored a pointer, the kernel moves to its physical address, and finds RAM at address 0.
 * - The kernel's space is the only one that maps those addresses. A program's space is as on any
 *   machine: the kernel is in its upper half, for ring 0 alone. The monitor runs there.
 * - The monitor switches spaces on each way into a program and out of it. The IDT's address shows
 *   one table in the kernel's space and another in a program's, so it never asks who has trapped.
 * - A privileged instruction of the kernel's faults, and the monitor runs it in ring 0.
 * - SYSCALL jumps to LSTAR but stays in ring 3, so it arrives as a page fault.
 */
#include "arch/x86_64/soft_hypervisor.h"

#include "arch/x86_64/descriptors.h"
#include "arch/x86_64/paging.h"

#define USER_END_VADDR BIT(47)
#define SYSCALL_VADDR  (KERNEL_VADDR - PAGE_BYTES) /* nothing is mapped there */

#define KVM_SIGNATURE 0x4b4d564b /* "KVMK", in EBX */

#define TIMING_TRIES             3
#define TIMING_ITERATIONS        200
#define SLOW_TICKS_PER_ITERATION 500 /* a CPU takes about 1 */

/* The kernel's code holds addresses as signed 32-bit numbers. */
#define MOVED_KERNEL_END_MAX (2 * GIB)

/* From scripts/list-relocations: where the image holds its own addresses, by their width. */
extern const int32_t relocations_32[], relocations_32_end[], relocations_64[], relocations_64_end[];

/* An address inside an instruction lies at any byte. */
typedef uint32_t unaligned_u32 __attribute__((aligned(1)));
typedef uint64_t unaligned_u64 __attribute__((aligned(1)));

/* From monitor.asm. */
extern const char monitor_kernel_entries[], monitor_program_entries[], monitor_to_program[],
    monitor_program_stopped[];

uint64_t arch_physical_base_vaddr = PHYSICAL_BASE_VADDR;

static uint64_t time_empty_loop(void)
{
    uint64_t start = arch_tsc();

    for (int i = 0; i < TIMING_ITERATIONS; i++)
        __asm__ volatile("");
    return arch_tsc() - start;
}

/* CPUID names such a hypervisor as plain KVM, so only its speed gives it away. */
static bool detect(void)
{
    if (cpuid_execute(LEAF_HYPERVISOR, 0).ebx != KVM_SIGNATURE)
        return false;
    for (int i = 0; i < TIMING_TRIES; i++)
        if (time_empty_loop() <= TIMING_ITERATIONS * SLOW_TICKS_PER_ITERATION)
            return false;
    return true;
}

void soft_hypervisor_move_kernel(void)
{
    if (!detect() || boot_kernel_paddr + LARGE_PAGE_BYTES > MOVED_KERNEL_END_MAX)
        return;

    /* This code changes as it runs. That is safe, since both of its addresses are mapped. */
    uint64_t distance = boot_kernel_paddr - KERNEL_VADDR;

#pragma GCC unroll 8
    for (const int32_t *place = relocations_32; place < relocations_32_end; place++)
        *(unaligned_u32 *)(intptr_t)*place += distance;
#pragma GCC unroll 8
    for (const int32_t *place = relocations_64; place < relocations_64_end; place++)
        *(unaligned_u64 *)(intptr_t)*place += distance;

    /* The boot page table already maps RAM at 0. No program's space shares that entry. */
    boot_page_table[0] |= PAGE_USER;
    WRITE_CR(3, READ_CR(3));
    arch_physical_base_vaddr = 0;
}

/* Where a part of the kernel's image is in every address space. */
static uint64_t in_upper_half(const void *pointer)
{
    return KERNEL_VADDR + ((uintptr_t)pointer - boot_kernel_paddr);
}

static void fill_idts(const struct idt *loaded)
{
    static struct idt program_idt;
    struct idt *kernel_idt = &descriptors_idt;

    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++) {
        size_t offset = vector * MONITOR_ENTRY_BYTES;

        descriptors_set_gate(&program_idt, vector, in_upper_half(monitor_program_entries + offset),
                             vector == VECTOR_NMI ? STACK_NMI : 0);
        descriptors_set_gate(kernel_idt, vector, in_upper_half(monitor_kernel_entries + offset),
                             vector == VECTOR_NMI ? STACK_NMI : STACK_FATAL);
    }
    descriptors_set_gate(kernel_idt, VECTOR_BREAKPOINT, in_upper_half(monitor_to_program),
                         STACK_DEBUG);
    paging_hide_ram_but((uintptr_t)loaded, &program_idt);
}

void soft_hypervisor_start_monitor(void)
{
    struct percpu *percpu = percpu_current();
    const struct idt *idt = (const void *)(PHYSICAL_BASE_VADDR + arch_paddr(&descriptors_idt));

    percpu->monitor = (struct monitor){
        .kernel_space = arch_paddr(boot_page_table),
        .to_kernel = { .rip = (uintptr_t)monitor_program_stopped,
                       .cs = SELECTOR_USER_CODE,
                       .rflags = RFLAGS_RESET,
                       .rsp = (uintptr_t)&percpu->registers.vector,
                       .ss = SELECTOR_USER_DATA },
    };
    descriptors_load_gdt((struct percpu *)in_upper_half(percpu));
    descriptors_load_idt(idt);
    wrmsr(MSR_IA32_LSTAR, SYSCALL_VADDR);
    monitor_leave_ring_0();

    /* C runs on this stack, and finds the per-CPU area by its address. */
    percpu->tss.trap_stacks[STACK_FATAL] = (uintptr_t)(percpu->trap_stacks + STACK_FATAL);
    if (!arch_percpu_index())
        fill_idts(idt);
}

bool soft_hypervisor_recover_syscall(struct user_registers *registers)
{
    if (!arch_ring_0_is_interpreted() || registers->rip != SYSCALL_VADDR)
        return false;

    /* The fetch faults, unless the trap flag is set and traps first. */
    if (registers->vector != VECTOR_PAGE_FAULT && registers->vector != VECTOR_DEBUG)
        return false;

    /* SYSCALL left the return address in RCX and the flags in R11. A jump may leave anything. */
    if (registers->rcx >= USER_END_VADDR)
        return false;
    registers->rip = registers->rcx;
    registers->rflags = (registers->r11 & RFLAGS_USER) | RFLAGS_INTERRUPTS | RFLAGS_RESET;
    return true;
}
