/* What an instruction costs. It follows from the program's bytes, wherever blocks are cut. */
#pragma once

#include "user/translator/scan.h"

/* While scanning: fills in the item's `effects`, `weight` and `chases`. It may call cache_page().
 */
void weigh_instruction(struct scanned *item);
