/*
 * Generates functions, and names them in a perf map. Each begins with the same block, and takes
 * 2 * turns + 4 instructions.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static FILE *map;

static void generate(uint8_t *place, uint32_t turns)
{
    /* nop; jmp next; next: mov ecx, turns; again: dec ecx; jnz again; ret */
    static const uint8_t code[] = { 0x90, 0xeb, 0, 0xb9, 0, 0, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };

    memcpy(place, code, sizeof(code));
    memcpy(place + 4, &turns, sizeof(turns));
}

static void name(const uint8_t *place, const char *text)
{
    fprintf(map, "%p d %s\n", (const void *)place, text);
    fflush(map);
}

static void run(uint8_t *place)
{
    ((void (*)(void))place)();
}

int main(void)
{
    uint8_t *reused =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *kept = reused + 256, *flushed = reused + 512;
    const char *names[] = { "JS:^old /app/a b.js:3:1", "JS:*old /app/a b.js:3:1", "py::new:/a.py" };
    char path[64];

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    map = fopen(path, "w");
    fputs("no line of a map\n", map);

    /* As Node and Python do: each function is named before it runs. */
    for (uint32_t i = 0; i < 3; i++) {
        generate(reused, 1000 << i);
        name(reused, names[i]);
        run(reused);
    }

    /* As Java does: only what is left at the end is named. */
    generate(kept, 10000);
    run(kept);
    generate(flushed, 20000);
    run(flushed);
    memset(flushed, 0xc3, 13);
    name(kept, "int Main.kept(int)");
    name(flushed, "void Main.neverRan()");
    return 0;
}
