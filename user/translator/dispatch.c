/*
 * The dispatcher. However the cache was left, it first works out the program's own state and its
 * exact counts. Then it returns to the kernel, or chooses the next block.
 *
 * The invariant for leaving the cache: before anything else is decided,
 *
 *   1. CONTROL->rip is the program's next instruction, which has not retired;
 *   2. the registers, flags and stack are as the instructions before that one left them;
 *   3. the counts and the profile hold each of those instructions once, and no other.
 *
 * A block adds its whole cost in one place, which may be anywhere in it. So an exit between blocks
 * has only registers to restore: settle(). An exit inside a block is at one of its points, and must
 * correct the counts whichever side of that place it lies on: settle_at().
 *
 * There are two exceptions, and the kernel sees neither. A look at the budget may spoil flags that
 * the next instruction sets anew, so that instruction runs first: on_budget(). And the profile
 * keeps an instruction that the kernel is to step, until the step is known to have failed:
 * on_special().
 */
#include "lib/bytes.h"
#include "lib/platform/cpuid.h"
#include "user/translator/stacks.h"
#include "user/translator/translate.h"

/* Few enough that the branches in the budget cannot run out. */
#define SLICE_INSTRUCTIONS BIT(23)

#define FLAGS_OF_LAHF  0xd5
#define FLAG_DIRECTION BIT(10)
#define FLAG_OVERFLOW  BIT(11)
#define FLAGS_RARE     0x244100 /* TF, NT, AC and ID, which switch.asm does not load */

_Static_assert(sizeof(struct translator_desk) <= 8 * KIB, "translator.ld leaves it that much");

/* It holds the program's registers before there is a chance to clear anything. */
__attribute__((section(".bss.context"))) struct context context;
extern char cleared_start[], cleared_end[];

static uint64_t budget_given;
static uint64_t flags_spoilt_until;       /* a count of instructions */
static const struct block *being_stepped; /* by the kernel */

static void start(void)
{
    bytes_clear(cleared_start, cleared_end - cleared_start);
    context.unconditionals = 0;
    for (size_t i = 0; i < ARRAY_LEN(context.shown_states); i++)
        context.shown_states[i] = i & CONTROL->xsave_states;
    cache_empty();
    CONTROL->started = true;
}

/* Puts the spilled registers back, and adds what the budget says to the counts. */
static void settle(unsigned spilled, uint64_t rip)
{
    uint64_t used = budget_given - (spilled & BIT(R11) ? context.registers[R11] : context.budget);

    for (; spilled; spilled &= spilled - 1)
        context.registers[__builtin_ctz(spilled)] = context.spilled[__builtin_ctz(spilled)];
    CONTROL->rip = rip;
    CONTROL->counts[TALLY_INSTRUCTIONS] += FIELD_GET(BUDGET_INSTRUCTIONS, used);
    CONTROL->counts[TALLY_BRANCHES] += FIELD_GET(BUDGET_BRANCHES, used);
    CONTROL->counts[TALLY_CONDITIONALS] +=
        FIELD_GET(BUDGET_BRANCHES, used) - context.unconditionals;
    context.unconditionals = 0;
    if (CONTROL->follows_calls)
        stacks_read_trace();
}

/* The block was counted, but its instructions from `first` on have not run. */
static void take_back(const struct block *block, unsigned first)
{
    CONTROL->counts[TALLY_INSTRUCTIONS] -= block->count - first;
    for (enum tally tally = TALLY_BRANCHES; tally < TALLY_COUNT; tally++)
        CONTROL->counts[tally] -= block->last_tallies >> tally & 1;
}

/* The block was left at that point: the instructions before it have run, and no others. */
static void settle_at(const struct block *block, const struct point *point)
{
    settle(point->spilled, block->rip + point->rip_offset);
    if (point->counted) {
        take_back(block, point->index);
        profile_take_back(block, point->index);
    } else {
        /* Only a block's last instruction can be a branch, and that has not run. */
        CONTROL->counts[TALLY_INSTRUCTIONS] += point->index;
        profile_add_start(block, point->index);
    }
}

static uint64_t stop(enum request request)
{
    profile_stop(request);
    CONTROL->request = request;
    CONTROL->rcx = context.registers[RCX];
    CONTROL->r11 = context.registers[R11];
    return (uintptr_t)switch_to_kernel;
}

static uint64_t enter_cache(enum entry entry, uint64_t instructions)
{
    const struct block *block = translate(CONTROL->rip, entry);

    /* The CPU then raises the right fault. */
    if (!block) {
        CONTROL->step_tallies = 0;
        return stop(REQUEST_STEP);
    }
    budget_given = FIELD_PREP(BUDGET_INSTRUCTIONS, instructions) | BUDGET_BRANCHES;
    context.spilled[R11] = context.registers[R11];
    context.registers[R11] = budget_given;
    return (uintptr_t)arena_at(block->code);
}

static uint64_t go_on(void)
{
    uint64_t distance = CONTROL->limit - CONTROL->counts[TALLY_INSTRUCTIONS];

    if (CONTROL->counts[TALLY_INSTRUCTIONS] < flags_spoilt_until)
        return enter_cache(ENTRY_STEPPED, 1);
    if (!distance || CONTROL->interrupted)
        return stop(REQUEST_PAUSE);
    if (CONTROL->steps_all)
        return enter_cache(ENTRY_TRAPPED, 1);
    if (distance <= UNCHECKED_INSTRUCTIONS_MAX)
        return enter_cache(ENTRY_STEPPED, 1);
    return enter_cache(ENTRY_PLAIN, MIN(distance - UNCHECKED_INSTRUCTIONS_MAX,
                                        CONTROL->follows_calls ? PROFILE_TRACED_INSTRUCTIONS
                                                               : SLICE_INSTRUCTIONS));
}

static uint64_t on_enter(void)
{
    if (!CONTROL->started)
        start();
    profile_enter(being_stepped);
    being_stepped = NULL;
    for (; CONTROL->change_count; CONTROL->change_count--)
        cache_forget(CONTROL->changes[CONTROL->change_count - 1]);
    return go_on();
}

static uint64_t on_fault(void)
{
    uint32_t code = arena_offset((const void *)CONTROL->rip);
    const struct block *block = cache_block_of_code(code);
    const struct point *point = &block->points[block->point_count - 1];

    while (block->code + point->code_offset > code)
        point--;
    settle_at(block, point);

    /* The cache's RET writes to the stack, which the program's does not. */
    if (block->last_flow == X86_FLOW_RETURN && point->index == block->count - 1)
        return enter_cache(ENTRY_TRAPPED, 1);
    return stop(REQUEST_FAULT);
}

static uint64_t on_link(struct link *link)
{
    uint64_t generation = cache.generation;

    if (link->entry == ENTRY_CALLED)
        bytes_copy((void *)context.registers[RSP], &context.registers[R10], sizeof(uint64_t));
    settle(BIT(R11) | (link->entry == ENTRY_CALLED ? BIT(R10) : 0), link->rip);
    if (link->entry != ENTRY_STEPPED) {
        struct block *block = translate(link->rip, link->entry);

        if (block && generation == cache.generation)
            cache_link(link, block);
    }
    return go_on();
}

static uint64_t on_miss(enum entry entry)
{
    uint64_t rip = context.registers[RCX] - (entry == ENTRY_STEPPED ? 0 : context.registers[R10]);

    if (entry == ENTRY_RETURNED)
        bytes_copy((uint64_t *)context.registers[RSP] - 1, &rip, sizeof(rip));
    settle(BIT(RCX) | BIT(R10) | BIT(R11), rip);

    const struct block *block = entry == ENTRY_STEPPED ? NULL : translate(rip, entry);

    if (block)
        cache_table(entry)[rip % TABLE_SLOTS] = (uintptr_t)arena_at(block->code);
    return go_on();
}

static uint64_t on_budget(const struct block *block)
{
    const struct point *point = &block->points[block->check];

    settle_at(block, point);

    /* The check that needs no RCX uses flags, which the next instruction sets afresh. */
    if (!(point->spilled & BIT(RCX)))
        flags_spoilt_until = CONTROL->counts[TALLY_INSTRUCTIONS] + 1;
    return go_on();
}

static uint64_t on_stale(const struct block *block)
{
    uint64_t saved = context.registers[RAX];

    context.flags &= ~(FLAGS_OF_LAHF | FLAG_OVERFLOW);
    context.flags |= (saved >> 8 & FLAGS_OF_LAHF) | (saved & 1 ? FLAG_OVERFLOW : 0);
    settle(BIT(RAX) | BIT(RCX) | BIT(R11), block->rip);
    cache_drop(block->rip);
    return go_on();
}

static void give_pair(uint64_t value)
{
    context.registers[RAX] = (uint32_t)value;
    context.registers[RDX] = value >> 32;
}

static void answer_cpuid(void)
{
    uint64_t *registers = context.registers;
    struct shown_leaf shown =
        shown_find(CONTROL->leaves, CONTROL->leaf_count, registers[RAX], registers[RCX]);
    struct cpuid_leaf leaf = CONTROL->leaf_count
                                 ? (struct cpuid_leaf){ shown.eax, shown.ebx, shown.ecx, shown.edx }
                                 : cpuid_execute(registers[RAX], registers[RCX]);

    registers[RAX] = leaf.eax;
    registers[RBX] = leaf.ebx;
    registers[RCX] = leaf.ecx;
    registers[RDX] = leaf.edx;
}

static bool pop_flags(void)
{
    uint64_t flags = bytes_number((const void *)context.registers[RSP], sizeof(flags));
    const uint64_t common = FLAGS_OF_LAHF | FLAG_OVERFLOW | FLAG_DIRECTION;

    if (CONTROL->steps_all || (flags ^ context.flags) & FLAGS_RARE)
        return false;
    context.flags = (context.flags & ~common) | (flags & common);
    context.registers[RSP] += sizeof(flags);
    return true;
}

static bool answer_xgetbv(void)
{
    if ((uint32_t)context.registers[RCX] != 0 || !CONTROL->xsave_states)
        return false;
    give_pair(CONTROL->xsave_states);
    return true;
}

static bool answer_rdpmc(void)
{
    uint32_t index = context.registers[RCX];

    if (index >= (CONTROL->counts_conditionals ? TALLY_COUNT : TALLY_CONDITIONALS))
        return false;
    give_pair(CONTROL->counts[index] - (index == TALLY_INSTRUCTIONS));
    return true;
}

/* Gives the time at which the instruction started. */
static void answer_rdtsc(void)
{
    give_pair(CONTROL->clock_offset_ns + CONTROL->counts[TALLY_INSTRUCTIONS] - 1);
}

/* Does an instruction's work, if that is the translator's to do. It has been counted. */
static bool answer(enum x86_flow flow)
{
    switch (flow) {
    case X86_FLOW_CPUID:
        answer_cpuid();
        return true;
    case X86_FLOW_RDTSC:
        answer_rdtsc();
        return true;
    case X86_FLOW_RDTSCP:
        answer_rdtsc();
        context.registers[RCX] = 0; /* the CPU's number */
        return true;
    case X86_FLOW_XGETBV:
        return answer_xgetbv();
    case X86_FLOW_RDPMC:
        return answer_rdpmc();
    case X86_FLOW_POPF:
        return pop_flags();
    default:
        return false;
    }
}

static uint64_t on_special(const struct block *block)
{
    settle(BIT(R11), block->rip + block->size_bytes);
    if (block->last_flow == X86_FLOW_SYSCALL && !CONTROL->steps_all) {
        context.registers[RCX] = CONTROL->rip;
        context.registers[R11] = context.flags;
        return stop(REQUEST_SYSCALL);
    }
    if (answer(block->last_flow))
        return CONTROL->steps_all ? stop(REQUEST_STEPPED) : go_on();
    CONTROL->rip -= block->last_length;
    CONTROL->step_tallies = block->last_tallies;
    take_back(block, block->count - 1);
    being_stepped = block;
    return stop(REQUEST_STEP);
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
        CONTROL->request = REQUEST_PAUSE;
        return (uintptr_t)switch_to_kernel;
    case CAUSE_LINK:
        return on_link(record);
    case CAUSE_FUEL:
        return on_budget(record);
    case CAUSE_SPECIAL:
        return on_special(record);
    case CAUSE_STALE:
        return on_stale(record);
    default:
        return on_miss(cause / CAUSE_COUNT);
    }
}
