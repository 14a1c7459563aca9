/*
 * Prints what mappings of files show, how deep the stack goes and how much memory is in use, for
 * comparison with Linux. Its argument is a file of two pages or more, which it overwrites.
 */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "show.h"

#define PAGE       4096L
#define MIB        (1L << 20)
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Runs the statements in a child, and gives the signal that killed it or 100 + its exit code. */
#define APART(statements)                                                                          \
    ({                                                                                             \
        int status_ = -1;                                                                          \
        if (!fork()) {                                                                             \
            statements;                                                                            \
            _exit(0);                                                                              \
        }                                                                                          \
        wait(&status_);                                                                            \
        WIFSIGNALED(status_) ? WTERMSIG(status_) : 100 + WEXITSTATUS(status_);                     \
    })

static volatile char *map_file(int file, int access, int flags)
{
    return mmap(NULL, 2 * PAGE, access, flags, file, 0);
}

static char *map_zeros(long size_bytes, int flags)
{
    char *pages = mmap(NULL, size_bytes, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    if (pages == MAP_FAILED)
        abort();
    madvise(pages, size_bytes, MADV_NOHUGEPAGE);
    return pages;
}

static void try_file(const char *name)
{
    int file = open(name, O_RDWR), reader = open(name, O_RDONLY);
    volatile char *view = map_file(reader, PROT_READ, MAP_PRIVATE);
    volatile char *own = map_file(file, READ_WRITE, MAP_PRIVATE);
    volatile char *shared_view = map_file(reader, PROT_READ, MAP_SHARED);

    /* Writing what is there already still makes a page the process's own. */
    own[PAGE] = own[PAGE];
    SHOW(pwrite(file, "a", 1, 0), view[0], own[0], shared_view[0]);
    SHOW(pwrite(file, "b", 1, PAGE), view[PAGE], own[PAGE], shared_view[PAGE]);
    SHOW(APART(pwrite(file, "cc", 2, PAGE - 1); _exit(own[PAGE])), view[PAGE], own[PAGE - 1]);

    volatile char *shared = map_file(file, READ_WRITE, MAP_SHARED);

    SHOW(shared[1] = 'd', view[1], own[1], shared_view[1]);
    SHOW(shared[1] = 'e', view[1], own[1], shared_view[1]);
    SHOW(own[2] = 'f', shared[1] = 'g', own[1], shared[2]);
    SHOW(madvise((char *)own, PAGE, MADV_DONTNEED), pread(file, (char *)own + 2, 1, 0), own[2],
         shared[2]);
    SHOW(ftruncate(file, 2), view[1], view[PAGE - 1], shared_view[PAGE - 1]);
    SHOW(APART(view[PAGE]), APART(own[PAGE]), APART(shared[PAGE] = 1), APART(shared_view[PAGE]));
    SHOW(write(file, (char *)shared + PAGE, 1), madvise((char *)own, 2 * PAGE, MADV_POPULATE_READ));
    SHOW(pwrite(file, "h", 1, PAGE + 1), own[PAGE], own[PAGE + 1], shared[PAGE + 1]);
    SHOW(munmap((char *)shared, 2 * PAGE), close(open(name, O_RDWR | O_TRUNC)), APART(view[0]));
    SHOW(madvise(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE,
                 MADV_POPULATE_WRITE));
}

/* The translator must notice both ways of changing the file under a private mapping of code. */
static void try_code(void)
{
    int file = memfd_create("code", 0);

    SHOW(write(file, "\xb8\1\0\0\0\xc3", 6)); /* mov eax, 1; ret */

    int (*function)(void) = (int (*)(void))map_file(file, PROT_READ | PROT_EXEC, MAP_PRIVATE);

    SHOW(function(), pwrite(file, "\2", 1, 1), function());

    volatile char *shared = map_file(file, READ_WRITE, MAP_SHARED);

    SHOW(shared[1] = 3, function(), shared[1] = 4, function());
}

static void touch(volatile char *pages, long size_bytes)
{
    for (long at = size_bytes - 1; at >= 0; at -= PAGE)
        pages[at] = 1;
}

static __attribute__((noinline)) void use_stack(long size_bytes)
{
    touch(alloca(size_bytes), size_bytes);
}

static int limit_stack(rlim_t size_bytes)
{
    struct rlimit limit;

    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = size_bytes;
    return setrlimit(RLIMIT_STACK, &limit);
}

static long stack_mib(void)
{
    pthread_attr_t attributes;
    size_t size_bytes;

    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size_bytes);
    return ((long)size_bytes + MIB / 2) / MIB;
}

static void try_stack(void)
{
    SHOW(limit_stack(8 * MIB), APART(use_stack(9 * MIB)), APART(use_stack(3 * MIB)));
    SHOW(limit_stack(2 * MIB), APART(use_stack(3 * MIB)), APART(use_stack(MIB)));
    SHOW(limit_stack(12 * MIB), stack_mib(), APART(use_stack(11 * MIB)),
         APART(use_stack(13 * MIB)));
}

static long status_kib(const char *name)
{
    FILE *file = fopen("/proc/self/status", "r");
    long value = -1;

    for (char line[256]; fgets(line, sizeof(line), file);)
        if (!strncmp(line, name, strlen(name)))
            value = strtol(line + strlen(name), NULL, 10);
    fclose(file);
    return value;
}

/* Linux counts in batches, and the C library has pages of its own. */
static long in_8_mib(long kib)
{
    return (kib + 3072) / 8192;
}

static struct rusage usage(int who)
{
    struct rusage found;

    getrusage(who, &found);
    return found;
}

#define SHOW_USE(action)                                                                           \
    SHOW(((action), in_8_mib(status_kib("VmRSS:"))), in_8_mib(status_kib("VmHWM:")),               \
         in_8_mib(4 * usage(RUSAGE_SELF).ru_minflt))

static void try_use(void)
{
    char *eager = map_zeros(32 * MIB, 0), *lazy = map_zeros(1024 * MIB, MAP_NORESERVE);
    unsigned char resident[3];

    SHOW_USE(touch(eager, 8 * MIB));
    SHOW(mincore(eager + 8 * MIB - PAGE, 2 * PAGE, resident), resident[0], resident[1]);
    SHOW_USE(read(open("/dev/zero", O_RDONLY), lazy, 8 * MIB));
    SHOW_USE(mprotect(eager, 32 * MIB, PROT_READ));
    SHOW_USE(eager =
                 mremap(eager, 32 * MIB, 32 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, lazy + 64 * MIB));
    SHOW_USE((touch(lazy + 8 * MIB, 8 * MIB), munmap(eager, 32 * MIB)));
    SHOW_USE(madvise(lazy, 8 * MIB, MADV_DONTNEED));
    SHOW(APART(touch(lazy + 8 * MIB, 32 * MIB); munmap(lazy, 40 * MIB)),
         in_8_mib(usage(RUSAGE_CHILDREN).ru_maxrss));
    SHOW(APART(_exit(in_8_mib(usage(RUSAGE_SELF).ru_maxrss))));
    munmap(lazy, 1024 * MIB);
}

static void try_low_addresses(void)
{
    long count = 0;

    for (int i = 0; i < 600; i++)
        count += (long)map_zeros(PAGE, MAP_32BIT | MAP_NORESERVE) < 1L << 31;
    SHOW(count);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc != 2)
        return 2;
    try_use();
    try_file(argv[1]);
    try_code();
    try_stack();
    try_low_addresses();
    return 0;
}
