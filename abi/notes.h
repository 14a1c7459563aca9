/*
 * What a built-in program tells the host. A note is a line: a word, and then JSON values with
 * spaces between. From where it is no JSON, the rest of the line is one string.
 */
#pragma once

/* Each has one value, which joins the job's member of that name (docs/json.md). */
#define NOTE_FIGURE "figures"
#define NOTE_CURVE  "curves"
#define NOTE_CHECK  "checks"

#define NOTE_NOTICE "warnings" /* SENTENCE CODE: see abi/notices.h */

/* The snippet harness's. An EVENT may be SNIPPET_EVENT_TIMED. */
#define NOTE_LAYOUT   "layout"  /* COPIES READ_BYTES, then each part's address or 0: about to run */
#define NOTE_COUNT    "count"   /* EVENT, then the members of a struct snippet_difference */
#define NOTE_READING  "reading" /* EVENT SERIES VALUE: series 0 is the base and 1 the main one */
#define NOTE_CYCLE    "cycle"   /* EVENT VALUE LEAST MOST: its count after one more cycle */
#define NOTE_UNSTEADY "unsteady" /* the readings of timed cycles support no value */
#define NOTE_REFUSED  "refused"  /* a sentence */
#define NOTE_DONE     "done"     /* ends a snippet */
