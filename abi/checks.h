/* The checks, for the program that makes them and the command that asks for them. */
#pragma once

/* Where a check is made, unless --cpu names one CPU for all. */
enum check_place {
    PLACE_EACH_CPU,
    PLACE_SIBLINGS,
    PLACE_ONE_CPU,
    PLACE_COUNT
};

/* X(function, name, place, what it asks) */
#define FOR_EACH_CHECK(X)                                                                          \
    X(counters, "counters", EACH_CPU, "every advertised counter counts a known loop")              \
    X(events, "events", EACH_CPU, "each architectural event works on each counter")                \
    X(rdpmc, "rdpmc", EACH_CPU, "ring 3 can read each counter with CR4.PCE set")                   \
    X(rdpmc_off, "rdpmc-off", EACH_CPU, "and cannot with it clear")                                \
    X(nmi, "nmi", EACH_CPU, "an overflow of each counter arrives as one NMI")                      \
    X(leak, "leak", SIBLINGS, "one thread's loads stay out of the other's counter")                \
    X(width, "width", ONE_CPU, "counters are as wide as stated")                                   \
    X(wrap, "wrap", ONE_CPU, "they count on through zero")                                         \
    X(sign_extension, "sign-extension", ONE_CPU, "Intel's 32-bit writes extend their sign")        \
    X(full_width, "full-width", ONE_CPU, "full-width writes keep every bit")                       \
    X(global_control, "global-control", ONE_CPU, "global control stops each counter")              \
    X(global_status, "global-status", ONE_CPU, "an overflow sets a status bit, which clears")      \
    X(reserved_bits, "reserved-bits", ONE_CPU, "writing a reserved bit faults")                    \
    X(rings, "rings", ONE_CPU, "ring filters keep ring 0 and ring 3 apart")                        \
    X(single_step, "single-step", ONE_CPU, "a counter agrees with the trap flag")                  \
    X(translated, "translated", ONE_CPU, "and with translation, on a compressor")                  \
    X(rdpmc_cost, "rdpmc-cost", ONE_CPU, "how long rdpmc takes")                                   \
    X(vector, "vector", ONE_CPU, "an overflow arrives as one ordinary interrupt")                  \
    X(lvt_mask, "lvt-mask", ONE_CPU, "a masked LVT entry delivers nothing")                        \
    X(auto_mask, "auto-mask", ONE_CPU, "the entry masks itself on Intel, and not on AMD")          \
    X(overflows, "overflows", ONE_CPU, "none of 100,000 interrupts is lost or doubled")            \
    X(skid, "skid", ONE_CPU, "how late interrupts arrive, as a histogram")                         \
    X(aperf, "aperf", ONE_CPU, "APERF follows the cycles, and MPERF moves")                        \
    X(energy, "energy", ONE_CPU, "the package's energy rises")                                     \
    X(branch_records, "branch-records", ONE_CPU, "the last branches are recorded, in order")       \
    X(freeze, "freeze", ONE_CPU, "an overflow can freeze every counter")                           \
    X(quiet, "quiet", ONE_CPU, "how much firmware and devices disturb a core")                     \
    X(interrupt_overcount, "interrupt-overcount", ONE_CPU, "what an interrupt adds in ring 3")     \
    X(syscall_overcount, "syscall-overcount", ONE_CPU, "what a system call adds in ring 3")

/* The program's arguments are the names of checks, and these. */
#define CHECK_BRIEF   "--brief"   /* past CPU 0, print only what fails */
#define CHECK_VERDICT "--verdict" /* warn if no job so far has proved anything */
#define CHECK_LEAKER  "--leaker"  /* be the other thread of the leak check */
