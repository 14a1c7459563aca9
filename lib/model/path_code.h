/* Writes the edges and bodies of paths.h, at the `hot` cursor. It checks no bounds. */
#pragma once

#include "lib/model/paths.h"

/* The most that an edge and a body take at either cursor, whatever their descriptions say. */
#define PATH_ROW_BYTES_MAX (2 * UINT8_MAX * 160 + 512)

/* A body ends in a jump that looks its next edge up. Returns that jump's displacement. */
uint8_t *path_code_write_body(struct paths *paths, int32_t heading, const struct traced *block);

/*
 * Writes a test that falls through if the next row has that heading, and makes `jump`, the
 * displacement of a body's last jump, lead to it. A failed test jumps to where `jump` led before.
 * Returns the displacement of that jump; or NULL after a body's second test, since more do not pay.
 */
uint8_t *path_code_write_guard(struct paths *paths, uint8_t *jump, int32_t heading);

/* The body of `to`, or a jump to it, must follow. It adds `sums` to the sums. */
void path_code_write_edge(struct paths *paths, const struct traced *from, const struct traced *to,
                          struct traced_sums sums);
void path_code_write_jump(struct paths *paths, const uint8_t *body);
