/*
 * Tables of numbers as JSON strings. As JSON values, the millions of numbers in a large program's
 * profile would take gigabytes of memory.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* `numbers` holds int64_t, row after row. Both return a new string. */

/* Base 64 of the numbers as varints. */
json_t *packed_encode(const GArray *numbers);

/* Smaller: base 64 of a zstd frame, which has column after column, as changes from row to row. */
json_t *packed_compress(const GArray *numbers, size_t width);

/* These return the numbers, or NULL unless the text is whole rows. */
GArray *packed_decode(const char *text, size_t width);
GArray *packed_decompress(const char *text, size_t width);
