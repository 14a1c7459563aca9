/* Linux's numbers for files, as its manual pages give them for x86-64. */
#pragma once

#include "linux/fs/fs.h"

#define O_ACCMODE   03
#define O_RDONLY    00
#define O_WRONLY    01
#define O_RDWR      02
#define O_CREAT     0100
#define O_EXCL      0200
#define O_NOCTTY    0400
#define O_TRUNC     01000
#define O_APPEND    02000
#define O_NONBLOCK  04000
#define O_DSYNC     010000
#define O_ASYNC     020000
#define O_DIRECT    040000
#define O_LARGEFILE 0100000
#define O_DIRECTORY 0200000
#define O_NOFOLLOW  0400000
#define O_NOATIME   01000000
#define O_CLOEXEC   02000000
#define O_SYNC      04000000
#define O_PATH      010000000
#define O_TMPFILE   020000000 /* always with O_DIRECTORY */

#define S_IFMT    0170000
#define S_IFIFO   0010000
#define S_IFCHR   0020000
#define S_IFBLK   0060000
#define S_IFDIR   0040000
#define S_IFREG   0100000
#define S_IFLNK   0120000
#define S_IFSOCK  0140000
#define S_ISUID   04000
#define S_ISGID   02000
#define S_IXGRP   00010
#define S_IALLUGO 07777

/* As access() takes them. The program's user owns every file. */
#define MAY_EXEC  1
#define MAY_WRITE 2
#define MAY_READ  4

#define POLLIN     0x1
#define POLLPRI    0x2
#define POLLOUT    0x4
#define POLLERR    0x8
#define POLLHUP    0x10
#define POLLNVAL   0x20
#define POLLRDNORM 0x40
#define POLLWRNORM 0x100
#define POLLWRBAND 0x200
#define POLLRDHUP  0x2000

#define POLL_READABLE (POLLIN | POLLRDNORM)
#define POLL_WRITABLE (POLLOUT | POLLWRNORM)
#define POLL_ALWAYS   (POLLERR | POLLHUP) /* reported whether or not they are asked for */
#define POLL_ALL      0xffff

/* clang-format off */
enum {
    F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_SETOWN, F_GETOWN,
    F_OFD_GETLK = 36, F_OFD_SETLK, F_OFD_SETLKW,
    F_LINUX_SPECIFIC_BASE = 1024,
    F_DUPFD_CLOEXEC = 1030, F_SETPIPE_SZ, F_GETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS,
    F_SET_FILE_RW_HINT = 1038,
};
/* clang-format on */

#define FIONREAD 0x541b

#define MSG_OOB          0x1
#define MSG_PEEK         0x2
#define MSG_CTRUNC       0x8
#define MSG_TRUNC        0x20
#define MSG_DONTWAIT     0x40
#define MSG_WAITALL      0x100
#define MSG_ERRQUEUE     0x2000
#define MSG_NOSIGNAL     0x4000
#define MSG_MORE         0x8000
#define MSG_WAITFORONE   0x10000
#define MSG_FASTOPEN     0x20000000
#define MSG_CMSG_CLOEXEC 0x40000000

#define F_SEAL_SEAL         0x1
#define F_SEAL_SHRINK       0x2
#define F_SEAL_GROW         0x4
#define F_SEAL_WRITE        0x8
#define F_SEAL_FUTURE_WRITE 0x10

enum {
    SEEK_SET,
    SEEK_CUR,
    SEEK_END,
    SEEK_DATA,
    SEEK_HOLE
};

#define NAME_MAX     255
#define UIO_MAXIOV   1024
#define MAX_RW_COUNT 0x7ffff000
