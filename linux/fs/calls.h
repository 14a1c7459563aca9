/* The system calls on files: their rows in the table of calls. */
#pragma once

#include "linux/task/task.h"

/* clang-format off */
#define FOR_EACH_FILE_CALL(CALL)                                                                   \
    CALL(0, read, BLOCKS) CALL(1, write, BLOCKS) CALL(2, open, RESTARTS) CALL(3, close, 0)         \
    CALL(4, stat, 0) CALL(5, fstat, 0) CALL(6, lstat, 0) CALL(7, poll, 0) CALL(8, lseek, 0)        \
    CALL(16, ioctl, 0) CALL(17, pread64, BLOCKS) CALL(18, pwrite64, BLOCKS)                        \
    CALL(19, readv, BLOCKS) CALL(20, writev, BLOCKS) CALL(21, access, 0) CALL(22, pipe, 0)         \
    CALL(23, select, 0) CALL(32, dup, 0) CALL(33, dup2, 0) CALL(40, sendfile, BLOCKS | HOLDS(1))   \
    CALL(41, socket, 0) CALL(42, connect, BLOCKS) CALL(43, accept, BLOCKS)                         \
    CALL(44, sendto, BLOCKS) CALL(45, recvfrom, BLOCKS) CALL(46, sendmsg, BLOCKS)                  \
    CALL(47, recvmsg, BLOCKS) CALL(48, shutdown, 0) CALL(49, bind, 0) CALL(50, listen, 0)          \
    CALL(51, getsockname, 0) CALL(52, getpeername, 0) CALL(53, socketpair, 0)                      \
    CALL(54, setsockopt, 0) CALL(55, getsockopt, 0) CALL(72, fcntl, BLOCKS)                        \
    CALL(73, flock, BLOCKS) CALL(74, fsync, 0) CALL(75, fdatasync, 0) CALL(76, truncate, 0)        \
    CALL(77, ftruncate, 0) CALL(79, getcwd, 0) CALL(80, chdir, 0) CALL(81, fchdir, 0)              \
    CALL(82, rename, 0) CALL(83, mkdir, 0) CALL(84, rmdir, 0) CALL(85, creat, RESTARTS)            \
    CALL(86, link, 0) CALL(87, unlink, 0) CALL(88, symlink, 0) CALL(89, readlink, 0)               \
    CALL(90, chmod, 0) CALL(91, fchmod, 0) CALL(92, chown, 0) CALL(93, fchown, 0)                  \
    CALL(94, lchown, 0) CALL(95, umask, 0) CALL(132, utime, 0) CALL(133, mknod, 0)                 \
    CALL(137, statfs, 0) CALL(138, fstatfs, 0) CALL(162, sync, 0) CALL(187, readahead, 0)          \
    CALL(188, setxattr, 0) CALL(189, lsetxattr, 0) CALL(190, fsetxattr, 0) CALL(191, getxattr, 0)  \
    CALL(192, lgetxattr, 0) CALL(193, fgetxattr, 0) CALL(194, listxattr, 0)                        \
    CALL(195, llistxattr, 0) CALL(196, flistxattr, 0) CALL(197, removexattr, 0)                    \
    CALL(198, lremovexattr, 0) CALL(199, fremovexattr, 0) CALL(213, epoll_create, 0)               \
    CALL(217, getdents64, 0) CALL(221, fadvise64, 0) CALL(232, epoll_wait, HOLDS(0))               \
    CALL(233, epoll_ctl, 0) CALL(235, utimes, 0) CALL(257, openat, RESTARTS) CALL(258, mkdirat, 0) \
    CALL(259, mknodat, 0) CALL(260, fchownat, 0) CALL(261, futimesat, 0) CALL(262, newfstatat, 0)  \
    CALL(263, unlinkat, 0) CALL(264, renameat, 0) CALL(265, linkat, 0) CALL(266, symlinkat, 0)     \
    CALL(267, readlinkat, 0) CALL(268, fchmodat, 0) CALL(269, faccessat, 0) CALL(270, pselect6, 0) \
    CALL(271, ppoll, 0) CALL(275, splice, BLOCKS | HOLDS(2)) CALL(277, sync_file_range, 0)         \
    CALL(280, utimensat, 0) CALL(281, epoll_pwait, HOLDS(0)) CALL(282, signalfd, 0)                \
    CALL(283, timerfd_create, 0) CALL(284, eventfd, 0) CALL(285, fallocate, 0)                     \
    CALL(286, timerfd_settime, 0) CALL(287, timerfd_gettime, 0) CALL(288, accept4, BLOCKS)         \
    CALL(289, signalfd4, 0) CALL(290, eventfd2, 0) CALL(291, epoll_create1, 0) CALL(292, dup3, 0)  \
    CALL(293, pipe2, 0) CALL(295, preadv, BLOCKS) CALL(296, pwritev, BLOCKS) CALL(306, syncfs, 0)  \
    CALL(316, renameat2, 0) CALL(319, memfd_create, 0) CALL(326, copy_file_range, 0)               \
    CALL(327, preadv2, BLOCKS) CALL(328, pwritev2, BLOCKS) CALL(332, statx, 0)                     \
    CALL(436, close_range, 0) CALL(439, faccessat2, 0) CALL(441, epoll_pwait2, HOLDS(0))           \
    CALL(452, fchmodat2, 0)
/* clang-format on */

FOR_EACH_FILE_CALL(DECLARE_CALL)

/* SERVICE_SYS_NOTE, by which a built-in program tells the host what it found. */
long call_note(struct task *task, const uint64_t *args);
