/* The emulated PMU's decoder, on encodings taken from an assembler. */
#include <string.h>

#include "emu/insn.h"
#include "tests/unit/test.h"

#define CODE(text) text, sizeof(text) - 1

static struct insn insn_of(const char *bytes, size_t size_bytes)
{
    struct insn insn = { .vaddr = 0x400000, .size_bytes = size_bytes };

    memcpy(insn.bytes, bytes, size_bytes);
    return insn;
}

TEST(instructions_are_told_apart_behind_any_prefix)
{
    static const struct {
        const char *bytes;
        size_t size_bytes;
        enum insn_kind kind;
    } cases[] = {
        { CODE("\x3e\x75\x00"), INSN_CONDITIONAL },
        { CODE("\x0f\x8f\x00\x00\x00\x00"), INSN_CONDITIONAL },
        { CODE("\xe2\xfe"), INSN_CONDITIONAL },
        { CODE("\xeb\x00"), INSN_JUMP },
        { CODE("\x3e\x41\xff\xe3"), INSN_INDIRECT_JUMP },
        { CODE("\xf2\xe8\x00\x00\x00\x00"), INSN_CALL },
        { CODE("\xff\x10"), INSN_INDIRECT_CALL },
        { CODE("\xf3\xc3"), INSN_RETURN },
        { CODE("\x48\xcb"), INSN_FAR_BRANCH },
        { CODE("\x0f\x05"), INSN_SYSCALL },
        { CODE("\x48\x0f\x07"), INSN_SYSRET },
        { CODE("\x48\xcf"), INSN_IRET },
        { CODE("\xcd\x80"), INSN_INT },
        { CODE("\xf3\x48\xab"), INSN_REP },
        { CODE("\x66\x0f\xa2"), INSN_CPUID },
        { CODE("\x0f\x33"), INSN_RDPMC },
        { CODE("\x66\x0f\xae\x38"), INSN_CLFLUSH },
        { CODE("\x0f\xae\xf8"), INSN_PLAIN }, /* sfence */
        { CODE("\xff\x30"), INSN_PLAIN },     /* push */
        { CODE("\xa4"), INSN_PLAIN },         /* movsb */
        { CODE("\xf3\x90"), INSN_PAUSE },
        { CODE("\xf0\x48\x0f\xc7\x0b"), INSN_CMPXCHG_PAIR },
        { CODE("\xf3\x41\x90"), INSN_PLAIN }, /* xchg r8d, eax */
        { CODE("\x0f\x01\xd8"), INSN_VMRUN },
        { CODE("\x0f\x01\xd9"), INSN_PLAIN },     /* vmmcall */
        { CODE("\x0f\x38\x33\xc0"), INSN_PLAIN }, /* a three-byte opcode */
        { CODE("\xc5\xf8\x77"), INSN_PLAIN },     /* vzeroupper */
        { CODE("\x48"), INSN_PLAIN },             /* dec eax */
        { "\x0f\xa2", 1, INSN_PLAIN },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct insn insn = insn_of(cases[i].bytes, cases[i].size_bytes);

        assert_int_equal(insn_classify(&insn), cases[i].kind);
    }
}

TEST(clflush_names_its_address_in_every_form)
{
    static const struct insn_registers registers = {
        .general = { [0] = 0x700000010, [4] = 0x4000, [5] = 0x5000, [12] = 0xC0, [13] = 0xD000 },
        .fs_base = 0x90000,
    };
    static const struct {
        const char *bytes;
        size_t size_bytes;
        uint64_t vaddr;
    } cases[] = {
        { CODE("\x0f\xae\x38"), 0x700000010 },                     /* [rax] */
        { CODE("\x67\x0f\xae\x38"), 0x10 },                        /* [eax] */
        { CODE("\x0f\xae\x7d\xf0"), 0x4FF0 },                      /* [rbp - 16] */
        { CODE("\x0f\xae\x3c\x24"), 0x4000 },                      /* [rsp] */
        { CODE("\x43\x0f\xae\xbc\xa5\x00\x01\x00\x00"), 0xD400 },  /* [r13 + r12 * 4 + 256] */
        { CODE("\x0f\xae\x3d\xf9\xff\xff\xff"), 0x400000 },        /* [rip - 7] */
        { CODE("\x64\x0f\xae\x3c\x25\x08\x00\x00\x00"), 0x90008 }, /* [fs:8] */
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct insn insn = insn_of(cases[i].bytes, cases[i].size_bytes);

        assert_int_equal(insn_flushed_vaddr(&insn, &registers), cases[i].vaddr);
    }
}
