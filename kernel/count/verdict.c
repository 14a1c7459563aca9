/* Keeps the tally of a plan's checks, and judges the PMU by it. */
#include "kernel/count/verdict.h"

#include "kernel/log/log.h"
#include "lib/bytes.h"

static uint64_t shared[SHARED_WORDS];

void verdict_reset(void)
{
    bytes_clear(shared, sizeof(shared));
}

uint64_t verdict_add(enum shared_word word, uint64_t addend)
{
    return __atomic_add_fetch(&shared[word], addend, __ATOMIC_SEQ_CST);
}

enum pmu_verdict verdict_report(const struct machine *machine)
{
    const char *const words[] = {
        [VERDICT_GOOD] = machine->emulated_cpu[0]
                             ? "the emulated PMU passes, which says nothing of the CPU"
                             : "the PMU passes",
        [VERDICT_BROKEN] = "the PMU is BROKEN",
        [VERDICT_ABSENT] = "nothing was proved",
        [VERDICT_UNFINISHED] = "the checks did NOT FINISH",
    };
    uint64_t good = shared[SHARED_GOOD], failed = shared[SHARED_FAILED];
    bool checked = good || failed || shared[SHARED_UNTRIED];

    for (size_t i = 0; !checked && i < machine->core_count; i++) {
        const struct core *core = &machine->cores[i];

        good |= core->usable;
        FOR_EACH_COUNTER (counter, core->pmu.present)
            failed += core->states[counter] == COUNTER_UNREADABLE ||
                      core->states[counter] == COUNTER_STUCK ||
                      core->states[counter] == COUNTER_WRONG;
    }

    enum pmu_verdict verdict = verdict_judge(good, failed, shared[SHARED_UNFINISHED]);

    summary_text_conclude();
    if (checked)
        log_summary("\n%lu good, %lu failed, %lu absent or skipped: %s\n", good, failed,
                    shared[SHARED_UNTRIED], words[verdict]);
    return verdict;
}
