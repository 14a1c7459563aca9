/*
 * A profile: counts by address, the names of those addresses, and call stacks. Everything else that
 * is shown of it is worked out from these. All its text is interned UTF-8, and NULL if unknown.
 */
#pragma once

#include <jansson.h>

#include "abi/profile.h"
#include "host/profile/index.h"

#define PROFILE_EVENTS_MAX 8
#define PROFILE_NONE       UINT32_MAX /* in place of a number in one of the tables */

/* No event adds up to more, so sums and differences cannot overflow. */
#define PROFILE_COUNT_MAX (INT64_MAX / 4)

struct profile_event {
    const char *name;
    int64_t every; /* what one sample stands for; 0 if the event's counts are exact */
    int64_t sum;   /* over all addresses */
};

/* What was found to name a module's addresses by, from worst to best. */
enum profile_names {
    NAMES_MISSING, /* not even the file */
    NAMES_STRIPPED,
    NAMES_SYMBOLS,
    NAMES_DEBUG,
};

struct profile_module {
    const char *name;
    const char *path; /* on the host, as a URI; NULL for code that is in no file */
    const char *build_id;
    uint32_t crc;
    enum profile_names names;
    bool named_later;       /* than its stacks were gathered, which so know nothing of inlining */
    bool lacks_split_units; /* of its debug information, and so what was inlined in them */
};

struct profile_line {
    const char *file;
    uint32_t number; /* from 1; 0 if unknown */
};

/* The module of an address at which libraries took turns, in a log that does not say when. */
#define PROFILE_SEVERAL_LIBRARIES "[one of several libraries]"

/* The modules of code that is in no file: with a name from a perf map, and without. */
#define PROFILE_JIT_CODE       "[jit]"
#define PROFILE_GENERATED_CODE "[generated code]"

/* An inlined function that its debug information does not name. */
#define PROFILE_NAMELESS_INLINED "[inlined]"

#define PROFILE_ALIAS_SEPARATOR "\n"

/* A function; or, if it has a parent, one copy of a function that was inlined there. */
struct profile_scope {
    uint32_t parent, module;
    const char *name;            /* never NULL */
    uint64_t offset, size_bytes; /* no size: it is inlined, or stands for a module's other code */
    struct profile_line defined, called;
    const char *unit; /* the source file that the symbol table says a function is private to */

    /* A function's other symbols, in one text: true aliases, and those of functions with equal
     * code, which a linker or compiler folded into it. Nothing tells the two kinds apart. */
    const char *aliases;
};

struct profile_address {
    uint32_t module, scope;
    uint64_t offset; /* the address that the module was linked for */
    struct profile_line line;
};

/* As in abi/profile.h, but a call's site and target are numbers of addresses. */
struct profile_frame {
    enum profile_frame_kind kind;
    uint32_t parent, site, target;
    int64_t calls;
};

/* Counts in a frame. The address may stand for all those of its scope. */
struct profile_leaf {
    uint32_t frame, address, event;
    int64_t count;
};

/* Instructions in one interval, of the block that ends at an address. */
struct profile_weight {
    uint32_t interval, address;
    int64_t count;
};

/* What the user asked to see of a profile. */
struct profile_view {
    uint64_t top;   /* rows; 0 for the usual number */
    const char *by; /* NULL: by function */
    const char *annotate;
};

struct profile {
    size_t event_count;
    struct profile_event events[PROFILE_EVENTS_MAX];
    bool has_stacks; /* otherwise any frames are only threads */
    bool is_partial; /* some counts have no known place, so a function's may be too low */
    GArray *modules, *scopes, *addresses, *frames, *leaves;
    GArray *counts;           /* of int64_t: for each address, one for each event */
    int64_t interval;         /* instructions in each; 0 if there are no weights */
    GArray *weights;          /* in order of interval, and then of address */
    GHashTable *thread_names; /* by ID; 0 has the program's */

    struct tree *tree; /* see tree_of() */
    struct index address_index, frame_index, leaf_index;
    struct index jit_index; /* numbers the members of `jit_scopes` */
    GArray *jit_scopes;     /* of uint32_t */
};

/* The members of the tables, by their numbers. */
#define PROFILE_ITEM(profile, table, type, number)                                                 \
    (&g_array_index((profile)->table, struct profile_##type, number))
#define MODULE_AT(profile, number)  PROFILE_ITEM(profile, modules, module, number)
#define SCOPE_AT(profile, number)   PROFILE_ITEM(profile, scopes, scope, number)
#define ADDRESS_AT(profile, number) PROFILE_ITEM(profile, addresses, address, number)
#define FRAME_AT(profile, number)   PROFILE_ITEM(profile, frames, frame, number)
#define LEAF_AT(profile, number)    PROFILE_ITEM(profile, leaves, leaf, number)
#define WEIGHT_AT(profile, number)  PROFILE_ITEM(profile, weights, weight, number)

/* Its events are set before anything is added. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* These return the item's number, and add it unless it is there. */
uint32_t profile_add_module(struct profile *profile, struct profile_module module);
uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t offset);
uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame);

/* The same for an address in a function of PROFILE_JIT_CODE, which is known by its name and line.
 */
uint32_t profile_add_jit_address(struct profile *profile, struct profile_scope function,
                                 uint64_t vaddr);

/* Adds to the leaf that has the same frame and event, and an address that is named alike. */
void profile_add_leaf(struct profile *profile, struct profile_leaf leaf);
bool profile_share_leaf(const struct profile *profile, uint32_t address, uint32_t other);

/* Takes the names of the job and its `threads`. */
void profile_name_thread(struct profile *profile, uint32_t tid, const char *name);
const char *profile_thread_name(const struct profile *profile, uint32_t id);

static inline int64_t *profile_counts(const struct profile *profile, uint32_t address)
{
    return &g_array_index(profile->counts, int64_t, address * profile->event_count);
}

/* The scope itself if it is a function; otherwise the function that it was inlined into. */
uint32_t profile_function_of(const struct profile *profile, uint32_t scope);

/* Whether the function only passes a call on: an entry of the PLT, or the loader's resolver. */
bool profile_is_stub(const struct profile *profile, uint32_t function);

/* What a function with no symbol is called: MODULE+0xOFFSET. */
const char *profile_name_by_offset(const char *module, uint64_t offset);

/* Whether it is known only by its module, or by its address there. */
bool profile_is_nameless(const struct profile *profile, uint32_t scope);

/* A scope's aliases, as a list that may be empty. */
GStrv profile_aliases(const struct profile_scope *scope);

/* For people: "a, b, c, and 2 more". NULL if it has none, or they are surely true aliases. */
const char *profile_describe_aliases(const struct profile_scope *scope);

/* The event's place in `events`, or -1. */
int profile_find_event(const struct profile *profile, const char *name);

/* The event that tables and pages rank by: the cost, which a gate judges, or else the first. */
size_t profile_main_event(const struct profile *profile);

/* Whether counts lie in PROFILE_SEVERAL_LIBRARIES, which makes a profile partial. */
bool profile_has_ambiguous_code(const struct profile *profile);

bool profile_is_exact(const struct profile *profile);

/* How far from the truth a count may be, with 95% confidence; 0 for an exact event. */
int64_t profile_error(const struct profile_event *event, int64_t count);

/* Any text, as a profile holds it. */
const char *profile_text(const char *text);
const char *profile_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
