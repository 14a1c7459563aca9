/* The service's copies of work that ring 0 does itself wherever it runs at full speed. */
#include "lib/bytes.h"
#include "lib/platform/page_tables.h"
#include "lib/platform/vectors.h"

const uint64_t *service_skip_zeros(const uint64_t *word, const uint64_t *end);
uint64_t service_count_accessed(uint64_t root_paddr, uint64_t start, uint64_t end);
void service_exchange(struct vectors *save, const struct vectors *load, bool xsave);

const uint64_t *service_skip_zeros(const uint64_t *word, const uint64_t *end)
{
    return bytes_skip_zeros(word, end);
}

uint64_t service_count_accessed(uint64_t root_paddr, uint64_t start, uint64_t end)
{
    return page_tables_accessed_bytes(SPACE_RAM_VADDR, root_paddr, start, end);
}

void service_exchange(struct vectors *save, const struct vectors *load, bool xsave)
{
    vectors_exchange(save, load, xsave);
}
