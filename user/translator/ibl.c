/*
 * Indirect branch lookup. The low 16 bits of the target choose a slot of a table, which holds the
 * address of a prologue. That prologue checks that it is the right one. Nothing changes a flag.
 */
#include "user/translator/writer.h"

/* R10 becomes the address, in words, of the slot for the target in RCX. */
static void write_slot_address(enum entry entry)
{
    emit_constant(CODE, R10, (uintptr_t)cache_ibl_table(entry) / sizeof(uint64_t));
    EMIT(CODE, "\x66\x41\x89\xca"); /* mov r10w, cx */
}

void ibl_write_jump(const struct writer *writer)
{
    if (writer->single_step) {
        emit_exit_stub(CODE, CAUSE_IBL_MISS + ENTRY_SINGLE * CAUSE_COUNT);
        return;
    }
    write_slot_address(ENTRY_INDIRECT);
    EMIT(CODE, "\x42\xff\x24\xd5\0\0\0\0"); /* jmp [r10 * 8] */
}

void ibl_write_return(void)
{
    write_slot_address(ENTRY_RETURN);
    EMIT(CODE, "\x4e\x8b\x14\xd5\0\0\0\0" /* mov r10, [r10 * 8] */
               "\x4c\x89\x14\x24"         /* mov [rsp], r10 */
               "\xc3");                   /* ret */
}

/* Goes on if RCX is `rip`, and otherwise to the dispatcher. */
void ibl_write_check(uint64_t rip, enum entry entry)
{
    emit_constant(CODE, R10, -rip);
    EMIT(CODE, "\x4a\x8d\x0c\x11" /* lea rcx, [rcx + r10] */
               "\xe3\x05");       /* jrcxz over the jump */
    emit_jump(CODE, arena_at(cache.miss_stubs[entry]));
}
