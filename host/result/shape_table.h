/* The shapes as data, for the two files that work on any object. */
#pragma once

#include "host/result/shape.h"

enum shape_kind {
    KIND_TEXT,
    KIND_FLAG,
    KIND_INTEGER,
    KIND_OPTIONAL,
    KIND_ADDRESS,
    KIND_AMOUNT,
    KIND_TEXTS,
    KIND_INTEGERS,
    KIND_PAIRS,
    KIND_JSON,
    KIND_OBJECT,
    KIND_LIST,
    KIND_MAP,
};

enum {
    REQUIRED = 1 << 0,  /* a stored result that lacks it is refused */
    ALWAYS = 1 << 1,    /* it is written even if it is empty */
    NATURAL = 1 << 2,   /* it is not negative */
    PLAN_ONLY = 1 << 3, /* it is not written in a result */
};

struct shape_field {
    const char *key;
    size_t offset;
    enum shape_kind kind;
    unsigned flags;
    const struct shape_table *inner; /* of an object, or of the items of a list or map */
};

struct shape_table {
    size_t size_bytes, kept_offset;
    const struct shape_field *(*fields)(void); /* ended by one with no key */
};

/* Any list or map of objects. An item of a map starts with its name. */
struct __attribute__((may_alias)) any_list {
    LIST_MEMBERS(void *);
};

struct __attribute__((may_alias)) any_map {
    LIST_MEMBERS(void *);
    GHashTable *places;
};

#define MEMBER(type, object, offset) (*(type *)((char *)(object) + (offset)))
#define NAME_OF(item)                MEMBER(const char *, item, 0)

#define FOR_EACH_FIELD(field, shape)                                                               \
    for (const struct shape_field *(field) = (shape)->fields(); (field)->key; (field)++)
