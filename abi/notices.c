/* The table of notices, as data. */
#include "abi/notices.h"

#define NOTICE_ROW(code, kind, format) { #code, NOTICE_##kind, notice_format_##code },

const struct notice_row notice_table[NOTICE_COUNT] = { FOR_EACH_NOTICE(NOTICE_ROW) };
