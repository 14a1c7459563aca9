/* Arms overflows and the timer for the nearest deadline, and sorts out what arrives. */
#include "kernel/count/deadline.h"

/* No counter gains more than this in a TSC tick, which bounds how soon it can wrap. */
#define EVENTS_PER_TICK_MAX 16

#define NS_PER_MS        1000000
#define LOST_NMI_POLL_US 50000    /* so that a thread whose overflow is lost still gives way */
#define MSR_POLL_US      10000000 /* energy goes half way round in 32,768 J at the least */
#define NO_NMI_POLL_US   1000

static void set_timer(struct deadline *deadline)
{
    uint64_t ticks = deadline->limit_tsc - MIN(arch_tsc(), deadline->limit_tsc - 1);

    if (!deadline->work_alarm && deadline->until != NEVER)
        ticks = MIN(
            ticks,
            arch_ticks_of_us((deadline->until - MIN(deadline->work, deadline->until)) / 1000 + 1));
    deadline->timer_until = deadline->until;
    arch_timer_set(MIN(ticks, deadline->tick_ticks));
}

void deadline_start(struct deadline *deadline, uint64_t limit_ticks, uint64_t poll_ticks)
{
    const struct meter *meter = deadline->meter;

    deadline->until = NEVER;
    deadline->limit_tsc = arch_tsc() + limit_ticks;
    deadline->tick_ticks = poll_ticks ? poll_ticks : NEVER;
    for (size_t i = 0; i < meter->counter_count; i++)
        deadline->tick_ticks =
            MIN(deadline->tick_ticks, meter->slots[i].mask / EVENTS_PER_TICK_MAX);
    if (meter->msr_count)
        deadline->tick_ticks = MIN(deadline->tick_ticks, arch_ticks_of_us(MSR_POLL_US));
    if (deadline->sampler && deadline->sampler->suits_nmi)
        arch_user_on_nmi(sampler_take_in_nmi, deadline->sampler);
    set_timer(deadline);
}

bool deadline_tick(struct deadline *deadline, uint64_t excused_ticks)
{
    deadline->limit_tsc += excused_ticks - deadline->excused_ticks;
    deadline->excused_ticks = excused_ticks;
    meter_update(deadline->meter);
    set_timer(deadline);
    return arch_tsc() < deadline->limit_tsc;
}

void deadline_end(void)
{
    arch_user_on_nmi(NULL, NULL);
    arch_timer_set(0);
}

/* Until now the program had one thread and no timer, and paid for neither. */
static void start_scheduling(struct deadline *deadline)
{
    const struct alarm *alarm = deadline->work_alarm;

    deadline->has_scheduled = true;

    /* With a second counter that interrupts, one NMI may stand for both. */
    if (alarm == &deadline->own_alarm)
        arch_user_on_nmi(NULL, NULL);
    if (!alarm || !alarm->is_counter)
        return;
    deadline->tick_ticks = MIN(
        deadline->tick_ticks, arch_ticks_of_us(alarm->trigger ? LOST_NMI_POLL_US : NO_NMI_POLL_US));
    set_timer(deadline);
}

/* Where the alarm is to overflow for one client, or NEVER. May shorten `budget` instead. */
static uint64_t aim_for(const struct alarm *alarm, uint64_t target, int64_t lead_events, bool exact,
                        uint64_t *budget)
{
    uint64_t position = alarm_position(alarm);

    if (!alarm->is_counter)
        *budget = MIN(*budget, target > position ? target - position : 1);
    else if (exact && position + PLAN_PERIOD_MIN + lead_events > target)
        *budget = 1;
    else if (alarm->trigger)
        return target - lead_events;
    return NEVER;
}

static void arm(struct deadline *deadline, struct alarm *alarm, uint64_t aim, uint64_t ip,
                uint64_t *budget)
{
    if (aim == NEVER || aim == alarm->aim)
        return;

    /* The marks' readings can be moved only while none is half taken. */
    if (!deadline->sampler && helper_holds(ip)) {
        *budget = 1;
        return;
    }

    uint64_t by = alarm_set(alarm, aim);

    deadline->masked = NULL;
    alarm->slot->shift += by;
    marks_shift(deadline->marks, alarm->slot - deadline->meter->slots, by);
}

/* If nothing counts instructions, the timer ends a time slice. */
static void arm_timer_for_scheduler(struct deadline *deadline, uint64_t *budget)
{
    if (deadline->until != deadline->timer_until)
        set_timer(deadline);
    if (deadline->work >= deadline->until)
        *budget = 1;
    deadline->entered_tsc = arch_tsc();
}

uint64_t deadline_arm(struct deadline *deadline, uint64_t ip)
{
    struct sampler *sampler = deadline->sampler;
    struct alarm *work_alarm = deadline->work_alarm;
    uint64_t budget = NEVER, work_aim = NEVER, sample_aim = NEVER;

    /* Ask where the scheduler and the sampler want an overflow. */
    if (deadline->until != NEVER && !deadline->has_scheduled)
        start_scheduling(deadline);
    if (deadline->until != NEVER && work_alarm)
        work_aim =
            aim_for(work_alarm, deadline->until, (int64_t)deadline->lead_events, true, &budget);
    if (sampler)
        sample_aim = aim_for(&sampler->alarm, sampler->target, sampler->lead_events, sampler->exact,
                             &budget);

    /* Arm each one's counter. If they share one, the nearer aim wins. */
    if (sampler && work_alarm == &sampler->alarm) {
        arm(deadline, work_alarm, MIN(work_aim, sample_aim), ip, &budget);
    } else {
        if (sampler)
            arm(deadline, &sampler->alarm, sample_aim, ip, &budget);
        if (work_alarm)
            arm(deadline, work_alarm, work_aim, ip, &budget);
        else
            arm_timer_for_scheduler(deadline, &budget);
    }

    /* Arming acknowledges the last NMI. If nothing was armed, that is still to do. */
    if (deadline->masked)
        arch_pmu_acknowledge(deadline->masked);
    deadline->masked = NULL;

    deadline->stepping = budget == 1;
    deadline->is_idle = deadline->until == NEVER && !sampler && work_alarm;
    if (sampler)
        sampler->latest_aim = deadline->stepping ? 0 : work_aim;
    return budget;
}

/* For an exact deadline that ring 3 has run past. */
static void note_overrun(struct deadline *deadline, uint64_t late_events)
{
    if (!deadline->stepping && late_events < deadline->late_events)
        deadline->outran_events = MAX(deadline->outran_events, late_events);
}

static void add_user_time(struct deadline *deadline)
{
    uint64_t ticks = deadline->user_ticks += arch_tsc() - deadline->entered_tsc;
    uint64_t ticks_per_ms = arch_ticks_of_us(1000);

    deadline->work =
        ticks / ticks_per_ms * NS_PER_MS + ticks % ticks_per_ms * NS_PER_MS / ticks_per_ms;
    deadline->switched_late |= deadline->work >= deadline->until;
}

static void note_nmi(struct deadline *deadline)
{
    struct sampler *sampler = deadline->sampler;
    const struct alarm *alarm =
        sampler && sampler->alarm.trigger ? &sampler->alarm : deadline->work_alarm;

    deadline->is_idle = false;
    deadline->masked = alarm ? alarm->trigger : NULL;
    if (deadline->nmis_owed)
        deadline->nmis_owed--;
    else
        deadline->unclaimed_nmis++;
    if (sampler)
        sampler->nmis++;
}

void deadline_after_exit(struct deadline *deadline, enum user_exit exit, uint64_t ip)
{
    struct sampler *sampler = deadline->sampler;
    struct alarm *work_alarm = deadline->work_alarm;
    bool nmi = exit == EXIT_NMI || exit == EXIT_EARLY_NMI;
    uint64_t past_events;

    if (!work_alarm)
        add_user_time(deadline);
    if (work_alarm == &deadline->own_alarm)
        deadline->nmis_owed += alarm_update(work_alarm, deadline->meter, &past_events);
    if (sampler) {
        if (alarm_update(&sampler->alarm, deadline->meter, &past_events)) {
            deadline->nmis_owed++;
            deadline->lost_interrupt |= !nmi && past_events > deadline->late_events;
        }

        uint64_t late_events = sampler_poll(sampler, ip);

        if (sampler->exact)
            note_overrun(deadline, late_events);
    }
    if (nmi)
        note_nmi(deadline);
    if (!work_alarm)
        return;
    deadline->work = MAX(deadline->work, alarm_position(work_alarm));
    if (deadline->work > deadline->until && !deadline->stepping) {
        deadline->switched_late = true;
        if (work_alarm->trigger)
            note_overrun(deadline, deadline->work - deadline->until);
    }
}
