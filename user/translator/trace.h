/*
 * The model's trace, whose form lib/model/traced.h gives. With the model on, R11 is a cursor into
 * it in place of the budget. describe.c describes the blocks, trace.c writes the code with which
 * they append their rows, and simulate.c has them replayed.
 */
#pragma once

#include "lib/model/replay.h"
#include "user/translator/scan.h"

#define REPLAY ((struct replay *)TRANSLATOR_MODEL_VADDR)
#define MODEL  (&REPLAY->model)

/* A check of the budget fails once the cursor has passed this, which sets its bit 16. */
#define TRACE_END      ((uint64_t *)(TRANSLATOR_MODEL_VADDR + 64 * KIB))
#define TRACE_FULL_BIT BIT(16)

/*
 * The room before a check fails. It is all of the trace up to there, less one row that may be moved
 * to its start: the real CPU's caches favour long turns of the program and of the replay. Some more
 * instructions may follow, of up to four words each.
 */
#define TRACE_ROOM_WORDS        (64 * KIB / sizeof(uint64_t) - UINT8_MAX)
#define TRACE_LATE_INSTRUCTIONS (UNCHECKED_INSTRUCTIONS_MAX + BLOCK_INSTRUCTIONS_MAX)
#define TRACE_WORDS_MAX         (UINT8_MAX + TRACE_ROOM_WORDS + 4 * TRACE_LATE_INSTRUCTIONS)

/* A row has at most so many incidents for each of its words. */
#define TRACE_WORD_INCIDENTS_MAX 4
#define ACCESS_INCIDENTS_MAX     3 /* a miss, and two pages */

struct writer;

/* These emit code, none of which can fault or changes a flag. */
void trace_write_heading(struct writer *writer);
void trace_write_registers(struct writer *writer, const struct scanned *item);
