/* elfutils runs each function's unwinding program, and this keeps the few forms that compilers use.
 */
#include "host/profile/unwind.h"

#include <dwarf.h>
#include <stdlib.h>

#include "host/base/section.h"
#include "host/profile/index.h"
#include "host/profile/symtab.h"
#include "lib/bytes.h"
#include "lib/executable.h"

#define STUB_OPERATIONS 9   /* in the expression that linkers write for a PLT */
#define ENTRY_MAX_BYTES 256 /* of the loader's own entry code, which has no rules */

struct maker {
    struct executable program;
    GArray *rows, *rules;
    struct index known_rules;
    uint64_t next_vaddr; /* up to which there are rows */
};

static bool is_small(int64_t offset)
{
    return offset > INT16_MIN && offset < UNWIND_UNKNOWN;
}

/* Where the caller's value of a register is. A function that says nothing leaves it alone. */
static int16_t place_of(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;

    if (dwarf_frame_register(frame, number, room, &operations, &count))
        return UNWIND_UNKNOWN;
    if (!count)
        return UNWIND_SAME;
    if (operations[0].atom == DW_OP_call_frame_cfa && count == 2) {
        operations++;
        count--;
    }
    if (count == 1 && operations->atom == DW_OP_breg0 + UNWIND_RBP && !operations->number)
        return UNWIND_AT_RBP;
    if (count == 1 && operations->atom == DW_OP_plus_uconst &&
        is_small((int64_t)operations->number))
        return (int16_t)operations->number;
    return UNWIND_UNKNOWN;
}

static enum unwind_kind find_frame_address(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_frame_cfa(frame, &operations, &count) || !count)
        return UNWIND_LOST;

    bool is_plain = operations->atom == DW_OP_bregx;
    uint64_t base = is_plain ? operations->number : (uint64_t)operations->atom - DW_OP_breg0;
    int64_t offset = (int64_t)(is_plain ? operations->number2 : operations->number);

    if (base >= UNWIND_REGISTERS || offset != (int32_t)offset)
        return UNWIND_LOST;
    rule->base = base;
    rule->offset = (int32_t)offset;
    if (count == 1)
        return UNWIND_CALL;
    if (count == STUB_OPERATIONS && operations[1].atom == DW_OP_breg0 + UNWIND_RETURN &&
        operations[4].atom == DW_OP_lit11)
        return UNWIND_STUB;
    if (operations[1].atom != DW_OP_deref || count > 3 ||
        (count == 3 &&
         (operations[2].atom != DW_OP_plus_uconst || !is_small((int64_t)operations[2].number))))
        return UNWIND_LOST;
    rule->loaded_offset = (int16_t)(count == 3 ? operations[2].number : 0);
    return UNWIND_LOADED;
}

static struct unwind_rule rule_of(Dwarf_Frame *frame, bool is_signal)
{
    struct unwind_rule rule = { .rbp = place_of(frame, UNWIND_RBP),
                                .rbx = place_of(frame, UNWIND_RBX) };
    int16_t return_place = place_of(frame, UNWIND_RETURN);

    if (is_signal || return_place == UNWIND_SAME)
        return (struct unwind_rule){ .kind = is_signal ? UNWIND_SIGNAL : UNWIND_END };
    rule.kind =
        return_place == -(int)sizeof(uint64_t) ? find_frame_address(frame, &rule) : UNWIND_LOST;
    return rule.kind == UNWIND_LOST ? (struct unwind_rule){ 0 } : rule;
}

static const struct executable_segment *code_segment(const struct maker *maker, uint64_t vaddr)
{
    for (size_t i = 0; i < maker->program.segment_count; i++) {
        const struct executable_segment *segment = &maker->program.segments[i];

        if (segment->executable && vaddr - segment->vaddr <= segment->file_bytes)
            return segment;
    }
    return NULL;
}

static void add_row(struct maker *maker, uint64_t vaddr, struct unwind_rule rule)
{
    const struct executable_segment *segment = code_segment(maker, vaddr);
    struct unwind_row *last =
        maker->rows->len ? &g_array_index(maker->rows, struct unwind_row, maker->rows->len - 1)
                         : NULL;

    if (!segment)
        return;

    struct unwind_row row = {
        vaddr - segment->vaddr + segment->file_offset,
        index_number(&maker->known_rules, bytes_number(&rule, sizeof(uint64_t)),
                     index_pair(rule.rbp, rule.rbx)),
    };

    if (row.rule == maker->rules->len)
        g_array_append_val(maker->rules, rule);
    if (last && last->file_offset == row.file_offset)
        *last = row;
    else if (!last || (last->rule != row.rule && last->file_offset < row.file_offset))
        g_array_append_val(maker->rows, row);
}

static void add_function(struct maker *maker, Dwarf_CFI *const *sources, uint64_t vaddr,
                         uint64_t end)
{
    uint64_t entry = maker->program.entry_vaddr;
    Dwarf_Frame *frame;
    bool is_signal;

    if (maker->next_vaddr <= entry && entry < vaddr && vaddr - entry <= ENTRY_MAX_BYTES)
        add_row(maker, entry, (struct unwind_rule){ .kind = UNWIND_END });
    for (vaddr = MAX(vaddr, maker->next_vaddr);
         vaddr < end && (!dwarf_cfi_addrframe(sources[0], vaddr, &frame) ||
                         !dwarf_cfi_addrframe(sources[1], vaddr, &frame));) {
        Dwarf_Addr row_end = 0;

        dwarf_frame_info(frame, NULL, &row_end, &is_signal);
        add_row(maker, vaddr, rule_of(frame, is_signal));
        free(frame);
        vaddr = row_end > vaddr ? row_end : end;
    }
    add_row(maker, vaddr, (struct unwind_rule){ 0 });
    maker->next_vaddr = vaddr;
}

struct unwind_rule unwind_find_rule(Dwfl_Module *module, uint64_t vaddr)
{
    Dwarf_Addr bias;
    g_autofree Dwarf_Frame *frame = NULL;
    bool is_signal;

    if (dwarf_cfi_addrframe(dwfl_module_eh_cfi(module, &bias), vaddr, &frame) &&
        dwarf_cfi_addrframe(dwfl_module_dwarf_cfi(module, &bias), vaddr, &frame))
        return (struct unwind_rule){ .kind = UNWIND_LOST };
    dwarf_frame_info(frame, NULL, NULL, &is_signal);
    return rule_of(frame, is_signal);
}

GBytes *unwind_make_table(GBytes *file)
{
    size_t size_bytes;
    const void *original = g_bytes_get_data(file, &size_bytes);
    struct maker maker = { 0 };

    if (executable_parse(&maker.program, original, size_bytes) != ERR_OK)
        return NULL;
    elf_version(EV_CURRENT);

    /* elfutils writes to the headers of sections that it decompresses. */
    g_autofree char *bytes = g_memdup2(original, size_bytes);
    g_autoptr(Elf) elf = elf_memory(bytes, size_bytes);
    Dwarf *dwarf = section_find(elf, ".debug_frame", &(GElf_Shdr){ 0 })
                       ? dwarf_begin_elf(elf, DWARF_C_READ, NULL)
                       : NULL;
    Dwarf_CFI *sources[] = { dwarf_getcfi_elf(elf), dwarf_getcfi(dwarf) };
    g_autoptr(GArray) functions = symtab_read_frames(elf, dwarf);
    g_autoptr(GArray) rows = maker.rows = g_array_new(FALSE, FALSE, sizeof(struct unwind_row));
    g_autoptr(GArray) rules = maker.rules = g_array_new(FALSE, FALSE, sizeof(struct unwind_rule));

    for (size_t i = 0; i < functions->len; i++)
        add_function(&maker, sources, g_array_index(functions, struct stretch, i).start,
                     g_array_index(functions, struct stretch, i).end);
    dwarf_cfi_end(sources[0]);
    dwarf_end(dwarf);
    index_clear(&maker.known_rules);
    if (!rows->len)
        return NULL;

    GByteArray *table = g_byte_array_new();

    g_byte_array_append(table, (void *)&(struct unwind_table){ rows->len, rules->len },
                        sizeof(struct unwind_table));
    g_byte_array_append(table, (void *)rows->data, rows->len * sizeof(struct unwind_row));
    g_byte_array_append(table, (void *)rules->data, rules->len * sizeof(struct unwind_rule));
    return g_byte_array_free_to_bytes(table);
}
