/* A region, and a function, for each thing that the event `cost` charges for. */
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "ringside.h"

#define PAGES 300
#define CALLS 50

#define APART __attribute__((noipa))

APART static void touch_pages(volatile char *memory)
{
    for (int i = 0; i < PAGES; i++)
        memory[i * 4096L] = 1;
}

APART static void make_calls(void)
{
    for (int i = 0; i < CALLS; i++) {
        long number = SYS_getppid;

        __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    }
}

APART static void clear(void *memory, size_t size_bytes)
{
    __asm__ volatile("rep stosb" : "+D"(memory), "+c"(size_bytes) : "a"(0) : "memory");
}

static void *do_nothing(void *argument)
{
    return argument;
}

static void *map_pages(void *at)
{
    return mmap(at, PAGES * 4096L, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

int main(void)
{
    void *memory = map_pages(NULL);
    pthread_t thread;

    for (int round = 0; round < 2; round++) {
        ringside_begin("fresh pages");
        touch_pages(memory);
        ringside_end("fresh pages");
        ringside_begin("used pages");
        touch_pages(memory);
        ringside_end("used pages");
        ringside_begin("clear");
        clear(memory, PAGES * 4096L);
        ringside_end("clear");
        map_pages(memory);
    }
    ringside_begin("calls");
    make_calls();
    ringside_end("calls");
    ringside_begin("thread");
    pthread_create(&thread, NULL, do_nothing, NULL);
    ringside_end("thread");
    return pthread_join(thread, NULL);
}
