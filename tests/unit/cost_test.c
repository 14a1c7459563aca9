/* Chains of latency round a loop, and the branch predictor. */
#include "lib/model/cost.h"

#include <string.h>

#include "lib/model/model.h"
#include "tests/unit/test.h"

#define WEIGHT_NAME(kind, weight, latency)                                                         \
    WEIGHT_OF_##kind = (weight), LATENCY_OF_##kind = (latency),
enum {
    INSTRUCTION_WEIGHTS(WEIGHT_NAME)
};

#define STALL_OF(text) stall_of(text, sizeof(text) - 1)

/* Of those instructions, and then `jnz` to the first. */
static unsigned stall_of(const char *bytes, size_t size_bytes)
{
    uint8_t body[COST_LOOP_MAX_BYTES + X86_DECODE_READ_BYTES] = { 0 };

    memcpy(body, bytes, size_bytes);
    body[size_bytes] = 0x75;
    body[size_bytes + 1] = -(size_bytes + 2);
    return cost_of_loop_stall(body, size_bytes + 2);
}

TEST(a_chain_of_multiplications_takes_their_latencies)
{
    /* imul rax, rbx; imul rax, rbx */
    assert_int_equal(STALL_OF("\x48\x0f\xaf\xc3\x48\x0f\xaf\xc3"),
                     2 * LATENCY_OF_MULTIPLY - 2 * WEIGHT_OF_MULTIPLY - WEIGHT_OF_BRANCH);
}

TEST(a_chain_that_each_iteration_starts_afresh_overlaps_the_next)
{
    /* xor eax, eax; imul rax, rbx; imul rax, rbx */
    assert_int_equal(STALL_OF("\x31\xc0\x48\x0f\xaf\xc3\x48\x0f\xaf\xc3"), 0);
}

TEST(following_a_list_takes_the_latency_of_a_load)
{
    /* mov rax, [rax] */
    assert_int_equal(STALL_OF("\x48\x8b\x00"), LATENCY_LOAD + LATENCY_OF_MOVE - WEIGHT_OF_MOVE -
                                                   WEIGHT_LOAD - WEIGHT_OF_BRANCH);
}

TEST(a_chain_goes_through_a_variable_in_memory)
{
    /* divsd xmm0, xmm1 between a load from [rbp - 8] and a store to there, or to [rbp - 16] */
    assert_true(STALL_OF("\xf2\x0f\x10\x45\xf8\xf2\x0f\x5e\xc1\xf2\x0f\x11\x45\xf8") > 0);
    assert_int_equal(STALL_OF("\xf2\x0f\x10\x45\xf8\xf2\x0f\x5e\xc1\xf2\x0f\x11\x45\xf0"), 0);
}

TEST(a_loop_with_a_call_has_no_known_chain)
{
    assert_int_equal(STALL_OF("\x48\x8b\x00\xe8\0\0\0\0"), 0);
}

TEST(a_cycle_of_indirect_targets_is_learnt)
{
    static struct predictor predictor;
    unsigned misses = 0;

    for (unsigned i = 0; i < 700; i++)
        misses += predictor_indirect(&predictor, 0x401000, 0x402000 + i % 7 * 48) && i >= 70;
    assert_int_equal(misses, 0);
}

/* Forty branches, each with a period of its own, which compete for counters. */
static unsigned mispredicts_at(uint64_t vaddr)
{
    static struct predictor predictor;
    unsigned misses = 0;

    predictor = (struct predictor){ 0 };
    for (unsigned round = 0; round < 2000; round++)
        for (uint64_t i = 0; i < 40; i++)
            misses += predictor_conditional(&predictor, vaddr + 7 * i, round % (i + 2) <= i / 2);
    return misses;
}

TEST(moved_code_is_mispredicted_as_before)
{
    unsigned before = mispredicts_at(0x401000);

    assert_true(before > 0);
    for (uint64_t distance = 1; distance < MIB; distance = distance * 3 + 2)
        assert_int_equal(mispredicts_at(0x401000 + distance), before);
}

TEST(the_models_caches_fit_its_memory)
{
    const struct cache_shape data[CACHE_LEVELS] = MODEL_DATA_CACHES;
    const struct cache_shape code[CACHE_LEVELS] = MODEL_CODE_CACHES;
    size_t data_lines = 0, code_lines = 0;

    /* Under LRU a line takes a word. */
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        data_lines += cache_shape_lines(data[i]);
        code_lines += cache_shape_lines(code[i]);
    }
    assert_true(data_lines * sizeof(uint64_t) <= MODEL_DATA_MEMORY_BYTES);
    assert_true(code_lines * sizeof(uint64_t) <= MODEL_CODE_MEMORY_BYTES);
}
