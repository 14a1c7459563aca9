/*
 * Reads JSON that has no struct of its own, such as Intel's files. Any object may be NULL, and any
 * field missing or of another type.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare their arguments */

/* Runs the next statement with `item` as each element of an array field. */
#define FOR_EACH_ITEM(item, object, field)                                                         \
    for (size_t item##_index = 0; item##_index < field_size(object, field); item##_index++)        \
        for (json_t *item = field_item(object, field, item##_index); item; item = NULL)

/* The same with `key` and `value` as each member of an object field. */
#define FOR_EACH_MEMBER(key, value, object, field)                                                 \
    for (const char *key = field_key_after(object, field, NULL); key;                              \
         key = field_key_after(object, field, key))                                                \
        for (json_t *value = field_member(object, field, key); value; value = NULL)

/* NOLINTEND(bugprone-macro-parentheses) */

/* "" unless it is a string. */
const char *field_text(const json_t *object, const char *field);
bool field_is(const json_t *object, const char *field, const char *text);

/* NAN unless it is a number. */
double field_number(const json_t *object, const char *field);

/* 0 unless it is an integer. */
json_int_t field_integer(const json_t *object, const char *field);

bool field_flag(const json_t *object, const char *field);

/* How many elements or members it has. */
size_t field_size(const json_t *object, const char *field);
json_t *field_item(const json_t *object, const char *field, size_t index);
json_t *field_member(const json_t *object, const char *field, const char *key);

/* The key that follows one which this function returned, or the first; NULL at the end. */
const char *field_key_after(const json_t *object, const char *field, const char *key);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
