/* What a process has mapped. linux/memory/ changes it. */
#pragma once

#include "kernel/memory/space.h"

#define AREA_LARGE        SPACE_LARGE
#define AREA_CONTIGUOUS   SPACE_CONTIGUOUS
#define AREA_SHARED       BIT(2)
#define AREA_READ_ONLY    BIT(3) /* shared, through a descriptor that cannot write */
#define AREA_LAZY         BIT(4) /* its pages get memory when they are touched */
#define AREA_STACK        BIT(5)
#define AREA_BREAK        BIT(6)
#define AREA_NOT_FORKED   BIT(7)
#define AREA_FORKED_EMPTY BIT(8)

struct area {
    uint64_t start, end;
    unsigned access, flags;
    struct node *node; /* NULL: private zeros */
    uint64_t offset;
};

struct areas {
    struct space space;
    struct system *system;
    unsigned users;               /* processes */
    unsigned registered_barriers; /* commands of membarrier() */
    size_t count, capacity;
    struct area **items; /* ascending */
    uint64_t break_start_vaddr, break_vaddr;
    struct extent guard;     /* below the stack: nothing is placed here unless it is asked for */
    struct extents vacant;   /* where mappings are placed */
    struct code_range *code; /* what the space's number stands for */
    struct extent generated_code; /* spans all code that was ever in no file */
};
