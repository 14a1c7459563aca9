/* Small steps in building a result's JSON. */
#include "host/decode/parts.h"

#include "host/base/text.h"

json_t *decode_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_string(valid);
}

json_t *decode_format(const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    return decode_text(text);
}

void decode_add(json_t *object, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_object_update_new(object, json_vpack_ex(NULL, 0, format, arguments));
    va_end(arguments);
}

void decode_append(json_t *object, const char *member, json_t *value)
{
    if (!json_is_array(json_object_get(object, member)))
        json_object_set_new(object, member, json_array());
    json_array_append_new(json_object_get(object, member), value);
}

void decode_add_problem(struct result *result, const char *format, ...)
{
    g_autofree char *sentence = TEXT_OF_ARGUMENTS(format);

    decode_append(result->document, "problems", decode_text(sentence));
    json_object_set_new(result->document, "complete", json_false());
}
