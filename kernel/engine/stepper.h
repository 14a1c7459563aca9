/* Runs a program one instruction at a time with the trap flag, without its noticing. */
#pragma once

#include "kernel/count/meter.h"
#include "kernel/memory/space.h"

struct stepper {
    bool shows_count; /* RDPMC of TALLY_INSTRUCTIONS gives `instructions` */
    bool virtual_tsc; /* RDTSC faults unless it is stepped, and then gives `clock_ns` */
    uint64_t clock_ns;

    uint64_t instructions;      /* each step adds those that it retired */
    enum transition transition; /* by which the last step left ring 3 */

    uint64_t page_vaddr;
    const uint8_t *page; /* the code there; NULL if it is not known */
};

/* Like arch_user_run(), but returns EXIT_DEBUG after one instruction. */
enum user_exit stepper_run(struct stepper *stepper, struct user_registers *registers,
                           struct space *space);

/* Whether the instruction there is RDTSC or RDTSCP. */
bool stepper_reads_tsc(struct stepper *stepper, struct space *space, uint64_t rip);

/* For when the address space, or a mapping in it, may have changed. */
static inline void stepper_forget_code(struct stepper *stepper)
{
    stepper->page = NULL;
}
