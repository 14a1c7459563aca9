/* Sentences in the order in which they were first said, each with the names that it is said of. */
#pragma once

#include "host/result/result.h"

struct group {
    const char *sentence;
    struct text_list names;
    GHashTable *name_set;
};

/* All zeros is empty. */
struct groups {
    LIST_MEMBERS(struct group *);
    GHashTable *by_sentence;
};

/* `name` may be NULL. A name is added once. */
void groups_add(struct groups *groups, const char *sentence, const char *name);
bool groups_have(const struct groups *groups, const char *sentence);
void groups_clear(struct groups *groups);
