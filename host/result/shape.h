/* The structs of host/result/shapes.h: making and freeing them, and their JSON. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

#include "abi/record.h"
#include "host/profile/profile.h"
#include "host/result/samples.h"
#include "host/result/shapes.h"

/* A number that may be whole or not. A long double holds any 64-bit count exactly. */
struct amount {
    long double number; /* NAN if there is none */
    bool is_whole;
};

#define NO_AMOUNT ((struct amount){ NAN, false })

static inline struct amount amount_whole(int64_t number)
{
    return (struct amount){ (long double)number, true };
}

static inline struct amount amount_real(double number)
{
    return (struct amount){ number, false };
}

static inline bool amount_is_there(struct amount amount)
{
    return !isnan(amount.number);
}

/* 0 unless it is whole. */
static inline int64_t amount_integer(struct amount amount)
{
    return amount.is_whole ? (int64_t)amount.number : 0;
}

struct pair {
    struct amount first, second;
};

struct text_list {
    LIST_MEMBERS(const char *);
};

struct integer_list {
    LIST_MEMBERS(int64_t);
};

struct pair_list {
    LIST_MEMBERS(struct pair);
};

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare their arguments */

/* The type of each kind of field. An empty field is left out of the JSON. */
#define TYPE_TEXT          const char *    /* from result_text(); "" if empty, and never NULL */
#define TYPE_FLAG          bool            /* false is empty */
#define TYPE_INTEGER       int64_t         /* 0 is empty */
#define TYPE_OPTIONAL      struct optional /* an integer for which 0 is a value */
#define TYPE_ADDRESS       struct optional /* the same, as a string in hexadecimal */
#define TYPE_AMOUNT        struct amount
#define TYPE_TEXTS         struct text_list
#define TYPE_INTEGERS      struct integer_list
#define TYPE_PAIRS         struct pair_list
#define TYPE_JSON          json_t *            /* any value, which another module reads; or NULL */
#define TYPE_OBJECT(shape) struct shape *      /* or NULL */
#define TYPE_LIST(shape)   struct shape##_list /* an array in JSON */
#define TYPE_MAP(shape)    struct shape##_map  /* an object in JSON, whose keys are the `name`s */

#define DECLARE_FIELD(name, kind, flags)         TYPE_##kind name;
#define DECLARE_NESTED(name, kind, shape, flags) TYPE_##kind(shape) name;
#define DECLARE_UNSTORED(member)                 member;

/* `kept` holds what was read but would not be written, such as a later release's fields. */
#define DECLARE_SHAPE(shape, fields)                                                               \
    struct shape {                                                                                 \
        fields json_t *kept;                                                                       \
    };                                                                                             \
    struct shape##_list {                                                                          \
        LIST_MEMBERS(struct shape *);                                                              \
    };                                                                                             \
    struct shape##_map {                                                                           \
        LIST_MEMBERS(struct shape *);                                                              \
        GHashTable *places; /* by name: 1 + the index */                                           \
    };                                                                                             \
    extern const struct shape_table shape_of_##shape;

FOR_EACH_SHAPE(DECLARE_SHAPE, DECLARE_FIELD, DECLARE_NESTED, DECLARE_UNSTORED)

/* These take the name of a shape, as in SHAPE_NEW(count). An object owns all that it holds. */
#define SHAPE_NEW(shape)          ((struct shape *)shape_new(&shape_of_##shape))
#define SHAPE_FREE(shape, object) shape_free(&shape_of_##shape, (struct shape *){ object })
#define SHAPE_COPY(shape, object)                                                                  \
    ((struct shape *)shape_copy(&shape_of_##shape, (const struct shape *){ object }))
#define SHAPE_TO_JSON(shape, object, use)                                                          \
    shape_to_json(&shape_of_##shape, (const struct shape *){ object }, use)

/* Returns NULL, and an error such as "counts.a.value must be a number", if it is not of the shape.
 */
#define SHAPE_FROM_JSON(shape, json, use, error)                                                   \
    ((struct shape *)shape_from_json(&shape_of_##shape, json, use, error))

/* These take a pointer to a map. map_put() replaces an item of the same name. */
#define map_find(map, name) ((__typeof__(*(map)->at))map_find_item(map, name))
#define map_put(shape, map, item)                                                                  \
    map_put_item(&shape_of_##shape, (struct shape##_map *){ map }, (struct shape *){ item })
#define map_remove(shape, map, name)                                                               \
    map_remove_item(&shape_of_##shape, (struct shape##_map *){ map }, name)
#define map_clear(shape, map) map_clear_items(&shape_of_##shape, (struct shape##_map *){ map })

/* NOLINTEND(bugprone-macro-parentheses) */

/* A plan holds what is known of each job before it runs. No field is REQUIRED there. */
enum json_use {
    FOR_RESULT,
    FOR_PLAN
};

/* A TEXT for a field: valid UTF-8 that lasts until the command ends. NULL gives "". */
const char *result_text(const char *text);
const char *result_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* What the macros above call. */
void *shape_new(const struct shape_table *shape);
void shape_free(const struct shape_table *shape, void *object);
void *shape_copy(const struct shape_table *shape, const void *object);
json_t *shape_to_json(const struct shape_table *shape, const void *object, enum json_use use);
void *shape_from_json(const struct shape_table *shape, const json_t *json, enum json_use use,
                      GError **error);
void *map_find_item(const void *any, const char *name);
void map_put_item(const struct shape_table *shape, void *any, void *item);
void map_remove_item(const struct shape_table *shape, void *any, const char *name);
void map_clear_items(const struct shape_table *shape, void *any);
