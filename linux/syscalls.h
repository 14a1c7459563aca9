/*
 * The table of system calls: number, name, and the flags of linux/task/syscall.h. There is one list
 * each for files, memory and processes, in order of number. A call that has no row fails with
 * ENOSYS.
 */
#pragma once

#include "linux/task/syscall.h"

/* clang-format off */
#define FOR_EACH_FILE_CALL(CALL)                           \
    CALL(0, read, BLOCKS)                                  \
    CALL(1, write, BLOCKS)                                 \
    CALL(2, open, RESTARTS)                                \
    CALL(3, close, 0)                                      \
    CALL(4, stat, 0)                                       \
    CALL(5, fstat, 0)                                      \
    CALL(6, lstat, 0)                                      \
    CALL(7, poll, 0)                                       \
    CALL(8, lseek, 0)                                      \
    CALL(16, ioctl, 0)                                     \
    CALL(17, pread64, BLOCKS)                              \
    CALL(18, pwrite64, BLOCKS)                             \
    CALL(19, readv, BLOCKS)                                \
    CALL(20, writev, BLOCKS)                               \
    CALL(21, access, 0)                                    \
    CALL(22, pipe, 0)                                      \
    CALL(23, select, 0)                                    \
    CALL(32, dup, 0)                                       \
    CALL(33, dup2, 0)                                      \
    CALL(40, sendfile, BLOCKS | HOLDS(1))                  \
    CALL(41, socket, 0)                                    \
    CALL(42, connect, BLOCKS)                              \
    CALL(43, accept, BLOCKS)                               \
    CALL(44, sendto, BLOCKS)                               \
    CALL(45, recvfrom, BLOCKS)                             \
    CALL(46, sendmsg, BLOCKS)                              \
    CALL(47, recvmsg, BLOCKS)                              \
    CALL(48, shutdown, 0)                                  \
    CALL(49, bind, 0)                                      \
    CALL(50, listen, 0)                                    \
    CALL(51, getsockname, 0)                               \
    CALL(52, getpeername, 0)                               \
    CALL(53, socketpair, 0)                                \
    CALL(54, setsockopt, 0)                                \
    CALL(55, getsockopt, 0)                                \
    CALL(72, fcntl, BLOCKS)                                \
    CALL(73, flock, BLOCKS)                                \
    CALL(74, fsync, 0)                                     \
    CALL(75, fsync, 0) /* fdatasync */                     \
    CALL(76, truncate, 0)                                  \
    CALL(77, ftruncate, 0)                                 \
    CALL(78, getdents, 0)                                  \
    CALL(79, getcwd, 0)                                    \
    CALL(80, chdir, 0)                                     \
    CALL(81, fchdir, 0)                                    \
    CALL(82, rename, 0)                                    \
    CALL(83, mkdir, 0)                                     \
    CALL(84, rmdir, 0)                                     \
    CALL(85, creat, RESTARTS)                              \
    CALL(86, link, 0)                                      \
    CALL(87, unlink, 0)                                    \
    CALL(88, symlink, 0)                                   \
    CALL(89, readlink, 0)                                  \
    CALL(90, chmod, 0)                                     \
    CALL(91, fchmod, 0)                                    \
    CALL(92, chown, 0)                                     \
    CALL(93, fchown, 0)                                    \
    CALL(94, lchown, 0)                                    \
    CALL(95, umask, 0)                                     \
    CALL(132, utime, 0)                                    \
    CALL(133, mknod, 0)                                    \
    CALL(137, statfs, 0)                                   \
    CALL(138, fstatfs, 0)                                  \
    CALL(162, sync, 0)                                     \
    CALL(187, readahead, 0)                                \
    CALL(188, setxattr, 0)                                 \
    CALL(189, lsetxattr, 0)                                \
    CALL(190, fsetxattr, 0)                                \
    CALL(191, getxattr, 0)                                 \
    CALL(192, lgetxattr, 0)                                \
    CALL(193, fgetxattr, 0)                                \
    CALL(194, listxattr, 0)                                \
    CALL(195, llistxattr, 0)                               \
    CALL(196, flistxattr, 0)                               \
    CALL(197, removexattr, 0)                              \
    CALL(198, lremovexattr, 0)                             \
    CALL(199, fremovexattr, 0)                             \
    CALL(213, epoll_create, 0)                             \
    CALL(217, getdents64, 0)                               \
    CALL(221, fadvise64, 0)                                \
    CALL(232, epoll_wait, HOLDS(0))                        \
    CALL(233, epoll_ctl, 0)                                \
    CALL(235, utimes, 0)                                   \
    CALL(257, openat, RESTARTS)                            \
    CALL(258, mkdirat, 0)                                  \
    CALL(259, mknodat, 0)                                  \
    CALL(260, fchownat, 0)                                 \
    CALL(261, futimesat, 0)                                \
    CALL(262, newfstatat, 0)                               \
    CALL(263, unlinkat, 0)                                 \
    CALL(264, renameat, 0)                                 \
    CALL(265, linkat, 0)                                   \
    CALL(266, symlinkat, 0)                                \
    CALL(267, readlinkat, 0)                               \
    CALL(268, fchmodat, 0)                                 \
    CALL(269, faccessat, 0)                                \
    CALL(270, pselect6, 0)                                 \
    CALL(271, ppoll, 0)                                    \
    CALL(275, splice, BLOCKS | HOLDS(2))                   \
    CALL(277, sync_file_range, 0)                          \
    CALL(280, utimensat, 0)                                \
    CALL(281, epoll_pwait, HOLDS(0))                       \
    CALL(282, signalfd, 0)                                 \
    CALL(283, timerfd_create, 0)                           \
    CALL(284, eventfd, 0)                                  \
    CALL(285, fallocate, 0)                                \
    CALL(286, timerfd_settime, 0)                          \
    CALL(287, timerfd_gettime, 0)                          \
    CALL(288, accept4, BLOCKS)                             \
    CALL(289, signalfd4, 0)                                \
    CALL(290, eventfd2, 0)                                 \
    CALL(291, epoll_create1, 0)                            \
    CALL(292, dup3, 0)                                     \
    CALL(293, pipe2, 0)                                    \
    CALL(295, preadv, BLOCKS)                              \
    CALL(296, pwritev, BLOCKS)                             \
    CALL(299, recvmmsg, BLOCKS)                            \
    CALL(306, syncfs, 0)                                   \
    CALL(307, sendmmsg, BLOCKS)                            \
    CALL(316, renameat2, 0)                                \
    CALL(319, memfd_create, 0)                             \
    CALL(326, copy_file_range, 0)                          \
    CALL(327, preadv2, BLOCKS)                             \
    CALL(328, pwritev2, BLOCKS)                            \
    CALL(332, statx, 0)                                    \
    CALL(436, close_range, 0)                              \
    CALL(439, faccessat2, 0)                               \
    CALL(441, epoll_pwait2, HOLDS(0))                      \
    CALL(452, fchmodat2, 0)

#define FOR_EACH_MEMORY_CALL(CALL)                         \
    CALL(9, mmap, 0)                                       \
    CALL(10, mprotect, 0)                                  \
    CALL(11, munmap, 0)                                    \
    CALL(12, brk, 0)                                       \
    CALL(25, mremap, 0)                                    \
    CALL(26, msync, 0)                                     \
    CALL(27, mincore, 0)                                   \
    CALL(28, madvise, 0)                                   \
    CALL(29, shmget, 0)                                    \
    CALL(30, shmat, 0)                                     \
    CALL(31, shmctl, 0)                                    \
    CALL(67, shmdt, 0)                                     \
    CALL(149, mlock, 0)                                    \
    CALL(150, munlock, 0)                                  \
    CALL(151, mlockall, 0)                                 \
    CALL(152, munlockall, 0)                               \
    CALL(330, pkey_alloc, 0)

#define FOR_EACH_PROCESS_CALL(CALL)                        \
    CALL(13, rt_sigaction, 0)                              \
    CALL(14, rt_sigprocmask, 0)                            \
    CALL(15, rt_sigreturn, 0)                              \
    CALL(24, sched_yield, 0)                               \
    CALL(34, pause, 0)                                     \
    CALL(35, nanosleep, 0)                                 \
    CALL(36, getitimer, 0)                                 \
    CALL(37, alarm, 0)                                     \
    CALL(38, setitimer, 0)                                 \
    CALL(39, getpid, 0)                                    \
    CALL(56, clone, 0)                                     \
    CALL(57, fork, 0)                                      \
    CALL(58, vfork, 0)                                     \
    CALL(59, execve, 0)                                    \
    CALL(60, exit, 0)                                      \
    CALL(61, wait4, RESTARTS)                              \
    CALL(62, kill, 0)                                      \
    CALL(63, uname, 0)                                     \
    CALL(96, gettimeofday, 0)                              \
    CALL(97, getrlimit, 0)                                 \
    CALL(98, getrusage, 0)                                 \
    CALL(99, sysinfo, 0)                                   \
    CALL(100, times, 0)                                    \
    CALL(101, ptrace, 0)                                   \
    CALL(102, getuid, 0)                                   \
    CALL(104, getuid, 0) /* getgid */                      \
    CALL(105, setuid, 0)                                   \
    CALL(106, setuid, 0) /* setgid */                      \
    CALL(107, getuid, 0) /* geteuid */                     \
    CALL(108, getuid, 0) /* getegid */                     \
    CALL(109, setpgid, 0)                                  \
    CALL(110, getppid, 0)                                  \
    CALL(111, getpgrp, 0)                                  \
    CALL(112, setsid, 0)                                   \
    CALL(113, setreuid, 0)                                 \
    CALL(114, setreuid, 0) /* setregid */                  \
    CALL(115, getgroups, 0)                                \
    CALL(116, setgroups, 0)                                \
    CALL(117, setresuid, 0)                                \
    CALL(118, getresuid, 0)                                \
    CALL(119, setresuid, 0) /* setresgid */                \
    CALL(120, getresuid, 0) /* getresgid */                \
    CALL(121, getpgid, 0)                                  \
    CALL(124, getsid, 0)                                   \
    CALL(125, capget, 0)                                   \
    CALL(127, rt_sigpending, 0)                            \
    CALL(128, rt_sigtimedwait, 0)                          \
    CALL(129, rt_sigqueueinfo, 0)                          \
    CALL(130, rt_sigsuspend, 0)                            \
    CALL(131, sigaltstack, 0)                              \
    CALL(140, getpriority, 0)                              \
    CALL(141, setpriority, 0)                              \
    CALL(142, sched_setparam, 0)                           \
    CALL(143, sched_getparam, 0)                           \
    CALL(144, sched_setscheduler, 0)                       \
    CALL(145, sched_getscheduler, 0)                       \
    CALL(146, sched_get_priority_max, 0)                   \
    CALL(147, sched_get_priority_min, 0)                   \
    CALL(148, sched_rr_get_interval, 0)                    \
    CALL(157, prctl, 0)                                    \
    CALL(158, arch_prctl, 0)                               \
    CALL(160, setrlimit, 0)                                \
    CALL(186, gettid, 0)                                   \
    CALL(200, tkill, 0)                                    \
    CALL(201, time, 0)                                     \
    CALL(202, futex, RESTARTS)                             \
    CALL(203, sched_setaffinity, 0)                        \
    CALL(204, sched_getaffinity, 0)                        \
    CALL(218, set_tid_address, 0)                          \
    CALL(222, timer_create, 0)                             \
    CALL(223, timer_settime, 0)                            \
    CALL(224, timer_gettime, 0)                            \
    CALL(225, timer_getoverrun, 0)                         \
    CALL(226, timer_delete, 0)                             \
    CALL(227, clock_settime, 0)                            \
    CALL(228, clock_gettime, 0)                            \
    CALL(229, clock_getres, 0)                             \
    CALL(230, clock_nanosleep, 0)                          \
    CALL(231, exit_group, 0)                               \
    CALL(234, tgkill, 0)                                   \
    CALL(247, waitid, RESTARTS)                            \
    CALL(273, set_robust_list, 0)                          \
    CALL(274, get_robust_list, 0)                          \
    CALL(297, rt_tgsigqueueinfo, 0)                        \
    CALL(298, perf_event_open, 0)                          \
    CALL(302, prlimit64, 0)                                \
    CALL(309, getcpu, 0)                                   \
    CALL(318, getrandom, 0)                                \
    CALL(322, execveat, 0)                                 \
    CALL(324, membarrier, 0)                               \
    CALL(334, rseq, 0)                                     \
    CALL(435, clone3, 0)
/* clang-format on */

#define DECLARE_CALL(number, name, flags) SYSCALL_ENTRY(call_##name);

/* NOLINTBEGIN(readability-redundant-declaration): some calls have two rows */
FOR_EACH_FILE_CALL(DECLARE_CALL)
FOR_EACH_MEMORY_CALL(DECLARE_CALL)
FOR_EACH_PROCESS_CALL(DECLARE_CALL)
/* NOLINTEND(readability-redundant-declaration) */

/* Ringside's own: ringside_map() of ringside.h, and the notes of a built-in program. */
SYSCALL_ENTRY(call_ringside_map);
SYSCALL_ENTRY(call_note);
