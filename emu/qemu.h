/*
 * One face for every QEMU: its registers, its memory, and the ways out of translated code. The
 * plugin interface does each job where that QEMU's can. The rest is QEMU's internals, which nobody
 * promises, so they are looked up by name and proved before the guest starts.
 */
#pragma once

#include "emu/insn.h"
#include "emu/part.h"

/* As GDB numbers them. */
enum qemu_register {
    QEMU_RAX,
    QEMU_RBX,
    QEMU_RCX,
    QEMU_RDX,
    QEMU_RDI = 5,
    QEMU_RIP = 16,
    QEMU_RFLAGS,
    QEMU_CS,
    QEMU_FS_BASE = 24,
    QEMU_GS_BASE,
    QEMU_CR0 = 27,
    QEMU_CR3 = 29,
    QEMU_CR4,
    QEMU_EFER = 32,
    QEMU_REGISTERS_END,
};

/* Each runs on the vCPU's thread. `deliver` is QEMU's own handler, which the hook must call. */
struct qemu_hooks {
    void (*unwound)(void);
    void (*exception)(void *object, void (*deliver)(void *object));
    bool (*interrupt)(void *object, int requests, bool (*deliver)(void *object, int requests));
};

/* The version of the plugin interface that this QEMU accepts. */
int qemu_api_version(void);

/* These return NULL, or the name of what this QEMU lacks. */
const char *qemu_bind(int api_version);
const char *qemu_attach(void); /* in the first translation, while the CPU is at reset */
const char *qemu_hook(const struct qemu_hooks *hooks);

/* QEMU's object for a vCPU, and for the one that this thread is running. All below acts on that. */
void *qemu_cpu(unsigned index);
void *qemu_current(void);

/* Inside a block these are reliable only before an instruction for which QEMU calls a helper. */
uint64_t qemu_read(enum qemu_register number);
void qemu_write(enum qemu_register number, uint64_t value); /* RAX to RDX */
void qemu_read_address_registers(struct insn_registers *registers);
enum ring qemu_ring(void);
bool qemu_is_stepping(void);

/* An identity_source that needs no context, and a memory_bus. */
struct cpuid qemu_cpuid(void *context, uint32_t leaf, uint32_t subleaf);
void qemu_bus(uint64_t paddr, uint32_t *value, bool write);

/* Where QEMU keeps that much of the guest's RAM; NULL if it is not RAM, or if QEMU cannot say. */
void *qemu_find_ram(uint64_t paddr, uint64_t size_bytes);

/* Makes each instruction a block of its own, on all vCPUs. */
void qemu_split_blocks(bool split);

/*
 * For speed alone. QEMU's TLB starts with 256 entries and is sized to its use only when it is
 * flushed, which a guest with one address space never does.
 */
void qemu_resize_tlb(void);

/*
 * For a flush, while no vCPU runs. QEMU 7.2 can leave a vCPU pointing at an instruction's memory
 * callbacks, which the flush frees. Its next interrupt would then crash QEMU.
 */
void qemu_forget_access_callbacks(void);

/*
 * Ways out of a callback that runs before an instruction; `host_pc` is its return address. They
 * start the instruction afresh after any interrupt, go on behind it, or raise #GP at it.
 */
_Noreturn void qemu_restart(uintptr_t host_pc);
_Noreturn void qemu_skip(uintptr_t host_pc, unsigned size_bytes);
_Noreturn void qemu_fault(uintptr_t host_pc);
