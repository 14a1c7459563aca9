/* The log's reader and decoder: records written here, and a real log damaged at random. */
#include <string.h>

#include "host/base/json.h"
#include "host/decode/decode.h"
#include "lib/base.h"
#include "lib/crc32.h"
#include "tests/unit/test.h"

#define GOOD_LOG  "tests/compatibility/format-1.log"
#define SEED      6
#define MUTATIONS 600

/* The bodies, each with its checksum, a byte at a time. */
static struct log_reader *read_records(const char *const *bodies)
{
    struct log_reader *reader = log_reader_new();

    for (; *bodies; bodies++) {
        g_autofree char *line =
            g_strdup_printf("%s*%08x\r\n", *bodies, crc32_of(*bodies, strlen(*bodies)));

        for (const char *c = line; *c; c++)
            log_reader_feed(reader, c, 1);
    }
    return reader;
}

#define RECORDS(...) read_records((const char *const[]){ __VA_ARGS__, NULL })

/* Frees the reader. Returns the result as JSON, which must open again, or else the error. */
static json_t *decode(struct log_reader *reader)
{
    g_autoptr(GError) error = NULL;
    struct decoded decoded;
    json_t *document;

    if (decode_log(&decoded, reader, &error)) {
        g_autofree char *text = NULL;
        size_t size_bytes;
        FILE *out = open_memstream(&text, &size_bytes);

        result_write_json(decoded.result, out);
        fclose(out);

        struct result *reopened = result_parse_json(text, &error);

        if (!reopened)
            fail_msg("%s", error->message);
        result_free(reopened);
        document = json_loads(text, 0, NULL);
        decode_free(&decoded);
    } else {
        document = json_string(error->message);
    }
    log_reader_free(reader);
    assert_non_null(document);
    return document;
}

static void expect_text(struct log_reader *reader, const char *wanted)
{
    g_autoptr(json_t) document = decode(reader);
    g_autofree char *text = json_dumps(document, JSON_ENCODE_ANY | JSON_COMPACT);

    if (!strstr(text, wanted))
        fail_msg("%s is not in %s", wanted, text);
}

TEST(values_are_unescaped_but_for_base64)
{
    struct log_reader *reader =
        RECORDS("@rs1,00000007,0,data,stream=x+y%2c%2b,bare,empty=,data=QU+/,at=0x10,run=2,job=1");
    const struct boot *boot = reader->boots->pdata[0];
    const struct record_data *data = FIND_RECORD(data, boot->records);

    assert_string_equal(data->stream, "x y,+");
    assert_int_equal(data->data.size_bytes, 3);
    assert_memory_equal(data->data.bytes, "\x41\x4f\xbf", 3);
    assert_int_equal(data->at, 16);
    log_reader_free(reader);
}

/* "abcd"; then a block that repeats those four bytes, and adds "0123456789AB". */
#define PLAIN_ABCD   "data,job=0,run=0,stream=stdout,at=0,data=YWJjZA"
#define PACKED_AGAIN "packed,job=0,run=0,stream=stdout,at=4,data=AAQAwDAxMjM0NTY3ODlBQg"

TEST(a_packed_record_continues_the_one_before_and_is_lost_without_it)
{
    struct log_reader *reader = RECORDS("@rs1,7,0," PLAIN_ABCD, "@rs1,7,1," PACKED_AGAIN);
    struct boot_log *log = gather_boot(reader->boots->pdata[0]);
    const struct job_log *job = log->jobs->pdata[0];

    assert_string_equal(g_array_index(job->output, struct output_log, 0).bytes->str,
                        "abcdabcd0123456789AB");
    gather_free(log);
    log_reader_free(reader);
    expect_text(RECORDS("@rs1,7,0," PLAIN_ABCD, "@rs1,7,2," PACKED_AGAIN, "@rs1,7,3,end"),
                "2 of the log's records are lost");
}

TEST(unknown_records_and_keys_are_passed_over)
{
    expect_text(RECORDS("@rs1,7,0,novelty,x=1", "@rs1,7,1,end,y=2"), "\"complete\":true");
}

TEST(a_record_that_lacks_a_number_is_lost_and_never_read_as_zero)
{
    expect_text(RECORDS("@rs1,7,0,tsc,check_hz=0", "@rs1,7,1,end"),
                "1 of the log's records is lost");
}

TEST(a_newer_format_is_named_and_not_read)
{
    expect_text(RECORDS("@rs2,7,0,end"), "format 2");
}

TEST(two_versions_of_a_record_are_both_left_out)
{
    const char *first = "@rs1,7,0,tsc,hz=1000000000,check_hz=0";
    const char *second = "@rs1,7,0,tsc,hz=2000000000,check_hz=0";

    expect_text(RECORDS(first, first, "@rs1,7,1,end"), "\"tsc_hz\":1000000000");
    expect_text(RECORDS(first, second, "@rs1,7,1,end"), "\"machine\":{}");
    expect_text(RECORDS(first, second, "@rs1,7,1,end"), "two versions");
}

TEST(timers_that_disagree_are_a_warning)
{
    expect_text(
        RECORDS("@rs1,7,0,tsc,hz=2000000000,source=cpuid,check_hz=2100000000,check_source=pit"),
        "2000 MHz by cpuid but 2100 MHz by pit");
}

TEST(an_acpi_table_with_a_wrong_checksum_is_a_warning)
{
    expect_text(RECORDS("@rs1,7,0,board,memory=1,cpus=1,baud=0,bad_acpi=APIC"),
                "ACPI table APIC has a wrong checksum");
}

TEST(an_event_that_an_erratum_inflates_is_a_warning)
{
    expect_text(RECORDS("@rs1,7,0,job,job=0,name=a,cpu=0,sibling=0,built_in=0,passes=1,repeats=1,"
                        "instructions=0,every=0,trigger=0,exact=0",
                        "@rs1,7,1,event,job=0,event=0,name=branches,source=hardware,reads_high=1"),
                "erratum of Zen 1 to 3");
}

TEST(a_machine_without_a_hypervisor_is_hardware)
{
    expect_text(RECORDS("@rs1,7,0,machine,family=6,model=1,stepping=0,hypervisor="),
                "\"kind\":\"hardware\"");
    expect_text(RECORDS("@rs1,7,0,machine,family=6,model=1,stepping=0,hypervisor=VMwareVMware"),
                "\"kind\":\"vm\"");
}

/* What an array's member is called, so that it is known again when those before it are lost. */
static const json_t *identity_of(const json_t *member)
{
    static const char *const keys[] = { "at", "name", "address", "size_bytes", "cpu" };

    for (size_t i = 0; i < ARRAY_LEN(keys) && !json_object_get(member, "outcome"); i++)
        if (json_object_get(member, keys[i]))
            return json_object_get(member, keys[i]);
    return NULL;
}

/* Adds "path=value" for each number, address and source. */
static void list_values(GHashTable *values, const char *path, const json_t *json)
{
    const char *key, *text = json_string_value(json);
    const json_t *member;
    size_t i;

    json_object_foreach ((json_t *)json, key, member) {
        g_autofree char *inner = g_strconcat(path, ".", key, NULL);

        list_values(values, inner, member);
    }
    json_array_foreach (json, i, member) {
        g_autofree char *name = json_dumps(identity_of(member), JSON_ENCODE_ANY);
        g_autofree char *inner = g_strconcat(path, "#", name, NULL);

        list_values(values, inner, member);
    }
    if (json_is_number(json) || (text && g_str_has_prefix(text, "0x")) ||
        g_str_has_suffix(path, ".source")) {
        g_autofree char *value = json_dumps(json, JSON_ENCODE_ANY);

        g_hash_table_add(values, g_strconcat(path, "=", value, NULL));
    }
}

static GHashTable *values_of(const json_t *document)
{
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    list_values(values, "", document);
    return values;
}

static void mutate(GString *log, GRand *random)
{
    int at = g_rand_int_range(random, 0, (int)log->len);
    int length = g_rand_int_range(random, 1, g_rand_boolean(random) ? 4 : 1000);

    length = MIN(length, (int)log->len - at);
    switch (g_rand_int_range(random, 0, 5)) {
    case 0:
        g_string_erase(log, at, MIN(length, (int)log->len - 1));
        break;
    case 1:
        log->str[at] ^= (char)BIT(g_rand_int_range(random, 0, 8));
        break;
    case 2:
        g_string_insert_len(log, g_rand_int_range(random, 0, (int)log->len), log->str + at, length);
        break;
    case 3:
        g_string_insert_c(log, at, (char)g_rand_int(random));
        break;
    default:
        g_string_truncate(log, MAX(log->len - length * 3 % log->len, 1));
    }
}

static json_t *decode_bytes(const GString *log)
{
    struct log_reader *reader = log_reader_new();

    log_reader_feed(reader, log->str, log->len);
    return decode(reader);
}

TEST(a_damaged_log_gives_no_value_but_the_originals_and_is_complete_only_if_it_gives_them_all)
{
    g_autofree char *text = NULL;

    assert_true(g_file_get_contents(GOOD_LOG, &text, NULL, NULL));

    g_autoptr(GString) good = g_string_new(text);
    g_autoptr(json_t) original = decode_bytes(good);
    g_autoptr(GHashTable) true_values = values_of(original);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    unsigned complete_count = 0;

    for (int i = 0; i < MUTATIONS; i++) {
        g_autoptr(GString) log = g_string_new(text);

        for (int times = g_rand_int_range(random, 1, 4); times--;)
            mutate(log, random);

        g_autoptr(json_t) document = decode_bytes(log);
        g_autoptr(GHashTable) values = values_of(document);
        g_autofree char **found = (char **)g_hash_table_get_keys_as_array(values, NULL);
        bool complete = json_is_true(json_object_get(document, "complete"));

        for (char **value = found; *value; value++)
            if (!g_hash_table_contains(true_values, *value))
                fail_msg("mutation %d gave %s", i, *value);
        assert_true(complete ? json_equal(document, original)
                             : json_array_size(json_object_get(document, "problems")) > 0);
        complete_count += complete;
    }
    assert_in_range(complete_count, 1, MUTATIONS / 2);
}
