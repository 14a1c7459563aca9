/*
 * The files that a job's program can see. A path leads the program to what it leads to here, links
 * included; the working folder here is PLAN_WORKING_DIRECTORY there.
 */
#pragma once

#include <glib.h>
#include <sys/stat.h>

#include "abi/plan_file.h"

/* What the job may ask for in a folder. */
enum reach {
    REACH_NONE,
    REACH_PUBLIC, /* what every user of this machine can read */
    REACH_ALL
};

struct job_file {
    char *path;       /* in the job: absolute, through no link */
    char *host_path;  /* likewise here; NULL if it has none */
    char *typed_path; /* by which the command line names it, if that is relative */
    const char *name;
    struct job_file *parent; /* the root is its own */
    GPtrArray *children;     /* of struct job_file; NULL unless it is a folder */
    GBytes *bytes;           /* of a file, or a link's target; NULL until they are loaded */
    uint32_t number;         /* its place in the list */
    uint32_t mode;
    uint64_t size_bytes;
    int64_t modified_ns;
    enum reach reach;
    bool is_whole;         /* a folder with all that `host_path` has */
    bool is_mount;         /* the working folder at its path here: see PLAN_FILE_MOUNT */
    bool is_code;          /* a program or library that the job starts with */
    bool is_hidden;        /* see PLAN_FILE_HIDDEN */
    bool is_private;       /* not every user may read it here */
    bool has_fifo;         /* a folder whose FIFO is left out, so the program may miss it */
    uint32_t uses;         /* PLAN_USE_*, once the job has run */
    uint32_t entry_offset; /* of its struct plan_file in the latest plan; 0 if it has none */
};

struct job_files {
    GPtrArray *list; /* of struct job_file; the first is the root */
    GHashTable *by_path;
    char *here;             /* the working folder; NULL if it is gone */
    bool is_in_checkout;    /* `here` is a folder of the user's, not one such as / or /usr */
    bool follows_links;     /* a folder that is added brings what its links lead to */
    bool is_on_demand;      /* the job asks for what it reads, so nothing else need be added */
    bool has_all;           /* it may ask for whatever the user can read */
    struct job_file *above; /* with that: where ".." leads from the working folder */
    bool has_private;       /* the bytes of a private file have been loaded */
    uint64_t total_bytes;
    uint32_t named_count; /* the first so many were there before the job could ask for any */
};

/* With the folders that every job has. */
struct job_files *job_files_new(void);

/*
 * Adds the way to `path`, and what is at its end, but not that one's bytes or children. Returns
 * NULL, with errno set, if nothing is there. Fails if its place in the job is taken.
 */
struct job_file *job_files_find(struct job_files *files, const char *path);

/* The same, with a file's bytes or all that a folder holds. Fails if it cannot, or past a limit. */
struct job_file *job_files_add(struct job_files *files, const char *path);

/* Adds a file of this machine at another path, which is absolute. */
struct job_file *job_files_add_as(struct job_files *files, const char *path, const char *host_path);

/* Gives a folder its children, without their contents. Returns false if it cannot be read. */
bool job_files_list(struct job_files *files, struct job_file *folder);

/* Gives a folder those children of another folder here whose names it has free. */
void job_files_overlay(struct job_files *files, struct job_file *folder, const char *host_path,
                       bool are_hidden);

/* Reads a file's bytes. Jobs share them, so the plan holds one copy. */
bool job_files_load(struct job_files *files, struct job_file *file, GError **error);

/* The path that a word of the command line may name: the word, or what follows a "=" in it. */
const char *job_files_path_in_word(const char *word);

/* Reads a file or pipe, or fails as soon as it is known to be too large. */
GBytes *job_files_read_input(const char *path);

/* The folders of the system, as a NULL-ended list. */
extern const char *const job_files_system_folders[];

/* Whether an absolute path is that folder or lies in it. */
bool path_is_within(const char *path, const char *folder);
bool path_is_of_system(const char *path);

/* Whether it lies in /dev, /proc or /sys, which the kernel makes up itself. */
bool path_is_of_kernel(const char *path);
