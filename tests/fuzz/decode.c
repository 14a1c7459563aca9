/*
 * The x86 decoder stays within its bytes, and gives what it copies Zydis's length. Any instruction
 * or loop can be given a cost.
 */
#include "lib/x86/decode.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/cost.h"
#include "lib/x86/address.h"

static void price_loop(const uint8_t *bytes, size_t size_bytes)
{
    size_t body_bytes = MIN(size_bytes, COST_LOOP_MAX_BYTES);
    uint8_t *body = memcpy(calloc(1, body_bytes + X86_DECODE_READ_BYTES), bytes, body_bytes);

    cost_of_loop_stall(body, body_bytes);
    free(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    uint8_t code[X86_DECODE_READ_BYTES] = { 0 };
    struct x86_instruction own;
    ZydisDecodedInstruction reference;
    ZydisDecoder decoder;

    price_loop(bytes, size_bytes);
    memcpy(code, bytes, MIN(size_bytes, sizeof(code)));
    x86_decode(&own, code);
    if (own.flow == X86_FLOW_OTHER)
        return 0;
    if (!own.length || own.length > X86_LENGTH_MAX)
        abort();

    struct x86_effects effects = x86_effects(&own, code);

    cost_of_instruction(&own, &effects);
    cost_chases_pointer(&own, code);
    x86_changed_registers(&own, code);
    x86_wide_bytes(&own, code);
    for (size_t i = 0; i < effects.access_count; i++)
        x86_address(&own, code, 0, effects.accesses[i].place);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

    /* Knights Corner has encodings of its own. */
    if (ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code, X86_LENGTH_MAX, &reference)) &&
        reference.meta.isa_ext != ZYDIS_ISA_EXT_KNC &&
        reference.meta.isa_ext != ZYDIS_ISA_EXT_KNCE &&
        reference.meta.isa_ext != ZYDIS_ISA_EXT_KNCV && reference.length != own.length)
        abort();
    return 0;
}
