/* What the rest of arch/ needs of paging.c. */
#pragma once

#include "arch/x86_64/x86.h"

/* Without EFER.NXE, the no-execute bit is reserved. */
void paging_use_nx(bool enabled);

/* Lets ring 3 reach all RAM at `vaddr`, a multiple of 512 GiB, plus the physical address. */
void paging_alias_ram(uint64_t space, uint64_t vaddr);
