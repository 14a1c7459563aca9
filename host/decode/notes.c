/* The one parser of notes, and the look-ups in what it gives. */
#include "host/decode/notes.h"

#include <string.h>

#include "host/decode/parts.h"

json_t *notes_parse(const char *text)
{
    json_t *notes = json_array();

    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *at = text + strcspn(text, " \n");
        json_t *note = json_pack("[o]", decode_format("%.*s", (int)(at - text), text));

        for (json_error_t read; at++ < end; at += read.position) {
            json_t *value =
                json_loadb(at, end - at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &read);

            json_array_append_new(note, value ? value : decode_format("%.*s", (int)(end - at), at));
            if (!value)
                break;
        }
        json_array_append_new(notes, note);
    }
    return notes;
}

const json_t *notes_next(const json_t *notes, size_t *index, const char *word)
{
    for (const json_t *note; (note = json_array_get(notes, (*index)++));)
        if (strcmp(json_string_value(json_array_get(note, 0)), word) == 0)
            return note;
    return NULL;
}

bool notes_next_numbers(const json_t *notes, size_t *index, const char *word, int64_t *numbers,
                        size_t count)
{
    for (const json_t *note; (note = notes_next(notes, index, word));) {
        size_t found = 0;

        for (; found < count && json_is_integer(json_array_get(note, 1 + found)); found++)
            numbers[found] = json_integer_value(json_array_get(note, 1 + found));
        if (found == count)
            return true;
    }
    return false;
}

void notes_add_findings(json_t *job, const json_t *notes)
{
    static const char *const members[] = { NOTE_CURVE, NOTE_FIGURE, NOTE_CHECK };
    size_t index = 0;

    for (size_t i = 0; i < ARRAY_LEN(members); i++, index = 0)
        for (const json_t *note; (note = notes_next(notes, &index, members[i]));)
            if (json_array_size(note) == 2 && json_is_object(json_array_get(note, 1)))
                decode_append(job, members[i], json_incref(json_array_get(note, 1)));
    for (const json_t *note; (note = notes_next(notes, &index, NOTE_NOTICE));) {
        const char *text = json_string_value(json_array_get(note, 1));
        const char *code = json_string_value(json_array_get(note, 2));

        if (text)
            notices_add_logged(job, code ? code : "", text);
    }
}
