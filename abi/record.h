/* The log's records (docs/formats.md), each a line: @rs1,BOOT,SEQUENCE,type,key=value,...*CRC */
#pragma once

#include "abi/record_types.h"
#include "lib/format.h"

#define LOG_FORMAT        1
#define RECORD_MARKER     "@rs"
#define RECORD_MAX_BYTES  2048
#define RECORD_DATA_BYTES 768 /* in one record, before base 64 */

/* The boot ID of the `ready` records with which a kernel answers packets. */
#define RECORD_BOOT_SERVING 0

struct optional {
    bool is_there;
    uint64_t value; /* 0 if it is not */
};

#define SOME(number) ((struct optional){ true, (number) })

struct record_bytes {
    const uint8_t *bytes;
    size_t size_bytes;
};

/* TEXT that is NULL is not written, and reads as "". */
#define DECLARE_NUMBER(key)   uint64_t key;
#define DECLARE_SIGNED(key)   int64_t key;
#define DECLARE_OPTIONAL(key) struct optional key;
#define DECLARE_TEXT(key)     const char *key;
#define DECLARE_BYTES(key)    struct record_bytes key;
#define DECLARE_STRUCT(name, fields)                                                               \
    struct record_##name {                                                                         \
        fields                                                                                     \
    };
#define DECLARE_TYPE(name, fields) RECORD_##name,

FOR_EACH_RECORD_TYPE(DECLARE_STRUCT, DECLARE_NUMBER, DECLARE_SIGNED, DECLARE_NUMBER,
                     DECLARE_OPTIONAL, DECLARE_OPTIONAL, DECLARE_TEXT, DECLARE_BYTES)

enum record_type {
    FOR_EACH_RECORD_TYPE(DECLARE_TYPE, , , , , , , ) RECORD_UNKNOWN
};

/* The last three take two words of a struct, and the others one. */
enum field_kind {
    FIELD_NUMBER,
    FIELD_SIGNED,
    FIELD_HEX,
    FIELD_TEXT,
    FIELD_OPTIONAL,
    FIELD_OPTIONAL_HEX,
    FIELD_BYTES
};

struct record_field {
    const char *key;
    enum field_kind kind;
};

union record_value {
    uint64_t number;
    const char *text;
    struct optional optional;
    struct record_bytes bytes;
};

static inline size_t record_field_bytes(const struct record_field *field)
{
    return (field->kind < FIELD_OPTIONAL ? 1 : 2) * sizeof(uint64_t);
}

extern const struct record_layout {
    const char *name;
    size_t size_bytes;
    const struct record_field *fields; /* ended by one with no key */
} record_layouts[RECORD_UNKNOWN];

/* Writes a record's whole line from a struct of that type, and returns its length. */
size_t record_line(char line[RECORD_MAX_BYTES], uint32_t boot_id, uint32_t sequence,
                   enum record_type type, const void *fields);

/* Copies a struct, and after it all that it points to. Returns the size of both. */
size_t record_flatten(void *flat, enum record_type type, const void *fields,
                      void (*copy)(void *to, const void *from, uint64_t size_bytes));

/* Makes such a copy, wherever it lies now, a struct again. Returns false if it is cut short. */
bool record_raise(void *flat, size_t size_bytes, enum record_type type);

void record_put_base64(struct text *text, const void *bytes, size_t size_bytes);

/* Returns the number of bytes, or -1 if `text` is not base 64 or they do not fit. */
long record_get_base64(const char *text, size_t length, void *bytes, size_t capacity_bytes);

/* Signed numbers, seven bits a byte, so that small ones of either sign are short. */
#define VARINT_MAX_BYTES 10
#define VARINT_MORE      0x80

static inline size_t record_put_varint(uint8_t *bytes, int64_t number)
{
    uint64_t folded = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    size_t size_bytes = 0;

    for (; folded >= VARINT_MORE; folded >>= 7)
        bytes[size_bytes++] = (uint8_t)(folded | VARINT_MORE);
    bytes[size_bytes++] = (uint8_t)folded;
    return size_bytes;
}

/* Returns the bytes used, or 0 if the number is cut short. */
size_t record_get_varint(const uint8_t *bytes, size_t size_bytes, int64_t *number);

/* The columns of a packed sample that come before its counts. */
enum {
    SAMPLE_AT,
    SAMPLE_IP,
    SAMPLE_STEPS,
    SAMPLE_FIRST_COUNT
};
