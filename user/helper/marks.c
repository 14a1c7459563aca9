/*
 * Region marks. Counting is "paused" by reading the counters, so the bookkeeping here is in no
 * region. It is in the program's total, so it takes no branch that depends on a count.
 */
#include "lib/bytes.h"
#include "user/helper/helper.h"

#define DATA ((struct helper_data *)HELPER_DATA_VADDR)

#define CALIBRATION_ROUNDS 32

void helper_prepare(void);
void helper_calibrate(void);

static uint64_t within_width(size_t i, uint64_t difference)
{
    return difference & UINT64_MAX >> (64 - DATA->abi.counters[i].width_bits);
}

static uint64_t last_interval(size_t i)
{
    return within_width(i, DATA->paused[i] - DATA->resumed[i]);
}

static void advance(void)
{
    DATA->now.intervals++;
    DATA->now.overcount = DATA->overcount;
    for (size_t i = 0; i < DATA->read_count; i++)
        DATA->now.counts[i] += last_interval(i);
}

/* A region's tally is the sum of the tallies at its ends, less those at its beginnings. */
static void add_now(struct helper_tally *tally, uint64_t sign)
{
    tally->intervals += sign * DATA->now.intervals;
    tally->overcount.instructions += sign * DATA->now.overcount.instructions;
    tally->overcount.branches += sign * DATA->now.overcount.branches;
    for (size_t i = 0; i < DATA->read_count; i++)
        tally->counts[i] += sign * DATA->now.counts[i];
}

static struct helper_region *find_region(const char *name)
{
    size_t size_bytes = string_length(name) + 1;

    for (size_t i = 0; i < DATA->region_count; i++)
        if (string_equal(DATA->regions[i].name, name))
            return &DATA->regions[i];
    if (size_bytes > RINGSIDE_NAME_BYTES || DATA->region_count == RINGSIDE_REGIONS_MAX) {
        DATA->misuse |= size_bytes > RINGSIDE_NAME_BYTES ? MARKS_LONG_NAME : MARKS_TOO_MANY;
        return NULL;
    }

    struct helper_region *region = &DATA->regions[DATA->region_count++];

    bytes_clear(region, sizeof(*region));
    bytes_copy(region->name, name, size_bytes);
    return region;
}

static void begin(const char *name)
{
    struct helper_region *region = find_region(name);

    advance();
    if (region && region->depth++ == 0)
        add_now(&region->tally, UINT64_MAX);
}

static void end(const char *name, uint64_t items)
{
    struct helper_region *region = find_region(name);

    advance();
    if (region && !region->depth)
        DATA->misuse |= MARKS_UNOPENED;
    if (!region || !region->depth)
        return;
    region->calls++;
    region->items += items;
    if (--region->depth == 0)
        add_now(&region->tally, 1);
}

static uint8_t *emit(uint8_t *code, uint64_t bytes, size_t size_bytes)
{
    bytes_copy(code, &bytes, size_bytes);
    return code + size_bytes;
}

/* Instructions, as little-endian numbers. */
#define LFENCE         0xe8ae0f, 3
#define RDPMC          0x330f, 2
#define RDTSC          0x310f, 2
#define RET            0xc3, 1
#define MOV_ECX(value) 0xb9 | (uint64_t)(value) << 8, 5
#define STORE_EAX      0x0589
#define STORE_EDX      0x1589
#define STORE_BYTES    6

static uint8_t *emit_store(uint8_t *code, uint16_t opcode, const uint32_t *to)
{
    uint32_t displacement = (uintptr_t)to - (uintptr_t)(code + STORE_BYTES);

    return emit(code, opcode | (uint64_t)displacement << 16, STORE_BYTES);
}

/* Straight-line code that stores every counter in `values`: five instructions for each. */
static void (*generate_reads(uint8_t *code, const uint64_t *values))(void)
{
    uint8_t *next = emit(code, LFENCE);

    for (size_t i = 0; i < DATA->read_count; i++) {
        uint32_t index = DATA->abi.counters[i].rdpmc_index;

        next = emit(next, MOV_ECX(index));
        next = index == RINGSIDE_INDEX_TSC ? emit(next, RDTSC) : emit(next, RDPMC);
        next = emit(next, LFENCE);
        next = emit_store(next, STORE_EAX, (const uint32_t *)&values[i]);
        next = emit_store(next, STORE_EDX, (const uint32_t *)&values[i] + 1);
    }
    emit(next, RET);
    return (void (*)(void))code;
}

void helper_prepare(void)
{
    uint8_t *stubs = (uint8_t *)HELPER_STUBS_VADDR;

    DATA->abi.marks = (struct ringside_marks){
        .pause = generate_reads(stubs, DATA->paused),
        .resume = generate_reads(stubs + PAGE_BYTES / 2, DATA->resumed),
        .begin = begin,
        .end = end,
    };
}

void helper_calibrate(void)
{
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        /* What RINGSIDE_CALL_ runs between two marks that have nothing between them. */
        __asm__ volatile("lea -128(%%rsp), %%rsp; call *%0; lea 128(%%rsp), %%rsp;"
                         "lea -128(%%rsp), %%rsp; call *%1; lea 128(%%rsp), %%rsp"
                         :
                         : "m"(DATA->abi.marks.resume), "m"(DATA->abi.marks.pause)
                         : "rax", "rcx", "rdx", "memory");
        for (size_t i = 0; i < DATA->read_count; i++)
            if (!round || last_interval(i) < DATA->mark_cost[i])
                DATA->mark_cost[i] = last_interval(i);
    }
}
