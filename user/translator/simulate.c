/*
 * Has the trace replayed, and charges what that found to the program's instructions. No result
 * depends on where blocks or traces are cut.
 */
#include "user/translator/simulate.h"

#include "lib/bytes.h"
#include "lib/model/weights.h"
#include "lib/platform/cpuid.h"
#include "user/translator/array.h"
#include "user/translator/charges.h"
#include "user/translator/describe.h"
#include "user/translator/pages.h"
#include "user/translator/profile.h"
#include "user/translator/replayer.h"
#include "user/translator/shadow_stack.h"

#define CPUID_7_EBX_FSGSBASE BIT(0)

#define INCIDENTS_MAX (TRACE_WORDS_MAX * TRACE_WORD_INCIDENTS_MAX)

_Static_assert(TRACE_WORDS_MAX < REPLAY_TRACE_WORDS, "the trace fits");
_Static_assert(INCIDENTS_MAX <= REPLAY_INCIDENTS_MAX, "none is lost");
_Static_assert(INCIDENTS_MAX / ACCESS_INCIDENTS_MAX <= TRACED_LOADS, "no field overflows");
_Static_assert(TRANSLATOR_MODEL_OFFSET == offsetof(struct replay, model), "the kernel clears it");

static uint64_t *trace_start;
static size_t rows_replayed; /* of this trace */
static const struct traced *last_block;
static struct site last_site;
static uint32_t this_process; /* from 1 */
static bool reads_segment_bases;

void simulate_start(void)
{
    if (!MODEL->started) {
        model_start(MODEL);
        REPLAY->process_count = REPLAY->last_process = 0;
        bytes_clear(REPLAY->segment_bases, sizeof(REPLAY->segment_bases));
    }
    this_process = ++REPLAY->process_count;
    reads_segment_bases =
        cpuid_execute(0, 0).eax >= 7 && cpuid_execute(7, 0).ebx & CPUID_7_EBX_FSGSBASE;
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

void simulate_recheck_pages(void)
{
    REPLAY->last_process = 0;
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

static struct traced *block_of(const uint64_t *row)
{
    return replay_block(REPLAY, (int32_t)*row);
}

static struct site site_in(size_t row, const struct traced *block, unsigned instruction)
{
    const struct trace_row *rows = array_start(ARRAY_TRACE);

    return (struct site){ CONTROL->follows_calls ? rows[row].frame : 0,
                          traced_details(block)->index, instruction };
}

static void touch_page(struct site site, uint64_t vaddr)
{
    if (pages_touch(vaddr))
        simulate_charge(site, MODEL_PAGE_FAULT_CYCLES, COST_PAGE_FAULT);
}

/* The instruction that an incident is charged to. */
static unsigned find_cause(const struct incident *incident, const struct traced *block)
{
    const struct traced_details *details = traced_details(block);

    if (incident->signal == MODEL_MISPREDICT)
        return details->count - 1;
    if (incident->signal != MODEL_FETCH_MISS)
        return block->accesses[incident->place].instruction;

    /* The first that reaches into the line. */
    uint64_t line_vaddr =
        align_down(block->rip, CACHE_LINE_BYTES) + (uint64_t)incident->place * CACHE_LINE_BYTES;
    unsigned i = 0;

    for (uint64_t end = block->rip; (end += details->instructions[i].length) <= line_vaddr;)
        i++;
    return i;
}

static void charge_incident(const struct incident *incident)
{
    const uint64_t *row = &REPLAY->trace[incident->word];
    const struct traced *block = block_of(row);
    struct site site = { 0 };

    if (CONTROL->profiles)
        site = site_in(rows_replayed + incident->row, block, find_cause(incident, block));
    if (incident->signal < INCIDENT_PAGE) {
        charges_add(site, incident->signal, 1, incident->cycles);
        return;
    }

    const struct traced_access *access = &block->accesses[incident->place];
    uint64_t vaddr = traced_address(access, row, REPLAY->segment_bases);

    touch_page(site, incident->signal == INCIDENT_PAGE ? vaddr : vaddr + access->size_bytes - 1);
}

static void add_sums(struct traced_sums sums)
{
    CONTROL->counts[TALLY_INSTRUCTIONS] += FIELD_GET(TRACED_INSTRUCTIONS, sums.tallies);
    CONTROL->counts[TALLY_BRANCHES] += FIELD_GET(TRACED_BRANCHES, sums.tallies);
    CONTROL->counts[TALLY_CONDITIONALS] += FIELD_GET(TRACED_CONDITIONALS, sums.tallies);
    MODEL->signals[MODEL_LOAD] += FIELD_GET(TRACED_LOADS, sums.work);
    MODEL->signals[MODEL_STORE] += FIELD_GET(TRACED_STORES, sums.work);
    MODEL->signals[MODEL_WEIGHT] += FIELD_GET(TRACED_WEIGHT, sums.work);
    rows_replayed += FIELD_GET(TRACED_ROWS, sums.tallies);
}

/* The rows from `first` up to `end`, where one more heading says what the last of them led to. */
static void replay_rows(const uint64_t *first, const uint64_t *end)
{
    if (first == end)
        return;
    REPLAY->first_word = first - REPLAY->trace;
    REPLAY->end_word = end - REPLAY->trace;
    REPLAY->itemises = CONTROL->profiles;
    REPLAY->forgets_pages = REPLAY->last_process != this_process;
    REPLAY->last_process = this_process;
    replayer_run();

    for (size_t i = 0; i < REPLAY->incident_count; i++)
        charge_incident(&REPLAY->incidents[i]);
    add_sums(REPLAY->sums);
    last_block = replay_block(REPLAY, REPLAY->last_heading);
}

/* Ends the trace with a heading that says only where the program goes on. */
static void replay_to(uint64_t *first, uint64_t *end, uint64_t rip)
{
    static struct traced destination;

    destination.rip = rip;
    *end = replay_heading(REPLAY, &destination);
    replay_rows(first, end);
}

/*
 * The first `count` instructions of a row, among which is no branch. Its description is cut short
 * for as long as that takes. The tallies stay those of the whole block.
 */
static void replay_part(uint64_t *row, unsigned count)
{
    struct traced *block = block_of(row), whole = *block;
    const struct traced_instruction *instructions = traced_details(block)->instructions;

    block->end_rip = block->rip;
    block->sums.work = 0;
    block->ending = TRACED_PLAIN;
    for (unsigned i = 0; i < count; i++) {
        block->end_rip += instructions[i].length;
        block->sums.work += traced_work(instructions[i]);
    }
    while (block->access_count && block->accesses[block->access_count - 1].instruction >= count)
        block->access_count--;
    if (count) {
        replay_to(row, row + block->row_words, block->end_rip);
    } else {
        add_sums(block->sums);
        last_block = block;
    }
    *block = whole;
}

static uint64_t *next_row(uint64_t *row)
{
    return row + block_of(row)->row_words;
}

static uint64_t instructions_before(const uint64_t *end)
{
    uint64_t tallies = 0;

    for (uint64_t *row = trace_start; row != end; row = next_row(row))
        tallies += block_of(row)->sums.tallies;
    return FIELD_GET(TRACED_INSTRUCTIONS, tallies);
}

void simulate_trace(uint64_t cursor, uint64_t rip, unsigned unrun)
{
    uint64_t *end = (uint64_t *)cursor, *last_row = trace_start;

    if (end == trace_start)
        return;
    rows_replayed = 0;
    if (unrun) {
        while (next_row(last_row) != end)
            last_row = next_row(last_row);
        replay_rows(trace_start, last_row);
        replay_part(last_row, traced_details(block_of(last_row))->count - unrun);
    } else {
        replay_to(trace_start, end, rip);
    }
    last_site = site_in(rows_replayed - 1, last_block, traced_details(last_block)->count - 1);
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
                         : "=r"(REPLAY->segment_bases[TRACED_FS]),
                           "=r"(REPLAY->segment_bases[TRACED_GS]));
    trace_start = start_for(instructions);
    return (uintptr_t)trace_start;
}

uint64_t simulate_make_room(uint64_t cursor, const struct block *block, bool has_row)
{
    const uint64_t margin = UNCHECKED_INSTRUCTIONS_MAX + 2 * BLOCK_INSTRUCTIONS_MAX;
    size_t row_words = has_row ? ((struct traced *)arena_at(block->traced))->row_words : 0;
    uint64_t *row = (uint64_t *)cursor - row_words;

    /* Near the limit the rows are few, and only counting them says how near it is. */
    uint64_t left = CONTROL->limit - CONTROL->counts[TALLY_INSTRUCTIONS];
    uint64_t most_run = (row - trace_start) * BLOCK_INSTRUCTIONS_MAX;

    if (left < margin + most_run && left < margin + instructions_before(row))
        return 0;
    if (CONTROL->follows_calls)
        shadow_stack_read_trace();
    rows_replayed = 0;
    if (has_row)
        replay_rows(trace_start, row);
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

static void run_access(uint64_t vaddr, unsigned kind)
{
    uint64_t line = vaddr / CACHE_LINE_BYTES, now = ++MODEL->data.now;

    if (caches_hit_by_hint(&MODEL->data, line, now))
        return;

    struct model_miss miss = model_search_data(MODEL, (struct cache_lines){ line, line }, kind);

    touch_page(last_site, vaddr);
    if (CONTROL->profiles && miss.signal)
        charges_add(last_site, miss.signal, 1, miss.cycles);
}

/* Rounds that stay in the same lines change nothing after the first, and are skipped. */
static void run_rounds(const struct x86_effects *effects, uint64_t rounds, int64_t step_bytes)
{
    for (uint64_t left = rounds, alike; left; left -= alike) {
        alike = left;
        for (size_t i = 0; i < effects->access_count; i++) {
            const struct x86_access *access = &effects->accesses[i];
            uint64_t end = context.registers[access->place == X86_AT_RSI ? RSI : RDI];
            uint64_t vaddr = end - left * step_bytes;

            run_access(vaddr, access->loads ? 0 : MODEL_ACCESS_STORE);
            alike = MIN(alike, rounds_in_line(vaddr, step_bytes));
        }
    }
}

void simulate_repeated(uint64_t allowed_rounds)
{
    const struct x86_effects *effects = &traced_details(last_block)->repeat;
    uint64_t rounds = allowed_rounds - context.registers[RCX];
    bool goes_down = context.flags & FLAG_DIRECTION;

    if (effects->counts_in_ecx)
        rounds = (uint32_t)rounds;

    bool is_fast = x86_store_count(effects) && !goes_down;
    uint64_t weight = is_fast ? effects->repeated_bytes * WEIGHT_STRING_BYTE : WEIGHT_STRING_ROUND;

    simulate_charge(last_site, MODEL_LOAD, (int64_t)(rounds * x86_load_count(effects)));
    simulate_charge(last_site, MODEL_STORE, (int64_t)(rounds * x86_store_count(effects)));
    simulate_charge(last_site, MODEL_WEIGHT, (int64_t)(rounds * weight));
    run_rounds(effects, rounds, goes_down ? -effects->repeated_bytes : effects->repeated_bytes);
}
