/* Changes what a process has mapped. Ranges are whole pages. False means out of memory. */
#pragma once

#include "linux/fs/fs.h"

/* Whether its file can be changed through it, now or after an mprotect(). */
static inline bool area_writes_file(const struct area *area)
{
    return (area->flags & (AREA_SHARED | AREA_READ_ONLY)) == AREA_SHARED;
}

/* layout.c */

#define RESERVED_END_VADDR (SPACE_TRANSLATOR_VADDR + SPACE_TRANSLATOR_BYTES)

/* These return NULL if there is none. */
struct area *areas_search(const struct areas *areas,
                          uint64_t vaddr); /* the first to end after it */
struct area *areas_find(const struct areas *areas, uint64_t vaddr);
struct area *areas_before(const struct areas *areas, const struct area *area); /* NULL: the end */

bool areas_are_vacant(const struct areas *areas, uint64_t start, uint64_t end);

/* Where the first gap in a range begins, or its end. */
uint64_t areas_covered_end(const struct areas *areas, uint64_t start, uint64_t end);

/* Whether some of it is the translator's. */
bool areas_are_reserved(uint64_t vaddr, uint64_t size_bytes);

/* Whether it is vacant, and a mapping may be put there without being forced to. */
bool areas_are_free(const struct areas *areas, uint64_t vaddr, uint64_t size_bytes);

/* The highest vacant range for a mapping, below the stack's guard; 0 if there is none. */
uint64_t areas_choose(const struct areas *areas, uint64_t size_bytes, uint64_t alignment);
uint64_t areas_choose_within(const struct areas *areas, struct extent within, uint64_t size_bytes,
                             uint64_t alignment);

/* For areas.c. These leave the pages alone. `next` is the area after the new one, or NULL. */
bool layout_insert(struct areas *areas, const struct area *model, struct area *next);
struct area *layout_remove(struct area *area); /* returns the next */
void layout_move_start(struct area *area, uint64_t start);
void layout_move_end(struct area *area, uint64_t end);
void layout_destroy(struct areas *areas);

/* areas.c */

/* With one user and nothing mapped. NULL when out of memory. */
struct areas *areas_create(struct system *system);
struct areas *areas_fork(struct areas *from);
void areas_drop(struct areas *areas);

/* Drops a process's areas, and keeps in it the record of what they used. */
void areas_leave(struct process *process);

/* Into a vacant range. Unless it is lazy it gets all its memory now, or is not mapped. */
bool areas_map(struct areas *areas, struct area area);

bool areas_unmap(struct areas *areas, uint64_t start, uint64_t end);

bool areas_protect(struct areas *areas, uint64_t start, uint64_t end, unsigned access);
bool areas_set_flag(struct areas *areas, uint64_t start, uint64_t end, unsigned flag, bool set);

/* Moves part of one area, with its pages, to a vacant range. */
bool areas_move(struct areas *areas, uint64_t to, uint64_t start, uint64_t end);

/* Lets the main stack grow to a new RLIMIT_STACK, as far as its guard allows, and no further. */
void areas_limit_stack(struct areas *areas, uint64_t limit_bytes);

/* code.c */

/* If the area is executable, remembers for the host what is there. It may renumber the space. */
void code_note(struct areas *areas, const struct area *area);
void code_inherit(struct areas *child, const struct areas *parent);

/* pages.c */

/* Gives part of an area all the memory that it lacks, as far as its file goes. */
bool pages_provide(struct areas *areas, const struct area *area, uint64_t start, uint64_t end);

/* The `supply` of the areas' space. */
bool pages_supply(struct space *space, uint64_t vaddr);

/* Takes the memory from a range. A touch then brings zeros, or the file's bytes. */
void pages_release(struct areas *areas, uint64_t start, uint64_t end);

/* The `refresh` of a file's mappings. */
void pages_refresh(struct node *node, uint64_t offset, uint64_t end);

/* Makes a stack lazy, if it is not, and releases the part that is still all zeros. */
void pages_trim_stack(struct area *area);

/* Brings an area's pages in line with its access. */
bool pages_protect(struct areas *areas, const struct area *area);

/* Gives the same area in a new process its pages. */
bool pages_fork(struct areas *to, struct area *area);

/* calls.c, for advice.c and shm.c */

/* Maps all of the area's node at `vaddr`, or anywhere if that is 0. Returns where, or an error. */
long map_whole_node(struct task *task, struct area area, uint64_t vaddr, bool replaces);

/* Checks a call's range, any number of bytes from the start of a page, and gives its end. */
long range_check(const struct areas *areas, uint64_t start, uint64_t size_bytes, uint64_t *end);

/* The flags of all the areas in a range together. */
unsigned range_flags(const struct areas *areas, uint64_t start, uint64_t end, bool *has_file);

/* For pages that have memory. Those of no file count as written, so their first write is free. */
void range_make_resident(struct areas *areas, const struct area *area, uint64_t start,
                         uint64_t end);
