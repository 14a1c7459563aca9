/* A bit for each page, in chunks of the address space that a hash table finds. */
#include "user/translator/pages.h"

#include "user/helper/helper.h"
#include "user/translator/array.h"

#define GROUP_PAGES  16
#define GROUP_BYTES  (GROUP_PAGES * PAGE_BYTES)
#define CHUNK_GROUPS 2048
#define CHUNK_BYTES  (CHUNK_GROUPS * GROUP_BYTES)
#define BUCKETS      256

struct chunk {
    uint64_t number;
    struct chunk *next;
    uint16_t touched[CHUNK_GROUPS];
    bool of_file[CHUNK_GROUPS];
};

static struct chunk *buckets[BUCKETS];
static size_t chunk_count;

static struct chunk **bucket_of(uint64_t number)
{
    return &buckets[(number ^ number / BUCKETS) % BUCKETS];
}

static inline struct chunk *find_chunk(uint64_t vaddr)
{
    struct chunk *chunk = *bucket_of(vaddr / CHUNK_BYTES);

    while (chunk && chunk->number != vaddr / CHUNK_BYTES)
        chunk = chunk->next;
    return chunk;
}

static struct chunk *add_chunk(uint64_t vaddr)
{
    struct chunk *chunk = (struct chunk *)array_start(ARRAY_PAGES) + chunk_count++;

    array_reserve(ARRAY_PAGES, chunk_count * sizeof(*chunk));
    chunk->number = vaddr / CHUNK_BYTES;
    chunk->next = *bucket_of(chunk->number);
    *bucket_of(chunk->number) = chunk;
    return chunk;
}

static size_t group_of(uint64_t vaddr)
{
    return vaddr / GROUP_BYTES % CHUNK_GROUPS;
}

static uint16_t bit_of(uint64_t vaddr)
{
    return BIT(vaddr / PAGE_BYTES % GROUP_PAGES);
}

bool pages_touch(uint64_t vaddr)
{
    struct chunk *chunk = find_chunk(vaddr);
    size_t group = group_of(vaddr);

    if (!chunk)
        chunk = add_chunk(vaddr);
    if (chunk->touched[group] & bit_of(vaddr))
        return false;
    chunk->touched[group] |= chunk->of_file[group] ? UINT16_MAX : bit_of(vaddr);
    return vaddr < HELPER_CODE_VADDR;
}

void pages_renew(uint64_t vaddr, uint64_t size_bytes, bool of_file)
{
    uint64_t end = align_up(vaddr + size_bytes, PAGE_BYTES);

    for (uint64_t at = align_up(vaddr, PAGE_BYTES); at < end;) {
        struct chunk *chunk = find_chunk(at);
        bool is_whole_group = at % GROUP_BYTES == 0 && end - at >= GROUP_BYTES;

        /* A program may reserve terabytes, and touch next to none of it. */
        if (!chunk && !of_file) {
            at = align_down(at, CHUNK_BYTES) + CHUNK_BYTES;
            continue;
        }
        if (!chunk)
            chunk = add_chunk(at);
        chunk->touched[group_of(at)] &= is_whole_group ? 0 : ~bit_of(at);
        chunk->of_file[group_of(at)] = of_file && is_whole_group;
        at += is_whole_group ? GROUP_BYTES : PAGE_BYTES;
    }
}

void pages_move(uint64_t to_vaddr, uint64_t from_vaddr, uint64_t size_bytes)
{
    for (uint64_t done = 0; done < size_bytes; done += PAGE_BYTES) {
        uint64_t at = from_vaddr + done;
        const struct chunk *chunk = find_chunk(at);

        if (chunk && chunk->touched[group_of(at)] & bit_of(at))
            pages_touch(to_vaddr + done);
    }
}
