/* Reads a run's `profile` stream (abi/profile.h) into a profile. */
#pragma once

#include "host/profile/perf_map.h"

/* A column that the stream does not count. */
#define STREAM_NOT_COUNTED UINT32_MAX

/* A column of a modelled event has this, plus the event's place in model_events. */
#define STREAM_MODELLED 0x100

struct stream_reading {
    struct profile *profile;

    /* For each event, the flags of the instructions that it counts; or one of the two above. */
    uint32_t flags[PROFILE_EVENTS_MAX];

    /* The number, in the profile, of an address in a space, at a date of the perf map. */
    uint32_t (*locate)(void *context, uint64_t space, uint64_t vaddr, uint64_t date);
    void *context;

    /*
     * NULL, unless only some intervals count: then it leads from the stream_interval_key() of each
     * to the number of the *part* that it belongs to.
     */
    GHashTable *parts;

    /* What stream_read() found. */
    bool is_whole;
    GArray *samples; /* of uint32_t: the frame of each */
    GArray *instructions, *runs, *charges, *calls;
};

/* Tells the map which code was overwritten, which must be known before any address is named. */
void stream_find_overwritten(struct perf_map *map, const uint8_t *bytes, size_t size_bytes);

/* Adds addresses and frames, but no counts yet. It stops at the first entry that makes no sense. */
void stream_read(struct stream_reading *reading, const uint8_t *bytes, size_t size_bytes);

/*
 * Once the addresses have names, adds the counts, and with them leaves and weights if the profile
 * has stacks and intervals.
 */
void stream_count(const struct stream_reading *reading);

/* With `parts`, these two replace stream_count(). The second also adds the part's calls. */
void stream_sort_by_part(const struct stream_reading *reading);
void stream_count_part(const struct stream_reading *reading, uint32_t part);

static inline int64_t stream_interval_key(uint64_t image, uint64_t interval)
{
    return (int64_t)(image << 32 | (uint32_t)interval);
}

/* False if more was taken back somewhere than had been counted. */
bool stream_is_sound(const struct profile *profile);

void stream_clear(struct stream_reading *reading);

/* The frame of counts whose stack was not recorded. */
uint32_t stream_unknown_frame(struct profile *profile, uint32_t thread);
