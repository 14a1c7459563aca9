/* Runs a program one instruction at a time with the trap flag, without its noticing. */
#pragma once

#include "kernel/count/meter.h"
#include "kernel/memory/space.h"

struct stepper {
    uint64_t page_vaddr;
    const uint8_t *page; /* the code there; NULL if it is not known */
    bool virtual_tsc;    /* RDTSC faults unless it is stepped, and then gives `clock_ns` */
    uint64_t clock_ns;
};

/*
 * Like arch_user_run(), but for one instruction, which it counts in meter->steps. It sets
 * `crossing`, and returns EXIT_DEBUG after a step. With `steps_count`, the steps are what RDPMC
 * reads.
 */
enum user_exit stepper_run(struct stepper *stepper, struct user_registers *registers,
                           struct space *space, struct meter *meter, bool steps_count,
                           enum crossing *crossing);

/* Whether the instruction there is RDTSC or RDTSCP. */
bool stepper_reads_tsc(struct stepper *stepper, struct space *space, uint64_t rip);
