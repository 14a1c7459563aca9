/* What `ringside doctor` concludes on hosts that the tests cannot be run on. */
#include <errno.h>
#include <string.h>

#include "host/doctor/advice.h"
#include "tests/unit/test.h"

/* An Intel workstation on which everything works. */
static struct survey good_host(void)
{
    const struct trial counting = { .worked = true, .pmu = "4 and 3", .usable_counters = 7 };

    return (struct survey){
        .qemu_path = "/usr/bin/qemu-system-x86_64",
        .qemu_version = "QEMU emulator version 7.2.0",
        .kvm_group = "kvm",
        .virtualises = true,
        .has_pmu = true,
        .perf_counts = true,
        .enable_pmu = 1,
        .kvm = counting,
        .emulated = counting,
        .tcg.worked = true,
        .image.worked = true,
        .uefi.worked = true,
        .assembler.worked = true,
    };
}

static struct survey host_without_kvm(int error)
{
    struct survey survey = good_host();

    survey.kvm_errno = error;
    survey.kvm = (struct trial){ 0 };
    return survey;
}

static struct survey host_whose_guests_get_no_pmu(void)
{
    struct survey survey = good_host();

    survey.kvm.usable_counters = 0;
    survey.enable_pmu = 0;
    return survey;
}

/* `words` NULL: there is no fix. */
static void expect(const struct survey *survey, enum subject subject, enum health health,
                   const char *words)
{
    struct advice advice = advice_on(survey, subject);

    assert_int_equal(advice.health, health);
    if (words ? !advice.fix || !strstr(advice.fix, words) : advice.fix != NULL)
        fail_msg("for '%s' the fix is '%s'", advice.finding, advice.fix ? advice.fix : "");
}

static void expect_auto(const struct survey *survey, const char *machine)
{
    assert_true(g_str_has_prefix(advice_best_machine(survey), machine));
}

TEST(good_host_needs_no_fix_and_uses_kvm)
{
    struct survey survey = good_host();

    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++)
        expect(&survey, subject, HEALTH_OK, NULL);
    expect_auto(&survey, "kvm");
}

TEST(forbidden_kvm_device_is_fixed_by_its_own_group)
{
    struct survey survey = host_without_kvm(EACCES);

    survey.kvm_group = "virt";
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "usermod -aG virt");
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_UNTRIED, NULL);
    expect_auto(&survey, "tcg: by translation");
    survey.kvm_group = NULL;
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "setfacl");
}

TEST(absent_kvm_device_is_traced_to_module_firmware_or_outer_hypervisor)
{
    struct survey survey = host_without_kvm(ENOENT);

    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "modprobe kvm_intel");
    survey.amd = true;
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "modprobe kvm_amd");
    survey.virtualises = false;
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "firmware");
    survey.in_vm = true;
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "nested");
}

TEST(kvm_that_opens_but_does_not_boot_is_missing)
{
    struct survey survey = good_host();

    survey.kvm = (struct trial){ .trouble = "KVM_CREATE_VM failed" };
    expect(&survey, SUBJECT_KVM, HEALTH_MISSING, "other hypervisor");
    assert_non_null(strstr(advice_on(&survey, SUBJECT_KVM).finding, "KVM_CREATE_VM failed"));
}

TEST(enable_pmu_is_blamed_on_a_host_that_has_counters)
{
    struct survey survey = host_whose_guests_get_no_pmu();

    expect(&survey, SUBJECT_KVM_PMU, HEALTH_MISSING, "enable_pmu=Y");
    expect_auto(&survey, "kvm: by translation");
}

TEST(hybrid_host_is_not_told_to_set_enable_pmu)
{
    struct survey survey = host_whose_guests_get_no_pmu();

    survey.hybrid = true;
    survey.has_pmu = survey.perf_counts = false;
    expect(&survey, SUBJECT_HOST_PMU, HEALTH_OK, NULL);
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_MISSING, "E-cores");
}

TEST(cloud_vm_without_a_pmu_is_not_told_to_set_enable_pmu)
{
    struct survey survey = host_whose_guests_get_no_pmu();

    survey.in_vm = true;
    survey.has_pmu = survey.perf_counts = false;
    survey.perf_errno = ENOENT;
    expect(&survey, SUBJECT_HOST_PMU, HEALTH_MISSING, "bare-metal instance");
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_MISSING, NULL);
}

TEST(forbidden_perf_is_not_taken_for_a_missing_pmu)
{
    struct survey survey = good_host();

    survey.perf_counts = false;
    survey.perf_errno = EACCES;
    expect(&survey, SUBJECT_HOST_PMU, HEALTH_OK, NULL);
}

TEST(watchdog_is_blamed_only_when_a_counter_is_seen_to_starve)
{
    struct survey survey = good_host();

    survey.nmi_watchdog = 1;
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_OK, NULL);
    survey.kvm.stuck_counters = 1;
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_LIMITED, "nmi_watchdog=0");
    survey.nmi_watchdog = 0;
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_LIMITED, "perf -a");
}

TEST(counter_that_is_dead_even_alone_is_not_blamed_on_the_watchdog)
{
    struct survey survey = good_host();

    survey.nmi_watchdog = 1;
    survey.kvm.stuck_counters = 1;
    survey.kvm.failed_check = "counters";
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_LIMITED, "ringside check");
    survey.kvm.usable_counters = 0;
    expect(&survey, SUBJECT_KVM_PMU, HEALTH_MISSING, "ringside check");
}

TEST(plugin_that_loads_but_miscounts_is_missing)
{
    struct survey survey = good_host();

    survey.emulated.failed_check = "counters";
    expect(&survey, SUBJECT_EMULATED, HEALTH_MISSING, "RINGSIDE_QEMU");
}
