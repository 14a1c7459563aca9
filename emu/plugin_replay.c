/* Finds the translator's memory through the guest's page tables, and works on it where it lies. */
#include "emu/plugin_replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "emu/qemu.h"
#include "lib/model/paths.h"

#define TABLE_ENTRIES          512
#define ENTRY_PRESENT          BIT(0)
#define ENTRY_LARGE            BIT(7)
#define ENTRY_PADDR            BITS(51, 12)
#define VADDR_PML4             BITS(47, 39)
#define VADDR_PDPT             BITS(38, 30)
#define VADDR_PD               BITS(29, 21)
#define REPLAYS_PER_TLB_RESIZE 4096
#define PROCESSES_WITH_PATHS   4

_Static_assert(REPLAY_PAGES == TABLE_ENTRIES, "the translator's pages share one page directory");

/* The plugin compiles paths of its own: it runs no code that the guest can write. */
struct process {
    const uint64_t *directory; /* tells it from the others that live */
    struct paths *paths;
    unsigned last_replay;
};

/* The last page directory that a vCPU showed, and where QEMU has each of its large pages. */
struct view {
    uint64_t entries[TABLE_ENTRIES];
    size_t replay_entry;
    const uint8_t *pages[REPLAY_PAGES]; /* from the replay's own onwards, and round */
    unsigned replay_count;
    struct process processes[PROCESSES_WITH_PATHS];
};

static struct view *views;

/* Stands in for what is not mapped, to which only a program that overwrote the trace can lead. */
static uint8_t no_page[LARGE_PAGE_BYTES + PAGE_BYTES];

static const uint64_t *table_at(uint64_t entry)
{
    if (!(entry & ENTRY_PRESENT) || entry & ENTRY_LARGE)
        return NULL;
    return qemu_find_ram(entry & ENTRY_PADDR, PAGE_BYTES);
}

static const uint64_t *find_directory(uint64_t vaddr)
{
    const uint64_t *pml4 = table_at((qemu_read(QEMU_CR3) & ENTRY_PADDR) | ENTRY_PRESENT);
    const uint64_t *pdpt = pml4 ? table_at(pml4[FIELD_GET(VADDR_PML4, vaddr)]) : NULL;

    return pdpt ? table_at(pdpt[FIELD_GET(VADDR_PDPT, vaddr)]) : NULL;
}

static const uint8_t *large_page_at(uint64_t entry)
{
    uint64_t paddr = align_down(entry & ENTRY_PADDR, LARGE_PAGE_BYTES);
    bool is_large_page = entry & ENTRY_PRESENT && entry & ENTRY_LARGE;
    const uint8_t *page = is_large_page ? qemu_find_ram(paddr, LARGE_PAGE_BYTES) : NULL;

    return page ? page : no_page;
}

static void update_view(struct view *view, const uint64_t *directory, size_t replay_entry)
{
    if (view->pages[0] && view->replay_entry == replay_entry &&
        memcmp(view->entries, directory, sizeof view->entries) == 0)
        return;
    memcpy(view->entries, directory, sizeof view->entries);
    view->replay_entry = replay_entry;
    for (size_t i = 0; i < REPLAY_PAGES; i++)
        view->pages[i] = large_page_at(view->entries[(replay_entry + i) % TABLE_ENTRIES]);
}

/* NULL if the host allows no executable memory. Pages that stay untouched cost nothing. */
static struct paths *map_paths(void)
{
    void *memory = mmap(NULL, PATHS_BYTES_MAX, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, PATHS_BYTES_MAX, MADV_HUGEPAGE);
    return memory;
}

/* A process that has none takes over those of the one that has waited longest. */
static struct paths *find_paths(struct view *view, const uint64_t *directory,
                                const struct replay *replay)
{
    struct process *chosen = view->processes;

    for (struct process *other = chosen; other < view->processes + PROCESSES_WITH_PATHS; other++)
        if (chosen->directory != directory &&
            (other->directory == directory || other->last_replay < chosen->last_replay))
            chosen = other;
    if (!chosen->directory)
        chosen->paths = map_paths();

    struct paths *paths = chosen->paths;

    if (paths && (replay->forgets_paths || chosen->directory != directory))
        paths_start(paths, PATHS_BYTES_MIN, replay->itemises);
    else if (paths && paths_are_full(paths))
        paths_start(paths, paths_larger_bytes(paths), replay->itemises);
    chosen->directory = directory;
    chosen->last_replay = view->replay_count;
    return chosen->paths;
}

/* If anything is amiss, the request stays unanswered, and the translator replays by itself. */
static void on_request(unsigned index, void *data)
{
    struct view *view = &views[index];
    uint64_t vaddr = qemu_read(QEMU_RDI);
    const uint64_t *directory = find_directory(vaddr);

    (void)data;
    if (!directory || vaddr % LARGE_PAGE_BYTES)
        return;
    update_view(view, directory, FIELD_GET(VADDR_PD, vaddr));
    if (view->pages[0] == no_page)
        return;
    if (++view->replay_count % REPLAYS_PER_TLB_RESIZE == 0)
        qemu_resize_tlb();

    struct replay *replay = (struct replay *)view->pages[0];

    replay_run(&(struct replayer){ replay, find_paths(view, directory, replay), view->pages });
}

bool plugin_replay_start(unsigned vcpu_count)
{
    views = calloc(vcpu_count, sizeof *views);
    return views;
}

void plugin_replay_watch(struct qemu_plugin_insn *handle, const struct insn *insn)
{
    static const struct __attribute__((packed)) {
        uint8_t nop_at_rdi[3];
        uint32_t displacement;
    } request = { { 0x0f, 0x1f, 0x87 }, REPLAY_REQUEST };

    if (insn->size_bytes == sizeof request && memcmp(insn->bytes, &request, sizeof request) == 0)
        qemu_plugin_register_vcpu_insn_exec_cb(handle, on_request, QEMU_PLUGIN_CB_R_REGS, NULL);
}
