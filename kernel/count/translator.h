/* Runs a program under the translator, which user/translator/translator.h describes. */
#pragma once

#include "abi/plan.h"
#include "kernel/count/sampler.h"
#include "kernel/count/stepper.h"
#include "kernel/thread.h"

/* A piece of the profile's stream. */
struct translator_output {
    struct translator_output *next;
    size_t size_bytes;
    uint8_t bytes[];
};

/* For one run. Each space has a translator of its own, from the first time that it runs. */
struct translator {
    const struct plan *plan;
    const struct plan_job *job;
    uint64_t xsave_states; /* of the CPU that is shown */
    struct meter *meter;
    const uint64_t *limit_tsc;
    uint64_t *fault_vaddr;
    bool virtual_tsc;         /* RDTSC gives the job's clock */
    uint64_t clock_offset_ns; /* that clock, less the count of instructions */

    bool profiles;
    struct account *const *account; /* of the thread that runs */
    const struct sampler *sampler;  /* whose samples end its intervals; may be NULL */

    struct space *spaces; /* whose profiles are not complete */
    struct translator_output *first_output, *last_output;
    uint64_t withheld_flags; /* the program's, while the translator runs */
    bool interrupted;        /* and that has not been passed on */
    const char *failure;     /* why the run cannot go on */
};

/*
 * Like arch_user_run(), with the program's own registers before and after. It adds to the meter's
 * tallies, and returns EXIT_DEBUG after `budget` instructions or sooner. With a `failure`, it
 * returns EXIT_INTERRUPT.
 */
enum user_exit translator_run(struct translator *translator, struct user_registers *registers,
                              struct space *space, uint64_t budget);

/* Collects the rest of the profile, from all the spaces that are left. */
void translator_finish(struct translator *translator);
