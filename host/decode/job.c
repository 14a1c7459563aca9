/* A job in the result: what ran, where, and what it did beside counting. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "abi/plan.h"
#include "host/decode/decode.h"
#include "host/decode/join.h"
#include "host/decode/notes.h"
#include "host/decode/snippet.h"

#define OVERLAP_MIN_PERCENT 90

static const char *const syscall_names[] = {
#include "syscall_names.inc"
};

/* The C library looks for these in every program, and does without them. */
static const char *const routine_paths[] = {
    "/etc/ld.so.*", "*/glibc-hwcaps*", "*/tls",
    "*/tls/*",      "*/x86_64",        "*/x86_64/*",
    "*/haswell*",   "*/avx512_1*",     "*/selinux*",
    "/lib",         "/usr/lib",        "*/lib/x86_64-linux-gnu",
};

static void add_unsupported(json_t *job, const struct record_unsupported *record)
{
    uint64_t number = record->number;
    const char *name = number < ARRAY_LEN(syscall_names) ? syscall_names[number] : NULL;

    decode_append(job, "unsupported_syscalls",
                  json_pack("{sI ss sI}", "number", (json_int_t)number, "name",
                            name ? name : "unknown", "calls", (json_int_t)record->calls));
}

/* The loader tries many folders: a library is missing once, and only if it was never found. */
static bool is_known_library(const json_t *job, const json_t *code, const char *path)
{
    const char *name = strrchr(path, '/'), *key;
    const json_t *other;
    size_t i;

    if (!name || !strstr(name, ".so"))
        return false;
    json_object_foreach ((json_t *)code, key, other)
        if (json_is_string(json_array_get(other, 0)) &&
            strstr(json_string_value(json_array_get(other, 0)), name))
            return true;
    json_array_foreach (json_object_get(job, "missing_files"), i, other)
        if (json_is_string(other) && g_str_has_suffix(json_string_value(other), name))
            return true;
    return false;
}

static void add_missing(json_t *job, const json_t *code, const char *typed)
{
    g_autofree char *path = g_canonicalize_filename(typed, "/");

    for (size_t i = 0; i < ARRAY_LEN(routine_paths); i++)
        if (fnmatch(routine_paths[i], path, 0) == 0)
            return;
    if (!is_known_library(job, code, path))
        decode_append(job, "missing_files", decode_text(path));
}

void decode_drop_misses(json_t *job, const json_t *paths)
{
    json_t *missing = json_object_get(job, "missing_files");

    for (size_t i = 0; i < json_array_size(paths); i++)
        for (size_t j = json_array_size(missing); j--;)
            if (json_equal(json_array_get(missing, j), json_array_get(paths, i)))
                json_array_remove(missing, j);
    if (!json_array_size(missing))
        json_object_del(job, "missing_files");
}

static void add_msr(json_t *job, const struct record_msr *msr)
{
    if (*msr->reason && *msr->option)
        notices_add(job, msr_no_effect, msr->option, msr->reason);
    decode_append(job, "msrs",
                  json_pack("{so so* so* so* so* so*}", "address", decode_hex(SOME(msr->address)),
                            "option", decode_filled(msr->option), "before", decode_hex(msr->before),
                            "after", decode_hex(msr->after), "reason", decode_filled(msr->reason),
                            "written", msr->writes.value ? decode_hex(msr->written) : NULL));
}

static void add_place(json_t *job, const struct job_log *log, const json_t *machine)
{
    const json_t *core;
    size_t i;

    if (log->record->cpu < PLAN_CPUS_MAX)
        json_object_set_new(job, "cpu", decode_number(log->record->cpu));
    json_array_foreach (json_object_get(machine, "cores"), i, core)
        if (json_equal(json_object_get(core, "cpu"), json_object_get(job, "cpu")))
            json_object_set(job, "core_type", json_object_get(core, "core_type"));
    if (log->record->sibling)
        json_object_set_new(job, "sibling", json_true());
}

static void add_run_facts(const struct job_decoding *decoding, const struct record_run *run)
{
    json_int_t tsc_hz = json_integer_value(json_object_get(decoding->machine, "tsc_hz"));
    json_t *job = decoding->job;

    if (tsc_hz > 0 && run->ticks.is_there)
        json_object_set_new(
            job, "time_ns",
            json_integer((json_int_t)MIN(run->ticks.value * 1e9L / tsc_hz, INT64_MAX)));
    decode_add(job, "{so* so*}", "syscalls", decode_optional(run->syscalls), "output_dropped_bytes",
               decode_nonzero(run->dropped.value));
    if (run->dropped.value)
        notices_add(job, output_dropped, run->dropped.value);
    if (run->wanted_memory)
        notices_add(job, memory_ran_out, (double)run->wanted_memory / MIB);
}

/* By these, `diff` sees that a program's output has changed. */
static void add_output_hashes(json_t *job, const struct job_log *log)
{
    static const char *const members[] = { "stdout_sha256", "stderr_sha256" };

    for (size_t stream = 0; stream < ARRAY_LEN(members); stream++) {
        g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

        for (size_t i = 0; i < log->output->len; i++) {
            const struct output_log *piece = &g_array_index(log->output, struct output_log, i);

            if (piece->is_stderr == stream)
                g_checksum_update(sum, (guchar *)piece->bytes->str, (gssize)piece->bytes->len);
        }
        json_object_set_new(job, members[stream], json_string(g_checksum_get_string(sum)));
    }
}

json_t *decode_job(struct result *result, const struct job_log *log)
{
    const json_t *about = log->about;
    g_autoptr(GHashTable) runs = join_index_runs(log);
    g_autoptr(GPtrArray) sampled_runs = g_ptr_array_new();
    const struct run_log *first = log->runs->len ? log->runs->pdata[0] : NULL;
    json_t *job = json_pack("{so}", "name",
                            log->started ? decode_text(log->record->name)
                                         : decode_format("job %" PRIu64, log->id));
    struct job_decoding decoding = {
        .log = log,
        .machine = result_machine(result),
        .job = job,
        .samples = result_add_job(result, job),
        .symbols = symbols_new(log),
        .first_run = first && first->record && !first->record->run ? first : NULL,
        .runs = runs,
        .sampled_runs = sampled_runs,
    };

    json_object_update_missing(job, json_object_get(about, "job"));
    notices_adopt(job);
    add_place(job, log, decoding.machine);
    decode_outcome(&decoding);
    if (decoding.first_run)
        add_run_facts(&decoding, decoding.first_run->record);
    if (log->started)
        decode_add(job, "{so so}", "passes", decode_number(log->record->passes), "repeats",
                   decode_number(log->record->repeats));
    if (snippet_owns(result, &decoding))
        snippet_decode(&decoding);
    else
        decode_counts(&decoding);
    decode_samples(&decoding);
    decode_branches(&decoding);
    decode_energy(&decoding);
    if (log->record->built_in && decoding.first_run)
        notes_add_findings(job, decoding.first_run->notes);
    else if (decoding.first_run && !log->damaged)
        add_output_hashes(job, log);
    FOR_EACH_RECORD (unsupported, log->others)
        add_unsupported(job, unsupported);
    FOR_EACH_RECORD (missing, log->others)
        add_missing(job, json_object_get(about, "code"), missing->path);

    /* An image knows from its trial run which lookups fail on the host too. */
    decode_drop_misses(job, json_object_get(job, "native_misses"));
    json_object_del(job, "native_misses");
    FOR_EACH_RECORD (msr, log->others)
        add_msr(job, msr);
    FOR_EACH_RECORD (warning, log->others)
        notices_add_logged(job, warning->code, warning->text);
    if (symbols_stale_file(decoding.symbols))
        notices_add(job, file_is_stale, symbols_stale_file(decoding.symbols));
    if (log->damaged)
        notices_add(job, records_missing);
    if (!json_object_get(job, "warnings"))
        json_object_set_new(job, "warnings", json_array());
    symbols_free(decoding.symbols);
    return job;
}

static const struct record_run *first_run(const struct job_log *job)
{
    return job->runs->len ? ((struct run_log *)job->runs->pdata[0])->record : NULL;
}

void decode_overlaps(struct result *result, const struct boot_log *log)
{
    const char *kind = json_string_value(json_object_get(result_machine(result), "kind"));

    for (size_t i = 1; i < log->jobs->len; i++) {
        const struct job_log *partner = log->jobs->pdata[i - 1], *sibling = log->jobs->pdata[i];
        json_t *job = json_array_get(result_jobs(result), i - 1);
        const struct record_run *own = first_run(partner), *other = first_run(sibling);

        if (!sibling->record->sibling || !own || !other || sibling->id != partner->id + 1)
            continue;
        if (100.0 * (double)other->ticks.value < OVERLAP_MIN_PERCENT * (double)own->ticks.value)
            notices_add(job, sibling_ended_early);
        if ((g_strcmp0(kind, "kvm") == 0 || g_strcmp0(kind, "vm") == 0) &&
            !json_is_true(json_object_get(job, "host_siblings")))
            notices_add(job, siblings_virtual);
    }
}
