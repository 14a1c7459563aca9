/* Finds what was measured in unlike ways, so that a difference says nothing of the program. */
#include "host/diff/compare.h"
#include "host/render/value.h"

/* What is compared, such as a job or one of its counts. */
struct subject {
    struct comparison *comparison;
    const char *name;
};

static void require_same(struct subject subject, const char *what, const char *before,
                         const char *after)
{
    if (!text_is(before, after))
        say(subject.comparison->unlike, "the %s of %s is %s in the old result and %s in the new",
            what, subject.name, *before ? before : "not given", *after ? after : "not given");
}

/* For a field that a result may lack, by its age or its source. */
static void require_same_if_known(struct subject subject, const char *what, const char *before,
                                  const char *after)
{
    if (*before && *after)
        require_same(subject, what, before, after);
}

static void require_same_flag(struct subject subject, const char *what, bool before, bool after)
{
    require_same(subject, what, before ? "yes" : "no", after ? "yes" : "no");
}

static void require_same_number(struct subject subject, const char *what, struct optional before,
                                struct optional after)
{
    require_same(subject, what, number_optional(before).text, number_optional(after).text);
}

/* The emulated CPU that every program saw, if that is all that they saw of the machine; or "". */
static const char *virtual_cpu_of(const struct result *result)
{
    const char *emulated =
        result->machine->cpu_count.value == 1 ? result->machine->emulated_cpu : "";
    const char *all = "";

    FOR_EACH (job, result->jobs) {
        const char *own = *job->translated_cpu ? job->translated_cpu : emulated;

        all = !job_index || text_is(all, own) ? own : "";
    }
    return text_is(all, SHOWN_HOST_CPU) ? "" : all;
}

void likeness_of_machines(struct comparison *comparison, const struct result *old_result,
                          const struct result *new_result)
{
    const struct result_machine *old = old_result->machine, *new = new_result->machine;
    struct subject subject = { comparison, "the machine" };

    if (*virtual_cpu_of(old_result) &&
        text_is(virtual_cpu_of(old_result), virtual_cpu_of(new_result)))
        return;
    require_same(subject, "emulated_cpu", old->emulated_cpu, new->emulated_cpu);
    require_same(subject, "cpu", old->cpu, new->cpu);
    require_same(subject, "vendor", old->vendor, new->vendor);
    require_same_number(subject, "family", old->family, new->family);
    require_same_number(subject, "model", old->model, new->model);
    require_same(subject, "kind", old->kind, new->kind);

    /* The C library reads the number of CPUs and threads from CPUID, and acts on it. */
    require_same_number(subject, "cpu_count", old->cpu_count, new->cpu_count);
    if (old->cores.len && new->cores.len)
        require_same_flag(subject, "smt", old->cores.at[0]->smt, new->cores.at[0]->smt);
}

static char *written_msrs(const struct job_result *job)
{
    GString *list = g_string_new(NULL);

    FOR_EACH (msr, job->msrs)
        if (msr->written.is_there)
            value_append(list, ",", "%s=%s", number_address(msr->address).text,
                         number_address(msr->written).text);
    return g_string_free(list, FALSE);
}

void likeness_of_jobs(struct comparison *comparison, const char *name, const struct job_result *old,
                      const struct job_result *new)
{
    struct subject subject = { comparison, name };
    g_autofree char *old_msrs = written_msrs(old), *new_msrs = written_msrs(new);

    if (!*old->translated_cpu && !*new->translated_cpu)
        require_same(subject, "core_type", old->core_type, new->core_type);
    require_same_if_known(subject, "translated_cpu", old->translated_cpu, new->translated_cpu);
    require_same(subject, "setting of MSRs", old_msrs, new_msrs);
    if (old->snippet && new->snippet) {
        require_same_flag(subject, "no_normalization", old->snippet->no_normalization,
                          new->snippet->no_normalization);
        require_same_if_known(subject, "method", old->snippet->method, new->snippet->method);
    }
}

static bool counts_by_rule(const struct count *count)
{
    return text_is(count->source, FROM_EMULATED) || text_is(count->source, FROM_TRANSLATED);
}

void likeness_of_counts(struct comparison *comparison, const char *name, const struct count *old,
                        const struct count *new)
{
    struct subject subject = { comparison, name };

    if (!counts_by_rule(old) || !counts_by_rule(new))
        require_same(subject, "source", old->source, new->source);
    require_same(subject, "unit", old->unit, new->unit);
    require_same_flag(subject, "calibrated", old->calibrated, new->calibrated);
    require_same_if_known(subject, "select", number_address(old->select).text,
                          number_address(new->select).text);
    require_same(subject, "scope", old->scope, new->scope);
}
