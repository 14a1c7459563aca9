/* Registers and instructions that more than one file here uses. Intel SDM vol. 3A, chapter 2. */
#pragma once

#include "arch/arch.h"
#include "lib/platform/msr.h"
#include "lib/platform/page_tables.h"

#define KERNEL_VADDR UINT64_C(0xffffffff80000000) /* also in linker.ld */

#define CR0_PE BIT(0)
#define CR0_MP BIT(1)
#define CR0_ET BIT(4)
#define CR0_NE BIT(5)
#define CR0_WP BIT(16)
#define CR0_AM BIT(18)
#define CR0_PG BIT(31)

#define CR0_KERNEL (CR0_PE | CR0_MP | CR0_ET | CR0_NE | CR0_WP | CR0_AM | CR0_PG)

#define CR4_TSD        BIT(2)
#define CR4_PAE        BIT(5)
#define CR4_MCE        BIT(6)
#define CR4_PCE        BIT(8)
#define CR4_OSFXSR     BIT(9)
#define CR4_OSXMMEXCPT BIT(10)
#define CR4_FSGSBASE   BIT(16)
#define CR4_OSXSAVE    BIT(18)
#define CR4_SMEP       BIT(20)

#define EFER_SCE BIT(0)
#define EFER_LME BIT(8)
#define EFER_NXE BIT(11)

#define RFLAGS_RESET BIT(1)

/* The same as Linux's, which a program can see. */
#define SELECTOR_KERNEL_CODE 0x10
#define SELECTOR_KERNEL_DATA 0x18
#define SELECTOR_USER_DATA   0x2b
#define SELECTOR_USER_CODE   0x33
#define SELECTOR_TSS         0x40
#define SELECTOR_RPL_MASK    3

#define DESCRIPTOR_KERNEL_CODE UINT64_C(0x00af9b000000ffff)
#define DESCRIPTOR_KERNEL_DATA UINT64_C(0x00cf93000000ffff)

#define VECTOR_DOUBLE_FAULT  8
#define VECTOR_MACHINE_CHECK 18
#define VECTOR_FIRST_DEVICE  32
#define VECTOR_TIMER         0xf0
#define VECTOR_WAKE          0xf1
#define VECTOR_SPURIOUS      0xff
#define VECTOR_COUNT         256
#define VECTOR_SYSCALL       256 /* these two are not the CPU's */
#define VECTOR_EARLY_NMI     257

#define READ_CR(number)                                                                            \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mov %%cr" #number ", %0" : "=r"(value_));                                \
        value_;                                                                                    \
    })
#define WRITE_CR(number, value)                                                                    \
    __asm__ volatile("mov %0, %%cr" #number : : "r"((uint64_t)(value)) : "memory")

/* For registers that are known to exist. */
static inline void wrmsr(uint32_t address, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(address), "a"(value), "d"(value >> 32) : "memory");
}

static inline uint64_t rdmsr(uint32_t address)
{
    uint64_t low, high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(address));
    return high << 32 | low;
}

static inline uint8_t inb(uint16_t port)
{
    uint8_t value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline uint32_t inl(uint16_t port)
{
    uint32_t value;

    __asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline void outb(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static inline void outl(uint16_t port, uint32_t value)
{
    __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port));
}

/* From boot/entry.asm. */
extern uint64_t boot_page_table[];
extern uint64_t boot_kernel_paddr;
