/* The subcommands. */
#pragma once

#include "host/options/options.h"

extern const struct command command_run, command_stat, command_sample, command_profile,
    command_record, command_suite, command_check, command_bench, command_report, command_listen,
    command_diff, command_compare, command_events, command_doctor, command_qemu;

/* Adds a job for each built-in workload, as `run` does when none is named. */
void run_add_suite(GPtrArray *jobs, struct options *options);

/* Fails now, before anything is measured, at a gate that diff would refuse. */
void diff_check_options(const struct options *options);
