/* Wakes cores, gives them work and describes them. */
#include "kernel/core.h"

#include "abi/refusals.h"
#include "kernel/count/selftest.h"
#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/machine.h"

/* Besides the work's own limit: setting a program up can take long under emulation. */
#define GRACE_MS 120000

static const struct {
    const char *name, *why;
} states[] = {
    [COUNTER_OK] = { "ok", "" },
    [COUNTER_ABSENT] = { "absent", "the counters' registers do not work: this machine or VM has "
                                   "no PMU" },
    [COUNTER_FIRMWARE] = { "firmware", REFUSAL_FIRMWARE_COUNTER },
    [COUNTER_ERRATUM] = { "erratum", "an erratum rules its counter out" },
    [COUNTER_UNREADABLE] = { "unreadable", "rdpmc faults on its counter" },
    [COUNTER_STUCK] = { "stuck", "its counter did not move in the self-test" },
    [COUNTER_WRONG] = { "wrong", "its counter miscounted the self-test's loop" },
    [COUNTER_NOT_MODELLED] = { "not-modelled", "the emulated PMU does not model this event" },
};

struct examination {
    const struct machine *machine;
    struct core *core;
};

static void examine(void *argument)
{
    const struct machine *machine = ((struct examination *)argument)->machine;
    struct core *core = ((struct examination *)argument)->core;

    cpuid_decode(&core->cpu, arch_cpuid);
    core->emulated = machine->emulated_cpu[0];
    core->guest = core->cpu.hypervisor[0] && !core->emulated;
    core->microcode = arch_microcode(&core->cpu);
    for (struct core *other = machine->cores; other < machine->cores + machine->core_count; other++)
        if (other != core && !((other->apic_id ^ core->apic_id) >> core->cpu.thread_bits))
            core->sibling = other;
    arch_pmu_open(&core->pmu, &core->cpu, core->sibling, machine->options.take_counters);
    selftest_run(core);
    core->tested = true;
}

bool core_wake_and_test(const struct machine *machine, struct core *core, unsigned percpu_index)
{
    if (core->number && !(machine->trampoline_paddr && core->apic_id != CORE_UNLISTED &&
                          arch_core_wake(percpu_index, core->apic_id, machine->trampoline_paddr)))
        return false;
    core->percpu_index = core->number ? percpu_index : 0;
    if (!core->tested) {
        struct examination examination = { machine, core };

        log_flush();
        core_run(&(struct core_work){ core, examine, &examination }, 1, 0);
        if (core->number)
            core_report(core);
    }
    return true;
}

void core_sleep(struct core *core)
{
    if (core->percpu_index)
        arch_core_sleep(core->apic_id);
    core->percpu_index = 0;
}

/* A run's time limit leaves out its waits for the host, so the limit starts again after one. */
static void wait_for_work(const struct core *core, uint64_t limit_ms)
{
    uint64_t limit_ticks = arch_ticks_of_us((limit_ms + GRACE_MS) * 1000);

    for (;;) {
        uint64_t polls_before = link_poll_count();

        if (arch_core_wait(core->percpu_index, limit_ticks))
            return;
        if (link_poll_count() == polls_before)
            kernel_panic("CPU %u has stopped answering", core->number);
    }
}

void core_run(const struct core_work *work, size_t count, uint64_t limit_ms)
{
    for (size_t i = 0; i < count; i++)
        if (work[i].core->percpu_index)
            arch_core_post(work[i].core->percpu_index, work[i].run, work[i].argument);
    for (size_t i = 0; i < count; i++)
        if (!work[i].core->percpu_index)
            work[i].run(work[i].argument);
    for (size_t i = 0; i < count; i++)
        if (work[i].core->percpu_index)
            wait_for_work(work[i].core, limit_ms);
}

const char *core_counter_name(unsigned counter)
{
    static char name[16];
    struct text text = TEXT_IN(name);

    format_append(&text, "%s%u", counter < COUNTER_FIXED_BASE ? "gp" : "fixed",
                  counter % COUNTER_FIXED_BASE);
    return name;
}

const char *core_why_unusable(const struct core *core, uint64_t counters)
{
    if (core->pmu.caps.kind == PMU_NONE)
        return "CPUID announces no counters: this machine or VM has no PMU";
    counters &= core->pmu.caps.counters;
    return counters ? states[core->states[__builtin_ctzll(counters)]].why
                    : "this CPU lacks the counter that it needs";
}

const char *core_describe_pmu(const struct core *core)
{
    static const char *const amd_kinds[] = {
        [PMU_AMD_LEGACY] = "legacy",
        [PMU_AMD_CORE] = "core extension",
        [PMU_AMD_V2] = "PerfMonV2",
    };
    static char line[CORE_PMU_TEXT_BYTES];
    struct text text = TEXT_IN(line);
    const struct pmu_caps *caps = &core->pmu.caps;

    if (!core->usable) {
        format_append(&text, "none: %s", core_why_unusable(core, UINT64_MAX));
        return line;
    }
    if (caps->kind == PMU_INTEL)
        format_append(&text, "Intel version %u", caps->version);
    else
        format_append(&text, "AMD %s", amd_kinds[caps->kind]);
    format_append(&text, ", %u general and %u fixed counters, %u bits",
                  bit_count(caps->counters & COUNTER_GENERAL_MASK),
                  bit_count(caps->counters & ~COUNTER_GENERAL_MASK), caps->general_width_bits);
    if (core->usable != caps->counters)
        format_append(&text, ", %u usable", bit_count(core->usable));
    return line;
}

void core_report(const struct core *core)
{
    static const char *const transitions[] = { "syscall",    "interrupt", "step",   "rep_step",
                                               "breakpoint", "fault",     "vm_exit" };
    const struct cpu_info *cpu = &core->cpu;
    const char *type = cpu->identity.core_type == CPU_CORE_TYPE_CORE ? "p-core" : "e-core";

    LOG(core, .cpu = core->number, .apic_id = core->apic_id, .type = cpu->hybrid ? type : "",
        .smt = core->sibling != NULL, .microcode = core->microcode, .interrupts = core->interrupts,
        .skid = core->skid_events, .pmu = core_describe_pmu(core));
    for (size_t i = 0; i < cpu->cache_count; i++)
        LOG(cache, .cpu = core->number, .level = cpu->caches[i].level, .type = cpu->caches[i].type,
            .size = cpu->caches[i].size_bytes);
    if (!core->pmu.present && !core->pmu.firmware)
        return;
    FOR_EACH_COUNTER (counter, core->pmu.caps.counters)
        LOG(counter, .cpu = core->number, .name = core_counter_name(counter),
            .rdpmc = pmu_rdpmc_index(counter), .state = states[core->states[counter]].name);
    for (size_t i = 0; i < TRANSITION_COUNT; i++)
        LOG(overcount, .cpu = core->number, .crossing = transitions[i],
            .instructions = core->overcounts[i].instructions,
            .branches = core->overcounts[i].branches);
    for (unsigned i = 0; i < ERRATUM_COUNT; i++)
        if (core->pmu.errata & BIT(i))
            LOG(erratum, .cpu = core->number, .text = errata_text(i));
}
