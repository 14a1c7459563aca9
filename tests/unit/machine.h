/*
 * A machine for the kernel's threads and spaces and for Linux, with the real page tables. The test
 * plays ring 3. Each object of the heap is the C library's, so that ASan watches it.
 */
#pragma once

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "abi/plan_file.h"
#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"
#include "linux/linux.h"
#include "linux/process/process.h"

#define RAM_BYTES     (64 * MIB)
#define PROGRAM_VADDR 0x400000

struct block {
    struct block *next, **link;
    void *bytes;
    uint64_t size_bytes;
};

static struct {
    struct extents memory;
    struct heap heap;
    struct block *blocks;
    struct scheduler scheduler;
    struct system *system;
    struct cpu_info cpu;
    struct user_registers registers;
    uint64_t bases[2], limit_tsc;
} machine;

/* It holds what the last job left there, as real memory does. */
static _Alignas(PAGE_BYTES) uint8_t ram[RAM_BYTES];

uint64_t boot_page_table[512], boot_kernel_paddr;
const char image_end[1];

/* The block lies before its bytes, a page or one alignment away. */
static uint64_t gap_for(uint64_t size_bytes)
{
    return size_bytes > PAGE_BYTES / 2 ? PAGE_BYTES : 64;
}

void *heap_take(struct heap *heap, uint64_t size_bytes)
{
    uint64_t gap_bytes = gap_for(size_bytes);
    uint64_t room_bytes = gap_bytes == PAGE_BYTES ? align_up(size_bytes, PAGE_BYTES) : size_bytes;
    struct block *block;

    if (size_bytes > RAM_BYTES) {
        heap_note_refusal(heap, size_bytes);
        return NULL;
    }
    if (posix_memalign((void **)&block, gap_bytes, gap_bytes + room_bytes))
        abort();
    *block =
        (struct block){ machine.blocks, &machine.blocks, (char *)block + gap_bytes, size_bytes };
    if (block->next)
        block->next->link = &block->next;
    machine.blocks = block;
    return memset(block->bytes, 0xa5, MIN(size_bytes, PAGE_BYTES));
}

void *heap_take_zeroed(struct heap *heap, uint64_t size_bytes)
{
    void *bytes = heap_take(heap, size_bytes);

    return bytes ? memset(bytes, 0, size_bytes) : NULL;
}

void heap_give(struct heap *heap, void *bytes, uint64_t size_bytes)
{
    struct block *block = bytes ? (struct block *)((char *)bytes - gap_for(size_bytes)) : NULL;

    (void)heap;
    if (!block)
        return;
    if (block->size_bytes != size_bytes)
        abort();
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    free(block);
}

void *heap_resize(struct heap *heap, void *bytes, uint64_t old_bytes, uint64_t new_bytes)
{
    void *moved = heap_take(heap, new_bytes);

    bytes_copy(moved, bytes, MIN(old_bytes, new_bytes));
    heap_give(heap, bytes, old_bytes);
    return moved;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
/* clang-format off */
uint64_t arch_physical_base_vaddr = PHYSICAL_BASE_VADDR;
void log_record(enum record_type type, const void *fields) {}
void log_notice(unsigned job, enum notice_code code, ...) {}
void log_data(unsigned job, unsigned run, const char *stream, uint64_t offset, const void *bytes, size_t size_bytes) {}
void arch_vectors_exchange(struct xsave_area *save, const struct xsave_area *load, bool xsave) {}
bool helper_map(uint64_t space, struct extents *memory, struct helper_data *data) { return true; }
bool link_ask(uint64_t question) { return false; }
uint64_t link_send_output(bool is_stderr, const void *bytes, size_t size_bytes) { return 1; }
void arch_space_leave(uint64_t space) {}
struct cpuid_leaf arch_cpuid(uint32_t leaf, uint32_t subleaf) { return (struct cpuid_leaf){ .ebx = 832 }; }
struct user_registers *arch_user_registers(void) { return &machine.registers; }
uint64_t arch_user_base(enum segment segment) { return machine.bases[segment]; }
void arch_user_set_base(enum segment segment, uint64_t vaddr) { machine.bases[segment] = vaddr; }
void arch_user_start(struct user_registers *registers, uint64_t rip, uint64_t rsp) { *registers = (struct user_registers){ .rip = rip, .rsp = rsp }; }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static inline void machine_stop(void)
{
    for (struct block *block = machine.blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    memset(&machine, 0, sizeof(machine));
}

#define AT(member) offsetof(typeof(bytes), member)

/* Starts a job whose only file is a program of one page, and returns its task. */
static inline struct task *machine_start(uint64_t seed)
{
    static struct {
        Elf64_Ehdr elf;
        Elf64_Phdr segment;
        struct plan_file root, home, program, working;
        char path[sizeof("/p")], names[sizeof("homeringside")];
    } bytes;
    static const struct plan_header header = { .size_bytes = sizeof(bytes) };
    static const struct plan plan = { (uint8_t *)&bytes, &header, .strings = bytes.path };
    static const struct plan_job job = { .root_offset = AT(root),
                                         .above_string = sizeof("/p") - 1 };
    const uint32_t elf_bytes = job.root_offset;
    const uint16_t folder = PLAN_MODE_DIRECTORY | 0755;

    bytes = (typeof(bytes)){
        { ELFMAG "\2\1\1", ET_EXEC, EM_X86_64, EV_CURRENT, PROGRAM_VADDR, sizeof(bytes.elf),
          .e_phentsize = sizeof(bytes.segment), .e_phnum = 1 },
        { PT_LOAD, PF_R | PF_X, 0, PROGRAM_VADDR, 0, elf_bytes, elf_bytes, PAGE_BYTES },
        { 0, 0, 0, folder, .data = { AT(home), 2 } },
        { AT(names), 4, 0, folder, .data = { AT(working), 1 } },
        { AT(path) + 1, 1, 0, PLAN_MODE_FILE | 0755, { 0, elf_bytes }, .size_bytes = elf_bytes },
        { AT(names) + 4, 8, .mode = folder },
        "/p",
        "homeringside",
    };
    machine_stop();
    extents_add(&machine.memory, arch_paddr(ram), arch_paddr(ram) + RAM_BYTES);
    machine.memory.reach_page = arch_physical;
    machine.heap.memory = &machine.memory;
    machine.cpu.xsave_states = BITS(2, 0);
    machine.limit_tsc = NEVER;
    scheduler_open(&machine.scheduler, &machine.heap, &machine.cpu, seed);
    machine.scheduler.limit_tsc = &machine.limit_tsc;
    if (linux_start(&machine.system, &plan, &job, &machine.scheduler, &machine.cpu, NULL) != ERR_OK)
        abort();
    return machine.system->processes->tasks;
}

/* The next task that would enter ring 3, or NULL. */
static inline struct task *machine_choose(void)
{
    struct thread *thread;

    while ((thread = scheduler_choose(&machine.scheduler)) && thread->attention)
        linux_resume(thread);
    if (thread)
        thread_load(thread);
    return thread ? CONTAINER_OF(thread, struct task, thread) : NULL;
}

/* The result is in its RAX, unless it waits or has ended. */
static inline void machine_call(struct task *task, long number, const uint64_t *args)
{
    struct user_registers *registers = task->thread.registers;

    registers->rax = number;
    registers->rdi = args[0];
    registers->rsi = args[1];
    registers->rdx = args[2];
    registers->r10 = args[3];
    registers->r8 = args[4];
    registers->r9 = args[5];
    linux_call(&task->thread);
}
