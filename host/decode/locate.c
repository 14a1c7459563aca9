/* Names a fault's address by the user's code: which part, which offset, and which copy. */
#include <inttypes.h>
#include <string.h>

#include "abi/stops.h"
#include "host/decode/notes.h"
#include "host/decode/snippet.h"
#include "host/options/options.h"

/* The numbers of a `layout` note. */
enum {
    COPIES,
    READ_BYTES,
    VADDRS,
    LAYOUT_NUMBERS = VADDRS + SNIPPET_PARTS
};

/* The last layout in the window that `ip` lies in. */
static bool find_layout(const json_t *notes, uint64_t ip, int64_t *layout)
{
    int64_t numbers[LAYOUT_NUMBERS];
    bool found = false;

    for (size_t i = 0; notes_next_numbers(notes, &i, NOTE_LAYOUT, numbers, LAYOUT_NUMBERS);) {
        uint64_t vaddr =
            MAX(numbers[VADDRS + SNIPPET_ONE_TIME_INIT], numbers[VADDRS + SNIPPET_BODY]);

        if (vaddr / SNIPPET_CODE_MAX_BYTES == ip / SNIPPET_CODE_MAX_BYTES) {
            memcpy(layout, numbers, sizeof(numbers));
            found = true;
        }
    }
    return found;
}

/* Undoes the replacement of each pause and resume by a read of `read_bytes`. */
static uint64_t offset_as_written(const struct job_snippet *snippet, uint64_t offset,
                                  uint64_t read_bytes)
{
    FOR_EACH (pause_offset, snippet->marks) {
        if (offset < pause_offset + read_bytes)
            return MIN(offset, (uint64_t)pause_offset);
        offset += SNIPPET_MARK_BYTES - read_bytes;
    }
    return offset;
}

static void add_place(GString *words, struct stop *stop, const struct job_snippet *snippet,
                      const int64_t *layout)
{
    static const char *const names[SNIPPET_PARTS] = { "one_time_init", "init", "late_init",
                                                      "snippet" };

    for (size_t part = 0; part < MIN(snippet->bytes.len, SNIPPET_PARTS); part++) {
        bool is_body = part == SNIPPET_BODY;
        uint64_t read_bytes = layout[READ_BYTES], vaddr = layout[VADDRS + part];
        uint64_t size_bytes =
            snippet->bytes.at[part] +
            (is_body ? snippet->marks.len * (read_bytes - SNIPPET_MARK_BYTES) : 0);
        uint64_t distance = stop->ip.value - vaddr;

        if (!vaddr || !size_bytes ||
            distance / size_bytes >= (is_body ? (uint64_t)layout[COPIES] : 1))
            continue;

        uint64_t copy = distance / size_bytes + 1;
        uint64_t offset =
            is_body ? offset_as_written(snippet, distance % size_bytes, read_bytes) : distance;
        const char *name = names[part];

        stop->part = name;
        stop->offset = SOME(offset);
        stop->copy = (int64_t)copy;
        g_string_append_printf(words, " at offset %" PRIu64 " of the %s", offset, name);
        if (copy > 1)
            g_string_append_printf(words, ", in copy %" PRIu64, copy);
        return;
    }
}

/* Returns the register from whose area an access has strayed, or NULL. */
static const char *find_area(uint64_t vaddr)
{
    static const char *const registers[SNIPPET_AREAS] = { SNIPPET_AREA_REGISTERS };

    for (size_t i = 0; i < SNIPPET_AREAS; i++)
        if (vaddr - (SNIPPET_AREA_VADDR(i) - SNIPPET_AREA_BYTES) < 3 * SNIPPET_AREA_BYTES)
            return registers[i];
    return NULL;
}

void snippet_locate_stop(struct job_result *job, const json_t *notes)
{
    struct stop *stop = job->stop;
    const char *hint = strstr(job->reason, ": ");
    uint64_t ip = stop->ip.value, address = stop->address.value;
    bool is_fetch = stop->address.is_there && address == ip;
    const char *area = stop->address.is_there && !is_fetch ? find_area(address) : NULL;
    int64_t layout[LAYOUT_NUMBERS];

    if (g_strcmp0(area, "RSP") == 0)
        stop->name = STOP_STACK_OVERFLOW;

    g_autoptr(GString) words = g_string_new(stop->name);

    if (job->snippet && find_layout(notes, ip, layout))
        add_place(words, stop, job->snippet, layout);
    if (is_fetch)
        g_string_append_printf(words, ": the code jumped or returned to 0x%" PRIx64, ip);
    else if (area)
        g_string_append_printf(words, ": it ran off the %" PRIu64 " KiB that %s points into",
                               SNIPPET_AREA_BYTES / KIB, area);
    else if (stop->address.is_there)
        g_string_append_printf(
            words, ": it touched 0x%" PRIx64 "; R14, RDI, RSI, RBP and RSP point at memory",
            address);
    else if (hint)
        g_string_append(words, hint);
    job->reason = result_text(words->str);
}
