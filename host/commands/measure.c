/* Chooses the machine, sizes it for the jobs, and runs the plan there. */
#include "host/commands/measure.h"

#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/commands/image.h"
#include "host/commands/missed.h"
#include "host/decode/snippet.h"
#include "host/machine/iso.h"
#include "host/machine/qemu.h"
#include "host/machine/serial.h"
#include "host/plan/supply.h"
#include "host/plan/translation.h"
#include "host/result/notices.h"

#define DEFAULT_MEMORY_BYTES (512 * MIB)
#define CPUS_FOR_ALL         4
#define QEMU_CPUS_MAX        255
#define SILENCE_GRACE_MS     120000 /* besides a job's own limit: booting and loading */
#define ANSWER_LIMIT_MS      15000
#define LOADER_BYTES         (8 * MIB) /* of RAM, for the firmware and the kernel */

static const struct options *options_of(const struct measurement *measurement)
{
    return measurement->delivery.options;
}

static size_t count_translated(const struct measurement *measurement)
{
    size_t count = 0;

    for (size_t i = 0; i < measurement->jobs->len; i++)
        count += ((struct job *)measurement->jobs->pdata[i])->settings.engine == ENGINE_TRANSLATED;
    return count;
}

/*
 * Completes the jobs that the options or the command want translated, and returns the CPU that they
 * are shown. Beside jobs that are not, that is the real one, so that all run the same code.
 */
static const char *prepare_translation(const struct measurement *measurement, struct target *target)
{
    const struct options *options = options_of(measurement);
    bool asked = translation_is_asked_for(options);
    bool all = asked || count_translated(measurement) == measurement->jobs->len;
    g_autofree char *named =
        g_strconcat("translated:", options->translated_cpu ? options->translated_cpu : "", NULL);
    const struct catalog_cpu *shown = options->translated_cpu ? target_parse(named).cpu
                                      : !all                  ? NULL
                                      : target->cpu || target->kind == TARGET_TRANSLATED
                                          ? target->cpu
                                          : catalog_find_cpu(TARGET_DEFAULT_CPU);
    const char *cpu = shown ? shown->name : TRANSLATION_HOST_CPU;

    for (size_t i = 0; i < measurement->jobs->len; i++) {
        struct job *job = measurement->jobs->pdata[i];

        if (asked &&
            (job->settings.engine == ENGINE_PASSTHROUGH || job->settings.flags & JOB_OWN_COUNTS))
            fail("%s measures the real CPU, which translated code would not; use --machine kvm",
                 measurement->command);
        if (asked && !shown && job->settings.flags & JOB_BUILT_IN)
            fail("a built-in workload would take translated code's times for this CPU's; show it "
                 "an emulated CPU, or use --machine kvm");
        if (asked && options->step)
            fail("--step and translation are two ways to count; choose one");
        if (asked || job->settings.engine == ENGINE_TRANSLATED)
            translation_apply(job, cpu);
    }
    if (all && measurement->jobs->len && target->kind == TARGET_AUTO)
        target->kind = TARGET_TRANSLATED;
    return cpu;
}

static uint64_t silence_limit_ms(const struct measurement *measurement)
{
    uint64_t longest_ms = 0;

    for (size_t i = 0; i < measurement->jobs->len; i++)
        longest_ms =
            MAX(longest_ms, ((struct job *)measurement->jobs->pdata[i])->settings.timeout_ms);
    return options_of(measurement)->wait_ms ? options_of(measurement)->wait_ms
                                            : longest_ms + SILENCE_GRACE_MS;
}

static unsigned cpus_needed(const struct measurement *measurement, const struct target *target,
                            unsigned threads)
{
    uint64_t count = options_of(measurement)->cpu_count;

    for (size_t i = 0; !options_of(measurement)->cpu_count && i < measurement->jobs->len; i++) {
        uint32_t cpu = ((struct job *)measurement->jobs->pdata[i])->settings.cpu;

        if ((cpu == JOB_CPU_P_CORE || cpu == JOB_CPU_E_CORE) &&
            !(target->cpu && target->cpu->hybrid))
            fail("this VM has one type of core; for --cpu %s use --machine emulated:alderlake, or "
                 "a hybrid machine through --iso",
                 options_of(measurement)->cpu);
        count = MAX(count, cpu == JOB_CPU_ALL    ? CPUS_FOR_ALL
                           : cpu > PLAN_CPUS_MAX ? 2 * threads
                                                 : cpu + 1);
    }
    count = align_up(MAX(count, 1), threads);
    if (count > QEMU_CPUS_MAX)
        fail("a VM can have %d CPUs, not %lu; choose a lower --cpu", QEMU_CPUS_MAX, count);
    return count;
}

static char *boot_flags(const struct options *options, bool needs_pmu)
{
    g_autofree char *given = iso_check_boot_options(options->boot_options);

    return g_strconcat(options->serve ? "serve " : "", needs_pmu ? "need-pmu " : "",
                       options->take_counters ? "take-counters " : "", given, NULL);
}

static GBytes *plan_for(const struct measurement *measurement, const struct target *target)
{
    /* Stock emulation has no counters, so it steps. */
    return plan_write(measurement->jobs, measurement->command, target->kind == TARGET_TCG);
}

/* Only under KVM does a job run on a host CPU. The plan carries the choice into the log. */
static struct pinning pin(const struct measurement *measurement, const struct target *target,
                          unsigned cpu_count, bool smt)
{
    struct pin_host host = pin_this_host();
    struct pinning pinning =
        target->kind == TARGET_KVM ? pin_choose(&host, cpu_count, smt) : (struct pinning){ 0 };

    for (size_t i = 0; i < measurement->jobs->len; i++) {
        struct job_result *about = ((struct job *)measurement->jobs->pdata[i])->about;

        about->host_cpus.len = 0;
        for (unsigned cpu = 0; cpu < pinning.count; cpu++)
            list_add(&about->host_cpus, pinning.host_cpus[cpu]);
        about->host_siblings = pinning.siblings && !target_host_cpu().hypervisor[0];
    }
    return pinning;
}

static void run_in_qemu(const struct measurement *measurement, struct target target, bool needs_pmu,
                        struct capture *capture)
{
    const struct options *options = options_of(measurement);
    const char *firmware = options->boot ? options->boot : "direct";
    bool direct = strcmp(firmware, "direct") == 0, smt = options->smt || options->sibling;
    unsigned cpu_count = cpus_needed(measurement, &target, smt ? 2 : 1);
    struct pinning pinning = pin(measurement, &target, cpu_count, smt);
    g_autoptr(GBytes) plan = plan_for(measurement, &target);
    g_autofree char *flags = boot_flags(options, needs_pmu);
    g_autofree char *command_line = g_strconcat("uart=com1 ", flags, NULL);
    g_autoptr(GBytes) image = direct ? g_bytes_ref(plan) : iso_make(plan, options, flags, false);
    struct supply supply = supply_start(measurement->jobs, plan);
    struct qemu_boot boot = {
        .target = target,
        .firmware = firmware,
        .image = image,
        .command_line = command_line,
        .memory_bytes = options->memory_bytes ? options->memory_bytes
                                              : DEFAULT_MEMORY_BYTES + g_bytes_get_size(plan) +
                                                    measurement->extra_memory_bytes,
        .cpu_count = cpu_count,
        .smt = smt,
        .pinning = pinning,
        .extra_arguments = options->qemu_arguments,
        .silence_ms = silence_limit_ms(measurement),
        .server = { supply_is_needed(measurement->jobs) ? supply_answer : NULL, &supply,
                    measurement->delivery.relay ? relay_pass : NULL, measurement->delivery.relay },
    };

    if (boot.memory_bytes < g_bytes_get_size(plan) + LOADER_BYTES)
        fail("the plan alone takes %zu MiB; raise --memory", g_bytes_get_size(plan) / MIB + 1);
    capture_start(capture, capture->saved, !options->quiet);
    qemu_run(&boot, capture);
    capture_stop(capture);
    supply_end(&supply);
}

static void discard_log(const struct capture *capture)
{
    if (capture->saved && ftruncate(fileno(capture->saved->stream), 0) == 0)
        rewind(capture->saved->stream);
}

/* Why a machine that started no job is not worth keeping, or NULL if it is. */
static char *why_abandon(struct capture *capture)
{
    if (capture->job_name || capture_signal())
        return NULL;
    discard_log(capture);
    return g_strdup(capture->trouble ? capture->trouble : "no counter passes the self-test");
}

/* Returns why KVM could not run the translated jobs, or NULL if it has. */
static char *try_translating_on_kvm(const struct measurement *measurement, const char *cpu,
                                    struct capture *capture)
{
    if (target_kvm_obstacle())
        return g_strdup(target_kvm_obstacle());
    if (translation_lacking(cpu))
        return g_strdup_printf("this host lacks %s's %s", cpu, translation_lacking(cpu));
    run_in_qemu(measurement, target_parse("kvm"), false, capture);
    return why_abandon(capture);
}

/* Returns the machine that it chose. */
static struct target run_translated(const struct measurement *measurement, const char *cpu,
                                    struct capture *capture)
{
    const struct options *options = options_of(measurement);
    g_autofree char *why_not_kvm = try_translating_on_kvm(measurement, cpu, capture);

    if (!why_not_kvm)
        return target_parse("kvm");
    if (!options->quiet && !options->separator)
        notice("translating in plain QEMU, which is much slower than KVM: %s", why_not_kvm);
    run_in_qemu(measurement, target_parse("tcg"), false, capture);
    return target_parse("tcg");
}

/* Whether translation gives all that the emulated PMU would. */
static bool may_translate(const struct measurement *measurement)
{
    const struct options *options = options_of(measurement);
    bool may = !options->cpu && !options->cpu_count && !options->smt && !options->boot;

    for (size_t i = 0; i < measurement->jobs->len; i++) {
        const struct job *job = measurement->jobs->pdata[i];

        may = may && job->settings.engine != ENGINE_STEPPED &&
              !(job->settings.flags & (JOB_SIBLING | JOB_BUILT_IN)) && !job->msrs->len &&
              translation_suffices(job, TARGET_DEFAULT_CPU);
    }
    return may;
}

static bool translates_on_kvm_instead(const struct measurement *measurement,
                                      struct capture *capture)
{
    GPtrArray *jobs = measurement->jobs;

    if (!may_translate(measurement))
        return false;
    for (size_t i = 0; i < jobs->len; i++)
        translation_apply(jobs->pdata[i], TARGET_DEFAULT_CPU);

    g_autofree char *why_not = try_translating_on_kvm(measurement, TARGET_DEFAULT_CPU, capture);

    for (size_t i = 0; why_not && i < jobs->len; i++)
        translation_undo(jobs->pdata[i]);
    return !why_not;
}

/* Returns the machine that it chose. */
static struct target run_on_best(const struct measurement *measurement, struct capture *capture)
{
    const struct options *options = options_of(measurement);
    bool needs_pmu = !measurement->prefers_kvm, tells = !options->quiet && !options->separator;
    g_autofree char *why_not_kvm = g_strdup(target_kvm_obstacle());

    if (!why_not_kvm && needs_pmu && !target_host_has_pmu())
        why_not_kvm = g_strdup("this host has no PMU to pass through");
    if (!why_not_kvm) {
        run_in_qemu(measurement, target_parse("kvm"), needs_pmu, capture);
        why_not_kvm = why_abandon(capture);
    }
    if (!why_not_kvm) {
        if (tells)
            notice("using KVM, %s", needs_pmu ? "whose counters pass the self-test"
                                              : "where the code runs on the real CPU");
        return target_parse("kvm");
    }
    if (!count_translated(measurement) && translates_on_kvm_instead(measurement, capture)) {
        if (tells)
            notice("using translation under KVM: %s", why_not_kvm);
        return target_parse("kvm");
    }
    run_in_qemu(measurement, target_parse("emulated"), false, capture);

    bool plugin_failed =
        capture->trouble && !capture->latest &&
        (strstr(capture->trouble, QEMU_PLUGIN_PREFIX) || strstr(capture->trouble, "plugin"));

    /* Even -q does not hide this: a long job would otherwise seem to hang. */
    if (plugin_failed)
        notice("WARNING: falling back to single steps, which are about 1,000 times slower and "
               "count only instructions; `ringside doctor` gives the fix. There are no KVM "
               "counters (%s), and %s",
               why_not_kvm, capture->trouble);
    else if (tells && capture->latest)
        notice("using the emulated PMU, not KVM: %s", why_not_kvm);
    if (plugin_failed)
        run_in_qemu(measurement, target_parse("tcg"), false, capture);
    return target_parse(plugin_failed ? "tcg" : "emulated");
}

/* Says what the image will lack, while the user can still add it. */
static void tell_of_trial(const struct decoded *trial, const struct options *options)
{
    missed_review(trial->result, trial->log, options);
    FOR_EACH (job, trial->result->jobs) {
        if (!job_exited(job))
            notice("the run that found the program's files was cut short, so some may be missing");
        FOR_EACH (item, job->notices)
            if (notice_is(item, NOTICE_files_denied))
                notice("warning: in a trial run, %s", item->text);
    }
}

/* For a machine that cannot ask for files: a trial run of each program here finds them. */
static void run_trial(const struct measurement *measurement)
{
    const struct options *given = options_of(measurement);
    struct options options;
    struct measurement trial = { .command = "stat", .jobs = g_ptr_array_new() };
    struct capture capture = { 0 };
    g_autoptr(GError) error = NULL;
    struct decoded decoded;

    options_init(&options);
    options.quiet = true;
    options.memory_bytes = given->memory_bytes;
    trial.delivery.options = &options;
    for (size_t i = 0; i < measurement->jobs->len; i++)
        g_ptr_array_add(trial.jobs, supply_trial_job(measurement->jobs->pdata[i],
                                                     job_events(&options, "instructions")));
    run_on_best(&trial, &capture);
    if (capture_signal())
        exit(EXIT_SIGNAL + capture_signal());
    if (capture.trouble || !decode_log(&decoded, capture.reader, &error))
        fail("the trial run that finds the program's files failed: %s; --no-auto-files does "
             "without one",
             capture.trouble ? capture.trouble : error->message);
    for (size_t i = 0; i < measurement->jobs->len; i++) {
        struct job *job = measurement->jobs->pdata[i];

        supply_close(job);
        if (i < decoded.log->jobs->len)
            job->about->native_misses =
                missed_natively(decoded.result->jobs.at[i], decoded.log->jobs->pdata[i]);
    }

    /* Otherwise the real run follows at once, and its result tells. */
    if (given->iso || given->plan)
        tell_of_trial(&decoded, given);
}

static void run_on_serial(const struct measurement *measurement, const struct target *target,
                          struct capture *capture)
{
    const struct options *options = options_of(measurement);
    g_autoptr(GBytes) plan = plan_for(measurement, target);
    struct serial_port port = serial_open(target->device, options->baud);
    uint64_t silence_ms = silence_limit_ms(measurement);

    capture_start(capture, capture->saved, !options->quiet);
    if (serial_send_plan(&port, plan, capture,
                         options->wait_ms ? options->wait_ms : ANSWER_LIMIT_MS))
        serial_capture(&port, capture, silence_ms);
    capture_stop(capture);
    close(port.descriptor);
}

/* Puts the members of each job that failed in its place. Returns whether there was one. */
static bool splits_failed_jobs(GPtrArray *jobs, const struct capture *capture)
{
    size_t count = jobs->len;
    bool any_shared = false;

    for (size_t i = 0; i < count; i++)
        any_shared |= ((struct job *)jobs->pdata[i])->members != NULL;
    if (!any_shared || capture->trouble || !capture->latest)
        return false;

    struct boot_log *log = gather_boot((struct boot *)capture->latest);

    for (size_t i = log->jobs->len; i--;) {
        const struct job_log *ran = log->jobs->pdata[i];
        const GPtrArray *members =
            ran->id < count ? ((struct job *)jobs->pdata[ran->id])->members : NULL;

        if (!members || !snippet_shared_job_failed(ran))
            continue;
        jobs->pdata[ran->id] = members->pdata[0];
        for (size_t member = 1; member < members->len; member++)
            g_ptr_array_insert(jobs, (int)(ran->id + member), members->pdata[member]);
    }
    gather_free(log);
    return jobs->len > count;
}

/*
 * What only lies in a folder is left out unless the command line names it, since that is where the
 * last run's results are.
 */
static void claim_inputs(const struct job *job)
{
    for (size_t i = 0; i < job->files->list->len; i++) {
        const struct job_file *file = job->files->list->pdata[i];

        if (file->is_code || file == job->program.file)
            file_claim_input(file->host_path);
    }
    for (size_t i = 1; i < job->arguments->len; i++)
        if (strcmp(job->arguments->pdata[i], "-") != 0)
            file_claim_input(job_files_path_in_word(job->arguments->pdata[i]));
}

static int write_images(const struct measurement *measurement, const struct target *target)
{
    const struct options *options = options_of(measurement);
    g_autofree char *flags = boot_flags(options, false);

    image_prepare(options);
    if ((options->iso || options->plan) && supply_is_needed(measurement->jobs))
        run_trial(measurement);

    g_autoptr(GBytes) plan = plan_for(measurement, target);

    return image_write(options, measurement->jobs, plan, flags);
}

/* Only the first job can: a profile's others keep none, and a sibling's follows at the end. */
static bool sends_output(const GPtrArray *jobs)
{
    return jobs->len && !((struct job *)jobs->pdata[0])->settings.output_max_bytes;
}

static int run_and_deliver(struct measurement measurement, struct target target,
                           const char *shown_cpu)
{
    struct capture capture = { .saved = deliver_open_log(options_of(&measurement)) };
    struct relay relay;

    measurement.delivery.jobs = measurement.jobs;
    if (sends_output(measurement.jobs)) {
        relay = relay_start(deliver_output_path(&measurement.delivery));
        measurement.delivery.relay = &relay;
    }
    for (;; discard_log(&capture)) {
        if (target.kind == TARGET_SERIAL)
            run_on_serial(&measurement, &target, &capture);
        else if (target.kind == TARGET_AUTO)
            target = run_on_best(&measurement, &capture);
        else if (target.kind == TARGET_TRANSLATED)
            target = run_translated(&measurement, shown_cpu, &capture);
        else
            run_in_qemu(&measurement, target, false, &capture);
        if (!splits_failed_jobs(measurement.jobs, &capture))
            return deliver_capture(&measurement.delivery, &capture);
    }
}

int measure(const struct measurement *measurement)
{
    const struct options *options = options_of(measurement);
    struct target target = target_parse(options->machine);
    const char *shown_cpu = prepare_translation(measurement, &target);

    if (!options->every && (options->trigger || options->exact || options->max_samples))
        fail("--trigger, --exact and --max-samples need a period; add --every N");
    if (options->margin && !options->exact)
        fail("--margin applies only to --exact; add that, or leave it out");
    for (size_t i = 0; i < measurement->jobs->len; i++)
        claim_inputs(measurement->jobs->pdata[i]);
    for (size_t i = 0; i < options->files->len; i++)
        file_claim_input(options->files->pdata[i]);
    if (options->iso || options->plan || options->kernel)
        return write_images(measurement, &target);
    if (options->serve || options->uart || options->finish)
        fail("--serve, --uart and --finish describe an image; add --iso FILE");
    if (target.kind == TARGET_KVM && target_kvm_obstacle())
        fail("cannot use KVM: %s; `ringside doctor` gives the fix", target_kvm_obstacle());
    deliver_prepare(options);
    if (options_job_travels(options) && supply_is_needed(measurement->jobs))
        run_trial(measurement);
    return run_and_deliver(*measurement, target, shown_cpu);
}
