/* What the host writes, the validator reads; and it lets no damage through. */
#include <string.h>

#include "host/plan/job.h"
#include "lib/crc32.h"
#include "tests/unit/test.h"

/* The command builds one plan and exits, so it frees no job. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

static uint8_t *bytes;
static size_t size_bytes;
static struct plan plan;

static void write_plan(void)
{
    GPtrArray *jobs = g_ptr_array_new();
    struct options options;

    options_init(&options);
    options.every = 1000;
    g_ptr_array_add(options.events, "branches,instructions");
    g_ptr_array_add(options.environment, "A=b");
    for (int i = 0; i < 2; i++)
        job_add(jobs, &options, "build/workloads/loop", (char *[]){ "first", "second", NULL },
                job_events(&options, NULL));
    bytes = g_bytes_unref_to_data(plan_write(jobs, "sample"), &size_bytes);
    assert_int_equal(plan_open(&plan, bytes, size_bytes, crc32_of), ERR_OK);
}

TEST(a_job_arrives_as_it_was_given)
{
    write_plan();

    const struct plan_job *job = &plan.jobs[1];
    const struct plan_file *program = plan_file_root(&plan, job);

    /* Each is the first name in its folder. */
    for (const char *name = "home\0ringside\0build\0workloads\0loop\0"; *name;
         name += strlen(name) + 1) {
        program = plan_file_entries(&plan, program);
        assert_true(plan_file_is_valid(&plan, program));
        assert_memory_equal(bytes + program->name_offset, name, strlen(name));
    }
    assert_string_equal(plan.strings + plan.words[job->arguments.first + 1], "second");
    assert_string_equal(plan.strings + plan.words[job->environment.first], "A=b");
    assert_string_equal(plan.strings + plan.events[job->events.first + job->trigger].name_string,
                        "instructions");
    assert_string_equal(plan.strings + job->program_string, "build/workloads/loop");
    assert_memory_equal(bytes + program->data.first, "\177ELF", 4);

    /* Both jobs share one copy. */
    assert_true(size_bytes < 3 * PAGE_BYTES + program->data.count);
}

TEST(any_changed_or_missing_byte_is_noticed)
{
    write_plan();
    for (size_t i = 0; i < size_bytes; i++) {
        assert_int_not_equal(plan_open(&plan, bytes, i, crc32_of), ERR_OK);
        bytes[i] ^= 1;
        assert_int_not_equal(plan_open(&plan, bytes, size_bytes, crc32_of), ERR_OK);
        bytes[i] ^= 1;
    }
}

static uint32_t trusting_crc(const void *checked, size_t checked_bytes)
{
    (void)checked;
    (void)checked_bytes;
    return ((struct plan_header *)bytes)->crc;
}

#define EXPECT_REFUSED(member, value)                                                              \
    do {                                                                                           \
        write_plan();                                                                              \
        ((struct plan_job *)plan.jobs)->member = (value);                                          \
        assert_int_equal(plan_open(&plan, bytes, size_bytes, trusting_crc), ERR_PLAN_TABLE);       \
    } while (0)

TEST(a_good_checksum_does_not_excuse_a_bad_entry)
{
    EXPECT_REFUSED(name_string, UINT32_MAX);
    EXPECT_REFUSED(root_offset, UINT32_MAX);
    EXPECT_REFUSED(input_data.count, UINT32_MAX);
    EXPECT_REFUSED(trigger, 2);
    EXPECT_REFUSED(period_events, 127);
    EXPECT_REFUSED(repeats, 0);
    EXPECT_REFUSED(flags, JOB_SIBLING);
    EXPECT_REFUSED(engine, ENGINE_COUNT);
    EXPECT_REFUSED(engine, ENGINE_PASSTHROUGH); /* which cannot be sampled */
    EXPECT_REFUSED(flags, JOB_PROFILE);         /* which needs the translator */
    EXPECT_REFUSED(flags, JOB_FREEZES);
}
