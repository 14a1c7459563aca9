/* Adds notices to a result, and gives codes to the warnings of a result that is older than codes.
 */
#include "host/result/notices.h"

#include <string.h>

#include "host/base/text.h"
#include "host/result/field.h"
#include "lib/base.h"

static const char *const kind_names[] = {
    [NOTICE_DETAIL] = "detail",
    [NOTICE_NOTE] = "note",
    [NOTICE_DOUBT] = "doubt",
    [NOTICE_SKIPPED_WORK] = "skipped_work",
};

/* Releases up to 0.2.0 stored only sentences. These are the ones on which their gates acted. */
static enum notice_code code_of_stored_sentence(const char *text)
{
    static const struct {
        const char *pattern;
        enum notice_code code;
    } sentences[] = {
        { "memory ran out|could make no more files", NOTICE_memory_ran_out },
        { "standard input, which is empty", NOTICE_stdin_empty },
        { "regions beyond .* ignored", NOTICE_too_many_regions },
        { "regions with .* ignored", NOTICE_region_name_too_long },
        { "region that was not open", NOTICE_region_not_open },
        { "had not ended when the first did", NOTICE_processes_cut_short },
        { "a fault killed one of", NOTICE_child_faulted },
        { "tried to start a 32-bit program", NOTICE_program_32_bit },
    };

    for (size_t i = 0; i < ARRAY_LEN(sentences); i++)
        if (g_regex_match_simple(sentences[i].pattern, text, G_REGEX_RAW, 0))
            return sentences[i].code;
    return NOTICE_uncoded;
}

static json_t *list_of(json_t *owner, const char *member)
{
    if (!json_is_array(json_object_get(owner, member)))
        json_object_set_new(owner, member, json_array());
    return json_object_get(owner, member);
}

static void add_warning(json_t *owner, const json_t *notice)
{
    json_t *text = json_object_get(notice, "text");

    if (notice_kind(notice) < NOTICE_DOUBT)
        return;
    FOR_EACH_ITEM (known, owner, "warnings")
        if (json_equal(known, text))
            return;
    json_array_append(list_of(owner, "warnings"), text);
}

void notices_copy(json_t *owner, const json_t *notice)
{
    FOR_EACH_ITEM (known, owner, "notices")
        if (field_is(known, "text", field_text(notice, "text")))
            return;
    json_array_append_new(list_of(owner, "notices"), json_deep_copy(notice));
    add_warning(owner, notice);
}

static void add(json_t *owner, const char *code, enum notice_kind kind, const char *text)
{
    g_autofree char *valid_code = g_utf8_make_valid(code, -1);
    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    json_auto_t *notice =
        json_pack("{ss ss ss}", "code", valid_code, "kind", kind_names[kind], "text", valid_text);

    notices_copy(owner, notice);
}

void notices_add_formatted(json_t *owner, enum notice_code code, const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    add(owner, notice_table[code].code, notice_table[code].kind, text);
}

void notices_add_logged(json_t *owner, const char *code, const char *text)
{
    enum notice_kind kind = NOTICE_DOUBT;

    if (!*code)
        code = notice_table[code_of_stored_sentence(text)].code;
    for (size_t i = 0; i < NOTICE_COUNT; i++)
        if (strcmp(notice_table[i].code, code) == 0)
            kind = notice_table[i].kind;
    add(owner, code, kind, text);
}

void notices_adopt(json_t *owner)
{
    FOR_EACH_ITEM (warning, owner, "warnings")
        if (json_is_string(warning))
            notices_add_logged(owner, "", json_string_value(warning));
    FOR_EACH_ITEM (notice, owner, "notices")
        add_warning(owner, notice);
}

bool notice_is(const json_t *notice, enum notice_code code)
{
    return field_is(notice, "code", notice_table[code].code);
}

enum notice_kind notice_kind(const json_t *notice)
{
    for (enum notice_kind kind = 0; kind < ARRAY_LEN(kind_names); kind++)
        if (field_is(notice, "kind", kind_names[kind]))
            return kind;
    return NOTICE_DOUBT;
}
