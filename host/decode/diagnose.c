/* Explains a stop. A fault's instruction is decoded by Zydis. */
#include "host/decode/diagnose.h"

#include <Zydis/Zydis.h>
#include <glib.h>

#include "abi/stops.h"

#define LINUX_32_BIT_VECTOR 0x80

static const struct known_stop {
    const char *name, *hint;
    bool is_in_system_call;
} known_stops[] = {
    { STOP_TIME_LIMIT, "raise --timeout if it needs longer", false },
    { STOP_STACK_OVERFLOW,
      "for a larger stack, run it as sh -c 'ulimit -s KIB; exec PROGRAM', or link with "
      "-Wl,-z,stack-size=BYTES",
      false },
    { STOP_ABORT, "", true },
    { STOP_SIGNAL, "", true },
    { STOP_ENDLESS_WAIT, "it waits for a thread or a signal, and there is none", true },
    { STOP_THREAD_LIMIT, "a job can have 4,096 threads at a time", true },
    { STOP_PROCESS_LIMIT, "a job can have 1,024 processes at a time", true },
    { STOP_OUT_OF_MEMORY, "raise --memory", true },
};

static struct known_stop find_known(const struct record_stop *stop)
{
    for (size_t i = 0; i < ARRAY_LEN(known_stops); i++)
        if (g_str_equal(stop->name, known_stops[i].name))
            return known_stops[i];
    return (struct known_stop){ stop->name, "", false };
}

/* `hex` has two digits for each byte. */
static bool decode_instruction(const char *hex, ZydisDecodedInstruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size_bytes = 0;
    ZydisDecoder decoder;

    for (; size_bytes < sizeof(bytes) && hex[0] && hex[1]; hex += 2)
        bytes[size_bytes++] = g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size_bytes, instruction));
}

/* Zydis does not call those privileged that IOPL could allow, and version 4.0 leaves out LGDT. */
static bool is_privileged(const ZydisDecodedInstruction *instruction)
{
    return instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
           instruction->meta.category == ZYDIS_CATEGORY_IO ||
           instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
           instruction->mnemonic == ZYDIS_MNEMONIC_LGDT ||
           instruction->mnemonic == ZYDIS_MNEMONIC_CLI ||
           instruction->mnemonic == ZYDIS_MNEMONIC_STI;
}

/* For a #GP or a #UD. An emulator may give either where the CPU gives the other. */
static struct diagnosis diagnose_instruction(const char *name,
                                             const ZydisDecodedInstruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    ZydisInstructionEncoding encoding = instruction->encoding;
    bool is_interrupt = mnemonic == ZYDIS_MNEMONIC_INT;
    bool is_invalid = g_str_equal(name, STOP_INVALID_OPCODE);

    if (mnemonic == ZYDIS_MNEMONIC_RDPMC)
        return (struct diagnosis){
            "bad rdpmc",
            "ECX names no counter that can be read here; the result lists each event's index"
        };
    if (is_privileged(instruction))
        return (struct diagnosis){ "privileged instruction", "workloads run in ring 3" };
    if (mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
        (is_interrupt && instruction->raw.imm[0].value.u == LINUX_32_BIT_VECTOR))
        return (struct diagnosis){ "32-bit system call", "only the syscall instruction is served" };
    if (is_interrupt)
        return (struct diagnosis){ "software interrupt", "only int3 is allowed" };
    if (!is_invalid && instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
        return (struct diagnosis){ name,
                                   "the target is not a canonical address or a 64-bit segment" };
    if (is_invalid && mnemonic == ZYDIS_MNEMONIC_UD2)
        return (struct diagnosis){ name, "ud2, which compilers put where code must not arrive" };
    if (is_invalid &&
        (encoding == ZYDIS_INSTRUCTION_ENCODING_VEX || encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX))
        return (struct diagnosis){ name, "this CPU lacks the vector instruction" };
    return (struct diagnosis){ name, "" };
}

struct diagnosis diagnose_stop(const struct record_stop *stop)
{
    ZydisDecodedInstruction instruction;

    if ((g_str_equal(stop->name, STOP_PROTECTION) ||
         g_str_equal(stop->name, STOP_INVALID_OPCODE)) &&
        decode_instruction(stop->bytes, &instruction))
        return diagnose_instruction(stop->name, &instruction);
    return (struct diagnosis){ stop->name, find_known(stop).hint };
}

/* After a system call the address is past the instruction, perhaps in the next function. */
uint64_t diagnose_stop_vaddr(const struct record_stop *stop)
{
    return stop->ip - find_known(stop).is_in_system_call;
}
