/* Retirement, and the timing model: a cycle for each instruction, plus the stalls below. */
#include "emu/core.h"

#include <stdlib.h>
#include <string.h>

#include "lib/model/cache_search.h"
#include "lib/model/events.h"

/* Even with nothing to count, the caller gets a poll now and then. */
#define POLL_CYCLES           1000000
#define SMM_INSTRUCTIONS      1000
#define SMM_USER_INSTRUCTIONS 100 /* some firmware runs its handlers in ring 3 */

/*
 * While no model runs, an ordinary block costs one subtraction: its price comes off the core's
 * credit. The top field counts down the cycles until the next poll, and the others count up.
 */
#define CREDIT_CYCLES         BITS(63, 42)
#define CREDIT_CONDITIONALS   BITS(41, 21)
#define CREDIT_OTHER_BRANCHES BITS(20, 0)
#define UNAFFORDABLE          INT64_MAX
_Static_assert(POLL_CYCLES <= CREDIT_OTHER_BRANCHES, "no field overflows");

#define TICKET_INSTRUCTIONS BITS(63, 48)
#define TICKET_BLOCK        BITS(47, 2)
#define TICKET_CONDITIONAL  BIT(1)
#define TICKET_OTHER_BRANCH BIT(0)

static const unsigned stall_cycles[SIGNAL_COUNT] = {
    [SIGNAL_CONDITIONAL_MISS] = STALL_MISPREDICT,
    [SIGNAL_OTHER_BRANCH_MISS] = STALL_MISPREDICT,
    [SIGNAL_LOAD_L1] = STALL_L1,
    [SIGNAL_LOAD_L2] = STALL_L2,
    [SIGNAL_LOAD_L3] = STALL_L3,
    [SIGNAL_LOAD_MEMORY] = STALL_MEMORY,
    [SIGNAL_STORE_L1] = STALL_L1,
    [SIGNAL_STORE_L2] = STALL_L2,
    [SIGNAL_STORE_L3] = STALL_L3,
    [SIGNAL_STORE_MEMORY] = STALL_MEMORY,
};

/* Stands in while no block runs. */
static const struct block no_block;

bool core_init(struct core *core, const struct config *config, unsigned vcpu, struct core *sibling)
{
    const enum replacement policies[CACHE_LEVELS] = { config->quirk_values[QUIRK_L1_POLICY],
                                                      config->quirk_values[QUIRK_L2_POLICY] };

    memset(core, 0, sizeof *core);
    core->running = &no_block;
    core->until_smi = config->quirk_values[QUIRK_SMI];
    msr_reset(&core->msrs, config, vcpu, sibling ? &sibling->msrs.counters : NULL);
    for (unsigned ring = 0; ring < RING_COUNT; ring++) {
        const struct cache_shape *shapes = core->msrs.counters.type.caches;

        /* Its pages are touched only as lines are used. */
        core->rings[ring].cache_memory = calloc(1, caches_memory_bytes(shapes));
        if (!core->rings[ring].cache_memory)
            return false;
        core->rings[ring].caches = caches_lay_out(shapes, policies, &core->rings[ring].cache_state,
                                                  core->rings[ring].cache_memory);
        caches_start(&core->rings[ring].cache_state);
    }
    return true;
}

void core_free(struct core *core)
{
    for (unsigned ring = 0; ring < RING_COUNT; ring++)
        free(core->rings[ring].cache_memory);
}

/*
 * QEMU runs a block at any address that maps its page, while a block knows only the first. So
 * positions in it are compared within the page.
 */
static bool same_place(uint64_t a_vaddr, uint64_t b_vaddr)
{
    return (a_vaddr - b_vaddr) % PAGE_BYTES == 0;
}

static bool stall(struct tally *tally, enum signal signal, bool happened)
{
    tally->of[signal] += happened;
    tally->of[SIGNAL_CYCLE] += happened * stall_cycles[signal];
    return happened;
}

/* Returns whether the branch was mispredicted. */
static bool predict(struct core_ring *ring, const struct block *block, uint64_t next_vaddr)
{
    struct predictor *predictor = &ring->predictor;
    enum insn_kind kind = block->last_kind;
    bool missed = false;

    if (kind == INSN_CONDITIONAL) {
        bool taken = !same_place(next_vaddr, block->end_vaddr);

        return stall(&ring->tally, SIGNAL_CONDITIONAL_MISS,
                     predictor_conditional(predictor, block->last_vaddr, taken));
    }
    if (kind == INSN_RETURN)
        missed = predictor_return(predictor, next_vaddr);
    if (kind == INSN_INDIRECT_JUMP || kind == INSN_INDIRECT_CALL || kind == INSN_FAR_BRANCH)
        missed = predictor_indirect(predictor, block->last_vaddr, next_vaddr);
    if (kind == INSN_CALL || kind == INSN_INDIRECT_CALL)
        predictor_call(predictor, block->end_vaddr);
    return stall(&ring->tally, SIGNAL_OTHER_BRANCH_MISS, missed);
}

__attribute__((noinline)) static void record(struct core *core, const struct block *block,
                                             uint64_t next_vaddr, enum ring next_ring,
                                             bool mispredicted)
{
    enum insn_kind kind = block->last_kind;

    if (kind >= INSN_CONDITIONAL && kind <= INSN_IRET &&
        !(kind == INSN_CONDITIONAL && same_place(next_vaddr, block->end_vaddr)))
        lbr_record(
            &core->msrs.lbr, &core->msrs.counters,
            (struct lbr_branch){ kind, block->last_vaddr, next_vaddr, next_ring, mispredicted });
}

void core_overcount(struct core *core, enum quirk quirk, enum ring ring)
{
    struct tally *tally = &core->rings[ring].tally;

    if (!config_has(core->msrs.counters.config, quirk))
        return;
    tally->of[SIGNAL_CYCLE]++;
    tally->of[SIGNAL_OTHER_BRANCH]++;
}

/* For a crossing between ring 3 and ring 0. */
static void overcount(struct core *core, enum quirk quirk, enum ring ring)
{
    if (ring == RING_USER)
        core_overcount(core, quirk, ring);
}

/* Retires a block that ran to its end. Returns whether a poll is due. */
static bool finish(struct core *core, const struct block *block, uint64_t next_vaddr,
                   enum ring next_ring)
{
    struct core_ring *ring = &core->rings[block->ring];
    enum insn_kind kind = block->last_kind;
    bool poll = block == &no_block || block->ring != next_ring, missed = false;

    ring->tally.of[SIGNAL_CYCLE] += block->insn_count;
    if (insn_is_branch(kind)) {
        ring->tally.of[kind == INSN_CONDITIONAL ? SIGNAL_CONDITIONAL : SIGNAL_OTHER_BRANCH]++;
        missed = core->predicting && predict(ring, block, next_vaddr);
    } else if (kind == INSN_REP) {
        ring->tally.of[SIGNAL_CYCLE] -= same_place(next_vaddr, block->last_vaddr);
        core->unwound = false;
    } else if (kind == INSN_SYSCALL) {
        overcount(core, QUIRK_OVERCOUNT_SYSCALL, block->ring);
    } else if (kind == INSN_IRET && block->ring == RING_KERNEL) {
        overcount(core, QUIRK_OVERCOUNT_IRET, next_ring);
    }
    if (core->recording)
        record(core, block, next_vaddr, next_ring, missed);
    return poll || ring->tally.of[SIGNAL_CYCLE] >= ring->limit_cycles;
}

uintptr_t core_ticket(const struct block *block)
{
    enum insn_kind kind = block->last_kind;

    if (kind > INSN_RETURN || block->ahead_count != block->insn_count ||
        (uintptr_t)block & ~TICKET_BLOCK)
        return 0;
    return (uintptr_t)block | FIELD_PREP(TICKET_INSTRUCTIONS, block->insn_count) |
           (kind == INSN_CONDITIONAL ? TICKET_CONDITIONAL
            : insn_is_branch(kind)   ? TICKET_OTHER_BRANCH
                                     : 0);
}

const struct block *core_ticket_block(uintptr_t ticket)
{
    return (const struct block *)(ticket & TICKET_BLOCK);
}

static int64_t cycles_of(uintptr_t ticket)
{
    return FIELD_PREP(CREDIT_CYCLES, FIELD_GET(TICKET_INSTRUCTIONS, ticket));
}

static int64_t price_of(uintptr_t ticket)
{
    return cycles_of(ticket) -
           FIELD_PREP(CREDIT_CONDITIONALS, FIELD_GET(TICKET_CONDITIONAL, ticket)) -
           FIELD_PREP(CREDIT_OTHER_BRANCHES, FIELD_GET(TICKET_OTHER_BRANCH, ticket));
}

bool core_enter_quickly(struct core *core, uintptr_t ticket)
{
    int64_t credit = core->credit - core->owed;

    /* The block itself must be within reach too. */
    if (credit < cycles_of(ticket))
        return false;
    core->credit = credit;
    core->owed = price_of(ticket);
    core->running = core_ticket_block(ticket);
    return true;
}

static void open_credit(struct core *core, const struct block *block)
{
    enum ring ring = block->ring;
    uint64_t cycles = core->rings[ring].tally.of[SIGNAL_CYCLE], reach = core->rings[ring].reach;
    uint64_t limit = MIN(core->rings[ring].limit_cycles, reach);

    if (core->predicting || core->caching || cycles >= limit)
        return;

    uintptr_t ticket = core_ticket(block);

    core->owed = ticket ? price_of(ticket) : UNAFFORDABLE;
    core->credited_ring = ring;
    core->credited_cycles = limit - cycles - 1;
    core->credit = FIELD_PREP(CREDIT_CYCLES, core->credited_cycles);
}

static void close_credit(struct core *core)
{
    struct tally *tally = &core->rings[core->credited_ring].tally;

    if (core->credited_cycles == 0)
        return;
    tally->of[SIGNAL_CYCLE] += core->credited_cycles - FIELD_GET(CREDIT_CYCLES, core->credit);
    tally->of[SIGNAL_CONDITIONAL] += FIELD_GET(CREDIT_CONDITIONALS, core->credit);
    tally->of[SIGNAL_OTHER_BRANCH] += FIELD_GET(CREDIT_OTHER_BRANCHES, core->credit);
    core->credit = core->credited_cycles = 0;
}

static void aim_accesses(struct core *core)
{
    bool wanted = core->caching && core->running != &no_block;

    core->accessing = wanted ? &core->rings[core->running->ring] : NULL;
}

bool core_enter(struct core *core, const struct block *block)
{
    close_credit(core);

    const struct core_ring *ring = &core->rings[block->ring];
    bool poll = finish(core, core->running, block->vaddr, block->ring) ||
                ring->tally.of[SIGNAL_CYCLE] + block->ahead_count > ring->reach;

    core->running = block;
    aim_accesses(core);
    core->last_access_ids[false] = core->last_access_ids[true] = 0;
    /* A poll that the caller has to put off is still due at the next block. */
    if (!poll)
        open_credit(core, block);
    return poll;
}

static void take_smis(struct core *core, uint64_t user_instructions)
{
    struct counters *counters = &core->msrs.counters;
    uint64_t period = counters->config->quirk_values[QUIRK_SMI];

    if (user_instructions < core->until_smi) {
        core->until_smi -= user_instructions;
        return;
    }

    uint64_t past = user_instructions - core->until_smi, count = 1 + past / period;
    uint64_t *smi_count = msr_stored(&core->msrs, MSR_SMI_COUNT);
    bool frozen = counters->debugctl & DEBUGCTL_FREEZE_IN_SMM;

    core->until_smi = period - past % period;
    if (smi_count)
        *smi_count = (uint32_t)(*smi_count + count);
    counters_add(counters, RING_USER, &(struct tally){ .of[SIGNAL_SMI] = count });
    for (unsigned ring = 0; !frozen && ring < RING_COUNT; ring++) {
        uint64_t work = count * (ring == RING_USER ? SMM_USER_INSTRUCTIONS : SMM_INSTRUCTIONS);

        counters_add(counters, ring,
                     &(struct tally){ .of[SIGNAL_INSTRUCTION] = work, .of[SIGNAL_CYCLE] = work });
    }

    /* Leaving SMM does not restore the enable bits: it sets them all. */
    if (frozen)
        counters_set_global_ctrl(counters, counters->global_ctrl | counters->present);
}

void core_sync(struct core *core)
{
    struct counters *counters = &core->msrs.counters;

    close_credit(core);
    for (unsigned ring = 0; ring < RING_COUNT; ring++) {
        struct tally *tally = &core->rings[ring].tally;

        if (tally->of[SIGNAL_CYCLE] == 0)
            continue;
        tally->of[SIGNAL_INSTRUCTION] = tally->of[SIGNAL_CYCLE];
        for (unsigned signal = SIGNAL_CONDITIONAL_MISS; signal <= SIGNAL_STORE_MEMORY; signal++)
            tally->of[SIGNAL_INSTRUCTION] -= tally->of[signal] * stall_cycles[signal];
        counters_add(counters, ring, tally);
        odometer_add(&core->msrs.odometer, tally);
        if (ring == RING_USER && core->until_smi)
            take_smis(core, tally->of[SIGNAL_INSTRUCTION]);
        *tally = (struct tally){ 0 };
    }

    uint32_t signals =
        counters_signals(counters) | (core->msrs.odometer.watched ? BIT(SIGNAL_CYCLE) : 0);

    core->recording = lbr_is_on(&core->msrs.lbr, counters);
    core->predicting = core->recording || signals & (SIGNALS_MISS | BIT(SIGNAL_CYCLE));
    core->rings[RING_KERNEL].caches.prefetches = core->msrs.prefetches;
    core->rings[RING_USER].caches.prefetches = core->msrs.prefetches;
    core->caching = signals & (SIGNALS_MEMORY | BIT(SIGNAL_CYCLE));
    aim_accesses(core);
    /* Until the next poll works out how long it can wait. */
    core->rings[RING_KERNEL].limit_cycles = core->rings[RING_USER].limit_cycles = 0;
}

enum pmi core_poll(struct core *core, bool halting)
{
    core_sync(core);

    enum pmi pmi = counters_take_interrupt(&core->msrs.counters, halting);

    for (unsigned ring = 0; ring < RING_COUNT; ring++) {
        uint64_t headroom = counters_headroom_cycles(&core->msrs.counters, ring);

        core->rings[ring].limit_cycles = MIN(headroom, POLL_CYCLES);
        core->rings[ring].reach = counters_reach(&core->msrs.counters, ring);
    }
    return pmi;
}

bool core_must_split(const struct core *core, const struct block *block)
{
    return block->ahead_count > core->rings[block->ring].reach;
}

void core_cancel(struct core *core)
{
    core->running = &no_block;
    core->owed = UNAFFORDABLE;
    core->accessing = NULL;
    core->unwound = false;
}

void core_retire(struct core *core, enum ring ring, bool stepped)
{
    core->step_due = stepped;
    core->rings[ring].tally.of[SIGNAL_CYCLE]++;
}

void core_unwind(struct core *core, uint64_t vaddr)
{
    const struct block *block = core->running;
    uint64_t insn_vaddr = block->vaddr;

    for (unsigned i = 0; block->insn_sizes && i < block->insn_count; i++) {
        if (same_place(insn_vaddr, vaddr)) {
            /*
             * QEMU may run this instruction again without announcing it. So, like a REP, it has
             * retired unless the vCPU is next seen at its address.
             */
            core->held = (struct block){ .last_vaddr = vaddr,
                                         .insn_count = i + 1,
                                         .stepped = block->stepped,
                                         .ring = block->ring,
                                         .last_kind = INSN_REP };
            core->running = &core->held;
            core->owed = UNAFFORDABLE;
            core->unwound = true;
            return;
        }
        insn_vaddr += block->insn_sizes[i];
    }
}

void core_pause(struct core *core, uint64_t vaddr, enum ring ring)
{
    finish(core, core->running, vaddr, ring);
    core_cancel(core);
}

/* QEMU unwinds for a fault in mid-block, but not for one that it foresaw and ended the block at. */
static bool last_insn_faulted(const struct core *core, uint64_t vaddr)
{
    const struct block *block = core->running;

    if (insn_is_branch(block->last_kind))
        return vaddr == block->last_vaddr && !block->stepped;
    if (block->last_kind >= INSN_SYSCALL && block->last_kind <= INSN_IRET)
        return vaddr == block->last_vaddr;
    return (block->last_kind != INSN_REP || core->unwound) && block != &no_block &&
           same_place(vaddr, block->last_vaddr);
}

enum delivery core_exception(struct core *core, uint64_t vaddr, enum ring ring)
{
    const struct block *block = core->running;
    bool stepped = block->stepped || core->step_due;

    /* QEMU 7.2 forgets to unwind when RDTSCP faults. */
    if (!stepped && !core->unwound && vaddr >= block->vaddr && vaddr < block->last_vaddr) {
        core_unwind(core, vaddr);
        block = core->running;
    }
    core->step_due = false;
    if (!last_insn_faulted(core, vaddr)) {
        core_pause(core, vaddr, ring);
        return stepped ? DELIVERY_STEP : DELIVERY_FAULT;
    }
    core->rings[block->ring].tally.of[SIGNAL_CYCLE] += block->insn_count - 1;
    core_cancel(core);
    return block->last_kind == INSN_INT ? DELIVERY_INT : DELIVERY_FAULT;
}

void core_delivered(struct core *core, enum delivery delivery, enum ring ring)
{
    if (delivery == DELIVERY_STEP) {
        lbr_debug_exception(&core->msrs.lbr, &core->msrs.counters);
        core->recording = lbr_is_on(&core->msrs.lbr, &core->msrs.counters);
    }
    if (delivery == DELIVERY_INTERRUPT)
        overcount(core, QUIRK_OVERCOUNT_EXIT, ring);
    if (delivery == DELIVERY_INT)
        core_retire(core, ring, false);
    else
        overcount(core,
                  delivery == DELIVERY_STEP ? QUIRK_OVERCOUNT_DEBUG : QUIRK_OVERCOUNT_INTERRUPT,
                  ring);
}

void core_release_blocks(struct core *core)
{
    if (core->running == &no_block)
        return;
    core->held = *core->running;
    core->held.insn_sizes = NULL;
    core->running = &core->held;
}

__attribute__((noinline)) static unsigned search_caches(struct core_ring *ring,
                                                        struct cache_lines lines, uint64_t now)
{
    return caches_search_lines(&ring->caches, lines, now);
}

void core_access(struct core *core, uint64_t vaddr, unsigned size_bytes, bool store,
                 uint16_t insn_id)
{
    struct core_ring *ring = core->accessing;

    if (!ring || (insn_id == core->last_access_ids[store] && insn_id))
        return;
    core->last_access_ids[store] = insn_id;

    struct cache_lines lines = cache_lines_of(vaddr, size_bytes);
    uint64_t now = ++ring->cache_state.now;
    unsigned level =
        caches_hit_lines(&ring->cache_state, lines, now) ? 0 : search_caches(ring, lines, now);
    enum signal hit = store ? SIGNAL_STORE_L1 : SIGNAL_LOAD_L1;

    stall(&ring->tally, hit + level, true);
}

void core_flush_line(struct core *core, uint64_t vaddr)
{
    for (unsigned ring = 0; ring < RING_COUNT; ring++)
        caches_flush_line(&core->rings[ring].caches, vaddr);
}

void core_flush_models(struct core *core)
{
    core_sync(core);
    odometer_restart(&core->msrs.odometer);
    for (unsigned ring = 0; ring < RING_COUNT; ring++) {
        caches_flush_all(&core->rings[ring].caches);
        memset(&core->rings[ring].predictor, 0, sizeof(struct predictor));
    }
}
