/* A result: the structs of host/result/shapes.h, and the questions that many ask of them. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "host/result/shape.h"

#define RESULT_FORMAT 1

/* The words that some fields hold. A later release may add more, so they are not enums. */
#define ON_EMULATED "emulated"
#define ON_KVM      "kvm"
#define ON_TCG      "tcg"
#define ON_VM       "vm"
#define ON_HARDWARE "hardware"

/* The `translated_cpu` of a job that was shown its machine's own CPU. */
#define SHOWN_HOST_CPU "host"

#define ENDED_EXITED  "exited"
#define ENDED_FAULT   "fault"
#define ENDED_TIMEOUT "timeout"
#define ENDED_REFUSED "refused"
#define ENDED_LOST    "lost"

#define FROM_HARDWARE   "hardware"
#define FROM_TRANSLATED "translated"
#define FROM_EMULATED   "emulated"
#define FROM_MODELLED   "modelled"
#define FROM_STEPPED    "stepped"
#define FROM_TIMED      "timed"
#define FROM_KERNEL     "kernel"

#define HARNESS_VALGRIND "valgrind"
#define HARNESS_GOOGLE   "google-benchmark"
#define HARNESS_GO       "go"
#define HARNESS_RUST     "rust"
#define HARNESS_PYTEST   "pytest-benchmark"

#define CHECK_PASS    "pass"
#define CHECK_ERRATUM "erratum"
#define CHECK_FAIL    "fail"
#define CHECK_ABSENT  "absent"
#define CHECK_SKIPPED "skipped"

#define UNIT_JOULES "J"

static inline bool text_is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* A complete result with no jobs. */
struct result *result_new(void);
void result_free(struct result *result);

/* Gives the first job its profile, which may be NULL. */
void result_set_profile(struct result *result, struct profile *profile);

/* Reads a stored result of this format or an earlier one; NULL with `error` set. */
struct result *result_parse_json(const char *text, GError **error);
/* The same from the bytes of the file at `path`, however it was saved; or fails. */
struct result *result_read_json(const char *path, GBytes *bytes);
void result_write_json(const struct result *result, FILE *out);

/* Adds `metrics` to each job and region whose counts allow any. */
void result_add_metrics(struct result *result);

/* Whether a second program ran on the other hyperthread. */
bool result_has_sibling(const struct result *result);

/* Whether QEMU ran the code in software, so that its times say nothing of any CPU. */
bool machine_is_emulator(const struct result_machine *machine);

/* Whether the code ran on a real CPU under a hypervisor. */
bool machine_is_virtual(const struct result_machine *machine);

bool job_exited(const struct job_result *job);
bool job_succeeded(const struct job_result *job); /* it exited with 0 */
bool job_is_repeated(const struct job_result *job);

/* Whether it was sampled with --exact, even if VM exits kept its samples from being so. */
bool job_samples_were_stepped(const struct job_result *job);

/* How many trigger events lie between two samples; 0 if that is not known. */
int64_t job_period(const struct job_result *job);

/* The event whose count is the position of a sample. */
const char *job_trigger(const struct job_result *job);

/* The job's count of that event; one that is absent if it has none. */
const struct count *job_count(const struct job_result *job, const char *event);

/* A count with no value. */
struct count *count_absent(const char *name, const char *reason);

struct count *metric_new(const char *name, double value, const char *unit, const char *source,
                         bool disturbed);

/* These take NULL for a count that is not there: false, NAN and "". */
bool count_has_value(const struct count *count);
double count_value(const struct count *count);
const char *count_source(const struct count *count);

/* Whether the source's values are estimates: `modelled` and `timed`. */
bool source_is_estimate(const char *source);

/* Whether the source gives the same value in every run. */
bool source_repeats(const char *source);

const char *source_least_exact(const char *one, const char *other);

bool texts_contain(const struct text_list *texts, const char *text);
