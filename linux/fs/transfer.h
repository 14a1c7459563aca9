/* One read or write: an open file on one side, and the program's memory or the kernel's on the
 * other. */
#pragma once

#include "linux/fs/node.h"

struct iovec {
    uint64_t iov_base, iov_len;
};

struct transfer {
    struct task *task;
    struct open_file *file;
    uint64_t *offset;
    bool writes, appends;
    unsigned flags; /* MSG_* */

    const struct iovec *iov;
    uint64_t iov_used_bytes; /* of the first */
    uint8_t *kernel_bytes;   /* in place of `iov` */
    uint64_t done_bytes, left_bytes;

    struct rights *rights; /* open files that go with the bytes */
    bool keeps_rights;     /* the caller sees to those that are left; otherwise they are closed */
    uint64_t cut_bytes;    /* of a message that did not fit */
    uint64_t timeout_ns;   /* an operation may set this to bound the wait for it */

    uint64_t address_vaddr; /* where a datagram is to go; 0 if the call does not say */
    uint32_t address_bytes;
    struct inet_name sender; /* of the datagram that was read */
};

/* Reads an array of struct iovec into room for UIO_MAXIOV, and makes it the transfer's. */
long transfer_import_iovec(struct transfer *transfer, struct iovec *room, uint64_t vaddr,
                           uint64_t count);

/* Moves past the next contiguous bytes, and shortens `size_bytes` to them. NULL at a fault. */
uint8_t *transfer_next(struct transfer *transfer, uint64_t *size_bytes);

/* These move at most `left_bytes`, and less only at a fault. Putting NULL puts zeros. */
uint64_t transfer_put(struct transfer *transfer, const void *from, uint64_t size_bytes);
uint64_t transfer_get(struct transfer *transfer, void *to, uint64_t size_bytes);

/* Moves past bytes without touching them. */
void transfer_skip(struct transfer *transfer, uint64_t size_bytes);

/* Does it, waiting if need be, and returns what the system call should. */
long transfer_perform(struct transfer *transfer);

/* -EAGAIN, or a wait for the file if it blocks. */
long transfer_wait(const struct transfer *transfer);
