/* Numbers as text. The locale has no say, so output is the same everywhere. */
#include "host/render/number.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define GROUP_DIGITS 3
/* Outside this range two decimals say too little, or the digits would not fit. */
#define DECIMALS_FROM  0.095
#define DECIMALS_BELOW 1e19

static G_GNUC_PRINTF(1, 2) struct number print(const char *format, ...)
{
    struct number number;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(number.text, sizeof(number.text), format, arguments);
    va_end(arguments);
    return number;
}

static struct number with_separators(struct number plain)
{
    struct number grouped = { "" };
    const char *in = plain.text;
    char *out = grouped.text;

    if (*in == '-')
        *out++ = *in++;
    for (size_t digits = strspn(in, "0123456789"); digits > 0;) {
        *out++ = *in++;
        if (--digits > 0 && digits % GROUP_DIGITS == 0)
            *out++ = ',';
    }
    g_strlcpy(out, in, grouped.text + sizeof(grouped.text) - out);
    return grouped;
}

struct number number_count(int64_t count)
{
    return with_separators(print("%" PRId64, count));
}

struct number number_real(double value)
{
    if (isnan(value))
        return (struct number){ "" };
    if (value == 0)
        return (struct number){ "0.00" };
    if (fabs(value) < DECIMALS_FROM || fabs(value) >= DECIMALS_BELOW)
        return print("%#.2g", value);
    return with_separators(print("%.2f", value));
}

struct number number_amount(struct amount amount)
{
    if (amount.is_whole)
        return number_count(amount_integer(amount));
    return number_real((double)amount.number);
}

struct number number_plain(struct amount amount)
{
    if (amount.is_whole)
        return print("%" PRId64, amount_integer(amount));
    return amount_is_there(amount) ? print("%.15g", (double)amount.number) : (struct number){ "" };
}

struct number number_optional(struct optional number)
{
    return number.is_there ? number_count((int64_t)number.value) : (struct number){ "" };
}

struct number number_address(struct optional address)
{
    return address.is_there ? print("0x%" PRIx64, address.value) : (struct number){ "" };
}

static struct number with_unit(double value, double step, const char *const units[])
{
    for (; value >= step && units[1]; units++)
        value /= step;
    return print("%.*g %s", value < 100 ? 3 : 4, value, *units);
}

struct number number_bytes(double size_bytes)
{
    return with_unit(size_bytes, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct number number_duration(double time_ns)
{
    return with_unit(time_ns, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct number number_percent(double fraction)
{
    return isnan(fraction) ? (struct number){ "" }
                           : print("%s%%", number_real(100 * fraction).text);
}
