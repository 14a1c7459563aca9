/*
 * Retirement on one vCPU: turns the blocks that the emulator runs into signals for the counters.
 *
 * A block is counted when the next one starts, for only then is it known that it ran to its end and
 * where it went. Signals pile up in a tally for each ring, which reaches the counters when software
 * looks at them, when the ring changes, or when an interrupt might be due.
 */
#pragma once

#include "emu/insn.h"
#include "emu/msr.h"
#include "lib/model/predictor.h"

#define BLOCK_MAX_INSNS 512

/* Straight-line code, of which only the last instruction may branch, repeat or change the ring. */
struct block {
    uint64_t vaddr, last_vaddr, end_vaddr;
    uint16_t insn_count;
    uint16_t ahead_count; /* with those that follow before the emulator can stop again */
    bool stepped;         /* it starts with the trap flag set */
    enum ring ring;
    enum insn_kind last_kind;
    const uint8_t *insn_sizes;
};

/* Each ring has its own caches and predictor, so no kernel changes a program's counts. */
struct core_ring {
    struct tally tally; /* instructions are not tallied: they are the cycles that are no stalls */
    uint64_t limit_cycles;
    uint64_t reach; /* see counters_reach() */
    struct caches caches;
    struct cache_state cache_state;
    void *cache_memory;
    struct predictor predictor;
};

struct core {
    const struct block *running;
    int64_t credit, owed; /* see core.c; the second is the price of `running`, given credit */
    uint64_t credited_cycles;
    enum ring credited_ring;
    bool recording;              /* branches, in the last branch records */
    bool predicting, caching;    /* whether a programmed event needs the model */
    bool unwound;                /* `running` was cut short at its last instruction */
    bool step_due;               /* a single-step trap is coming, outside any block */
    struct core_ring *accessing; /* the running block's, if its accesses are wanted */
    uint16_t last_access_ids[2]; /* of the block's last load and store */
    struct block held;
    uint64_t until_smi;
    struct core_ring rings[RING_COUNT];
    struct msr_file msrs;
};

/* Returns false if memory ran out. */
bool core_init(struct core *core, const struct config *config, unsigned vcpu, struct core *sibling);
void core_free(struct core *core);

/* A block starts. Returns whether the caller should call core_poll() before it runs. */
bool core_enter(struct core *core, const struct block *block);

/*
 * A block's address and price in one word, or 0 for a block that cannot be entered quickly. A large
 * program's blocks do not fit the host's caches, so the quick way never reads them.
 */
uintptr_t core_ticket(const struct block *block);
const struct block *core_ticket_block(uintptr_t ticket);

/* Does core_enter() if no poll is due and no model runs. Otherwise does nothing, and is false. */
bool core_enter_quickly(struct core *core, uintptr_t ticket);

/* Brings the counters up to date with what has retired. Call it around each access to them. */
void core_sync(struct core *core);

/* Does core_sync() and hands over the interrupt that is due. */
enum pmi core_poll(struct core *core, bool halting);

/* After a poll: whether the block must run an instruction at a time, lest it pass an overflow. */
bool core_must_split(const struct core *core, const struct block *block);

/* The block that was entered will not run after all. */
void core_cancel(struct core *core);

/* Retires one instruction that is no branch, outside any block. `stepped`: a trap follows. */
void core_retire(struct core *core, enum ring ring, bool stepped);

/* Adds an instruction and a branch, if the CPU has that quirk. */
void core_overcount(struct core *core, enum quirk quirk, enum ring ring);

/* The emulator has abandoned the block at this instruction, to fault or to try it again. */
void core_unwind(struct core *core, uint64_t vaddr);

/* The vCPU stands between blocks, where an interrupt may take it elsewhere. */
void core_pause(struct core *core, uint64_t vaddr, enum ring ring);

enum delivery {
    DELIVERY_INTERRUPT,
    DELIVERY_FAULT,
    DELIVERY_STEP,
    DELIVERY_INT, /* the instruction, which retires only if its gate lets it through */
};

/* An exception is about to be delivered. */
enum delivery core_exception(struct core *core, uint64_t vaddr, enum ring ring);

/* It, or an external interrupt, has taken the vCPU from this ring to a handler. */
void core_delivered(struct core *core, enum delivery delivery, enum ring ring);

/* The blocks are about to be freed. */
void core_release_blocks(struct core *core);

/*
 * A load or store. The emulator splits wide operands, so of the accesses that have the same
 * nonzero `insn_id` and direction only the first counts. `size_bytes` is that of them all.
 */
void core_access(struct core *core, uint64_t vaddr, unsigned size_bytes, bool store,
                 uint16_t insn_id);

void core_flush_line(struct core *core, uint64_t vaddr);

/* Empties the caches and the predictor. */
void core_flush_models(struct core *core);
