/* Reading and writing results. */
#include "tests/unit/test.h"

#include "tests/unit/results.h"

static void expect_rejected(const char *quoted, const char *message)
{
    g_autoptr(GError) error = NULL;

    assert_null(try_parse(quoted, &error));
    assert_contains(error->message, message);
}

static struct samples *add_job(struct result *result)
{
    list_add(&result->jobs, SHAPE_NEW(job_result));
    return &result->jobs.at[result->jobs.len - 1]->samples;
}

TEST(samples_are_read_into_columns)
{
    struct result *result = parse(ONE_JOB("'samples': ["
                                          "{'at': 10, 'ip': '0xffffffff80001000', 'symbol': 'f',"
                                          " 'counts': {'a': 9007199254740993, 'b': null}},"
                                          "{'at': 15, 'counts': {'b': 2, 'a': 5}}]"));
    const struct samples *samples = &result->jobs.at[0]->samples;

    assert_int_equal(samples->count, 2);
    assert_int_equal(samples_row(samples, 0)->ip, 0xffffffff80001000);
    assert_ptr_equal(samples_row(samples, 0)->symbol, g_intern_string("f"));
    assert_null(samples_row(samples, 1)->symbol);
    assert_int_equal(samples_count(samples, 0, 0), 9007199254740993);
    assert_true(samples_count(samples, 0, 1) == SAMPLE_ABSENT);
    assert_int_equal(samples_count(samples, 1, 0), 5);
    result_free(result);
}

TEST(writing_keeps_every_field_known_or_not)
{
    const char *quoted =
        "{'format': 1, 'complete': false, 'later': {'x': [1, {'y': 0.1}]}, 'machine': {}, 'jobs': ["
        "{'name': '<\\u001b\\u00e9\\\\', 'outcome': 'lost', 'also': null, 'reason': '', 'seed': 0,"
        " 'counts': {}, 'regions': [], 'warnings': [],"
        " 'sampling': {'exact': true}, 'samples': ["
        "  {'at': 1, 'ip': '0x1', 'steps': 3, 'counts': {'a': null}},"
        "  {'at': 2, 'symbol': '\\u4e2d', 'steps': 0, 'counts': {'a': -1}, 'z': [2]}]},"
        "{'name': 'flat', 'outcome': 'exited', 'regions': [], 'warnings': [],"
        " 'counts': {'a': {'value': null, 'disturbed': false, 'novel': [1]}}}]}";
    g_autofree char *before = g_strdelimit(g_strdup(quoted), "'", '"');
    g_autofree char *after = rendered(result_write_json, quoted);
    json_auto_t *expected = json_loads(before, 0, NULL);
    json_auto_t *written = json_loads(after, 0, NULL);

    assert_true(json_equal(expected, written));
    assert_contains(after, "0.1}");
}

TEST(a_symbol_that_is_not_utf8_is_still_written_as_json)
{
    struct result *result = result_new();
    struct samples *samples = add_job(result);
    const struct sample sample = { .at = 1, .symbol = g_intern_string("a\xff") };
    g_autofree char *text = NULL;
    size_t size_bytes = 0;
    FILE *out = open_memstream(&text, &size_bytes);

    samples_add(samples, &sample, NULL);
    result_write_json(result, out);
    fclose(out);
    assert_contains(text, "\"a\\uFFFD\"");
    result_free(result);
}

TEST(samples_come_back_as_they_were_added_in_any_order)
{
    struct result *result = result_new();
    struct samples *samples = add_job(result);

    list_add(&samples->events, "event");
    for (int64_t i = 0; i < 101; i++) {
        samples_add(samples, &(struct sample){ .at = i * i, .ip = i % 2 ? -i : i },
                    &(int64_t){ i % 3 ? INT64_MAX - i : SAMPLE_ABSENT });
        assert_int_equal(samples_row(samples, i)->at, i * i);
    }
    for (int64_t turn = 0, i = 0; turn < 101; turn++, i = (i + 37) % 101) {
        assert_int_equal(samples_row(samples, i)->ip, i % 2 ? -i : i);
        assert_true(samples_count(samples, i, 0) == (i % 3 ? INT64_MAX - i : SAMPLE_ABSENT));
    }
    result_free(result);
}

TEST(a_newer_format_is_named_even_if_its_shape_is_new)
{
    expect_rejected("{'format': 2, 'jobs': [7]}", "format 2");
    expect_rejected("{'jobs': {}, 'format': 2}", "newer Ringside");
}

TEST(other_files_are_not_taken_for_results)
{
    expect_rejected("", "not a JSON result");
    expect_rejected("[1]", "not a JSON result");
    expect_rejected("{'name': 'a package'}", "no format number");
    expect_rejected(ONE_JOB("'x': 1") "{}", "text follows");
    expect_rejected("{'format': 1,\n\n 'jobs' []}", "line 3");
    expect_rejected("{'format': 1, 'complete': true, 'jobs': [], 'jobs': []}", "duplicate");
}

TEST(a_result_cut_anywhere_is_rejected)
{
    const char *whole = ONE_JOB("'samples': [{'at': 10, 'counts': {'a': 1}}], 'time_ns': 12");

    for (size_t length = 1; length < strlen(whole); length++) {
        g_autofree char *start = g_strndup(whole, length);

        expect_rejected(start, "cut short");
    }
}

TEST(a_wrong_field_is_named_by_its_path)
{
    expect_rejected("{'format': 1, 'jobs': []}", "complete is missing");
    expect_rejected(ONE_JOB("'counts': {'a': {'value': '12'}}"),
                    "jobs[0].counts.a.value must be a number or null");
    expect_rejected(ONE_JOB("'counts': {'a': {'value': 12}}"), "value has no source");
    expect_rejected(ONE_JOB("'regions': [{'name': 'r'}, 3]"), "regions[1] must be an object");
    expect_rejected(ONE_JOB("'curves': [{'name': 'c', 'points': [[1]]}]"), "a pair of numbers");
    expect_rejected(ONE_JOB("'samples': 4"), "jobs[0].samples must be an array");
    expect_rejected(ONE_JOB("'samples': [{'at': 1, 'ip': 'main', 'counts': {}}]"),
                    "jobs[0].samples[0].ip must be");
}

TEST(samples_must_agree_with_each_other)
{
    expect_rejected(ONE_JOB("'samples': [{'at': 2, 'counts': {}}, {'at': 1, 'counts': {}}]"),
                    "samples[1].at must not");
    expect_rejected(
        ONE_JOB("'samples': [{'at': 1, 'counts': {'a': 1}}, {'at': 2, 'counts': {'b': 1}}]"),
        "the same events");
}
