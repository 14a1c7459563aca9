/* Most blocks never run, so each is described only when it has. */
#include "user/translator/stream.h"

#include "abi/record.h"
#include "user/translator/array.h"
#include "user/translator/emit.h"
#include "user/translator/generated.h"

#define OUTPUT_BYTES (256 * KIB)
#define ENTRY_BYTES                                                                                \
    (16 * VARINT_MAX_BYTES + 4 * BLOCK_INSTRUCTIONS_MAX) /* the most, with a heading */

static struct {
    size_t size_bytes;
    bool has_flushed;
    uint64_t interval, last_rip;
    uint32_t block_count, described_count, length_count;
    uint32_t date, written_date;
    uint32_t later_space; /* 0 while it is the image's first */
} stream;

static void put_number(int64_t number)
{
    stream.size_bytes +=
        record_put_varint((uint8_t *)array_start(ARRAY_OUTPUT) + stream.size_bytes, number);
}

void stream_flush(void)
{
    if (!stream.size_bytes)
        return;
    CONTROL->range.start = (uintptr_t)array_start(ARRAY_OUTPUT);
    CONTROL->range.end = CONTROL->range.start + stream.size_bytes;
    context_ask_kernel(REQUEST_OUTPUT);
    stream.size_bytes = 0;
    stream.has_flushed = true;
}

/* Other spaces' pieces may come between this one's, so each starts afresh. */
static void make_room(void)
{
    if (stream.size_bytes > OUTPUT_BYTES - ENTRY_BYTES)
        stream_flush();
    array_reserve(ARRAY_OUTPUT, stream.size_bytes + ENTRY_BYTES);
    if (stream.size_bytes)
        return;
    put_number(PROFILE_IMAGE);
    put_number(CONTROL->image);
    put_number(!stream.has_flushed);
    put_number(PROFILE_INTERVAL);
    put_number((int64_t)stream.interval);
    stream.last_rip = 0;
}

void stream_put(const int64_t *numbers, size_t count)
{
    make_room();
    for (size_t i = 0; i < count; i++)
        put_number(numbers[i]);
}

void stream_set_interval(uint64_t interval)
{
    stream.interval = interval;
    STREAM_PUT(PROFILE_INTERVAL, interval);
}

void stream_set_space(uint32_t space)
{
    stream.later_space = space;
    STREAM_PUT(PROFILE_SPACE, space);
}

uint32_t stream_space(void)
{
    return stream.later_space ? stream.later_space : CONTROL->image;
}

void stream_set_date(uint32_t date)
{
    stream.date = date;
}

uint32_t stream_date(void)
{
    return stream.date;
}

static void put_date(uint32_t date)
{
    if (date != stream.written_date)
        STREAM_PUT(PROFILE_DATE, date);
    stream.written_date = date;
}

void stream_put_frame(enum profile_frame_kind kind, uint32_t parent, uint64_t site, uint64_t target)
{
    put_date(stream.date);
    STREAM_PUT(PROFILE_FRAME, kind, parent, site, target);
}

/* A 64-bit MOV to RSP, but for that from RBP which ends a function's frame. */
static bool loads_rsp(const struct scanned *item)
{
    const struct x86_instruction *insn = &item->insn;
    uint8_t modrm = item->bytes[insn->modrm_at];
    unsigned reg = (modrm >> 3 & 7) | (insn->rex & REX_R ? 8 : 0);
    unsigned other = (modrm & 7) | (insn->rex & REX_B ? 8 : 0);
    bool has_two_registers = modrm >> 6 == 3;

    if (insn->map != X86_MAP_ONE_BYTE || insn->vex || !(insn->rex & REX_W))
        return false;
    if (insn->opcode == OPCODE_LOAD)
        return reg == RSP && !(has_two_registers && other == RBP);
    return insn->opcode == OPCODE_STORE && has_two_registers && other == RSP && reg != RBP;
}

static uint32_t flags_of(const struct scanned *item)
{
    uint32_t flags = item->insn.length | (item->insn.traits & X86_IS_BRANCH ? PROFILE_BRANCH : 0) |
                     (item->insn.traits & X86_IS_CONDITIONAL ? PROFILE_CONDITIONAL : 0);

    if (!CONTROL->modelled)
        return flags;
    return flags | FIELD_PREP(PROFILE_LOADS, x86_load_count(&item->effects)) |
           FIELD_PREP(PROFILE_STORES, x86_store_count(&item->effects)) |
           FIELD_PREP(PROFILE_WEIGHT, item->weight);
}

uint32_t stream_add_block(struct scanned *const *items, size_t count)
{
    struct profiled *block = (struct profiled *)array_start(ARRAY_BLOCKS) + stream.block_count;
    uint32_t *lengths = (uint32_t *)array_start(ARRAY_LENGTHS) + stream.length_count;

    array_reserve(ARRAY_BLOCKS, (stream.block_count + 1) * sizeof(*block));
    array_reserve(ARRAY_LENGTHS, (stream.length_count + count) * sizeof(*lengths));
    *block = (struct profiled){
        .rip = items[0]->rip,
        .lengths_at = stream.length_count,
        .size_bytes = scanned_end(items[count - 1]) - items[0]->rip,
        .date = stream.date,
        .count = count,
        .last_flow = items[count - 1]->insn.flow,
    };
    for (size_t i = 0; i < count; i++)
        lengths[i] = flags_of(items[i]);
    for (size_t i = 0; i < count; i++)
        block->loads_rsp |= loads_rsp(items[i]);
    block->checksum = generated_checksum(block, (const uint8_t *)block->rip);
    stream.length_count += count;
    return stream.block_count++;
}

uint32_t stream_block_count(void)
{
    return stream.block_count;
}

static void describe(struct profiled *block)
{
    const uint32_t *lengths = (uint32_t *)array_start(ARRAY_LENGTHS) + block->lengths_at;

    put_date(block->date);
    make_room();
    put_number(PROFILE_BLOCK);
    put_number((int64_t)(block->rip - stream.last_rip));
    put_number(block->count);
    for (size_t i = 0; i < block->count; i++)
        put_number(lengths[i]);
    stream.last_rip = block->rip;
    block->number = ++stream.described_count;
}

/* That interval holds what is in no benchmark. */
bool stream_is_muted(void)
{
    return CONTROL->answers_valgrind && stream.interval == 0;
}

uint32_t stream_block_number(uint32_t index)
{
    struct profiled *block = (struct profiled *)array_start(ARRAY_BLOCKS) + index;

    if (!block->number)
        describe(block);
    return block->number - 1;
}

void stream_put_executions(uint32_t frame, uint32_t index, unsigned first, int64_t executions)
{
    if (stream_is_muted())
        return;

    uint32_t number = stream_block_number(index);

    if (first)
        STREAM_PUT(PROFILE_PART, frame, number, first, executions);
    else
        STREAM_PUT(PROFILE_RUNS, frame, number, executions);
}
