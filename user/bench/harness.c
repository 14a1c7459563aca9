/* The harness of `ringside bench`: measures the snippets on its standard input for one pass. */
#include <cpuid.h>

#include "abi/judge.h"
#include "abi/request.h"
#include "user/bench/cycle_by_cycle.h"
#include "user/bench/timed.h"

#define SYS_READ      0
#define SYS_MMAP      9
#define STDIN         0
#define PROT_DATA     0x3
#define PROT_CODE     0x7
#define MAP_ANONYMOUS 0x22 /* and private */
#define MAP_FIXED     0x10
#define EXIT_REFUSED  125

static _Noreturn void refuse(const char *why)
{
    runtime_note(NOTE_REFUSED " %s\n", why);
    runtime_print("  %s\n", why);
    runtime_exit(EXIT_REFUSED);
}

/* Anywhere, if `vaddr` is 0. */
static void *map(uint64_t vaddr, uint64_t size_bytes, long protection)
{
    long result = runtime_syscall(SYS_MMAP, (long)vaddr, (long)size_bytes, protection,
                                  MAP_ANONYMOUS | (vaddr ? MAP_FIXED : 0), -1, 0);

    if (result < 0)
        refuse("memory ran out; raise --memory");
    return (void *)result;
}

static void read_input(void *to, uint64_t size_bytes)
{
    if (runtime_syscall(SYS_READ, STDIN, (long)to, (long)size_bytes, 0, 0, 0) != (long)size_bytes)
        refuse("the harness runs only under `ringside bench`");
}

static void map_areas(struct harness *harness)
{
    for (enum series series = 0; series < SERIES_COUNT; series++)
        map(SNIPPET_CODE_VADDR(series), harness->list.code_bytes, PROT_CODE);
    for (size_t i = 0; i < SNIPPET_AREAS; i++)
        harness->pointers[i] =
            i == 0 && harness->list.r14_bytes
                ? (uintptr_t)ringside_map(harness->list.r14_bytes, RINGSIDE_MAP_CONTIGUOUS)
                : (uintptr_t)map(SNIPPET_AREA_VADDR(i), SNIPPET_AREA_BYTES, PROT_DATA) +
                      SNIPPET_AREA_BYTES / 2;
    if (!harness->pointers[0])
        refuse("there is not that much contiguous memory; lower --r14-size or raise --memory");
}

/* Leaves nothing of one snippet for the next to find. */
static void clean_up(void)
{
    uint32_t unused, features;

    __cpuid(1, unused, unused, features, unused);
    code_reset_vectors(features & bit_OSXSAVE);
    for (size_t i = 0; i < SNIPPET_AREAS; i++)
        bytes_clear((void *)SNIPPET_AREA_VADDR(i), SNIPPET_AREA_BYTES);
}

static void report(const struct harness *harness, const struct ringside_counter *counter,
                   int64_t *base, int64_t *main)
{
    const struct snippet_request *request = &harness->request;
    int event = counter ? (int)counter->event : SNIPPET_EVENT_TIMED;

    for (size_t i = 0; request->flags & SNIPPET_VERBOSE && i < request->measurement_count; i++)
        runtime_note(NOTE_READING " %d %d %ld\n" NOTE_READING " %d %d %ld\n", event, SERIES_BASE,
                     base[i], event, SERIES_MAIN, main[i]);

    struct snippet_difference difference = snippet_subtract(request, base, main);
    bool is_unsteady = !counter && snippet_is_unsteady(request, difference.value, base, main);

    if (is_unsteady)
        runtime_note(NOTE_UNSTEADY "\n");
    runtime_note(NOTE_COUNT " %d %ld %ld %ld %ld %ld\n", event, difference.value, difference.low,
                 difference.high, difference.least, difference.most);
    if (!(request->flags & SNIPPET_PRINTS) || event >= (int)harness->list.event_count)
        return;
    runtime_print("  %s %s: ", request->flags & SNIPPET_WHOLE ? "all copies:" : "each copy:",
                  counter ? counter->name : "cycles");
    if (counter && request_is_read(counter->rdpmc_index))
        runtime_print("`ringside report` shows it\n");
    else if (is_unsteady)
        runtime_print("absent: " JUDGE_UNSTEADY "\n");
    else if ((!counter || counter->rdpmc_index == RINGSIDE_INDEX_TSC) &&
             judge_too_short(difference.value / SNIPPET_SCALE, snippet_copies(request)))
        runtime_print("absent: " JUDGE_TOO_SHORT "\n");
    else
        runtime_print("%s (%s)\n",
                      snippet_format(difference.value, snippet_copies(request),
                                     request->flags & SNIPPET_WHOLE)
                          .text,
                      counter ? counter->source : "timed");
}

static void measure_counters(const struct harness *harness, const struct ringside_counter *counters,
                             size_t counter_count, int64_t *readings)
{
    const struct snippet_request *request = &harness->request;
    size_t count = request->measurement_count, stride = SERIES_COUNT * count;

    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct code code = code_generate(harness, series, counters, counter_count);

        /* Warm-ups take the same path as readings, and the first reading overwrites them. */
        for (int64_t i = -(int64_t)request->warm_up_count; i < (int64_t)count; i++)
            code_run(&code, readings + series * count + MAX(i, 0), stride);
    }
    for (size_t i = 0; i < counter_count; i++)
        report(harness, &counters[i], readings + i * stride, readings + i * stride + count);
}

/* An MSR is read through the kernel, which would disturb any counter that was read beside it. */
static size_t count_together(const struct harness *harness, const struct ringside_counter *counters,
                             size_t count)
{
    size_t taken = 1;

    while (taken < MIN(count, code_counters_at_once(harness)) &&
           !request_is_read(counters[0].rdpmc_index) &&
           !request_is_read(counters[taken].rdpmc_index))
        taken++;
    return taken;
}

static void refuse_if(const char *why)
{
    if (why)
        refuse(why);
}

/* `readings` has room for both series of every counter. */
static void measure(const struct harness *harness, int64_t *readings)
{
    const struct snippet_request *request = &harness->request;
    const struct ringside_abi *abi = ringside_abi();
    size_t count = abi->counter_count;
    bool times = request->flags & SNIPPET_TIMES && timed_applies();
    bool starts_cold = !request->warm_up_count && !request->initial_warm_up_count;

    /* The kernel offers the TSC where it can count nothing else. */
    if (times && count && abi->counters[count - 1].event >= harness->list.event_count)
        count--;
    code_run_one_time_init(harness);
    if (!starts_cold)
        refuse_if(code_check_registers(harness));
    if (request->initial_warm_up_count) {
        struct code code = code_generate(harness, SERIES_MAIN, NULL, 0);

        for (uint64_t i = 0; i < request->initial_warm_up_count; i++)
            code_run(&code, NULL, 0);
    }
    for (size_t first = 0, taken; first < count; first += taken) {
        taken = count_together(harness, abi->counters + first, count - first);
        measure_counters(harness, abi->counters + first, taken, readings);
    }
    if (request->flags & SNIPPET_BY_CYCLE)
        refuse_if(cycle_by_cycle_measure(harness, readings));
    if (times) {
        timed_measure(harness, readings, readings + request->measurement_count);
        report(harness, NULL, readings, readings + request->measurement_count);
    }
    if (starts_cold)
        refuse_if(code_check_registers(harness));
    runtime_note(NOTE_DONE "\n");
}

int main(int argc, char **argv)
{
    static struct harness harness;
    const struct snippet_list *list = &harness.list;

    (void)argc;
    (void)argv;
    if (!ringside_abi())
        refuse("the harness runs only under `ringside bench`");
    read_input(&harness.list, sizeof(harness.list));

    uint64_t reading_count =
        SERIES_COUNT * list->measurement_count * MAX(ringside_abi()->counter_count, 1);
    int64_t *readings = map(0, reading_count * sizeof(*readings) + list->size_bytes, PROT_DATA);
    uint8_t *input = (uint8_t *)(readings + reading_count);

    read_input(input, list->size_bytes);
    map_areas(&harness);
    for (size_t i = 0; i < list->count; i++) {
        bytes_copy(&harness.request, input, sizeof(harness.request));
        input += sizeof(harness.request);
        for (size_t part = 0; part < SNIPPET_PARTS; input += harness.request.part_bytes[part++])
            harness.parts[part] = input;
        if (i)
            clean_up();
        measure(&harness, readings);
    }
    return list->count > 1 ? SNIPPET_EXIT_SHARED : 0;
}
