/*
 * Every notice that a result can carry. Programs decide by its code and its kind, and people read
 * its sentence. A code is stored in logs and results, so it keeps its meaning; a sentence may be
 * reworded freely.
 */
#pragma once

enum notice_kind {
    NOTICE_DETAIL,       /* true of many good runs: shown only with -v */
    NOTICE_NOTE,         /* worth knowing, though the result holds: hidden by -q */
    NOTICE_DOUBT,        /* the result may be wrong: always shown, as a warning */
    NOTICE_SKIPPED_WORK, /* a doubt that also fails a gate, if the old result is free of it */
    NOTICE_PROBLEM,      /* why the result is incomplete */
};

/* A row has the code, the kind, and the sentence as a format for printf. */
/* clang-format off */
#define FOR_EACH_NOTICE(ROW)                                                                       \
    /* The program may not have done its work. */                                                  \
    ROW(memory_ran_out, SKIPPED_WORK,                                                              \
        "memory ran out when the program needed %lu MiB more; raise --memory")                     \
    ROW(file_too_large, SKIPPED_WORK, "the program could not make a file larger than 64 GiB")      \
    ROW(stdin_empty, SKIPPED_WORK,                                                                 \
        "the program read its standard input, which is empty; --stdin FILE or --stdin - "          \
        "supplies one")                                                                            \
    ROW(files_denied, SKIPPED_WORK, "the program missed files that this machine has (%s); %s")     \
    ROW(address_reserved, SKIPPED_WORK,                                                            \
        "the program could not map the 64 GiB at 0x200000000000, which Ringside keeps for "        \
        "itself")                                                                                  \
    ROW(program_32_bit, SKIPPED_WORK,                                                              \
        "the program tried to start a 32-bit program, which cannot run here")                      \
    ROW(network_unreachable, SKIPPED_WORK,                                                         \
        "the program tried to reach an address outside the job, which has only its own loopback")  \
    ROW(child_faulted, SKIPPED_WORK, "one of the program's child processes faulted or aborted")    \
    ROW(processes_cut_short, SKIPPED_WORK,                                                         \
        "other processes had not ended when the first did, and were cut short")                    \
    ROW(too_many_regions, SKIPPED_WORK, "regions beyond the first 256 names were ignored")         \
    ROW(region_name_too_long, SKIPPED_WORK, "regions with names over 63 bytes were ignored")       \
    ROW(region_not_open, SKIPPED_WORK, "ringside_end() named a region that was not open")          \
                                                                                                   \
    /* It ran otherwise than under Linux. */                                                       \
    ROW(limit_not_enforced, DOUBT,                                                                 \
        "the program limited its CPU time or its memory, which is not enforced here")              \
    ROW(exception_not_trapped, DOUBT,                                                              \
        "a floating-point exception was raised and unmasked, yet did not trap; under emulation "   \
        "none does, so the program went on")                                                       \
    ROW(stdin_paused, DOUBT,                                                                       \
        "the writer of standard input paused, so a read was cut short and another run may count "  \
        "otherwise; --stdin - takes all of it first")                                              \
    ROW(handler_not_run, DOUBT,                                                                    \
        "the program has a handler for this signal, but Ringside runs no handlers")                \
    ROW(perf_event_missing, DOUBT,                                                                 \
        "the program asked perf_event_open for events that the job lacks; -e %s would supply "     \
        "them, if this machine can count them and all events fit one pass")                        \
    ROW(perf_event_unknown, DOUBT,                                                                 \
        "the program asked perf_event_open for an event that no job has (type %u, config 0x%lx)")  \
    ROW(cpuinfo_read, DETAIL,                                                                      \
        "the program read /proc/cpuinfo, which here has no brand name or features; CPUID has")     \
    ROW(clock_read, DETAIL,                                                                        \
        "the program read the clock, which follows its work here and skips its sleeps: any time"   \
        " that it reports is not real")                                                            \
    ROW(threads_on_one_core, DETAIL,                                                               \
        "the program's threads and processes took turns on one core, so cache and cycle figures"   \
        " are not those of a parallel run")                                                        \
    ROW(tsc_is_job_clock, DETAIL,                                                                  \
        "the program has threads, so rdtsc gave it its own clock and no real time; -e tsc keeps"   \
        " rdtsc real")                                                                             \
                                                                                                   \
    /* Its output and files. */                                                                    \
    ROW(files_written, NOTE,                                                                       \
        "the program wrote %s%s; files that it writes are dropped unless --fetch DIR saves them")  \
    ROW(input_absent, NOTE, "file not found, which a native run would miss too: %s")               \
    ROW(file_not_fetched, DOUBT, "a file of over 2 GiB was not fetched")                           \
    ROW(output_dropped, DOUBT,                                                                     \
        "the last %lu bytes of output were dropped; raise --max-output to keep them")              \
                                                                                                   \
    /* Counts. */                                                                                  \
    ROW(translated_for_want_of_pmu, NOTE,                                                          \
        "counted by translation, because this core has no counters that work")                     \
    ROW(passes_disagree, DOUBT,                                                                    \
        "passes disagree: the program did not do the same work in each, so their counts were "     \
        "not merged. Ask for few enough events to fit one pass")                                   \
    ROW(runs_ended_unlike, DOUBT, "run %zu ended otherwise than the first")                        \
    ROW(seed_ended_unlike, DOUBT,                                                                  \
        "under another --seed the program ended otherwise, so its spread between seeds is not "    \
        "known")                                                                                   \
    ROW(paced_by_clock, DOUBT,                                                                     \
        "the program paces itself by the clock, so its totals say nothing of its speed; fix its "  \
        "number of iterations, or measure it with `ringside suite`")                               \
    ROW(may_read_low, DOUBT,                                                                       \
        "%s may read low: with SMT on, this CPU leaks some of its counts to the sibling thread")   \
    ROW(may_read_high, DOUBT,                                                                      \
        "%s may read high: the sibling thread leaks into its counter. Leave out --allow-leak to"   \
        " keep them apart")                                                                        \
    ROW(zen_overcount, DOUBT,                                                                      \
        "by an erratum of Zen 1 to 3, retired instructions, branches and the like can read high")  \
    ROW(zero_under_hypervisor, DOUBT,                                                              \
        "%s is 0, which is also what a hypervisor gives for an event that it filters out or has"   \
        " no counter left for")                                                                    \
    ROW(vm_exits_counted, DOUBT,                                                                   \
        "%s includes up to about %lld from VM exits, which this CPU counts for the guest, plus "   \
        "one for each cpuid or other instruction that the hypervisor traps")                       \
    ROW(marks_in_total, NOTE,                                                                      \
        "over 1%% of a total is the region marks' own work, which grows with the number of "       \
        "events; the regions are free of it")                                                      \
    ROW(ring_0_is_ringside, NOTE, "counts of ring 0 are of Ringside's kernel, not of Linux")       \
    ROW(smi, DOUBT,                                                                                \
        "an SMI ran firmware code during the run; counts that it can have changed are marked")     \
    ROW(counter_unsound, DOUBT,                                                                    \
        "a counter was refused or reprogrammed, so figures that rest on it do not hold")           \
    ROW(stray_nmi, DOUBT, "an NMI that no counter had asked for interrupted the run")              \
    ROW(switched_late, DOUBT,                                                                      \
        "a thread or timer was interrupted later than planned, so another run may count "          \
        "otherwise")                                                                               \
    ROW(scheduled_by_real_time, DOUBT,                                                             \
        "no counter was counting instructions, so threads and timers went by real time and "       \
        "another run may differ")                                                                  \
    ROW(msr_no_effect, DOUBT, "%s had no effect: %s")                                              \
    ROW(sibling_ended_early, DOUBT,                                                                \
        "the sibling ended early, so this job had the core to itself for part of its run")         \
    ROW(siblings_virtual, DOUBT,                                                                   \
        "the two threads are virtual, and are not known to have shared a real core; that takes "   \
        "a host with SMT that is no VM itself")                                                    \
                                                                                                   \
    /* Samples. */                                                                                 \
    ROW(interrupt_lost, DOUBT,                                                                     \
        "an overflow interrupt was lost, so the pass was run again with a timer that polls the "   \
        "trigger; a sample whose interrupt is lost comes late")                                    \
    ROW(samples_early, DOUBT,                                                                      \
        "samples are not exact: VM exits make them come early, the last by up to about %lu")       \
    ROW(sample_buffer_full, DOUBT,                                                                 \
        "the buffer was full and %lu samples were lost; the last row spans them. Raise --every,"   \
        " --memory or --max-samples")                                                              \
    ROW(samples_missed, DOUBT,                                                                     \
        "%lu multiples got no sample of their own, because an interrupt came late")                \
    ROW(samples_overshot, DOUBT,                                                                   \
        "skid outran the margin: %lu samples are past their multiple; raise --margin")             \
    ROW(no_samples, DOUBT, "no samples but the last: the trigger never reached %lu")               \
    ROW(samples_lost_from_log, DOUBT, "%lu samples were lost from the log")                        \
    ROW(skid_differs, DOUBT,                                                                       \
        "skid differs between passes, so a row's columns cover slightly different intervals; "     \
        "--exact removes that")                                                                    \
    ROW(samples_elsewhere, DOUBT,                                                                  \
        "a pass's samples fell at other places than the first's, so its columns are empty")        \
    ROW(energy_coarse, DOUBT,                                                                      \
        "energy moves about once a millisecond, so that of one sample is coarse; raise --every")   \
    ROW(no_branch_records, DOUBT, "the samples have no branches: %s")                              \
    ROW(branch_records_empty, DOUBT,                                                               \
        "the branch records were empty, which is also what a hypervisor gives while its host "     \
        "uses them")                                                                               \
                                                                                                   \
    /* Profiles and names. */                                                                      \
    ROW(counts_unplaced, DOUBT,                                                                    \
        "%ld of the %s have no address, so a function may have more than is shown")                \
    ROW(sampled_run_ended_unlike, DOUBT, "the run that sampled %s ended otherwise than the first") \
    ROW(sampled_run_did_other_work, DOUBT,                                                         \
        "the run that sampled %s took %+.1f%% instructions, so it did other work")                 \
    ROW(intervals_incomplete, DOUBT,                                                               \
        "the blocks of the intervals were not all recorded, so they are left out")                 \
    ROW(generated_code_unnamed, NOTE,                                                              \
        "%.0f%% of the %s are in generated code with no names; to name its functions, %s")         \
    ROW(profile_unsound, DOUBT, "the profile does not agree with the totals, so it is left out")   \
    ROW(file_is_stale, DOUBT,                                                                      \
        "%s is missing or is not the file that ran, so its addresses have no names")               \
                                                                                                   \
    /* Suites. */                                                                                  \
    ROW(valgrind_answered, DETAIL,                                                                 \
        "the program was told that it ran under Valgrind, if it asked")                            \
    ROW(benchmark_too_brief, DOUBT,                                                                \
        "%s was timed over so few iterations that its figures include the reading of the clock; "  \
        "let the harness choose their number")                                                     \
    ROW(benchmark_may_sleep, DOUBT,                                                                \
        "every thread slept for %.3g ms in all; if a benchmark did, each nanosecond of that is in "\
        "its figures")                                                                             \
    ROW(clock_ran_fast, NOTE,                                                                      \
        "to shorten the run, the harness's clock moved %.0f ns for each instruction; its own "     \
        "report is that many times too high")                                                      \
    ROW(benchmarks_not_profiled, NOTE,                                                             \
        "-g made no profile: this harness does not mark where a benchmark's work begins and "      \
        "ends. Have it run one benchmark under `ringside profile -g`")                             \
                                                                                                   \
    /* Snippets and built-in workloads. */                                                         \
    ROW(figures_disturbed, DOUBT, "the interrupts that take samples disturb these figures")        \
    ROW(workload_wrong, DOUBT, "the workload's result is wrong: it should be that %s")             \
    ROW(workload_has_no_room, DOUBT, "there is no room for its %s; set a smaller size")            \
    ROW(nothing_proved, DOUBT, "nothing was proved: %s")                                           \
    ROW(notes_overflowed, DOUBT, "the workload's notes outgrew their buffer")                      \
    ROW(ring_0_trapped, DOUBT,                                                                     \
        "a hypervisor traps many privileged instructions, and their values are then those of "     \
        "leaving the VM")                                                                          \
    ROW(instruction_trapped, DOUBT,                                                                \
        "the snippet has %s, which a hypervisor traps: its values are those of leaving the VM, "   \
        "not of the instruction")                                                                  \
    ROW(pauses_counted, DOUBT,                                                                     \
        "values include part of the counter reads that stand for pause and resume")                \
                                                                                                   \
    /* Why a result is incomplete. */                                                              \
    ROW(nothing_ran, PROBLEM, "nothing was run: %s")                                               \
    ROW(kernel_stopped, PROBLEM, "the kernel stopped: %s")                                         \
    ROW(records_lost, PROBLEM, "%lu of the log's records %s lost or damaged")                      \
    ROW(records_conflict, PROBLEM, "%lu records arrived in two versions and were left out")        \
    ROW(log_cut_short, PROBLEM, "the log stops before its end record")                             \
    ROW(job_in_flight, PROBLEM, "the job in flight was %s")                                        \
    ROW(fetched_file_damaged, PROBLEM, "a file that the program wrote did not arrive whole")       \
    ROW(fetched_file_unsaved, PROBLEM, "cannot save %s in %s: %s")                                 \
    ROW(no_benchmarks, PROBLEM,                                                                    \
        "no benchmark was found: the command dumped no part through Valgrind's client requests, "  \
        "as CodSpeed's libraries and Callgrind's macros do, and printed no report of Google "      \
        "Benchmark, go test -bench, Rust's bench format or pytest-benchmark. --region FUNCTION "   \
        "counts a function instead")                                                               \
    ROW(region_matches_nothing, PROBLEM,                                                           \
        "--region %s: no function of the program or its libraries matches; it may have been "      \
        "inlined, or its file stripped. `ringside profile` gives the names")                       \
    ROW(region_never_called, PROBLEM,                                                              \
        "--region %s: no function that matches was called; it may have been inlined where it is "  \
        "used")                                                                                    \
    ROW(capture_failed, PROBLEM, "%s")                                                             \
                                                                                                   \
    /* The machine and the log. */                                                                 \
    ROW(uncoded, DOUBT, "%s")                                                                      \
    ROW(tsc_rate_unknown, DOUBT, "no timer gave the TSC's rate, so no time is given in seconds")   \
    ROW(tsc_rates_disagree, DOUBT,                                                                 \
        "the TSC runs at %lu MHz by %s but %lu MHz by %s; times may be off")                       \
    ROW(acpi_checksum, DOUBT,                                                                      \
        "the firmware's ACPI table %s has a wrong checksum; it was used all the same")             \
    ROW(several_boots, DOUBT, "the log holds %u boots; this is number %zu, %08x, the last %s")     \
    ROW(records_missing, DOUBT, "some of this job's records are missing from the log")
/* clang-format on */

#define NOTICE_ENUMERATOR(code, kind, format) NOTICE_##code,

enum notice_code {
    FOR_EACH_NOTICE(NOTICE_ENUMERATOR) NOTICE_COUNT
};

/* Each format is an array of its own too, so that the compiler can check the arguments for it. */
#define NOTICE_FORMAT(code, kind, format) static const char notice_format_##code[] = format;

FOR_EACH_NOTICE(NOTICE_FORMAT)

extern const struct notice_row {
    const char *code;
    enum notice_kind kind;
    const char *format;
} notice_table[NOTICE_COUNT];
