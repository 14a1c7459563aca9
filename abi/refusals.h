/*
 * The reasons to refuse a job, a count or a setting that name one of the host's options. They are
 * worded here, for the host and the kernel's screen alike, so that the kernel's code names none.
 */
#pragma once

/* On any machine. plan_job_conflict() decides these. */
#define REFUSAL_PERIOD_TOO_SHORT                                                                   \
    "--every is below 128, the shortest period that counters can be armed with; raise it, or use " \
    "--translate or --step"
#define REFUSAL_FREEZE_NEEDS_PMU                                                                   \
    "--cycle-by-cycle does not work with single steps or translation; use --machine emulated"

/* On this machine. */
#define REFUSAL_CPUS_UNLISTED                                                                      \
    "no ACPI table lists the CPUs, so there may be more, in other packages; --cpu 0 asks for the " \
    "boot core alone"
#define REFUSAL_CPU_LACKS_FEATURE                                                                  \
    "the CPU that it would be shown has %s and this one has not; give --translated-cpu host, or "  \
    "an older CPU"
#define REFUSAL_RING_0_NOT_ALLOWED                                                                 \
    "this machine runs no code in ring 0; make its image with --boot-option ring-0"
#define REFUSAL_RING_0_NOT_NATIVE                                                                  \
    "this machine cannot measure ring 0, which it steps, translates or interprets; use --machine " \
    "emulated, or boot an image"
#define REFUSAL_CANNOT_FREEZE                                                                      \
    "the counters cannot freeze here: that takes an Intel PMU, in an image on hardware or with "   \
    "--machine emulated"
#define REFUSAL_EXACT_CYCLES "--exact cannot land on a count of cycles, which stepping changes"

/* For one count or setting. */
#define REFUSAL_FIRMWARE_COUNTER    "firmware owns the counter; --take-counters overrides it"
#define REFUSAL_NO_MEMORY_FOR_MARKS "memory ran out for a thread's marks; raise --memory"
#define REFUSAL_SWITCH_UNKNOWN      "the switch for this CPU is not known; use --write-msr"

/* The settings, as an `msr` record names them. */
#define SETTING_NAME_PREFETCH_OFF "--prefetch off"
#define SETTING_NAME_TURBO_OFF    "--turbo off"
