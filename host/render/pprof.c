/*
 * A profile in pprof's format: the gzipped protocol buffer of proto/profile.proto. A repeated field
 * may lie anywhere in a message, so each string, function and location is written when first used.
 */
#include <zlib.h>

#include "host/base/fail.h"
#include "host/render/profile.h"
#include "host/render/render.h"

/* The fields of each message. */
enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_SAMPLE_TYPE = 14,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_STRING = 2,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

#define WIRE_TYPE_BITS 3
#define WIRE_VARINT    0
#define WIRE_LENGTH    2

#define GZIP_WINDOW_BITS (MAX_WBITS + 16) /* 16 more asks zlib for gzip's header */

struct pprof {
    const struct profile *profile;
    GByteArray *bytes;
    struct index strings, functions, locations;
};

static void put_varint(GByteArray *message, uint64_t number)
{
    do {
        uint8_t byte = (number & 0x7f) | (number > 0x7f ? 0x80 : 0);

        g_byte_array_append(message, &byte, 1);
    } while (number >>= 7);
}

static void put_number(GByteArray *message, unsigned field, uint64_t number)
{
    put_varint(message, field << WIRE_TYPE_BITS | WIRE_VARINT);
    put_varint(message, number);
}

static void put_bytes(GByteArray *message, unsigned field, const void *bytes, size_t size_bytes)
{
    put_varint(message, field << WIRE_TYPE_BITS | WIRE_LENGTH);
    put_varint(message, size_bytes);
    g_byte_array_append(message, bytes, size_bytes);
}

/* Frees `inner`. */
static void put_message(GByteArray *message, unsigned field, GByteArray *inner)
{
    put_bytes(message, field, inner->data, inner->len);
    g_byte_array_unref(inner);
}

static uint32_t string_number(struct pprof *pprof, const char *text)
{
    const char *interned = profile_text(text ?: "");
    uint32_t known = pprof->strings.count;
    uint32_t number = index_number(&pprof->strings, GPOINTER_TO_SIZE(interned), 0);

    if (number == known)
        put_bytes(pprof->bytes, PPROF_STRING, interned, strlen(interned));
    return number;
}

static uint32_t function_id(struct pprof *pprof, const char *name, struct profile_line defined)
{
    uint32_t known = pprof->functions.count;
    uint32_t number =
        index_number(&pprof->functions, GPOINTER_TO_SIZE(name), GPOINTER_TO_SIZE(defined.file));

    if (number == known) {
        GByteArray *function = g_byte_array_new();

        put_number(function, FUNCTION_ID, number + 1);
        put_number(function, FUNCTION_NAME, string_number(pprof, name));
        put_number(function, FUNCTION_FILE, string_number(pprof, defined.file));
        put_number(function, FUNCTION_START_LINE, defined.number);
        put_message(pprof->bytes, PPROF_FUNCTION, function);
    }
    return number + 1;
}

static void put_line(GByteArray *location, uint32_t function, uint32_t number)
{
    GByteArray *line = g_byte_array_new();

    put_number(line, LINE_FUNCTION, function);
    put_number(line, LINE_NUMBER, number);
    put_message(location, LOCATION_LINE, line);
}

/* A line for the scope, and one for each that it was inlined into. */
static void put_scopes(struct pprof *pprof, GByteArray *location, uint32_t number, uint32_t address)
{
    struct profile_line line = { 0 };

    put_number(location, LOCATION_MAPPING, SCOPE_AT(pprof->profile, number)->module + 1);
    if (address != PROFILE_NONE) {
        put_number(location, LOCATION_ADDRESS, ADDRESS_AT(pprof->profile, address)->offset);
        line = ADDRESS_AT(pprof->profile, address)->line;
    }
    while (number != PROFILE_NONE) {
        const struct profile_scope *scope = SCOPE_AT(pprof->profile, number);

        /* A line's file is that of its function, so code from another file needs another. */
        bool is_elsewhere = line.file && line.file != scope->defined.file;
        struct profile_line start =
            is_elsewhere ? (struct profile_line){ line.file, 0 } : scope->defined;

        put_line(location, function_id(pprof, scope->name, start), line.number);
        line = scope->called;
        number = scope->parent;
    }
}

/* Of a mark such as "[signal]", if there is a `label`; or else of a scope, perhaps at an address.
 */
static uint32_t location_id(struct pprof *pprof, const char *label, uint32_t scope,
                            uint32_t address)
{
    uint32_t known = pprof->locations.count;
    uint32_t number =
        index_number(&pprof->locations, GPOINTER_TO_SIZE(label), index_pair(scope, address));

    if (number == known) {
        GByteArray *location = g_byte_array_new();

        put_number(location, LOCATION_ID, number + 1);
        if (label)
            put_line(location, function_id(pprof, label, (struct profile_line){ 0 }), 0);
        else
            put_scopes(pprof, location, scope, address);
        put_message(pprof->bytes, PPROF_LOCATION, location);
    }
    return number + 1;
}

static bool has_any(const struct profile *profile, const int64_t *counts)
{
    for (size_t i = 0; i < profile->event_count; i++)
        if (counts[i])
            return true;
    return false;
}

static void finish_sample(struct pprof *pprof, GByteArray *sample, const int64_t *counts)
{
    for (size_t i = 0; i < pprof->profile->event_count; i++)
        put_number(sample, SAMPLE_VALUE, counts[i]);
    put_message(pprof->bytes, PPROF_SAMPLE, sample);
}

static void write_address(struct pprof *pprof, uint32_t address)
{
    GByteArray *sample = g_byte_array_new();
    uint32_t scope = ADDRESS_AT(pprof->profile, address)->scope;

    put_number(sample, SAMPLE_LOCATION, location_id(pprof, NULL, scope, address));
    finish_sample(pprof, sample, profile_counts(pprof->profile, address));
}

/* A stack's own counts are known by scope and not by line. Its callers have their lines. */
static void write_stack(struct pprof *pprof, uint32_t leaf)
{
    const struct profile *profile = pprof->profile;
    const struct tree *tree = tree_of(profile);
    const struct tree_node *node = NODE_AT(tree, leaf);
    GByteArray *sample = g_byte_array_new(), *label = g_byte_array_new();

    for (uint32_t site = PROFILE_NONE; node->parent != TREE_ROOT;) {
        put_number(sample, SAMPLE_LOCATION, location_id(pprof, node->label, node->scope, site));
        while (!node->label && SCOPE_AT(profile, node->scope)->parent != PROFILE_NONE)
            node = NODE_AT(tree, node->parent);
        site = node->site;
        node = NODE_AT(tree, node->parent);
    }
    put_number(label, LABEL_KEY, string_number(pprof, "thread"));
    put_number(label, LABEL_STRING, string_number(pprof, node->label));
    put_message(sample, SAMPLE_LABEL, label);
    finish_sample(pprof, sample, tree_self(tree, leaf));
}

static void write_event(struct pprof *pprof, const struct job_result *job,
                        const struct profile_event *event)
{
    GByteArray *type = g_byte_array_new();
    const char *about =
        profile_format("%s: %s, %s", event->name, job_count(job, event->name)->source,
                       profile_method(pprof->profile, event));

    put_number(type, VALUE_TYPE_TYPE, string_number(pprof, event->name));
    put_number(type, VALUE_TYPE_UNIT, string_number(pprof, "count"));
    put_message(pprof->bytes, PPROF_SAMPLE_TYPE, type);
    put_number(pprof->bytes, PPROF_COMMENT, string_number(pprof, about));
}

static void write_mapping(struct pprof *pprof, uint32_t number)
{
    const struct profile_module *module = MODULE_AT(pprof->profile, number);
    g_autofree char *path = module->path ? g_filename_from_uri(module->path, NULL, NULL) : NULL;
    GByteArray *mapping = g_byte_array_new();

    put_number(mapping, MAPPING_ID, number + 1);
    put_number(mapping, MAPPING_FILE, string_number(pprof, path ?: module->name));
    put_number(mapping, MAPPING_BUILD_ID, string_number(pprof, module->build_id));

    /* These four keep pprof from naming the addresses again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(mapping, field, true);
    put_message(pprof->bytes, PPROF_MAPPING, mapping);
}

static void write_gzipped(const GByteArray *bytes, FILE *out)
{
    z_stream stream = { .next_in = bytes->data, .avail_in = bytes->len };
    uint8_t piece[BUFSIZ];

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        fail("--pprof: out of memory");
    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = piece;
        stream.avail_out = sizeof(piece);
        status = deflate(&stream, Z_FINISH);
        fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

void render_pprof(const struct result *result, FILE *out)
{
    const struct profile *profile = result->profile;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct pprof pprof = { .profile = profile, .bytes = bytes };

    string_number(&pprof, ""); /* which must be the first */
    for (size_t i = 0; i < profile->event_count; i++)
        write_event(&pprof, result->jobs.at[0], &profile->events[i]);
    put_number(bytes, PPROF_DEFAULT_SAMPLE_TYPE, string_number(&pprof, profile->events[0].name));
    for (uint32_t i = 0; i < profile->modules->len; i++)
        write_mapping(&pprof, i);
    if (profile->has_stacks) {
        for (uint32_t node = 1; node < tree_of(profile)->nodes->len; node++)
            if (has_any(profile, tree_self(tree_of(profile), node)))
                write_stack(&pprof, node);
    } else {
        for (uint32_t address = 0; address < profile->addresses->len; address++)
            if (has_any(profile, profile_counts(profile, address)))
                write_address(&pprof, address);
    }
    write_gzipped(bytes, out);
    index_clear(&pprof.strings);
    index_clear(&pprof.functions);
    index_clear(&pprof.locations);
}
