/*
 * Blocks and frames are dated by how much had been written to the perf maps. Most runtimes write a
 * line before its code runs, and the date then finds that line. Java writes all as it exits. So at
 * each new line, the code that ran there earlier is compared with what is there now.
 */
#include "user/translator/generated.h"

#include "user/translator/array.h"
#include "user/translator/call_tree.h"
#include "user/translator/emit.h"

#define FNV_PRIME 16777619

/* A shorter block, such as a lone RET, may be found again in other code by chance. */
#define TELLING_BYTES 4

/* Java patches the operands of these three in code that stays the same function. */
static size_t lasting_bytes(const uint8_t *code, size_t length)
{
    bool is_call_or_jump = length == 5 && (code[0] == 0xe8 || code[0] == 0xe9);
    bool is_movabs = length == 10 && (code[1] & 0xf8) == 0xb8;

    if (is_call_or_jump)
        return 1;
    return is_movabs ? 2 : length;
}

uint32_t generated_checksum(const struct profiled *block, const uint8_t *code)
{
    const uint32_t *lengths = (uint32_t *)array_start(ARRAY_LENGTHS) + block->lengths_at;
    uint32_t sum = 1;

    for (size_t i = 0; i < block->count; code += lengths[i++] & PROFILE_LENGTH)
        for (size_t at = 0; at < lasting_bytes(code, lengths[i] & PROFILE_LENGTH); at++)
            sum = (sum ^ code[at]) * FNV_PRIME;
    return sum;
}

static bool is_still_there(const struct profiled *block)
{
    bool is_first = block == array_start(ARRAY_BLOCKS);

    if (block->size_bytes < TELLING_BYTES && !is_first && block[-1].is_overwritten &&
        block[-1].rip + block[-1].size_bytes == block->rip)
        return false;
    return arena_reserve(&cache.records, SCAN_RECORDS_BYTES) && cache_page(block->rip) &&
           cache_page(block->rip + block->size_bytes - 1) &&
           generated_checksum(block, (const uint8_t *)block->rip) == block->checksum;
}

void generated_follow_perf_map(void)
{
    struct translator_range named = CONTROL->named;
    struct profiled *block = array_start(ARRAY_BLOCKS), *end = block + stream_block_count();
    bool has_translated = false;

    for (; named.end && block < end; block++) {
        if (block->rip >= named.end || block->rip + block->size_bytes <= named.start)
            continue;
        has_translated = true;
        if (!block->is_overwritten && !is_still_there(block)) {
            block->is_overwritten = true;
            STREAM_PUT(PROFILE_OVERWRITTEN, block->rip, block->size_bytes, stream_date());
        }
    }

    /* A new function may begin with the same bytes as the old, so no block would notice. */
    if (has_translated) {
        cache_forget((struct translator_range){ align_down(named.start, PAGE_BYTES),
                                                align_up(named.end, PAGE_BYTES) });
        if (CONTROL->follows_calls)
            call_tree_forget(named.start, named.end);
    }
    CONTROL->named = (struct translator_range){ 0 };
    stream_set_date(CONTROL->perf_map_bytes);
}
