/* Follows direct branches through a page. */
#include "user/translator/scan.h"

#include "lib/bytes.h"
#include "user/translator/functions.h"
#include "user/translator/valgrind.h"
#include "user/translator/weigh.h"

static bool has(const uint64_t *bits, size_t offset)
{
    return bits[offset / 64] & BIT(offset % 64);
}

static void add(uint64_t *bits, size_t offset)
{
    bits[offset / 64] |= BIT(offset % 64);
}

bool scanned_read(struct scanned *item, uint64_t rip)
{
    size_t left_bytes = PAGE_BYTES - rip % PAGE_BYTES;

    item->rip = rip;

    /* Near its page's end, the next page is read only if the instruction goes on there. */
    if (left_bytes < sizeof(item->bytes)) {
        bytes_clear(item->bytes, sizeof(item->bytes));
        bytes_copy(item->bytes, (const void *)rip, left_bytes);
        x86_decode(&item->insn, item->bytes);
        if (item->insn.length <= left_bytes)
            return true;
        if (!cache_page(rip + left_bytes))
            return false;
    }
    __builtin_memcpy(item->bytes, (const void *)rip, sizeof(item->bytes));
    x86_decode(&item->insn, item->bytes);
    return true;
}

/* For an instruction that ends in the next page. Returns false if it cannot join the fragment. */
static bool straddle(struct scan *scan)
{
    struct page *next = cache_page(scan->page->vaddr + PAGE_BYTES);

    /* Only a fragment of its own checks its bytes for the other page's sake. */
    if (next->changeable && !scan->changeable && scan->count)
        return false;
    scan->changeable |= next->changeable;
    next->straddled = true;
    return true;
}

static struct scanned *fetch(struct scan *scan, size_t offset)
{
    struct scanned *item = &scan->items[scan->count];

    if (!scanned_read(item, scan->page->vaddr + offset))
        return NULL;
    if (offset + item->insn.length > PAGE_BYTES && !straddle(scan))
        return NULL;
    if ((item->insn.flow == X86_FLOW_RDTSC || item->insn.flow == X86_FLOW_RDTSCP) &&
        !CONTROL->virtual_tsc)
        item->insn.flow = X86_FLOW_NEXT;
    if (CONTROL->answers_valgrind && valgrind_is_request(item))
        item->insn.flow = FLOW_CLIENT_REQUEST;
    if (CONTROL->watches_functions && !scan->is_single && functions_is_stop(item))
        return NULL;
    item->target = scanned_end(item) + item->insn.displacement;
    item->shared_call = 0;
    if (CONTROL->modelled)
        weigh_instruction(item);
    add(scan->decoded, offset);
    scan->places[offset] = scan->count++;
    return item;
}

static bool is_translated(const struct scan *scan, uint64_t rip)
{
    return cache_find_in(scan->page, rip, ENTRY_PLAIN);
}

static void add_label(struct scan *scan, uint64_t rip)
{
    if (rip < scan->items[0].rip || rip >= scan->page->vaddr + PAGE_BYTES)
        return;
    add(scan->labels, rip % PAGE_BYTES);
    if (!is_translated(scan, rip))
        add(scan->wanted, rip % PAGE_BYTES);
}

/*
 * The CPU predicts a return to the CALL that ran, but the table holds one prologue for an address.
 * So a CALL is written once, and a later fragment that has it too jumps to that code.
 */
static uint32_t find_call(const struct scan *scan, const struct scanned *item)
{
    const struct block *after = cache_find_in(scan->page, scanned_end(item), ENTRY_RETURN);

    return after && after->last_length == item->insn.length && !scan->changeable ? after->call : 0;
}

/* Returns whether the next instruction belongs in the fragment. */
static bool follow(struct scan *scan, struct scanned *item)
{
    switch (item->insn.flow) {
    case X86_FLOW_NEXT:
        return true;
    case X86_FLOW_CONDITIONAL:
    case X86_FLOW_LOOP:
        add_label(scan, item->target);
        return !is_translated(scan, scanned_end(item));
    case X86_FLOW_JUMP:
        add_label(scan, item->target);
        return false;
    case X86_FLOW_CALL:
    case X86_FLOW_INDIRECT_CALL:
        item->shared_call = find_call(scan, item);
        return !item->shared_call;
    default:
        return false;
    }
}

/* Takes the lowest. Returns PAGE_BYTES if there is none. */
static size_t take_wanted(struct scan *scan)
{
    for (size_t word = scan->items[0].rip % PAGE_BYTES / 64; word < SCAN_WORDS; word++) {
        uint64_t bits = scan->wanted[word] & ~scan->decoded[word];

        if (bits) {
            scan->wanted[word] = bits & (bits - 1);
            return word * 64 + __builtin_ctzll(bits);
        }
    }
    return PAGE_BYTES;
}

bool scan_fragment(struct scan *scan, uint64_t rip, size_t count_max)
{
    scan->page = cache_page(rip);
    if (!scan->page)
        return false;
    scan->changeable = scan->page->changeable;
    scan->is_single = count_max == 1;
    scan->count = 0;
    bytes_clear(scan->wanted, offsetof(struct scan, places) - offsetof(struct scan, wanted));
    for (size_t offset = rip % PAGE_BYTES; offset < PAGE_BYTES && scan->count < count_max;) {
        struct scanned *item = fetch(scan, offset);

        offset = item && follow(scan, item) ? offset + item->insn.length : PAGE_BYTES;
        if (offset >= PAGE_BYTES || has(scan->decoded, offset))
            offset = take_wanted(scan);
    }
    for (size_t word = rip % PAGE_BYTES / 64, done = 0; done < scan->count; word++)
        for (uint64_t bits = scan->decoded[word]; bits; bits &= bits - 1)
            scan->in_order[done++] = &scan->items[scan->places[word * 64 + __builtin_ctzll(bits)]];
    return scan->count;
}

struct scanned *scan_label(struct scan *scan, uint64_t rip)
{
    uint64_t offset = rip - scan->page->vaddr;

    return offset < PAGE_BYTES && has(scan->labels, offset) && has(scan->decoded, offset)
               ? &scan->items[scan->places[offset]]
               : NULL;
}
