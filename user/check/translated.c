/* Checks a counter against the translator, on real code: a compressor and a checksum. */
#include "abi/translation.h"
#include "lib/crc32.h"
#include "lib/lz4.h"
#include "user/check/check.h"

#define TEXT_BYTES  (16 * KIB)
#define TURNS       2
#define SYS_GETPID  39
#define WORD_FACTOR 48271

static void loop_compressing(uint64_t turns)
{
    static const char *const words[] = { "counter", "ring", "sample", "core", "branch" };
    static char plain[TEXT_BYTES];
    static uint8_t packed[TEXT_BYTES + LZ4_SLACK_BYTES], unpacked[TEXT_BYTES];
    static struct lz4_table table;

    for (; turns; turns--) {
        struct text text = TEXT_IN(plain);
        size_t at = 0;

        for (uint32_t i = 0, random = 1; i < TEXT_BYTES / 8; i++, random *= WORD_FACTOR)
            format_append(&text, "%s %u ", words[random % ARRAY_LEN(words)], random >> 26);
        bytes_clear(&table, sizeof(table));

        size_t size_bytes =
            lz4_pack(&table, (uint8_t *)plain, sizeof(plain), &at, packed, TEXT_BYTES);

        size_bytes = lz4_unpack(packed, size_bytes, unpacked, sizeof(unpacked), 0);
        ringside_keep(crc32_of(unpacked, size_bytes));
    }
}

/* The kernel notices at its next entry. */
static void set_translated(bool translated)
{
    PASSTHROUGH->translated = translated;
    runtime_syscall(SYS_GETPID, 0, 0, 0, 0, 0, 0);
}

static __attribute__((noipa)) uint64_t count_translated(uint64_t turns)
{
    set_translated(true);

    uint64_t before = __builtin_ia32_rdpmc(TALLY_INSTRUCTIONS);

    loop_compressing(turns);

    uint64_t count = __builtin_ia32_rdpmc(TALLY_INSTRUCTIONS) - before;

    set_translated(false);
    return count;
}

void check_translated(const struct rig *rig, struct finding *finding)
{
    loop_compressing(1); /* which may build a table */

    uint64_t instructions = count_translated(1 + TURNS) - count_translated(1);

    rig_start(BIT(rig->gauge), USER_INSTRUCTIONS);
    finding_compare(finding, rig->gauge, rig_tolerate(rig, instructions),
                    rig_count_turns(rig, rig->gauge, loop_compressing, TURNS));
    finding_settle(finding, "the counter and the translator disagree on the same program");
}
