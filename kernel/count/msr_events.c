/* The policy for free-running MSRs. arch/x86_64/pmu/free_running.c reads them. */
#include "kernel/count/msr_events.h"

#include "abi/judge.h"
#include "lib/pmu/msr_rules.h"

const char *msr_event_open(struct msr_event *event, const struct event_encoding *encoding,
                           const struct event_encoding *end, const struct core *core)
{
    *event = (struct msr_event){
        .setup = encoding + 1,
        .may_be_synthetic = core->cpu.hypervisor[0] && encoding->msr_kind == MSR_KIND_PLAIN,
    };
    while (++encoding < end && encoding->msr_kind == MSR_KIND_SETUP &&
           event->setup_count < MSR_SETUP_MAX)
        event->setup_count++;
    return arch_free_open(&event->counter, event->setup - 1, &core->cpu, core->guest);
}

static bool set_up(struct msr_event *event, const struct pmu_caps *caps)
{
    for (event->written_count = 0; event->written_count < event->setup_count;
         event->written_count++) {
        const struct event_encoding *write = &event->setup[event->written_count];
        uint32_t address = write->variants[0].extra_msr;

        if ((msr_rules_owner(address) &&
             (address != MSR_OLD_UNCORE_CONTROL || caps->version > 3)) ||
            !arch_msr_read(address, &event->before[event->written_count]) ||
            !arch_msr_write(address, write->extra_value))
            return false;
    }
    return true;
}

void msr_events_start(struct meter *meter, const struct pmu_caps *caps)
{
    for (size_t slot = 0; slot < meter->slot_count; slot++) {
        struct msr_event *event = meter->slots[slot].msr;

        if (event) {
            event->is_refused = !set_up(event, caps);
            event->was_requested = false;
            arch_free_restart(&event->counter);
        }
    }
}

void msr_events_stop(struct meter *meter)
{
    for (size_t slot = 0; slot < meter->slot_count; slot++) {
        struct msr_event *event = meter->slots[slot].msr;

        while (event && event->written_count) {
            size_t last = --event->written_count;

            arch_msr_write(event->setup[last].variants[0].extra_msr, event->before[last]);
        }
    }
}

const char *msr_event_doubt(const struct msr_event *event, uint64_t count, bool own)
{
    if (event->is_refused || event->counter.faulted)
        return "the CPU or hypervisor refused an access to its registers";
    if (own && !event->was_requested)
        return "the program's reads of it did not reach the kernel";
    if (event->counter.went_back)
        return "it went backwards, so it wrapped or is no counter";
    if (event->may_be_synthetic && !event->counter.total)
        return "it stood still, as do the registers that a virtual CPU lacks";
    return judge_too_coarse((int64_t)count, event->counter.step) ? JUDGE_TOO_COARSE : NULL;
}
