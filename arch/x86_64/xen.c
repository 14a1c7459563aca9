/* The one hypercall that the kernel makes. Xen's public/xen.h and public/memory.h. */
#include "arch/x86_64/x86.h"
#include "lib/bytes.h"

#define HYPERVISOR_MEMORY_OP 12
#define XENMEM_MEMORY_MAP    9

struct xen_memory_map {
    uint32_t entry_count; /* the room, and then the number given */
    void *entries;
};

size_t arch_xen_memory_map(const struct cpu_info *cpu, void *entries, size_t count_max)
{
    struct xen_memory_map map = { count_max, entries };
    uint64_t result = HYPERVISOR_MEMORY_OP, command = XENMEM_MEMORY_MAP;
    void *argument = &map;

    if (!string_equal(cpu->hypervisor, "XenVMMXenVMM"))
        return 0;

    /* Xen may overwrite the registers of the arguments. */
    if (string_equal(cpu->vendor, "AuthenticAMD") || string_equal(cpu->vendor, "HygonGenuine"))
        __asm__ volatile("vmmcall" : "+a"(result), "+D"(command), "+S"(argument) : : "memory");
    else
        __asm__ volatile("vmcall" : "+a"(result), "+D"(command), "+S"(argument) : : "memory");
    return result ? 0 : MIN(map.entry_count, count_max);
}
