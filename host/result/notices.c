/* Adds notices to a result, and tells their kinds. */
#include "host/result/notices.h"

#include "host/base/text.h"
#include "lib/base.h"

static const char *const kind_names[] = {
    [NOTICE_DETAIL] = "detail",   [NOTICE_NOTE] = "note",
    [NOTICE_DOUBT] = "doubt",     [NOTICE_SKIPPED_WORK] = "skipped_work",
    [NOTICE_PROBLEM] = "problem",
};

static void add(struct notice_list *notices, const char *code, enum notice_kind kind,
                const char *text)
{
    text = result_text(text);
    FOR_EACH (known, *notices)
        if (text_is(known->text, text))
            return;

    struct notice *notice = SHAPE_NEW(notice);

    notice->code = result_text(code);
    notice->kind = kind_names[kind];
    notice->text = text;
    list_add(notices, notice);
}

void notices_add_formatted(struct notice_list *notices, enum notice_code code, const char *format,
                           ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    add(notices, notice_table[code].code, notice_table[code].kind, text);
}

void notices_add_logged(struct notice_list *notices, const char *code, const char *text)
{
    enum notice_kind kind = NOTICE_DOUBT;

    for (size_t i = 0; i < NOTICE_COUNT; i++)
        if (text_is(code, notice_table[i].code))
            kind = notice_table[i].kind;
    add(notices, code, kind, text);
}

bool notice_is(const struct notice *notice, enum notice_code code)
{
    return text_is(notice->code, notice_table[code].code);
}

enum notice_kind notice_kind(const struct notice *notice)
{
    for (enum notice_kind kind = 0; kind < ARRAY_LEN(kind_names); kind++)
        if (text_is(notice->kind, kind_names[kind]))
            return kind;
    return NOTICE_DOUBT;
}

bool notice_is_warning(const struct notice *notice)
{
    return notice_kind(notice) == NOTICE_DOUBT || notice_kind(notice) == NOTICE_SKIPPED_WORK;
}
