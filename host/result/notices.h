/* The `notices` of a job or of a whole result: see abi/notices.h. */
#pragma once

#include "abi/notices.h"
#include "host/result/result.h"

/* As in notices_add(&job->notices, no_samples, period). A sentence is added only once. */
#define notices_add(notices, code, ...)                                                            \
    notices_add_formatted(notices, NOTICE_##code, notice_format_##code, ##__VA_ARGS__)
void notices_add_formatted(struct notice_list *notices, enum notice_code code, const char *format,
                           ...) G_GNUC_PRINTF(3, 4);

/* Adds one by the code that a log gives, which may be of another release. */
void notices_add_logged(struct notice_list *notices, const char *code, const char *text);

/* Marks the result incomplete, with a notice that says why. */
#define result_add_problem(result, code, ...)                                                      \
    ((result)->complete = false, notices_add(&(result)->notices, code, ##__VA_ARGS__))

bool notice_is(const struct notice *notice, enum notice_code code);

/* A kind that only a later release knows counts as a doubt. */
enum notice_kind notice_kind(const struct notice *notice);

/* Whether it is a doubt or a sign of skipped work. */
bool notice_is_warning(const struct notice *notice);
