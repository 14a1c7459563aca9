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
#include "tests/unit/test.h"

#define RAM_BYTES     (64 * MIB)
#define PROGRAM_VADDR 0x400000

struct block {
    struct block *next, **link;
    void *bytes;
    uint64_t size_bytes;
};

static struct {
    uint8_t *ram;
    struct extents memory;
    struct heap heap;
    struct block *blocks;
    struct scheduler scheduler;
    struct system *system;
    struct cpu_info cpu;
    struct user_registers registers;
    uint64_t bases[2], limit_tsc;
} machine;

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
    assert_int_equal(posix_memalign((void **)&block, gap_bytes, gap_bytes + room_bytes), 0);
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
    assert_int_equal(block->size_bytes, size_bytes);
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
