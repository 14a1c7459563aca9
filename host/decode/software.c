/* The software events, from what the kernel says of each run. */
#include "host/decode/software.h"

#include "abi/event.h"

static const char *read_clock(const struct subject *subject, int64_t event G_GNUC_UNUSED,
                              struct reading *reading)
{
    const struct job_decoding *decoding = subject->decoding;
    int64_t tsc_hz = decoding->machine->tsc_hz;

    if (machine_is_emulator(decoding->machine) || decoding->log->record->slowed.value)
        return "the program did not run at its own speed; --machine kvm times it";
    if (tsc_hz <= 0 || !reading->run->record->ticks.is_there)
        return "the time-stamp counter's rate is not known";
    reading->value = (int64_t)MIN(reading->run->record->ticks.value * 1e9L / tsc_hz, INT64_MAX);
    return NULL;
}

static struct optional field_of(const struct record_run *run, enum software_event event)
{
    switch (event) {
    case SOFTWARE_SWITCHES:
        return run->switches;
    case SOFTWARE_SYSCALLS:
        return run->syscalls;
    case SOFTWARE_PAGE_FAULTS:
        return run->page_faults;
    case SOFTWARE_PEAK_MEMORY:
        return run->peak_memory;
    default:
        return run->idle_ns;
    }
}

static const char *read_field(const struct subject *subject G_GNUC_UNUSED, int64_t event,
                              struct reading *reading)
{
    struct optional field = field_of(reading->run->record, (enum software_event)event);

    reading->value = (int64_t)MIN(field.value, INT64_MAX);
    return field.is_there ? NULL : "the kernel did not count it";
}

static const char *read_usage(const struct subject *subject, int64_t event, struct reading *reading)
{
    if (subject->decoding->log->record->built_in)
        return "it is counted only for your own programs, not for built-in workloads";
    return read_field(subject, event, reading);
}

static const struct software_answer answers[] = {
    [SOFTWARE_CLOCK] = { read_clock, FROM_TIMED, "ns", NULL, NULL },
    [SOFTWARE_SWITCHES] = { read_field, FROM_KERNEL, "", NULL, NULL },
    [SOFTWARE_OTHER_CLOCK] = { .reason = "sleeps take no time here, and the rings' times are not "
                                         "told apart; task-clock is the time of the run" },
    [SOFTWARE_MIGRATIONS] = { .reason = "a job has one core" },
    [SOFTWARE_MAJOR_FAULTS] = { .reason = "Ringside's kernel has no disk to wait for" },
    [SOFTWARE_OF_LINUX] = { .reason = "only Linux has it, and the program runs without Linux" },
    [SOFTWARE_SYSCALLS] = { read_usage, FROM_KERNEL, "", NULL, "syscalls" },
    [SOFTWARE_PAGE_FAULTS] = { read_usage, FROM_KERNEL, "", NULL, "page-faults" },
    [SOFTWARE_PEAK_MEMORY] = { read_usage, FROM_KERNEL, "bytes", NULL, "peak-memory" },
    [SOFTWARE_IDLE_TIME] = { read_usage, FROM_KERNEL, "ns", NULL, "idle-time" },
};

const struct software_answer *software_find(uint64_t event)
{
    return event && event < ARRAY_LEN(answers) ? &answers[event] : NULL;
}
