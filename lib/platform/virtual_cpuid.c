/* Reads a table of CPUID's answers, and compares it with the real CPU's. */
#include "lib/platform/virtual_cpuid.h"

enum word {
    EAX,
    EBX,
    ECX,
    EDX
};

/* Those beyond SSE2 that an emulated CPU has, but RDTSCP, which hypervisors hide and run. Intel SDM
 * vol. 2A, CPUID. */
static const struct {
    uint32_t leaf;
    uint8_t subleaf, word, bit;
    const char *name;
} features[] = {
    { 7, 0, EBX, 5, "AVX2" },
    { 1, 0, ECX, 28, "AVX" },
    { 1, 0, ECX, 0, "SSE3" },
    { 1, 0, ECX, 1, "PCLMULQDQ" },
    { 1, 0, ECX, 9, "SSSE3" },
    { 1, 0, ECX, 12, "FMA" },
    { 1, 0, ECX, 13, "CMPXCHG16B" },
    { 1, 0, ECX, 19, "SSE4.1" },
    { 1, 0, ECX, 20, "SSE4.2" },
    { 1, 0, ECX, 22, "MOVBE" },
    { 1, 0, ECX, 23, "POPCNT" },
    { 1, 0, ECX, 25, "AES" },
    { 1, 0, ECX, 26, "XSAVE" },
    { 1, 0, ECX, 29, "F16C" },
    { 7, 0, EBX, 0, "FSGSBASE" },
    { 7, 0, EBX, 3, "BMI1" },
    { 7, 0, EBX, 8, "BMI2" },
    { 7, 0, EBX, 19, "ADX" },
    { 7, 0, EBX, 23, "CLFLUSHOPT" },
    { 7, 0, EBX, 24, "CLWB" },
    { 0xd, 1, EAX, 0, "XSAVEOPT" },
    { CPUID_EXTENDED + 1, 0, ECX, 5, "LZCNT" },
    { CPUID_EXTENDED + 1, 0, ECX, 6, "SSE4A" },
    { CPUID_EXTENDED + 1, 0, EDX, 31, "3DNow!" },
};

static struct {
    const struct virtual_cpuid_leaf *leaves;
    size_t count;
} table;

static struct cpuid_leaf read_table(uint32_t leaf, uint32_t subleaf)
{
    struct virtual_cpuid_leaf row = virtual_cpuid_find(table.leaves, table.count, leaf, subleaf);

    return (struct cpuid_leaf){ row.eax, row.ebx, row.ecx, row.edx };
}

void virtual_cpuid_decode(struct cpu_info *cpu, const struct virtual_cpuid_leaf *leaves,
                          size_t count)
{
    table.leaves = leaves;
    table.count = count;
    cpuid_decode(cpu, read_table);
}

const char *virtual_cpuid_lacking(const struct virtual_cpuid_leaf *leaves, size_t count,
                                  cpuid_reader *real)
{
    uint32_t lacking[4] = { 0 };

    for (size_t i = 0; count && i < ARRAY_LEN(features); i++) {
        uint32_t leaf = features[i].leaf;

        /* Each CPUID is a VM exit. */
        if (!i || leaf != features[i - 1].leaf) {
            struct cpuid_leaf has = cpuid_checked(real, leaf, features[i].subleaf);
            struct virtual_cpuid_leaf shown = { 0 };

            if (leaf <= virtual_cpuid_find(leaves, count, leaf & CPUID_EXTENDED, 0).eax)
                shown = virtual_cpuid_find(leaves, count, leaf, features[i].subleaf);
            lacking[EAX] = shown.eax & ~has.eax;
            lacking[EBX] = shown.ebx & ~has.ebx;
            lacking[ECX] = shown.ecx & ~has.ecx;
            lacking[EDX] = shown.edx & ~has.edx;
        }
        if (lacking[features[i].word] & BIT(features[i].bit))
            return features[i].name;
    }
    return NULL;
}
