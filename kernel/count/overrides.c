/* The MSRs that a job reads or sets for its runs. A refused access is a result, not a failure. */
#include "kernel/count/overrides.h"

#include "abi/refusals.h"
#include "kernel/log/log.h"
#include "kernel/memory/heap.h"
#include "lib/pmu/msr_rules.h"

#define SWITCH_COUNT 2

/* The new value is the old one's `kept` bits, with `set`. */
static void apply(struct override *override, uint64_t kept, uint64_t set)
{
    uint64_t held;

    override->was_read = arch_msr_read(override->address, &override->before);
    override->written = (override->before & kept) | set;
    if (!override->was_read)
        override->reason = "the CPU refused to read it";
    else if (override->writes && msr_rules_owner(override->address))
        override->reason = "the kernel depends on it, so it was not written";
    else if (override->writes && !arch_msr_write(override->address, override->written))
        override->reason = "the CPU refused the value";
    if (override->reason)
        override->writes = false;

    /* Hypervisors drop writes to many registers without a fault. */
    if (override->writes && arch_msr_read(override->address, &held) && held != override->written &&
        held == override->before)
        override->reason = "the CPU ignored the write";
}

static void apply_switch(struct overrides *overrides, const char *option, struct msr_switch how)
{
    struct override *override = &overrides->items[overrides->count++];

    *override =
        (struct override){ .option = option, .address = how.address, .writes = how.address };
    if (how.address)
        apply(override, UINT64_MAX, how.bits);
    else
        override->reason = REFUSAL_SWITCH_UNKNOWN;
}

bool overrides_apply(struct overrides *overrides, const struct plan *plan,
                     const struct plan_job *job, const struct cpu_info *cpu, struct extents *memory)
{
    char emulated[SOURCE_CPU_BYTES];

    source_emulated_cpu(emulated, arch_cpuid);
    overrides->modelled_address = *emulated ? msr_rules_prefetch(cpu).address : 0;
    overrides->is_virtual = cpu->hypervisor[0];
    overrides->items =
        heap_take_pages(memory, (job->msrs.count + SWITCH_COUNT) * sizeof(*overrides->items));
    if (!overrides->items)
        return false;
    for (size_t i = 0; i < job->msrs.count; i++) {
        const struct plan_msr *msr = &plan->msrs[job->msrs.first + i];

        overrides->items[i] =
            (struct override){ .option = "", .address = msr->address, .writes = msr->writes };
        apply(&overrides->items[overrides->count++], 0, msr->value);
    }
    if (job->flags & JOB_PREFETCH_OFF)
        apply_switch(overrides, SETTING_NAME_PREFETCH_OFF, msr_rules_prefetch(cpu));
    if (job->flags & JOB_TURBO_OFF)
        apply_switch(overrides, SETTING_NAME_TURBO_OFF, msr_rules_turbo(cpu));
    return true;
}

/* A virtual CPU stores or invents most registers, with no fault. One that moves by itself is live.
 */
static const char *why_pretended(const struct override *s)
{
    if (!s->writes && s->after != s->before)
        return NULL;
    if (!msr_rules_works_in_guest(s->address))
        return s->writes ? "a virtual CPU only stores the value; boot an image on hardware"
                         : "a virtual CPU makes this register up; boot an image on hardware";
    return s->before || s->after ? NULL
                                 : "it reads 0, as do the registers that a virtual CPU lacks";
}

void overrides_restore(struct overrides *overrides)
{
    for (struct override *s = overrides->items; s < overrides->items + overrides->count; s++) {
        if (s->reason)
            continue;
        if (!arch_msr_read(s->address, &s->after))
            s->reason = "the CPU refused to read it again";
        else if (overrides->is_virtual && s->address != overrides->modelled_address)
            s->reason = why_pretended(s);
    }

    /* In reverse, since two may have written the same register. */
    for (size_t i = overrides->count; i--;)
        if (overrides->items[i].writes)
            arch_msr_write(overrides->items[i].address, overrides->items[i].before);
}

void overrides_report(const struct overrides *overrides, unsigned job_id)
{
    for (const struct override *s = overrides->items; s < overrides->items + overrides->count;
         s++) {
        LOG(msr, .job = job_id, .address = s->address, .option = s->option, .reason = s->reason,
            .before = { !s->reason, s->before }, .after = { !s->reason, s->after },
            .writes = SOME(s->writes), .written = SOME(s->written));
    }
}
