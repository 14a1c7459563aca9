/*
 * Reads the trace. No result depends on where blocks or traces are cut. run_rows() is where a
 * modelled run spends its time, so all that is not a hit or a right prediction is out of line.
 */
#include "user/translator/simulate.h"

#include "lib/bytes.h"
#include "lib/model/weights.h"
#include "lib/platform/cpuid.h"
#include "user/translator/array.h"
#include "user/translator/charges.h"
#include "user/translator/pages.h"
#include "user/translator/profile.h"
#include "user/translator/shadow_stack.h"

#define CPUID_7_EBX_FSGSBASE BIT(0)

_Static_assert(TRANSLATOR_MODEL_OFFSET + sizeof(struct model) <= LARGE_PAGE_BYTES, "one page");
_Static_assert(TRACE_WORDS_MAX <= TRACED_LOADS, "no field overflows");

#define IN_LINE static inline __attribute__((always_inline))

/*
 * These functions save all registers but their arguments, and are called so that the compiler knows
 * it. After plain calls, the loop would keep half of its variables on the stack.
 */
#define OUT_OF_LINE static __attribute__((used, noipa, no_caller_saved_registers))
#define CALL_OUT_OF_LINE(function, ...)                                                            \
    __asm__ volatile("lea -128(%%rsp), %%rsp; call " #function "; lea 128(%%rsp), %%rsp"           \
                     : __VA_ARGS__                                                                 \
                     :                                                                             \
                     : "cc", "memory")

/* These hints are each process's own, so that a line that another has cached still has its page
 * checked. */
static struct cache_hints data_hints;

static uint64_t *trace_start;
static size_t current_row; /* kept only for a profile */
static const struct traced *last_block;
static struct site last_site;
static bool is_paused, reads_segment_bases;

void simulate_start(void)
{
    if (!MODEL->started)
        model_start(MODEL);
    reads_segment_bases =
        cpuid_execute(0, 0).eax >= 7 && cpuid_execute(7, 0).ebx & CPUID_7_EBX_FSGSBASE;
    context.segment_bases[0] = context.segment_bases[1] = 0;
}

uint64_t simulate_count(enum tally tally)
{
    if (tally < TALLY_MODELLED)
        return CONTROL->counts[tally];
    if (!(CONTROL->modelled & BIT(tally - TALLY_MODELLED)))
        return 0;
    MODEL->signals[MODEL_INSTRUCTION] = CONTROL->counts[TALLY_INSTRUCTIONS];
    return model_event_count(&model_events[tally - TALLY_MODELLED], MODEL->signals);
}

void simulate_publish(void)
{
    for (uint32_t events = CONTROL->modelled; events; events &= events - 1) {
        enum tally tally = TALLY_MODELLED + __builtin_ctz(events);

        CONTROL->counts[tally] = simulate_count(tally);
    }
}

void simulate_empty_caches(void)
{
    if (CONTROL->modelled)
        model_empty(MODEL);
}

void simulate_pause(bool paused)
{
    is_paused = paused;
}

void simulate_recheck_pages(void)
{
    bytes_clear(&data_hints, sizeof(data_hints));
}

struct site simulate_last_site(void)
{
    return last_site;
}

void simulate_charge(struct site site, enum model_signal signal, int64_t count)
{
    MODEL->signals[signal] += count;
    if (CONTROL->profiles && count)
        charges_add(site, signal, count, 0);
}

/* One miss or mispredict, and what it adds to the cost. */
static inline void charge_miss(struct site site, enum model_signal signal, unsigned cycles)
{
    MODEL->signals[signal]++;
    MODEL->signals[charges_part_of(signal)] += cycles;
    if (CONTROL->profiles)
        charges_add(site, signal, 1, cycles);
}

/* In the current row. */
static inline struct site site_in(const struct traced *block, unsigned instruction)
{
    const struct trace_row *rows = array_start(ARRAY_TRACE);

    return (struct site){ CONTROL->follows_calls ? rows[current_row].frame : 0, block->index,
                          instruction };
}

/* An access that the hints did not find. `access` has the TRACED_ACCESS_ flags. */
static inline void search_data(uint64_t line, uint64_t now, struct site site, unsigned access)
{
    static const uint16_t cycles[2][CACHE_LEVELS] = { { COST_MISS }, { COST_CHASED_MISS } };
    struct caches *caches = &MODEL->data;
    uint64_t streamed_lines = caches->streamed_lines;
    unsigned level = caches_search(caches, &data_hints, line, now);
    enum model_signal first = access & TRACED_ACCESS_STORE ? MODEL_STORE_L2 : MODEL_LOAD_L2;

    if (pages_touch(line * CACHE_LINE_BYTES))
        simulate_charge(site, MODEL_PAGE_FAULT_CYCLES, COST_PAGE_FAULT);
    if (level)
        charge_miss(site, first + level - 1,
                    cycles[!!(access & TRACED_ACCESS_CHASES)][level - 1] +
                        (caches->streamed_lines - streamed_lines) * COST_STREAMED);
}

OUT_OF_LINE void search_for_access(const struct traced *block, uint64_t line, uint64_t now,
                                   size_t i)
{
    unsigned access = traced_accesses(block)[i];

    search_data(line, now, site_in(block, access & TRACED_ACCESS_INDEX), access);
}

static unsigned first_instruction_in(const struct traced *block, uint64_t line)
{
    const struct traced_instruction *instructions = traced_instructions(block);
    unsigned i = 0;

    for (uint64_t end = block->rip; (end += instructions[i].length) <= line * CACHE_LINE_BYTES;)
        i++;
    return i;
}

OUT_OF_LINE void search_code(const struct traced *block, uint64_t line, uint64_t now)
{
    static const uint16_t cycles[] = { COST_FETCH_MISS };
    unsigned level = caches_search(&MODEL->code, &MODEL->code_hints, line, now);
    struct site site = { 0 };

    if (!level)
        return;
    if (CONTROL->profiles)
        site = site_in(block, first_instruction_in(block, line));
    charge_miss(site, MODEL_FETCH_MISS, cycles[level > 1]);
}

OUT_OF_LINE void charge_mispredict(const struct traced *block)
{
    charge_miss(site_in(block, block->count - 1), MODEL_MISPREDICT, COST_MISPREDICT);
}

IN_LINE void fetch_line(struct model *model, const struct traced *block, uint64_t line,
                        uint64_t now)
{
    if (!caches_hit_by_hint(&model->code, &model->code_hints, line, now))
        CALL_OUT_OF_LINE(search_code, "+D"(block), "+S"(line), "+d"(now));
}

/*
 * A block's lines lie in different sets, so they can share one time. To fetch a line twice changes
 * nothing, and is quicker than a branch that the real CPU would mispredict.
 */
IN_LINE void fetch(struct model *model, const struct traced *block, uint64_t end_rip, uint64_t now)
{
    uint64_t line = block->rip / CACHE_LINE_BYTES, last_line = (end_rip - 1) / CACHE_LINE_BYTES;

    fetch_line(model, block, line, now);
    while (__builtin_expect(++line < last_line, false))
        fetch_line(model, block, line, now);
    fetch_line(model, block, last_line, now);
}

IN_LINE void run_access(struct model *model, const struct traced *block, size_t i, uint64_t word,
                        uint64_t now)
{
    uint64_t line = (word + block->displacements[i]) / CACHE_LINE_BYTES;

    if (!caches_hit_by_hint(&model->data, &data_hints, line, now))
        CALL_OUT_OF_LINE(search_for_access, "+D"(block), "+S"(line), "+d"(now), "+c"(i));
}

/* For any branch but a conditional one. */
IN_LINE bool mispredicts_target(struct predictor *predictor, const struct traced *block,
                                uint64_t target)
{
    enum x86_flow flow = block->last_flow;

    if (flow == X86_FLOW_RETURN)
        return predictor_return(predictor, target);
    if (flow == X86_FLOW_CALL || flow == X86_FLOW_INDIRECT_CALL)
        predictor_call(predictor, block->end_rip);
    return (flow == X86_FLOW_INDIRECT_JUMP || flow == X86_FLOW_INDIRECT_CALL) &&
           predictor_indirect(predictor, block->end_rip - block->last_length, target);
}

struct sums {
    uint64_t tallies, work;
};

/* The rows before `end`, where one more heading says what the last of them led to. */
IN_LINE struct sums run_rows(const uint64_t *end, bool profiles)
{
    struct model *model = MODEL;

    /* Knowing the address, the compiler would load a 64-bit constant for each member. */
    __asm__("" : "+r"(model));

    /* A word's place serves as the time of its access, for code and data alike. */
    uint64_t now = model->data.now + 1, end_time = now + (end - trace_start);
    const uint64_t *words = trace_start - now;
    const struct traced *next = trace_block(model, *trace_start), *block = next;
    unsigned history = model->predictor.history;
    struct sums sums = { 0 };

    while (now != end_time) {
        bool missed = false;

        block = next;
        current_row += profiles;
        sums.tallies += block->tallies;
        sums.work += block->work;
        fetch(model, block, block->end_rip, now++);

        /* With a branch for each place, the real CPU learns more easily where a row ends. */
        size_t count = block->access_count, i = 0;

#pragma GCC unroll 4
        for (; i < 4; i++, now++) {
            if (i == count)
                break;
            run_access(model, block, i, words[now], now);
        }
        for (; i < count; i++, now++)
            run_access(model, block, i, words[now], now);
        next = trace_block(model, words[now]);
        if (block->last_flow == X86_FLOW_CONDITIONAL)
            missed = predictor_direction(&model->predictor, &history, block->branch_index,
                                         next->rip != block->end_rip);
        else if (block->last_flow >= X86_FLOW_CALL)
            missed = mispredicts_target(&model->predictor, block, next->rip);
        if (__builtin_expect(missed, false)) {
            const struct traced *argument = block;

            CALL_OUT_OF_LINE(charge_mispredict, "+D"(argument));
        }
    }
    model->data.now = now;
    model->predictor.history = history;
    last_block = block;
    return sums;
}

/* Plain QEMU looks up every jump from one page to another. Each of these is under half a page. */
#define IN_ONE_PAGE static __attribute__((noinline, aligned(PAGE_BYTES / 2)))

IN_ONE_PAGE struct sums run_plain_rows(const uint64_t *end)
{
    return run_rows(end, false);
}

IN_ONE_PAGE struct sums run_profiled_rows(const uint64_t *end)
{
    return run_rows(end, true);
}

static uint64_t *next_row(uint64_t *row)
{
    return row + 1 + trace_block(MODEL, *row)->access_count;
}

/* The same with no caches and no predictor. */
static struct sums add_up_rows(const uint64_t *end)
{
    struct sums sums = { 0 };

    for (uint64_t *row = trace_start; row != end; row = next_row(row)) {
        last_block = trace_block(MODEL, *row);
        current_row++;
        sums.tallies += last_block->tallies;
        sums.work += last_block->work;
    }
    return sums;
}

/* The first `count` instructions of a row, among which is no branch. Returns their work. */
static uint64_t run_part(const uint64_t *row, unsigned count)
{
    const struct traced *block = trace_block(MODEL, *row);
    const struct traced_instruction *instructions = traced_instructions(block);
    uint64_t work = 0, end_rip = block->rip;

    for (unsigned i = 0; i < count; i++) {
        end_rip += instructions[i].length;
        work += FIELD_PREP(TRACED_LOADS, instructions[i].loads) +
                FIELD_PREP(TRACED_STORES, instructions[i].stores) +
                FIELD_PREP(TRACED_WEIGHT, instructions[i].weight);
    }
    if (!count || is_paused)
        return work;
    fetch(MODEL, block, end_rip, ++MODEL->data.now);
    for (size_t i = 0; i < block->access_count; i++)
        if ((traced_accesses(block)[i] & TRACED_ACCESS_INDEX) < count)
            run_access(MODEL, block, i, row[1 + i], ++MODEL->data.now);
    return work;
}

static void add_sums(struct sums sums)
{
    CONTROL->counts[TALLY_INSTRUCTIONS] += FIELD_GET(TRACED_INSTRUCTIONS, sums.tallies);
    CONTROL->counts[TALLY_BRANCHES] += FIELD_GET(TRACED_BRANCHES, sums.tallies);
    CONTROL->counts[TALLY_CONDITIONALS] += FIELD_GET(TRACED_CONDITIONALS, sums.tallies);
    MODEL->signals[MODEL_LOAD] += FIELD_GET(TRACED_LOADS, sums.work);
    MODEL->signals[MODEL_STORE] += FIELD_GET(TRACED_STORES, sums.work);
    MODEL->signals[MODEL_WEIGHT] += FIELD_GET(TRACED_WEIGHT, sums.work);
}

static void read_whole_rows(const uint64_t *end)
{
    current_row = SIZE_MAX;
    if (is_paused)
        add_sums(add_up_rows(end));
    else
        add_sums(CONTROL->profiles ? run_profiled_rows(end) : run_plain_rows(end));
}

void simulate_trace(uint64_t cursor, uint64_t rip, unsigned unrun)
{
    static struct traced destination;
    uint64_t *end = (uint64_t *)cursor, *last_row = trace_start;

    if (end == trace_start)
        return;
    if (unrun) {
        while (next_row(last_row) != end)
            last_row = next_row(last_row);
        read_whole_rows(last_row);
        last_block = trace_block(MODEL, *last_row);
        current_row++;
        add_sums(
            (struct sums){ last_block->tallies, run_part(last_row, last_block->count - unrun) });
    } else {
        destination.rip = rip;
        *end = trace_heading(&destination);
        read_whole_rows(end);
    }
    last_site = site_in(last_block, last_block->count - 1);
}

/* A word stands for at most one block. */
static uint64_t *start_for(uint64_t instructions)
{
    return TRACE_END - MIN(instructions / BLOCK_INSTRUCTIONS_MAX, TRACE_ROOM_WORDS);
}

uint64_t simulate_open_trace(uint64_t instructions)
{
    if (reads_segment_bases)
        __asm__ volatile("rdfsbase %0; rdgsbase %1"
                         : "=r"(context.segment_bases[0]), "=r"(context.segment_bases[1]));
    trace_start = start_for(instructions);
    return (uintptr_t)trace_start;
}

uint64_t simulate_make_room(uint64_t cursor, const struct block *block, bool has_row)
{
    const uint64_t margin = UNCHECKED_INSTRUCTIONS_MAX + 2 * BLOCK_INSTRUCTIONS_MAX;
    size_t row_words = has_row ? 1 + ((struct traced *)arena_at(block->traced))->access_count : 0;
    uint64_t *row = (uint64_t *)cursor - row_words;

    /* Near the limit the rows are few, and only counting them says how near it is. */
    uint64_t left = CONTROL->limit - CONTROL->counts[TALLY_INSTRUCTIONS];
    uint64_t most_run = (row - trace_start) * BLOCK_INSTRUCTIONS_MAX;

    if (left < margin + most_run &&
        left < margin + FIELD_GET(TRACED_INSTRUCTIONS, add_up_rows(row).tallies))
        return 0;
    if (CONTROL->follows_calls)
        shadow_stack_read_trace();
    if (has_row)
        read_whole_rows(row);
    else
        simulate_trace(cursor, block->rip, 0);
    left = CONTROL->limit - CONTROL->counts[TALLY_INSTRUCTIONS];

    /* The row moves to just before the new room, which may overlap it. */
    uint64_t *room = start_for(left - UNCHECKED_INSTRUCTIONS_MAX - BLOCK_INSTRUCTIONS_MAX);

    trace_start = room - row_words;
    for (size_t i = 0; i < row_words; i++)
        trace_start[i] = row[i];
    return (uintptr_t)room;
}

/* Those from `vaddr` on that start in its line. */
static uint64_t rounds_in_line(uint64_t vaddr, int64_t step_bytes)
{
    uint64_t offset = vaddr % CACHE_LINE_BYTES;
    uint64_t room_bytes = step_bytes > 0 ? CACHE_LINE_BYTES - 1 - offset : offset;

    return (room_bytes >> __builtin_ctzll(step_bytes)) + 1;
}

/* Rounds that stay in the same lines change nothing after the first, and are skipped. */
static void run_rounds(const struct x86_effects *effects, uint64_t rounds, int64_t step_bytes)
{
    struct caches *caches = &MODEL->data;

    for (uint64_t left = rounds, alike; left; left -= alike) {
        alike = left;
        for (size_t i = 0; i < effects->access_count; i++) {
            const struct x86_access *access = &effects->accesses[i];
            uint64_t end = context.registers[access->place == X86_AT_RSI ? RSI : RDI];
            uint64_t vaddr = end - left * step_bytes, line = vaddr / CACHE_LINE_BYTES;

            if (!caches_hit_by_hint(caches, &data_hints, line, ++caches->now))
                search_data(line, caches->now, last_site, access->loads ? 0 : TRACED_ACCESS_STORE);
            alike = MIN(alike, rounds_in_line(vaddr, step_bytes));
        }
    }
}

void simulate_repeated(uint64_t allowed_rounds)
{
    const struct x86_effects *effects = traced_repeat(last_block);
    uint64_t rounds = allowed_rounds - context.registers[RCX];
    bool goes_down = context.flags & FLAG_DIRECTION;

    if (effects->counts_in_ecx)
        rounds = (uint32_t)rounds;

    bool is_fast = x86_store_count(effects) && !goes_down;
    uint64_t weight = is_fast ? effects->repeated_bytes * WEIGHT_STRING_BYTE : WEIGHT_STRING_ROUND;

    simulate_charge(last_site, MODEL_LOAD, (int64_t)(rounds * x86_load_count(effects)));
    simulate_charge(last_site, MODEL_STORE, (int64_t)(rounds * x86_store_count(effects)));
    simulate_charge(last_site, MODEL_WEIGHT, (int64_t)(rounds * weight));
    if (!is_paused)
        run_rounds(effects, rounds, goes_down ? -effects->repeated_bytes : effects->repeated_bytes);
}
