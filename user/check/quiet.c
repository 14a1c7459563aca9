/*
 * Measures what else the machine does while a program runs. Firmware that takes the core shows as a
 * stall, and a device that polls memory as slower loads.
 */
#include "user/check/check.h"

#define SPANS_PER_SECOND 4
#define STALL_US         10
#define EMULATED_LOADS   1000 /* its times are those of the host */

void check_quiet(const struct rig *rig, struct finding *finding)
{
    static _Alignas(64) volatile uint64_t line[8];
    uint64_t span_ticks = rig_ticks_of_seconds(1) / SPANS_PER_SECOND;
    uint64_t stall_ticks = rig_ticks_of_seconds(STALL_US) / 1000000;
    uint64_t loads_max = rig->emulated ? EMULATED_LOADS : UINT64_MAX;
    uint64_t loads = 0, stalls = 0, longest = 0;

    /* Their first touch may be a page fault. */
    line[0] = 1;
    finding->histogram[0] = 0;

    uint64_t start = rig_fenced_tsc(), last = start;

    /* Each turn is timed from the end of the one before, so no stall can fall between two. */
    do {
        __asm__ volatile("clflush %0; mfence" : : "m"(line[0]) : "memory");
        (void)line[0];

        uint64_t now = rig_fenced_tsc(), ticks = now - last;

        finding->histogram[MIN(64 - __builtin_clzll(ticks | 1), HISTOGRAM_BUCKETS - 1)]++;
        stalls += ticks > stall_ticks;
        longest = MAX(longest, ticks);
        last = now;
    } while (++loads < loads_max && last - start < span_ticks);

    format_append(&finding->observed, "%'lu ticks a load, %'lu at most; %'lu stalls",
                  (last - start) / loads, longest, stalls);

    /* A host takes a virtual CPU whenever it likes, so there the figures are only given. */
    if (rig->cpu.hypervisor[0])
        return;
    format_append(&finding->expected, "no stall of %u us", STALL_US);
    if (stalls)
        finding_conclude(finding, STATUS_ERRATUM,
                         "the core stops now and then, for firmware or a change of frequency, "
                         "which adds to times; compare a boot with log=off");
}
