/* Numbers as text. Each function returns its text by value, so there is nothing to free. */
#pragma once

#include "host/result/shape.h"

#define NUMBER_BYTES 64

struct number {
    char text[NUMBER_BYTES];
};

/* 2,500,004 */
struct number number_count(int64_t count);

/* 1,234.50, or 0.0012 so that a small value never reads as 0. Empty for NAN. */
struct number number_real(double value);

/* Whichever of those two suits the amount. Empty if there is none. */
struct number number_amount(struct amount amount);

/* The same for programs: every digit and no separators. */
struct number number_plain(struct amount amount);

/* These two are empty if it is not there. */
struct number number_optional(struct optional number);
struct number number_address(struct optional address);

/* 48 KiB, 1.5 MiB */
struct number number_bytes(double size_bytes);

/* 12.3 ms */
struct number number_duration(double time_ns);

/* A fraction as 12.50% */
struct number number_percent(double fraction);
