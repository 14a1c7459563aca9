/* The kernel counts energy in microjoules, and a result gives joules. */
#include "abi/judge.h"
#include "host/decode/parts.h"
#include "host/result/field.h"

#define JOULES_PER_MICROJOULE 1e-6

static void convert(json_t *count)
{
    static const char *const amounts[] = { "value", "min", "median", "max", "low", "high" };

    for (size_t i = 0; i < ARRAY_LEN(amounts); i++)
        if (json_is_number(json_object_get(count, amounts[i])))
            json_object_set_new(count, amounts[i],
                                json_real(field_number(count, amounts[i]) * JOULES_PER_MICROJOULE));
    json_object_del(count, "raw");
    json_object_del(count, "in_marks");
    if (field_has_value(count))
        json_object_set_new(count, "unit", json_string("J"));
}

void decode_energy(const struct job_decoding *decoding)
{
    json_t *job = decoding->job;

    FOR_EACH_RECORD (event, decoding->log->others) {
        json_t *count = field_member(job, "counts", event->name);

        if (!event->microjoules.value)
            continue;
        if (decoding->samples->count && field_has_value(count) &&
            judge_too_coarse(field_integer(count, "value") / (int64_t)decoding->samples->count,
                             event->step.value))
            notices_add(job, energy_coarse);
        convert(count);
        FOR_EACH_ITEM (region, job, "regions")
            convert(field_member(region, "counts", event->name));
        FOR_EACH_ITEM (thread, job, "threads")
            convert(field_member(thread, "counts", event->name));
    }
}
