/*
 * The dispatcher. However the code cache was left, a handler first rebuilds the program's state
 * (state.h). Then it returns where switch.asm is to go: to the next block, or to the kernel.
 */
#include "lib/bytes.h"
#include "user/translator/emulate.h"
#include "user/translator/functions.h"
#include "user/translator/profile.h"
#include "user/translator/regions.h"
#include "user/translator/simulate.h"
#include "user/translator/state.h"
#include "user/translator/system_calls.h"
#include "user/translator/translate.h"

/* Few enough that the budget's field of branches cannot run out. */
#define BUDGET_MAX_INSTRUCTIONS BIT(23)

_Static_assert(sizeof(struct translator_control) <= 8 * KIB, "translator.ld leaves it that much");

/* It holds the program's registers before there is a chance to clear anything. */
__attribute__((section(".bss.context"))) struct context context;
extern char cleared_start[], cleared_end[];

static uint64_t flags_spoilt_until;       /* a count of instructions */
static const struct block *being_stepped; /* by the kernel */

static void start(void)
{
    bytes_clear(cleared_start, cleared_end - cleared_start);
    context.unconditionals = 0;
    for (size_t i = 0; i < ARRAY_LEN(context.xsave_masks); i++)
        context.xsave_masks[i] = i & CONTROL->xsave_states;
    cache_flush();
    if (CONTROL->modelled)
        simulate_start();
    CONTROL->started = true;
}

static uint64_t return_to_kernel(enum translator_request request)
{
    profile_stop(request);
    regions_stop(request);
    simulate_publish();
    CONTROL->request = request;
    CONTROL->rcx = context.registers[RCX];
    CONTROL->r11 = context.registers[R11];
    return (uintptr_t)switch_to_kernel;
}

/* While functions are watched, a stop runs alone, so that it is never reached unseen. */
static const struct block *translate_watched(enum entry entry)
{
    functions_arrive();
    if (entry == ENTRY_PLAIN) {
        const struct block *block = functions_need_step() ? NULL : translate(CONTROL->rip, entry);

        if (block)
            return block;
        entry = ENTRY_SINGLE;
    }

    const struct block *single = translate(CONTROL->rip, entry);

    if (single)
        functions_before_single(single);
    return single;
}

static uint64_t enter_cache(enum entry entry, uint64_t instructions)
{
    const struct block *block =
        CONTROL->watches_functions ? translate_watched(entry) : translate(CONTROL->rip, entry);

    /* The instruction cannot be fetched. Stepping it in place raises the right fault. */
    if (!block) {
        CONTROL->step_tallies = 0;
        return return_to_kernel(REQUEST_STEP);
    }
    state_give_budget(instructions);
    return (uintptr_t)arena_at(block->code);
}

/* Chooses how to go on, so that the program stops exactly at the kernel's limit. */
static uint64_t resume(void)
{
    uint64_t retired = CONTROL->counts[TALLY_INSTRUCTIONS];
    uint64_t left = CONTROL->limit - retired;

    /* The kernel must not see spoilt flags; see on_budget(). */
    if (retired < flags_spoilt_until)
        return enter_cache(ENTRY_SINGLE, 1);
    if (left == 0 || CONTROL->interrupted)
        return return_to_kernel(REQUEST_PAUSE);
    if (CONTROL->steps_all)
        return enter_cache(ENTRY_EMULATED, 1);

    /* Chained blocks can overrun their budget by this many, so the last ones go one at a time. */
    if (left < UNCHECKED_INSTRUCTIONS_MAX + (CONTROL->modelled ? BLOCK_INSTRUCTIONS_MAX : 1))
        return enter_cache(ENTRY_SINGLE, 1);

    uint64_t most = CONTROL->follows_calls ? PROFILE_TRACED_INSTRUCTIONS : BUDGET_MAX_INSTRUCTIONS;

    return enter_cache(ENTRY_PLAIN, MIN(left - UNCHECKED_INSTRUCTIONS_MAX, most));
}

static uint64_t on_enter(void)
{
    if (!CONTROL->started)
        start();
    if (CONTROL->modelled || CONTROL->modelled_later)
        system_calls_follow_return();
    regions_enter();
    profile_enter(being_stepped);
    being_stepped = NULL;
    for (; CONTROL->change_count; CONTROL->change_count--)
        cache_forget(CONTROL->changes[CONTROL->change_count - 1]);
    return resume();
}

static uint64_t on_fault(void)
{
    uint32_t code = arena_offset((const void *)CONTROL->rip);
    const struct block *block = cache_block_of_code(code);
    const struct recovery_point *point = &block->points[block->point_count - 1];

    while (block->code + point->code_offset > code)
        point--;
    state_translate(block, point);

    /* The cache's RET writes to the stack, which the program's does not. So step that one. */
    if (block->last_flow == X86_FLOW_RETURN && point->index == block->count - 1)
        return enter_cache(ENTRY_EMULATED, 1);
    return return_to_kernel(REQUEST_FAULT);
}

/* A direct exit is not chained yet. */
static uint64_t on_exit_stub(struct exit *exit)
{
    uint64_t generation = cache.generation;
    unsigned spilled = BIT(R11);

    /* Do what the target's prologue would have done. */
    if (exit->entry == ENTRY_CALL) {
        bytes_copy((void *)context.registers[RSP], &context.registers[R10], sizeof(uint64_t));
        spilled |= BIT(R10);
    }
    state_restore(spilled, exit->rip);
    if (exit->entry == ENTRY_SINGLE)
        return resume();

    struct block *block = translate(exit->rip, exit->entry);

    /* If translating has flushed the cache, the exit is gone. */
    if (block && generation == cache.generation)
        cache_chain(exit, block);
    return resume();
}

/* An indirect branch's target is not in its table. */
static uint64_t on_ibl_miss(enum entry entry)
{
    uint64_t rip = context.registers[RCX];

    /* The wrong prologue has added R10 to the target, and a RET has left the cache's address. */
    if (entry != ENTRY_SINGLE)
        rip -= context.registers[R10];
    if (entry == ENTRY_RETURN)
        bytes_copy((uint64_t *)context.registers[RSP] - 1, &rip, sizeof(rip));
    state_restore(BIT(RCX) | BIT(R10) | BIT(R11), rip);
    if (CONTROL->watches_functions && functions_claim_target())
        return resume();
    if (entry == ENTRY_SINGLE)
        return resume();

    const struct block *block = translate(rip, entry);

    if (block)
        cache_ibl_table(entry)[rip % IBL_SLOTS] = (uintptr_t)arena_at(block->code);
    return resume();
}

static uint64_t on_budget(const struct block *block)
{
    const struct recovery_point *point = &block->points[block->check_point];

    /* Mostly the model's trace is only full. Once that is read, the block goes on after its check.
     */
    if (CONTROL->modelled && !CONTROL->interrupted) {
        uint64_t cursor = simulate_make_room(context.registers[R11], block, point->counted);

        if (cursor) {
            context.registers[R11] = cursor;
            return (uintptr_t)arena_at(block->code + point->code_offset + sizeof(int32_t));
        }
    }
    state_translate(block, point);

    /* The check that needs no RCX uses flags, which the next instruction sets afresh. */
    if (!(point->spilled & BIT(RCX)))
        flags_spoilt_until = CONTROL->counts[TALLY_INSTRUCTIONS] + 1;
    return resume();
}

/* The block's bytes have changed. write_stale_check() has left the flags in AX. */
static uint64_t on_stale(const struct block *block)
{
    uint64_t saved = context.registers[RAX];

    context.flags &= ~(FLAGS_OF_LAHF | FLAG_OVERFLOW);
    context.flags |= (saved >> 8 & FLAGS_OF_LAHF) | (saved & 1 ? FLAG_OVERFLOW : 0);
    state_restore(BIT(RAX) | BIT(RCX) | BIT(R11), block->rip);
    cache_drop(block->rip);
    return resume();
}

/* The block's last instruction has been counted. Unless it is a REP, it has not run. */
static uint64_t on_emulation(const struct block *block)
{
    state_restore(BIT(R11), block->rip + block->size_bytes);
    if (block->last_flow == X86_FLOW_SYSCALL && !CONTROL->steps_all) {
        context.registers[RCX] = CONTROL->rip;
        context.registers[R11] = context.flags;
        if (CONTROL->modelled || CONTROL->modelled_later)
            system_calls_charge();
        return return_to_kernel(REQUEST_SYSCALL);
    }
    if (block->last_flow == X86_FLOW_REPEATED && block->entry != ENTRY_EMULATED) {
        simulate_repeated(context.allowed_rounds);
        return resume();
    }
    if (emulate(block->last_flow))
        return CONTROL->steps_all ? return_to_kernel(REQUEST_STEPPED) : resume();

    /* The kernel steps it in place, and counts it if it retires. */
    CONTROL->rip -= block->last_length;
    CONTROL->step_tallies = block->last_tallies;
    state_subtract_from(block, block->count - 1);
    being_stepped = block;
    return return_to_kernel(REQUEST_STEP);
}

uint64_t dispatch(void)
{
    uint32_t cause = CONTROL->cause;
    void *record = arena_at(align_down(cause, CAUSE_COUNT));

    switch (cause % CAUSE_COUNT) {
    case CAUSE_ENTER:
        return on_enter();
    case CAUSE_FAULT:
        return on_fault();
    case CAUSE_FINISH:
        profile_finish(being_stepped);
        regions_finish();
        CONTROL->request = REQUEST_PAUSE;
        return (uintptr_t)switch_to_kernel;
    case CAUSE_CHAIN:
        return on_exit_stub(record);
    case CAUSE_BUDGET:
        return on_budget(record);
    case CAUSE_EMULATION:
        return on_emulation(record);
    case CAUSE_STALE:
        return on_stale(record);
    default:
        return on_ibl_miss(cause / CAUSE_COUNT);
    }
}
