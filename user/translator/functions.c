/*
 * A call opens at its function's first instruction, which is a stop. It closes at its return
 * address, which is kept out of the tables for indirect branches meanwhile. Neither the program's
 * code nor its stack is changed.
 *
 * longjmp() and exceptions leave a function without returning. They load RSP, so such a load is a
 * stop too, and a call closes when RSP is then above it. A switch to another coroutine looks the
 * same, until the call returns after all. Its counts are then withheld.
 */
#include "user/translator/functions.h"

#include "lib/bytes.h"
#include "user/translator/array.h"
#include "user/translator/emit.h"
#include "user/translator/regions.h"

#define BUCKETS            256
#define PAGE_FUNCTIONS_MAX (4 * PAGE_BYTES) /* each address may have several names */
#define WORD_BYTES         8
#define MOV_MIN_BYTES      3 /* REX, the opcode and ModRM */

/* The load itself, and the POP with which an unwinder may follow it. */
#define LEAP_INSTRUCTIONS    2
#define LANDING_INSTRUCTIONS 4 /* and those up to its jump */

/* The functions that start in one page of code. */
struct page_functions {
    uint64_t vaddr;
    struct page_functions *next;
    size_t count;
    struct region_function functions[];
};

/* Of a function's calls on one thread's stack, only the outermost is kept. */
struct call {
    uint32_t thread, function;
    uint64_t rsp; /* where its return address lies */
    uint64_t return_rip;
    bool is_abandoned; /* it is closed, but has not returned */
    bool is_overrun;   /* its thread last stopped with RSP above it */
    uint64_t counts_at_start[TALLY_COUNT], counts_at_stop[TALLY_COUNT];
};

#define CALLS  ((struct call *)array_start(ARRAY_CALLS))
#define TOTALS ((struct region_entry *)array_start(ARRAY_FUNCTION_TOTALS))

static struct page_functions *buckets[BUCKETS];
static size_t pages_bytes, call_count, total_count;
static uint64_t leapt_at; /* the thread's count of instructions, after its last load of RSP */
static uint32_t leaping_thread;

static struct page_functions *ask_for_page(uint64_t vaddr)
{
    struct page_functions *page =
        (void *)((uint8_t *)array_start(ARRAY_PAGE_FUNCTIONS) + pages_bytes);
    size_t room_bytes = PAGE_FUNCTIONS_MAX * sizeof(*page->functions);
    uint64_t start = (uintptr_t)page->functions;

    array_reserve(ARRAY_PAGE_FUNCTIONS, pages_bytes + sizeof(*page) + room_bytes);
    CONTROL->page = page->vaddr = vaddr;
    CONTROL->range = (struct translator_range){ start, start + room_bytes };
    context_ask_kernel(REQUEST_FUNCTIONS);
    page->count = (CONTROL->range.end - start) / sizeof(*page->functions);
    pages_bytes += sizeof(*page) + page->count * sizeof(*page->functions);
    return page;
}

static const struct page_functions *find_page(uint64_t rip)
{
    uint64_t vaddr = align_down(rip, PAGE_BYTES);
    struct page_functions **bucket = &buckets[vaddr / PAGE_BYTES % BUCKETS], *page = *bucket;

    while (page && page->vaddr != vaddr)
        page = page->next;
    if (!page) {
        page = ask_for_page(vaddr);
        page->next = *bucket;
        *bucket = page;
    }
    return page;
}

static void forget_pages(struct translator_range range)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct page_functions **link = &buckets[i]; *link;)
            if ((*link)->vaddr >= range.start && (*link)->vaddr < range.end)
                *link = (*link)->next;
            else
                link = &(*link)->next;
}

/* A file is mapped by whole pages, so an offset and its address agree within the page. */
static bool starts_at(const struct region_function *function, uint64_t rip)
{
    return function->offset % PAGE_BYTES == rip % PAGE_BYTES;
}

/* MOV RSP, from memory or from any register but RBP, which only ends a frame. */
static bool loads_rsp(const uint8_t *bytes)
{
    if ((bytes[0] & ~(REX_R | REX_X | REX_B)) != (REX | REX_W) ||
        (bytes[1] != OPCODE_LOAD && bytes[1] != OPCODE_STORE))
        return false;

    bool is_register = FIELD_GET(MODRM_MOD, bytes[2]) == MOD_REGISTER;
    unsigned reg = FIELD_GET(MODRM_REG, bytes[2]) + (bytes[0] & REX_R ? 8 : 0);
    unsigned rm = FIELD_GET(MODRM_RM, bytes[2]) + (bytes[0] & REX_B ? 8 : 0);

    if (bytes[1] == OPCODE_LOAD)
        return reg == RSP && !(is_register && rm == RBP);
    return is_register && rm == RSP && reg != RBP;
}

bool functions_is_stop(const struct scanned *item)
{
    const struct page_functions *page = find_page(item->rip);

    for (size_t i = 0; i < page->count; i++)
        if (starts_at(&page->functions[i], item->rip))
            return true;
    return loads_rsp(item->bytes);
}

static bool is_open_here(const struct call *call)
{
    return call->thread == CONTROL->thread_number && !call->is_abandoned;
}

static void read_counts(uint64_t *counts)
{
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        counts[tally] = regions_thread_count(tally);
}

static void add_to_total(const struct call *call)
{
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        TOTALS[call->function].counts[tally] +=
            call->counts_at_stop[tally] - call->counts_at_start[tally];
}

static void open_call(uint32_t function)
{
    uint64_t rsp = context.registers[RSP];
    struct call *place = CALLS + call_count;

    for (struct call *call = CALLS; call < CALLS + call_count; call++) {
        if (call->function != function)
            continue;
        if (is_open_here(call)) {
            /* This is recursion, unless the open call has gone unseen. */
            if (rsp > call->rsp)
                TOTALS[function].flags |= REGION_LOST_TRACK;
            return;
        }
        if (call->is_abandoned && call->rsp == rsp)
            place = call;
    }
    if (place == CALLS + call_count)
        array_reserve(ARRAY_CALLS, ++call_count * sizeof(*place));
    total_count = MAX(total_count, function + 1);
    array_reserve(ARRAY_FUNCTION_TOTALS, total_count * sizeof(*TOTALS));
    TOTALS[function].calls++;
    *place = (struct call){ .thread = CONTROL->thread_number,
                            .function = function,
                            .rsp = rsp,
                            .return_rip = bytes_number((const void *)rsp, WORD_BYTES) };
    read_counts(place->counts_at_start);
    for (enum entry entry = ENTRY_RETURN; entry <= ENTRY_INDIRECT; entry++)
        cache_ibl_table(entry)[place->return_rip % IBL_SLOTS] = cache.empty_slots[entry];
}

static bool has_returned(const struct call *call)
{
    return CONTROL->rip == call->return_rip && context.registers[RSP] > call->rsp;
}

/* Whether the thread has loaded RSP within so many instructions. */
static bool has_leapt(uint64_t instructions)
{
    return leapt_at && leaping_thread == CONTROL->thread_number &&
           regions_thread_count(TALLY_INSTRUCTIONS) - leapt_at < instructions;
}

static void close_calls(void)
{
    for (size_t i = call_count; i-- > 0;) {
        struct call *call = &CALLS[i];

        if (!is_open_here(call) || context.registers[RSP] <= call->rsp)
            continue;
        if (!has_returned(call) && !has_leapt(LEAP_INSTRUCTIONS))
            continue;
        read_counts(call->counts_at_stop);
        add_to_total(call);
        if (has_returned(call))
            *call = CALLS[--call_count];
        else
            call->is_abandoned = true;
    }
}

void functions_arrive(void)
{
    const struct page_functions *page = find_page(CONTROL->rip);

    close_calls();
    for (size_t i = 0; i < page->count; i++)
        if (starts_at(&page->functions[i], CONTROL->rip))
            open_call(page->functions[i].number);
}

void functions_before_single(const struct block *block)
{
    if (!call_count || block->size_bytes < MOV_MIN_BYTES || !loads_rsp((const uint8_t *)block->rip))
        return;
    leaping_thread = CONTROL->thread_number;
    leapt_at = regions_thread_count(TALLY_INSTRUCTIONS) + 1;
}

bool functions_need_step(void)
{
    return has_leapt(LEAP_INSTRUCTIONS - 1);
}

bool functions_claim_target(void)
{
    const struct call *abandoned = NULL;
    bool is_claimed = false;

    for (const struct call *call = CALLS; call < CALLS + call_count; call++) {
        if (call->return_rip != CONTROL->rip)
            continue;
        if (is_open_here(call))
            return true;
        if (call->is_abandoned)
            abandoned = call;
        is_claimed = true;
    }

    /* An exception's handler may well start just after the call. */
    if (abandoned && !has_leapt(LANDING_INSTRUCTIONS))
        TOTALS[abandoned->function].flags |= REGION_LOST_TRACK;
    return is_claimed;
}

void functions_enter(void)
{
    for (size_t i = 0; i < CONTROL->change_count; i++)
        forget_pages(CONTROL->changes[i]);
}

/* Any stop may be the thread's last. */
void functions_stop(void)
{
    close_calls();
    for (struct call *call = CALLS; call < CALLS + call_count; call++)
        if (is_open_here(call)) {
            read_counts(call->counts_at_stop);
            call->is_overrun = context.registers[RSP] > call->rsp;
        }
}

void functions_finish(void)
{
    for (const struct call *call = CALLS; call < CALLS + call_count; call++) {
        if (call->is_abandoned)
            continue;
        add_to_total(call);
        if (call->is_overrun)
            TOTALS[call->function].flags |= REGION_LOST_TRACK;
    }
    for (uint32_t number = 0; number < total_count; number++) {
        TOTALS[number].kind = REGION_FUNCTION;
        TOTALS[number].number = number;
        if (TOTALS[number].calls)
            regions_put(&TOTALS[number], NULL);
    }
}
