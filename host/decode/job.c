/* A job in the result: what ran, where, and what it did beside counting. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "abi/judge.h"
#include "abi/plan.h"
#include "host/decode/decode.h"
#include "host/decode/join.h"
#include "host/decode/notes.h"
#include "host/decode/snippet.h"
#include "host/options/setup.h"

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

static void add_unsupported(struct job_result *job, const struct record_unsupported *record)
{
    const char *name =
        record->number < ARRAY_LEN(syscall_names) ? syscall_names[record->number] : NULL;
    struct unsupported_call *call = SHAPE_NEW(unsupported_call);

    call->number = (int64_t)record->number;
    call->name = name ? name : "unknown";
    call->calls = (int64_t)record->calls;
    list_add(&job->unsupported_syscalls, call);
}

/* The loader tries many folders: a library is missing once, and only if it was never found. */
static bool is_known_library(const struct job_result *job, const json_t *code, const char *path)
{
    const char *name = strrchr(path, '/'), *key;
    const json_t *other;

    if (!name || !strstr(name, ".so"))
        return false;
    json_object_foreach ((json_t *)code, key, other)
        if (json_is_string(json_array_get(other, 0)) &&
            strstr(json_string_value(json_array_get(other, 0)), name))
            return true;
    FOR_EACH (known, job->missing_files)
        if (g_str_has_suffix(known, name))
            return true;
    return false;
}

static void add_missing(struct job_result *job, const json_t *code, const char *typed)
{
    g_autofree char *path = g_canonicalize_filename(typed, "/");

    for (size_t i = 0; i < ARRAY_LEN(routine_paths); i++)
        if (fnmatch(routine_paths[i], path, 0) == 0)
            return;
    if (!is_known_library(job, code, path))
        list_add(&job->missing_files, result_text(path));
}

void decode_drop_misses(struct job_result *job, const struct text_list *paths)
{
    struct text_list *missing = &job->missing_files;
    size_t kept = 0;

    FOR_EACH (path, *missing)
        if (!texts_contain(paths, path))
            missing->at[kept++] = path;
    missing->len = kept;
}

static void add_msr(struct job_result *job, const struct record_msr *record)
{
    struct msr_reading *msr = SHAPE_NEW(msr_reading);

    msr->address = SOME(record->address);
    msr->option = result_text(record->option);
    msr->before = record->before;
    msr->after = record->after;
    msr->reason = result_text(record->reason);
    if (record->writes.value)
        msr->written = record->written;
    list_add(&job->msrs, msr);
    if (*msr->reason && *msr->option)
        notices_add(&job->notices, msr_no_effect, msr->option, msr->reason);
}

/* What the plan said of the job, and what its first record says. */
static struct job_result *begin_job(const struct result *result, const struct job_log *log,
                                    const struct shared_snippet *shared)
{
    const struct record_job *record = log->record;
    struct job_result *job = shared ? SHAPE_NEW(job_result) : SHAPE_COPY(job_result, log->planned);

    if (shared) {
        job->name = result_text(shared->name);
        job->snippet = SHAPE_COPY(job_snippet, shared->snippet);
        job->wanted = json_incref(log->planned->wanted);
    } else {
        job->name =
            log->started ? result_text(record->name) : result_format("job %" PRIu64, log->id);
    }
    job->built_in = record->built_in;
    job->sibling = record->sibling;
    if (log->started) {
        job->passes = SOME(record->passes);
        job->repeats = SOME(record->repeats);
    }
    if (record->cpu < PLAN_CPUS_MAX)
        job->cpu = SOME(record->cpu);
    FOR_EACH (core, result->machine->cores)
        if (job->cpu.is_there && (uint64_t)core->cpu == record->cpu)
            job->core_type = core->core_type;
    return job;
}

static void add_run_facts(const struct job_decoding *decoding, const struct record_run *run)
{
    int64_t tsc_hz = decoding->machine->tsc_hz;
    struct job_result *job = decoding->job;

    /* These two are of a whole run, of which a snippet that shared it had only a part. */
    if (!decoding->shared && tsc_hz > 0 && run->ticks.is_there)
        job->time_ns = amount_whole((int64_t)MIN(run->ticks.value * 1e9L / tsc_hz, INT64_MAX));
    if (!decoding->shared)
        job->syscalls = run->syscalls;
    job->output_dropped_bytes = (int64_t)run->dropped.value;
    if (run->dropped.value)
        notices_add(&job->notices, output_dropped, run->dropped.value);
    if (run->wanted_memory)
        notices_add(&job->notices, memory_ran_out, (run->wanted_memory - 1) / MIB + 1);
}

/* By this, `diff` sees that a program's output has changed. */
static const char *hash_output(const struct job_log *log, bool of_stderr)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    for (size_t i = 0; i < log->output->len; i++) {
        const struct output_log *piece = &g_array_index(log->output, struct output_log, i);

        if (piece->is_stderr == of_stderr)
            g_checksum_update(sum, (guchar *)piece->bytes->str, (gssize)piece->bytes->len);
    }
    return result_text(g_checksum_get_string(sum));
}

/* What the program did beside counting. */
static void add_doings(const struct job_decoding *decoding)
{
    const struct job_log *log = decoding->log;
    struct job_result *job = decoding->job;

    if (decoding->first_run && job->built_in) {
        notes_add_findings(job, decode_notes(decoding, decoding->first_run));
    } else if (decoding->first_run && !log->damaged) {
        job->stdout_sha256 = hash_output(log, false);
        job->stderr_sha256 = hash_output(log, true);
    }
    FOR_EACH_RECORD (unsupported, log->others)
        add_unsupported(job, unsupported);
    FOR_EACH_RECORD (missing, log->others)
        add_missing(job, json_object_get(log->about, "code"), missing->path);
    decode_drop_misses(job, &job->native_misses);
    FOR_EACH_RECORD (msr, log->others)
        add_msr(job, msr);
    FOR_EACH_RECORD (warning, log->others)
        notices_add_logged(&job->notices, warning->code, warning->text);

    /* The plan could not say so, as only the machine knew that it would translate. */
    FOR_EACH (notice, job->notices)
        if (notice_is(notice, NOTICE_translated_for_want_of_pmu))
            job->translated_cpu = SETUP_HOST_CPU;
}

void decode_job(struct result *result, const struct job_log *log,
                const struct shared_snippet *shared)
{
    g_autoptr(GHashTable) runs = join_index_runs(log);
    g_autoptr(GPtrArray) sampled_runs = g_ptr_array_new();
    const struct run_log *first = log->runs->len ? log->runs->pdata[0] : NULL;
    struct job_result *job = begin_job(result, log, shared);
    struct job_decoding decoding = {
        .log = log,
        .shared = shared,
        .machine = result->machine,
        .job = job,
        .symbols = symbols_new(log),
        .first_run = first && first->record && !first->record->run ? first : NULL,
        .runs = runs,
        .sampled_runs = sampled_runs,
    };

    list_add(&result->jobs, job);
    decode_outcome(&decoding);
    if (decoding.first_run)
        add_run_facts(&decoding, decoding.first_run->record);
    if (snippet_owns(result, &decoding))
        snippet_decode(&decoding);
    else
        decode_counts(&decoding);
    decode_samples(&decoding);
    decode_branches(&decoding);
    add_doings(&decoding);
    if (symbols_stale_file(decoding.symbols))
        notices_add(&job->notices, file_is_stale, symbols_stale_file(decoding.symbols));
    if (log->damaged)
        notices_add(&job->notices, records_missing);
    symbols_free(decoding.symbols);
}

static const struct record_run *first_run(const struct job_log *job)
{
    return job->runs->len ? ((struct run_log *)job->runs->pdata[0])->record : NULL;
}

void decode_overlaps(struct result *result, const struct boot_log *log)
{
    for (size_t i = 1; i < MIN(log->jobs->len, result->jobs.len); i++) {
        const struct job_log *partner = log->jobs->pdata[i - 1], *sibling = log->jobs->pdata[i];
        struct job_result *job = result->jobs.at[i - 1];
        const struct record_run *own = first_run(partner), *other = first_run(sibling);

        if (!sibling->record->sibling || !own || !other || sibling->id != partner->id + 1)
            continue;
        if (judge_sibling_ended_early(own->ticks.value, other->ticks.value))
            notices_add(&job->notices, sibling_ended_early);
        if (machine_is_virtual(result->machine) && !job->host_siblings)
            notices_add(&job->notices, siblings_virtual);
    }
}
