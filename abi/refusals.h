/*
 * The reasons to refuse a job whose remedy is one of the host's options. They are worded here, for
 * the host and for the kernel's screen alike, so that the kernel's code names no option.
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
