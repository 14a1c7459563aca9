/* Two hash tables with chains. Their entries lie in arrays, from index 1. */
#include "user/translator/call_tree.h"

#include "lib/bytes.h"
#include "user/translator/array.h"

#define EDGES_MAX   300000  /* after which new calls lose their callers */
#define PAIRS_MAX   4000000 /* after which they are drained */
#define BUCKETS_MIN 4096
#define GOLDEN      UINT64_C(0x9e3779b97f4a7c15)

/* A call from a frame. It is a frame itself, at the same index, unless it leads to another. */
struct edge {
    uint64_t site, target;
    uint64_t calls;
    uint32_t parent, frame;
    uint32_t number; /* in the stream */
    uint32_t next;
    uint32_t root;
    uint32_t twin; /* what call_tree_move() last gave for it */
    uint8_t kind;
    bool is_forgotten;
};

struct table {
    uint32_t count, bucket_count;
};

#define EDGES ((struct edge *)array_start(ARRAY_FRAMES))
#define PAIRS ((struct pair *)array_start(ARRAY_PAIRS))

static struct table edges, pairs;
static uint32_t frame_count;
static uint32_t earlier_edges; /* which do not count towards EDGES_MAX */

static uint32_t *edge_bucket(uint32_t parent, uint64_t site, uint64_t target)
{
    uint64_t hash = ((parent * GOLDEN + site) * GOLDEN + target) * GOLDEN;

    return (uint32_t *)array_start(ARRAY_FRAME_BUCKETS) + (hash >> 32 & (edges.bucket_count - 1));
}

/* A frame's blocks are neighbours, and so get neighbouring buckets. */
static uint32_t *pair_bucket(uint32_t frame, uint32_t index)
{
    return (uint32_t *)array_start(ARRAY_PAIR_BUCKETS) +
           (((frame * GOLDEN >> 32) + index) & (pairs.bucket_count - 1));
}

/* Returns whether it has new, empty buckets. */
static bool grow_buckets(struct table *table, enum array buckets)
{
    if (table->count < table->bucket_count)
        return false;
    table->bucket_count = MAX(2 * table->bucket_count, BUCKETS_MIN);
    array_reserve(buckets, table->bucket_count * sizeof(uint32_t));
    bytes_clear(array_start(buckets), table->bucket_count * sizeof(uint32_t));
    return true;
}

static void chain_edge(uint32_t i)
{
    uint32_t *bucket = edge_bucket(EDGES[i].parent, EDGES[i].site, EDGES[i].target);

    EDGES[i].next = *bucket;
    *bucket = i;
}

static void chain_pair(uint32_t i)
{
    uint32_t *bucket = pair_bucket(PAIRS[i].frame, PAIRS[i].index);

    PAIRS[i].next = *bucket;
    *bucket = i;
}

static uint32_t find_frame(uint32_t parent, uint64_t site, uint64_t target)
{
    for (uint32_t i = edges.count ? *edge_bucket(parent, site, target) : 0; i; i = EDGES[i].next)
        if (EDGES[i].site == site && EDGES[i].target == target && EDGES[i].parent == parent &&
            !EDGES[i].is_forgotten)
            return EDGES[i].frame;
    return 0;
}

static struct edge *add_edge(uint32_t parent, uint64_t site, uint64_t target)
{
    if (grow_buckets(&edges, ARRAY_FRAME_BUCKETS))
        for (uint32_t i = 1; i <= edges.count; i++)
            chain_edge(i);
    array_reserve(ARRAY_FRAMES, (++edges.count + 1) * sizeof(struct edge));
    EDGES[edges.count] = (struct edge){ site, target, .parent = parent };
    chain_edge(edges.count);
    return &EDGES[edges.count];
}

static uint32_t find_or_add_frame(uint32_t parent, enum profile_frame_kind kind, uint64_t site,
                                  uint64_t target)
{
    uint32_t frame = find_frame(parent, site, target);

    if (frame)
        return frame;

    struct edge *edge = add_edge(parent, site, target);

    edge->frame = edges.count;
    edge->number = ++frame_count;
    edge->root = parent ? EDGES[parent].root : edge->frame;
    edge->kind = kind;
    stream_put_frame(kind, EDGES[parent].number, site, target);
    return edge->frame;
}

uint32_t call_tree_gap(uint32_t frame, enum profile_gap gap, uint64_t target)
{
    return find_or_add_frame(EDGES[frame].root, PROFILE_FRAME_GAP, gap, target);
}

uint32_t call_tree_root(uint32_t frame)
{
    return EDGES[frame].root;
}

/* The frame's twin under that root, if it is known; or 0. */
static uint32_t twin_under(uint32_t frame, uint32_t root)
{
    if (!EDGES[frame].parent)
        return root;
    return EDGES[EDGES[frame].twin].root == root ? EDGES[frame].twin : 0;
}

/* Callers come first. The translator's stack is too small to do that by recursion. */
uint32_t call_tree_move(uint32_t frame, uint32_t root)
{
    while (!twin_under(frame, root)) {
        struct edge *first = &EDGES[frame];

        while (!twin_under(first->parent, root))
            first = &EDGES[first->parent];
        first->twin = find_or_add_frame(twin_under(first->parent, root), first->kind, first->site,
                                        first->target);
    }
    return twin_under(frame, root);
}

static bool is_on_stack(uint32_t frame, uint64_t site, uint64_t target)
{
    while (frame && (EDGES[frame].site != site || EDGES[frame].target != target))
        frame = EDGES[frame].parent;
    return frame;
}

static bool has_lost_callers(uint32_t frame)
{
    return EDGES[frame].kind == PROFILE_FRAME_GAP && !EDGES[frame].target;
}

uint32_t call_tree_before_jumps(uint32_t frame)
{
    while (EDGES[frame].kind == PROFILE_FRAME_JUMP && !has_lost_callers(EDGES[frame].parent))
        frame = EDGES[frame].parent;
    return frame;
}

static uint32_t place_call(uint32_t parent, enum profile_frame_kind kind, uint64_t site,
                           uint64_t target)
{
    if (parent && edges.count - earlier_edges >= EDGES_MAX)
        return find_or_add_frame(call_tree_gap(parent, PROFILE_GAP_NO_ROOM, 0), kind, site, target);
    if (!is_on_stack(parent, site, target))
        return find_or_add_frame(parent, kind, site, target);

    const struct edge *caller = &EDGES[call_tree_before_jumps(parent)];

    if (caller->kind != PROFILE_FRAME_REPEAT)
        return find_or_add_frame(parent, PROFILE_FRAME_REPEAT, site, target);

    uint32_t frame = find_or_add_frame(caller->parent, PROFILE_FRAME_REPEAT, site, target);

    add_edge(parent, site, target)->frame = frame;
    return frame;
}

uint32_t call_tree_enter(uint32_t parent, struct call call, unsigned times)
{
    uint32_t frame = find_frame(parent, call.site, call.target);

    frame = frame ? frame : place_call(parent, call.kind, call.site, call.target);
    EDGES[frame].calls += times;
    return frame;
}

void call_tree_make_room(void)
{
    earlier_edges = edges.count;
}

void call_tree_forget(uint64_t start, uint64_t end)
{
    for (struct edge *edge = EDGES + 1; edge <= EDGES + edges.count; edge++)
        if (edge->site - start < end - start || edge->target - start < end - start)
            edge->is_forgotten = true;
}

/*
 * The code from where a frame was entered to where it jumps is all one function's. A jump back into
 * such a range is a loop, and returns to that frame, so that a loop adds no frame with each
 * iteration.
 */
uint32_t call_tree_jump(uint32_t frame, uint64_t site, uint64_t target)
{
    uint64_t end = site;

    for (uint32_t earlier = frame;; earlier = EDGES[earlier].parent) {
        const struct edge *edge = &EDGES[earlier];

        if (!has_lost_callers(earlier) && edge->target <= target && target <= end)
            return earlier;
        if (edge->kind != PROFILE_FRAME_JUMP)
            break;
        end = edge->site;
    }

    uint32_t known = find_frame(frame, site, target);

    if (known)
        return known;
    if (edges.count - earlier_edges >= EDGES_MAX)
        frame = call_tree_gap(frame, PROFILE_GAP_NO_ROOM, 0);
    return find_or_add_frame(frame, PROFILE_FRAME_JUMP, site, target);
}

struct call call_tree_call(uint32_t frame)
{
    frame = call_tree_before_jumps(frame);
    return (struct call){ EDGES[frame].kind, EDGES[frame].site, EDGES[frame].target };
}

uint32_t call_tree_number(uint32_t frame)
{
    return EDGES[frame].number;
}

void call_tree_add_calls(struct pair *pair)
{
    EDGES[pair->frame].calls += pair->calls;
    pair->calls = 0;
}

bool call_tree_is_full(void)
{
    return pairs.count >= PAIRS_MAX;
}

uint32_t call_tree_pair_count(void)
{
    return pairs.count;
}

void call_tree_drain(void)
{
    for (struct pair *pair = PAIRS + 1; pair <= PAIRS + pairs.count; pair++) {
        stream_put_executions(EDGES[pair->frame].number, pair->index, 0, (int64_t)pair->executions);
        call_tree_add_calls(pair);
    }
    pairs = (struct table){ 0 };
    for (struct edge *edge = EDGES + 1; edge <= EDGES + edges.count; edge++)
        if (edge->calls) {
            STREAM_PUT(PROFILE_CALLS, edge->number, edge->calls);
            edge->calls = 0;
        }
}

uint32_t call_tree_pair(uint32_t frame, uint32_t index)
{
    const struct profiled *blocks = array_start(ARRAY_BLOCKS);

    for (uint32_t i = pairs.count ? *pair_bucket(frame, index) : 0; i; i = PAIRS[i].next)
        if (PAIRS[i].frame == frame && PAIRS[i].index == index)
            return i;
    if (grow_buckets(&pairs, ARRAY_PAIR_BUCKETS))
        for (uint32_t i = 1; i <= pairs.count; i++)
            chain_pair(i);
    array_reserve(ARRAY_PAIRS, (++pairs.count + 1) * sizeof(struct pair));
    PAIRS[pairs.count] =
        (struct pair){ .frame = frame, .index = index, .last_flow = blocks[index].last_flow };
    chain_pair(pairs.count);
    return pairs.count;
}
