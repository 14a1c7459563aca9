/* Weighs instructions, and follows the chains of latency round a loop. */
#include "lib/model/cost.h"

#include "lib/bytes.h"

#define LOOP_INSTRUCTIONS_MAX 160
#define LOOP_VARIABLES_MAX    16 /* in memory */
#define LOOP_VALUES           (X86_VALUE_COUNT + LOOP_VARIABLES_MAX)
#define LOOP_ITERATIONS       4 /* to settle, and as many to measure */
#define LOOP_STALL_MAX        (400 * WEIGHTS_PER_CYCLE)

#define WEIGHTS_ROW(kind, weight, latency) [X86_KIND_##kind] = { weight, latency },

static const struct {
    uint16_t weight, latency;
} kinds[X86_KIND_COUNT] = { INSTRUCTION_WEIGHTS(WEIGHTS_ROW) };

unsigned cost_of_instruction(const struct x86_instruction *instruction,
                             const struct x86_effects *effects)
{
    unsigned weight = kinds[effects->kind].weight;

    /* A system call has its own charge, RDPMC is the measurement's, and the others mostly fault. */
    if (instruction->flow == X86_FLOW_SYSCALL || instruction->flow == X86_FLOW_RDPMC ||
        instruction->flow == X86_FLOW_OTHER)
        return 0;
    return weight + x86_load_count(effects) * WEIGHT_LOAD + x86_store_count(effects) * WEIGHT_STORE;
}

bool cost_chases_pointer(const struct x86_instruction *instruction, const uint8_t *bytes)
{
    if (instruction->map != X86_MAP_ONE_BYTE ||
        (instruction->opcode != 0x8b && instruction->opcode != 0x63)) /* MOV and MOVSXD */
        return false;

    struct x86_dataflow flow = x86_dataflow(instruction, bytes);

    return flow.address & flow.writes;
}

/* One instruction of a loop. A variable in memory is a value, like a register. */
struct link {
    struct x86_dataflow flow;
    uint64_t variable_key; /* tells its memory operand from others */
    uint64_t variable;     /* as a set of values; empty if its address changes in the loop */
    bool loads, stores;
    uint16_t latency;
};

struct loop {
    size_t count;
    unsigned weight;
    uint64_t written; /* registers */
    struct link links[LOOP_INSTRUCTIONS_MAX];
};

static uint64_t key_of_operand(const struct x86_instruction *insn, const uint8_t *bytes,
                               size_t end_offset)
{
    const uint8_t *modrm = bytes + insn->modrm_at;

    if (insn->traits & X86_RIP_RELATIVE)
        return BIT(63) | (end_offset + insn->displacement);
    return bytes_number(modrm + 1, insn->operand_bytes - 1) << 16 |
           (insn->rex & (REX_X | REX_B)) << 8 | (*modrm & ~MODRM_REG);
}

static void add_link(struct loop *loop, const struct x86_instruction *insn, const uint8_t *bytes,
                     size_t end_offset)
{
    struct x86_effects effects = x86_effects(insn, bytes);
    struct link *link = &loop->links[loop->count++];

    *link = (struct link){ x86_dataflow(insn, bytes), .latency = kinds[effects.kind].latency };
    if (effects.access_count && effects.accesses[0].place == X86_AT_OPERAND) {
        link->loads = effects.accesses[0].loads;
        link->stores = effects.accesses[0].stores;
        link->variable_key = key_of_operand(insn, bytes, end_offset);
    }
    loop->weight += cost_of_instruction(insn, &effects);
    loop->written |= link->flow.writes;
}

/* Returns false if no plain path leads from the head to the backward branch. */
static bool read_loop(struct loop *loop, const uint8_t *body, size_t size_bytes)
{
    for (size_t offset = 0; offset < size_bytes && loop->count < LOOP_INSTRUCTIONS_MAX;) {
        const uint8_t *bytes = body + offset;
        struct x86_instruction insn;

        x86_decode(&insn, bytes);
        offset += insn.length;
        if (insn.flow > X86_FLOW_JUMP)
            return false;
        add_link(loop, &insn, bytes, offset);
        if (offset == size_bytes)
            return true;
        if (insn.flow == X86_FLOW_JUMP && insn.displacement < 0)
            return false;
        offset += insn.flow == X86_FLOW_JUMP ? insn.displacement : 0;
    }
    return false;
}

static void find_variables(struct loop *loop)
{
    uint64_t keys[LOOP_VARIABLES_MAX];
    size_t count = 0;

    for (struct link *link = loop->links; link < loop->links + loop->count; link++) {
        size_t i = 0;

        if (!(link->loads || link->stores) || link->flow.address & loop->written)
            continue;
        while (i < count && keys[i] != link->variable_key)
            i++;
        if (i == LOOP_VARIABLES_MAX)
            continue;
        keys[i] = link->variable_key;
        count = MAX(count, i + 1);
        link->variable = BIT(X86_VALUE_COUNT + i);
    }
}

static unsigned latest_of(const unsigned *ready, uint64_t values)
{
    unsigned latest = 0;

    for (; values; values &= values - 1)
        latest = MAX(latest, ready[__builtin_ctzll(values)]);
    return latest;
}

static void set_ready(unsigned *ready, uint64_t values, unsigned time)
{
    for (; values; values &= values - 1)
        ready[__builtin_ctzll(values)] = time;
}

/* Each instruction starts as soon as its inputs are ready, as on a core of endless width. */
static void run_iterations(const struct loop *loop, unsigned *ready)
{
    for (int i = 0; i < LOOP_ITERATIONS; i++)
        for (const struct link *link = loop->links; link < loop->links + loop->count; link++) {
            unsigned start = latest_of(ready, link->flow.reads);

            if (link->loads) {
                start = MAX(start, latest_of(ready, link->flow.address) + LATENCY_LOAD);
                start = MAX(start, latest_of(ready, link->variable));
            }
            set_ready(ready, link->flow.writes, start + link->latency);
            if (link->stores)
                set_ready(ready, link->variable, start + link->latency + LATENCY_STORE_RELOAD);
        }
}

unsigned cost_of_loop_stall(const uint8_t *body, size_t size_bytes)
{
    struct loop loop;
    unsigned ready[LOOP_VALUES] = { 0 }, settled[LOOP_VALUES], latency = 0;

    loop.count = loop.weight = loop.written = 0;
    if (!read_loop(&loop, body, size_bytes))
        return 0;
    find_variables(&loop);
    run_iterations(&loop, ready);
    bytes_copy(settled, ready, sizeof(ready));
    run_iterations(&loop, ready);
    for (size_t i = 0; i < LOOP_VALUES; i++)
        latency = MAX(latency, (ready[i] - settled[i]) / LOOP_ITERATIONS);
    return MIN(latency - MIN(latency, loop.weight), LOOP_STALL_MAX);
}
