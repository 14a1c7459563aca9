/*
 * Last branch records: Intel's legacy and architectural kinds (SDM vol. 3B, "Last Branch Records")
 * and AMD's LbrExtV2. Only near branches in ring 3 are recorded, so the records stand still in the
 * kernel and need no freezing.
 */
#include "arch/x86_64/x86.h"

#define CAPABILITY_FORMAT BITS(5, 0)
#define DEBUGCTL_LBR      BIT(0)
#define SELECT_NO_RING_0  BIT(0)
#define SELECT_NO_FAR     BIT(8)
#define ARCH_ENABLE       BIT(0)
#define ARCH_RING_3       BIT(2)
#define ARCH_NEAR         BITS(21, 16)
#define AMD_ENABLE        BIT(6)
#define AMD_TO_VALID      BIT(63)
#define AMD_TO_RESERVED   BIT(61) /* set in an entry that erratum 1452 has spoilt */
#define MISPREDICTED      BIT(63) /* in the info register if there is one, and otherwise in from */
#define ADDRESS           BITS(47, 0)
#define KERNEL_ADDRESS    BIT(47)

#define LEAF_FEATURES       7
#define FEATURES_EDX_ARCH   BIT(19)
#define LEAF_ARCH           0x1c
#define ARCH_EAX_DEPTHS     BITS(3, 0) /* 8, 16, 24 and 32 */
#define ARCH_EBX_FILTERS    BITS(1, 0)
#define ARCH_ECX_MISPREDICT BIT(0)
#define ARCH_DEPTH_STEP     8
#define LEAF_AMD            0x80000022
#define AMD_EAX_RECORDS     BIT(1)
#define AMD_EBX_DEPTH       BITS(9, 4)

enum format {
    FORMAT_FLAGS = 3, /* the first that says which branches were mispredicted */
    FORMAT_INFO = 5,
    FORMAT_TIME,
    FORMAT_INFO_2,
};

#define LEGACY_DEPTH 16
#define ATOM_DEPTH   8

static const char no_records[] = "this CPU or VM keeps no branch records with a mispredict flag";

static const char *find_legacy(struct branch_recorder *recorder)
{
    uint64_t value = 0;

    arch_msr_read(MSR_IA32_PERF_CAPABILITIES, &value);

    unsigned format = FIELD_GET(CAPABILITY_FORMAT, value);
    bool is_atom = !arch_msr_read(MSR_LASTBRANCH_0_FROM_IP, &value);

    if (format < FORMAT_FLAGS || format > FORMAT_INFO_2)
        return no_records;

    /* CPUID gives no depth. Silvermont and Knights Landing have fewer than their format's. */
    *recorder = (struct branch_recorder){
        .kind = "legacy",
        .depth = format >= FORMAT_INFO                                          ? BRANCH_DEPTH_MAX
                 : arch_msr_read(MSR_LASTBRANCH_0_FROM_IP + ATOM_DEPTH, &value) ? LEGACY_DEPTH
                                                                                : ATOM_DEPTH,
        .stride = 1,
        .from_msr = is_atom ? MSR_ATOM_LASTBRANCH_0_FROM_IP : MSR_LASTBRANCH_0_FROM_IP,
        .to_msr = is_atom ? MSR_ATOM_LASTBRANCH_0_TO_IP : MSR_LASTBRANCH_0_TO_IP,
        .info_msr = format == FORMAT_INFO || format == FORMAT_INFO_2 ? MSR_LBR_INFO_0 : 0,
        .top_msr = MSR_LASTBRANCH_TOS,
        .select_msr = MSR_LBR_SELECT,
        .control_msr = MSR_IA32_DEBUGCTL,
        .control_bits = DEBUGCTL_LBR,
    };
    return NULL;
}

static const char *find_architectural(struct branch_recorder *recorder)
{
    struct cpuid_leaf leaf = cpuid_checked(arch_cpuid, LEAF_ARCH, 0);

    if (!(leaf.eax & ARCH_EAX_DEPTHS) || ~leaf.ebx & ARCH_EBX_FILTERS ||
        !(leaf.ecx & ARCH_ECX_MISPREDICT))
        return no_records;
    *recorder = (struct branch_recorder){
        .kind = "architectural",
        .depth = ARCH_DEPTH_STEP * (64 - __builtin_clzll(leaf.eax & ARCH_EAX_DEPTHS)),
        .stride = 1,
        .from_msr = MSR_IA32_LBR_0_FROM_IP,
        .to_msr = MSR_IA32_LBR_0_TO_IP,
        .info_msr = MSR_IA32_LBR_0_INFO,
        .control_msr = MSR_IA32_LBR_CTL,
        .control_bits = ARCH_ENABLE | ARCH_RING_3 | ARCH_NEAR,
    };
    return NULL;
}

static const char *find_amd(struct branch_recorder *recorder)
{
    struct cpuid_leaf leaf = cpuid_checked(arch_cpuid, LEAF_AMD, 0);

    *recorder = (struct branch_recorder){
        .kind = "amd",
        .depth = MIN(FIELD_GET(AMD_EBX_DEPTH, leaf.ebx), BRANCH_DEPTH_MAX),
        .stride = 2,
        .from_msr = MSR_AMD_LBR_FROM_IP0,
        .to_msr = MSR_AMD_LBR_FROM_IP0 + 1,
        .select_msr = MSR_AMD_LBR_SELECT,
        .control_msr = MSR_AMD_DBG_EXTN_CFG,
        .control_bits = AMD_ENABLE,
    };
    return leaf.eax & AMD_EAX_RECORDS && recorder->depth ? NULL : no_records;
}

/* Returns whether the register then holds what it should. */
static bool switch_records(const struct branch_recorder *recorder, bool on)
{
    uint64_t value, wanted = on ? recorder->control_bits : 0;

    return arch_msr_read(recorder->control_msr, &value) &&
           arch_msr_write(recorder->control_msr, (value & ~recorder->control_bits) | wanted) &&
           arch_msr_read(recorder->control_msr, &value) &&
           (value & recorder->control_bits) == wanted;
}

const char *arch_branches_open(struct branch_recorder *recorder, const struct cpu_info *cpu)
{
    const char *why = cpu->identity.vendor != CPU_VENDOR_INTEL ? find_amd(recorder)
                      : cpuid_checked(arch_cpuid, LEAF_FEATURES, 0).edx & FEATURES_EDX_ARCH
                          ? find_architectural(recorder)
                          : find_legacy(recorder);

    if (!why && !arch_branches_restart(recorder))
        why = "the CPU or hypervisor would not switch its branch records on";
    if (!why)
        arch_branches_stop(recorder);
    return why;
}

bool arch_branches_restart(const struct branch_recorder *recorder)
{
    bool fine = recorder->select_msr
                    ? arch_msr_write(recorder->select_msr, SELECT_NO_RING_0 | SELECT_NO_FAR)
                    : arch_msr_write(MSR_IA32_LBR_DEPTH, recorder->depth); /* which empties them */

    for (unsigned i = 0; recorder->select_msr && i < recorder->depth; i++)
        fine &= arch_msr_write(recorder->to_msr + i * recorder->stride, 0);
    return fine && switch_records(recorder, true);
}

/* Intel stops recording at a debug exception, and keeps what it has. */
void arch_branches_resume(const struct branch_recorder *recorder)
{
    switch_records(recorder, true);
}

void arch_branches_stop(const struct branch_recorder *recorder)
{
    switch_records(recorder, false);
}

size_t arch_branches_read(const struct branch_recorder *recorder, struct branch_record *records)
{
    uint64_t top = 0;
    size_t count = 0;

    if (recorder->top_msr)
        arch_msr_read(recorder->top_msr, &top);
    for (unsigned age = 0; age < recorder->depth; age++) {
        unsigned place =
            (recorder->top_msr ? (top - age) % recorder->depth : age) * recorder->stride;
        uint64_t from = 0, to = 0, flags = 0;

        arch_msr_read(recorder->to_msr + place, &to);
        if (!(to & ADDRESS) || (recorder->control_msr == MSR_AMD_DBG_EXTN_CFG &&
                                (to & (AMD_TO_VALID | AMD_TO_RESERVED)) != AMD_TO_VALID))
            continue;
        arch_msr_read(recorder->from_msr + place, &from);
        if (!recorder->info_msr || !arch_msr_read(recorder->info_msr + place, &flags))
            flags = from;
        if (!((from | to) & KERNEL_ADDRESS))
            records[count++] =
                (struct branch_record){ from & ADDRESS, to & ADDRESS, flags & MISPREDICTED };
    }
    return count;
}
