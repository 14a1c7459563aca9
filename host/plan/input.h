/* A program's standard input: a file that is given whole, or the command's own as a stream. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "host/options/options.h"

struct input {
    GBytes *bytes;   /* NULL for a stream, and if the program is given none */
    bool is_stream;  /* input_read_piece() gives it, when the program asks */
    bool is_private; /* not every user may read it */
};

/* The same for every job of the command. Fails if --stdin cannot be read. */
struct input input_open(const struct options *options);

struct input_piece {
    GByteArray *bytes;
    bool is_last;
    bool is_cut;      /* it is short because the writer paused, so another run may get more */
    int64_t heard_us; /* when the latest bytes came */
};

/*
 * Adds what has arrived to a piece of the stream, and returns whether the piece is finished. It
 * waits only for moments. A piece is as long as a full pipe, whatever the writer's pace, so that
 * the program's reads and its count repeat. From a terminal, it is a line.
 */
bool input_read_piece(struct input_piece *piece);
