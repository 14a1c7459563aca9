/* Splits a suite's profile stream among its benchmarks. */
#pragma once

#include "host/profile/stream.h"
#include "host/result/result.h"

/* Before the stream is read: each of the job's regions is to be a part of it. */
void split_begin(struct stream_reading *reading, const struct job_result *job);

/*
 * Once its addresses have names: stores each benchmark's profile in its region, and returns the
 * profile of them all together. That is NULL if the stream does not agree with their counts.
 */
struct profile *split_finish(struct stream_reading *reading, struct job_result *job);
