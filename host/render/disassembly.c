/* Decoding starts only from addresses that ran, so it cannot lose its place among data. */
#include "host/render/disassembly.h"

#include <Zydis/Zydis.h>

#include "host/render/profile.h"

/* Instructions that did not count are shown where they fill a gap no longer than this. */
#define BRIDGED_BYTES 64

/* Returns the instruction's length, or 0. A jump out of the function is given its target's name. */
static size_t disassemble(struct object *object, uint64_t vaddr, const char **text)
{
    size_t size_bytes = 0;
    const uint8_t *code = object ? object_code(object, vaddr, &size_bytes) : NULL;
    ZydisDisassembledInstruction decoded;
    struct object_function own = { 0 }, other = { 0 };
    ZyanU64 target;

    *text = "";
    if (!code || ZYAN_FAILED(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, vaddr, code,
                                                   size_bytes, &decoded)))
        return 0;
    if (decoded.info.operand_count_visible &&
        decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.info, decoded.operands, vaddr, &target))) {
        object_find_function(object, vaddr, &own);
        object_find_function(object, target, &other);
    }

    static GRegex *padding;

    padding = padding ?: g_regex_new("(?<=0x)0+(?=[0-9a-f])", 0, 0, NULL);

    g_autofree char *lower = g_ascii_strdown(decoded.text, -1);
    g_autofree char *brief = g_regex_replace_literal(padding, lower, -1, 0, "", 0, NULL);

    *text = other.name && (other.start != own.start || target == own.start)
                ? profile_format("%s <%s>", brief, other.name)
                : profile_text(brief);
    return decoded.info.length;
}

static int by_address(const void *a, const void *b)
{
    const struct tally_row *one = a, *other = b;

    return (one->key.other > other->key.other) - (one->key.other < other->key.other);
}

/* Adds the instructions from `start` to `end`, if they are few and end just there. */
static bool bridge(GArray *instructions, struct object *object, uint64_t start, uint64_t end)
{
    size_t old_count = instructions->len, length = 1;
    uint64_t vaddr = start;

    for (; length && vaddr < end && end - start <= BRIDGED_BYTES; vaddr += length) {
        struct instruction unused = { .vaddr = vaddr, .place = "" };

        length = disassemble(object, vaddr, &unused.text);
        g_array_append_val(instructions, unused);
    }
    if (vaddr != end)
        g_array_set_size(instructions, old_count);
    return vaddr == end;
}

GArray *disassembly_list(const struct profile *profile, struct object *object, GArray *rows)
{
    GArray *instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    const char *last_place = "";
    uint64_t next = 0;

    g_array_sort(rows, by_address);
    FOR_EACH_ROW (row, rows) {
        const char *place = profile_short_line(ADDRESS_AT(profile, row->item)->line);
        struct instruction counted = { .vaddr = row->key.other,
                                       .place = place == last_place ? "" : place,
                                       .counts = row->self };

        if (object && next)
            counted.follows_gap = !bridge(instructions, object, next, counted.vaddr);
        next = counted.vaddr + disassemble(object, counted.vaddr, &counted.text);
        last_place = place;
        g_array_append_val(instructions, counted);
    }
    return instructions;
}
