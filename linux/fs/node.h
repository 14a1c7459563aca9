/* Nodes, which are files of every kind; their names; and open files. */
#pragma once

#include "abi/plan_file.h"
#include "linux/fs/abi.h"
#include "linux/fs/channel.h"
#include "linux/fs/fs.h"
#include "linux/fs/output.h"

#define FILE_MAX_BYTES (64 * GIB)
#define MISSES_MAX     64

struct open_file;
struct transfer;

/* What one kind of node does. Any function may be NULL. */
struct operations {
    const char *name; /* in /proc/self/fd, for one with no path */
    long (*open)(struct task *task, struct open_file *file);

    /* These return 0 or an error, whatever they have moved. -EAGAIN makes the caller wait. */
    long (*read)(struct transfer *transfer);
    long (*write)(struct transfer *transfer);
    const char *read_waits_for, *write_waits_for; /* complete "waits for" */

    unsigned (*poll)(struct task *task, const struct open_file *file); /* NULL: always ready */
    long (*ioctl)(struct task *task, struct open_file *file, uint32_t request, uint64_t argument);
    long (*map)(struct task *task, const struct open_file *file, struct node **to_map);
    void (*close)(struct system *system, struct open_file *file);
    void (*destroy)(struct system *system, struct node *node);
    bool seeks;
    bool sends_sigio; /* to its file's owner, if the file has O_ASYNC */
};

/* The bytes of a regular file: chunks of its own, over what the plan gave it, over zeros. */
struct contents {
    const uint8_t *given;
    uint64_t given_bytes;
    uint8_t **chunks;
    uint8_t *whole; /* a copy for node_whole() */
    uint32_t chunk_count;
    uint8_t seals;
    bool may_seal, is_written, is_renamed;
    bool is_shared; /* its chunks may be mapped */
    struct node_mappings mappings;
};

/* A directory's names are its origin's, then the synthetic ones, then those in its slots. */
struct dir {
    union slot *slots;
    uint32_t slot_count, slot_capacity, free_slot; /* the last is an index plus 1 */
    bool has_changed;                              /* an original name was removed or replaced */
};

struct pipe {
    struct channel channel;
    uint32_t readers, writers;
    uint32_t reader_opens, writer_opens; /* ever */
};

enum {
    TIME_ACCESS,
    TIME_MODIFY,
    TIME_CHANGE,
    TIME_COUNT
};

struct node {
    const struct operations *operations;
    uint32_t references; /* from its names, open files and mappings */
    uint32_t nlink;
    uint32_t mode;
    bool is_polled;   /* so a change wakes the system's pollers */
    bool is_linkable; /* though it has no name */
    bool has_fetched; /* its origin's data */
    uint64_t inode;
    uint64_t size_bytes;
    int64_t times_ns[TIME_COUNT];
    struct entry *names; /* by `next_name` */
    const struct plan_file *origin;
    const struct synthetic *synthetic;
    int subject, number; /* if synthetic: the task that it tells of, and the number in its name */
    char *label;         /* for one with no name: a memfd's */
    struct wait_queue waiters;
    struct watch *watches; /* epoll's */
    struct lock *locks;
    union {
        struct contents contents;
        struct dir dir;
        struct pipe pipe;
        const char *target; /* of a symlink: `size_bytes`, with no NUL */
        enum stream stream;
    };
    void *state; /* of the kinds that keep theirs to themselves */
    uint32_t state_bytes;
    void (*before_destroy)(struct system *system, struct node *node); /* for a file with `state` */
};

struct entry {
    struct entry *next_in_bucket, *next_name;
    struct node *dir;
    struct node *node; /* NULL: an original name that was removed */
    uint64_t key;
    uint32_t slot; /* plus 1; 0 for an original name */
    uint8_t length;
    char name[];
};

struct open_file {
    struct node *node;
    uint64_t offset;
    uint32_t flags;
    uint32_t references;
    struct open_file *next; /* while it is being opened or closed */
    struct task *opener;    /* that waits for a FIFO's other end */
    int owner;              /* who gets SIGIO: a process, or the negative of a group */
    uint32_t opens_seen;    /* of that end */
    struct text text;       /* of a synthetic file, as it was when reading began */
};

struct miss {
    uint64_t key;
    char *path;
    const struct plan_file *listed; /* a directory that may have more on the host, or NULL */
};

struct tree {
    struct node *root, *input;
    struct node *home;       /* PLAN_WORKING_DIRECTORY */
    struct node *above_home; /* where ".." leads from there; NULL: to /home */
    struct entry **buckets;
    uint64_t bucket_count, entry_count;
    uint64_t next_inode;
    struct open_file *opening, *closing;
    bool is_closing, has_written;
    struct socket *unix_sockets; /* that have names */
    struct tty *terminals;
    struct ports *ports; /* of TCP and UDP; NULL until one is taken */
    struct output output, notes;
    struct perf_map_piece *perf_maps, *last_perf_map;
    uint64_t perf_map_bytes;
    uint64_t waited_ticks;
    uint64_t input_read_bytes; /* of a regular file, none or all */
    size_t miss_count;
    struct miss misses[MISSES_MAX];
};

struct fs_struct {
    uint32_t references;
    unsigned umask;
    struct node *cwd;
};

extern const struct operations file_operations, dir_operations, symlink_operations, pipe_operations,
    stream_operations, socket_name_operations;

static inline bool node_is(const struct node *node, unsigned type)
{
    return (node->mode & S_IFMT) == type;
}

static inline bool node_permits(const struct node *node, unsigned access)
{
    return (node->mode >> 6 & access) == access;
}

/* Whether it keeps bytes of its own, as the files in /proc do not. */
static inline bool node_has_contents(const struct node *node)
{
    return node->operations == &file_operations;
}

/* With one reference and no name. NULL when out of memory. */
struct node *node_create(struct system *system, const struct operations *operations, unsigned mode);

/* The same, with a zeroed `state` of `state_bytes`, which goes when it does. */
struct node *node_create_with(struct system *system, const struct operations *operations,
                              unsigned mode, uint32_t state_bytes);

/* CLOCK_REALTIME, by which files are dated. */
int64_t node_now_ns(struct system *system);

/* Dates a change of its contents. */
void node_touch(struct system *system, struct node *node);

/* Tells all who wait for it that these poll events may now hold. */
void node_wake(struct system *system, struct node *node, unsigned events);

/* Appends the entry's absolute path. */
void entry_path(const struct entry *entry, struct text *text);

/* Makes sure that the plan has its data. Returns false if the host did not give it. */
bool node_fetch(struct system *system, struct node *node);

/* Waits for the host's answer, which is in the plan. The wait is no part of the run's time. */
void node_ask_host(struct system *system, enum plan_ask ask, uint32_t number);

/* contents.c */

/* Makes the plan's bytes the node's. */
void contents_give(const struct system *system, struct node *node, struct plan_span data);

void contents_copy_out(const struct node *node, uint8_t *to, uint64_t offset, uint64_t size_bytes);

/* As truncate() does, with its limits and seals. */
long contents_resize(struct task *task, struct node *node, uint64_t size_bytes);

/* locks.c */

/* fcntl()'s commands for locks. `vaddr` is that of a struct flock. */
long lock_control(struct task *task, uint32_t fd, struct open_file *file, uint32_t command,
                  uint64_t vaddr);

/* `owner` is an open file or a table of descriptors. */
void lock_release(struct system *system, struct node *node, const void *owner);

/* epoll.c */

void epoll_notify(struct system *system, struct node *node, unsigned events);
void epoll_forget(struct system *system, const struct open_file *file);

/* pipe.c */

/* Whether the other end of a FIFO has been opened. */
bool pipe_has_partner(const struct open_file *file);

/* Drops bytes of the first message, which splice() has taken. */
void pipe_consume(struct system *system, struct node *node, uint64_t size_bytes);

/* F_SETPIPE_SZ. */
long pipe_resize(struct system *system, struct node *node, uint32_t size_bytes);

/* open.c */

/* The FIFO whose other end the task has been waiting for, or NULL. */
struct open_file *open_take_unfinished(struct task *task);
