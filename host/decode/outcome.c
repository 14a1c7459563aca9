/* How a job ended, with the place of a fault and what its instruction was. */
#include <string.h>

#include "host/decode/parts.h"
#include "lib/base.h"

/* Legacy and REX prefixes, and then the opcode. Intel SDM vol. 2D, appendix A. */
#define OPCODE(pattern) "^(26|2e|36|3e|6[4-7]|f[023]|4.)*(" pattern ")"

static const struct refinement {
    const char *names; /* the kernel's, as a pattern */
    const char *bytes;
    const char *name; /* NULL: the kernel's stays */
    const char *hint;
} refinements[] = {
    { "protection|opcode", OPCODE("0f33"), "bad rdpmc",
      "ECX names no counter that can be read here; the result lists each event's index" },
    { "protection|opcode",
      OPCODE("f4|fa|fb|e[4-7c-f]|6[c-f]|0f0[6789]|0f2[0-3]|0f3[025]|0f00[159d]|0f3882|"
             "0f01(c[ab]|d1|f[0-8]|[13579b])|0fc7[12569a][89a-f]"),
      "privileged instruction", "workloads run in ring 3" },
    { "protection|opcode", OPCODE("cd80|0f34"), "32-bit system call",
      "only the syscall instruction is served" },
    { "protection|opcode", OPCODE("cd"), "software interrupt", "only int3 is allowed" },
    { "protection", OPCODE("c[23]|ff[12569ade]"), NULL,
      "the target is not a canonical address or a 64-bit segment" },
    { "opcode", OPCODE("0f0b"), NULL, "ud2, which compilers put where code must not arrive" },
    { "opcode", OPCODE("62|c4|c5"), NULL, "this CPU lacks the vector instruction" },
    { "time limit", "", NULL, "raise --timeout if it needs longer" },
    { "endless wait", "", NULL, "it waits for a thread or a signal, and there is none" },
    { "thread limit", "", NULL, "a job can have 4,096 threads at a time" },
    { "process limit", "", NULL, "a job can have 1,024 processes at a time" },
    { "out of memory", "", NULL, "raise --memory" },
    { "stack overflow", "", NULL,
      "for a larger stack, run it as sh -c 'ulimit -s KIB; exec PROGRAM', or link with "
      "-Wl,-z,stack-size=BYTES" },
};

static const struct refinement *refine(const struct record_stop *stop)
{
    for (size_t i = 0; i < ARRAY_LEN(refinements); i++)
        if (g_regex_match_simple(refinements[i].names, stop->name, G_REGEX_RAW, 0) &&
            g_regex_match_simple(refinements[i].bytes, stop->bytes, G_REGEX_RAW, 0))
            return &refinements[i];
    return NULL;
}

/* After a system call the address is past the instruction, perhaps in the next function. */
static uint64_t inside_instruction(const struct record_stop *stop)
{
    bool is_past =
        g_regex_match_simple("^(abort|signal|endless wait|(thread|process) limit|out of memory)$",
                             stop->name, G_REGEX_RAW, 0);

    return stop->ip - is_past;
}

const char *decode_last_symbol(const struct job_decoding *decoding, const struct record_stop *stop,
                               uint64_t space, uint64_t ip)
{
    if (stop)
        return symbols_name(decoding->symbols, stop->space.value, inside_instruction(stop));
    return symbols_name(decoding->symbols, space, ip - 1);
}

static void add_stop(const struct job_decoding *decoding, const struct record_stop *stop)
{
    /* In ring 0 no instruction is privileged, and most hints do not hold. */
    bool in_ring_0 = json_object_get(json_object_get(decoding->job, "snippet"), "ring_0");
    const struct refinement *refinement = in_ring_0 && stop->signal ? NULL : refine(stop);
    const char *name = refinement && refinement->name ? refinement->name : stop->name;
    const char *hint = *stop->waits ? stop->waits : refinement ? refinement->hint : "";
    json_t *job = decoding->job;

    decode_add(job, "{so* so s{so so ss* so* so*}}", "signal", decode_nonzero(stop->signal),
               "reason", decode_format("%s%s%s", name, *hint ? ": " : "", hint), "stop", "name",
               decode_text(name), "ip", decode_hex(SOME(stop->ip)), "symbol",
               decode_last_symbol(decoding, stop, 0, 0), "bytes", decode_filled(stop->bytes),
               "address", decode_hex(stop->address));
    if (stop->handled)
        notices_add(job, handler_not_run);
}

/* The first run that did not end as the first did; if all did, the first. */
static const struct run_log *telling_run(const struct job_decoding *decoding)
{
    const struct record_run *first = decoding->first_run->record;

    for (size_t i = 1; i < decoding->log->runs->len; i++) {
        const struct run_log *run = decoding->log->runs->pdata[i];

        if (run->record && (strcmp(run->record->outcome, first->outcome) != 0 ||
                            run->record->exit_code.value != first->exit_code.value)) {
            notices_add(decoding->job, runs_ended_unlike, i + 1);
            return first->exit_code.value || decoding->first_run->stop ? decoding->first_run : run;
        }
    }
    return decoding->first_run;
}

void decode_outcome(struct job_decoding *decoding)
{
    const char *refusal = decoding->log->record->refusal;
    json_t *job = decoding->job;

    if (*refusal || !decoding->first_run) {
        json_object_set_new(job, "outcome", json_string(*refusal ? "refused" : "lost"));
        json_object_set_new(job, "reason",
                            decode_text(*refusal              ? refusal
                                        : decoding->log->done ? RECORD_LOST
                                                              : "the log ends while it runs"));
        return;
    }

    const struct run_log *run = telling_run(decoding);

    decode_add(job, "{so so*}", "outcome", decode_text(run->record->outcome), "reason",
               decode_filled(run->record->reason));
    if (strcmp(run->record->outcome, "exited") == 0)
        decode_add(job, "{so*}", "exit_code", decode_optional(run->record->exit_code));
    if (run->stop) {
        add_stop(decoding, run->stop);
        decode_backtrace(decoding, run, inside_instruction(run->stop));
    }
}
