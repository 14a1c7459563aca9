/* The emulated CPUID, against values from dumps of the real parts. */
#include <string.h>

#include "emu/catalog.h"
#include "emu/identity.h"
#include "tests/unit/emu.h"

/* An emulator with 0xD basic leaves, which answers any other with all ones. */
static struct cpuid plain(void *context, uint32_t leaf, uint32_t subleaf)
{
    (void)context, (void)subleaf;
    if (leaf == 0 || leaf == 0x80000000)
        return (struct cpuid){ .eax = leaf ? 0x8000001E : 0xD };
    if (leaf <= 0xD || (leaf > 0x80000000 && leaf <= 0x8000001E))
        return (struct cpuid){ .ecx = leaf == 1 ? BIT(21) | BIT(28) : 0 };
    return (struct cpuid){ UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX };
}

static struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
    return identity_cpuid(&core->msrs, plain, NULL, leaf, subleaf);
}

TEST(pmu_leaves_match_the_dumps)
{
    static const struct {
        const char *cpu;
        unsigned vcpu;
        uint32_t leaf, subleaf;
        struct cpuid expected;
    } cases[] = {
        { "core2", 0, 0xA, 0, { 0x07280202, 0, 0, 0x503 } },
        { "core2", 0, 0x23, 0, { 0x07280202, 0, 0, 0x503 } },
        { "nehalem", 0, 0xA, 0, { 0x07300403, 0x44, 0, 0x603 } },
        { "ivybridge", 0, 0xA, 0, { 0x07300803, 0, 0, 0x603 } },
        { "ivybridge,threads=2", 0, 0xA, 0, { 0x07300403, 0, 0, 0x603 } },
        { "skylake", 0, 0xA, 0, { 0x07300404, 0, 0, 0x603 } },
        { "skylake", 0, 0x15, 0, { 0 } },
        { "icelake", 0, 0xA, 0, { 0x08300805, 0, 0xF, 0x8604 } },
        { "alderlake", 0, 0xA, 0, { 0x07300605, 0, 0x7, 0x8603 } },
        { "alderlake", 0, 0x1A, 0, { 0x40000001, 0, 0, 0 } },
        { "alderlake", 1, 0x1A, 0, { 0x20000001, 0, 0, 0 } },
        { "lunarlake", 1, 0xA, 0, { 0x0D300806, 0x280, 0x7, 0x8603 } },
        { "lunarlake", 0, 0x7, 1, { 0x100, 0, 0, 0 } },
        { "lunarlake", 0, 0x23, 1, { 0x3FF, 0xF, 0, 0 } },
        { "lunarlake", 1, 0x23, 1, { 0xFF, 0x77, 0, 0 } },
        { "lunarlake", 1, 0x23, 3, { 0x1F7F, 0, 0, 0 } },
        { "k10", 0, 0x0, 0, { 5, 0x68747541, 0x444D4163, 0x69746E65 } },
        { "k10", 0, 0x80000001, 0, { 0x100F42, 0, 0, 0 } },
        { "zen2", 0, 0x80000001, 0, { 0x870F10, 0, 0xC00000, 0 } },
        { "zen2", 0, 0x80000022, 0, { 0 } },
        { "zen4", 0, 0x80000022, 0, { 3, 0x84106, 0, 0 } },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        boot(cases[i].cpu);
        core = &cores[cases[i].vcpu];

        struct cpuid leaf = cpuid(cases[i].leaf, cases[i].subleaf);

        assert_memory_equal(&leaf, &cases[i].expected, sizeof leaf);
    }
}

TEST(features_stay_the_emulators_but_for_x2apic_pdcm_and_hypervisor)
{
    boot("skylake");
    assert_int_equal(cpuid(1, 0).eax, 0x506E3);
    assert_int_equal(cpuid(1, 0).ecx, BIT(15) | BIT(28) | BIT(31));
    boot("zen2,x2apic=1");
    assert_int_equal(cpuid(1, 0).ecx, BIT(21) | BIT(28) | BIT(31));
}

TEST(misc_enable_caps_the_leaves_and_hides_turbo)
{
    boot("skylake");
    assert_int_equal(cpuid(6, 0).eax, BIT(1));
    wrmsr(0x1A0, BIT(38));
    assert_int_equal(cpuid(6, 0).eax, 0);
    wrmsr(0x1A0, BIT(22));
    assert_int_equal(cpuid(0, 0).eax, 2);
}

static unsigned cache_kib(struct cpuid leaf)
{
    return ((leaf.ebx >> 22) + 1) * ((leaf.ebx & 0xFFF) + 1) * (leaf.ecx + 1) / 1024;
}

TEST(cache_leaves_give_the_modelled_sizes)
{
    boot("icelake");
    assert_int_equal(cache_kib(cpuid(4, 0)), 48);
    assert_int_equal(cache_kib(cpuid(4, 2)), 512);
    assert_int_equal(cache_kib(cpuid(4, 3)), 8192);
    boot("zen4");
    assert_int_equal(cache_kib(cpuid(0x8000001D, 3)), 32768);
    boot("k10");
    assert_int_equal(cpuid(0x80000005, 0).ecx, 0x40020040);
    assert_int_equal(cpuid(0x80000006, 0).ecx, 0x02008040);
    assert_int_equal(cpuid(0x80000006, 0).edx, 0x0030B040);
}

static unsigned listings(uint32_t code, uint32_t fidelity)
{
    unsigned count = 0;

    for (unsigned i = 0; i < cpuid(0x40000101, 0).edx; i++)
        count += cpuid(0x40000102, i).eax == code && cpuid(0x40000102, i).ebx == fidelity;
    return count;
}

TEST(every_cpu_of_the_catalog_names_itself_and_lists_each_event_once)
{
    for (size_t i = 0; i < 2 * catalog_cpu_count; i++) {
        boot(catalog_cpus[i / 2].name);
        core = &cores[i % 2];

        struct cpuid signature = cpuid(0x40000100, 0), name = cpuid(0x40000103, 0);
        bool amd = cpuid(0, 0).ebx == 0x68747541;

        assert_memory_equal(&signature, "\x03\x01\x00\x40RingsidePMU", sizeof signature);
        assert_string_equal((char *)&name, catalog_cpus[i / 2].name);
        assert_int_equal(part_is_hybrid(config.part), catalog_cpus[i / 2].hybrid);
        assert_int_equal(cpuid(0x40000101, 0).ebx, amd ? 0 : 0x1);
        assert_int_equal(cpuid(0x40000101, 0).ecx, amd ? 0 : 0x6);
        assert_int_equal(listings(0xC0, 1), 1);
        assert_int_equal(listings(amd ? 0xC2 : 0xC4, 1), 1);
        assert_int_equal(listings(amd ? 0x76 : 0x3C, 2), 1);
        for (unsigned n = 0; n < cpuid(0x40000101, 0).edx; n++)
            assert_int_equal(listings(cpuid(0x40000102, n).eax, cpuid(0x40000102, n).ebx), 1);
        for (unsigned level = 0; level < core->rings[0].caches.level_count; level++)
            assert_int_equal(bit_count(core->rings[0].caches.levels[level].sets), 1);
    }
}
