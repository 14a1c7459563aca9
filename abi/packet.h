/*
 * Packets carry a plan over the serial line to a machine that serves (docs/formats.md). Each is
 * '#', a struct packet in base 64, and a line end.
 */
#pragma once

#include "abi/record.h"

#define PACKET_FORMAT        2
#define PACKET_MARKER        '#'
#define PACKET_PAYLOAD_BYTES 1024
#define PACKET_NO_ROOM       UINT32_MAX /* in a `ready` record: the plan does not fit in memory */

/* A file, by its contents. */
struct packet_file {
    uint32_t size_bytes;
    uint8_t hash[12]; /* the start of their SHA-256, which only the host computes */
};

struct packet {
    uint32_t crc;      /* of all that follows */
    uint32_t transfer; /* chosen by the host for each plan that it sends */
    uint32_t offset;
    uint32_t total_bytes;
    struct packet_file file;               /* that starts at `offset`; zero if none does */
    uint8_t payload[PACKET_PAYLOAD_BYTES]; /* an LZ4 block, and no longer than that */
};

#define PACKET_HEADER_BYTES offsetof(struct packet, payload)
#define PACKET_TEXT_BYTES   (sizeof(struct packet) * 4 / 3 + 8)

/* A plan while it arrives. */
struct packet_plan {
    uint8_t *bytes;
    uint32_t size_bytes, received_bytes;
    struct packet_file file; /* the one that is arriving, and is to be kept */
    uint32_t file_offset;
};

/* The files of earlier plans, each after its struct packet_file. It is emptied when it is full. */
struct packet_store {
    uint8_t *bytes;
    uint64_t capacity_bytes, used_bytes;
};

/* Sets the checksum, and appends the packet's line. */
void packet_write(struct text *text, struct packet *packet, size_t payload_bytes);

/* From the text between marker and line end. Returns the payload's size, or 0 if it is damaged. */
size_t packet_read(struct packet *packet, const char *text, size_t length);

/* Adds the packet if it is the next, or all of its file if the store has that. */
void packet_apply(const struct packet *packet, size_t payload_bytes, struct packet_plan *plan,
                  struct packet_store *store);
