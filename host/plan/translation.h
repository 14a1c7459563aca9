/* Makes a job one that is counted by translation (docs/translation.md). */
#pragma once

#include "host/events/events.h"
#include "host/plan/job.h"

/* Whether `cost` is among them, which nothing else gives. */
bool translation_is_needed(const GPtrArray *events);

/* Whether translation would add `cost` to the job's events, as it does to the default ones. */
bool translation_adds_cost(const struct job *job);

/* The program is shown that emulated CPU, or SETUP_HOST_CPU. */
void translation_apply(struct job *job, const char *cpu);

/* Lets a machine that turns out to have no counters translate the job, if that would serve it. */
void translation_allow(struct job *job);

/* As in struct plan_event. */
unsigned translation_tally(const struct event *event, const char *cpu);

/* Whether translation gives the job all that the emulated PMU would. */
bool translation_suffices(const struct job *job, const char *cpu);

/* The name of instructions that this host would need to show that CPU, or NULL if it has all. */
const char *translation_lacking(const char *cpu);
