/* Constants and layouts for NASM: the build keeps the %define lines of its assembly. */
#include "arch/x86_64/percpu.h"
#include "lib/platform/boot_info.h"

#define EXPORT_AS(name, value) __asm__ volatile("\n%%define " #name " %p0" : : "i"(value))
#define EXPORT(name)           __asm__ volatile("\n%%define " #name " %p0" : : "i"(name))

void asm_offsets(void);

void asm_offsets(void)
{
    EXPORT(BOOT_MAGIC_PVH);
    EXPORT(KERNEL_VADDR);
    EXPORT(PHYSICAL_BASE_VADDR);
    EXPORT(PAGE_BYTES);
    EXPORT(LARGE_PAGE_BYTES);
    EXPORT(PAGE_PRESENT);
    EXPORT(PAGE_WRITABLE);
    EXPORT(PAGE_LARGE);
    EXPORT(CR0_KERNEL);
    EXPORT(CR4_PAE);
    EXPORT(MSR_IA32_EFER);
    EXPORT(EFER_LME);
    EXPORT(RFLAGS_RESET);
    EXPORT(DESCRIPTOR_KERNEL_CODE);
    EXPORT(SELECTOR_KERNEL_CODE);
    EXPORT(SELECTOR_USER_CODE);
    EXPORT(SELECTOR_USER_DATA);
    EXPORT(SELECTOR_RPL_MASK);
    EXPORT(VECTOR_DEBUG);
    EXPORT(VECTOR_NMI);
    EXPORT(VECTOR_DOUBLE_FAULT);
    EXPORT(VECTOR_MACHINE_CHECK);
    EXPORT(VECTOR_COUNT);
    EXPORT(VECTOR_SYSCALL);
    EXPORT(VECTOR_EARLY_NMI);
    EXPORT(VECTOR_BREAKPOINT);
    EXPORT(VECTOR_PROTECTION);
    EXPORT(VECTOR_PAGE_FAULT);
    EXPORT(RFLAGS_TRAP);
    EXPORT(SELECTOR_KERNEL_DATA);
    EXPORT(MONITOR_ENTRY_BYTES);
    EXPORT(PERCPU_BYTES);
    EXPORT(PERCPU_COUNT);
    EXPORT_AS(PERCPU_KERNEL_RSP, offsetof(struct percpu, kernel_rsp));
    EXPORT_AS(PERCPU_EARLY_NMIS, offsetof(struct percpu, early_nmis));
    EXPORT_AS(PERCPU_ON_NMI, offsetof(struct percpu, on_nmi));
    EXPORT_AS(PERCPU_NMI_ARGUMENT, offsetof(struct percpu, nmi_argument));
    EXPORT_AS(PERCPU_NMI_STACK_TOP, offsetof(struct percpu, trap_stacks[STACK_NMI]));
    EXPORT_AS(PERCPU_DEBUG_STACK_TOP, offsetof(struct percpu, trap_stacks[STACK_DEBUG]));
    EXPORT_AS(MONITOR_KERNEL_SPACE, offsetof(struct percpu, monitor.kernel_space));
    EXPORT_AS(MONITOR_PROGRAM_SPACE, offsetof(struct percpu, monitor.program_space));
    EXPORT_AS(MONITOR_RAX, offsetof(struct percpu, monitor.rax));
    EXPORT_AS(MONITOR_TO_KERNEL, offsetof(struct percpu, monitor.to_kernel));
    EXPORT_AS(REGISTERS_VECTOR, offsetof(struct user_registers, vector));
    EXPORT_AS(REGISTERS_RIP, offsetof(struct user_registers, rip));
    EXPORT_AS(REGISTERS_CS, offsetof(struct user_registers, cs));
    EXPORT_AS(REGISTERS_RSP, offsetof(struct user_registers, rsp));
    EXPORT_AS(REGISTERS_RAX, offsetof(struct user_registers, rax));
    EXPORT_AS(REGISTERS_ERROR, offsetof(struct user_registers, error));
    EXPORT_AS(REGISTERS_RFLAGS, offsetof(struct user_registers, rflags));
    EXPORT_AS(REGISTERS_SS, offsetof(struct user_registers, ss));
    EXPORT_AS(REGISTERS_BYTES, sizeof(struct user_registers));
}
