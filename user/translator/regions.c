/* Writes the `regions` stream. An entry is rare, so each goes to the kernel at once. */
#include "user/translator/regions.h"

#include "abi/record.h"
#include "lib/bytes.h"
#include "user/translator/array.h"
#include "user/translator/functions.h"
#include "user/translator/valgrind.h"

#define NUMBERS_BYTES ((8 + TALLY_COUNT) * VARINT_MAX_BYTES)

void regions_put(const struct region_entry *entry, const char *name)
{
    uint8_t *start = array_start(ARRAY_REGION_ENTRY), *next = start;
    uint32_t flags = entry->flags;
    size_t length = name ? string_length(name) : 0;

    if (length > REGION_NAME_MAX_BYTES) {
        length = REGION_NAME_MAX_BYTES;
        flags |= REGION_LONG_NAME;
    }

    const uint64_t heading[] = { entry->kind,  CONTROL->image, CONTROL->thread_id, entry->number,
                                 entry->calls, flags,          TALLY_COUNT };

    array_reserve(ARRAY_REGION_ENTRY, NUMBERS_BYTES + length);
    for (size_t i = 0; i < ARRAY_LEN(heading); i++)
        next += record_put_varint(next, (int64_t)heading[i]);
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        next += record_put_varint(next, (int64_t)entry->counts[tally]);
    next += record_put_varint(next, (int64_t)length);
    bytes_copy(next, name, length);
    CONTROL->range = (struct translator_range){ (uintptr_t)start, (uintptr_t)next + length };
    context_ask_kernel(REQUEST_REGION);
}

void regions_enter(void)
{
    if (CONTROL->answers_valgrind)
        valgrind_enter();
    if (CONTROL->watches_functions)
        functions_enter();
}

void regions_stop(enum translator_request request)
{
    if (CONTROL->answers_valgrind)
        valgrind_stop(request);
    if (CONTROL->watches_functions)
        functions_stop();
}

void regions_finish(void)
{
    if (CONTROL->answers_valgrind)
        valgrind_finish();
    if (CONTROL->watches_functions)
        functions_finish();
}
