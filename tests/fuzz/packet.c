/* Each line is a packet: as text, and as bytes that are taken to have passed their checksum. */
#include <glib.h>
#include <string.h>

#include "abi/packet.h"

#define PLAN_BYTES  3000
#define STORE_BYTES 1000

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    uint8_t plan_bytes[PLAN_BYTES], store_bytes[STORE_BYTES];
    struct packet_plan plan = { plan_bytes, .size_bytes = PLAN_BYTES };
    struct packet_store store = { store_bytes, STORE_BYTES, 0 };

    for (size_t at = 0, length; at < size_bytes; at += length + 1) {
        const uint8_t *end = memchr(bytes + at, '\n', size_bytes - at);
        struct packet packet;

        length = end ? (size_t)(end - bytes) - at : size_bytes - at;
        packet_read(&packet, (const char *)bytes + at, length);
        if (length <= PACKET_HEADER_BYTES || length > sizeof(packet))
            continue;
        memcpy(&packet, bytes + at, length);
        packet.offset = plan.received_bytes;
        packet_apply(&packet, length - PACKET_HEADER_BYTES, &plan, &store);
        g_assert(plan.received_bytes <= PLAN_BYTES && store.used_bytes <= STORE_BYTES);
    }
    return 0;
}
