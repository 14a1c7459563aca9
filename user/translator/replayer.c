/* Asks the plugin, and keeps the memory for this process's own paths. */
#include "user/translator/replayer.h"

#include "lib/model/paths.h"
#include "lib/platform/cpuid.h"
#include "user/translator/trace.h"

/* A process that ends sooner would gain less from paths than their memory costs. */
#define WORDS_BEFORE_PATHS 150000

#define TCG_SIGNATURE 0x54474354 /* "TCGT", in EBX */

_Static_assert(TRANSLATOR_PATHS_VADDR + PATHS_BYTES_MAX <= TRANSLATOR_ARRAYS_VADDR, "they fit");

static struct replayer own;
static uint64_t words_replayed;

/* Of the code cache: a flush gives the headings new meanings. */
static uint64_t own_generation, plugin_generation;

static bool ask_plugin(void)
{
    REPLAY->forgets_paths = plugin_generation != cache.generation;
    REPLAY->is_done = false;

    /* The plugin sees registers only where one of QEMU's translations starts, as after a jump. */
    __asm__ volatile("jmp 1f; 1: nopl %c1(%0)" : : "D"(REPLAY), "i"(REPLAY_REQUEST) : "memory");
    if (REPLAY->is_done)
        plugin_generation = cache.generation;
    return REPLAY->is_done;
}

/* Paths only save time, so they make do with what is granted. Returns its size: a power of two. */
static size_t map_paths(size_t wanted_bytes)
{
    static size_t mapped_bytes;

    while (mapped_bytes < wanted_bytes &&
           arena_map_large_page(TRANSLATOR_PATHS_VADDR + mapped_bytes))
        mapped_bytes += LARGE_PAGE_BYTES;
    return mapped_bytes ? BIT(63 - __builtin_clzll(mapped_bytes)) : 0;
}

static void start_paths(size_t wanted_bytes)
{
    size_t size_bytes = map_paths(wanted_bytes);

    words_replayed = 0;
    own_generation = cache.generation;
    if (!size_bytes)
        return;
    own.paths = (struct paths *)TRANSLATOR_PATHS_VADDR;
    paths_start(own.paths, size_bytes, REPLAY->itemises);

    /* Plain QEMU is very slow to store near code that has run, and must translate it anew. */
    if (cpuid_execute(LEAF_HYPERVISOR, 0).ebx == TCG_SIGNATURE)
        own.paths->hot_runs = UINT8_MAX;
}

static void provide_paths(void)
{
    if (!own.paths && words_replayed >= WORDS_BEFORE_PATHS)
        start_paths(PATHS_BYTES_MIN);
    else if (own.paths && own_generation != cache.generation)
        start_paths(own.paths->size_bytes);
    else if (own.paths && paths_are_full(own.paths))
        start_paths(paths_larger_bytes(own.paths));
}

void replayer_run(void)
{
    if (ask_plugin())
        return;
    words_replayed += REPLAY->end_word - REPLAY->first_word;
    provide_paths();
    own.replay = REPLAY;
    replay_run(&own);
}
