/* The one parser of notes, and the look-ups in what it gives. */
#include "host/decode/notes.h"

#include <string.h>

#include "host/decode/parts.h"

json_t *notes_parse(const char *text)
{
    json_t *notes = json_array();

    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *at = text + strcspn(text, " \n");
        json_t *note = json_pack("[s]", result_format("%.*s", (int)(at - text), text));

        for (json_error_t read; at++ < end; at += read.position) {
            json_t *value =
                json_loadb(at, end - at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &read);

            json_array_append_new(
                note, value ? value : json_string(result_format("%.*s", (int)(end - at), at)));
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

/* The value of the next note with that word, or NULL. */
static const json_t *next_value(const json_t *notes, size_t *index, const char *word)
{
    const json_t *note = notes_next(notes, index, word);

    return note && json_array_size(note) != 2 ? json_null() : json_array_get(note, 1);
}

/* A note that does not have the shape is left out. */
#define ADD_EACH(list, shape, notes, word)                                                         \
    for (size_t index = 0; (value = next_value(notes, &index, word));) {                           \
        struct shape *item = SHAPE_FROM_JSON(shape, value, FOR_RESULT, NULL);                      \
                                                                                                   \
        if (item)                                                                                  \
            list_add(list, item);                                                                  \
    }

void notes_add_findings(struct job_result *job, const json_t *notes)
{
    const json_t *value, *note;

    ADD_EACH(&job->curves, job_curve, notes, NOTE_CURVE)
    ADD_EACH(&job->figures, count, notes, NOTE_FIGURE)
    ADD_EACH(&job->checks, job_check, notes, NOTE_CHECK)
    for (size_t index = 0; (note = notes_next(notes, &index, NOTE_NOTICE));) {
        const char *text = json_string_value(json_array_get(note, 1));
        const char *code = json_string_value(json_array_get(note, 2));

        if (text)
            notices_add_logged(&job->notices, code ? code : "", text);
    }
}
