/*
 * The pages that this process has touched, for the cost of the faults that Linux would take. The
 * kernel knows them too, but not which instruction touched them.
 */
#pragma once

#include "lib/base.h"

/* Returns whether the access would fault. */
bool pages_touch(uint64_t vaddr);

/* The range has new pages. Of a file's, Linux maps 16 at each fault. */
void pages_renew(uint64_t vaddr, uint64_t size_bytes, bool of_file);

void pages_move(uint64_t to_vaddr, uint64_t from_vaddr, uint64_t size_bytes);
