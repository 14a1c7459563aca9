/* Whatever a program writes as its perf map, a function that is found holds the address. */
#include <stdlib.h>

#include "host/profile/perf_map.h"

#define VADDR_MAX 0x2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    struct perf_map *map = perf_map_new();

    perf_map_add_text(map, 0, 0, (const char *)data, size_bytes);
    for (uint64_t vaddr = 0; vaddr < VADDR_MAX; vaddr += 0x100) {
        const struct perf_map_function *found = perf_map_find(map, 0, vaddr, size_bytes / 2);

        if (found && (!found->name || vaddr - found->vaddr >= found->size_bytes))
            abort();
    }
    perf_map_free(map);
    return 0;
}
