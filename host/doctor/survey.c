/* Each boot is a run of this command, so that what ends one with an error does not end the rest. */
#include "host/doctor/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/machine/qemu.h"
#include "host/machine/this_host.h"
#include "host/result/result.h"

#define SELF       "/proc/self/exe"
#define OWN_PREFIX "ringside: "
#define KVM_DEVICE "/dev/kvm"
#define WAIT       "30"
#define LIMIT_S    90
#define PERF_TURNS 100000

#define LEAF_FEATURES     1
#define FEATURES_ECX_VMX  (1U << 5)
#define LEAF_EXT_FEATURES 0x80000001
#define EXT_ECX_SVM       (1U << 2)

static void set_time_limit(void *unused)
{
    (void)unused;
    alarm(LIMIT_S);
}

static const char *first_line(const char *text)
{
    g_autofree char *line = g_strndup(text, strcspn(text, "\n"));

    return g_intern_string(line + (g_str_has_prefix(line, OWN_PREFIX) ? strlen(OWN_PREFIX) : 0));
}

/* `output` may be NULL. */
static struct trial attempt(const char *const *argv, char **output)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, NULL,
                      G_SPAWN_SEARCH_PATH | (output ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL),
                      set_time_limit, NULL, output, &complaint, &status, &error))
        return (struct trial){ .trouble = first_line(error->message) };
    if (g_spawn_check_wait_status(status, &error))
        return (struct trial){ .worked = true };
    return (struct trial){ .trouble = first_line(*complaint ? complaint : error->message) };
}

static void read_findings(struct trial *trial, const struct result *result)
{
    const struct result_machine *machine = result->machine;

    *trial = (struct trial){ .worked = true, .pmu = machine->pmu };
    if (machine->cores.len) {
        FOR_EACH (counter, machine->cores.at[0]->counters) {
            trial->usable_counters += text_is(counter->state, "ok");
            trial->stuck_counters += text_is(counter->state, "stuck");
        }
    }
    FOR_EACH (check, result->jobs.at[0]->checks)
        if (!trial->failed_check && text_is(check->status, CHECK_FAIL))
            trial->failed_check = check->name;
}

/* A check that fails makes the run fail, but the boot has worked. */
static struct trial boot(const char *machine, const char *firmware)
{
    g_autofree char *output = NULL;
    struct trial trial = attempt((const char *[]){ SELF, "check", "counters", "rdpmc", "nmi",
                                                   "--cpu=0", "--quiet", "--json=-", "--wait", WAIT,
                                                   "--machine", machine, "--boot", firmware, NULL },
                                 &output);
    struct result *result = output ? result_parse_json(output, NULL) : NULL;

    if (result && result->complete && result->jobs.len && job_exited(result->jobs.at[0]))
        read_findings(&trial, result);
    else if (!trial.trouble)
        trial = (struct trial){ .trouble = "it gave no result" };
    result_free(result);
    return trial;
}

static void try_qemu(struct survey *survey)
{
    g_autofree char *path = qemu_find();
    g_autofree char *version = NULL;

    if (!path)
        return;
    survey->qemu_path = g_intern_string(path);
    attempt((const char *[]){ path, "--version", NULL }, &version);
    survey->qemu_version = first_line(version ? version : "");
    if (!survey->kvm_errno)
        survey->kvm = boot("kvm", "direct");
    survey->emulated = boot("emulated", "direct");
    survey->tcg = boot("tcg", "direct");
    if (survey->tcg.worked && survey->image.worked)
        survey->uefi = boot("tcg", "uefi");
}

static void try_kvm_device(struct survey *survey)
{
    int kvm = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    struct stat status;

    survey->kvm_errno = kvm < 0 ? errno : 0;
    if (kvm >= 0)
        close(kvm);
    if (stat(KVM_DEVICE, &status) != 0 || !status.st_gid || !(status.st_mode & S_IWGRP))
        return;

    const struct group *group = getgrgid(status.st_gid);

    survey->kvm_group = group ? g_intern_string(group->gr_name) : NULL;
}

static void try_perf(struct survey *survey)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    uint64_t count = 0;

    if (event < 0) {
        survey->perf_errno = errno;
        return;
    }
    for (volatile int turn = 0; turn < PERF_TURNS; turn++)
        continue;
    survey->perf_counts = read(event, &count, sizeof(count)) == sizeof(count) && count;
    close(event);
}

static int read_switch(const char *path)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return SETTING_UNKNOWN;
    return *text == 'Y' || *text == '1';
}

void survey_take(struct survey *survey)
{
    struct cpu_info cpu = host_cpu();

    *survey = (struct survey){
        .amd = cpu.identity.vendor != CPU_VENDOR_INTEL,
        .in_vm = cpu.hypervisor[0],
        .virtualises = cpuid_execute(LEAF_FEATURES, 0).ecx & FEATURES_ECX_VMX ||
                       cpuid_execute(LEAF_EXT_FEATURES, 0).ecx & EXT_ECX_SVM,
        .has_pmu = host_has_pmu(),
        .hybrid = cpu.hybrid,
        .enable_pmu = read_switch("/sys/module/kvm/parameters/enable_pmu"),
        .nmi_watchdog = read_switch("/proc/sys/kernel/nmi_watchdog"),
    };
    try_kvm_device(survey);
    try_perf(survey);
    survey->image = attempt((const char *[]){ SELF, "check", "--iso=-", NULL }, NULL);
    survey->assembler =
        attempt((const char *[]){ SELF, "bench", "-asm=nop", "--plan=-", NULL }, NULL);
    try_qemu(survey);
}
