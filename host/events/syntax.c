/* perf's -e argument: events and {groups}, separated by commas. */
#include <string.h>

#include "host/base/fail.h"
#include "host/events/list.h"
#include "host/events/msr_events.h"
#include "host/events/names.h"
#include "host/events/spec.h"
#include "lib/model/events.h"

struct parser {
    GPtrArray *list;
    struct event_names *names;
    unsigned group; /* 0 outside braces */
    struct event_modifiers group_modifiers;
};

static bool encode(struct parser *parser, const char *text, const struct event_spec *spec,
                   struct event *event, GError **error)
{
    unsigned software = spec->name ? event_names_software(spec->name) : 0;

    if (software || (spec->name && g_ascii_strcasecmp(spec->name, BUILTIN_TSC) == 0)) {
        event->flags |= software ? FIELD_PREP(EVENT_SOFTWARE, software) : EVENT_TSC;
        event->encodings = g_array_new(FALSE, FALSE, sizeof(struct event_encoding));
        return !(spec->request.select_mask || spec->request.extra_value) ||
               reject(error, "event '%s': %s has no filters", text,
                      software ? "a software event" : "the time-stamp counter");
    }
    if (spec->name) {
        event->is_cost = g_ascii_strcasecmp(spec->name, MODEL_COST) == 0;
        event->encodings = event_names_encode(parser->names, spec->name, &spec->request, error);
        return event->encodings != NULL;
    }
    event->encodings = event_encode(NULL, &spec->request);
    return event->encodings->len ||
           reject(error, "event '%s': no known CPU takes this code with these terms", text);
}

/* As typed. When a group adds ring 0 the name says so, lest it pass for the plain event. */
static char *key_in_results(const char *text, const struct event_spec *spec, unsigned rings)
{
    unsigned typed_rings = spec->modifiers.rings ? spec->modifiers.rings : EVENT_USER;

    if (spec->label || rings == typed_rings)
        return g_strdup(spec->label ? spec->label : text);
    return g_strconcat(text, strchr(text, '/') ? "" : ":", rings & EVENT_USER ? "uk" : "k", NULL);
}

static bool add_event(struct parser *parser, const char *text, GError **error)
{
    struct event_spec spec = { 0 };
    struct event event = { 0 };

    if (!*text)
        return reject(error, "an event is missing: look for a stray comma or empty braces");
    if (strlen(text) > EVENT_NAME_MAX_BYTES)
        return reject(error, "an event has %zu bytes, and the limit is %d", strlen(text),
                      EVENT_NAME_MAX_BYTES);

    g_autoptr(GArray) registers = msr_events_encode(text);

    if (registers)
        return event_list_add(parser->list,
                              &(struct event){ (char *)text, EVENT_MSR, .encodings = registers },
                              error);

    bool fine = event_spec_parse(text, &spec, error);

    if (fine) {
        unsigned rings = spec.modifiers.rings | parser->group_modifiers.rings;

        event.flags = rings ? rings : EVENT_USER;
        event.name = key_in_results(text, &spec, event.flags);
        event.group = spec.modifiers.weak || parser->group_modifiers.weak ? 0 : parser->group;
        fine = encode(parser, text, &spec, &event, error) &&
               event_list_add(parser->list, &event, error);
    } else {
        g_prefix_error(error, "event '%s': ", text);
    }
    event_spec_clear(&spec);
    event_clear(&event);
    return fine;
}

/* The text up to one of `stops`, trimmed. Leaves `*text` at the stop. */
static char *take_until(const char **text, const char *stops)
{
    size_t length = event_spec_span(*text, stops);

    *text += length;
    return g_strstrip(g_strndup(*text - length, length));
}

static unsigned unused_group(const GPtrArray *list)
{
    unsigned highest = 0;

    for (unsigned i = 0; i < list->len; i++)
        highest = MAX(highest, ((const struct event *)g_ptr_array_index(list, i))->group);
    return highest + 1;
}

/* `*text` is just past the opening brace, and ends up past the group's modifiers. */
static bool add_group(const struct parser *outer, const char **text, GError **error)
{
    struct parser parser = { outer->list, outer->names, .group = unused_group(outer->list) };
    g_autofree char *members = take_until(text, "{}");

    if (**text != '}')
        return reject(error, **text ? "a group of events cannot hold another"
                                    : "a group of events lacks its closing }");
    ++*text;

    g_autofree char *letters = take_until(text, ",");

    if (*letters && *letters != ':')
        return reject(error, "a comma or a colon must follow a group's }, not '%s'", letters);
    if (*letters && !event_modifiers_parse(letters + 1, &parser.group_modifiers, error))
        return false;
    for (const char *rest = members;; rest++) {
        g_autofree char *member = take_until(&rest, ",");

        if (!add_event(&parser, member, error))
            return false;
        if (!*rest)
            return true;
    }
}

bool event_list_parse(GPtrArray *list, struct event_names *names, const char *text, GError **error)
{
    struct parser parser = { .list = list, .names = names };

    for (;; text++) {
        g_autofree char *item = take_until(&text, ",{}");

        if (*text == '}')
            return reject(error, "a group of events lacks its opening {");
        if (*text == '{') {
            /* perf lets a group have a name, which must not be an event that lost its comma. */
            if (builtin_knows(item) || strpbrk(item, ":./"))
                return reject(error, "a comma is missing between '%s' and its {", item);
            text++;
            if (!add_group(&parser, &text, error))
                return false;
        } else if (!add_event(&parser, item, error)) {
            return false;
        }
        if (!*text)
            return true;
    }
}
