/* The list of the files that a job holds, for its result and for whoever makes an image of it. */
#pragma once

#include <jansson.h>

#include "host/plan/files.h"
#include "host/result/result.h"

/* Starts to hash the bytes on another thread, since a runtime's files are hundreds of megabytes. */
void inventory_prepare(GBytes *bytes);

/* Their SHA-256, in hexadecimal. */
const char *inventory_sha256(GBytes *bytes);

/* The result's `files`: each regular file whose bytes the job has, in order of name. */
struct input_file_list inventory_describe(const struct job_files *files);

/* Only the size and the hash. */
struct input_file *inventory_describe_bytes(GBytes *bytes);
