/* One benchmark's profile, out of the tables that a whole suite shares. */
#pragma once

#include "host/profile/profile.h"

/* Moves the counts and calls to a new profile, which has only the names and frames they need. */
struct profile *extract_counted(struct profile *from);
