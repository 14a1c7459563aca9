/* Runs the model of lib/model over the trace. Only with CONTROL->modelled. */
#pragma once

#include "user/translator/trace.h"

/* Once for each address space. */
void simulate_start(void);

/*
 * Returns the cursor of an empty trace, which is full after at most so many instructions. They are
 * BLOCK_INSTRUCTIONS_MAX or more, or else no check of the budget follows.
 */
uint64_t simulate_open_trace(uint64_t instructions);

/*
 * Adds the trace's whole blocks to CONTROL->counts, and runs the model over all but the last
 * `unrun` instructions. The program goes on at `rip`.
 */
void simulate_trace(uint64_t cursor, uint64_t rip, unsigned unrun);

/*
 * A check in `block` has found the trace full. Reads it, so that the block can go on from there.
 * `has_row` says whether the block has begun its row. Returns the new cursor; or 0, having done
 * nothing, if the program is too near its limit.
 */
uint64_t simulate_make_room(uint64_t cursor, const struct block *block, bool has_row);

/* After the trace that ended in a REP: its rounds, of which RCX allowed so many at its start. */
void simulate_repeated(uint64_t allowed_rounds);

/* Any tally as it stands, exact or modelled. These two also work with the model off. */
uint64_t simulate_count(enum tally tally);

/* Brings the modelled tallies of CONTROL->counts up to date. */
void simulate_publish(void);

/* Empties the caches and the predictor, as for the start of a benchmark. */
void simulate_empty_caches(void);

/* An instruction that something is charged to. */
struct site {
    uint32_t frame, index; /* in the profile; the first is 0 unless calls are followed */
    uint8_t instruction;
};

/* The last instruction of the last trace. */
struct site simulate_last_site(void);

/* Adds to a signal, and to the profile if there is one. */
void simulate_charge(struct site site, enum model_signal signal, int64_t count);

/* After pages have been forgotten: the next access to each line checks its page again. */
void simulate_recheck_pages(void);
