/* Builds the tables of frames and leaves again, without the jumps that are no tail calls. */
#include "host/profile/jumps.h"

static uint32_t function_at(const struct profile *profile, uint32_t address)
{
    if (address == PROFILE_NONE)
        return PROFILE_NONE;
    return profile_function_of(profile, ADDRESS_AT(profile, address)->scope);
}

/* The frame that goes on after the jump; PROFILE_NONE if it is a tail call, which has its own. */
static uint32_t find_continued(const struct profile *profile, const struct profile_frame *jump)
{
    uint32_t from = function_at(profile, jump->site), to = function_at(profile, jump->target);
    const struct profile_frame *parent = FRAME_AT(profile, jump->parent);

    if (from == to || to == function_at(profile, parent->target))
        return jump->parent;

    /* Back into a function that has jumped away, as from its cold part. */
    for (const struct profile_frame *earlier = parent; earlier->kind == PROFILE_FRAME_JUMP;
         earlier = FRAME_AT(profile, earlier->parent))
        if (function_at(profile, earlier->site) == to)
            return earlier->parent;

    /* A stub only passes a call on. Code of unknown bounds may be one. */
    if (profile_is_stub(profile, from) || !SCOPE_AT(profile, from)->size_bytes)
        return jump->parent;
    return PROFILE_NONE;
}

/* Its parent has its new number already. */
static uint32_t add_frame(struct profile *profile, struct profile_frame frame)
{
    uint32_t number =
        frame.kind == PROFILE_FRAME_JUMP ? find_continued(profile, &frame) : PROFILE_NONE;
    int64_t calls = frame.calls;

    frame.calls = 0;
    if (number == PROFILE_NONE)
        number = profile_add_frame(profile, frame);
    FRAME_AT(profile, number)->calls += calls;
    return number;
}

void jumps_keep_tail_calls(struct profile *profile)
{
    g_autoptr(GArray) frames = profile->frames;
    g_autoptr(GArray) leaves = profile->leaves;
    g_autofree uint32_t *numbers = g_new(uint32_t, frames->len + 1);

    profile->frames = g_array_new(FALSE, FALSE, sizeof(struct profile_frame));
    profile->leaves = g_array_new(FALSE, FALSE, sizeof(struct profile_leaf));
    index_clear(&profile->frame_index);
    index_clear(&profile->leaf_index);
    for (uint32_t i = 0; i < frames->len; i++) {
        struct profile_frame frame = g_array_index(frames, struct profile_frame, i);

        if (frame.kind != PROFILE_FRAME_THREAD)
            frame.parent = numbers[frame.parent];
        numbers[i] = add_frame(profile, frame);
    }
    for (uint32_t i = 0; i < leaves->len; i++) {
        struct profile_leaf leaf = g_array_index(leaves, struct profile_leaf, i);

        leaf.frame = numbers[leaf.frame];
        profile_add_leaf(profile, leaf);
    }
}
