/*
 * Every record of the log (docs/formats.md), for the kernel that writes it and the host that reads
 * it. Each is a struct record_NAME. Stored logs must still open, so a new field is OPTIONAL or
 * TEXT.
 */
#pragma once

/* clang-format off */
#define FOR_EACH_RECORD_TYPE(RECORD, NUMBER, SIGNED, HEX, OPTIONAL, OPTIONAL_HEX, TEXT, BYTES)     \
    RECORD(ready,       NUMBER(transfer) NUMBER(received) OPTIONAL(frames))                        \
    RECORD(boot,        TEXT(version) TEXT(command))                                               \
    RECORD(machine,     TEXT(cpu) TEXT(vendor) NUMBER(family) NUMBER(model) NUMBER(stepping)       \
                        TEXT(hypervisor) TEXT(emulated))                                           \
    RECORD(board,       NUMBER(memory) NUMBER(cpus) TEXT(apic) TEXT(uart) TEXT(uart_source)        \
                        NUMBER(baud) TEXT(bad_acpi))                                               \
    RECORD(tsc,         NUMBER(hz) TEXT(source) NUMBER(check_hz) TEXT(check_source))               \
    RECORD(core,        NUMBER(cpu) NUMBER(apic_id) TEXT(type) NUMBER(smt) HEX(microcode)          \
                        NUMBER(interrupts) NUMBER(skid) TEXT(pmu))                                 \
    RECORD(cache,       NUMBER(cpu) NUMBER(level) NUMBER(type) NUMBER(size))                       \
    RECORD(counter,     NUMBER(cpu) TEXT(name) HEX(rdpmc) TEXT(state))                             \
    RECORD(overcount,   NUMBER(cpu) TEXT(crossing) NUMBER(instructions) NUMBER(branches))          \
    RECORD(erratum,     NUMBER(cpu) TEXT(text))                                                    \
    RECORD(problem,     TEXT(text))                                                                \
    RECORD(panic,       TEXT(text))                                                                \
    RECORD(end, )                                                                                  \
                                                                                                   \
    /* From here on each belongs to a job, and starts with its number. */                          \
    RECORD(job,         NUMBER(job) TEXT(name) NUMBER(cpu) NUMBER(sibling) NUMBER(built_in)        \
                        NUMBER(passes) NUMBER(repeats) NUMBER(instructions) NUMBER(every)          \
                        NUMBER(trigger) NUMBER(exact) TEXT(refusal) OPTIONAL(slowed))              \
    RECORD(event,       NUMBER(job) NUMBER(event) TEXT(name) TEXT(scope) TEXT(reason)              \
                        OPTIONAL(implicit) TEXT(source) TEXT(counter) OPTIONAL_HEX(rdpmc)          \
                        OPTIONAL_HEX(select) OPTIONAL(pass) OPTIONAL(leaks) OPTIONAL(leaked_into)  \
                        OPTIONAL(reads_high) OPTIONAL(software) OPTIONAL(microjoules)              \
                        OPTIONAL(step))                                                            \
    RECORD(run,         NUMBER(job) NUMBER(run) TEXT(outcome) TEXT(reason) OPTIONAL(pass)          \
                        OPTIONAL(repeat) OPTIONAL(regions_only) OPTIONAL(exit_code)                \
                        OPTIONAL(ticks) OPTIONAL(syscalls) OPTIONAL(dropped)                       \
                        NUMBER(wanted_memory) OPTIONAL(switches) OPTIONAL(page_faults)             \
                        OPTIONAL(peak_memory) OPTIONAL(idle_ns) OPTIONAL(further_seed))            \
    RECORD(stop,        NUMBER(job) NUMBER(run) TEXT(name) NUMBER(signal) OPTIONAL(handled) HEX(ip)\
                        TEXT(bytes) OPTIONAL_HEX(address) OPTIONAL(space) TEXT(waits))             \
    RECORD(thread,      NUMBER(job) NUMBER(run) NUMBER(thread) NUMBER(pid) NUMBER(tid) TEXT(name)  \
                        BYTES(data))                                                               \
    RECORD(process,     NUMBER(job) NUMBER(pid) NUMBER(exit_code) NUMBER(signal))                  \
    RECORD(region,      NUMBER(job) NUMBER(run) SIGNED(region) TEXT(name) NUMBER(calls)            \
                        NUMBER(items))                                                             \
    RECORD(count,       NUMBER(job) NUMBER(run) SIGNED(region) NUMBER(event) TEXT(reason)          \
                        OPTIONAL(value) OPTIONAL(raw) OPTIONAL(disturbed) OPTIONAL(in_marks)       \
                        OPTIONAL(hidden))                                                          \
    RECORD(sampling,    NUMBER(job) NUMBER(run) NUMBER(samples) TEXT(events) NUMBER(lost)          \
                        NUMBER(missed) NUMBER(overshot) NUMBER(interrupts) NUMBER(unclaimed))      \
    RECORD(samples,     NUMBER(job) NUMBER(run) NUMBER(first) BYTES(data))                         \
    RECORD(turn,        NUMBER(job) NUMBER(run) NUMBER(first) NUMBER(thread) NUMBER(space))        \
    RECORD(recorder,    NUMBER(job) TEXT(reason) TEXT(kind) NUMBER(depth))                         \
    RECORD(branches,    NUMBER(job) NUMBER(run) NUMBER(sample) BYTES(data))                        \
    RECORD(data,        NUMBER(job) NUMBER(run) TEXT(stream) NUMBER(at) BYTES(data))               \
    RECORD(packed,      NUMBER(job) NUMBER(run) TEXT(stream) NUMBER(at) BYTES(data))               \
    RECORD(file,        NUMBER(job) NUMBER(size) NUMBER(path_size) OPTIONAL(mode))                 \
    RECORD(code,        NUMBER(job) NUMBER(file) HEX(address) NUMBER(size) NUMBER(offset)          \
                        OPTIONAL(space) OPTIONAL(image))                                           \
    RECORD(perf_map,    NUMBER(job) NUMBER(image) NUMBER(at))                                      \
    RECORD(msr,         NUMBER(job) HEX(address) TEXT(option) TEXT(reason) OPTIONAL_HEX(before)    \
                        OPTIONAL_HEX(after) OPTIONAL(writes) OPTIONAL_HEX(written))                \
    RECORD(unsupported, NUMBER(job) NUMBER(number) NUMBER(calls))                                  \
    RECORD(missing,     NUMBER(job) TEXT(path))                                                    \
    RECORD(listed,      NUMBER(job) TEXT(path) NUMBER(names))                                      \
    RECORD(warning,     NUMBER(job) TEXT(text) TEXT(code))                                         \
    RECORD(again,       NUMBER(job) TEXT(cause))                                                   \
    RECORD(done,        NUMBER(job))
/* clang-format on */

#define RECORD_WHOLE_PROGRAM (-1) /* in place of a region */
