/* Linux's numbers for x86-64, as its manual pages and the System V ABI give them. */
#pragma once

#include "lib/base.h"

/* clang-format off */
enum {
    EPERM = 1, ENOENT, ESRCH, EINTR, EIO, ENXIO, E2BIG, ENOEXEC, EBADF, ECHILD, EAGAIN, ENOMEM,
    EACCES, EFAULT, ENOTBLK, EBUSY, EEXIST, EXDEV, ENODEV, ENOTDIR, EISDIR, EINVAL, ENFILE, EMFILE,
    ENOTTY, ETXTBSY, EFBIG, ENOSPC, ESPIPE, EROFS, EMLINK, EPIPE, EDOM, ERANGE, EDEADLK,
    ENAMETOOLONG, ENOLCK, ENOSYS, ENOTEMPTY, ELOOP,
    ENODATA = 61, ETIME, EOVERFLOW = 75, ELIBBAD = 80,
    ENOTSOCK = 88, EDESTADDRREQ, EMSGSIZE, EPROTOTYPE, ENOPROTOOPT, EPROTONOSUPPORT,
    ESOCKTNOSUPPORT, EOPNOTSUPP, EPFNOSUPPORT, EAFNOSUPPORT, EADDRINUSE, EADDRNOTAVAIL, ENETDOWN,
    ENETUNREACH, ENETRESET, ECONNABORTED, ECONNRESET, ENOBUFS, EISCONN, ENOTCONN, ESHUTDOWN,
    ETOOMANYREFS, ETIMEDOUT, ECONNREFUSED, EINPROGRESS = 115,
};

enum {
    SIGHUP = 1, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGUSR1,
    SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGSTKFLT, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP,
    SIGTTIN, SIGTTOU, SIGURG, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR, SIGSYS,
    SIGRTMIN, NSIG = 64,
};

enum { SI_TKILL = -6, SI_TIMER = -2, SI_QUEUE, SI_USER, SI_KERNEL = 0x80 };
enum { CLD_EXITED = 1, CLD_KILLED, CLD_STOPPED = 5, CLD_CONTINUED };

enum {
    RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE, RLIMIT_RSS, RLIMIT_NPROC,
    RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS, RLIMIT_LOCKS, RLIMIT_SIGPENDING, RLIMIT_MSGQUEUE,
    RLIMIT_NICE, RLIMIT_RTPRIO, RLIMIT_RTTIME, RLIM_NLIMITS,
};

enum {
    CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID,
    CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME,
    CLOCK_TAI = 11,
};
/* clang-format on */

#define TIMER_ABSTIME  1
#define RED_ZONE_BYTES 128 /* below RSP, which a function may use. System V ABI, 3.2.2 */
#define RLIM_INFINITY  UINT64_MAX

/* In what wait() gives. */
#define STATUS_SIGNAL    BITS(6, 0) /* all ones for a stop */
#define STATUS_CODE      BITS(15, 8)
#define STATUS_CONTINUED 0xffff

#define SIG_DFL 0
#define SIG_IGN 1

#define SA_NOCLDSTOP 0x1
#define SA_NOCLDWAIT 0x2
#define SA_SIGINFO   0x4
#define SA_RESTORER  0x04000000
#define SA_ONSTACK   0x08000000
#define SA_RESTART   0x10000000
#define SA_NODEFER   0x40000000
#define SA_RESETHAND 0x80000000

#define SIGNAL_BIT(signal)  BIT((signal)-1)
#define SIGNALS_UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define SIGNALS_THAT_STOP   BITS(SIGTTOU - 1, SIGSTOP - 1)

/* A timeval has the same layout, with microseconds in its second field. */
struct kernel_timespec {
    int64_t tv_sec, tv_nsec;
};

/* As rt_sigaction() takes it, which is not the C library's layout. */
struct sigaction {
    uint64_t handler, flags, restorer, mask;
};

/* The start of a siginfo_t. The rest is zero. */
struct siginfo {
    int32_t signal, error, code, padding;
    union {
        struct {
            int32_t pid, uid;
        };
        struct {
            int32_t timer, overruns;
        };
        uint64_t vaddr;
    };
    uint64_t value; /* or a child's status */
    uint64_t user_ticks, system_ticks;
};

#define SI_MAX_SIZE 128

struct sigaltstack {
    uint64_t vaddr;
    uint32_t flags, padding;
    uint64_t size_bytes;
};

/* Who and when a program is, in every run. */
#define INIT_PID      1 /* the parent of the first process and of orphans, and their session */
#define FIRST_PID     1000
#define USER_ID       1000
#define NS_PER_US     1000
#define NS_PER_MS     1000000
#define NS_PER_SECOND 1000000000
#define USER_HZ       100
#define NS_PER_TICK   (NS_PER_SECOND / USER_HZ)
