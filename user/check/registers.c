/* Checks the registers: widths, wrap, the forms of write, global control and reserved bits. */
#include "lib/platform/msr.h"
#include "user/check/check.h"

/* Intel SDM vol. 4. */
#define OLD_ADDRESS_COUNTERS  BITS(7, 0) /* later ones may have only version 6's addresses */
#define CAPABILITY_FULL_WIDTH BIT(13)
#define LEAF_FEATURES         1
#define FEATURES_ECX_PDCM     BIT(15)

/* The slots counter must be written together with PERF_METRICS, so it and those after are not. */
#define PLAIN_COUNTERS (BIT(COUNTER_FIXED_BASE + 3) - 1)

#define LOOP_TURNS      10000
#define WRAP_EVENTS     1024
#define NEGATIVE_32     UINT64_C(0x89abcdef)
#define POSITIVE_32     UINT64_C(0x76543210)
#define WIDE_PATTERN    UINT64_C(0x5a5a5a5a89abcdef) /* sign extension would spoil it */
#define NO_SUCH_FIELD   BIT(63)
#define NO_SUCH_COUNTER BIT(31)

static uint64_t write_and_read(const struct rig *rig, unsigned counter, uint32_t address,
                               uint64_t value)
{
    rig_write_msr(address, value);
    return rig_read(rig, counter);
}

void check_width(const struct rig *rig, struct finding *finding)
{
    finding->in_hex = true;
    rig_start(0, 0);
    FOR_EACH_COUNTER (counter, rig->moving & PLAIN_COUNTERS) {
        rig_write(rig, counter, -1);
        finding_compare(finding, counter, range_only(rig_mask(rig, counter)),
                        rig_read(rig, counter));
    }
    finding_settle(finding, "writing -1 does not give the stated width in ones, so a count that "
                            "passes zero will be misread");
}

void check_wrap(const struct rig *rig, struct finding *finding)
{
    const uint64_t instructions = LOOP_TURNS * PLAIN_INSTRUCTIONS;

    FOR_EACH_COUNTER (counter, rig->countable) {
        rig_start(BIT(counter), USER_INSTRUCTIONS);
        rig_write(rig, counter, -WRAP_EVENTS);
        loop_plain(LOOP_TURNS);
        finding_compare(finding, counter, (struct range){ instructions / 2, instructions * 2 },
                        rig_read(rig, counter));
    }
    finding_settle(finding, "a counter that was set just below zero did not count on through it");
}

void check_sign_extension(const struct rig *rig, struct finding *finding)
{
    uint64_t counters = rig->intel ? rig->moving & OLD_ADDRESS_COUNTERS : 0;

    finding->in_hex = true;
    rig_start(0, 0);
    FOR_EACH_COUNTER (counter, counters) {
        uint64_t extended = (NEGATIVE_32 | BITS(63, 32)) & rig_mask(rig, counter);

        if (finding_compare(finding, counter, range_only(extended),
                            write_and_read(rig, counter, MSR_IA32_PMC0 + counter, NEGATIVE_32))) {
            uint64_t held = write_and_read(rig, counter, MSR_IA32_PMC0 + counter, POSITIVE_32);

            if (held != POSITIVE_32)
                finding_compare(finding, counter, range_only(POSITIVE_32), held);
        }
    }
    finding_settle(finding, "bit 31 was not copied upwards, so sampling periods cannot be armed");
    if (!counters)
        finding_conclude(finding, rig->intel ? STATUS_SKIPPED : STATUS_ABSENT, "%s",
                         rig->intel ? "no general counter counts" : "AMD writes counters whole");
}

static bool has_full_width_aliases(void)
{
    uint64_t capabilities = cpuid_execute(LEAF_FEATURES, 0).ecx & FEATURES_ECX_PDCM
                                ? rig_read_msr(MSR_IA32_PERF_CAPABILITIES)
                                : 0;

    return capabilities != MSR_UNREADABLE && capabilities & CAPABILITY_FULL_WIDTH;
}

void check_full_width(const struct rig *rig, struct finding *finding)
{
    finding->in_hex = true;
    rig_start(0, 0);
    FOR_EACH_COUNTER (counter, rig->moving & PLAIN_COUNTERS) {
        uint32_t address = rig_count_msr(rig, counter);
        uint64_t value = WIDE_PATTERN & rig_mask(rig, counter);

        if (address == MSR_IA32_PMC0 + counter && !has_full_width_aliases())
            continue;
        if (address == MSR_IA32_PMC0 + counter)
            address = MSR_IA32_A_PMC0 + counter;
        finding_compare(finding, counter, range_only(value),
                        write_and_read(rig, counter, address, value));
    }
    finding_settle(finding, "the write lost bits, so a count cannot be saved and restored");
    if (!finding->tried)
        finding_conclude(finding, STATUS_ABSENT, "this PMU takes only 32-bit writes");
}

static bool has_global_registers(const struct rig *rig, struct finding *finding)
{
    if (!rig->control_msr)
        finding_conclude(finding, STATUS_ABSENT, "this PMU has no global registers");
    return rig->control_msr;
}

void check_global_control(const struct rig *rig, struct finding *finding)
{
    if (!has_global_registers(rig, finding))
        return;
    FOR_EACH_COUNTER (counter, rig->moving) {
        rig_start(BIT(counter), USER_INSTRUCTIONS);
        rig_write_msr(rig->control_msr, rig_read_msr(rig->control_msr) & ~BIT(counter));
        finding_compare(finding, counter, range_only(0),
                        rig_count(rig, counter, loop_plain, LOOP_TURNS));
    }
    finding_settle(finding, "a counter went on counting with its bit in global control clear");
}

void check_global_status(const struct rig *rig, struct finding *finding)
{
    uint64_t set = 0, stuck = 0;

    if (!has_global_registers(rig, finding))
        return;
    FOR_EACH_COUNTER (counter, rig->countable) {
        rig_start(BIT(counter), USER_INSTRUCTIONS | SELECT_INTERRUPT);
        rig_overflow(rig, counter, LVT_NMI);
        if ((rig_read_msr(rig->status_msr) & rig->core.present) == BIT(counter))
            set |= BIT(counter);
        rig_write_msr(rig->status_clear_msr, BIT(counter));
        stuck |= rig_read_msr(rig->status_msr) & BIT(counter);
    }
    format_append(&finding->expected, "%s", finding_name_counters(rig->countable));
    format_append(&finding->observed, "%s",
                  set & ~stuck ? finding_name_counters(set & ~stuck) : "none");
    if (set != rig->countable)
        finding_conclude(finding, STATUS_FAIL,
                         "%s: an overflow did not set that status bit and no other, so a handler "
                         "cannot tell which counter it was",
                         finding_name_counters(rig->countable & ~set));
    if (stuck)
        finding_conclude(finding, STATUS_FAIL, "%s: the status bit could not be cleared",
                         finding_name_counters(stuck));
}

/* Firmware's counters may have bits in the register, so they are kept. */
static bool refuses(uint32_t address, uint64_t kept, uint64_t bit)
{
    bool refused = !rig_write_msr(address, kept | bit);

    if (!refused)
        rig_write_msr(address, kept);
    return refused;
}

void check_reserved_bits(const struct rig *rig, struct finding *finding)
{
    unsigned tried = 0, refused = 0;

    rig_start(0, 0);
    if (rig->intel && BIT(rig->gauge) & OLD_ADDRESS_COUNTERS) {
        refused += refuses(MSR_IA32_PERFEVTSEL0 + rig->gauge, 0, NO_SUCH_FIELD);
        tried++;
    }
    if (rig->intel && rig->control_msr) {
        refused +=
            refuses(MSR_IA32_FIXED_CTR_CTRL, rig_read_msr(MSR_IA32_FIXED_CTR_CTRL), NO_SUCH_FIELD);
        refused += refuses(rig->control_msr, rig_read_msr(rig->control_msr), NO_SUCH_COUNTER);
        refused += refuses(rig->status_clear_msr, 0, NO_SUCH_COUNTER);
        tried += 3;
    }
    if (!tried) {
        finding_conclude(finding, STATUS_ABSENT, "only Intel's PMU is known to refuse them");
        return;
    }
    format_append(&finding->expected, "%u faults", tried);
    format_append(&finding->observed, "%u faults", refused);

    /* A hypervisor may pass on what its CPU does, but no CPU is known to take them all. */
    if (!refused && rig->cpu.hypervisor[0])
        finding_conclude(
            finding, STATUS_FAIL,
            "reserved bits are accepted, so probing finds features that are not there");
    else if (refused != tried)
        finding_conclude(finding, STATUS_ERRATUM,
                         "a reserved bit is tolerated, as on some real parts; no count suffers");
}
