/* Asks this host's Linux and CPU what KVM could offer. */
#include "host/machine/this_host.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#define EVENT_SOURCES "/sys/bus/event_source/devices"

const char *host_kvm_obstacle(void)
{
    int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);

    if (kvm >= 0) {
        close(kvm);
        return NULL;
    }
    return errno == EACCES ? "you may not open /dev/kvm" : "there is no /dev/kvm";
}

bool host_has_pmu(void)
{
    /*
     * Linux names the PMU cpu_core on every Alder and Raptor Lake, even one with no E-cores. KVM
     * withholds it only where CPUID says that there are two types of core.
     */
    if (g_file_test(EVENT_SOURCES "/cpu_core", G_FILE_TEST_EXISTS))
        return !host_cpu().hybrid;
    return g_file_test(EVENT_SOURCES "/cpu", G_FILE_TEST_EXISTS);
}

struct cpu_info host_cpu(void)
{
    struct cpu_info cpu;

    cpuid_decode(&cpu, cpuid_execute);
    return cpu;
}
