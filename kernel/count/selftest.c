/* Counts a known loop on every counter. */
#include "kernel/count/selftest.h"

#include "kernel/count/meter.h"
#include "kernel/memory/user_helper.h"

#define FIXED_TOPDOWN (COUNTER_FIXED_BASE + 4) /* from here on, a loop may rightly count 0 */

struct user_registers *selftest_start_probe(uint64_t entry, uint64_t count)
{
    struct user_registers *registers = arch_user_registers();

    arch_user_start(registers, entry, 0);
    registers->rdi = registers->rcx = count;
    registers->rsi = HELPER_CODE_VADDR;
    return registers;
}

long selftest_run_probe(uint64_t entry, uint64_t count, uint64_t rflags)
{
    struct user_registers *registers = selftest_start_probe(entry, count);
    long exits = 0;

    registers->rflags |= rflags;
    for (enum user_exit exit; (exit = arch_user_run(registers)) != EXIT_SYSCALL;) {
        if (exit == EXIT_FAULT && registers->vector != VECTOR_BREAKPOINT)
            return -1;
        exits += exit != EXIT_EARLY_NMI;
    }
    return exits;
}

static enum counter_state judge(unsigned counter)
{
    const struct user_registers *registers = arch_user_registers();

    if (selftest_run_probe(helper_image.rdpmc, pmu_rdpmc_index(counter), 0) < 0)
        return COUNTER_UNREADABLE;

    uint64_t count = registers->rdx << 32 | registers->rax;

    if (!count && counter < FIXED_TOPDOWN)
        return COUNTER_STUCK;
    return counter > COUNTER_FIXED_BASE || selftest_is_near(count, 2 * SELFTEST_TURNS + 1)
               ? COUNTER_OK
               : COUNTER_WRONG;
}

/* All at once, as in a job: a host that is short of counters starves some only then. */
static void test_counters(struct core *core, uint64_t counters)
{
    struct pmu_setting settings[PMU_GENERAL_MAX + PMU_FIXED_MAX];
    size_t count = 0;

    FOR_EACH_COUNTER (counter, counters)
        settings[count++] = (struct pmu_setting){
            .counter = counter,
            .select = SELECT_INSTRUCTIONS | SELECT_USER,
        };
    for (int i = 0; i < SELFTEST_TRIES && core->usable != counters; i++) {
        arch_pmu_program(&core->pmu, settings, count);
        arch_pmu_start(&core->pmu);
        selftest_run_probe(helper_image.loop, SELFTEST_TURNS, 0);
        arch_pmu_stop(&core->pmu);
        core->usable = 0;
        FOR_EACH_COUNTER (counter, counters) {
            core->states[counter] = judge(counter);
            core->usable |= core->states[counter] == COUNTER_OK ? BIT(counter) : 0;
        }
    }
}

void selftest_run(struct core *core)
{
    const struct pmu *pmu = &core->pmu;
    uint64_t counters = pmu->present, left = helper_enter();

    FOR_EACH_COUNTER (counter, pmu->caps.counters) {
        core->states[counter] = pmu->firmware & BIT(counter)    ? COUNTER_FIRMWARE
                                : pmu->forbidden & BIT(counter) ? COUNTER_ERRATUM
                                                                : COUNTER_ABSENT;
        if (counters & BIT(counter) && counter >= COUNTER_FIXED_BASE && core->emulated &&
            !source_of_fixed(counter - COUNTER_FIXED_BASE, arch_cpuid)) {
            core->states[counter] = COUNTER_NOT_MODELLED;
            counters &= ~BIT(counter);
        }
    }
    test_counters(core, counters);
    selftest_calibrate(core);
    arch_pmu_program(&core->pmu, NULL, 0);
    arch_space_enter(left);
}
