/* All that kernel/ may use of the machine. A call acts on the core that makes it. */
#pragma once

#include "abi/verdict.h"
#include "lib/platform/acpi.h"
#include "lib/platform/boot_options.h"
#include "lib/platform/tsc_rate.h"
#include "lib/platform/xsave.h"
#include "lib/pmu/errata.h"

/* What the machine needs of kernel/. */

_Noreturn void kernel_main(uint32_t boot_magic, uint64_t boot_info_paddr);
_Noreturn void kernel_panic(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The processor. */

struct cpuid_leaf arch_cpuid(uint32_t leaf, uint32_t subleaf);

/* Descriptor tables and control registers, CR4.PCE among them. Comes before all else. */
void arch_cpu_init(struct cpu_info *cpu);

/* These return false if the access faults. */
bool arch_msr_read(uint32_t address, uint64_t *value);
bool arch_msr_write(uint32_t address, uint64_t value);

uint64_t arch_microcode(const struct cpu_info *cpu); /* 0: unknown */
void arch_flush_caches(void);
void arch_flush_lines(const struct cpu_info *cpu, struct extent range); /* of physical memory */

static inline uint64_t arch_tsc(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t arch_rdpmc(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static inline void arch_rdpmc_to(uint64_t *reading, uint32_t index)
{
    __asm__ volatile("rdpmc"
                     : "=a"(((uint32_t *)reading)[0]), "=d"(((uint32_t *)reading)[1])
                     : "c"(index));
}

/* Physical memory. The first 4 GiB are always mapped, and the rest on request. */

#define PHYSICAL_BASE_VADDR UINT64_C(0xffff800000000000)
#define PHYSICAL_RAM_LIMIT  (512 * GIB)

/* PHYSICAL_BASE_VADDR, unless arch/x86_64/soft_hypervisor.c has moved the kernel. */
extern uint64_t arch_physical_base_vaddr;

static inline void *arch_physical(uint64_t paddr)
{
    return (void *)(arch_physical_base_vaddr + paddr);
}

/* Under a software hypervisor. The kernel then runs in ring 3. */
static inline bool arch_ring_0_is_interpreted(void)
{
    return arch_physical_base_vaddr != PHYSICAL_BASE_VADDR;
}

/* Of an address in mapped physical memory or in the kernel's image. */
uint64_t arch_paddr(const void *vaddr);

struct extent arch_kernel_extent(void);

/* Page tables come from `memory`. Returns NULL if there are none, or the range cannot exist. */
void *arch_map_physical(struct extents *memory, uint64_t paddr, uint64_t size_bytes, bool device);

/* Address spaces, each named by the physical address of its top table. */

#define ACCESS_READ    BIT(0) /* these three are Linux's PROT_* */
#define ACCESS_WRITE   BIT(1)
#define ACCESS_EXECUTE BIT(2)

/* Pages that are alike and, if they have memory, physically contiguous. */
struct mapping {
    uint64_t paddr; /* 0: no memory */
    uint64_t size_bytes;
    unsigned access;
    bool large;     /* wherever the addresses allow it */
    bool borrowed;  /* the memory is not the space's to free */
    bool untouched; /* when mapping small pages: the CPU is left to set their use bits */
};

uint64_t arch_space_create(struct extents *memory); /* 0: out of memory */

/* Gives its tables back, and all its pages that are not borrowed. */
void arch_space_destroy(uint64_t space, struct extents *memory);

/* Replaces what was there, but for use bits. Returns false when out of memory for tables. */
bool arch_space_map(uint64_t space, struct extents *memory, uint64_t vaddr, struct mapping mapping);

/* What is at `vaddr`, which need not be aligned, for at most `size_bytes`. */
struct mapping arch_space_find(uint64_t space, uint64_t vaddr, uint64_t size_bytes);

/* The CPU sets a page's use bits, accessed and dirty. This sets them for the kernel's accesses. */
void arch_space_touch(uint64_t space, uint64_t vaddr, uint64_t size_bytes, unsigned access);
bool arch_space_is_dirty(uint64_t space, uint64_t vaddr);
uint64_t arch_space_accessed_bytes(uint64_t space, uint64_t start, uint64_t end);

/* Between whole pages that have memory. */
void arch_space_copy_use_bits(uint64_t to, uint64_t to_vaddr, uint64_t from, uint64_t from_vaddr,
                              uint64_t size_bytes);

/* A quicker way to one byte; NULL unless the program has accessed its page so, and still may. */
void *arch_space_byte(uint64_t space, uint64_t vaddr, unsigned access);

/* Also drops stale translations. 0 is the kernel's own space. Returns the one that it left. */
uint64_t arch_space_enter(uint64_t space);
void arch_space_leave(uint64_t space); /* if the core is in it */

/* Ring 3. Running it is a call that returns why it stopped. */

struct user_registers {
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax;
    uint64_t vector, error;
    uint64_t rip, cs, rflags, rsp, ss;
};

#define RFLAGS_TRAP       BIT(8)
#define RFLAGS_INTERRUPTS BIT(9)
#define RFLAGS_DIRECTION  BIT(10)
#define RFLAGS_USER       0x244dd5 /* the arithmetic flags, TF, DF, NT, AC and ID */

#define INSTRUCTION_MAX_BYTES 15

#define VECTOR_DEBUG      1
#define VECTOR_NMI        2
#define VECTOR_BREAKPOINT 3
#define VECTOR_PROTECTION 13
#define VECTOR_PAGE_FAULT 14

enum user_exit {
    EXIT_NONE, /* never returned here; for callers that have dealt with one */
    EXIT_SYSCALL,
    EXIT_INTERRUPT,
    EXIT_DEBUG,
    EXIT_NMI,
    EXIT_EARLY_NMI, /* one had arrived in ring 0, so ring 3 was not entered */
    EXIT_FAULT,
};

/* This core's, which are the only ones that arch_user_run() takes. */
struct user_registers *arch_user_registers(void);

/* Clears all registers but these two. Interrupts stay off until RFLAGS_INTERRUPTS is set. */
void arch_user_start(struct user_registers *registers, uint64_t rip, uint64_t rsp);

enum user_exit arch_user_explain(struct user_registers *registers);

static inline enum user_exit arch_user_run(struct user_registers *registers)
{
    struct user_registers *percpu = registers;
    uint64_t vector;

    /* It saves no register: the compiler keeps the few that matter, which shortens each sample. */
    __asm__ volatile("call trap_enter_user"
                     : "=a"(vector), "+D"(percpu)
                     :
                     : "rbx", "rcx", "rdx", "rsi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13",
                       "r14", "r15", "cc", "memory");
    return vector == VECTOR_NMI ? EXIT_NMI : arch_user_explain(registers);
}

/*
 * Gives `handler` the first look at each NMI from ring 3, with few registers saved. If it returns
 * true, ring 3 goes straight on. NULL ends that.
 */
void arch_user_on_nmi(bool (*handler)(void *argument, uint64_t ip), void *argument);

/* Between the first and the last, the second is arch_user_run() for a program in ring 0. */
struct ring_0_state {
    uint64_t cr0, cr4;
    const void *idt;
};
void arch_ring_0_begin(struct ring_0_state *saved);
enum user_exit arch_ring_0_run(const struct ring_0_state *saved, struct user_registers *registers);
void arch_ring_0_end(const struct ring_0_state *saved);

/* Undoes what a program did to segments and takes any interrupt that is still on its way. */
void arch_user_reset(void);

/* Drops the NMIs that arrived in ring 0 and that no EXIT_EARLY_NMI has reported. */
void arch_user_forget_early_nmis(void);

uint64_t arch_user_fault_vaddr(void);

void arch_user_allow_rdtsc(bool allowed); /* otherwise it faults */

/* x87, SSE, AVX, AVX-512, AMX and APX: what Linux lets a program use. */
#define XSAVE_USER_STATES (BITS(2, 0) | BITS(7, 5) | BITS(19, 17))
#define XSAVE_AMX_STATES  BITS(18, 17)

/* XSETBV faults on one of AMX's two states alone, which is all that a hypervisor may list. */
static inline uint64_t arch_user_xsave_states(const struct cpu_info *cpu)
{
    uint64_t states = cpu->xsave_states & XSAVE_USER_STATES;

    return (states & XSAVE_AMX_STATES) == XSAVE_AMX_STATES ? states : states & ~XSAVE_AMX_STATES;
}

/* Saves the core's x87 and vector registers, and then loads them. Either may be NULL. */
void arch_vectors_exchange(struct xsave_area *save, const struct xsave_area *load, bool xsave);

enum segment {
    SEGMENT_FS,
    SEGMENT_GS
};
uint64_t arch_user_base(enum segment segment);
void arch_user_set_base(enum segment segment, uint64_t vaddr);

/* The local APIC and time. */

bool arch_apic_init(const struct cpu_info *cpu, struct extents *memory);
uint32_t arch_apic_id(void);
bool arch_apic_is_x2(void);

struct tsc_rate arch_time_init(const struct cpu_info *cpu, const struct acpi_info *acpi,
                               struct extents *memory);

/* At a guessed rate, if none was found: good for time limits, not for results. */
uint64_t arch_ticks_of_us(uint64_t microseconds);
void arch_delay_us(uint64_t microseconds);

/* One interrupt, after about that many TSC ticks or as late as the timer can; 0 cancels it. */
void arch_timer_set(uint64_t ticks);

/* Other cores. A per-CPU area holds stacks and descriptor tables, for one core at a time. */

#define PERCPU_COUNT 3 /* the boot core's, a job's and its sibling's */

unsigned arch_percpu_index(void);

/* The core then waits for work. `page_paddr` is a free page below 1 MiB. */
bool arch_core_wake(unsigned percpu_index, uint32_t apic_id, uint64_t page_paddr);
void arch_core_post(unsigned percpu_index, void (*work)(void *), void *argument);
bool arch_core_wait(unsigned percpu_index, uint64_t ticks);
void arch_core_sleep(uint32_t apic_id);

/* Devices. */

/* Tries what `wanted` says, then SPCR, PCI and the legacy ports. Returns how it was found. */
const char *arch_uart_open(struct uart *uart, struct uart_location wanted,
                           const struct acpi_info *acpi, struct extents *memory);

/* Asks Xen for the guest's E820 entries. Returns their number, which is 0 if there is no Xen. */
size_t arch_xen_memory_map(const struct cpu_info *cpu, void *entries, size_t count_max);

_Noreturn void arch_finish(enum finish finish, enum pmu_verdict verdict, const struct cpu_info *cpu,
                           const struct acpi_info *acpi);

/* UEFI firmware, whose file system writes the log. Only the boot core calls it. */

enum file_status {
    FILE_OK,
    FILE_NO_UEFI,
    FILE_NO_VOLUME,
    FILE_READ_ONLY,
    FILE_FULL,
    FILE_FAILED,
};

/*
 * Comes before memory and the APIC are used. If the loader left boot services running, it fills in
 * the usable memory, and ends them unless the file at `path` can be written. The file is on the
 * loader's own volume, or, given a FAT serial number, on that volume of the loader's disk.
 */
enum file_status arch_firmware_open(struct boot_info *boot, const char *path,
                                    uint32_t serial_number, uint64_t *free_bytes);

/* Gives the APIC back to the firmware, so nothing can be measured afterwards. */
enum file_status arch_firmware_append(const void *bytes, uint64_t size_bytes, bool reset_if_hung);

/* The PMU. Counters are numbered as in lib/pmu/schedule.h. */

#define PMU_PERIOD_MAX (BIT(31) - 1) /* Intel sign-extends what is written from bit 31 */

struct pmu_setting {
    unsigned counter;
    bool pair;
    uint64_t select; /* with its ring and interrupt bits; of a fixed counter, only those */
    uint32_t extra_msr;
    uint64_t extra_value;
};

/* How to re-arm a counter that interrupts, worked out in advance. */
struct pmu_trigger {
    uint64_t gate_msr, gate_closed, gate_open;
    uint64_t count_msr, count_mask;
    uint64_t status_clear_msr, status;
    enum unmask_order unmask_order;
};

#define PMU_TRIGGERS_MAX 2 /* one for samples, and one for time slices */

struct pmu {
    struct pmu_caps caps;
    uint32_t errata;
    enum unmask_order unmask_order;
    uint64_t present;   /* counters whose registers hold what is written */
    uint64_t firmware;  /* counters that were enabled at boot, and are left alone */
    uint64_t forbidden; /* by an erratum */
    bool frozen_in_smm; /* the counters stand still while firmware handles an SMI */

    /* The driver's own. */
    const struct pmu_driver *driver;
    uint64_t programmed;
    uint64_t selects[PMU_COUNTERS_END];
    uint64_t firmware_fixed_control, firmware_global_control;
    struct pmu_trigger triggers[PMU_TRIGGERS_MAX]; /* of the settings with SELECT_INTERRUPT */
};

void arch_pmu_open(struct pmu *pmu, const struct cpu_info *cpu, bool smt, bool take_counters);

/*
 * Rewrites every register, so nothing is inherited, and leaves the counters stopped at zero.
 * Returns a bit for each setting that the CPU refused. With no settings it switches the PMU off.
 */
uint32_t arch_pmu_program(struct pmu *pmu, const struct pmu_setting *settings, size_t count);

void arch_pmu_start(const struct pmu *pmu);

/* Returns false if something else has changed the settings since the start. */
bool arch_pmu_stop(const struct pmu *pmu);

/* SMIs so far; 0 where nothing counts them. On AMD it takes a counter with SELECT_AMD_SMIS. */
#define SELECT_AMD_SMIS (0x2b | SELECT_USER | SELECT_KERNEL)
uint32_t arch_pmu_smi_count(const struct pmu *pmu);

/* Its counter raises an NMI after `period_events`. The PMU is started. */
void arch_pmu_arm(const struct pmu_trigger *trigger, uint64_t period_events);

/* After an overflow whose counter is left to count on. */
void arch_pmu_acknowledge(const struct pmu_trigger *trigger);

/* After an NMI that needs no arch_pmu_arm(). */
void arch_pmu_unmask(void);

/* For programs that examine the PMU: the local APIC's performance entry, and CR4.PCE. */
uint32_t arch_pmu_lvt(void);
void arch_pmu_set_lvt(uint32_t entry);
void arch_pmu_allow_rdpmc(bool allowed);

/* Freezing, on Intel. The counter is programmed, and the others stop when it overflows. */

bool arch_freeze_works(const struct pmu *pmu);
void arch_freeze_hold(const struct pmu *pmu, unsigned counter); /* stops them, before the next */
void arch_freeze_after(const struct pmu *pmu, unsigned counter, uint64_t events);
void arch_freeze_end(const struct pmu *pmu, unsigned counter); /* they run on, as programmed */

/* Free-running MSRs. */

struct free_counter {
    uint32_t address;
    bool in_microjoules;
    unsigned unit_shift;
    uint64_t step; /* by which it moves at a time, if that is more than 1 */
    uint64_t mask, last, total;
    bool faulted, went_back; /* since the restart */
};

/* Returns why it does not count, or NULL. `guest`: under a hypervisor, not the emulated PMU. */
const char *arch_free_open(struct free_counter *counter, const struct event_encoding *encoding,
                           const struct cpu_info *cpu, bool guest);
void arch_free_restart(struct free_counter *counter);

/* The count since the restart. It must be read before it has gone half way round. */
uint64_t arch_free_read(struct free_counter *counter);

/* The last branches of ring 3. */

struct branch_recorder {
    const char *kind;
    unsigned depth;

    /* The driver's own. 0: there is no such register. */
    unsigned stride;
    uint32_t from_msr, to_msr, info_msr, top_msr, select_msr, control_msr;
    uint64_t control_bits;
};

/* Returns why there are none, or NULL. */
const char *arch_branches_open(struct branch_recorder *recorder, const struct cpu_info *cpu);

/* Empties the records, and records from here on. */
bool arch_branches_restart(const struct branch_recorder *recorder);
void arch_branches_resume(const struct branch_recorder *recorder); /* after a debug exception */
void arch_branches_stop(const struct branch_recorder *recorder);

/* Newest first. Returns how many. */
size_t arch_branches_read(const struct branch_recorder *recorder, struct branch_record *records);
