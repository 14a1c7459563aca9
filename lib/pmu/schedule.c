/*
 * Shares events out among passes. If they do not all fit in one, the events of every pass are
 * pinned to their counters, and passes are filled one after another, most constrained event first.
 *
 * A unit is a group or a single event, and goes by the index of its first event.
 */
#include "lib/pmu/schedule_pass.h"

#define NONE     UINT16_MAX
#define PINS_MAX 2

/* A pass stops trying the units of one rank after this many misfits, so that time stays linear. */
#define MISFITS_MAX 16

/* How constrained a unit is, the most first. */
enum rank {
    RANK_ALONE,
    RANK_LARGEST_GROUP,
    RANK_EXTRA_MSR = 16,
    RANK_PAIR,
    RANK_SINGLE, /* plus the number of counters that it may use */
    RANK_COUNT = RANK_SINGLE + COUNTERS_MAX + 1
};

/* An event of every pass, with its need narrowed to one counter and one variant. */
struct pin {
    struct schedule_need need;
    uint16_t event;
    uint8_t variant;
};

struct pins {
    struct pin items[PINS_MAX];
    unsigned count;
};

struct node {
    uint16_t next_in_group, next_in_rank;
    bool is_unit;
    bool waits; /* it is a unit that needs a pass, and has none yet */
};

struct scheduler {
    const struct schedule_need *needs;
    struct schedule_slot *slots;
    unsigned count;
    struct pins pins, best_pins;
    unsigned best_clashes;
    struct schedule_pass pass;
    uint16_t first_in_rank[RANK_COUNT];
    struct node nodes[]; /* by event */
};

/* The first word for each event is left to schedule_separate_siblings(). */
size_t schedule_scratch_bytes(size_t count)
{
    return count * sizeof(uint64_t) + sizeof(struct scheduler) + count * sizeof(struct node);
}

static bool is_pinned(const struct scheduler *scheduler, unsigned event)
{
    for (unsigned i = 0; i < scheduler->pins.count; i++)
        if (scheduler->pins.items[i].event == event)
            return true;
    return false;
}

/* Starts a pass with only the pins in it. */
static void begin_pass(struct scheduler *scheduler)
{
    scheduler->pass.count = 0;
    for (unsigned i = 0; i < scheduler->pins.count; i++)
        schedule_pass_add(&scheduler->pass, &scheduler->pins.items[i].need);
}

/* An event of every pass is left out if it cannot stand beside the earlier one. */
static void find_pins(struct scheduler *scheduler)
{
    struct pins *pins = &scheduler->pins;

    for (unsigned event = 0; event < scheduler->count && pins->count < PINS_MAX; event++) {
        const struct schedule_need *need = &scheduler->needs[event];

        if (!need->every_pass)
            continue;
        begin_pass(scheduler);
        schedule_pass_add(&scheduler->pass, need);
        if (schedule_pass_solve(&scheduler->pass))
            pins->items[pins->count++] = (struct pin){ .need = *need, .event = event };
    }
}

/* Copies the solved pass, from its entry `first` on, into the slots of its events. */
static void fill_slots(struct scheduler *scheduler, unsigned first, unsigned number)
{
    const struct schedule_pass *pass = &scheduler->pass;

    for (unsigned i = first; i < pass->count; i++) {
        scheduler->slots[pass->needs[i] - scheduler->needs] = (struct schedule_slot){
            .pass = pass->needs[i]->every_pass ? SCHEDULE_EVERY_PASS : number,
            .counter = pass->counter[i],
            .variant = pass->variant[i],
        };
    }
}

static bool solve_one_pass(struct scheduler *scheduler)
{
    scheduler->pass.count = 0;
    for (unsigned event = 0; event < scheduler->count; event++) {
        const struct schedule_need *need = &scheduler->needs[event];

        if (need->allowed && (!need->every_pass || is_pinned(scheduler, event)))
            schedule_pass_add(&scheduler->pass, need);
    }
    return schedule_pass_solve(&scheduler->pass);
}

static void find_units(struct scheduler *scheduler)
{
    const struct schedule_need *needs = scheduler->needs;
    unsigned highest_group = 0;

    for (unsigned event = 0; event < scheduler->count; event++) {
        unsigned group = needs[event].group;

        scheduler->nodes[event] =
            (struct node){ .next_in_group = NONE, .is_unit = !needs[event].every_pass };
        if (needs[event].every_pass || !group)
            continue;
        if (group > highest_group) {
            highest_group = group;
            continue;
        }
        for (unsigned before = event; before-- > 0;) {
            if (needs[before].group == group && !needs[before].every_pass) {
                scheduler->nodes[before].next_in_group = event;
                scheduler->nodes[event].is_unit = false;
                break;
            }
        }
    }
}

/* Adds those events of the unit that can be placed to the pass, if they all fit. */
static bool add_unit(struct scheduler *scheduler, unsigned unit)
{
    unsigned count_before = scheduler->pass.count;

    for (unsigned event = unit; event != NONE; event = scheduler->nodes[event].next_in_group)
        if (scheduler->slots[event].verdict == SCHEDULE_PLACED)
            schedule_pass_add(&scheduler->pass, &scheduler->needs[event]);
    if (schedule_pass_solve(&scheduler->pass))
        return true;
    scheduler->pass.count = count_before;
    return false;
}

/* Sets the verdicts of the unit's events, as if it had a pass to itself. Returns how many fit. */
static unsigned judge_unit(struct scheduler *scheduler, unsigned unit)
{
    struct schedule_slot *slots = scheduler->slots;
    unsigned size = 0;

    for (unsigned event = unit; event != NONE; event = scheduler->nodes[event].next_in_group) {
        begin_pass(scheduler);
        schedule_pass_add(&scheduler->pass, &scheduler->needs[event]);

        bool fits = schedule_pass_solve(&scheduler->pass);

        slots[event].verdict = fits ? SCHEDULE_PLACED : SCHEDULE_NO_COUNTER;
        size += fits;
    }
    begin_pass(scheduler);
    if (size < 2 || add_unit(scheduler, unit))
        return size;
    for (unsigned event = unit; event != NONE; event = scheduler->nodes[event].next_in_group)
        if (slots[event].verdict == SCHEDULE_PLACED)
            slots[event].verdict = SCHEDULE_GROUP_TOO_LARGE;
    return 0;
}

/* Whether it loses no event that has a counter at all. */
static bool fits_whole(struct scheduler *scheduler, unsigned unit)
{
    begin_pass(scheduler);
    for (unsigned event = unit; event != NONE; event = scheduler->nodes[event].next_in_group)
        if (scheduler->needs[event].allowed)
            schedule_pass_add(&scheduler->pass, &scheduler->needs[event]);
    return schedule_pass_solve(&scheduler->pass);
}

/* Keeps the present pins as the best if fewer units clash with them than with any before. */
static void weigh_pins(struct scheduler *scheduler)
{
    unsigned clashes = 0;

    begin_pass(scheduler);
    if (!schedule_pass_solve(&scheduler->pass))
        return;
    for (unsigned event = 0; event < scheduler->count; event++)
        clashes += scheduler->nodes[event].is_unit && !fits_whole(scheduler, event);
    if (clashes < scheduler->best_clashes) {
        scheduler->best_clashes = clashes;
        scheduler->best_pins = scheduler->pins;
    }
}

/*
 * A pin may take the only counter that another event can use. So each place is tried, for the pins
 * from `index` on, until no event is left out. Fixed counters come first, and then the highest
 * general ones, on which the fewest events depend.
 */
static void try_pins(struct scheduler *scheduler, unsigned index)
{
    if (index == scheduler->pins.count) {
        weigh_pins(scheduler);
        return;
    }

    struct pin *pin = &scheduler->pins.items[index];
    const struct schedule_need *need = &scheduler->needs[pin->event];

    for (unsigned counter = COUNTERS_MAX; counter-- > 0 && scheduler->best_clashes;) {
        if (!(need->allowed & BIT(counter)))
            continue;
        for (pin->variant = 0; pin->variant < MAX(need->variant_count, 1); pin->variant++) {
            pin->need.allowed = BIT(counter);
            pin->need.extra_msr[0] = need->extra_msr[pin->variant];
            pin->need.variant_count = 1;
            try_pins(scheduler, index + 1);
        }
    }
}

static void place_pins(struct scheduler *scheduler)
{
    scheduler->best_clashes = UINT32_MAX;
    try_pins(scheduler, 0);
    scheduler->pins = scheduler->best_pins;
    for (unsigned i = 0; i < scheduler->pins.count; i++) {
        const struct pin *pin = &scheduler->pins.items[i];

        scheduler->slots[pin->event] = (struct schedule_slot){
            .pass = SCHEDULE_EVERY_PASS,
            .counter = __builtin_ctzll(pin->need.allowed),
            .variant = pin->variant,
        };
    }
}

static enum rank rank_of(const struct schedule_need *first, unsigned size)
{
    if (first->alone)
        return RANK_ALONE;
    if (size > 1)
        return RANK_EXTRA_MSR - MIN(size, RANK_EXTRA_MSR - RANK_LARGEST_GROUP);
    if (first->extra_msr[0])
        return RANK_EXTRA_MSR;
    if (first->pair)
        return RANK_PAIR;
    return RANK_SINGLE + bit_count(first->allowed);
}

/* Lists the units that need a pass by rank, each list in the order given. */
static void rank_units(struct scheduler *scheduler)
{
    for (enum rank rank = 0; rank < RANK_COUNT; rank++)
        scheduler->first_in_rank[rank] = NONE;
    for (unsigned event = scheduler->count; event-- > 0;) {
        struct node *node = &scheduler->nodes[event];
        unsigned size = node->is_unit ? judge_unit(scheduler, event) : 0;

        if (!size)
            continue;

        enum rank rank = rank_of(&scheduler->needs[event], size);

        node->waits = true;
        node->next_in_rank = scheduler->first_in_rank[rank];
        scheduler->first_in_rank[rank] = event;
    }
}

/* Moves the units that fit from a rank's list into the pass. */
static void add_rank(struct scheduler *scheduler, enum rank rank)
{
    uint16_t *place = &scheduler->first_in_rank[rank];

    for (unsigned misfits = 0; *place != NONE && misfits < MISFITS_MAX;) {
        struct node *node = &scheduler->nodes[*place];

        if (node->waits && !add_unit(scheduler, *place)) {
            misfits++;
            place = &node->next_in_rank;
        } else {
            node->waits = false;
            *place = node->next_in_rank;
        }
    }
}

/* A pass starts with the first unit that waits, so that passes come in the order given. */
static unsigned fill_passes(struct scheduler *scheduler)
{
    unsigned passes = 0;

    for (unsigned unit = 0; unit < scheduler->count; unit++) {
        if (!scheduler->nodes[unit].waits)
            continue;
        begin_pass(scheduler);
        add_unit(scheduler, unit);
        scheduler->nodes[unit].waits = false;
        for (enum rank rank = 0; rank < RANK_COUNT; rank++)
            add_rank(scheduler, rank);
        schedule_pass_solve(&scheduler->pass); /* again, since a misfit spoils the solution */
        fill_slots(scheduler, scheduler->pins.count, passes++);
    }
    return passes;
}

unsigned schedule_build(const struct schedule_need *needs, size_t count,
                        struct schedule_slot *slots, void *scratch)
{
    struct scheduler *scheduler = (void *)((uint64_t *)scratch + count);

    scheduler->needs = needs;
    scheduler->slots = slots;
    scheduler->count = count;
    scheduler->pins.count = 0;
    for (size_t event = 0; event < count; event++)
        slots[event] = (struct schedule_slot){ .verdict = SCHEDULE_NO_COUNTER };
    find_pins(scheduler);
    if (solve_one_pass(scheduler)) {
        fill_slots(scheduler, 0, 0);
        return scheduler->pass.count > 0;
    }
    find_units(scheduler);
    place_pins(scheduler);
    rank_units(scheduler);

    unsigned passes = fill_passes(scheduler);

    /* The pins need a pass even if nothing else has one. */
    return passes == 0 && scheduler->pins.count ? 1 : passes;
}
