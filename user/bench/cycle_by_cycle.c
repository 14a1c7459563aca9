/*
 * The code has a fence before the copies and one after them. Cycle 0 is that in which the first
 * retires, and the last cycle is the one before the second does. Both are found by the count of
 * instructions, so no CPU's delay in starting or freezing has to be known.
 */
#include "user/bench/cycle_by_cycle.h"

#include "abi/request.h"

#define NEVER_CYCLES BIT(30)
#define CYCLES_MAX   10000

/* Leaves the readings of each counter in turn. */
static void run_frozen(const struct code *code, uint64_t cycles, int64_t *readings)
{
    const struct snippet_request *request = &code->harness->request;

    code_freeze_after(cycles);
    for (int64_t i = -(int64_t)request->warm_up_count; i < (int64_t)request->measurement_count;
         i++) {
        request_make(RDPMC_HOLD, 0);
        code_run(code, readings + MAX(i, 0), request->measurement_count);
    }
    request_make(RDPMC_THAW, 0);
}

/* Of a code that reads one counter: the median, whatever the user's aggregate. */
static int64_t count_until(const struct code *code, uint64_t cycles, int64_t *readings)
{
    run_frozen(code, cycles, readings);
    return snippet_aggregate(readings, code->harness->request.measurement_count, SNIPPET_MEDIAN) /
           SNIPPET_SCALE;
}

/* The first cycle by which so many instructions have retired. */
static uint64_t find_cycle(const struct code *code, int64_t instructions, int64_t *readings)
{
    uint64_t too_few = 0, enough = 1;

    for (; enough < NEVER_CYCLES && count_until(code, enough, readings) < instructions; enough *= 2)
        too_few = enough;
    while (enough - too_few > 1) {
        uint64_t middle = (too_few + enough) / 2;

        *(count_until(code, middle, readings) < instructions ? &too_few : &enough) = middle;
    }
    return enough;
}

static const char *find_window(const struct harness *harness, int64_t *readings, uint64_t *first,
                               uint64_t *last)
{
    const struct ringside_counter *retired = ringside_abi()->counters; /* by JOB_FREEZES */
    struct code empty = code_generate_frozen(harness, SERIES_BASE, retired, 1);
    struct code full = code_generate_frozen(harness, SERIES_MAIN, retired, 1);
    int64_t before = count_until(&empty, NEVER_CYCLES, readings) - empty.closing_instructions;
    int64_t all = count_until(&full, NEVER_CYCLES, readings);

    if (count_until(&full, 1, readings) >= before)
        return "the counters do not freeze on an overflow; `ringside check freeze` says more";
    if (harness->request.flags & SNIPPET_END_TO_END) {
        *first = 1;
        *last = find_cycle(&full, all, readings);
    } else {
        *first = find_cycle(&full, before, readings);
        *last = find_cycle(&full, all - full.closing_instructions + 1, readings) - 1;
        *last = MAX(*first, *last);
    }
    return *last - *first <= CYCLES_MAX ? NULL
                                        : "the snippet takes over 10,000 cycles, which is the "
                                          "limit of --cycle-by-cycle; use fewer copies";
}

static void trace(const struct code *code, uint64_t first, uint64_t last, int64_t *readings)
{
    const struct snippet_request *request = &code->harness->request;
    size_t count = request->measurement_count;
    int64_t origins[RINGSIDE_COUNTERS_MAX] = { 0 };

    for (uint64_t cycle = first; cycle <= last; cycle++) {
        run_frozen(code, cycle, readings);
        for (size_t i = 0; i < code->counter_count; i++) {
            int64_t *own = readings + i * count;
            int64_t value = snippet_aggregate(own, count, request->aggregate);

            if (cycle == first && !(request->flags & SNIPPET_END_TO_END))
                origins[i] = value;
            if (code->counters[i].event != code->harness->list.cycles_event)
                runtime_note(NOTE_CYCLE " %u %ld %ld %ld\n", code->counters[i].event,
                             value - origins[i], own[0] - origins[i], own[count - 1] - origins[i]);
        }
    }
}

const char *cycle_by_cycle_measure(const struct harness *harness, int64_t *readings)
{
    const struct ringside_abi *abi = ringside_abi();
    size_t at_once = code_counters_at_once(harness);
    uint64_t first, last;
    const char *why = find_window(harness, readings, &first, &last);

    for (size_t done = 0; !why && done < abi->counter_count; done += at_once) {
        struct code code = code_generate_frozen(harness, SERIES_MAIN, abi->counters + done,
                                                MIN(abi->counter_count - done, at_once));

        trace(&code, first, last, readings);
    }
    return why;
}
