/*
 * A frame is written when it is first met, and a sample then takes two or three bytes however deep
 * its stack. The program's memory is only read, and only where it has pages already.
 */
#include "kernel/count/stacks.h"

#include "abi/profile.h"
#include "abi/record.h"
#include "abi/unwind.h"
#include "kernel/log/log.h"
#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"
#include "linux/linux.h"

#define DEPTH_MAX    1024
#define MEMORY_SHARE 32 /* for the frames, and as much again for the stream */
#define FRAMES_MAX   BIT(20)
#define ENTRY_BYTES  (5 * VARINT_MAX_BYTES)
#define GOLDEN       UINT64_C(0x9e3779b97f4a7c15)

/* A frame of this kind is the root of a space's. Its `number` is how many it has. */
#define KIND_IMAGE (PROFILE_FRAME_GAP + 1)

struct frame {
    const struct frame *parent;
    uint64_t site;
    uint32_t kind, number;
    bool is_used;
};

struct stacks {
    const struct plan *plan;
    const struct plan_job *job;
    uint64_t sample_count;
    struct frame *image; /* that the stream is in */
    struct frame *frames;
    size_t frame_count, frame_room; /* the room is a power of two */
    uint8_t *stream;
    size_t stream_bytes, stream_room;

    /* The stack that is being walked, innermost first. */
    uint64_t sites[DEPTH_MAX + 1];
    uint8_t kinds[DEPTH_MAX + 1];
};

struct stacks *stacks_open(const struct plan *plan, const struct plan_job *job,
                           struct extents *memory)
{
    size_t share_bytes = MIN(extents_total_bytes(memory) / MEMORY_SHARE, GIB);
    size_t frame_room = FRAMES_MAX;

    while (frame_room * sizeof(struct frame) > share_bytes)
        frame_room /= 2;

    size_t cleared_bytes = sizeof(struct stacks) + frame_room * sizeof(struct frame);
    struct stacks *stacks = heap_take_pages(memory, cleared_bytes + share_bytes);

    if (!stacks || !frame_room)
        return NULL;
    bytes_clear(stacks, cleared_bytes);
    stacks->plan = plan;
    stacks->job = job;
    stacks->frames = (struct frame *)(stacks + 1);
    stacks->frame_room = frame_room;
    stacks->stream = (uint8_t *)stacks + cleared_bytes;
    stacks->stream_room = share_bytes;
    return stacks;
}

static void put(struct stacks *stacks, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        stacks->stream_bytes +=
            record_put_varint(stacks->stream + stacks->stream_bytes, (int64_t)numbers[i]);
}

#define PUT(stacks, ...)                                                                           \
    put(stacks, (uint64_t[]){ __VA_ARGS__ }, ARRAY_LEN(((uint64_t[]){ __VA_ARGS__ })))

/* NULL if it is new and there is no room. */
static struct frame *find_frame(struct stacks *stacks, const struct frame *parent, uint32_t kind,
                                uint64_t site)
{
    uint64_t hash = ((uint64_t)parent * GOLDEN + site) * GOLDEN;
    struct frame *frame;

    for (hash >>= 32; (frame = &stacks->frames[hash % stacks->frame_room])->is_used; hash++)
        if (frame->parent == parent && frame->site == site && frame->kind == kind)
            return frame;
    if (stacks->frame_count >= stacks->frame_room / 4 * 3)
        return NULL;
    stacks->frame_count++;
    *frame = (struct frame){ parent, site, kind, parent ? ++stacks->image->number : 0, true };
    if (parent)
        PUT(stacks, PROFILE_FRAME, kind, parent == stacks->image ? 0 : parent->number, site, 0);
    return frame;
}

static const void *reach(const struct space *space, uint64_t vaddr, uint64_t size_bytes,
                         unsigned access)
{
    struct mapping piece =
        vaddr < HELPER_DATA_VADDR ? space_find(space, vaddr, size_bytes) : (struct mapping){ 0 };

    return piece.paddr && piece.size_bytes == size_bytes && piece.access & access
               ? arch_physical(piece.paddr)
               : NULL;
}

static bool read_word(const void *space, uint64_t vaddr, uint64_t *word)
{
    const void *bytes = reach(space, vaddr, sizeof(*word), ACCESS_READ);

    *word = bytes ? bytes_number(bytes, sizeof(*word)) : 0;
    return bytes;
}

static const struct unwind_rule *rule_at(const struct stacks *stacks, const struct thread *thread,
                                         uint64_t vaddr)
{
    uint64_t offset;
    const struct plan_file *file = linux_find_code(thread, vaddr, &offset);

    return file ? unwind_find(stacks->plan->bytes + file->unwind_data.first,
                              file->unwind_data.count, offset)
                : NULL;
}

/* Returns the depth. A stack that is not finished ends in a gap. */
static size_t walk(struct stacks *stacks, const struct thread *thread)
{
    const struct user_registers *r = thread->registers;
    struct unwind_state state = {
        { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10,
          r->r11, r->r12, r->r13, r->r14, r->r15 },
        r->rip,
        BITS(UNWIND_REGISTERS - 1, 0),
        read_word,
        thread->space,
    };
    uint64_t site = state.ip;

    for (size_t depth = 0;; depth++) {
        enum unwind_kind kind = unwind_step(&state, rule_at(stacks, thread, site));

        if (kind == UNWIND_END)
            return depth;

        /* A return address may lie in the next function, if the call never returns. */
        site = state.ip - (kind == UNWIND_CALL);
        if (!reach(thread->space, site, 1, ACCESS_EXECUTE))
            kind = UNWIND_LOST;
        if (kind == UNWIND_LOST || depth == DEPTH_MAX) {
            stacks->kinds[depth] = PROFILE_FRAME_GAP;
            stacks->sites[depth] = kind == UNWIND_LOST ? PROFILE_GAP_NO_RULE : PROFILE_GAP_TOO_DEEP;
            return depth + 1;
        }

        /* The code that a handler returns to called nothing. */
        depth -= kind == UNWIND_SIGNAL && depth;
        stacks->kinds[depth] = kind == UNWIND_CALL ? PROFILE_FRAME_CALL : PROFILE_FRAME_SIGNAL;
        stacks->sites[depth] = site;
    }
}

void stacks_keep_up(struct stacks *stacks, const struct thread *thread, uint64_t sample_count)
{
    if (stacks->sample_count == sample_count ||
        stacks->stream_bytes + (DEPTH_MAX + 4) * ENTRY_BYTES > stacks->stream_room)
        return;
    stacks->sample_count++;

    struct frame *frame = find_frame(stacks, NULL, KIND_IMAGE, thread->space->number);

    if (frame && frame != stacks->image) {
        PUT(stacks, PROFILE_IMAGE, frame->site, 0);
        stacks->image = frame;
    }
    if (frame)
        frame = find_frame(stacks, frame, PROFILE_FRAME_THREAD, thread->counts->tid);
    for (size_t depth = walk(stacks, thread); frame && depth--;)
        frame = find_frame(stacks, frame, stacks->kinds[depth], stacks->sites[depth]);
    PUT(stacks, PROFILE_SAMPLE, frame ? frame->number : 0);
}

void stacks_report(const struct stacks *stacks, unsigned job, unsigned run)
{
    log_data(job, run, PROFILE_STREAM, 0, stacks->stream, stacks->stream_bytes);
}
