/* Text on the screen, for a machine whose serial port nobody is watching. */
#pragma once

#include "lib/platform/boot_info.h"

void screen_open(const struct framebuffer *framebuffer, struct extents *memory);

/* Replaces what is shown with printable ASCII lines: the last ones, if not all fit. */
void screen_show(const char *text);

/* Shows the text a numbered page at a time, for ever. Returns at once if it needs only one. */
void screen_page_through(const char *text);
