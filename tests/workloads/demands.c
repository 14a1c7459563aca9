/* Asks, by its argument, for one thing that Ringside lacks or limits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

static int exhaust_memory(void)
{
    static void *volatile last;
    int megabytes = 0;

    while ((last = malloc(1 << 20)))
        megabytes++;
    return printf("%d\n", megabytes) < 0;
}

static int show_surroundings(void)
{
    struct timespec now;
    unsigned long random = 0;

    clock_gettime(CLOCK_REALTIME, &now);
    return getrandom(&random, sizeof(random), 0) < 0 ||
           printf("%p %p %ld.%ld %lx\n", (void *)&now, sbrk(0), now.tv_sec, now.tv_nsec, random) <
               0;
}

int main(int argc, char **argv)
{
    const char *wish = argc > 1 ? argv[1] : "";

    if (strcmp(wish, "socket") == 0)
        return socket(AF_PACKET, SOCK_RAW, 0) < 0 && socket(AF_PACKET, SOCK_DGRAM, 0) < 0;
    if (strcmp(wish, "memory") == 0)
        return exhaust_memory();
    if (strcmp(wish, "surroundings") == 0)
        return show_surroundings();
    if (strcmp(wish, "unsteady") == 0)
        for (volatile unsigned left = __rdtsc() / 16 % 1000000; left; left--)
            continue;
    if (strcmp(wish, "abort") == 0)
        abort();
    return 0;
}
