/* Chooses the boot, decodes its parts, and says what is missing. */
#include <inttypes.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/decode/snippet.h"

#define QUOTED_BYTES 200

/* What firmware and a signed GRUB say of an image that is not signed. */
#define SECURE_BOOT_REFUSALS                                                                       \
    "Access Denied|(Security|Secure Boot) Violation|(Invalid|bad shim) signature|"                 \
    "prohibited by secure boot"

static bool explain_silence(const struct log_reader *reader, GError **error)
{
    g_autofree char *text = g_strdup(reader->other_text->str);
    size_t length = strlen(g_strstrip(g_strdelimit(text, "\n", ' ')));

    if (reader->newest_format > LOG_FORMAT)
        return reject(error, "the log is in format %u, and this Ringside reads up to %d; upgrade",
                      reader->newest_format, LOG_FORMAT);
    if (g_regex_match_simple(SECURE_BOOT_REFUSALS, text, G_REGEX_CASELESS, 0))
        return reject(error, "the firmware refused to boot the image; turn Secure Boot off");
    if (strstr(text, "has no long mode"))
        return reject(error, "the machine's CPU has no long mode; Ringside needs a 64-bit one");
    if (!reader->total_bytes)
        return reject(error, "nothing arrived from the machine; check the port and the cable");
    return reject(error,
                  "no Ringside record in %" PRIu64 " bytes; check the port and the baud rate. "
                  "The last text was: %s",
                  reader->total_bytes, text + length - MIN(length, QUOTED_BYTES));
}

static struct boot *choose_boot(const GPtrArray *boots, json_t *document)
{
    size_t chosen = boots->len;

    while (chosen && !((struct boot *)boots->pdata[chosen - 1])->ended)
        chosen--;
    chosen = chosen ? chosen : boots->len;

    struct boot *boot = boots->pdata[chosen - 1];

    if (boots->len > 1)
        notices_add(document, several_boots, boots->len, chosen, boot->id,
                    boot->ended ? "that ended" : "one");
    json_object_set_new(document, "boot_id", decode_format("%08x", boot->id));
    return boot;
}

static void find_problems(struct result *result, const struct boot_log *log)
{
    const struct record_panic *panic = FIND_RECORD(panic, log->header);

    FOR_EACH_RECORD (problem, log->header)
        decode_add_problem(result, "nothing was run: %s", problem->text);
    if (panic)
        decode_add_problem(result, "the kernel stopped: %s", panic->text);
    if (log->lost_records)
        decode_add_problem(result, "%" PRIu64 " of the log's records %s lost or damaged",
                           log->lost_records, log->lost_records == 1 ? "is" : "are");
    if (log->conflicts)
        decode_add_problem(result, "%" PRIu64 " records arrived in two versions and were left out",
                           log->conflicts);
    if (!log->ended)
        decode_add_problem(result, "the log stops before its end record");
    for (size_t i = 0; i < log->jobs->len; i++) {
        const struct job_log *job = log->jobs->pdata[i];

        if (!job->done && job->started && (!log->ended || panic) && i + 2 >= log->jobs->len)
            decode_add_problem(result, "the job in flight was %s", job->record->name);
    }
}

bool decode_log(struct decoded *decoded, struct log_reader *reader, GError **error)
{
    if (!reader->boots->len)
        return explain_silence(reader, error);

    struct result *result = result_new();
    struct boot_log *log = gather_boot(choose_boot(reader->boots, result->document));

    FOR_EACH_RECORD (boot, log->header)
        decode_add(result->document, "{so* so*}", "command", decode_filled(boot->command),
                   "version", decode_filled(boot->version));
    json_object_set_new(result->document, "machine", decode_machine(log->header, result->document));
    for (size_t i = 0; i < log->jobs->len; i++)
        if (!snippet_decode_shared_job(result, log->jobs->pdata[i]))
            decode_job(result, log->jobs->pdata[i]);
    decode_overlaps(result, log);
    decode_profile(result, log);
    find_problems(result, log);
    result_add_metrics(result);
    *decoded = (struct decoded){ result, log };
    return true;
}

void decode_free(struct decoded *decoded)
{
    result_free(decoded->result);
    gather_free(decoded->log);
}
