/*
 * Everything that a result holds (docs/json.md), declared once. Each SHAPE is a struct, and each
 * FIELD is both a member of it and the key of that name in its JSON. host/result/shape.h says what
 * the types and flags mean. Stored results must still open, so a new field is never REQUIRED.
 */
#pragma once

/* clang-format off */
#define FOR_EACH_SHAPE(SHAPE, FIELD, NESTED, UNSTORED)                                             \
    /* A count, and whatever else is measured: a metric, or a figure of a built-in workload. */    \
    SHAPE(count,                                                                                   \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(value, AMOUNT, REQUIRED | ALWAYS)                                                    \
        FIELD(answer, TEXT, 0) /* in place of a value, for a figure that is in words */            \
        FIELD(reason, TEXT, 0) /* why there is neither */                                          \
        FIELD(unit, TEXT, 0)                                                                       \
        FIELD(source, TEXT, 0)                                                                     \
        FIELD(raw, OPTIONAL, 0)                                                                    \
        FIELD(in_marks, INTEGER, NATURAL)                                                          \
        FIELD(hidden, INTEGER, NATURAL)                                                            \
        FIELD(min, AMOUNT, 0)                                                                      \
        FIELD(median, AMOUNT, 0)                                                                   \
        FIELD(max, AMOUNT, 0)                                                                      \
        FIELD(spread, AMOUNT, 0)                                                                   \
        FIELD(by_seed, INTEGERS, 0) /* its value under each seed, where that matters */            \
        FIELD(parts, JSON, 0) /* of `cost`: cycles by name, which add up to its value */           \
        FIELD(deviation, AMOUNT, 0)                                                                \
        FIELD(disturbed, FLAG, 0)                                                                  \
        FIELD(noisy, FLAG, 0)                                                                      \
        FIELD(scope, TEXT, 0)                                                                      \
        FIELD(counter, TEXT, 0)                                                                    \
        FIELD(rdpmc, OPTIONAL, 0)                                                                  \
        FIELD(select, ADDRESS, 0)                                                                  \
        FIELD(pass, OPTIONAL, 0)                                                                   \
        FIELD(low, AMOUNT, 0)                                                                      \
        FIELD(high, AMOUNT, 0)                                                                     \
        FIELD(calibrated, FLAG, 0)                                                                 \
        FIELD(base_readings, INTEGERS, 0)                                                          \
        FIELD(main_readings, INTEGERS, 0)                                                          \
        FIELD(requested, FLAG, 0)                                                                  \
        FIELD(formula, TEXT, 0)                                                                    \
        FIELD(note, TEXT, 0)                                                                       \
        UNSTORED(int64_t error) /* of a function's count, which `diff` takes from samples */)      \
    SHAPE(notice,                                                                                  \
        FIELD(code, TEXT, REQUIRED)                                                                \
        FIELD(kind, TEXT, REQUIRED)                                                                \
        FIELD(text, TEXT, REQUIRED))                                                               \
                                                                                                   \
    /* The parts of a job. */                                                                      \
    SHAPE(region,                                                                                  \
        FIELD(name, TEXT, REQUIRED | ALWAYS)                                                       \
        FIELD(calls, OPTIONAL, NATURAL)                                                            \
        FIELD(harness, TEXT, 0) /* of a benchmark, whose counts are of one iteration */            \
        FIELD(items, INTEGER, NATURAL)                                                             \
        NESTED(counts, MAP, count, ALWAYS)                                                         \
        NESTED(metrics, MAP, count, 0)                                                             \
        FIELD(profile, JSON, 0) /* a benchmark's own, stored as a job's is */                      \
        UNSTORED(struct integer_list intervals) /* of the log's profile: stream_interval_key() */) \
    SHAPE(job_thread,                                                                              \
        FIELD(pid, INTEGER, REQUIRED | ALWAYS | NATURAL)                                           \
        FIELD(tid, INTEGER, REQUIRED | ALWAYS | NATURAL)                                           \
        FIELD(name, TEXT, REQUIRED | ALWAYS)                                                       \
        NESTED(counts, MAP, count, ALWAYS))                                                        \
    SHAPE(job_process,                                                                             \
        FIELD(pid, INTEGER, REQUIRED | ALWAYS | NATURAL)                                           \
        FIELD(name, TEXT, REQUIRED | ALWAYS)                                                       \
        FIELD(exit_code, OPTIONAL, NATURAL)                                                        \
        FIELD(signal, INTEGER, NATURAL))                                                           \
    SHAPE(stack_entry,                                                                             \
        FIELD(function, TEXT, 0)                                                                   \
        FIELD(module, TEXT, 0)                                                                     \
        FIELD(ip, ADDRESS, 0)                                                                      \
        FIELD(file, TEXT, 0)                                                                       \
        FIELD(line, INTEGER, 0)                                                                    \
        FIELD(inlined, FLAG, 0)                                                                    \
        FIELD(interrupted, FLAG, 0))                                                               \
    SHAPE(stop,                                                                                    \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(ip, ADDRESS, 0)                                                                      \
        FIELD(symbol, TEXT, 0)                                                                     \
        FIELD(bytes, TEXT, 0)                                                                      \
        FIELD(address, ADDRESS, 0)                                                                 \
        FIELD(part, TEXT, 0)                                                                       \
        FIELD(offset, OPTIONAL, 0)                                                                 \
        FIELD(copy, INTEGER, 0)                                                                    \
        NESTED(stack, LIST, stack_entry, 0)                                                        \
        FIELD(stack_is_whole, FLAG, ALWAYS))                                                       \
    SHAPE(input_file,                                                                              \
        FIELD(path, TEXT, 0)                                                                       \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(role, TEXT, 0)                                                                       \
        FIELD(size_bytes, INTEGER, ALWAYS)                                                         \
        FIELD(sha256, TEXT, 0))                                                                    \
    SHAPE(job_environment,                                                                         \
        FIELD(names, TEXTS, ALWAYS)                                                                \
        FIELD(sha256, TEXT, 0)                                                                     \
        FIELD(named, JSON, 0))                                                                     \
    SHAPE(unsupported_call,                                                                        \
        FIELD(number, INTEGER, ALWAYS)                                                             \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(calls, INTEGER, ALWAYS))                                                             \
    SHAPE(msr_reading,                                                                             \
        FIELD(address, ADDRESS, 0)                                                                 \
        FIELD(option, TEXT, 0)                                                                     \
        FIELD(before, ADDRESS, 0)                                                                  \
        FIELD(after, ADDRESS, 0)                                                                   \
        FIELD(written, ADDRESS, 0)                                                                 \
        FIELD(reason, TEXT, 0))                                                                    \
    SHAPE(sampling,                                                                                \
        FIELD(trigger, TEXT, 0)                                                                    \
        FIELD(every, INTEGER, NATURAL)                                                             \
        FIELD(exact, FLAG, ALWAYS)                                                                 \
        FIELD(hidden, INTEGER, NATURAL)                                                            \
        FIELD(lost, OPTIONAL, NATURAL)                                                             \
        FIELD(missed, OPTIONAL, NATURAL)                                                           \
        FIELD(overshot, OPTIONAL, NATURAL)                                                         \
        FIELD(interrupts, OPTIONAL, 0)                                                             \
        FIELD(unclaimed_nmis, OPTIONAL, 0))                                                        \
    /* One row of a job's `samples`, while it is read. They are kept packed: see samples.h. */     \
    SHAPE(stored_sample,                                                                           \
        FIELD(at, OPTIONAL, REQUIRED | NATURAL)                                                    \
        FIELD(ip, ADDRESS, 0)                                                                      \
        FIELD(symbol, TEXT, 0)                                                                     \
        FIELD(tid, OPTIONAL, NATURAL)                                                              \
        FIELD(steps, OPTIONAL, NATURAL)                                                            \
        FIELD(counts, JSON, REQUIRED))                                                             \
    SHAPE(branch_site,                                                                             \
        FIELD(from, ADDRESS, 0)                                                                    \
        FIELD(symbol, TEXT, 0)                                                                     \
        FIELD(taken, INTEGER, ALWAYS)                                                              \
        FIELD(mispredicted, INTEGER, ALWAYS))                                                      \
    SHAPE(branch_records,                                                                          \
        FIELD(reason, TEXT, 0)                                                                     \
        FIELD(kind, TEXT, 0)                                                                       \
        FIELD(depth, OPTIONAL, 0)                                                                  \
        FIELD(source, TEXT, 0)                                                                     \
        FIELD(taken, OPTIONAL, 0)                                                                  \
        FIELD(mispredicted, OPTIONAL, 0)                                                           \
        NESTED(ranking, LIST, branch_site, ALWAYS))                                                \
    SHAPE(curve_label,                                                                             \
        FIELD(x, AMOUNT, REQUIRED)                                                                 \
        FIELD(label, TEXT, 0))                                                                     \
    SHAPE(job_curve,                                                                               \
        FIELD(name, TEXT, REQUIRED | ALWAYS)                                                       \
        FIELD(x_label, TEXT, 0)                                                                    \
        FIELD(x_unit, TEXT, ALWAYS)                                                                \
        FIELD(y_label, TEXT, 0)                                                                    \
        FIELD(source, TEXT, 0)                                                                     \
        FIELD(points, PAIRS, 0)                                                                    \
        FIELD(ranges, PAIRS, 0)                                                                    \
        NESTED(marks, LIST, curve_label, 0))                                                       \
    SHAPE(bucket,                                                                                  \
        FIELD(from, AMOUNT, REQUIRED)                                                              \
        FIELD(to, AMOUNT, 0)                                                                       \
        FIELD(count, INTEGER, REQUIRED | ALWAYS | NATURAL))                                        \
    SHAPE(job_check,                                                                               \
        FIELD(name, TEXT, REQUIRED | ALWAYS)                                                       \
        FIELD(status, TEXT, REQUIRED | ALWAYS)                                                     \
        FIELD(expected, TEXT, 0)                                                                   \
        FIELD(observed, TEXT, 0)                                                                   \
        FIELD(diagnosis, TEXT, 0)                                                                  \
        NESTED(histogram, LIST, bucket, 0))                                                        \
    SHAPE(snippet_sweep,                                                                           \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(value, INTEGER, ALWAYS))                                                             \
    SHAPE(job_snippet,                                                                             \
        FIELD(copies, INTEGER, 0)                                                                  \
        FIELD(bytes, INTEGERS, 0)                                                                  \
        FIELD(cycles, INTEGERS, ALWAYS)                                                            \
        FIELD(method, TEXT, 0)                                                                     \
        FIELD(marks, INTEGERS, 0)                                                                  \
        FIELD(trapped, TEXT, 0)                                                                    \
        NESTED(sweep, OBJECT, snippet_sweep, 0)                                                    \
        FIELD(range, FLAG, 0)                                                                      \
        FIELD(no_normalization, FLAG, 0)                                                           \
        FIELD(remove_empty_events, FLAG, 0)                                                        \
        FIELD(ring_0, FLAG, 0)                                                                     \
        FIELD(cycle_by_cycle, FLAG, 0))                                                            \
                                                                                                   \
    SHAPE(job_result,                                                                              \
        /* What ran. The host knows this much beforehand, and it travels in the plan. */           \
        FIELD(name, TEXT, REQUIRED)                                                                \
        FIELD(argv, TEXTS, 0)                                                                      \
        FIELD(sha256, TEXT, 0)                                                                     \
        FIELD(suite, FLAG, 0)                                                                      \
        FIELD(built_in, FLAG, 0)                                                                   \
        FIELD(about, TEXT, 0)                                                                      \
        NESTED(snippet, OBJECT, job_snippet, 0)                                                    \
        FIELD(seed, INTEGER, NATURAL)                                                              \
        FIELD(visible_cpus, INTEGER, NATURAL)                                                      \
        FIELD(memory_bytes, INTEGER, NATURAL)                                                      \
        FIELD(translated_cpu, TEXT, 0)                                                             \
        FIELD(host_cpus, INTEGERS, NATURAL)                                                        \
        FIELD(host_siblings, FLAG, 0)                                                              \
        /* Where, and how it ended. */                                                             \
        FIELD(cpu, OPTIONAL, 0)                                                                    \
        FIELD(core_type, TEXT, 0)                                                                  \
        FIELD(sibling, FLAG, 0)                                                                    \
        FIELD(outcome, TEXT, REQUIRED)                                                             \
        FIELD(exit_code, OPTIONAL, NATURAL)                                                        \
        FIELD(signal, INTEGER, 0)                                                                  \
        FIELD(reason, TEXT, 0)                                                                     \
        NESTED(stop, OBJECT, stop, 0)                                                              \
        FIELD(time_ns, AMOUNT, 0)                                                                  \
        FIELD(syscalls, OPTIONAL, 0)                                                               \
        FIELD(passes, OPTIONAL, 0)                                                                 \
        FIELD(repeats, OPTIONAL, 0)                                                                \
        /* What was measured. */                                                                   \
        NESTED(counts, MAP, count, ALWAYS)                                                         \
        NESTED(metrics, MAP, count, 0)                                                             \
        NESTED(usage, MAP, count, 0)                                                               \
        NESTED(regions, LIST, region, ALWAYS)                                                      \
        NESTED(threads, LIST, job_thread, 0)                                                       \
        NESTED(processes, LIST, job_process, 0)                                                    \
        NESTED(curves, LIST, job_curve, 0)                                                         \
        NESTED(figures, LIST, count, 0)                                                            \
        NESTED(checks, LIST, job_check, 0)                                                         \
        NESTED(msrs, LIST, msr_reading, 0)                                                         \
        NESTED(branch_records, OBJECT, branch_records, 0)                                          \
        NESTED(sampling, OBJECT, sampling, 0)                                                      \
        /* What the program read and wrote. */                                                     \
        NESTED(environment, OBJECT, job_environment, 0)                                            \
        FIELD(private_inputs, FLAG, 0)                                                             \
        NESTED(stdin, OBJECT, input_file, 0)                                                       \
        NESTED(files, LIST, input_file, 0)                                                         \
        FIELD(missing_files, TEXTS, 0)                                                             \
        FIELD(stdout_sha256, TEXT, 0)                                                              \
        FIELD(stderr_sha256, TEXT, 0)                                                              \
        FIELD(output_dropped_bytes, INTEGER, 0)                                                    \
        NESTED(unsupported_syscalls, LIST, unsupported_call, 0)                                    \
        NESTED(notices, LIST, notice, 0)                                                           \
        FIELD(warnings, TEXTS, ALWAYS) /* filled from `notices` only while it is written */        \
        FIELD(profile, JSON, 0) /* as it is stored: see host/profile/store.h */                    \
        /* Instructions for whoever decodes the log. */                                            \
        FIELD(wanted, JSON, PLAN_ONLY)    /* host/result/requested.h */                            \
        FIELD(profiling, JSON, PLAN_ONLY) /* host/plan/profile.h */                                \
        FIELD(watching, JSON, PLAN_ONLY)  /* host/plan/watch.c */                                  \
        FIELD(members, JSON, PLAN_ONLY)   /* host/bench/shortcut.h */                              \
        FIELD(native_misses, TEXTS, PLAN_ONLY) /* lookups that failed in a trial run too */        \
        UNSTORED(struct samples samples))                                                          \
                                                                                                   \
    /* The machine. */                                                                             \
    SHAPE(core_counter,                                                                            \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(rdpmc, INTEGER, ALWAYS)                                                              \
        FIELD(state, TEXT, 0))                                                                     \
    SHAPE(core_cache,                                                                              \
        FIELD(level, INTEGER, ALWAYS)                                                              \
        FIELD(type, TEXT, 0)                                                                       \
        FIELD(size_bytes, INTEGER, ALWAYS))                                                        \
    SHAPE(core_overcount,                                                                          \
        FIELD(name, TEXT, 0)                                                                       \
        FIELD(instructions, INTEGER, ALWAYS)                                                       \
        FIELD(branches, INTEGER, ALWAYS))                                                          \
    SHAPE(machine_core,                                                                            \
        FIELD(cpu, INTEGER, ALWAYS)                                                                \
        FIELD(apic_id, OPTIONAL, 0)                                                                \
        FIELD(core_type, TEXT, 0)                                                                  \
        FIELD(smt, FLAG, ALWAYS)                                                                   \
        FIELD(microcode, ADDRESS, 0)                                                               \
        FIELD(pmu, TEXT, 0)                                                                        \
        FIELD(skid, OPTIONAL, 0)                                                                   \
        NESTED(caches, LIST, core_cache, 0)                                                        \
        NESTED(counters, LIST, core_counter, 0)                                                    \
        NESTED(overcount, MAP, core_overcount, 0)                                                  \
        FIELD(errata, TEXTS, 0))                                                                   \
    SHAPE(result_machine,                                                                          \
        FIELD(kind, TEXT, 0)                                                                       \
        FIELD(cpu, TEXT, 0)                                                                        \
        FIELD(emulated_cpu, TEXT, 0)                                                               \
        FIELD(pmu, TEXT, 0)                                                                        \
        FIELD(vendor, TEXT, 0)                                                                     \
        FIELD(family, OPTIONAL, 0)                                                                 \
        FIELD(model, OPTIONAL, 0)                                                                  \
        FIELD(stepping, OPTIONAL, 0)                                                               \
        FIELD(microcode, ADDRESS, 0)                                                               \
        FIELD(hypervisor, TEXT, 0)                                                                 \
        FIELD(tsc_hz, INTEGER, 0)                                                                  \
        FIELD(tsc_source, TEXT, 0)                                                                 \
        FIELD(tsc_checked_by, TEXT, 0)                                                             \
        FIELD(memory_bytes, OPTIONAL, 0)                                                           \
        FIELD(cpu_count, OPTIONAL, 0)                                                              \
        FIELD(apic, TEXT, 0)                                                                       \
        FIELD(uart, TEXT, 0)                                                                       \
        FIELD(uart_source, TEXT, 0)                                                                \
        FIELD(baud, INTEGER, 0)                                                                    \
        NESTED(cores, LIST, machine_core, 0))                                                      \
                                                                                                   \
    SHAPE(result,                                                                                  \
        FIELD(format, INTEGER, REQUIRED | NATURAL)                                                 \
        FIELD(complete, FLAG, REQUIRED | ALWAYS)                                                   \
        FIELD(command, TEXT, 0)                                                                    \
        FIELD(version, TEXT, 0)                                                                    \
        FIELD(boot_id, TEXT, 0)                                                                    \
        NESTED(notices, LIST, notice, 0)                                                           \
        FIELD(problems, TEXTS, 0) /* these two are filled only while it is written */              \
        FIELD(warnings, TEXTS, 0)                                                                  \
        NESTED(machine, OBJECT, result_machine, 0) /* never NULL */                                \
        NESTED(jobs, LIST, job_result, REQUIRED) /* read and written one at a time */              \
        UNSTORED(struct profile *profile) /* of the first job, or NULL */                          \
        UNSTORED(struct profile_view view))
/* clang-format on */
