/* Whatever a program prints, each row that is read from it has a name and a time. */
#include <stdlib.h>

#include "host/suite/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    g_autoptr(GArray) rows = reports_read((const char *)data, size_bytes);

    for (size_t i = 0; i < rows->len; i++) {
        const struct reported *row = &g_array_index(rows, struct reported, i);

        if (!*row->name || !g_utf8_validate(row->name, -1, NULL) || !(row->iteration_ns >= 0))
            abort();
    }
    return 0;
}
