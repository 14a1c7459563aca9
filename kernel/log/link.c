/* Writes messages into the link's ring. The host ends the VM when it stops reading them. */
#include "kernel/log/link.h"

#include "arch/arch.h"
#include "lib/bytes.h"

static struct link *link;
static uint64_t poll_count;

struct extent link_open(uint64_t paddr, struct extents *memory)
{
    uint64_t plan_paddr = paddr + LINK_PLAN_OFFSET;
    struct link *mapped = arch_map_physical(memory, paddr, sizeof(*link), false);

    if (!mapped || !range_fits(plan_paddr, mapped->plan_room_bytes, PHYSICAL_RAM_LIMIT) ||
        !mapped->plan_room_bytes ||
        !arch_map_physical(memory, plan_paddr, mapped->plan_room_bytes, false))
        return (struct extent){ 0 };
    link = mapped;
    return (struct extent){ plan_paddr, plan_paddr + link->plan_room_bytes };
}

bool link_is_open(void)
{
    return link;
}

bool link_wants_summary(void)
{
    return link->wants_summary;
}

static void wait_for_host(uint64_t untaken_max_bytes)
{
    while (link->written - __atomic_load_n(&link->taken, __ATOMIC_ACQUIRE) > untaken_max_bytes) {
        __atomic_fetch_add(&poll_count, 1, __ATOMIC_RELAXED);
        __builtin_ia32_pause();
    }
}

uint64_t link_poll_count(void)
{
    return __atomic_load_n(&poll_count, __ATOMIC_RELAXED);
}

static struct link_message *begin(uint32_t kind)
{
    struct link_message *message = (void *)&link->ring[link->written % LINK_RING_BYTES];

    wait_for_host(LINK_RING_BYTES - LINK_MESSAGE_MAX_BYTES);
    message->kind = kind;
    return message;
}

static void finish(struct link_message *message, size_t size_bytes)
{
    message->size_bytes = size_bytes;
    __atomic_store_n(&link->written, link_next(link->written, size_bytes), __ATOMIC_RELEASE);
}

static void send(uint32_t kind, const void *body, size_t size_bytes)
{
    struct link_message *message = begin(kind);

    bytes_copy(message->body, body, size_bytes);
    finish(message, size_bytes);
}

void link_send_record(enum record_type type, const void *fields)
{
    struct link_message *message = begin(type);

    finish(message, record_flatten(message->body, type, fields, bytes_copy));
}

void link_send_text(const char *text, size_t length)
{
    send(LINK_TEXT, text, length);
}

/* A job and its sibling may both send while they run. */
static bool is_locked;

static void lock(void)
{
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        __builtin_ia32_pause();
}

static void unlock(void)
{
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

bool link_ask(uint64_t question)
{
    if (!link)
        return false;
    lock();
    send(LINK_QUESTION, &question, sizeof(question));
    wait_for_host(0);
    unlock();
    return true;
}

uint64_t link_send_output(bool is_stderr, const void *bytes, size_t size_bytes)
{
    uint64_t start = arch_tsc();

    if (!link)
        return 0;
    lock();

    struct link_message *message = begin(LINK_OUTPUT);
    struct link_output *output = (void *)message->body;
    uint64_t waited_ticks = arch_tsc() - start;

    output->is_stderr = is_stderr;
    bytes_copy(output->bytes, bytes, size_bytes);
    finish(message, sizeof(*output) + size_bytes);
    unlock();
    return MAX(waited_ticks, 1);
}
