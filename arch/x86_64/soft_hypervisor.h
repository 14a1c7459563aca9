/* What the rest of arch/ needs of soft_hypervisor.c. */
#pragma once

#include "arch/x86_64/percpu.h"

/* If this trap was really a system call, makes the registers look like one and returns true. */
bool soft_hypervisor_recover_syscall(struct percpu *percpu);
