/* Turns any object into JSON, and checks JSON as it turns that into an object. */
#include <inttypes.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/result/shape_table.h"

#define ADDRESS_DIGITS_MAX 16
#define HEXADECIMAL        16

static bool is_empty(const struct shape_field *field, const void *member)
{
    switch (field->kind) {
    case KIND_TEXT:
        return !**(const char *const *)member;
    case KIND_FLAG:
        return !*(const bool *)member;
    case KIND_INTEGER:
        return !*(const int64_t *)member;
    case KIND_OPTIONAL:
    case KIND_ADDRESS:
        return !((const struct optional *)member)->is_there;
    case KIND_AMOUNT:
        return !amount_is_there(*(const struct amount *)member);
    case KIND_JSON:
    case KIND_OBJECT:
        return !*(void *const *)member;
    default:
        return !((const struct any_list *)member)->len;
    }
}

static bool is_written(const struct shape_field *field, const void *member, enum json_use use)
{
    if (use == FOR_RESULT && field->flags & PLAN_ONLY)
        return false;
    return !is_empty(field, member) || (use == FOR_RESULT && field->flags & ALWAYS);
}

static json_t *write_amount(struct amount amount)
{
    if (amount.is_whole)
        return json_integer(amount_integer(amount));
    return isfinite((double)amount.number) ? json_real((double)amount.number) : json_null();
}

static json_t *write_array(const struct shape_field *field, const void *member, enum json_use use)
{
    json_t *array = json_array();

    if (field->kind == KIND_TEXTS) {
        FOR_EACH (text, *(const struct text_list *)member)
            json_array_append_new(array, json_string(text));
    } else if (field->kind == KIND_INTEGERS) {
        FOR_EACH (integer, *(const struct integer_list *)member)
            json_array_append_new(array, json_integer(integer));
    } else if (field->kind == KIND_PAIRS) {
        FOR_EACH (pair, *(const struct pair_list *)member)
            json_array_append_new(
                array, json_pack("[oo]", write_amount(pair.first), write_amount(pair.second)));
    } else {
        FOR_EACH (item, *(const struct any_list *)member)
            json_array_append_new(array, shape_to_json(field->inner, item, use));
    }
    return array;
}

static json_t *write_map(const struct shape_field *field, const struct any_map *map,
                         enum json_use use)
{
    json_t *members = json_object();

    FOR_EACH (item, *map) {
        json_t *json = shape_to_json(field->inner, item, use);

        json_object_del(json, field->inner->fields()->key);
        json_object_set_new(members, NAME_OF(item), json);
    }
    return members;
}

static json_t *write_field(const struct shape_field *field, const void *member, enum json_use use)
{
    const struct optional *optional = member;

    switch (field->kind) {
    case KIND_TEXT:
        return json_string(*(const char *const *)member);
    case KIND_FLAG:
        return json_boolean(*(const bool *)member);
    case KIND_INTEGER:
        return json_integer(*(const int64_t *)member);
    case KIND_OPTIONAL:
        return json_integer((json_int_t)optional->value);
    case KIND_ADDRESS:
        return json_sprintf("0x%" PRIx64, optional->value);
    case KIND_AMOUNT:
        return write_amount(*(const struct amount *)member);
    case KIND_JSON:
        return json_incref(*(json_t *const *)member);
    case KIND_OBJECT:
        return shape_to_json(field->inner, *(void *const *)member, use);
    case KIND_MAP:
        return write_map(field, member, use);
    default:
        return write_array(field, member, use);
    }
}

json_t *shape_to_json(const struct shape_table *shape, const void *object, enum json_use use)
{
    if (!object)
        return NULL;

    json_t *json = json_object(), *kept = MEMBER(json_t *, object, shape->kept_offset);

    FOR_EACH_FIELD (field, shape) {
        const void *member = (const char *)object + field->offset;

        if (is_written(field, member, use))
            json_object_set_new(json, field->key, write_field(field, member, use));
        else if (json_object_get(kept, field->key))
            json_object_set(json, field->key, json_object_get(kept, field->key));
    }
    json_object_update_missing(json, kept);
    return json;
}

/* From here on an error starts as the end of a sentence, and each caller adds its part of the path.
 */

static bool read_text(const json_t *json, const char **text, GError **error)
{
    *text = result_text(json_string_value(json));
    return json_is_string(json) || reject(error, " must be a string");
}

static bool read_integer(const json_t *json, bool is_natural, int64_t *integer, GError **error)
{
    *integer = json_integer_value(json);
    if (json_is_integer(json) && (!is_natural || *integer >= 0))
        return true;
    return reject(error, " must be a whole number%s", is_natural ? ", 0 or more" : "");
}

static bool read_address(const json_t *json, struct optional *address, GError **error)
{
    const char *text = json_string_value(json);
    const char *digits = text && g_str_has_prefix(text, "0x") ? text + strlen("0x") : "";
    size_t length = strspn(digits, "0123456789abcdefABCDEF");

    if (!length || length > ADDRESS_DIGITS_MAX || digits[length])
        return reject(error, " must be a string such as \"0x401000\"");
    *address = SOME(g_ascii_strtoull(digits, NULL, HEXADECIMAL));
    return true;
}

static struct amount read_amount(const json_t *json)
{
    if (json_is_integer(json))
        return amount_whole(json_integer_value(json));
    return json_is_real(json) ? amount_real(json_real_value(json)) : NO_AMOUNT;
}

static bool read_pair(const json_t *json, struct pair *pair, GError **error)
{
    *pair =
        (struct pair){ read_amount(json_array_get(json, 0)), read_amount(json_array_get(json, 1)) };
    return (amount_is_there(pair->first) && amount_is_there(pair->second)) ||
           reject(error, " must be a pair of numbers");
}

static bool read_object(const struct shape_table *shape, const json_t *json, enum json_use use,
                        void **object, GError **error)
{
    if (!json_is_object(json))
        return reject(error, " must be an object");
    *object = shape_from_json(shape, json, use, error);
    if (!*object)
        g_prefix_error(error, ".");
    return *object;
}

static bool is_natural(const struct shape_field *field, enum json_use use)
{
    return use == FOR_RESULT && field->flags & NATURAL;
}

/* It adds an item even if that is wrong, since the whole object is then freed. */
static bool read_item(const struct shape_field *field, const json_t *json, enum json_use use,
                      void *member, GError **error)
{
    if (field->kind == KIND_TEXTS) {
        struct text_list *texts = member;

        list_add(texts, "");
        return read_text(json, &texts->at[texts->len - 1], error);
    }
    if (field->kind == KIND_INTEGERS) {
        struct integer_list *integers = member;

        list_add(integers, 0);
        return read_integer(json, is_natural(field, use), &integers->at[integers->len - 1], error);
    }
    if (field->kind == KIND_PAIRS) {
        struct pair_list *pairs = member;

        list_add(pairs, (struct pair){ 0 });
        return read_pair(json, &pairs->at[pairs->len - 1], error);
    }

    struct any_list *objects = member;

    list_add(objects, NULL);
    return read_object(field->inner, json, use, &objects->at[objects->len - 1], error);
}

static bool read_array(const struct shape_field *field, const json_t *json, enum json_use use,
                       void *member, GError **error)
{
    if (!json_is_array(json))
        return reject(error, " must be an array");
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!read_item(field, json_array_get(json, i), use, member, error)) {
            g_prefix_error(error, "[%zu]", i);
            return false;
        }
    }
    return true;
}

static bool read_map(const struct shape_field *field, const json_t *json, enum json_use use,
                     void *map, GError **error)
{
    const char *name;
    const json_t *value;

    if (!json_is_object(json))
        return reject(error, " must be an object");
    json_object_foreach ((json_t *)json, name, value) {
        void *item = NULL;

        if (!read_object(field->inner, value, use, &item, error)) {
            g_prefix_error(error, ".%s", name);
            return false;
        }
        NAME_OF(item) = result_text(name);
        map_put_item(field->inner, map, item);
    }
    return true;
}

static bool read_field(const struct shape_field *field, const json_t *json, enum json_use use,
                       void *member, GError **error)
{
    struct optional *optional = member;

    switch (field->kind) {
    case KIND_TEXT:
        return read_text(json, member, error);
    case KIND_FLAG:
        *(bool *)member = json_is_true(json);
        return json_is_boolean(json) || reject(error, " must be true or false");
    case KIND_INTEGER:
        return read_integer(json, is_natural(field, use), member, error);
    case KIND_OPTIONAL:
        optional->is_there = true;
        return read_integer(json, is_natural(field, use), (int64_t *)&optional->value, error);
    case KIND_ADDRESS:
        return read_address(json, optional, error);
    case KIND_AMOUNT:
        *(struct amount *)member = read_amount(json);
        if (json_is_number(json) || (json_is_null(json) && field->flags & ALWAYS))
            return true;
        return reject(error, " must be a number%s", field->flags & ALWAYS ? " or null" : "");
    case KIND_JSON:
        *(json_t **)member = json_incref((json_t *)json);
        return true;
    case KIND_OBJECT:
        return read_object(field->inner, json, use, member, error);
    case KIND_MAP:
        return read_map(field, json, use, member, error);
    default:
        return read_array(field, json, use, member, error);
    }
}

/* Takes out of `kept` each member that writing the object would give again. */
static bool read_fields(const struct shape_table *shape, void *object, json_t *kept,
                        enum json_use use, GError **error)
{
    FOR_EACH_FIELD (field, shape) {
        const json_t *value = json_object_get(kept, field->key);
        void *member = (char *)object + field->offset;
        bool is_required = use == FOR_RESULT && field->flags & REQUIRED;

        if (!value && is_required)
            return reject(error, "%s is missing", field->key);
        if (!value || (json_is_null(value) && !is_required))
            continue;
        if (!read_field(field, value, use, member, error)) {
            g_prefix_error(error, "%s", field->key);
            return false;
        }
        if (!is_empty(field, member) || field->flags & ALWAYS)
            json_object_del(kept, field->key);
    }

    const struct count *count = shape == &shape_of_count && use == FOR_RESULT ? object : NULL;

    if (count && amount_is_there(count->value) && !*count->source)
        return reject(error, "value has no source");
    return true;
}

void *shape_from_json(const struct shape_table *shape, const json_t *json, enum json_use use,
                      GError **error)
{
    if (!json_is_object(json)) {
        reject(error, "it must be an object");
        return NULL;
    }

    json_auto_t *kept = json_copy((json_t *)json);
    void *object = shape_new(shape);

    if (!read_fields(shape, object, kept, use, error)) {
        shape_free(shape, object);
        return NULL;
    }
    if (json_object_size(kept))
        MEMBER(json_t *, object, shape->kept_offset) = json_incref(kept);
    return object;
}
