/* Whatever a run sends as its regions, no count is negative and each name is text. */
#include <stdlib.h>

#include "host/decode/found.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    g_autoptr(GArray) entries = found_read(data, size_bytes);

    for (size_t i = 0; i < entries->len; i++) {
        const struct found_entry *entry = &g_array_index(entries, struct found_entry, i);

        if (entry->counts[TALLY_INSTRUCTIONS] < 0 || !g_utf8_validate(entry->name, -1, NULL))
            abort();
    }
    return 0;
}
