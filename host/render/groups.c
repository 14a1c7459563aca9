/* Gathers what is said of many jobs, cores or events, so that a report says it once. */
#include "host/render/groups.h"

void groups_add(struct groups *groups, const char *sentence, const char *name)
{
    if (!groups->by_sentence)
        groups->by_sentence = g_hash_table_new(g_str_hash, g_str_equal);

    struct group *group = g_hash_table_lookup(groups->by_sentence, sentence);

    if (!group) {
        group = g_new0(struct group, 1);
        group->sentence = result_text(sentence);
        group->name_set = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(groups->by_sentence, (char *)group->sentence, group);
        list_add(groups, group);
    }
    if (name && g_hash_table_add(group->name_set, (char *)result_text(name)))
        list_add(&group->names, result_text(name));
}

bool groups_have(const struct groups *groups, const char *sentence)
{
    return groups->by_sentence && g_hash_table_contains(groups->by_sentence, sentence);
}

void groups_clear(struct groups *groups)
{
    FOR_EACH (group, *groups) {
        g_free(group->names.at);
        g_hash_table_unref(group->name_set);
        g_free(group);
    }
    g_free(groups->at);
    g_clear_pointer(&groups->by_sentence, g_hash_table_unref);
    *groups = (struct groups){ 0 };
}
