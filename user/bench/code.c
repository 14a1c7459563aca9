/* A repetition is: init, a read of the counters, late init, copies of the body, another read. */
#include "user/bench/code.h"

#include "abi/request.h"

/* Intel SDM vol. 2A, chapter 2, and each instruction's page. */
enum reg {
    RAX = 0,
    RCX = 1,
    RDX = 2,
    R8 = 8,
    R15 = 15
};

#define REX_W           0x48
#define REX_R           0x04
#define REX_B           0x01
#define OPCODE_ADD      0x01
#define OPCODE_OR       0x09
#define OPCODE_SUB      0x29
#define OPCODE_STORE    0x89
#define OPCODE_LOAD     0x8b
#define OPCODE_MOV_IMM  0xb8
#define OPCODE_JMP      0xe9
#define MODRM_REGISTERS 0xc0
#define MODRM_SIB       0x04
#define SIB_ABSOLUTE    0x25
#define LFENCE          0x0f, 0xae, 0xe8
#define RDTSC           0x0f, 0x31
#define RDPMC           0x0f, 0x33
#define SHL_RDX_32      0x48, 0xc1, 0xe2, 0x20
#define DEC_R15         0x49, 0xff, 0xcf
#define JNZ             0x0f, 0x85

#define DRAIN_SHORT_NOPS      189
#define DRAIN_LONG_NOPS       64
#define DRAIN_ALIGNING_NOPS   3
#define DRAIN_ALIGNMENT_BYTES 32
#define DRAIN_INSTRUCTIONS    (1 + DRAIN_SHORT_NOPS + DRAIN_LONG_NOPS)

#define BEFORE_READ_INSTRUCTIONS 2 /* the load of ECX and a fence */

#define CANARY UINT64_C(0x5a17c3e96d2b8f41)

void code_enter(const uint8_t *entry, const uint64_t *pointers);
void code_leave(void);

/* Generated code keeps nothing in a register that the snippet may use. */
static struct {
    uint64_t saved[RDX + 1];
    struct {
        uint64_t low, high;
    } reads[2][RINGSIDE_COUNTERS_MAX]; /* before and after */
    uint64_t totals[CODE_NO_MEM_COUNTERS];
    uint64_t turns_left;
    uint64_t freeze_cycles;
} state;

struct emitter {
    struct code code;
    uint8_t *at;
    bool no_mem, drains, freezes;
    bool is_check; /* reserved registers get values that show any change */
    uint64_t part_vaddrs[SNIPPET_PARTS];
    uint64_t mark_bytes; /* what a pause or a resume became */
};

static void emit(struct emitter *emitter, const void *bytes, size_t size_bytes)
{
    bytes_copy(emitter->at, bytes, size_bytes);
    emitter->at += size_bytes;
}

#define EMIT(emitter, ...)                                                                         \
    emit(emitter, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void emit_32(struct emitter *emitter, uint32_t value)
{
    emit(emitter, &value, sizeof(value));
}

static void emit_jump_target(struct emitter *emitter, uintptr_t target)
{
    emit_32(emitter, target - (uintptr_t)(emitter->at + sizeof(uint32_t)));
}

static void emit_set(struct emitter *emitter, enum reg reg, uint64_t value)
{
    EMIT(emitter, REX_W | (reg >= R8 ? REX_B : 0), OPCODE_MOV_IMM + reg % R8);
    emit(emitter, &value, sizeof(value));
}

static void emit_memory(struct emitter *emitter, uint8_t opcode, enum reg reg, const uint64_t *word)
{
    EMIT(emitter, REX_W | (reg >= R8 ? REX_R : 0), opcode, reg % R8 << 3 | MODRM_SIB, SIB_ABSOLUTE);
    emit_32(emitter, (uintptr_t)word);
}

/* `from` is below R8. */
static void emit_arithmetic(struct emitter *emitter, uint8_t opcode, enum reg to, enum reg from)
{
    EMIT(emitter, REX_W | (to >= R8 ? REX_B : 0), opcode, MODRM_REGISTERS | from << 3 | to % R8);
}

static void emit_nops(struct emitter *emitter, size_t count, size_t size_bytes)
{
    for (; count--; emitter->at += size_bytes)
        snippet_write_nop(emitter->at, size_bytes);
}

static void emit_drain(struct emitter *emitter, bool is_last)
{
    if (!emitter->drains)
        return;
    EMIT(emitter, LFENCE);
    emit_nops(emitter, DRAIN_SHORT_NOPS, 1);
    emit_nops(emitter, DRAIN_LONG_NOPS - (is_last ? DRAIN_ALIGNING_NOPS : 0),
              SNIPPET_NOP_MAX_BYTES);

    uintptr_t end = align_up((uintptr_t)emitter->at + DRAIN_ALIGNING_NOPS, DRAIN_ALIGNMENT_BYTES);

    for (size_t left = DRAIN_ALIGNING_NOPS; is_last && left; left--)
        emit_nops(emitter, 1, (end - (uintptr_t)emitter->at) / left);
}

/* Through memory, it changes no flag and leaves RAX, RCX and RDX to the caller to save. */
static void emit_reads(struct emitter *emitter, bool ends)
{
    for (size_t i = 0; i < emitter->code.counter_count; i++) {
        uint32_t index = emitter->code.counters[i].rdpmc_index;

        EMIT(emitter, OPCODE_MOV_IMM + RCX);
        emit_32(emitter, index);
        if (index == RINGSIDE_INDEX_TSC)
            EMIT(emitter, LFENCE, RDTSC, LFENCE);
        else
            EMIT(emitter, LFENCE, RDPMC, LFENCE);
        if (emitter->no_mem) {
            EMIT(emitter, SHL_RDX_32);
            emit_arithmetic(emitter, OPCODE_OR, RDX, RAX);
            emit_arithmetic(emitter, ends ? OPCODE_ADD : OPCODE_SUB, R8 + i, RDX);
        } else {
            emit_memory(emitter, OPCODE_STORE, RAX, &state.reads[ends][i].low);
            emit_memory(emitter, OPCODE_STORE, RDX, &state.reads[ends][i].high);
        }
    }
}

static void emit_first_read(struct emitter *emitter)
{
    for (enum reg reg = RAX; !emitter->no_mem && reg <= RDX; reg++)
        emit_memory(emitter, OPCODE_STORE, reg, &state.saved[reg]);
    for (size_t i = 0; emitter->no_mem && i < CODE_NO_MEM_COUNTERS; i++)
        emit_set(emitter, R8 + i, emitter->is_check ? CANARY + i : 0);
    if (emitter->no_mem && emitter->is_check)
        emit_set(emitter, RAX, ~CANARY); /* as a read leaves it: not 0 */
    emit_reads(emitter, false);
    if (emitter->freezes) {
        emit_set(emitter, RCX, RDPMC_FREEZE);
        emit_memory(emitter, OPCODE_LOAD, RAX, &state.freeze_cycles);
        EMIT(emitter, RDPMC);
    }
    for (enum reg reg = RAX; !emitter->no_mem && reg <= RDX; reg++)
        emit_memory(emitter, OPCODE_LOAD, reg, &state.saved[reg]);
}

static void emit_part(struct emitter *emitter, enum snippet_part part)
{
    const struct harness *harness = emitter->code.harness;

    emitter->part_vaddrs[part] = (uintptr_t)emitter->at;
    emit(emitter, harness->parts[part], harness->request.part_bytes[part]);
}

static void emit_before_body(struct emitter *emitter, uint64_t loop_count)
{
    emitter->code.entry = emitter->at;
    emit_part(emitter, SNIPPET_INIT);
    emit_drain(emitter, false);
    emit_first_read(emitter);
    emit_part(emitter, SNIPPET_LATE_INIT);
    if (loop_count || (emitter->freezes && emitter->code.harness->request.loop_count))
        emit_set(emitter, R15, loop_count);
    emit_drain(emitter, false);
    if (emitter->freezes)
        EMIT(emitter, LFENCE);
}

static void emit_copies(struct emitter *emitter, uint64_t copies)
{
    const uint8_t *body = emitter->code.harness->parts[SNIPPET_BODY], *first = emitter->at;
    size_t size_bytes = emitter->code.harness->request.part_bytes[SNIPPET_BODY];

    emitter->part_vaddrs[SNIPPET_BODY] = (uintptr_t)first;
    for (size_t done = 0, mark; copies && done < size_bytes; done = mark + SNIPPET_MARK_BYTES) {
        mark = snippet_find_mark(body, size_bytes, done);
        emit(emitter, body + done, mark - done);
        if (mark < size_bytes) {
            const uint8_t *start = emitter->at;

            emit_reads(emitter, bytes_number(body + mark, SNIPPET_MARK_BYTES) == SNIPPET_PAUSE);
            emitter->mark_bytes = emitter->at - start;
        }
    }
    for (size_t copy_bytes = emitter->at - first, made = 1; made < copies; made *= 2)
        emit(emitter, first, MIN(made, copies - made) * copy_bytes);
}

/* The host is told where the parts lie before they run, as they may not come back. Of several
 * snippets, the one that fails is run again alone. */
static struct code finish(struct emitter *emitter, uint64_t copies)
{
    const uint64_t *vaddrs = emitter->part_vaddrs;

    EMIT(emitter, OPCODE_JMP);
    emit_jump_target(emitter, (uintptr_t)code_leave);
    if (emitter->code.harness->list.count == 1)
        runtime_note(NOTE_LAYOUT " %lu %lu %lu %lu %lu %lu\n", copies, emitter->mark_bytes,
                     vaddrs[SNIPPET_ONE_TIME_INIT], vaddrs[SNIPPET_INIT], vaddrs[SNIPPET_LATE_INIT],
                     vaddrs[SNIPPET_BODY]);
    return emitter->code;
}

static struct emitter start(const struct harness *harness, enum series series)
{
    uint8_t *window = (uint8_t *)SNIPPET_CODE_VADDR(series);

    return (struct emitter){
        .code = { .harness = harness, .entry = window },
        .at = window,
        .no_mem = harness->request.flags & SNIPPET_NO_MEM,
        .drains = harness->request.flags & SNIPPET_DRAIN,
    };
}

static struct code emit_repetition(struct emitter *emitter, uint64_t copies, uint64_t loop_count)
{
    uint8_t *window = emitter->at;
    uint64_t alignment_bytes = emitter->code.harness->request.alignment_bytes;

    /* Once for its length. The padding goes before the entry, where it costs nothing. */
    emit_before_body(emitter, loop_count);
    emitter->at = window + (alignment_bytes - (uintptr_t)emitter->at) % PAGE_BYTES;
    emit_before_body(emitter, loop_count);
    emit_copies(emitter, copies);
    if (loop_count && !emitter->is_check) {
        EMIT(emitter, DEC_R15, JNZ);
        emit_jump_target(emitter, emitter->part_vaddrs[SNIPPET_BODY]);
    }
    emit_drain(emitter, true);
    emit_reads(emitter, true);
    for (size_t i = 0; emitter->no_mem && i < CODE_NO_MEM_COUNTERS; i++)
        emit_memory(emitter, OPCODE_STORE, R8 + i, &state.totals[i]);
    emit_memory(emitter, OPCODE_STORE, R15, &state.turns_left);
    return finish(emitter, copies);
}

static struct code generate(const struct harness *harness, enum series series,
                            const struct ringside_counter *counters, size_t counter_count,
                            bool freezes)
{
    const struct snippet_request *request = &harness->request;
    uint64_t copies = request->unroll_count * (series + !(request->flags & SNIPPET_BASIC_MODE));
    struct emitter emitter = start(harness, series);

    emitter.freezes = freezes;
    emitter.code.closing_instructions = DRAIN_INSTRUCTIONS + BEFORE_READ_INSTRUCTIONS;
    emitter.code.counters = counters;
    emitter.code.counter_count = counter_count;
    return emit_repetition(&emitter, copies, copies ? request->loop_count : 0);
}

struct code code_generate(const struct harness *harness, enum series series,
                          const struct ringside_counter *counters, size_t counter_count)
{
    return generate(harness, series, counters, counter_count, false);
}

struct code code_generate_frozen(const struct harness *harness, enum series series,
                                 const struct ringside_counter *counters, size_t counter_count)
{
    return generate(harness, series, counters, counter_count, true);
}

void code_freeze_after(uint64_t cycles)
{
    state.freeze_cycles = cycles;
}

void code_run(const struct code *code, int64_t *counts, size_t stride)
{
    code_enter(code->entry, code->harness->pointers);
    for (size_t i = 0; counts && i < code->counter_count; i++) {
        uint64_t gain = ((state.reads[1][i].high - state.reads[0][i].high) << 32) +
                        state.reads[1][i].low - state.reads[0][i].low;

        if (code->harness->request.flags & SNIPPET_NO_MEM)
            gain = state.totals[i];
        counts[i * stride] = (gain & BITS(code->counters[i].width_bits - 1, 0)) * SNIPPET_SCALE;
    }
}

void code_run_one_time_init(const struct harness *harness)
{
    struct emitter emitter = start(harness, SERIES_BASE);

    if (!harness->request.part_bytes[SNIPPET_ONE_TIME_INIT])
        return;
    emit_part(&emitter, SNIPPET_ONE_TIME_INIT);
    code_enter(finish(&emitter, 0).entry, harness->pointers);
}

const char *code_check_registers(const struct harness *harness)
{
    struct emitter emitter = start(harness, SERIES_BASE);
    uint64_t loop_count = harness->request.loop_count;

    if (!loop_count && !emitter.no_mem)
        return NULL;
    emitter.is_check = true;
    code_enter(emit_repetition(&emitter, 1, loop_count).entry, harness->pointers);
    if (loop_count && state.turns_left != loop_count)
        return "the snippet changes R15, which counts the turns of -loop_count; use another "
               "register";
    for (size_t i = 0; emitter.no_mem && i < CODE_NO_MEM_COUNTERS; i++)
        if (state.totals[i] != CANARY + i)
            return "the snippet changes one of R8 to R11, where -no_mem keeps the counts; use "
                   "other registers";
    return NULL;
}
