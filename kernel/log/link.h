/* The kernel's end of the link, which abi/link.h describes. */
#pragma once

#include "abi/link.h"
#include "lib/extents.h"

/* Returns where the plan lies, or nothing if the link cannot be mapped. */
struct extent link_open(uint64_t paddr, struct extents *memory);

bool link_is_open(void);
bool link_wants_summary(void);

void link_send_record(enum record_type type, const void *fields);
void link_send_text(const char *text, size_t length);

/* Waits until the host has answered, by changing the plan. Returns false if there is no link. */
bool link_ask(uint64_t question);

/*
 * Sends at most LINK_DATA_MAX_BYTES of a program's output. Returns the TSC ticks for which it
 * waited for room: at least 1, since a run that sends is disturbed as one that waits is.
 */
uint64_t link_send_output(bool is_stderr, const void *bytes, size_t size_bytes);

/* Rises for as long as any core waits for the host. */
uint64_t link_poll_count(void);
