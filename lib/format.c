/* The few printf conversions that the kernel and the built-in workloads use. */
#include "lib/format.h"

#include "lib/bytes.h"

static const char digits[] = "0123456789abcdef";

struct conversion {
    bool left, zeros, grouped, wide;
    size_t width;
};

static void put_bytes(struct text *text, const char *bytes, size_t length)
{
    length = MIN(length, text->capacity_bytes - 1 - text->length);
    bytes_copy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

static void put_field(struct text *text, const struct conversion *how, const char *field,
                      size_t length)
{
    for (size_t i = length; !how->left && i < how->width; i++)
        format_put(text, how->zeros ? '0' : ' ');
    put_bytes(text, field, length);
    for (size_t i = length; how->left && i < how->width; i++)
        format_put(text, ' ');
}

static void put_number(struct text *text, const struct conversion *how, uint64_t magnitude,
                       unsigned base, bool negative)
{
    char field[sizeof("-18,446,744,073,709,551,615")];
    size_t start = sizeof(field);

    for (unsigned place = 0; magnitude || !place; place++, magnitude /= base) {
        if (how->grouped && place && place % 3 == 0)
            field[--start] = ',';
        field[--start] = digits[magnitude % base];
    }
    if (negative)
        field[--start] = '-';
    put_field(text, how, field + start, sizeof(field) - start);
}

static const char *parse_conversion(const char *format, struct conversion *how)
{
    for (; *format == '-' || *format == '0' || *format == '\''; format++) {
        how->left |= *format == '-';
        how->zeros |= *format == '0';
        how->grouped |= *format == '\'';
    }
    for (; *format >= '0' && *format <= '9'; format++)
        how->width = how->width * 10 + (*format - '0');
    for (; *format == 'l' || *format == 'z'; format++)
        how->wide = true;
    return format;
}

void format_append_list(struct text *text, const char *format, va_list arguments)
{
    text->bytes[text->length] = '\0';
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            format_put(text, *format);
            continue;
        }

        struct conversion how = { 0 };

        format = parse_conversion(format, &how);
        if (*format == 's') {
            const char *string = va_arg(arguments, const char *);

            put_field(text, &how, string, string_length(string));
        } else if (*format == 'c') {
            char c = (char)va_arg(arguments, int);

            put_field(text, &how, &c, 1);
        } else if (*format == 'd') {
            int64_t value = how.wide ? va_arg(arguments, long) : (int64_t)va_arg(arguments, int);

            put_number(text, &how, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
        } else {
            uint64_t value =
                how.wide ? va_arg(arguments, unsigned long) : (uint64_t)va_arg(arguments, unsigned);

            put_number(text, &how, value, *format == 'x' ? 16 : 10, false);
        }
    }
}

void format_append(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_append_list(text, format, arguments);
    va_end(arguments);
}
