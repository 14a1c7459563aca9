/*
 * All that is done for a software hypervisor, such as KVM's PVM back end. It has no VT-x or AMD-V,
 * so it runs ring 3 on the CPU and interprets ring 0, a thousand times slower. Two things follow:
 *
 * - Long loops of the kernel's are worth running in ring 3. They run there as they are, in an
 *   address space that shows ring 3 all RAM, the kernel's image included, at ALIAS_VADDR.
 * - SYSCALL jumps to the kernel's entry but stays in ring 3, so it arrives as a page fault.
 */
#include "arch/x86_64/soft_hypervisor.h"

#include "arch/x86_64/paging.h"
#include "lib/crc32.h"

#define ALIAS_VADDR    (512 * GIB)
#define USER_END_VADDR BIT(47)

#define TIMING_TRIES             3
#define TIMING_ITERATIONS        200
#define SLOW_TICKS_PER_ITERATION 500 /* a CPU takes about 1 */

/* Less work than this is quicker than the way to ring 3 and back. */
#define WORTHWHILE_BYTES (2 * KIB)

static uint64_t alias_space;                   /* 0 while ring 0 runs at full speed */
static uint64_t ring_3_min_bytes = UINT64_MAX; /* work of this size goes to ring 3 */
static _Alignas(16) uint8_t ring_3_stacks[PERCPU_COUNT][KIB];

/* From traps.asm: calls the function in RAX, then makes a system call. */
extern const char trap_call_and_return[];

static uint64_t time_empty_loop(void)
{
    uint64_t start = arch_tsc();

    for (int i = 0; i < TIMING_ITERATIONS; i++)
        __asm__ volatile("");
    return arch_tsc() - start;
}

/* CPUID names such a hypervisor as plain KVM, so only its speed gives it away. */
bool arch_soft_hypervisor_init(struct extents *memory)
{
    for (int i = 0; i < TIMING_TRIES; i++)
        if (time_empty_loop() <= TIMING_ITERATIONS * SLOW_TICKS_PER_ITERATION)
            return true;

    uint64_t space = arch_space_create(memory);

    if (!space)
        return false;
    paging_alias_ram(space, ALIAS_VADDR);
    alias_space = space;
    ring_3_min_bytes = WORTHWHILE_BYTES;
    return true;
}

bool arch_ring_0_is_interpreted(void)
{
    return alias_space;
}

static uint64_t alias_of(const void *pointer)
{
    return pointer ? ALIAS_VADDR + arch_paddr(pointer) : 0;
}

/*
 * Calls a function of the kernel's in ring 3. The function runs at its alias, so it may use no
 * absolute address: it touches only its arguments, or else make/kernel.mk builds it with -fpie.
 */
static uint64_t call_in_ring_3(const void *function, uint64_t rdi, uint64_t rsi, uint64_t rdx)
{
    /* A program may be in the middle of a system call, so its registers and space are put back. */
    struct user_registers *registers = arch_user_registers();
    const struct user_registers saved = *registers;
    uint64_t saved_space = arch_space_enter(alias_space);
    enum user_exit exit;

    arch_user_start(registers, alias_of(trap_call_and_return),
                    alias_of(ring_3_stacks + arch_percpu_index() + 1));
    registers->rax = alias_of(function);
    registers->rdi = rdi;
    registers->rsi = rsi;
    registers->rdx = rdx;
    do
        exit = arch_user_run(registers);
    while (exit == EXIT_NMI || exit == EXIT_EARLY_NMI);
    if (exit != EXIT_SYSCALL)
        kernel_panic("exception %lu in the kernel's work in ring 3, at 0x%lx", registers->vector,
                     registers->rip);

    uint64_t result = registers->rax;

    arch_space_enter(saved_space);
    *registers = saved;
    return result;
}

/*
 * The kernel is linked with --wrap, which sends bytes_copy() and bytes_clear() here. The __real_
 * functions are those of lib/memory.asm.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_memcpy(void *to, const void *from, size_t size_bytes);
void *__wrap_memcpy(void *to, const void *from, size_t size_bytes);
void *__real_memset(void *to, int byte, size_t size_bytes);
void *__wrap_memset(void *to, int byte, size_t size_bytes);

void *__wrap_memcpy(void *to, const void *from, size_t size_bytes)
{
    if (size_bytes < ring_3_min_bytes)
        return __real_memcpy(to, from, size_bytes);
    call_in_ring_3(__real_memcpy, alias_of(to), alias_of(from), size_bytes);
    return to;
}

void *__wrap_memset(void *to, int byte, size_t size_bytes)
{
    /* The screen is cleared too, and a device's memory may lie beyond what the alias shows. */
    if (size_bytes < ring_3_min_bytes || arch_paddr(to) + size_bytes > PHYSICAL_RAM_LIMIT)
        return __real_memset(to, byte, size_bytes);
    call_in_ring_3(__real_memset, alias_of(to), byte, size_bytes);
    return to;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

uint32_t arch_crc32(const void *bytes, size_t size_bytes)
{
    if (!alias_space)
        return crc32_of(bytes, size_bytes);
    return call_in_ring_3(crc32_of, alias_of(bytes), size_bytes, 0);
}

static uint64_t leading_zero_bytes(const uint64_t *words, uint64_t size_bytes)
{
    return (bytes_skip_zeros(words, words + size_bytes / sizeof(*words)) - words) * sizeof(*words);
}

uint64_t arch_leading_zero_bytes(const void *bytes, uint64_t size_bytes)
{
    if (size_bytes < ring_3_min_bytes)
        return leading_zero_bytes(bytes, size_bytes);
    return call_in_ring_3(leading_zero_bytes, alias_of(bytes), size_bytes, 0);
}

static uint64_t accessed_bytes_by_alias(uint64_t space, uint64_t start, uint64_t end)
{
    return page_tables_accessed_bytes(ALIAS_VADDR, space, start, end);
}

uint64_t arch_space_accessed_bytes(uint64_t space, uint64_t start, uint64_t end)
{
    uint64_t entry_bytes = (end - start) / PAGE_BYTES * sizeof(uint64_t);

    if (entry_bytes < ring_3_min_bytes)
        return page_tables_accessed_bytes(PHYSICAL_BASE_VADDR, space, start, end);
    return call_in_ring_3(accessed_bytes_by_alias, space, start, end);
}

/* This one is not for speed: the interpreter does not know XRSTOR, and would end the VM. */
void arch_vectors_exchange(struct xsave_area *save, const struct xsave_area *load, bool xsave)
{
    if (alias_space)
        call_in_ring_3(vectors_exchange, alias_of(save), alias_of(load), xsave);
    else
        vectors_exchange(save, load, xsave);
}

bool soft_hypervisor_recover_syscall(struct percpu *percpu)
{
    struct user_registers *registers = &percpu->registers;

    /* Where SYSCALL is known to work, a fault at its entry is a program's own jump to there. */
    if (percpu->syscall_works || registers->rip != trap_syscall_entries[percpu - percpu_areas])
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
