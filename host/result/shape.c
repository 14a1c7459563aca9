/* The table of each shape; and making, freeing and finding objects by it. */
#include "host/base/text.h"
#include "host/result/shape_table.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): they take names */

/* A field's row needs the struct that it is in, so a function gives each shape's rows a scope. */
#define FIELD_ROW(name, kind, flags) { #name, offsetof(owner, name), KIND_##kind, flags, NULL },
#define NESTED_ROW(name, kind, shape, flags)                                                       \
    { #name, offsetof(owner, name), KIND_##kind, flags, &shape_of_##shape },
#define NO_ROW(member)
#define DEFINE_TABLE(shape, rows)                                                                  \
    static const struct shape_field *fields_of_##shape(void)                                       \
    {                                                                                              \
        typedef struct shape owner;                                                                \
        static const struct shape_field fields[] = { rows{ 0 } };                                  \
                                                                                                   \
        return fields;                                                                             \
    }                                                                                              \
    const struct shape_table shape_of_##shape = { sizeof(struct shape),                            \
                                                  offsetof(struct shape, kept),                    \
                                                  fields_of_##shape };

/* NOLINTEND(bugprone-macro-parentheses) */

FOR_EACH_SHAPE(DEFINE_TABLE, FIELD_ROW, NESTED_ROW, NO_ROW)

const char *result_text(const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        return g_intern_string(text ? text : "");

    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return g_intern_string(valid);
}

const char *result_format(const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    return result_text(text);
}

void *shape_new(const struct shape_table *shape)
{
    void *object = g_malloc0(shape->size_bytes);

    FOR_EACH_FIELD (field, shape) {
        if (field->kind == KIND_TEXT)
            MEMBER(const char *, object, field->offset) = "";
        else if (field->kind == KIND_AMOUNT)
            MEMBER(struct amount, object, field->offset) = NO_AMOUNT;
    }
    return object;
}

static void free_field(const struct shape_field *field, void *member)
{
    struct any_list *list = member;

    switch (field->kind) {
    case KIND_JSON:
        json_decref(*(json_t **)member);
        break;
    case KIND_OBJECT:
        shape_free(field->inner, *(void **)member);
        break;
    case KIND_MAP:
        g_clear_pointer(&((struct any_map *)member)->places, g_hash_table_unref);
        /* fall through */
    case KIND_LIST:
        FOR_EACH (item, *list)
            shape_free(field->inner, item);
        /* fall through */
    case KIND_TEXTS:
    case KIND_INTEGERS:
    case KIND_PAIRS:
        g_free(list->at);
        break;
    default:
        break;
    }
}

void shape_free(const struct shape_table *shape, void *object)
{
    if (!object)
        return;
    FOR_EACH_FIELD (field, shape)
        free_field(field, (char *)object + field->offset);
    if (shape == &shape_of_job_result)
        samples_clear(&((struct job_result *)object)->samples);
    json_decref(MEMBER(json_t *, object, shape->kept_offset));
    g_free(object);
}

void *shape_copy(const struct shape_table *shape, const void *object)
{
    json_auto_t *json = shape_to_json(shape, object, FOR_PLAN);

    return object ? shape_from_json(shape, json, FOR_PLAN, NULL) : NULL;
}

/* 1 + the index of the item with that name, or 0. */
static size_t place_of(const struct any_map *map, const char *name)
{
    return map->places ? GPOINTER_TO_SIZE(g_hash_table_lookup(map->places, name)) : 0;
}

void *map_find_item(const void *any, const char *name)
{
    const struct any_map *map = any;
    size_t place = place_of(map, name);

    return place ? map->at[place - 1] : NULL;
}

static void set_place(struct any_map *map, size_t index)
{
    g_hash_table_insert(map->places, (char *)NAME_OF(map->at[index]), GSIZE_TO_POINTER(index + 1));
}

void map_put_item(const struct shape_table *shape, void *any, void *item)
{
    struct any_map *map = any;
    size_t place = place_of(map, NAME_OF(item));

    if (place) {
        shape_free(shape, map->at[place - 1]);
        map->at[place - 1] = item;
        return;
    }
    if (!map->places)
        map->places = g_hash_table_new(g_str_hash, g_str_equal);
    list_add(map, item);
    set_place(map, map->len - 1);
}

void map_remove_item(const struct shape_table *shape, void *any, const char *name)
{
    struct any_map *map = any;
    size_t place = place_of(map, name);

    if (!place)
        return;
    g_hash_table_remove(map->places, name);
    shape_free(shape, map->at[place - 1]);
    map->len--;
    for (size_t index = place - 1; index < map->len; index++) {
        map->at[index] = map->at[index + 1];
        set_place(map, index);
    }
}

void map_clear_items(const struct shape_table *shape, void *any)
{
    free_field(&(struct shape_field){ .kind = KIND_MAP, .inner = shape }, any);
    *(struct any_map *)any = (struct any_map){ 0 };
}
