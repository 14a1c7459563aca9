/* Virtual CPUID: the leaves that a translated program gets in place of the real ones. */
#pragma once

#include "abi/translation.h"
#include "lib/platform/cpuid.h"

/* Only one thread may be in here at a time. */
void virtual_cpuid_decode(struct cpu_info *cpu, const struct virtual_cpuid_leaf *leaves,
                          size_t count);

/* The name of instructions that it promises and that the real CPU cannot run, or NULL. */
const char *virtual_cpuid_lacking(const struct virtual_cpuid_leaf *leaves, size_t count,
                                  cpuid_reader *real);
