/* printf for code with no C library. */
#pragma once

#include <stdarg.h>

#include "lib/base.h"

/* Always NUL-terminated. What does not fit is dropped. */
struct text {
    char *bytes;
    size_t capacity_bytes;
    size_t length;
};

#define TEXT_IN(array) ((struct text){ .bytes = (array), .capacity_bytes = sizeof(array) })

/* Knows %s, %c, %d, %u, %x and %%, with `l`, `ll` or `z`, a width, and the flags `-`, `0` and `'`.
 */
void format_append(struct text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void format_append_list(struct text *text, const char *format, va_list arguments);

static inline void format_put(struct text *text, char c)
{
    if (text->length + 1 < text->capacity_bytes)
        text->bytes[text->length++] = c;
    text->bytes[text->length] = '\0';
}
