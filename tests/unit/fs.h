/*
 * A stand-in for the kernel under linux/fs/: a heap that checks sizes and can be made to fail, a
 * program's memory of a few pages, and threads that are never put to sleep. Include it once.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "lib/bytes.h"
#include "lib/random.h"
#include "linux/fs/node.h"
#include "linux/syscalls.h"
#include "tests/unit/test.h"

#define MEMORY_VADDR 0x10000
#define MEMORY_BYTES (3 * MIB)
#define PLAN_BYTES   (64 * KIB)

#define CALL(name, ...) call_##name(task, (uint64_t[6]){ __VA_ARGS__ })

struct block {
    struct block *next, **link;
    uint64_t size_bytes;
    _Alignas(16) uint8_t bytes[];
};

static struct {
    struct block *blocks;
    uint64_t block_count;
    uint64_t fails_one_in, random; /* 0: never */
    uint64_t asks;
    void (*answer)(uint64_t question);
    size_t text_used_bytes, plan_used_bytes;
    struct heap heap;
    struct scheduler scheduler;
    struct plan plan;
    struct plan_header header;
    struct plan_job job;
    struct system system;
    struct process process;
    struct task task;
} world;

static uint8_t memory[MEMORY_BYTES];
static _Alignas(PAGE_BYTES) uint8_t plan_bytes[PLAN_BYTES];

void *heap_take(struct heap *heap, uint64_t size_bytes)
{
    (void)heap;
    if (world.fails_one_in && random_next(&world.random) % world.fails_one_in == 0)
        return NULL;

    struct block *block = malloc(sizeof(*block) + size_bytes);

    *block = (struct block){ world.blocks, &world.blocks, size_bytes };
    if (block->next)
        block->next->link = &block->next;
    world.blocks = block;
    world.block_count++;
    return memset(block->bytes, 0xa5, size_bytes);
}

void *heap_take_zeroed(struct heap *heap, uint64_t size_bytes)
{
    void *bytes = heap_take(heap, size_bytes);

    return bytes ? memset(bytes, 0, size_bytes) : NULL;
}

void heap_give(struct heap *heap, void *bytes, uint64_t size_bytes)
{
    (void)heap;
    if (!bytes)
        return;

    struct block *block = CONTAINER_OF(bytes, struct block, bytes);

    assert_int_equal(size_bytes, block->size_bytes);
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    world.block_count--;
    free(block);
}

/* A page at a time, as if no two lay together. */
uint8_t *space_reach(struct space *space, uint64_t vaddr, uint64_t *size_bytes, unsigned access)
{
    (void)space;
    (void)access;
    *size_bytes = MIN(*size_bytes, PAGE_BYTES - vaddr % PAGE_BYTES);
    return vaddr - MEMORY_VADDR < MEMORY_BYTES ? memory + (vaddr - MEMORY_VADDR) : NULL;
}

uint64_t space_resident_bytes(const struct space *space)
{
    (void)space;
    return 0;
}

uint64_t space_touched_bytes(const struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    (void)space;
    (void)vaddr;
    (void)size_bytes;
    return 0;
}

uint8_t *space_page(struct space *space, uint64_t vaddr, unsigned access)
{
    return space_reach(space, vaddr, &(uint64_t){ 1 }, access);
}

bool space_read(struct space *space, void *to, uint64_t vaddr, uint64_t size_bytes)
{
    (void)space;
    if (size_bytes && !range_fits(vaddr - MEMORY_VADDR, size_bytes, MEMORY_BYTES))
        return false;
    bytes_copy(to, size_bytes ? memory + (vaddr - MEMORY_VADDR) : NULL, size_bytes);
    return true;
}

bool space_write(struct space *space, uint64_t vaddr, const void *from, uint64_t size_bytes)
{
    (void)space;
    if (size_bytes && !range_fits(vaddr - MEMORY_VADDR, size_bytes, MEMORY_BYTES))
        return false;
    bytes_copy(size_bytes ? memory + (vaddr - MEMORY_VADDR) : NULL, from, size_bytes);
    return true;
}

bool link_ask(uint64_t question)
{
    world.asks++;
    world.answer(question);
    return true;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
/* clang-format off */
void log_record(enum record_type type, const void *fields) {}
void log_data(unsigned job, unsigned run, const char *stream, uint64_t offset, const void *bytes, size_t size_bytes) {}
uint64_t link_send_output(bool is_stderr, const void *bytes, size_t size_bytes) { return 1; }
void thread_wake_all(struct wait_queue *queue) {}
void timer_set(struct scheduler *scheduler, struct timer *timer, uint64_t at_ns) {}
void scheduler_note_choice(struct scheduler *scheduler, enum choice choice) {}
void signal_raise(struct task *task, unsigned signal) {}
void signal_send_from_kernel(struct system *system, int target, unsigned signal) {}
bool signal_interrupts(const struct task *task) { return true; }
uint64_t signal_pending(const struct task *task) { return 0; }
unsigned signal_take(struct task *task, uint64_t set, struct siginfo *info) { return 0; }
long signal_mask_during_call(struct task *task, uint64_t vaddr, uint64_t size_bytes) { return 0; }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static struct task *const task = &world.task;

/* Puts bytes in the program's memory, from its end down, and returns their address. */
static inline uint64_t lend(const void *bytes, size_t size_bytes)
{
    world.text_used_bytes = world.text_used_bytes % (64 * KIB) + align_up(size_bytes, 8);
    memcpy(memory + MEMORY_BYTES - world.text_used_bytes, bytes, size_bytes);
    return MEMORY_VADDR + MEMORY_BYTES - world.text_used_bytes;
}

static inline uint64_t text(const char *string)
{
    return lend(string, strlen(string) + 1);
}

static inline uint32_t plan_put(const void *bytes, size_t size_bytes)
{
    uint32_t offset = world.plan_used_bytes;

    memcpy(plan_bytes + offset, bytes, size_bytes);
    world.plan_used_bytes += align_up(size_bytes, 8);
    return offset;
}

static inline struct plan_file given(const char *name, unsigned mode, const void *data,
                                     uint32_t count)
{
    size_t size_bytes = count * ((mode & S_IFMT) == S_IFDIR ? sizeof(struct plan_file) : 1);

    return (struct plan_file){
        .name_offset = plan_put(name, strlen(name)),
        .name_length = strlen(name),
        .mode = mode,
        .data = { plan_put(data, size_bytes), count },
        .size_bytes = count,
    };
}

/* Frees all that the last world left. */
static inline void reset(void)
{
    for (struct block *block = world.blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    memset(&world, 0, sizeof(world));
    memset(memory, 0, sizeof(memory));
}

/* With these entries, which are in order, in the working directory. Returns them in the plan. */
static inline struct plan_file *start(const struct plan_file *entries, uint32_t count)
{
    const struct plan_file cwd = given("ringside", S_IFDIR | 0755, entries, count);
    const struct plan_file home = given("home", S_IFDIR | 0755, &cwd, 1);
    const struct plan_file root = given("", S_IFDIR | 0755, &home, 1);

    world.job.root_offset = plan_put(&root, sizeof(root));
    world.job.output_max_bytes = PAGE_BYTES;
    world.header.size_bytes = PLAN_BYTES;
    world.plan = (struct plan){
        .bytes = plan_bytes, .header = &world.header, .jobs = &world.job, .strings = ""
    };
    world.system.plan = &world.plan;
    world.system.job = &world.job;
    world.system.heap = &world.heap;
    world.system.scheduler = &world.scheduler;
    world.system.cpu_count = 1;
    world.system.processes = task->process = &world.process;
    world.process.system = task->system = &world.system;
    world.process.tasks = task;
    world.process.pid = task->tid = FIRST_PID;
    world.process.limits[RLIMIT_NOFILE].soft = 24;
    world.process.limits[RLIMIT_FSIZE].soft = RLIM_INFINITY;
    assert_true(fs_start(task));
    return (struct plan_file *)(plan_bytes + cwd.data.first);
}
