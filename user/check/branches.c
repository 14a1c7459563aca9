/* Checks that the last branch records hold the branches that were taken, in order. */
#include "user/check/check.h"

#define JUMPS      40
#define JUMP_BYTES 8

/*
 * A row of jumps, each to the next, and then with no other branch the request that reads them. Sets
 * `end` to where the last one lands.
 */
static uint64_t jump_and_read(uint64_t *end)
{
    uint64_t count = PASSTHROUGH_SYSCALL;

    __asm__ volatile(
        ".balign %c3; .rept %c4; jmp 1f; .balign %c3; 1:\n.endr; lea 1b(%%rip), %1; syscall"
        : "+a"(count), "=&r"(*end)
        : "D"(PASSTHROUGH_READ_BRANCHES), "i"(JUMP_BYTES), "i"(JUMPS)
        : "rcx", "r11", "memory");
    return count;
}

void check_branch_records(const struct rig *rig, struct finding *finding)
{
    uint64_t depth = rig_ask(PASSTHROUGH_RECORD_BRANCHES, 0, 0), end, right = 0;

    if (!depth) {
        finding_conclude(finding, STATUS_ABSENT,
                         "this CPU or VM keeps no branch records with a mispredict flag");
        return;
    }

    uint64_t count = jump_and_read(&end);

    for (uint64_t age = 0; age < count; age++)
        right += PASSTHROUGH->branches[age].to_vaddr == end - age * JUMP_BYTES &&
                 PASSTHROUGH->branches[age].from_vaddr == end - (age + 1) * JUMP_BYTES;
    format_append(&finding->expected, "%lu branches", depth);
    format_append(&finding->observed, "%lu right of %lu", right, count);
    if (!count && rig->cpu.hypervisor[0] && !rig->emulated)
        finding_conclude(finding, STATUS_SKIPPED, "they are empty, as while a host uses them");
    else if (count && right == count && count < depth && !rig->intel)
        finding_conclude(finding, STATUS_ERRATUM,
                         "the rest are marked as from a wrong path, or as spoilt by erratum 1452, "
                         "and are left out");
    else if (right != depth)
        finding_conclude(finding, STATUS_FAIL, "the records are not the last branches, in order");
}
