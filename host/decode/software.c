/* perf's software events, from what the kernel says of each run. */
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

static const char *read_switches(const struct subject *subject G_GNUC_UNUSED,
                                 int64_t event G_GNUC_UNUSED, struct reading *reading)
{
    reading->value = (int64_t)reading->run->record->switches.value;
    return reading->run->record->switches.is_there ? NULL : "the kernel did not count them";
}

static const struct software_answer answers[] = {
    [SOFTWARE_CLOCK] = { read_clock, FROM_TIMED, "ns", NULL },
    [SOFTWARE_SWITCHES] = { read_switches, "kernel", "", NULL },
    [SOFTWARE_OTHER_CLOCK] = { .reason = "sleeps take no time here, and the rings' times are not "
                                         "told apart; task-clock is the time of the run" },
    [SOFTWARE_MIGRATIONS] = { .reason = "a job has one core" },
    [SOFTWARE_FAULTS] = { .reason = "Ringside's kernel provides memory otherwise than Linux, so "
                                    "its faults would say nothing of Linux's" },
    [SOFTWARE_OF_LINUX] = { .reason = "only Linux has it, and the program runs without Linux" },
};

const struct software_answer *software_find(const struct record_event *event)
{
    return event->software.value && event->software.value < ARRAY_LEN(answers)
               ? &answers[event->software.value]
               : NULL;
}
