/*
 * The host sends one packet and waits for a `ready` record, which says how much has arrived. The
 * record is repeated while the line is idle, and the host sends nothing until it has heard one: it
 * must not type into a firmware's menu or a shell. docs/formats.md describes both.
 */
#include "kernel/report/receive.h"

#include "abi/packet.h"
#include "kernel/log/log.h"

#define IDLE_US 500000

/* This share of memory is set aside at once, so that what is kept changes no run's addresses. */
#define STORE_FRACTION 8

static struct packet_store store;

/* Returns the size of the payload, or 0 once the line has been idle for a while. */
static size_t receive_packet(struct uart *uart, struct packet *packet)
{
    char text[PACKET_TEXT_BYTES];
    uint64_t heard_tsc = arch_tsc(), idle_ticks = arch_ticks_of_us(IDLE_US);

    for (size_t length = 0; arch_tsc() - heard_tsc < idle_ticks;) {
        int c = uart_receive(uart);

        if (c >= 0)
            heard_tsc = arch_tsc();
        if (c == PACKET_MARKER) {
            length = 0;
        } else if (c == '\n' || c == '\r') {
            size_t payload_bytes = packet_read(packet, text, length);

            if (payload_bytes)
                return payload_bytes;
            length = 0;
        } else if (c >= 0 && length < sizeof(text)) {
            text[length++] = (char)c;
        }
    }
    return 0;
}

struct extent receive_plan(struct machine *machine)
{
    /* Kept, so that a repeat of a plan's last packet is answered and does not run it again. */
    static uint32_t transfer;
    static struct packet_plan plan;
    struct extents *memory = &machine->memory;
    struct extent place = { 0 };
    struct packet packet;

    if (!store.bytes) {
        store.capacity_bytes =
            align_down(extents_largest_bytes(memory) / STORE_FRACTION, PAGE_BYTES);
        store.bytes = arch_physical(extents_take_highest(memory, store.capacity_bytes, PAGE_BYTES));
    }
    for (;;) {
        log_ready(transfer, plan.received_bytes);
        if (place.start && plan.received_bytes == plan.size_bytes)
            return place;

        size_t payload_bytes = receive_packet(&machine->uart, &packet);

        if (payload_bytes && packet.transfer != transfer) {
            extents_add(memory, place.start, align_up(place.end, PAGE_BYTES));
            place.start = extents_take_highest(
                memory, align_up(MAX(packet.total_bytes, 1), PAGE_BYTES), PAGE_BYTES);
            place.end = place.start ? place.start + packet.total_bytes : 0;
            transfer = packet.transfer;
            plan = (struct packet_plan){ arch_physical(place.start), packet.total_bytes,
                                         .received_bytes = place.start ? 0 : PACKET_NO_ROOM };
        }
        if (payload_bytes && place.start)
            packet_apply(&packet, payload_bytes, &plan, &store);
    }
}

void receive_forget_files(void)
{
    store.used_bytes = 0;
}
