/* The reasoning of `ringside doctor`: for each subject, the first cause that explains it. */
#include "host/doctor/advice.h"

#include <errno.h>
#include <string.h>

#include "host/base/text.h"

#define BARE_METAL "boot the machine itself from an image (--iso)"
#define GET_QEMU                                                                                   \
    "install Debian's QEMU 7.2 or 10.0 (apt install qemu-system-x86), or name one in "             \
    "RINGSIDE_QEMU"

static G_GNUC_PRINTF(1, 2) const char *say(const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    return g_intern_string(text);
}

static struct advice ok(const char *finding)
{
    return (struct advice){ HEALTH_OK, finding, NULL };
}

static struct advice missing(const char *finding, const char *fix)
{
    return (struct advice){ HEALTH_MISSING, finding, fix };
}

static struct advice untried(const char *why)
{
    return (struct advice){ HEALTH_UNTRIED, why, NULL };
}

static struct advice on_qemu(const struct survey *survey)
{
    if (!survey->qemu_path)
        return missing("it was not found", GET_QEMU);
    if (!strstr(survey->qemu_version, "QEMU"))
        return missing(say("%s does not answer as QEMU does", survey->qemu_path), GET_QEMU);
    return ok(say("%s: %s", survey->qemu_path, survey->qemu_version));
}

static const char *fix_for_no_device(const struct survey *survey)
{
    if (survey->virtualises)
        return say("sudo modprobe %s; or, in a container, start it with --device /dev/kvm",
                   survey->amd ? "kvm_amd" : "kvm_intel");
    return survey->in_vm ? "this is a VM without nested virtualisation: switch that on in its "
                           "hypervisor, or choose an instance type that has it"
                         : "switch virtualisation (VT-x or SVM) on in the firmware's settings";
}

static struct advice on_kvm(const struct survey *survey)
{
    const char *refusal = say("cannot open /dev/kvm: %s", strerror(survey->kvm_errno));

    if (survey->kvm_errno == EACCES)
        return missing(refusal, survey->kvm_group ? say("sudo usermod -aG %s $USER, then log in "
                                                        "again",
                                                        survey->kvm_group)
                                                  : "sudo setfacl -m u:$USER:rw /dev/kvm");
    if (survey->kvm_errno == EPERM)
        return missing(refusal, "start this container with --device /dev/kvm");
    if (survey->kvm_errno)
        return missing(refusal, fix_for_no_device(survey));
    if (survey->kvm.trouble)
        return missing(say("/dev/kvm opens, but the kernel does not boot: %s", survey->kvm.trouble),
                       survey->tcg.worked ? "stop any other hypervisor, such as VirtualBox, and "
                                            "look for KVM's complaint in dmesg"
                                          : GET_QEMU);
    return survey->kvm.worked ? ok("the kernel boots, so programs run on the real CPU")
                              : untried("/dev/kvm opens, but a boot needs QEMU");
}

static bool perf_is_forbidden(const struct survey *survey)
{
    return survey->perf_errno == EACCES || survey->perf_errno == EPERM ||
           survey->perf_errno == ENOSYS;
}

/* On a hybrid host, an event counts only while its thread is on one type of core. */
static bool host_has_counters(const struct survey *survey)
{
    return survey->perf_counts || survey->hybrid || (perf_is_forbidden(survey) && survey->has_pmu);
}

static struct advice on_host_pmu(const struct survey *survey)
{
    const char *fix = survey->in_vm
                          ? "choose a bare-metal instance or one with a virtual PMU, or switch "
                            "counters on in this VM's hypervisor"
                          : "look for 'Performance Events' in dmesg; or " BARE_METAL;

    if (survey->perf_counts)
        return ok("perf_event_open counts instructions");
    if (host_has_counters(survey) && perf_is_forbidden(survey))
        return ok(
            "Linux drives one; you may not use perf_event_open, which Ringside does not need");
    if (host_has_counters(survey))
        return ok("Linux drives one for each type of core");
    if (!survey->perf_errno)
        return missing("perf_event_open offers instructions, but counts none", fix);
    return missing(survey->in_vm ? "this host is a VM that was given no PMU" : "Linux found no PMU",
                   fix);
}

static struct advice on_working_kvm_pmu(const struct survey *survey)
{
    const struct trial *kvm = &survey->kvm;

    if (kvm->failed_check)
        return (struct advice){ HEALTH_LIMITED,
                                say("%s; the check '%s' fails", kvm->pmu, kvm->failed_check),
                                "`ringside check --machine kvm` says what is wrong" };
    if (kvm->stuck_counters && survey->nmi_watchdog == 1)
        return (struct advice){ HEALTH_LIMITED,
                                say("%s: the NMI watchdog holds a counter", kvm->pmu),
                                "sudo sysctl kernel.nmi_watchdog=0" };
    if (kvm->stuck_counters)
        return (struct advice){ HEALTH_LIMITED, say("%s: the host is using the rest", kvm->pmu),
                                "stop whatever counts on the host, such as perf -a" };
    return ok(kvm->pmu);
}

static struct advice on_kvm_pmu(const struct survey *survey)
{
    if (survey->kvm.usable_counters)
        return on_working_kvm_pmu(survey);

    /* KVM clears enable_pmu itself in these two cases, so they come first. */
    if (survey->hybrid)
        return missing("KVM offers no PMU on a host with two types of core",
                       BARE_METAL ", or switch the E-cores off in the firmware's settings");
    if (!host_has_counters(survey))
        return missing("the host has none to pass on", NULL);
    if (survey->enable_pmu == 0)
        return missing("KVM was loaded with enable_pmu=N",
                       "boot with kvm.enable_pmu=Y, or put 'options kvm enable_pmu=Y' in "
                       "/etc/modprobe.d/kvm.conf and load KVM again");
    if (!survey->kvm.worked)
        return untried("this needs KVM");
    if (survey->kvm.failed_check)
        return missing(say("one is advertised, but the check '%s' fails", survey->kvm.failed_check),
                       "`ringside check --machine kvm` says what is wrong");
    return missing("the host has one, but its guests get none",
                   survey->in_vm ? "the outer hypervisor may not allow nested counters; " BARE_METAL
                                 : "look for KVM's complaint in dmesg; or " BARE_METAL);
}

static struct advice on_emulated(const struct survey *survey)
{
    const struct trial *trial = &survey->emulated;

    if (trial->trouble)
        return missing(trial->trouble,
                       survey->tcg.worked
                           ? "the plugin needs a QEMU built with plugins and modules: " GET_QEMU
                           : GET_QEMU);
    if (trial->worked && (trial->failed_check || !trial->usable_counters))
        return missing("the plugin loads, but does not count rightly in this QEMU", GET_QEMU);
    return trial->worked ? ok("the plugin loads and counts") : untried("this needs QEMU");
}

static struct advice on_trial(const struct trial *trial, const char *success, const char *fix,
                              const char *needs)
{
    if (trial->trouble)
        return missing(trial->trouble, fix);
    return trial->worked ? ok(success) : untried(needs);
}

struct advice advice_on(const struct survey *survey, enum subject subject)
{
    switch (subject) {
    case SUBJECT_QEMU:
        return on_qemu(survey);
    case SUBJECT_KVM:
        return on_kvm(survey);
    case SUBJECT_HOST_PMU:
        return on_host_pmu(survey);
    case SUBJECT_KVM_PMU:
        return on_kvm_pmu(survey);
    case SUBJECT_EMULATED:
        return on_emulated(survey);
    case SUBJECT_TCG:
        return on_trial(&survey->tcg, "the kernel boots", GET_QEMU, "this needs QEMU");
    case SUBJECT_IMAGES:
        return on_trial(&survey->image, "--iso makes one",
                        "apt install grub-pc-bin grub-efi-amd64-bin xorriso mtools", "");
    case SUBJECT_UEFI:
        return on_trial(&survey->uefi, "an image boots under OVMF",
                        "apt install ovmf; only --boot uefi needs it",
                        "this needs plain emulation and images");
    default:
        return on_trial(&survey->assembler, "it assembles a snippet",
                        "apt install binutils; only `ringside bench` needs it", "");
    }
}

const char *advice_best_machine(const struct survey *survey)
{
    if (survey->kvm.usable_counters && survey->has_pmu)
        return "kvm: real counters";
    if (survey->kvm.worked)
        return "kvm: by translation, exact instructions and branches, and a model of the rest";
    if (survey->tcg.worked)
        return "tcg: by translation, which is slow with no KVM. With -e and no `cost`, it takes "
               "the quicker emulated PMU if that works";
    return survey->emulated.worked ? "emulated: exact instructions and branches, and a model of "
                                     "the rest"
                                   : NULL;
}
