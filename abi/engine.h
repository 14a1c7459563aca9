/* How a job's program is run, and who counts it. kernel/engine/ has one of each. */
#pragma once

enum engine {
    ENGINE_NATIVE,      /* the CPU runs it, and the PMU counts */
    ENGINE_STEPPED,     /* single steps count its instructions */
    ENGINE_TRANSLATED,  /* the translator counts, in software */
    ENGINE_PASSTHROUGH, /* natively, but the program and not the kernel programs the PMU */
    ENGINE_RING_0,      /* natively in ring 0, if the boot options allow that */
    ENGINE_COUNT
};
