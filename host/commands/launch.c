/* Tries each candidate machine in turn: sizes it for the jobs, and runs the plan there. */
#include "host/commands/launch.h"

#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/commands/candidates.h"
#include "host/machine/iso.h"
#include "host/machine/qemu.h"
#include "host/machine/serial.h"
#include "host/machine/this_host.h"
#include "host/plan/supply.h"

#define DEFAULT_MEMORY_BYTES (512 * MIB)
#define TRANSLATOR_BYTES     (256 * MIB) /* about what it takes for a program as large as GCC */
#define CPUS_FOR_ALL         4
#define QEMU_CPUS_MAX        255
#define SILENCE_GRACE_MS     120000 /* besides a job's own limit: booting and loading */
#define ANSWER_LIMIT_MS      15000
#define LOADER_BYTES         (8 * MIB) /* of RAM, for the firmware and the kernel */

static const struct options *options_of(const struct measurement *measurement)
{
    return measurement->delivery.options;
}

static uint64_t silence_limit_ms(const struct measurement *measurement, const GPtrArray *jobs)
{
    uint64_t longest_ms = 0;

    for (size_t i = 0; i < jobs->len; i++)
        longest_ms = MAX(longest_ms, ((struct job *)jobs->pdata[i])->settings.timeout_ms);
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

char *launch_boot_flags(const struct options *options, bool needs_pmu)
{
    g_autofree char *given = iso_check_boot_options(options->boot_options);

    return g_strconcat(options->serve ? "serve " : "", needs_pmu ? "need-pmu " : "",
                       options->take_counters ? "take-counters " : "", given, NULL);
}

/* Only under KVM does a job run on a host CPU. The plan carries the choice into the log. */
static struct pinning pin(GPtrArray *jobs, const struct target *target, unsigned cpu_count,
                          bool smt)
{
    struct pin_host host = pin_this_host();
    struct pinning pinning =
        target->kind == TARGET_KVM ? pin_choose(&host, cpu_count, smt) : (struct pinning){ 0 };

    for (size_t i = 0; i < jobs->len; i++) {
        struct job_result *about = ((struct job *)jobs->pdata[i])->about;

        for (unsigned cpu = 0; cpu < pinning.count; cpu++)
            list_add(&about->host_cpus, pinning.host_cpus[cpu]);
        about->host_siblings = pinning.siblings && !host_cpu().hypervisor[0];
    }
    return pinning;
}

static uint64_t memory_bytes_for(const struct measurement *measurement, const GPtrArray *jobs,
                                 GBytes *plan)
{
    uint64_t bytes =
        DEFAULT_MEMORY_BYTES + g_bytes_get_size(plan) + measurement->extra_memory_bytes;

    if (options_of(measurement)->memory_bytes)
        return options_of(measurement)->memory_bytes;
    for (size_t i = 0; i < jobs->len; i++)
        if (((const struct job *)jobs->pdata[i])->settings.engine == ENGINE_TRANSLATED)
            return bytes + TRANSLATOR_BYTES;
    return bytes;
}

static void run_in_qemu(const struct measurement *measurement, const struct candidate *candidate,
                        GPtrArray *jobs, struct capture *capture)
{
    const struct options *options = options_of(measurement);
    const char *firmware = options->boot ? options->boot : "direct";
    bool direct = strcmp(firmware, "direct") == 0, smt = options->smt || options->sibling;
    unsigned cpu_count = cpus_needed(measurement, &candidate->where, smt ? 2 : 1);
    struct pinning pinning = pin(jobs, &candidate->where, cpu_count, smt);
    g_autoptr(GBytes) plan = plan_write(jobs, measurement->command);
    g_autofree char *flags = launch_boot_flags(options, candidate->needs_pmu);
    g_autofree char *command_line = g_strconcat("uart=com1 ", flags, NULL);
    g_autoptr(GBytes) image = direct ? g_bytes_ref(plan) : iso_make(plan, options, flags, false);
    struct supply supply = supply_start(jobs, plan);
    struct qemu_boot boot = {
        .target = candidate->where,
        .firmware = firmware,
        .image = image,
        .command_line = command_line,
        .memory_bytes = memory_bytes_for(measurement, jobs, plan),
        .cpu_count = cpu_count,
        .smt = smt,
        .pinning = pinning,
        .extra_arguments = options->qemu_arguments,
        .silence_ms = silence_limit_ms(measurement, jobs),
        .server = { supply_is_needed(jobs) ? supply_answer : NULL, &supply,
                    measurement->delivery.relay ? relay_pass : NULL, measurement->delivery.relay },
    };

    if (boot.memory_bytes < g_bytes_get_size(plan) + LOADER_BYTES)
        fail("the plan alone takes %zu MiB; raise --memory", g_bytes_get_size(plan) / MIB + 1);
    qemu_run(&boot, capture);
    supply_end(&supply);
}

static void run_on_serial(const struct measurement *measurement, const char *device,
                          GPtrArray *jobs, struct capture *capture)
{
    const struct options *options = options_of(measurement);
    g_autoptr(GBytes) plan = plan_write(jobs, measurement->command);
    struct serial_port port = serial_open(device, options->baud);
    uint64_t silence_ms = silence_limit_ms(measurement, jobs);

    if (serial_send_plan(&port, plan, capture,
                         options->wait_ms ? options->wait_ms : ANSWER_LIMIT_MS))
        serial_capture(&port, capture, silence_ms);
    close(port.descriptor);
}

void launch_discard_log(const struct capture *capture)
{
    if (capture->saved && ftruncate(fileno(capture->saved->stream), 0) == 0)
        rewind(capture->saved->stream);
}

/* `passed_over` says why the candidates before it were not used. */
static void try_candidate(const struct measurement *measurement, const struct candidate *candidate,
                          const char *passed_over, struct capture *capture)
{
    const struct options *options = options_of(measurement);
    bool is_told = candidate->announces_always || (!options->quiet && !options->separator);
    GPtrArray *jobs = candidates_make_jobs(measurement, candidate);

    capture_start(capture, capture->saved, !options->quiet);
    if (candidate->announcement && is_told)
        capture->announcement = result_format(candidate->announcement, passed_over);
    if (candidate->where.kind == TARGET_SERIAL)
        run_on_serial(measurement, candidate->where.device, jobs, capture);
    else
        run_in_qemu(measurement, candidate, jobs, capture);
    capture_stop(capture);
}

/* Why the next candidate should be tried after this one's boot, or NULL if it should not. */
static const char *why_move_on(const struct candidate *candidate, const struct capture *capture)
{
    if (capture->job_name || capture_signal())
        return NULL;
    if (candidate->where.kind == TARGET_KVM)
        return capture->trouble ? capture->trouble : "no counter passes the self-test";

    /* A QEMU that exits before the kernel has said anything may be unable to load the plugin. */
    return capture->has_exited && !capture->latest ? capture->trouble : NULL;
}

void launch(const struct measurement *measurement, struct capture *capture)
{
    struct host_offer host = { host_kvm_obstacle(), host_has_pmu() };
    struct candidates candidates = candidates_list(measurement, host);
    const char *passed_over = "";

    FOR_EACH (candidate, candidates) {
        bool is_last = candidate_index + 1 == candidates.len;
        const char *reason = candidate.obstacle;

        if (reason && is_last)
            fail("cannot use KVM: %s; `ringside doctor` gives the fix", reason);
        if (!reason) {
            try_candidate(measurement, &candidate, passed_over, capture);
            reason = why_move_on(&candidate, capture);
        }
        if (!reason || is_last)
            return;
        launch_discard_log(capture);

        /* The first reason is why KVM's counters were not used, and the emulator's adds to it. */
        if (!*passed_over)
            passed_over = reason;
        else if (candidate.where.kind == TARGET_EMULATED)
            passed_over = result_format("%s, and %s", passed_over, reason);
    }
}
