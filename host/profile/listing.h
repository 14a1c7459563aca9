/* A function's source, with what each line costs. */
#pragma once

#include "host/profile/name.h"
#include "host/profile/tally.h"

struct listing_line {
    struct profile_line line;
    const char *text; /* NULL if the file is not here */
    const struct tally_row
        *row; /* `total` is the cost of the line's calls; NULL if it has no cost */
    bool follows_gap;
};

/*
 * `owners` gives for each scope the number of the listing that it is the subject of, or
 * PROFILE_NONE. What was inlined into a subject counts on the line that calls it.
 */
struct listings *listings_new(const struct profile *profile, const uint32_t *owners);

/* For listings that will leave this computer: reads only files that are plausibly source. */
void listings_keep_to_source(struct listings *listings);
void listings_free(struct listings *listings);

/* The lines that have counts and a few around them; `note` says what is wrong with them, if any. */
GArray *listings_lines(struct listings *listings, uint32_t owner, uint32_t scope,
                       const char **note);

/* The file that a module's code is in, or NULL. */
struct object *listings_object(struct listings *listings, uint32_t module);

/* The listing that an address belongs to, or PROFILE_NONE; and its line there. */
uint32_t listings_place(const struct listings *listings, uint32_t address,
                        struct profile_line *line);
