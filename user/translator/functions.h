/* Counts the calls of the functions that the host chose, in a JOB_FUNCTIONS job. */
#pragma once

#include "user/translator/scan.h"

/*
 * Whether the instruction is a *stop*, which the dispatcher must see each time. No fragment holds
 * it but one of a single instruction, and no exit is chained to those.
 */
bool functions_is_stop(const struct scanned *item);

/* The program is about to go on at CONTROL->rip. */
void functions_arrive(void);

/* It is about to run that block, of one instruction. */
void functions_before_single(const struct block *block);

/* Whether the next instruction is to run alone, because the stack pointer may have just leapt. */
bool functions_need_step(void);

/* An indirect branch led to CONTROL->rip. Returns whether that must stay out of the tables. */
bool functions_claim_target(void);

/* As in regions.h. */
void functions_enter(void);
void functions_stop(void);
void functions_finish(void);
