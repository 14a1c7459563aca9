/*
 * The `notices` of a job or of a whole result: see abi/notices.h. The sentences of those that put
 * the result in doubt are its `warnings` too.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "abi/notices.h"

/* As in notices_add(job, no_samples, period). A sentence that the owner has already is left out. */
#define notices_add(owner, code, ...)                                                              \
    notices_add_formatted(owner, NOTICE_##code, notice_format_##code, ##__VA_ARGS__)
void notices_add_formatted(json_t *owner, enum notice_code code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds one from a log. `code` is "" if the log is older than codes. */
void notices_add_logged(json_t *owner, const char *code, const char *text);

void notices_copy(json_t *owner, const json_t *notice);

/* Makes `notices` and `warnings` agree, in an owner that was stored with only one of them. */
void notices_adopt(json_t *owner);

bool notice_is(const json_t *notice, enum notice_code code);

/* A kind that only a later release knows counts as a doubt. */
enum notice_kind notice_kind(const json_t *notice);
