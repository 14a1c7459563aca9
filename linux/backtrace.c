/* The program's memory is only read, and only where it has pages already. */
#include "linux/backtrace.h"

#include "abi/record.h"
#include "abi/stack.h"
#include "abi/unwind.h"
#include "kernel/log/log.h"
#include "linux/memory/memory.h"

/* These bound the time that the search takes. */
#define SEARCH_MAX_BYTES MIB
#define ENTRIES_MAX      1024

struct search {
    const struct areas *areas;
    uint64_t start_vaddr, end_vaddr; /* of the stack that is searched */
    unsigned job, run;
    size_t entry_count;
    size_t logged_bytes, pending_bytes;
    uint8_t pending[512];
};

static void flush(struct search *search)
{
    log_data(search->job, search->run, STACK_STREAM, search->logged_bytes, search->pending,
             search->pending_bytes);
    search->logged_bytes += search->pending_bytes;
    search->pending_bytes = 0;
}

static bool is_code(const struct areas *areas, uint64_t vaddr)
{
    const struct area *area = vaddr < SPACE_END_VADDR ? areas_find(areas, vaddr) : NULL;

    return area && area->access & ACCESS_EXECUTE;
}

static void consider(struct search *search, uint64_t place, uint64_t value)
{
    bool is_in_stack = value >= search->start_vaddr && value < search->end_vaddr;

    if (!is_in_stack && !is_code(search->areas, value))
        return;
    if (search->pending_bytes > sizeof(search->pending) - 2 * VARINT_MAX_BYTES)
        flush(search);
    search->pending_bytes +=
        record_put_varint(search->pending + search->pending_bytes, (int64_t)place);
    search->pending_bytes +=
        record_put_varint(search->pending + search->pending_bytes, (int64_t)value);
    search->entry_count++;
}

/* From `vaddr` to the end of its page. */
static void search_page(struct search *search, uint64_t vaddr)
{
    size_t count = (PAGE_BYTES - vaddr % PAGE_BYTES) / sizeof(uint64_t);
    struct mapping page = space_find(&search->areas->space, vaddr, count * sizeof(uint64_t));

    if (!page.paddr)
        return;

    const uint64_t *words = arch_physical(page.paddr);

    for (size_t i = 0; i < count && search->entry_count < ENTRIES_MAX; i++)
        if (words[i] >= PAGE_BYTES)
            consider(search, vaddr + i * sizeof(*words), words[i]);
}

/* The end of the first writable area from `vaddr` on: after an overflow, RSP is below it. */
static uint64_t find_stack_end(const struct areas *areas, uint64_t vaddr, uint64_t limit_vaddr)
{
    for (; vaddr < limit_vaddr; vaddr += PAGE_BYTES) {
        const struct area *area = areas_find(areas, vaddr);

        if (area && area->access & ACCESS_WRITE)
            return MIN(area->end, limit_vaddr);
    }
    return 0;
}

void backtrace_report(const struct thread *thread, unsigned job, unsigned run)
{
    const struct user_registers *r = thread->registers;
    const uint64_t registers[UNWIND_REGISTERS] = {
        r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
        r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
    };
    struct search search = { .areas = CONTAINER_OF(thread->space, struct areas, space),
                             .job = job,
                             .run = run };

    if (r->rsp < PAGE_BYTES || r->rsp >= SPACE_END_VADDR)
        return;

    /* In an epilogue, the rules may still name a word that was just popped. */
    search.start_vaddr = align_down(r->rsp - RED_ZONE_BYTES, sizeof(uint64_t));
    search.end_vaddr = find_stack_end(search.areas, r->rsp, r->rsp + SEARCH_MAX_BYTES);
    for (size_t i = 0; i < UNWIND_REGISTERS; i++)
        consider(&search, i, registers[i]);
    for (uint64_t vaddr = search.start_vaddr; vaddr < search.end_vaddr;
         vaddr = align_down(vaddr, PAGE_BYTES) + PAGE_BYTES)
        search_page(&search, vaddr);
    flush(&search);
}
