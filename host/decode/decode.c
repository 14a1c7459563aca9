/* Chooses the boot, decodes its parts, and says what is missing. */
#include <inttypes.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/decode/found.h"
#include "host/decode/snippet.h"
#include "host/result/migrate.h"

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

static struct boot *choose_boot(const GPtrArray *boots, struct result *result)
{
    size_t chosen = boots->len;

    while (chosen && !((struct boot *)boots->pdata[chosen - 1])->ended)
        chosen--;
    chosen = chosen ? chosen : boots->len;

    struct boot *boot = boots->pdata[chosen - 1];

    if (boots->len > 1)
        notices_add(&result->notices, several_boots, boots->len, chosen, boot->id,
                    boot->ended ? "that ended" : "one");
    result->boot_id = result_format("%08x", boot->id);
    return boot;
}

static void find_problems(struct result *result, const struct boot_log *log)
{
    const struct record_panic *panic = FIND_RECORD(panic, log->header);

    FOR_EACH_RECORD (problem, log->header)
        result_add_problem(result, nothing_ran, problem->text);
    if (panic)
        result_add_problem(result, kernel_stopped, panic->text);
    if (log->lost_records)
        result_add_problem(result, records_lost, log->lost_records,
                           log->lost_records == 1 ? "is" : "are");
    if (log->conflicts)
        result_add_problem(result, records_conflict, log->conflicts);
    if (!log->ended)
        result_add_problem(result, log_cut_short);
    for (size_t i = 0; i < log->jobs->len; i++) {
        const struct job_log *job = log->jobs->pdata[i];

        if (!job->done && job->started && (!log->ended || panic) && i + 2 >= log->jobs->len)
            result_add_problem(result, job_in_flight, job->record->name);
    }
}

bool decode_log(struct decoded *decoded, struct log_reader *reader, GError **error)
{
    if (!reader->boots->len)
        return explain_silence(reader, error);

    struct result *result = result_new();
    struct boot_log *log = gather_boot(choose_boot(reader->boots, result));

    FOR_EACH_RECORD (boot, log->header) {
        result->command = result_text(boot->command);
        result->version = result_text(boot->version);
    }
    decode_machine(result, log->header);
    for (size_t i = 0; i < log->jobs->len; i++) {
        if (snippet_decode_shared_job(result, log->jobs->pdata[i]))
            continue;
        decode_job(result, log->jobs->pdata[i], NULL);
        found_decode(result->jobs.at[result->jobs.len - 1], log->jobs->pdata[i]);
    }
    found_check_patterns(result);
    decode_overlaps(result, log);
    decode_profile(result, log);
    decode_cost_parts(result);
    find_problems(result, log);
    migrate_result(result);
    result_add_metrics(result);
    *decoded = (struct decoded){ result, log };
    return true;
}

void decode_free(struct decoded *decoded)
{
    result_free(decoded->result);
    gather_free(decoded->log);
}
