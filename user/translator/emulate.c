/* Each works on the program's registers in `context`. */
#include "user/translator/emulate.h"

#include "lib/bytes.h"
#include "lib/platform/cpuid.h"
#include "user/translator/simulate.h"
#include "user/translator/valgrind.h"

#define FLAGS_RARE 0x244100 /* TF, NT, AC and ID, which switch.asm does not load */

static void set_edx_eax(uint64_t value)
{
    context.registers[RAX] = (uint32_t)value;
    context.registers[RDX] = value >> 32;
}

static void emulate_cpuid(void)
{
    uint64_t *registers = context.registers;
    struct virtual_cpuid_leaf shown =
        virtual_cpuid_find(CONTROL->leaves, CONTROL->leaf_count, registers[RAX], registers[RCX]);
    struct cpuid_leaf leaf = CONTROL->leaf_count
                                 ? (struct cpuid_leaf){ shown.eax, shown.ebx, shown.ecx, shown.edx }
                                 : cpuid_execute(registers[RAX], registers[RCX]);

    registers[RAX] = leaf.eax;
    registers[RBX] = leaf.ebx;
    registers[RCX] = leaf.ecx;
    registers[RDX] = leaf.edx;
}

static bool emulate_popf(void)
{
    uint64_t flags = bytes_number((const void *)context.registers[RSP], sizeof(flags));
    const uint64_t common = FLAGS_OF_LAHF | FLAG_OVERFLOW | FLAG_DIRECTION;

    if (CONTROL->steps_all || (flags ^ context.flags) & FLAGS_RARE)
        return false;
    context.flags = (context.flags & ~common) | (flags & common);
    context.registers[RSP] += sizeof(flags);
    return true;
}

static bool emulate_xgetbv(void)
{
    if ((uint32_t)context.registers[RCX] != 0 || !CONTROL->xsave_states)
        return false;
    set_edx_eax(CONTROL->xsave_states);
    return true;
}

static bool emulate_rdpmc(void)
{
    uint32_t index = context.registers[RCX];

    if (index >= TALLY_COUNT || (index == TALLY_CONDITIONALS && !CONTROL->counts_conditionals) ||
        (index >= TALLY_MODELLED && !CONTROL->modelled))
        return false;
    set_edx_eax(simulate_count(index) - (index == TALLY_INSTRUCTIONS));
    return true;
}

/* Gives the time at which the instruction started. */
static void emulate_rdtsc(void)
{
    CONTROL->tsc_vaddr = CONTROL->rip;
    set_edx_eax(CONTROL->clock_offset_ns + simulate_count(CONTROL->clock_tally) -
                (CONTROL->clock_tally == TALLY_INSTRUCTIONS));
}

bool emulate(enum x86_flow flow)
{
    if (flow == FLOW_CLIENT_REQUEST) {
        valgrind_answer();
        return true;
    }
    switch (flow) {
    case X86_FLOW_CPUID:
        emulate_cpuid();
        return true;
    case X86_FLOW_RDTSC:
        emulate_rdtsc();
        return true;
    case X86_FLOW_RDTSCP:
        emulate_rdtsc();
        context.registers[RCX] = 0; /* the CPU's number */
        return true;
    case X86_FLOW_XGETBV:
        return emulate_xgetbv();
    case X86_FLOW_RDPMC:
        return emulate_rdpmc();
    case X86_FLOW_POPF:
        return emulate_popf();
    default:
        return false;
    }
}
