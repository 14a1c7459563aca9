/* What this host was found able to do, by trying. Nothing on it is changed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SETTING_UNKNOWN (-1)

/* One attempt. If it was not made, it has neither worked nor any trouble. */
struct trial {
    bool worked;
    const char *trouble; /* one line */

    /* Of a boot that worked. */
    const char *pmu; /* the kernel's description */
    unsigned usable_counters, stuck_counters;
    const char *failed_check; /* the first; NULL if there is none */
};

struct survey {
    const char *qemu_path; /* NULL: it was not found */
    const char *qemu_version;

    int kvm_errno;         /* of opening /dev/kvm */
    const char *kvm_group; /* that may open it; NULL if that is root's, or there is none */

    bool amd, in_vm, virtualises; /* by CPUID; the last is VMX or SVM */
    bool hybrid;                  /* by CPUID too, as KVM decides by that */
    bool has_pmu;                 /* by Linux's drivers */
    int perf_errno;               /* of asking perf_event_open() to count instructions */
    bool perf_counts;
    int enable_pmu, nmi_watchdog; /* 0, 1 or SETTING_UNKNOWN */

    struct trial kvm, emulated, tcg, image, uefi, assembler;
};

/* Takes a few seconds. The texts last until the command ends. */
void survey_take(struct survey *survey);
