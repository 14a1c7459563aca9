/* What rules KVM or its counters out, as far as is known without booting it. */
#pragma once

#include "lib/platform/cpuid.h"

/* Why KVM cannot be used, or NULL if it is worth a boot. */
const char *host_kvm_obstacle(void);

/* Whether the host's Linux has a core PMU, without which KVM has none to offer. */
bool host_has_pmu(void);

struct cpu_info host_cpu(void);
