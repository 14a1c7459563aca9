/* Starts a built-in workload: settles its parameters, and whether it can find anything here. */
#include "user/workloads/support/workload.h"

#include "user/workloads/support/figure.h"

#define SYS_MUNMAP 11

/* Beyond a few, rounds only outwait noise, of which the emulated PMU has none. */
#define EMULATED_ROUNDS 2

static char **arguments;

/* What follows `prefix` in the argument that starts with it, or NULL. */
static const char *find_argument(const char *prefix)
{
    for (char **word = arguments; *word; word++)
        if (string_after(*word, prefix))
            return string_after(*word, prefix);
    return NULL;
}

/* The host has checked it. */
static uint64_t value_of(const struct workload_parameter *parameter)
{
    const char *digit = *parameter->name ? find_argument(parameter->name) : NULL;
    uint64_t value = 0;

    if (!digit)
        return cycles_are_stepped()    ? parameter->stepped
               : cycles_are_emulated() ? parameter->emulated
                                       : parameter->real;
    while (*++digit)
        value = value * 10 + (*digit - '0');
    return value;
}

/* Returns false if it is not even worth running the workload for its checks and regions. */
static bool prepare_figures(void)
{
    const struct cycles_clock *clock = cycles_clock();

    if (clock->reason)
        figure_withhold_all(workload.finds, clock->reason);
    else if (clock->emulated && *workload.unmodelled)
        figure_withhold_all(workload.finds, workload.unmodelled);
    else if (!clock->emulated && find_argument(WORKLOAD_IS_SAMPLED))
        runtime_notice(figures_disturbed);
    return !clock->stepped;
}

int main(int argc, char **argv)
{
    uint64_t parameters[WORKLOAD_PARAMETERS_MAX];

    arguments = argv + (argc > 0);
    for (size_t i = 0; i < WORKLOAD_PARAMETERS_MAX; i++)
        parameters[i] = value_of(&workload.parameters[i]);
    runtime_print("  %s\n", workload.about);
    if (!*workload.finds || prepare_figures())
        workload_run(parameters);
    return 0;
}

void workload_check(bool holds, const char *claim)
{
    if (holds)
        return;
    runtime_notice(workload_wrong, claim);
    runtime_exit(1);
}

void *workload_map(uint64_t size_bytes, unsigned properties)
{
    void *memory = properties ? ringside_map(size_bytes, properties) : runtime_map(size_bytes);

    if (!memory) {
        runtime_notice(workload_has_no_room, figure_bytes(size_bytes).text);
        runtime_exit(1);
    }
    return memory;
}

void workload_unmap(void *memory, uint64_t size_bytes)
{
    runtime_syscall(SYS_MUNMAP, (long)memory, (long)size_bytes, 0, 0, 0, 0);
}

struct cycles workload_measure(const char *name, void (*work)(void *), void *argument,
                               uint64_t items, unsigned rounds)
{
    struct cycles cycles =
        cycles_measure(work, argument, cycles_clock()->emulated ? EMULATED_ROUNDS : rounds);

    if (find_argument(WORKLOAD_WANTS_REGIONS)) {
        ringside_begin(name);
        work(argument);
        ringside_end_items(name, items);
    }
    cycles.least /= (double)items;
    cycles.seconds /= (double)items;
    return cycles;
}

/* SplitMix64 (Steele, Lea and Flood). */
uint64_t workload_random(void)
{
    static uint64_t state;
    uint64_t mixed = state += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}
