/* Whatever a run sends as its profile, the stacks add up to the addresses, and can be stored. */
#include <stdlib.h>

#include "host/profile/name.h"
#include "host/profile/store.h"
#include "host/profile/stream.h"
#include "host/result/result.h"
#include "tests/fuzz/profile_check.h"

static uint32_t locate(void *profile, uint64_t image, uint64_t vaddr, uint64_t date G_GNUC_UNUSED)
{
    struct profile_module module = { .name = profile_format("%lu", image % 4), .path = "" };

    return profile_add_address(profile, profile_add_module(profile, module), vaddr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    struct result *result = result_new();
    struct profile *profile = profile_new();
    struct stream_reading reading = {
        profile, { 0, PROFILE_BRANCH }, .locate = locate, .context = profile
    };
    json_auto_t *stored = json_object();

    profile->events[profile->event_count++].name = profile_text("instructions");
    profile->events[profile->event_count++].name = profile_text("branches");
    profile->has_stacks = true;
    profile->interval = 1;
    list_add(&result->jobs, SHAPE_NEW(job_result));
    result_set_profile(result, profile);
    stream_read(&reading, size_bytes ? data : (const uint8_t *)"", size_bytes);
    name_profile(profile);
    stream_count(&reading);
    stream_clear(&reading);
    g_array_set_size(profile->weights, 0);
    if (stream_is_sound(profile)) {
        FILE *out = fopen("/dev/null", "w");

        profile_store(profile, stored);

        struct profile *loaded = profile_load(stored, NULL);

        if (!loaded || tree_total(tree_of(loaded), TREE_ROOT)[0] != profile->events[0].sum)
            abort();
        show_profile(result, out);
        profile_free(loaded);
        fclose(out);
    }
    result_free(result);
    return 0;
}
