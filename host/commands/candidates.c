/* Decides, from the options and the jobs alone, where and how they could be counted. */
#include "host/commands/candidates.h"

#include "abi/refusals.h"
#include "host/base/fail.h"
#include "host/plan/translation.h"

/*
 * Translated code runs about this many times slower in plain QEMU than under KVM, at the worst. It
 * is about four times if the plugin runs the model.
 */
#define PLAIN_QEMU_SLOWDOWN 10

#define IN_PLAIN_QEMU "translating in plain QEMU, which is much slower than KVM: %s"

static const struct job *job_at(const struct measurement *measurement, size_t index)
{
    return measurement->jobs->pdata[index];
}

/* An exact profile's job does, whatever the options say. */
static bool needs_translation(const struct job *job)
{
    return job->settings.engine == ENGINE_TRANSLATED;
}

static bool all_are_translated(const struct measurement *measurement)
{
    if (measurement->delivery.options->setup.engine == ENGINE_TRANSLATED)
        return true;
    for (size_t i = 0; i < measurement->jobs->len; i++)
        if (!needs_translation(job_at(measurement, i)))
            return false;
    return measurement->jobs->len;
}

/* Beside jobs that are not translated it is the real one, so that all run the same code. */
static const char *choose_virtual_cpu(const struct measurement *measurement)
{
    const struct setup *setup = &measurement->delivery.options->setup;

    if (setup->virtual_cpu)
        return setup->virtual_cpu;
    if (!all_are_translated(measurement))
        return SETUP_HOST_CPU;
    return setup->where.cpu ? setup->where.cpu->name : SETUP_DEFAULT_CPU;
}

/* Whether translation gives all that the emulated PMU would. */
static bool translation_would_do(const struct measurement *measurement)
{
    const struct options *options = measurement->delivery.options;

    if (options->setup.engine == ENGINE_STEPPED || options->cpu || options->cpu_count ||
        options->smt || options->boot)
        return false;
    for (size_t i = 0; i < measurement->jobs->len; i++) {
        const struct job *job = job_at(measurement, i);

        if (needs_translation(job) || job->settings.flags & (JOB_SIBLING | JOB_BUILT_IN) ||
            job->msrs->len || !translation_suffices(job, SETUP_DEFAULT_CPU))
            return false;
    }
    return true;
}

struct candidate candidates_as_given(const struct measurement *measurement)
{
    const struct setup *setup = &measurement->delivery.options->setup;

    return (struct candidate){
        .where = setup->where,
        .engine = setup->engine,
        .virtual_cpu = choose_virtual_cpu(measurement),
    };
}

static struct candidate translation_under_kvm(const char *virtual_cpu, struct host_offer host)
{
    const char *lacking = translation_lacking(virtual_cpu);
    struct candidate candidate = {
        .where.kind = TARGET_KVM,
        .engine = ENGINE_TRANSLATED,
        .virtual_cpu = virtual_cpu,
        .obstacle = host.kvm_obstacle,
    };

    if (!candidate.obstacle && lacking)
        candidate.obstacle = result_format("this host lacks %s's %s", virtual_cpu, lacking);
    return candidate;
}

/* The plugin only makes the model quicker, so a QEMU that cannot load it serves too. */
static void add_translation_in_plain_qemu(struct candidates *list, struct candidate candidate)
{
    candidate.where.kind = TARGET_TCG;
    candidate.where.replays = true;
    list->at[list->len++] = candidate;
    candidate.where.replays = false;
    list->at[list->len++] = candidate;
}

static struct candidates list_for_translation(struct candidate given, struct host_offer host)
{
    struct candidates list = { { translation_under_kvm(given.virtual_cpu, host) }, 1 };

    /* One who asked for translation need not be told of it. */
    if (given.engine != ENGINE_TRANSLATED)
        list.at[0].announcement = "using translation under KVM, which counts exactly%s";
    given.announcement = IN_PLAIN_QEMU;
    add_translation_in_plain_qemu(&list, given);
    return list;
}

static struct candidates list_for_counters(const struct measurement *measurement,
                                           struct candidate given, struct host_offer host)
{
    struct candidate kvm = given, emulated = given, plain_qemu = given;
    struct candidates list = { 0 };

    kvm.where.kind = TARGET_KVM;
    kvm.needs_pmu = !measurement->prefers_kvm;
    kvm.obstacle = host.kvm_obstacle;
    if (!kvm.obstacle && kvm.needs_pmu && !host.has_pmu)
        kvm.obstacle = "this host has no PMU to pass through";
    kvm.announcement = kvm.needs_pmu ? "using KVM, whose counters pass the self-test%s"
                                     : "using KVM, where the code runs on the real CPU%s";
    list.at[list.len++] = kvm;

    if (translation_would_do(measurement)) {
        list.at[list.len] = translation_under_kvm(SETUP_DEFAULT_CPU, host);
        list.at[list.len++].announcement = "using translation under KVM: %s";
    }

    /* The emulated PMU is quicker with no KVM, but has no `cost`, which the default gate needs. */
    if (translation_would_do(measurement) && measurement->jobs->len &&
        translation_adds_cost(job_at(measurement, 0)))
        add_translation_in_plain_qemu(&list, (struct candidate){ .engine = ENGINE_TRANSLATED,
                                                                 .virtual_cpu = SETUP_DEFAULT_CPU,
                                                                 .announcement = IN_PLAIN_QEMU });

    emulated.where = setup_emulated_target();
    emulated.announcement = "using the emulated PMU, not KVM: %s";
    list.at[list.len++] = emulated;

    /* Even -q does not hide this one: a long job would otherwise seem to hang. */
    plain_qemu.where.kind = TARGET_TCG;
    plain_qemu.engine = ENGINE_STEPPED;
    plain_qemu.announcement =
        "WARNING: falling back to single steps, which are about 1,000 times "
        "slower and count only instructions; `ringside doctor` gives the fix: %s";
    plain_qemu.announces_always = true;
    list.at[list.len++] = plain_qemu;
    return list;
}

struct candidates candidates_list(const struct measurement *measurement, struct host_offer host)
{
    struct candidate given = candidates_as_given(measurement);
    struct candidates list = { 0 };

    if (given.where.kind == TARGET_TCG && all_are_translated(measurement)) {
        add_translation_in_plain_qemu(&list, given);
        return list;
    }
    if (given.where.kind == TARGET_KVM)
        given.obstacle = host.kvm_obstacle;
    if (given.where.kind != TARGET_AUTO)
        return (struct candidates){ { given }, 1 };
    if (all_are_translated(measurement))
        return list_for_translation(given, host);
    return list_for_counters(measurement, given, host);
}

static void require_translatable(const struct measurement *measurement, const struct job *job,
                                 const char *virtual_cpu)
{
    if (job->settings.engine == ENGINE_PASSTHROUGH || job->settings.flags & JOB_OWN_COUNTS)
        fail("%s measures the real CPU, which translated code would not; use --machine kvm",
             measurement->command);
    if (job->settings.flags & JOB_BUILT_IN && text_is(virtual_cpu, SETUP_HOST_CPU))
        fail("a built-in workload would take translated code's times for this CPU's; show it "
             "an emulated CPU, or use --machine kvm");
}

GPtrArray *candidates_make_jobs(const struct measurement *measurement,
                                const struct candidate *candidate)
{
    const struct options *options = measurement->delivery.options;
    bool machine_is_unknown =
        options->iso || options->plan || candidate->where.kind == TARGET_SERIAL;
    GPtrArray *jobs = g_ptr_array_new();

    for (size_t i = 0; i < measurement->jobs->len; i++) {
        struct job *job = g_memdup2(job_at(measurement, i), sizeof(*job));

        job->about = g_memdup2(job->about, sizeof(*job->about));
        if (candidate->engine == ENGINE_TRANSLATED || needs_translation(job)) {
            require_translatable(measurement, job, candidate->virtual_cpu);
            translation_apply(job, candidate->virtual_cpu);
            if (candidate->where.kind == TARGET_TCG && !options->timeout_ms)
                job->settings.timeout_ms *= PLAIN_QEMU_SLOWDOWN;
        } else if (candidate->engine == ENGINE_STEPPED && job->settings.engine == ENGINE_RING_0) {
            fail(REFUSAL_RING_0_NOT_NATIVE);
        } else if (candidate->engine == ENGINE_STEPPED && job->settings.engine == ENGINE_NATIVE) {
            job->settings.engine = ENGINE_STEPPED;
        } else if (machine_is_unknown && !options->sibling) {
            translation_allow(job);
        }
        g_ptr_array_add(jobs, job);
    }
    return jobs;
}
