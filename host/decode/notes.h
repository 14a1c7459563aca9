/* Reads what a built-in program noted (abi/notes.h). */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi/notes.h"
#include "host/result/result.h"

/* An array for each whole line: its word, and then its values. */
json_t *notes_parse(const char *text);

/* The next note with that word from `*index` on, which moves past it; or NULL. */
const json_t *notes_next(const json_t *notes, size_t *index, const char *word);

/* The same, for one that has `count` integers. */
bool notes_next_numbers(const json_t *notes, size_t *index, const char *word, int64_t *numbers,
                        size_t count);

/* Adds a workload's figures, curves, checks and warnings to its job. */
void notes_add_findings(struct job_result *job, const json_t *notes);
