/* Boot, test the counters, run the plan, report, finish. */
#include "kernel/count/verdict.h"
#include "kernel/job.h"
#include "kernel/log/file.h"
#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/log/screen.h"
#include "kernel/report/receive.h"
#include "lib/crc32.h"

static struct machine machine;

_Noreturn void kernel_panic(const char *format, ...)
{
    static bool panicking;
    char message[400];
    va_list arguments;

    if (!__atomic_exchange_n(&panicking, true, __ATOMIC_SEQ_CST) && machine.uart.read) {
        va_start(arguments, format);
        format_append_list(&TEXT_IN(message), format, arguments);
        va_end(arguments);
        arch_space_enter(0);
        LOG(panic, .text = message);
        log_end();
        log_file_save();
    }
    arch_finish(machine.options.finish, VERDICT_UNFINISHED, &machine.cpu, &machine.acpi);
}

static void announce(const char *state)
{
    const struct uart_location *uart = &machine.uart.location;
    char bytes[200];
    struct text text = TEXT_IN(bytes);

    if (!machine.boot.framebuffer.paddr)
        return;
    format_append(&text, "Ringside " RINGSIDE_VERSION ": %s.\n", state);
    if (machine.uart_source)
        format_append(&text, "Serial port 0x%lx (%s)", uart->address, machine.uart_source);
    else
        format_append(&text, "No serial port was found; the summary will appear here");
    if (machine.uart_source && uart->baud)
        format_append(&text, " at %u baud", uart->baud);
    format_append(&text, ".\n");
    screen_show(bytes);
}

static void report_header(const char *command)
{
    LOG(boot, .version = RINGSIDE_VERSION, .command = command);
    machine_report(&machine);
}

static bool lacks_needed_pmu(void)
{
    return machine.options.need_pmu && !machine.cores[0].usable;
}

/* Why nothing of a sound plan is to run, or NULL. */
static const char *why_not_run(const struct plan *plan)
{
    bool any_chosen = !machine.options.jobs[0];

    for (size_t i = 0; i < plan->header->jobs.count; i++)
        any_chosen |=
            !(plan->jobs[i].flags & JOB_SIBLING) &&
            boot_options_select(&machine.options, plan->strings + plan->jobs[i].name_string);
    if (!any_chosen)
        return "no job of the plan has a name that the boot option `jobs` gives";
    if (lacks_needed_pmu())
        return core_why_unusable(&machine.cores[0], UINT64_MAX);
    return NULL;
}

/* Returns why the module is no sound plan, or NULL. */
static const char *open_plan(struct plan *plan, struct extent module)
{
    /* Shared memory damages nothing, so a plan that came by the link needs no checksum. */
    enum err err = plan_open(plan, arch_physical(module.start), module.end - module.start,
                             link_is_open() ? NULL : crc32_of);

    if (!err)
        return NULL;
    receive_forget_files(); /* one of those that were kept from earlier plans may be the cause */
    return module.end ? err_text(err) : "the boot loader passed no plan; add a module2 line";
}

static void start_report(const char *command)
{
    announce("running");
    log_summary("Ringside " RINGSIDE_VERSION " on %s%s\n", machine.cpu.brand,
                machine.emulated_cpu[0] ? " (emulated PMU)" : "");
    report_header(command);
}

static void report_problem(const char *problem)
{
    log_summary("PMU: %s\n", core_describe_pmu(&machine.cores[0]));
    LOG(problem, .text = problem);
}

static enum pmu_verdict run_plan(struct extent module)
{
    struct plan plan;
    const char *problem = open_plan(&plan, module);

    if (problem) {
        start_report("");
        report_problem(problem);
        return VERDICT_UNFINISHED;
    }

    const char *command = plan.strings + plan.header->command_string;

    start_report(command);
    verdict_reset();
    problem = why_not_run(&plan);
    if (problem) {
        report_problem(problem);

        /* If `need-pmu` keeps the jobs from running, the self-test has the last word. */
        return lacks_needed_pmu() ? verdict_report(&machine) : VERDICT_UNFINISHED;
    }
    log_summary("Each run's own counts: `ringside report` joins the passes.\n");
    job_run_all(&machine, &plan);
    report_header(command); /* for a capture that started late */
    return verdict_report(&machine);
}

_Noreturn void kernel_main(uint32_t boot_magic, uint64_t boot_info_paddr)
{
    machine_start(&machine, boot_magic, boot_info_paddr);
    core_wake_and_test(&machine, &machine.cores[0], 0);
    if (machine.options.serve && !machine.uart_source)
        kernel_panic("`serve` needs a serial port, and none was found");
    while (machine.options.serve) {
        announce("waiting for a plan");

        struct extent plan = receive_plan(&machine);

        log_restart();
        run_plan(plan);
        log_end();
        extents_add(&machine.memory, plan.start, align_up(plan.end, PAGE_BYTES));
    }

    enum pmu_verdict verdict = run_plan(machine.boot.module);

    log_end();
    log_file_save();
    if (machine.options.finish == FINISH_HALT ||
        (machine.options.finish != FINISH_REBOOT && !machine.cpu.hypervisor[0]))
        screen_page_through(log_summary_text());
    arch_finish(machine.options.finish, verdict, &machine.cpu, &machine.acpi);
}
