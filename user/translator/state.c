/* Restores spilled registers, and turns the budget that was used into exact counts. */
#include "user/translator/state.h"

#include "user/translator/shadow_stack.h"
#include "user/translator/simulate.h"

static uint64_t budget_given;

void state_give_budget(uint64_t instructions)
{
    budget_given = FIELD_PREP(BUDGET_INSTRUCTIONS, instructions) | BUDGET_BRANCHES;
    context.spill_slots[R11] = context.registers[R11];
    context.registers[R11] = CONTROL->modelled ? simulate_open_trace(instructions) : budget_given;
}

static void count_used_budget(uint64_t budget)
{
    uint64_t used = budget_given - budget;
    uint64_t branches = FIELD_GET(BUDGET_BRANCHES, used);

    CONTROL->counts[TALLY_INSTRUCTIONS] += FIELD_GET(BUDGET_INSTRUCTIONS, used);
    CONTROL->counts[TALLY_BRANCHES] += branches;
    CONTROL->counts[TALLY_CONDITIONALS] += branches - context.unconditionals;
    context.unconditionals = 0;
}

/* `unrun` instructions at the end of the last block that was counted have not run. */
static void leave_cache(unsigned spilled, uint64_t rip, unsigned unrun)
{
    uint64_t budget = spilled & BIT(R11) ? context.registers[R11] : context.budget;

    for (; spilled; spilled &= spilled - 1) {
        enum x86_register reg = __builtin_ctz(spilled);

        context.registers[reg] = context.spill_slots[reg];
    }
    CONTROL->rip = rip;
    if (CONTROL->follows_calls)
        shadow_stack_read_trace();
    if (CONTROL->modelled)
        simulate_trace(budget, rip, unrun);
    else
        count_used_budget(budget);
}

void state_restore(unsigned spilled, uint64_t rip)
{
    leave_cache(spilled, rip, 0);
}

void state_subtract_from(const struct block *block, unsigned first)
{
    CONTROL->counts[TALLY_INSTRUCTIONS] -= block->count - first;
    for (enum tally tally = TALLY_BRANCHES; tally < TALLY_MODELLED; tally++)
        CONTROL->counts[tally] -= block->last_tallies >> tally & 1;
}

/* A block is counted whole in one place, and the point may lie on either side of that place. */
void state_translate(const struct block *block, const struct recovery_point *point)
{
    leave_cache(point->spilled, block->rip + point->rip_offset,
                point->counted ? block->count - point->index : 0);
    if (point->counted) {
        state_subtract_from(block, point->index);
        profile_subtract_from(block, point->index);
    } else {
        /* Only a block's last instruction can be a branch, and that has not run. */
        CONTROL->counts[TALLY_INSTRUCTIONS] += point->index;
        profile_add_first(block, point->index);
    }
}
