/* What all nodes have: references, dates, waiters and a path. */
#include "linux/fs/node.h"

#include "kernel/log/link.h"
#include "lib/bytes.h"

int64_t node_now_ns(struct system *system)
{
    return (int64_t)(system->boot_time_s * NS_PER_SECOND + system_now_ns(system));
}

struct node *node_create(struct system *system, const struct operations *operations, unsigned mode)
{
    struct node *node = heap_take_zeroed(system->heap, sizeof(*node));

    if (!node)
        return NULL;
    node->operations = operations;
    node->references = 1;
    node->mode = mode;
    node->inode = system->tree->next_inode++;
    node_touch(system, node);
    node->times_ns[TIME_ACCESS] = node->times_ns[TIME_MODIFY];
    return node;
}

struct node *node_create_with(struct system *system, const struct operations *operations,
                              unsigned mode, uint32_t state_bytes)
{
    void *state = heap_take_zeroed(system->heap, state_bytes);
    struct node *node = state ? node_create(system, operations, mode) : NULL;

    if (!node) {
        heap_give(system->heap, state, state_bytes);
        return NULL;
    }
    node->state = state;
    node->state_bytes = state_bytes;
    return node;
}

void node_touch(struct system *system, struct node *node)
{
    node->times_ns[TIME_MODIFY] = node->times_ns[TIME_CHANGE] = node_now_ns(system);
}

void node_hold(struct node *node)
{
    node->references++;
}

void node_drop(struct system *system, struct node *node)
{
    if (--node->references)
        return;
    if (node->before_destroy)
        node->before_destroy(system, node);
    if (node->operations->destroy)
        node->operations->destroy(system, node);
    if (node->state)
        heap_give(system->heap, node->state, node->state_bytes);
    if (node->label)
        heap_give(system->heap, node->label, string_length(node->label) + 1);
    heap_give(system->heap, node, sizeof(*node));
}

uint64_t node_size_bytes(const struct node *node)
{
    return node->size_bytes;
}

void node_wake(struct system *system, struct node *node, unsigned events)
{
    thread_wake_all(&node->waiters);
    if (node->watches)
        epoll_notify(system, node, events);
    if (node->is_polled)
        thread_wake_all(&system->polling);
}

/* Directories can nest deeper than the stack, so the path is written from its end. */
void entry_path(const struct entry *entry, struct text *text)
{
    size_t end = text->length, last = text->capacity_bytes - 1;

    for (const struct entry *part = entry; part; part = part->dir->names)
        end += 1 + part->length;
    text->length = MIN(end, last);
    text->bytes[text->length] = '\0';
    for (const struct entry *part = entry; part; part = part->dir->names) {
        end -= 1 + part->length;
        if (end < last) {
            text->bytes[end] = '/';
            bytes_copy(text->bytes + end + 1, part->name, MIN(part->length, last - end - 1));
        }
    }
}

void node_describe(const struct node *node, struct text *text)
{
    if (node->names)
        entry_path(node->names, text);
    else if (node->nlink)
        format_put(text, '/');
    else if (node->label)
        format_append(text, "%s (deleted)", node->label);
    else if (node->mode & S_IFMT)
        format_append(text, "%s:[%lu]", node->operations->name, node->inode);
    else
        format_append(text, "anon_inode:[%s]", node->operations->name);
}

void node_record_use(const struct system *system, const struct node *node, unsigned use)
{
    if (node->origin && system->job->flags & JOB_ASKS)
        ((struct plan_file *)node->origin)->uses |= use;
}

void node_ask_host(struct system *system, enum plan_ask ask, uint32_t number)
{
    uint64_t start = arch_tsc();

    link_ask(plan_question(system->plan, system->job, ask, number));
    system->tree->waited_ticks += arch_tsc() - start;
}

bool node_fetch(struct system *system, struct node *node)
{
    const struct plan_file *origin = node->origin;

    if (!origin || node->has_fetched)
        return true;
    if (origin->flags & PLAN_FILE_ABSENT && !(origin->uses & PLAN_USE_ASKED) &&
        system->job->flags & JOB_ASKS) {
        node_ask_host(system, PLAN_ASK_FILE, origin->number);
        node_record_use(system, node, PLAN_USE_ASKED);
    }
    node->has_fetched = !(origin->flags & PLAN_FILE_ABSENT);
    if (node->has_fetched && node_has_contents(node))
        contents_give(system, node, origin->data);
    return node->has_fetched;
}
