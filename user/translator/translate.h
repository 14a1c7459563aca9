/* Translates the program's code into the code cache. */
#pragma once

#include "user/translator/cache.h"

/* Finds the block or makes it, which may flush the cache. NULL if `rip` cannot be fetched. */
struct block *translate(uint64_t rip, enum entry entry);
