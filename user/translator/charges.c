/* A hash table with open addressing. It is drained, and made larger, when it is half full. */
#include "user/translator/charges.h"

#include "user/translator/array.h"
#include "user/translator/call_tree.h"

#define SLOTS_MIN BIT(12)
#define SLOTS_MAX BIT(21)

/* A key is never 0, since no charge is for MODEL_INSTRUCTION. */
#define KEY_SIGNAL      BITS(4, 0)
#define KEY_INSTRUCTION BITS(10, 5)
#define KEY_INDEX       BITS(37, 11)
#define KEY_FRAME       BITS(63, 38)

struct charge {
    uint64_t key;
    int64_t count, cycles;
};

#define CHARGES ((struct charge *)array_start(ARRAY_CHARGES))

static size_t slot_count, used_count;

static void put(const struct charge *charge)
{
    enum model_signal signal = FIELD_GET(KEY_SIGNAL, charge->key);
    uint32_t frame = FIELD_GET(KEY_FRAME, charge->key);
    uint32_t block = stream_block_number(FIELD_GET(KEY_INDEX, charge->key));

    STREAM_PUT(PROFILE_CHARGE, frame ? call_tree_number(frame) : 0, block,
               FIELD_GET(KEY_INSTRUCTION, charge->key), signal, charge->count,
               model_part_of(signal), charge->cycles);
}

void charges_drain(void)
{
    for (struct charge *charge = CHARGES; used_count; charge++)
        if (charge->key) {
            put(charge);
            *charge = (struct charge){ 0 };
            used_count--;
        }
}

static void make_room(void)
{
    charges_drain();
    slot_count = MIN(MAX(4 * slot_count, SLOTS_MIN), SLOTS_MAX);
    array_reserve(ARRAY_CHARGES, slot_count * sizeof(struct charge));
}

void charges_add(struct site site, enum model_signal signal, int64_t count, unsigned cycles)
{
    uint64_t key = FIELD_PREP(KEY_SIGNAL, signal) | FIELD_PREP(KEY_INSTRUCTION, site.instruction) |
                   FIELD_PREP(KEY_INDEX, site.index) | FIELD_PREP(KEY_FRAME, site.frame);

    if (stream_is_muted())
        return;
    if (2 * used_count >= slot_count)
        make_room();

    size_t slot = key * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctzll(slot_count));

    while (CHARGES[slot].key != key && CHARGES[slot].key)
        slot = (slot + 1) & (slot_count - 1);
    used_count += !CHARGES[slot].key;
    CHARGES[slot].key = key;
    CHARGES[slot].count += count;
    CHARGES[slot].cycles += cycles;
}
