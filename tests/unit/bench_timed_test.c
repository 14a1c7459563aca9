/* What the host makes of timed snippets, from logs written here as a KVM with no PMU gives them. */
#include <string.h>

#include "host/decode/decode.h"
#include "host/render/render.h"
#include "lib/crc32.h"
#include "tests/unit/test.h"

static struct log_reader *reader;
static unsigned sequence, job;
static const char *first_notes; /* of each snippet */

static G_GNUC_PRINTF(1, 2) void record(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *fields = g_strdup_vprintf(format, arguments);
    g_autofree char *body = g_strdup_printf("@rs1,7,%u,%s", sequence++, fields);
    g_autofree char *line = g_strdup_printf("%s*%08x\n", body, crc32_of(body, strlen(body)));

    va_end(arguments);
    log_reader_feed(reader, line, strlen(line));
}

static void stream(const char *name, const char *text)
{
    g_autofree char *data = g_base64_encode((const guchar *)text, strlen(text));

    record("data,job=%u,run=0,stream=%s,at=0,data=%.*s", job, name, (int)strcspn(data, "="), data);
}

static void start(const char *hypervisor)
{
    reader = log_reader_new();
    sequence = job = 0;
    first_notes = "";
    record("boot,command=bench");
    record("machine,family=6,model=0,stepping=0,hypervisor=%s", hypervisor);
}

/* The cycles of all the copies together: their aggregate, and the least and greatest reading. */
static void add_snippet(int copies, int cycles, int least, int most, const char *more)
{
    g_autofree char *about =
        g_strdup_printf("{\"job\":{\"snippet\":{\"copies\":%d,\"cycles\":[0]%s}}}", copies, more);
    g_autofree char *notes = g_strdup_printf("%scount -1 %d 0 0 %d %d\ndone\n", first_notes,
                                             100 * cycles, 100 * least, 100 * most);

    record("job,job=%u,name=s%u,cpu=0,sibling=0,built_in=1,passes=1,repeats=1,instructions=0,"
           "every=0,trigger=0,exact=0",
           job, job);
    stream("about", about);
    record("event,job=%u,event=0,name=cycles,reason=no+PMU", job);
    record("run,job=%u,run=0,outcome=exited,pass=0,exit_code=0,wanted_memory=0", job);
    stream("notes", notes);
    record("done,job=%u", job++);
}

/* The values as printed, and then the result as JSON. */
static char *finish(void)
{
    struct decoded decoded;
    char *text;
    size_t size_bytes;
    FILE *out = open_memstream(&text, &size_bytes);

    record("end");
    assert_true(decode_log(&decoded, reader, NULL));
    render_table(decoded.result, out);

    json_auto_t *written = SHAPE_TO_JSON(result, decoded.result, FOR_RESULT);

    json_dumpf(json_object_get(written, "jobs"), out, JSON_COMPACT);
    fclose(out);
    decode_free(&decoded);
    log_reader_free(reader);
    return text;
}

TEST(few_cycles_of_few_copies_are_too_short_to_time)
{
    start("KVMKVMKVM");
    add_snippet(4, 21, 21, 21, "");
    add_snippet(4, -9, -9, -9, "");
    add_snippet(4, 400, 400, 400, "");
    add_snippet(1000, 10, 0, 20, "");

    g_autofree char *text = finish();

    assert_true(g_str_has_prefix(text, "# s0\ncycles: absent\n# s1\ncycles: absent\n"
                                       "# s2\ncycles: 100.00\n# s3\ncycles: 0.01\n["));
    assert_non_null(strstr(text, "too short to time"));
}

TEST(one_reading_claims_no_spread)
{
    start("KVMKVMKVM");
    add_snippet(1000, 3000, 3000, 3000, "");

    g_autofree char *text = finish();

    assert_true(g_str_has_prefix(text, "cycles: 3.00\n"));
    assert_null(strstr(text, "spread"));
}

TEST(each_noisy_value_of_a_batch_is_marked)
{
    start("KVMKVMKVM");
    add_snippet(1000, 3000, 2990, 3020, "");
    add_snippet(1000, 3000, 2900, 3500, "");
    add_snippet(1000, 1000, 500, 1000, "");

    g_autofree char *text = finish();

    assert_true(g_str_has_prefix(text,
                                 "# s0\ncycles: 3.00\n"
                                 "# s1\ncycles: 3.00\n# cycles is noisy: from 2.90 to 3.50\n"
                                 "# s2\ncycles: 1.00\n# cycles is noisy: from 0.50 to 1.00\n["));
    assert_non_null(strstr(text, "\"noisy\":true"));
}

TEST(a_value_that_its_readings_do_not_support_is_absent)
{
    start("KVMKVMKVM");
    first_notes = "unsteady\n";
    add_snippet(1000, 0, 0, 3000, "");

    g_autofree char *text = finish();

    assert_true(g_str_has_prefix(text, "cycles: absent\n"));
    assert_non_null(strstr(text, "readings disagree"));
}

static bool warns_of_cpuid(const char *hypervisor)
{
    start(hypervisor);
    add_snippet(1000, 100000, 100000, 100000, ",\"trapped\":\"cpuid\"");

    g_autofree char *text = finish();

    return strstr(text, "has cpuid, which a hypervisor traps");
}

TEST(a_trapped_instruction_is_a_warning_only_under_a_hypervisor)
{
    assert_true(warns_of_cpuid("KVMKVMKVM"));
    assert_true(warns_of_cpuid("Microsoft+Hv"));
    assert_false(warns_of_cpuid(""));
}
