/* Checks that an overflow freezes the counters, which cycle-by-cycle measurement relies on. */
#include "user/check/check.h"

#define AFTER_INSTRUCTIONS 10000
#define LATE_INSTRUCTIONS  1000
#define TURNS              1000000

void check_freeze(const struct rig *rig, struct finding *finding)
{
    uint64_t others = rig->countable & ~BIT(rig->gauge);
    unsigned witness = others ? (unsigned)__builtin_ctzll(others) : rig->gauge;

    rig_start(BIT(rig->gauge) | BIT(witness), USER_INSTRUCTIONS);
    if (!rig_ask(PASSTHROUGH_ALLOW_FREEZE, rig->gauge, 0)) {
        finding_conclude(finding, STATUS_ABSENT, "this CPU or VM cannot freeze its counters");
        return;
    }
    request_make(RDPMC_HOLD, 0);
    request_make(RDPMC_FREEZE, AFTER_INSTRUCTIONS);
    loop_plain(TURNS);

    uint64_t count = rig_read(rig, witness) + (others ? 0 : AFTER_INSTRUCTIONS);

    request_make(RDPMC_THAW, 0);
    finding_compare(finding, witness,
                    (struct range){ rig_tolerate(rig, AFTER_INSTRUCTIONS).low,
                                    AFTER_INSTRUCTIONS + LATE_INSTRUCTIONS },
                    count);
    finding_settle(finding, "the counters run on after an overflow that should freeze them");
}
