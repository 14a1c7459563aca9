/* Finds, chains and drops blocks. */
#include "user/translator/cache.h"

#include "lib/bytes.h"
#include "user/translator/emit.h"

#define DIRECTORY_BUCKETS 4096
#define DEAD_BYTES_MIN    (16 * MIB)

struct cache cache;

static struct {
    uint32_t pages[DIRECTORY_BUCKETS];
    uint32_t last_block;
    uint32_t last_in_chunk[ARENA_END_OFFSET / ARENA_CHUNK_BYTES];
    size_t dead_bytes;
} directory;

/* Returns the entry for a table. A block that turns out to be the wrong one enters after it. */
static uint64_t write_miss_stub(enum entry entry)
{
    struct cursor *code = STUBS;
    uint8_t *start = emit_start(code, sizeof(uint64_t));

    emit_constant(code, R10, 0);
    cache.miss_stubs[entry] = arena_offset(code->next);
    emit_exit_stub(code, CAUSE_IBL_MISS + entry * CAUSE_COUNT);
    emit_finish(code, start);
    return (uintptr_t)start;
}

void cache_flush(void)
{
    arena_reset();
    bytes_clear(directory.pages, sizeof(directory.pages));
    directory.last_block = 0;
    directory.dead_bytes = 0;
    cache = (struct cache){ .generation = cache.generation + 1 };
    arena_reserve(STUBS, ARENA_CHUNK_BYTES);
    for (enum entry entry = ENTRY_RETURN; entry <= ENTRY_INDIRECT; entry++) {
        uint64_t miss = write_miss_stub(entry), *table = cache_ibl_table(entry);

#pragma GCC unroll 16
        for (size_t i = 0; i < IBL_SLOTS; i++)
            table[i] = miss;
        cache.empty_slots[entry] = miss;
    }
}

bool cache_is_wasteful(void)
{
    return directory.dead_bytes > MAX(DEAD_BYTES_MIN, arena_used_bytes() / 2);
}

static uint32_t *page_bucket(uint64_t vaddr)
{
    return &directory.pages[vaddr / PAGE_BYTES % DIRECTORY_BUCKETS];
}

static struct page *find_page(uint64_t vaddr)
{
    for (uint32_t at = *page_bucket(vaddr); at;) {
        struct page *page = arena_at(at);

        if (page->vaddr == align_down(vaddr, PAGE_BYTES))
            return page;
        at = page->next_in_bucket;
    }
    return NULL;
}

static struct page *add_page(uint64_t vaddr)
{
    struct page *page = arena_take(&cache.records, sizeof(*page));

    *page = (struct page){ .vaddr = vaddr, .next_in_bucket = *page_bucket(vaddr) };
    *page_bucket(vaddr) = arena_offset(page);
    return page;
}

struct page *cache_page(uint64_t vaddr)
{
    struct page *page = find_page(vaddr);

    if (page && page->executable)
        return page;
    CONTROL->range.start = vaddr;
    context_ask_kernel(REQUEST_CODE);
    for (uint64_t at = CONTROL->range.start; at < CONTROL->range.end; at += PAGE_BYTES) {
        page = find_page(at);
        page = page ? page : add_page(at);
        page->executable = true;
        page->changeable = CONTROL->changeable;
    }
    return CONTROL->range.start < CONTROL->range.end ? find_page(vaddr) : NULL;
}

static size_t bucket_of(uint64_t rip)
{
    return (rip ^ rip / PAGE_BUCKETS) % PAGE_BUCKETS;
}

struct block *cache_find_in(const struct page *page, uint64_t rip, enum entry entry)
{
    for (uint32_t at = page->buckets[bucket_of(rip)]; at;) {
        struct block *block = arena_at(at);

        if (block->rip == rip && block->entry == entry)
            return block;
        at = block->next_in_bucket;
    }
    return NULL;
}

struct block *cache_find(uint64_t rip, enum entry entry)
{
    const struct page *page = find_page(rip);

    return page ? cache_find_in(page, rip, entry) : NULL;
}

void cache_add(struct page *page, struct block *block)
{
    block->next_in_bucket = page->buckets[bucket_of(block->rip)];
    page->buckets[bucket_of(block->rip)] = arena_offset(block);
}

void cache_index_code(struct block *block)
{
    block->previous = directory.last_block;
    directory.last_block = arena_offset(block);
    directory.last_in_chunk[block->code / ARENA_CHUNK_BYTES] = directory.last_block;
    directory.last_in_chunk[arena_offset(cache.code.next) / ARENA_CHUNK_BYTES] =
        directory.last_block;
}

const struct block *cache_block_of_code(uint32_t code)
{
    const struct block *block = arena_at(directory.last_in_chunk[code / ARENA_CHUNK_BYTES]);

    while (block->code > code)
        block = arena_at(block->previous);
    return block;
}

void cache_add_incoming(struct exit *exit, struct block *block)
{
    exit->next = block->incoming;
    block->incoming = arena_offset(exit);
}

void cache_chain(struct exit *exit, struct block *block)
{
    emit_repatch(arena_at(exit->site), arena_at(block->code));
    cache_add_incoming(exit, block);
}

static void drop_block(const struct block *block)
{
    for (uint32_t at = block->incoming; at;) {
        const struct exit *exit = arena_at(at);

        emit_repatch(arena_at(exit->site), arena_at(exit->stub));
        at = exit->next;
    }
    if (block->entry <= ENTRY_INDIRECT)
        cache_ibl_table(block->entry)[block->rip % IBL_SLOTS] = cache.empty_slots[block->entry];
}

static void drop_blocks(struct page *page)
{
    for (size_t i = 0; page->cost_bytes && i < PAGE_BUCKETS; i++)
        while (page->buckets[i]) {
            const struct block *block = arena_at(page->buckets[i]);

            drop_block(block);
            page->buckets[i] = block->next_in_bucket;
        }
    directory.dead_bytes += page->cost_bytes;
    page->cost_bytes = 0;
}

void cache_drop(uint64_t vaddr)
{
    drop_blocks(find_page(vaddr));
}

static void forget_page(struct page *page)
{
    if (page->straddled)
        cache_drop(page->vaddr - PAGE_BYTES);
    drop_blocks(page);
    page->executable = page->straddled = false;
}

void cache_forget(struct translator_range range)
{
    uint64_t page_count = MIN((range.end - range.start) / PAGE_BYTES, DIRECTORY_BUCKETS);

    for (uint64_t i = 0; i < page_count; i++)
        for (uint32_t at = *page_bucket(range.start + i * PAGE_BYTES); at;) {
            struct page *page = arena_at(at);

            if (page->vaddr >= range.start && page->vaddr < range.end)
                forget_page(page);
            at = page->next_in_bucket;
        }
}
