/* The standard input that a job starts with: a regular file, or a pipe that the host fills. */
#pragma once

#include "linux/fs/node.h"

/* With one reference. NULL when out of memory. */
struct node *input_create(struct system *system);

/* Call it when the program takes bytes of a regular file, which may be its standard input. */
void input_note_read(struct system *system, const struct node *node);
