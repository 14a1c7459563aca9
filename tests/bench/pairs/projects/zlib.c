/* Work for two commits of zlib. Its header is not here, so its functions are declared below. */
#include "../pair.h"

unsigned long crc32(unsigned long crc, const void *bytes, unsigned size_bytes);
int compress2(void *to, unsigned long *to_bytes, const void *from, unsigned long from_bytes,
              int level);

#define INPUT_BYTES 262144UL

PAIR(zlib_crc)
{
    int *input = random_numbers(INPUT_BYTES / sizeof(int), 1 << 30);
    unsigned long crc = 0;

    for (int i = 0; i < 80; i++)
        crc = crc32(crc, input, INPUT_BYTES);
    return (long)crc;
}

PAIR(zlib_store)
{
    int *input = random_numbers(INPUT_BYTES / sizeof(int), 1 << 30);
    char *output = take(2, INPUT_BYTES);
    unsigned long size_bytes = 0;

    for (int i = 0; i < 60; i++) {
        size_bytes = 2 * INPUT_BYTES;
        need(!compress2(output, &size_bytes, input, INPUT_BYTES, 0));
    }
    return (long)size_bytes;
}
