/* Logs the `stack` stream of abi/stack.h. The host has the tables to unwind it by. */
#pragma once

#include "kernel/thread.h"

void backtrace_report(const struct thread *thread, unsigned job, unsigned run);
