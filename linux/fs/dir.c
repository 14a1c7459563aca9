/*
 * A name from the plan, or a synthetic one, gets a node when it is first looked up. One hash
 * table holds those and the names that the program makes, so nothing costs more in a large tree.
 */
#include "linux/fs/dir.h"

#include "lib/bytes.h"
#include "linux/fs/synthetic.h"

#define FIRST_BUCKET_COUNT 64
#define GROWTH             4
#define ROOT_INODE         2

/* A given file's number follows from its path alone. The program's own count up from the first. */
#define GIVEN_INODE_BASE BIT(47)
#define FIRST_NEW_INODE  1000000

/* A position in a listing is a part and an index in it. */
#define POSITION_PART BITS(62, 32)
enum {
    PART_DOTS,
    PART_ORIGIN,
    PART_SLOTS,
    PART_SYNTHETIC /* and one more for each row */
};

union slot {
    struct entry *entry;
    uintptr_t next_free; /* twice the directory's `free_slot`, plus 1 */
};

static void destroy_dir(struct system *system, struct node *node)
{
    heap_give(system->heap, node->dir.slots, node->dir.slot_capacity * sizeof(union slot));
}

static void destroy_symlink(struct system *system, struct node *node)
{
    if (!node->origin && !node->synthetic)
        heap_give(system->heap, (char *)node->target, node->size_bytes);
}

const struct operations dir_operations = { "folder", .destroy = destroy_dir, .seeks = true };
const struct operations symlink_operations = { "link", .destroy = destroy_symlink };

/* Fowler, Noll and Vo's hash, with its high bits folded into the low. */
uint64_t dir_key(const struct node *dir, struct name name)
{
    uint64_t key = dir->inode * UINT64_C(0x9e3779b97f4a7c15);

    for (size_t i = 0; i < name.length; i++)
        key = (key ^ (uint8_t)name.bytes[i]) * UINT64_C(0x100000001b3);
    return key ^ key >> 32;
}

static uint64_t given_inode(uint64_t key)
{
    return GIVEN_INODE_BASE | key % GIVEN_INODE_BASE;
}

static struct entry **bucket_of(const struct tree *tree, uint64_t key)
{
    return &tree->buckets[key & (tree->bucket_count - 1)];
}

static struct entry *find_known(const struct tree *tree, const struct node *dir, struct name name,
                                uint64_t key)
{
    struct entry *entry = *bucket_of(tree, key);

    while (entry && (entry->key != key || entry->dir != dir || entry->length != name.length ||
                     !bytes_equal(entry->name, name.bytes, name.length)))
        entry = entry->next_in_bucket;
    return entry;
}

static void insert(struct tree *tree, struct entry *entry)
{
    entry->next_in_bucket = *bucket_of(tree, entry->key);
    *bucket_of(tree, entry->key) = entry;
}

static bool grow_table(struct system *system)
{
    struct tree *tree = system->tree;
    struct entry **old = tree->buckets;
    uint64_t old_count = tree->bucket_count, count = MAX(GROWTH * old_count, FIRST_BUCKET_COUNT);
    struct entry **buckets = heap_take_zeroed(system->heap, count * sizeof(void *));

    if (!buckets)
        return false;
    tree->buckets = buckets;
    tree->bucket_count = count;
    for (uint64_t i = 0; i < old_count; i++)
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            insert(tree, entry);
        }
    heap_give(system->heap, old, old_count * sizeof(void *));
    return true;
}

static struct entry *add_entry(struct system *system, struct node *dir, struct name name,
                               uint64_t key)
{
    struct tree *tree = system->tree;

    if (tree->entry_count >= tree->bucket_count && !grow_table(system))
        return NULL;

    struct entry *entry = heap_take(system->heap, sizeof(*entry) + name.length);

    if (!entry)
        return NULL;
    *entry = (struct entry){ .dir = dir, .key = key, .length = name.length };
    bytes_copy(entry->name, name.bytes, name.length);
    insert(tree, entry);
    tree->entry_count++;
    return entry;
}

static void attach(struct entry *entry, struct node *node)
{
    entry->node = node;
    entry->next_name = node->names;
    node->names = entry;
    node->nlink++;
    node_hold(node);
}

static void detach(struct system *system, struct entry *entry)
{
    struct node *node = entry->node;
    struct entry **pprev = &node->names;

    while (*pprev != entry)
        pprev = &(*pprev)->next_name;
    *pprev = entry->next_name;
    entry->node = NULL;
    node->nlink--;
    node->times_ns[TIME_CHANGE] = node_now_ns(system);
    node_touch(system, entry->dir);

    /* Only /proc wants this, to say which file it was. */
    if (!node->nlink && node->references > 1 && !node->label && !node_is(node, S_IFDIR)) {
        char bytes[PATH_MAX];
        struct text path = TEXT_IN(bytes);

        entry_path(entry, &path);
        node->label = heap_take(system->heap, path.length + 1);
        if (node->label)
            bytes_copy(node->label, bytes, path.length + 1);
    }
}

static struct node *create_given(struct system *system, const struct plan_file *origin)
{
    unsigned type = origin->mode & S_IFMT;
    const struct operations *operations = &dir_operations;

    if (type == S_IFREG)
        operations = &file_operations;
    else if (type == S_IFLNK)
        operations = &symlink_operations;

    struct node *node = node_create(system, operations, origin->mode);

    if (!node)
        return NULL;
    node->origin = origin;
    node->size_bytes = type == S_IFDIR ? PAGE_BYTES : origin->size_bytes;
    for (size_t i = 0; i < TIME_COUNT; i++)
        node->times_ns[i] = origin->modified_ns;
    if (type == S_IFLNK) {
        node->target = (const char *)system->plan->bytes + origin->data.first;
        node->size_bytes = origin->data.count;
    }
    node_record_use(system, node, PLAN_USE_FOUND);

    /* The table may keep removed names under a directory, so its address is never used again. */
    node->references += type == S_IFDIR;
    return node;
}

bool dir_start(struct system *system)
{
    struct tree *tree = system->tree;

    tree->root = create_given(system, plan_file_root(system->plan, system->job));
    tree->next_inode = FIRST_NEW_INODE;
    if (!tree->root)
        return false;
    tree->root->inode = ROOT_INODE;
    tree->root->nlink = 1;
    tree->root->synthetic = &synthetic_root;
    return grow_table(system);
}

static uint32_t original_count(struct system *system, struct node *dir)
{
    return dir->origin && node_fetch(system, dir) ? dir->origin->data.count : 0;
}

static struct name name_of(const struct plan *plan, const struct plan_file *file)
{
    return (struct name){ (const char *)plan->bytes + file->name_offset,
                          plan_file_name_fits(plan, file) ? file->name_length : 0 };
}

static int compare_names(struct name a, struct name b)
{
    for (size_t i = 0; i < a.length && i < b.length; i++)
        if (a.bytes[i] != b.bytes[i])
            return (uint8_t)a.bytes[i] - (uint8_t)b.bytes[i];
    return (int)a.length - (int)b.length;
}

static const struct plan_file *find_original(struct system *system, struct node *dir,
                                             struct name name)
{
    for (uint32_t low = 0, high = original_count(system, dir); low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const struct plan_file *file = &plan_file_entries(system->plan, dir->origin)[middle];
        int order = compare_names(name, name_of(system->plan, file));

        if (!order)
            return plan_file_is_valid(system->plan, file) ? file : NULL;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

/* What the plan has comes first, but a directory of the plan's keeps the synthetic names too. */
static long find_first_time(struct task *task, struct node *dir, struct name name, uint64_t key,
                            struct entry **found)
{
    struct system *system = task->system;
    const struct plan_file *origin = find_original(system, dir, name);
    int number = 0;
    const struct synthetic *row = dir->synthetic ? synthetic_find(task, dir, name, &number) : NULL;

    if (!origin && !row)
        return 0;

    /* The numbers of the program's own files must not depend on what it has looked at. */
    uint64_t next_inode = system->tree->next_inode;
    struct node *node = origin ? create_given(system, origin) : synthetic_create(system, row);

    system->tree->next_inode = next_inode;
    if (!node)
        return -ENOMEM;
    if (row && (!origin || (row->children && node_is(node, S_IFDIR))))
        synthetic_adopt(node, dir, row, number);
    node->inode = given_inode(key);
    *found = add_entry(system, dir, name, key);
    if (*found)
        attach(*found, node);
    node_drop(system, node);
    return *found ? 0 : -ENOMEM;
}

long dir_find(struct task *task, struct node *dir, struct name name, struct entry **found,
              bool *was_removed)
{
    uint64_t key = dir_key(dir, name);
    struct entry *entry = find_known(task->system->tree, dir, name, key);
    const struct node *node = entry ? entry->node : NULL;

    *was_removed = entry && !node;
    *found = node && (!node->synthetic || synthetic_exists(task, node)) ? entry : NULL;
    return entry ? 0 : find_first_time(task, dir, name, key, found);
}

static bool reserve_slot(struct heap *heap, struct dir *dir)
{
    if (dir->free_slot || dir->slot_count < dir->slot_capacity)
        return true;

    uint32_t capacity = MAX(2 * dir->slot_capacity, GROWTH);
    union slot *slots = heap_take(heap, capacity * sizeof(*slots));

    if (!slots)
        return false;
    bytes_copy(slots, dir->slots, dir->slot_count * sizeof(*slots));
    heap_give(heap, dir->slots, dir->slot_capacity * sizeof(*slots));
    dir->slots = slots;
    dir->slot_capacity = capacity;
    return true;
}

long dir_add_name(struct system *system, struct node *dir, struct name name, struct node *node)
{
    struct dir *own = &dir->dir;
    uint64_t key = dir_key(dir, name);
    struct entry *entry = find_known(system->tree, dir, name, key);

    if (entry && entry->node)
        return -EACCES; /* it tells of a task that has gone */
    if (!entry) {
        entry = reserve_slot(system->heap, own) ? add_entry(system, dir, name, key) : NULL;
        if (!entry)
            return -ENOSPC;
        if (own->free_slot) {
            entry->slot = own->free_slot;
            own->free_slot = own->slots[entry->slot - 1].next_free / 2;
        } else {
            entry->slot = ++own->slot_count;
        }
        own->slots[entry->slot - 1].entry = entry;
    }
    attach(entry, node);
    node_touch(system, dir);
    node->times_ns[TIME_CHANGE] = node_now_ns(system);
    return 0;
}

void dir_replace(struct system *system, struct entry *entry, struct node *node)
{
    detach(system, entry);
    attach(entry, node);
    entry->dir->dir.has_changed |= !entry->slot;
}

void dir_remove_name(struct system *system, struct entry *entry)
{
    struct dir *own = &entry->dir->dir;
    struct node *node = entry->node;

    detach(system, entry);
    node_drop(system, node);
    own->has_changed |= !entry->slot;
    if (!entry->slot)
        return;

    struct entry **pprev = bucket_of(system->tree, entry->key);

    while (*pprev != entry)
        pprev = &(*pprev)->next_in_bucket;
    *pprev = entry->next_in_bucket;
    system->tree->entry_count--;
    own->slots[entry->slot - 1].next_free = 2 * (uintptr_t)own->free_slot + 1;
    own->free_slot = entry->slot;
    heap_give(system->heap, entry, sizeof(*entry) + entry->length);
}

static bool fill_listed(struct listed *listed, const struct node *node)
{
    listed->inode = node ? node->inode : 0;
    listed->mode = node ? node->mode : 0;
    return node;
}

/* For a name and mode that the job began with. Returns false if the name has been removed. */
static bool fill_original(const struct tree *tree, const struct node *dir, struct listed *listed)
{
    uint64_t key = dir_key(dir, listed->name);
    const struct entry *entry =
        dir->dir.has_changed ? find_known(tree, dir, listed->name, key) : NULL;

    listed->inode = given_inode(key);
    return !entry || fill_listed(listed, entry->node);
}

/* Moves `index` to the part's next name. Returns false if there is none. */
static bool find_in_part(struct task *task, struct node *dir, uint32_t part, uint32_t *index,
                         struct listed *listed)
{
    struct system *system = task->system;

    if (part == PART_DOTS) {
        listed->name = (struct name){ "..", *index + 1 };
        return *index < 2 && fill_listed(listed, *index ? dir_parent(dir) : dir);
    }
    for (; part == PART_ORIGIN && *index < original_count(system, dir); ++*index) {
        const struct plan_file *file = &plan_file_entries(system->plan, dir->origin)[*index];

        listed->name = name_of(system->plan, file);
        listed->mode = file->mode;
        if (!(file->flags & PLAN_FILE_HIDDEN) && fill_original(system->tree, dir, listed))
            return true;
    }
    for (; part == PART_SLOTS && *index < dir->dir.slot_count; ++*index) {
        union slot slot = dir->dir.slots[*index];

        if (!(slot.next_free & 1)) {
            listed->name = (struct name){ slot.entry->name, slot.entry->length };
            return fill_listed(listed, slot.entry->node);
        }
    }
    for (;
         part >= PART_SYNTHETIC && synthetic_next(task, dir, part - PART_SYNTHETIC, index, listed);
         ++*index)
        if (!find_original(system, dir, listed->name) && fill_original(system->tree, dir, listed))
            return true;
    return false;
}

bool dir_next(struct task *task, struct node *dir, uint64_t *position, struct listed *listed)
{
    uint32_t index = *position;

    for (uint32_t part = FIELD_GET(POSITION_PART, *position);
         part < PART_SYNTHETIC + synthetic_row_count(dir); part++, index = 0)
        if (find_in_part(task, dir, part, &index, listed)) {
            *position = FIELD_PREP(POSITION_PART, part) + index + 1;
            return true;
        }
    return false;
}

bool dir_is_empty(struct task *task, struct node *dir)
{
    struct listed listed;

    return !dir_next(task, dir, &(uint64_t){ FIELD_PREP(POSITION_PART, PART_ORIGIN) }, &listed);
}
