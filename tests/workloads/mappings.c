/* Makes COUNT mappings that cannot merge, and gives them back in an order that leaves holes. */
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE      4096L
#define COUNT_MAX 60000

static char *pages[COUNT_MAX];

static char *map(long size_bytes, int access)
{
    char *bytes = mmap(NULL, size_bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (bytes == MAP_FAILED)
        exit(1);
    return bytes;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

    if (count < 1 || count > COUNT_MAX)
        return 2;
    for (long i = 0; i < count; i++) {
        pages[i] = map(PAGE, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
        if (*(volatile char *)pages[i])
            return 3;
    }
    for (long i = 0; i < count; i += 2)
        munmap(pages[i], PAGE);

    /* None of the holes, in addresses or in memory, is large enough for these. */
    for (long i = 0; i < count; i += 2)
        pages[i] = map(2 * PAGE, PROT_READ);
    for (long i = 0; i < count; i++)
        munmap(pages[i], i % 2 ? PAGE : 2 * PAGE);
    return 0;
}
