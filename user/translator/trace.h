/*
 * The model's trace, whose form lib/model/replay.h gives. With the model on, R11 is a cursor into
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

/* The rows before a check are few enough to stay in the real L1 cache. Some more may follow. */
#define TRACE_ROOM_WORDS        2048
#define TRACE_LATE_INSTRUCTIONS (UNCHECKED_INSTRUCTIONS_MAX + BLOCK_INSTRUCTIONS_MAX)
#define TRACE_WORDS_MAX         (TRACE_ROOM_WORDS + 3 * TRACE_LATE_INSTRUCTIONS)

struct writer;

/* These emit code, none of which can fault or changes a flag. */
void trace_write_heading(struct writer *writer);
void trace_write_accesses(struct writer *writer, const struct scanned *item);
