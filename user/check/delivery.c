/* Checks how one overflow is delivered through the local APIC's performance entry. */
#include "user/check/check.h"

static uint64_t overflow_once(const struct rig *rig, unsigned counter, uint32_t lvt)
{
    rig_start(BIT(counter), USER_INSTRUCTIONS | SELECT_INTERRUPT);
    return rig_overflow(rig, counter, lvt);
}

void check_nmi(const struct rig *rig, struct finding *finding)
{
    FOR_EACH_COUNTER (counter, rig->countable)
        finding_compare(finding, counter, range_only(1), overflow_once(rig, counter, LVT_NMI));
    finding_settle(finding, "an overflow does not raise exactly one NMI, which samplers rely on");
}

void check_vector(const struct rig *rig, struct finding *finding)
{
    finding_compare(finding, rig->gauge, range_only(1),
                    overflow_once(rig, rig->gauge, PASSTHROUGH_VECTOR));
    finding_settle(finding, "an overflow does not raise its vector exactly once");
}

void check_lvt_mask(const struct rig *rig, struct finding *finding)
{
    uint64_t nmis = overflow_once(rig, rig->gauge, LVT_MASKED | LVT_NMI);
    uint64_t vectors = overflow_once(rig, rig->gauge, LVT_MASKED | PASSTHROUGH_VECTOR);

    if (!nmis && !vectors && rig_read(rig, rig->gauge) > INT32_MAX) {
        finding_conclude(finding, STATUS_SKIPPED, "the counter did not overflow");
        return;
    }
    finding_compare(finding, rig->gauge, range_only(0), nmis + vectors);
    finding_settle(finding, "interrupts come through an entry that is masked");
}

void check_auto_mask(const struct rig *rig, struct finding *finding)
{
    if (!overflow_once(rig, rig->gauge, LVT_NMI)) {
        finding_conclude(finding, STATUS_SKIPPED, "no NMI arrives");
        return;
    }

    bool masked = rig_ask(PASSTHROUGH_READ_LVT, 0, 0) & LVT_MASKED;

    format_append(&finding->expected, "%s", rig->intel ? "masked" : "unmasked");
    format_append(&finding->observed, "%s", masked ? "masked" : "unmasked");
    if (masked != rig->intel)
        finding_conclude(finding, STATUS_FAIL, "%s",
                         masked ? "AMD's handlers do not unmask the entry, so they get one sample"
                                : "a second overflow can interrupt the handler of the first");
}
