/* Reads fields of JSON objects. */
#include "host/base/json.h"

#include <math.h>
#include <string.h>

const char *field_text(const json_t *object, const char *field)
{
    const char *text = json_string_value(json_object_get(object, field));

    return text ? text : "";
}

bool field_is(const json_t *object, const char *field, const char *text)
{
    return strcmp(field_text(object, field), text) == 0;
}

double field_number(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_int_t field_integer(const json_t *object, const char *field)
{
    return json_integer_value(json_object_get(object, field));
}

bool field_flag(const json_t *object, const char *field)
{
    return json_is_true(json_object_get(object, field));
}

size_t field_size(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);

    return json_is_array(value) ? json_array_size(value) : json_object_size(value);
}

json_t *field_item(const json_t *object, const char *field, size_t index)
{
    return json_array_get(json_object_get(object, field), index);
}

json_t *field_member(const json_t *object, const char *field, const char *key)
{
    return json_object_get(json_object_get(object, field), key);
}

const char *field_key_after(const json_t *object, const char *field, const char *key)
{
    json_t *members = json_object_get(object, field);

    return json_object_iter_key(key ? json_object_iter_next(members, json_object_key_to_iter(key))
                                    : json_object_iter(members));
}
