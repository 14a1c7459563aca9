/* What a process has mapped. linux/memory/ changes it. */
#pragma once

#include "kernel/memory/space.h"
#include "kernel/thread.h"
#include "lib/avl.h"

#define AREA_LARGE      SPACE_LARGE
#define AREA_CONTIGUOUS SPACE_CONTIGUOUS
#define AREA_SHARED     BIT(2)
#define AREA_READ_ONLY  BIT(3) /* shared, through a descriptor that cannot write */
#define AREA_LAZY       BIT(4) /* its pages get memory when they are touched */
#define AREA_STACK      BIT(5)
#define AREA_BRK        BIT(6)
#define AREA_DONTFORK   BIT(7)
#define AREA_WIPEONFORK BIT(8)

/* What getrusage() says of memory. */
struct memory_use {
    uint64_t touched_pages; /* each time that one is first touched since it was mapped */
    uint64_t peak_bytes;    /* the most that were touched and held at once */
};

struct area {
    uint64_t start, end;
    unsigned access, flags;
    struct node *node; /* NULL: private zeros */
    uint64_t offset;

    /* Set when it is added to a process. */
    struct areas *areas;
    struct avl_node place; /* its room is the gap below it */
    struct area *next_of_node, **pprev_of_node;
};

/* The line of its perf map that a process is writing. */
struct perf_map_line {
    uint64_t numbers[2];
    unsigned field;
};

struct areas {
    struct space space;
    struct system *system;
    unsigned users;               /* processes */
    unsigned registered_barriers; /* commands of membarrier() */
    bool has_malloc_key;          /* see getrandom() */
    size_t count;
    struct avl_tree tree; /* by address */
    uint64_t break_start_vaddr, break_vaddr;
    struct extent loader;    /* the dynamic loader that started the program, if one did */
    struct extent guard;     /* below the stack: nothing is placed here unless it is asked for */
    struct code_range *code; /* what the space's number stands for */
    struct extent generated_code; /* spans all code that was ever in no file */
    unsigned image;               /* the first number that its space had */
    struct perf_map_line perf_map_line;

    /* linux/task/usage.c keeps these. */
    struct memory_use use;
    int64_t resident_bytes;  /* at the last count, less what has been released since */
    uint64_t released_bytes; /* that were resident, since the last count */
};

/* These three give NULL when there is none. */
static inline struct area *area_at(struct avl_node *place)
{
    return place ? CONTAINER_OF(place, struct area, place) : NULL;
}

static inline struct area *areas_first(const struct areas *areas)
{
    return area_at(avl_first(&areas->tree, AVL_UP, 0));
}

static inline struct area *area_next(const struct area *area)
{
    return area_at(avl_next(&area->place, AVL_UP, 0));
}
