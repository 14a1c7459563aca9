/* Identity, features, topology and caches. Intel SDM vol. 2A, CPUID; AMD APM vol. 3, appendix E. */
#include "lib/platform/cpuid.h"

#include "lib/bytes.h"

#define LEAF_CACHES       0x4
#define LEAF_FEATURES     0x7
#define LEAF_TOPOLOGY     0xb
#define LEAF_XSAVE        0xd
#define LEAF_TSC          0x15
#define LEAF_HYBRID       0x1a
#define LEAF_EXT_FEATURES 0x80000001
#define LEAF_BRAND        0x80000002
#define BRAND_LEAVES      3
#define LEAF_AMD_L1       0x80000005
#define LEAF_AMD_L2_L3    0x80000006
#define LEAF_AMD_POWER    0x80000007
#define LEAF_AMD_CACHES   0x8000001d
#define LEAF_AMD_TOPOLOGY 0x8000001e
#define LEAF_AMD_FEATURES 0x80000021

#define SIGNATURE_STEPPING   BITS(3, 0)
#define SIGNATURE_MODEL      BITS(7, 4)
#define SIGNATURE_FAMILY     BITS(11, 8)
#define SIGNATURE_EXT_MODEL  BITS(19, 16)
#define SIGNATURE_EXT_FAMILY BITS(27, 20)

#define BASIC_EBX_CPUS          BITS(23, 16)
#define BASIC_EDX_HAS_CPUS      BIT(28)
#define BASIC_ECX_X2APIC        BIT(21)
#define BASIC_ECX_XSAVE         BIT(26)
#define BASIC_ECX_HYPERVISOR    BIT(31)
#define BASIC_EDX_MCE_AND_MCA   (BIT(7) | BIT(14))
#define FEATURES_EBX_FSGSBASE   BIT(0)
#define FEATURES_EBX_SMEP       BIT(7)
#define FEATURES_EBX_CLFLUSHOPT BIT(23)
#define FEATURES_EDX_RTM_OFF    BIT(11)
#define FEATURES_EDX_TSX_MSR    BIT(13)
#define FEATURES_EDX_HYBRID     BIT(15)
#define EXT_ECX_TOPOLOGY        BIT(22)
#define EXT_EDX_NX              BIT(20)
#define AMD_POWER_EDX_BOOST     BIT(9)
#define AMD_EAX_PREFETCH_MSR    BIT(13)
#define AMD_TOPOLOGY_EBX_OTHER  BITS(15, 8) /* threads on the core, less one */
#define HYBRID_EAX_CORE_TYPE    BITS(31, 24)
#define TOPOLOGY_EBX_CPUS       BITS(15, 0)
#define TOPOLOGY_EAX_SHIFT      BITS(4, 0)
#define TOPOLOGY_ECX_TYPE       BITS(15, 8)
#define TOPOLOGY_TYPE_THREAD    1

#define CACHE_EAX_TYPE       BITS(4, 0)
#define CACHE_EAX_LEVEL      BITS(7, 5)
#define CACHE_EBX_LINE       BITS(11, 0)
#define CACHE_EBX_PARTITIONS BITS(21, 12)
#define CACHE_EBX_WAYS       BITS(31, 22)
#define AMD_L1_KIB           BITS(31, 24)
#define AMD_L2_KIB           BITS(31, 16)
#define AMD_L3_HALF_MIB      BITS(31, 18)

enum {
    CACHE_DATA = 1,
    CACHE_INSTRUCTION,
    CACHE_UNIFIED
};

struct cpuid_leaf cpuid_checked(cpuid_reader *read, uint32_t leaf, uint32_t subleaf)
{
    return leaf <= read(leaf & CPUID_EXTENDED, 0).eax ? read(leaf, subleaf)
                                                      : (struct cpuid_leaf){ 0 };
}

uint32_t cpuid_xsave_bytes(cpuid_reader *read)
{
    return read(1, 0).ecx & BASIC_ECX_XSAVE ? read(LEAF_XSAVE, 0).ebx : 0;
}

static void decode_names(struct cpu_info *cpu, cpuid_reader *read)
{
    struct cpuid_leaf leaf = read(0, 0);
    char brand[sizeof(cpu->brand)] = "";
    const char *start = brand;

    bytes_copy(cpu->vendor, (uint32_t[]){ leaf.ebx, leaf.edx, leaf.ecx }, sizeof(cpu->vendor) - 1);
    for (size_t i = 0; i < BRAND_LEAVES; i++) {
        leaf = cpuid_checked(read, LEAF_BRAND + i, 0);
        bytes_copy(brand + i * sizeof(leaf), &leaf, sizeof(leaf));
    }
    while (*start == ' ')
        start++;

    size_t length = string_length(start);

    while (length && start[length - 1] == ' ')
        length--;
    bytes_copy(cpu->brand, start, length);
    if (read(1, 0).ecx & BASIC_ECX_HYPERVISOR) {
        leaf = read(LEAF_HYPERVISOR, 0);
        bytes_copy(cpu->hypervisor, (uint32_t[]){ leaf.ebx ? leaf.ebx : '?', leaf.ecx, leaf.edx },
                   sizeof(cpu->hypervisor) - 1);
    }
}

static struct cpu_identity decode_identity(const struct cpu_info *cpu, cpuid_reader *read)
{
    const char *vendor = cpu->vendor;
    uint32_t signature = read(1, 0).eax,
             hybrid = cpu->hybrid ? cpuid_checked(read, LEAF_HYBRID, 0).eax : 0;
    unsigned family = FIELD_GET(SIGNATURE_FAMILY, signature);

    return (struct cpu_identity){
        .vendor = string_equal(vendor, "GenuineIntel")   ? CPU_VENDOR_INTEL
                  : string_equal(vendor, "AuthenticAMD") ? CPU_VENDOR_AMD
                  : string_equal(vendor, "HygonGenuine") ? CPU_VENDOR_HYGON
                                                         : CPU_VENDOR_OTHER,
        .family = family + (family == 0xf ? FIELD_GET(SIGNATURE_EXT_FAMILY, signature) : 0),
        .model = FIELD_GET(SIGNATURE_MODEL, signature) |
                 (family >= 6 ? FIELD_GET(SIGNATURE_EXT_MODEL, signature) << 4 : 0),
        .stepping = FIELD_GET(SIGNATURE_STEPPING, signature),
        .core_type = FIELD_GET(HYBRID_EAX_CORE_TYPE, hybrid),
        .native_model = (uint8_t)hybrid,
    };
}

static void add_cache(struct cpu_info *cpu, unsigned level, unsigned type, uint64_t size_bytes)
{
    if (size_bytes)
        cpu->caches[cpu->cache_count++] = (struct cpu_cache){ level, type, size_bytes, 0 };
}

static void decode_caches(struct cpu_info *cpu, cpuid_reader *read, bool amd_topology)
{
    for (uint32_t i = 0; i < CACHES_MAX; i++) {
        struct cpuid_leaf leaf =
            cpuid_checked(read, amd_topology ? LEAF_AMD_CACHES : LEAF_CACHES, i);

        if (!FIELD_GET(CACHE_EAX_TYPE, leaf.eax))
            break;
        add_cache(cpu, FIELD_GET(CACHE_EAX_LEVEL, leaf.eax), FIELD_GET(CACHE_EAX_TYPE, leaf.eax),
                  (FIELD_GET(CACHE_EBX_WAYS, leaf.ebx) + 1) *
                      (FIELD_GET(CACHE_EBX_PARTITIONS, leaf.ebx) + 1) *
                      (FIELD_GET(CACHE_EBX_LINE, leaf.ebx) + 1) * (leaf.ecx + UINT64_C(1)));
        cpu->caches[i].ways = FIELD_GET(CACHE_EBX_WAYS, leaf.ebx) + 1;
    }
    if (cpu->cache_count)
        return;

    struct cpuid_leaf first = cpuid_checked(read, LEAF_AMD_L1, 0);
    struct cpuid_leaf outer = cpuid_checked(read, LEAF_AMD_L2_L3, 0);

    add_cache(cpu, 1, CACHE_DATA, FIELD_GET(AMD_L1_KIB, first.ecx) * KIB);
    add_cache(cpu, 1, CACHE_INSTRUCTION, FIELD_GET(AMD_L1_KIB, first.edx) * KIB);
    add_cache(cpu, 2, CACHE_UNIFIED, FIELD_GET(AMD_L2_KIB, outer.ecx) * KIB);
    add_cache(cpu, 3, CACHE_UNIFIED, FIELD_GET(AMD_L3_HALF_MIB, outer.edx) * MIB / 2);
}

static unsigned decode_thread_bits(cpuid_reader *read, bool amd_topology)
{
    struct cpuid_leaf leaf = cpuid_checked(read, LEAF_TOPOLOGY, 0);

    if (FIELD_GET(TOPOLOGY_ECX_TYPE, leaf.ecx) == TOPOLOGY_TYPE_THREAD)
        return FIELD_GET(TOPOLOGY_EAX_SHIFT, leaf.eax);
    return amd_topology && cpuid_checked(read, LEAF_AMD_TOPOLOGY, 0).ebx & AMD_TOPOLOGY_EBX_OTHER;
}

static unsigned decode_package_cpus(cpuid_reader *read, const struct cpuid_leaf *basic)
{
    unsigned count = FIELD_GET(TOPOLOGY_EBX_CPUS, cpuid_checked(read, LEAF_TOPOLOGY, 1).ebx);

    return count                             ? count
           : basic->edx & BASIC_EDX_HAS_CPUS ? FIELD_GET(BASIC_EBX_CPUS, basic->ebx)
                                             : 1;
}

void cpuid_decode(struct cpu_info *cpu, cpuid_reader *read)
{
    struct cpuid_leaf basic = read(1, 0), features = cpuid_checked(read, LEAF_FEATURES, 0);
    struct cpuid_leaf extended = cpuid_checked(read, LEAF_EXT_FEATURES, 0);
    struct cpuid_leaf tsc = cpuid_checked(read, LEAF_TSC, 0);

    *cpu = (struct cpu_info){
        .hybrid = features.edx & FEATURES_EDX_HYBRID,
        .nx = extended.edx & EXT_EDX_NX,
        .smep = features.ebx & FEATURES_EBX_SMEP,
        .fsgsbase = features.ebx & FEATURES_EBX_FSGSBASE,
        .clflushopt = features.ebx & FEATURES_EBX_CLFLUSHOPT,
        .x2apic = basic.ecx & BASIC_ECX_X2APIC,
        .machine_check = (basic.edx & BASIC_EDX_MCE_AND_MCA) == BASIC_EDX_MCE_AND_MCA,
        .tsx_force_abort =
            features.edx & FEATURES_EDX_TSX_MSR && !(features.edx & FEATURES_EDX_RTM_OFF),
        .boost = cpuid_checked(read, LEAF_AMD_POWER, 0).edx & AMD_POWER_EDX_BOOST,
        .prefetch_switch = cpuid_checked(read, LEAF_AMD_FEATURES, 0).eax & AMD_EAX_PREFETCH_MSR,
        .hwcap = basic.edx,
        .xsave_states = basic.ecx & BASIC_ECX_XSAVE ? cpuid_checked(read, LEAF_XSAVE, 0).eax : 0,
        .xsave_bytes = cpuid_xsave_bytes(read),
        /* The crystal's rate, times a ratio. */
        .tsc_hz = tsc.eax ? (uint64_t)tsc.ecx * tsc.ebx / tsc.eax : 0,
        .package_cpus = decode_package_cpus(read, &basic),
        .thread_bits = decode_thread_bits(read, extended.ecx & EXT_ECX_TOPOLOGY),
    };
    decode_names(cpu, read);
    cpu->identity = decode_identity(cpu, read);
    decode_caches(cpu, read, extended.ecx & EXT_ECX_TOPOLOGY);
}
