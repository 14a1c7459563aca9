/* Packets as text, and the plan that they add up to. */
#include "abi/packet.h"

#include "lib/bytes.h"
#include "lib/crc32.h"
#include "lib/lz4.h"

static uint32_t checksum(const struct packet *packet, size_t payload_bytes)
{
    return crc32_of((const uint8_t *)packet + sizeof(packet->crc),
                    PACKET_HEADER_BYTES + payload_bytes - sizeof(packet->crc));
}

void packet_write(struct text *text, struct packet *packet, size_t payload_bytes)
{
    packet->crc = checksum(packet, payload_bytes);
    format_put(text, PACKET_MARKER);
    record_put_base64(text, packet, PACKET_HEADER_BYTES + payload_bytes);
    format_put(text, '\n');
}

size_t packet_read(struct packet *packet, const char *text, size_t length)
{
    long payload_bytes =
        record_get_base64(text, length, packet, sizeof(*packet)) - (long)PACKET_HEADER_BYTES;

    return payload_bytes > 0 && packet->crc == checksum(packet, payload_bytes) ? payload_bytes : 0;
}

static const uint8_t *find_kept(const struct packet_store *store, const struct packet_file *file)
{
    struct packet_file kept;

    for (uint64_t at = 0; at < store->used_bytes; at += sizeof(kept) + kept.size_bytes) {
        bytes_copy(&kept, store->bytes + at, sizeof(kept));
        if (bytes_equal(&kept, file, sizeof(kept)))
            return store->bytes + at + sizeof(kept);
    }
    return NULL;
}

static void keep(struct packet_store *store, const struct packet_file *file, const uint8_t *bytes)
{
    uint64_t size_bytes = sizeof(*file) + file->size_bytes;

    if (size_bytes > store->capacity_bytes)
        return;
    if (!range_fits(store->used_bytes, size_bytes, store->capacity_bytes))
        store->used_bytes = 0;
    bytes_copy(store->bytes + store->used_bytes, file, sizeof(*file));
    bytes_copy(store->bytes + store->used_bytes + sizeof(*file), bytes, file->size_bytes);
    store->used_bytes += size_bytes;
}

void packet_apply(const struct packet *packet, size_t payload_bytes, struct packet_plan *plan,
                  struct packet_store *store)
{
    const struct packet_file *file = &packet->file;

    if (packet->offset != plan->received_bytes ||
        !range_fits(packet->offset, file->size_bytes, plan->size_bytes))
        return;

    const uint8_t *kept = file->size_bytes ? find_kept(store, file) : NULL;

    if (kept) {
        bytes_copy(plan->bytes + packet->offset, kept, file->size_bytes);
        plan->received_bytes += file->size_bytes;
        return;
    }
    if (file->size_bytes) {
        plan->file = *file;
        plan->file_offset = packet->offset;
    }
    plan->received_bytes =
        lz4_unpack(packet->payload, payload_bytes, plan->bytes, plan->size_bytes, packet->offset);
    if (plan->file.size_bytes &&
        plan->received_bytes - plan->file_offset >= plan->file.size_bytes) {
        keep(store, &plan->file, plan->bytes + plan->file_offset);
        plan->file.size_bytes = 0;
    }
}
