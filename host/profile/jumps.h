/* Tells tail calls from the other jumps that the translator reports. */
#pragma once

#include "host/profile/profile.h"

/*
 * Once the addresses have names and the leaves are counted, merges each frame of a jump that is no
 * tail call into the frame that goes on. This numbers the frames anew.
 */
void jumps_keep_tail_calls(struct profile *profile);
