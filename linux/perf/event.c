/*
 * Keeps events' counts. The kernel counts each thread all the time, so an event only adds up what
 * its tasks gain while it is enabled. Those gains are settled before anything changes.
 */
#include "linux/perf/event.h"

#include "linux/task/counters.h"

static struct perf_event *first_event(const struct system *system)
{
    return system->perf ? system->perf->first : NULL;
}

static uint64_t value_of(const struct perf_event *event, const struct task *task)
{
    if (event->counts == COUNTS_CPU_TIME)
        return task->thread.spent_ns;
    return event->counts == COUNTS_NOTHING ? 0 : task->thread.counts->values[event->counts];
}

static void settle(struct perf_event *event)
{
    for (struct attachment *on = event->attachments; on; on = on->next) {
        uint64_t value = value_of(event, on->task), now_ns = on->task->thread.spent_ns;

        if (on->is_enabled && on->leader->is_enabled) {
            event->value += value - on->settled_value;
            event->enabled_ns += now_ns - on->settled_ns;
        }
        on->settled_value = value;
        on->settled_ns = now_ns;
    }
}

void perf_event_settle(struct system *system, const struct perf_event *event)
{
    system->counters->update(system->counters);
    for (struct perf_event *other = event->leader; other; other = other->next)
        if (other->leader == event->leader)
            settle(other);
}

static void settle_all(struct system *system)
{
    if (first_event(system))
        system->counters->update(system->counters);
    for (struct perf_event *event = first_event(system); event; event = event->next)
        settle(event);
}

static struct attachment *find_attachment(const struct perf_event *event, const struct task *task)
{
    struct attachment *on = event->attachments;

    while (on && on->task != task)
        on = on->next;
    return on;
}

/* The group's leader is on the task already. Returns false when out of memory. */
static bool attach(struct perf_event *event, const struct task *task, bool is_enabled,
                   bool enables_on_exec)
{
    struct attachment *on = heap_take(task->system->heap, sizeof(*on));

    if (!on)
        return false;
    *on = (struct attachment){
        .next = event->attachments,
        .task = task,
        .leader = event->leader == event ? on : find_attachment(event->leader, task),
        .is_enabled = is_enabled,
        .enables_on_exec = enables_on_exec,
        .settled_value = value_of(event, task),
        .settled_ns = task->thread.spent_ns,
    };
    event->attachments = on;
    return true;
}

static void detach(struct perf_event *event, const struct task *task)
{
    for (struct attachment **pprev = &event->attachments; *pprev; pprev = &(*pprev)->next) {
        struct attachment *on = *pprev;

        if (on->task == task) {
            *pprev = on->next;
            heap_give(task->system->heap, on, sizeof(*on));
            return;
        }
    }
}

long perf_event_add(struct system *system, struct perf_event *event, const struct task *task)
{
    struct perf_event **pprev = &system->perf->first;
    uint64_t flags = event->attr.flags;

    if (event->leader != event && !find_attachment(event->leader, task))
        return -EINVAL;
    system->counters->update(system->counters);
    if (!attach(event, task, !(flags & ATTR_DISABLED), flags & ATTR_ENABLE_ON_EXEC))
        return -ENOMEM;
    while (*pprev)
        pprev = &(*pprev)->next;
    *pprev = event;
    event->id = ++system->perf->last_id;
    return 0;
}

void perf_event_remove(struct system *system, struct perf_event *event)
{
    struct perf_event **pprev = &system->perf->first;

    perf_event_settle(system, event);
    while (*pprev != event)
        pprev = &(*pprev)->next;
    *pprev = event->next;

    /* A leader's members go on alone. */
    for (struct perf_event *member = event->next; member; member = member->next) {
        if (member->leader != event)
            continue;
        member->leader = member;
        for (struct attachment *on = member->attachments; on; on = on->next)
            on->leader = on;
    }
    while (event->attachments)
        detach(event, event->attachments->task);
}

void perf_event_enable(struct perf_event *event, bool enables)
{
    for (struct attachment *on = event->attachments; on; on = on->next)
        on->is_enabled = enables;
}

bool perf_clone(struct task *child, const struct task *parent)
{
    bool is_thread = child->process == parent->process;

    for (struct perf_event *event = first_event(child->system); event; event = event->next) {
        uint64_t flags = event->leader->attr.flags; /* a group is inherited whole, or not at all */
        const struct attachment *on = find_attachment(event, parent);

        if (!on || !(flags & ATTR_INHERIT) || (flags & ATTR_INHERIT_THREAD && !is_thread))
            continue;
        if (!attach(event, child, on->is_enabled, on->enables_on_exec))
            return false;
    }
    return true;
}

void perf_exec(struct task *task)
{
    settle_all(task->system);
    for (struct perf_event *event = first_event(task->system); event; event = event->next) {
        struct attachment *on = find_attachment(event, task);

        if (on && on->enables_on_exec) {
            on->is_enabled = true;
            on->enables_on_exec = false;
        }
    }
}

void perf_exit(const struct task *task)
{
    settle_all(task->system);
    for (struct perf_event *event = first_event(task->system); event; event = event->next)
        detach(event, task);
}
