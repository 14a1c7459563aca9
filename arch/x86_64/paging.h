/* What the rest of arch/ needs of paging.c. */
#pragma once

#include "arch/x86_64/x86.h"

/* Without EFER.NXE, the no-execute bit is reserved. */
void paging_use_nx(bool enabled);

/* Where new spaces would map all RAM, they map only that page, at `vaddr`, for ring 0 to read. */
void paging_hide_ram_but(uint64_t vaddr, const void *page);
