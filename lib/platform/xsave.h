/* The x87 and vector registers in memory, as XSAVE lays them out. Intel SDM vol. 1, 13.4. */
#pragma once

#include "lib/base.h"

#define XSAVE_FPU_CONTROL_RESET 0x037f
#define XSAVE_MXCSR_RESET       0x1f80
#define XSAVE_MXCSR_BITS        0xffff
#define XSAVE_MXCSR_MASKS       BITS(12, 7)
#define XSAVE_EXCEPTIONS        BITS(5, 0) /* in MXCSR, and in the x87's status and control */
#define XSAVE_LEGACY_BYTES      512        /* all that FXSAVE uses */
#define XSAVE_LEGACY_STATES     BITS(1, 0)

/* Aligned to 64 bytes. Further components follow it. */
struct xsave_area {
    uint16_t fpu_control, fpu_status, fpu_rest[10];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t registers[432];
    uint32_t for_software[12];
    uint64_t in_use; /* XRSTOR resets the other components */
    uint64_t must_be_zero[7];
};

/* Saves the CPU's registers and then loads them. Either may be NULL. */
static inline void vectors_exchange(struct xsave_area *save, const struct xsave_area *load,
                                    bool xsave)
{
    if (save && xsave)
        __asm__ volatile("xsave64 %0" : "+m"(*save) : "a"(UINT32_MAX), "d"(UINT32_MAX) : "memory");
    else if (save)
        __asm__ volatile("fxsave64 %0" : "+m"(*save));
    if (load && xsave)
        __asm__ volatile("xrstor64 %0" : : "m"(*load), "a"(UINT32_MAX), "d"(UINT32_MAX) : "memory");
    else if (load)
        __asm__ volatile("fxrstor64 %0" : : "m"(*load));
}
