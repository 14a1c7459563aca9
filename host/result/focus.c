/* Every view of a job and its profile then serves for one benchmark. */
#include "host/result/focus.h"

#include "host/base/fail.h"
#include "host/profile/store.h"

/* By its whole name, or else by a part that only one name has. */
static struct region *find_region(const struct job_result *job, const char *wanted)
{
    struct region *found = NULL, *other = NULL;

    FOR_EACH (region, job->regions) {
        if (text_is(region->name, wanted))
            return region;
        if (strstr(region->name, wanted)) {
            other = found;
            found = region;
        }
    }
    if (other)
        fail("--region %s fits both '%s' and '%s'; give more of the name", wanted, other->name,
             found->name);
    if (!found)
        fail("--region %s: the result has no such region; `ringside report` lists them", wanted);
    return found;
}

static struct profile *load_profile(const struct region *region)
{
    g_autoptr(GError) error = NULL;
    struct profile *profile = region->profile ? profile_load(region->profile, &error) : NULL;

    if (error)
        fail("the profile of '%s' is damaged: %s", region->name, error->message);
    return profile;
}

void focus_on_region(struct result *result, const char *name)
{
    if (result->jobs.len != 1)
        fail("--region needs a result with one job");

    struct job_result *job = result->jobs.at[0];
    const struct region *region = find_region(job, name);

    g_clear_pointer(&job->profile, json_decref);
    profile_free(result->profile);
    result_set_profile(result, load_profile(region));
    job->name = region->name;
    job->suite = false;
    map_clear(count, &job->counts);
    map_clear(count, &job->metrics);
    map_clear(count, &job->usage);
    FOR_EACH (count, region->counts)
        map_put(count, &job->counts, SHAPE_COPY(count, count));
    FOR_EACH (metric, region->metrics)
        map_put(count, &job->metrics, SHAPE_COPY(count, metric));
    FOR_EACH (thread, job->threads)
        map_clear(count, &thread->counts);
    while (job->regions.len)
        SHAPE_FREE(region, job->regions.at[--job->regions.len]);
}
