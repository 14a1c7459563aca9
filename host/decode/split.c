/* The translator writes each part that a program dumps as an interval of its image. */
#include "host/decode/split.h"

#include "host/profile/extract.h"
#include "host/profile/jumps.h"
#include "host/profile/store.h"

void split_begin(struct stream_reading *reading, const struct job_result *job)
{
    reading->parts = g_hash_table_new(NULL, NULL);
    FOR_EACH (region, job->regions)
        FOR_EACH (key, region->intervals)
            g_hash_table_insert(reading->parts, GSIZE_TO_POINTER(key),
                                GSIZE_TO_POINTER(region_index));
}

static struct profile *extract(struct stream_reading *reading, const struct job_result *job)
{
    bool is_sound = stream_is_sound(reading->profile);
    struct profile *profile = extract_counted(reading->profile);

    if (!is_sound) {
        profile_free(profile);
        return NULL;
    }
    jumps_keep_tail_calls(profile);
    profile->is_partial = profile_has_ambiguous_code(profile);
    profile_name_thread(profile, 0, job->name);
    FOR_EACH (thread, job->threads)
        profile_name_thread(profile, (uint32_t)thread->tid, thread->name);
    return profile;
}

struct profile *split_finish(struct stream_reading *reading, struct job_result *job)
{
    stream_sort_by_part(reading);
    FOR_EACH (region, job->regions) {
        if (!region->intervals.len)
            continue;
        stream_count_part(reading, region_index);

        struct profile *own = extract(reading, job);

        if (!own)
            return NULL;
        region->profile = json_object();
        profile_store(own, region->profile);
        profile_free(own);
    }
    for (uint32_t part = 0; part < job->regions.len; part++)
        stream_count_part(reading, part);
    return extract(reading, job);
}
