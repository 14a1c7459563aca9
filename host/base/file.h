/* Reading whole files, and writing them so that a failure never leaves half of one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* The file's bytes, followed by an uncounted NUL; or NULL with `error` set. */
GBytes *file_load(const char *path, GError **error);

/* The same, but it fails. "-" is standard input. */
GBytes *file_read(const char *path);

/* A descriptor, which child processes inherit, of anonymous memory with `contents` at `offset`. */
int file_in_memory(GBytes *contents, off_t offset);

struct file_writer {
    FILE *stream; /* always open, so that only file_commit() has a failure to report */
    char *path;
    char *temporary_path; /* NULL when the target is written directly */
    int error;            /* the first errno, or 0 */
};

/* Whether an output's path, which may be NULL, means standard output. */
bool file_is_stdout(const char *path);

/* Whether it means a stream, a device or a pipe, which cannot be replaced as a file is. */
bool file_is_written_directly(const char *path);

#define FILE_MODE_PUBLIC  0666 /* less the umask, as always */
#define FILE_MODE_PRIVATE 0600

/*
 * The widest mode for an output that holds bytes of this input, so that nobody gains access to
 * them. For an output of several inputs, AND their modes.
 */
mode_t file_mode_for_copy(const struct stat *input);

/*
 * Starts a file that replaces `path` on file_commit(). It is no more open than `mode`, nor than the
 * file that it replaces. "-" is standard output; a device or pipe is written directly.
 */
struct file_writer file_begin_with_mode(const char *path, mode_t mode);

/* The same, with FILE_MODE_PUBLIC. */
struct file_writer file_begin(const char *path);

/* Writes bytes through to the file, and keeps the cause if that fails. */
void file_write(struct file_writer *writer, const void *bytes, size_t size_bytes);

/*
 * Returns 0, or the exit status that the failure calls for. It has then said why, unless a pipe's
 * reader left, which is no error of ours.
 */
int file_commit(struct file_writer *writer);

/* Notes that the user named this file as an input. */
void file_claim_input(const char *path);

/* Fails now, before a long run, if `path` is an input or another output, or cannot be written. */
void file_claim_output(const char *path);

/* Whether either of those was called for this file, under any of its names. */
bool file_is_claimed(const char *path);
