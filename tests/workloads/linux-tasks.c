/*
 * Prints what calls on memory, signals, threads, processes and time give. Linux is the reference,
 * so nothing that it prints depends on addresses, IDs, speed, privileges or the order of threads.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE       4096L
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS  (MAP_PRIVATE | MAP_ANONYMOUS)
#define MS         1000000L

#define SHOW(value) show(#value, (long)(value))

/* In a child, whose status is shown. */
#define APART(statements)                                                                          \
    do {                                                                                           \
        int status_ = -1;                                                                          \
        if (!fork()) {                                                                             \
            statements;                                                                            \
            _exit(0);                                                                              \
        }                                                                                          \
        wait(&status_);                                                                            \
        show(#statements, status_ & ~0x80);                                                        \
    } while (0)

static void show(const char *what, long value)
{
    printf("%s: %ld %s\n", what, value, value == -1 ? strerrorname_np(errno) : "");
}

static long failure(const void *mapped)
{
    return mapped == MAP_FAILED ? -1 : 0;
}

static int make_file(const char *name, const char *text, long size_bytes, int mode)
{
    int file = open(name, O_CREAT | O_TRUNC | O_RDWR, mode);

    if (write(file, text, strlen(text)) < 0 || (size_bytes && ftruncate(file, size_bytes)))
        abort();
    return file;
}

static void memory(void)
{
    char *pages = mmap(NULL, 4 * PAGE, READ_WRITE, ANONYMOUS, -1, 0);
    char *shared = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int file = make_file("mapped", "abc", 3 * PAGE, 0600), reader = open("mapped", O_RDONLY);
    char *own = mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, file, 0), byte = 0;
    char *seen = mmap(NULL, 5 * PAGE, READ_WRITE, MAP_SHARED, file, 0);
    char *fixed = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, reader, 0);

    pages[0] = pages[PAGE] = shared[0] = own[0] = 1;
    SHOW(madvise(pages, PAGE, MADV_DONTNEED) + madvise(shared, PAGE, MADV_DONTNEED) +
         madvise(own, PAGE, MADV_DONTNEED));
    SHOW(pages[0] * 1000000 + pages[PAGE] * 10000 + shared[0] * 1000 + own[0]);
    SHOW(madvise(pages, PAGE, 77));
    SHOW(madvise(shared, PAGE, MADV_FREE));
    seen[2 * PAGE] = 'x';
    SHOW(pread(file, &byte, 1, 2 * PAGE) + byte);
    SHOW(pwrite(file, "y", 1, 1) + seen[1] + fixed[1]);
    own = mremap(own, PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    SHOW(own[2 * PAGE]);
    APART(seen[4 * PAGE] = 1);
    APART(mprotect(seen + 4 * PAGE, PAGE, PROT_READ); seen[4 * PAGE] = 1);
    SHOW(mprotect(fixed, PAGE, READ_WRITE));
    SHOW(failure(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, reader, 0)));
    SHOW(failure(mmap(NULL, PAGE, READ_WRITE, MAP_ANONYMOUS, -1, 0)));
    SHOW(failure(mmap(pages, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)));
    SHOW(failure(mremap(pages, PAGE, 2 * PAGE, 0)));
    SHOW(
        *(char *)mremap(pages + PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages + 3 * PAGE));
    SHOW(mprotect(pages, 4 * PAGE, PROT_READ));
    SHOW(msync(pages + PAGE, PAGE, MS_SYNC));
    SHOW(madvise(pages + PAGE, PAGE, MADV_NORMAL));
    SHOW(mlock(pages + PAGE, 1));
    SHOW(madvise(pages + 3 * PAGE, PAGE, MADV_WIPEONFORK));
    APART(shared[0] = 9; own[0] = 9; _exit(pages[3 * PAGE]));
    SHOW(shared[0] * 1000 + own[0]);

    SHOW(ftruncate(file, 1L << 32));
    seen = mmap(NULL, 1L << 32, PROT_READ, MAP_SHARED, reader, 0);
    SHOW(seen[1] + seen[1L << 31]);
    SHOW(munmap(seen, 1L << 32) + unlink("mapped"));

    char *vast = mmap(NULL, 1L << 40, READ_WRITE, ANONYMOUS | MAP_NORESERVE, -1, 0);

    for (long at = 0; at < 1L << 40; at += 1L << 35)
        vast[at] = 1;
    SHOW(pread(file, vast + 12345678901, 1, 0) + vast[12345678901] + vast[1L << 39] +
         vast[1L << 30]);
    SHOW(munmap(vast, 1L << 40));
}

static sigjmp_buf escape;
static siginfo_t caught;
static volatile int catches;
static char other_stack[65536];

static void note(int signal, siginfo_t *info, void *context)
{
    char here;

    (void)signal;
    (void)context;
    caught = *info;
    caught.si_errno = (size_t)(&here - other_stack) < sizeof(other_stack);
    catches++;
}

static void flee(int signal, siginfo_t *info, void *context)
{
    note(signal, info, context);
    siglongjmp(escape, 1);
}

/* Skips UD2, and changes a general and a vector register. */
static void mend(int signal, siginfo_t *info, void *context)
{
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

    note(signal, info, context);
    machine->gregs[REG_RIP] += 2;
    machine->gregs[REG_RAX] += 5;
    machine->fpregs->_xmm[7].element[0] += 6;
    __asm__ volatile("pcmpeqb %%xmm7, %%xmm7" : : : "xmm7");
}

static void spoil(int signal, siginfo_t *info, void *context)
{
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

    (void)info;
    if (signal == SIGUSR1)
        machine->gregs[REG_RIP] = (greg_t)(1UL << 63);
    else if (signal == SIGUSR2)
        machine->fpregs->mxcsr = UINT32_MAX;
    else
        machine->fpregs = (void *)PAGE;
}

static void on(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    sigaction(signal,
              &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags }, NULL);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a statement cannot have them */
#define FAULT(statement)                                                                           \
    do {                                                                                           \
        if (!sigsetjmp(escape, 1))                                                                 \
            statement;                                                                             \
        printf("%s: signal %d, code %d, other stack %d\n", #statement, caught.si_signo,            \
               caught.si_code, caught.si_errno);                                                   \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

static void faults(void)
{
    volatile char *page = mmap(NULL, PAGE, PROT_READ, ANONYMOUS, -1, 0);
    long number = 1, vector = 10;

    sigaltstack(&(stack_t){ other_stack, 0, sizeof(other_stack) }, NULL);
    on(SIGSEGV, flee, SA_ONSTACK);
    on(SIGFPE, flee, 0);
    on(SIGTRAP, flee, 0);
    on(SIGILL, mend, 0);
    FAULT(page[5] = 1);
    SHOW((char *)caught.si_addr - page);
    munmap((void *)page, PAGE);
    FAULT(page[5] = 1);
    FAULT(__asm__ volatile("hlt"));
    FAULT(__asm__ volatile("int3"));
    FAULT(__asm__ volatile("1: call 1b"));
    FAULT(__asm__ volatile("div %%ecx" : : "c"(0)));
    __asm__ volatile("movq %1, %%xmm7; ud2; movq %%xmm7, %1"
                     : "+a"(number), "+r"(vector)
                     :
                     : "xmm7");
    SHOW(number * 100 + vector);
    signal(SIGSEGV, SIG_DFL);
    APART(on(SIGUSR1, spoil, 0); raise(SIGUSR1));
    APART(on(SIGUSR2, spoil, 0); raise(SIGUSR2));
    APART(on(SIGHUP, spoil, 0); raise(SIGHUP));
    APART(on(SIGUSR1, (void *)(1UL << 63), 0); raise(SIGUSR1));
    APART(on(SIGSEGV, note, 0); __asm__ volatile("xor %esp, %esp; push %rax"));
    APART(signal(SIGILL, SIG_IGN); __builtin_trap());
    SHOW(sigaltstack(&(stack_t){ other_stack, 0, 100 }, NULL));
}

static void ring_in(long span_us, long interval_us, int which)
{
    setitimer(which, &(struct itimerval){ { 0, interval_us }, { 0, span_us } }, NULL);
}

static void signals(void)
{
    sigset_t set, none;
    siginfo_t info;
    struct timespec left;

    sigemptyset(&none);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGRTMIN);
    on(SIGUSR1, note, 0);
    on(SIGRTMIN, note, 0);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 1; i <= 3; i++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){ i }), kill(getpid(), SIGUSR1);
    SHOW(sigwaitinfo(&set, &info) * 100 + info.si_code + (info.si_pid == getpid()));
    SHOW((sigwaitinfo(&set, &info), info.si_value.sival_int));
    catches = 0;
    SHOW(sigsuspend(&none));
    SHOW(catches * 10 + caught.si_value.sival_int);
    SHOW(sigtimedwait(&set, &info, &(struct timespec){ 0, MS }));
    sigprocmask(SIG_SETMASK, &none, &set);
    SHOW(sigismember(&set, SIGUSR1));
    APART(on(SIGUSR1, note, SA_RESETHAND); raise(SIGUSR1); raise(SIGUSR1));
    SHOW(kill(getpid(), 99));
    SHOW(sigaction(SIGKILL, &(struct sigaction){ 0 }, NULL));

    on(SIGALRM, note, SA_RESTART);
    ring_in(20000, 0, ITIMER_REAL);
    SHOW(nanosleep(&(struct timespec){ 50, 0 }, &left));
    SHOW(left.tv_sec / 10);
    for (int flags = 0; flags <= SA_RESTART; flags += SA_RESTART) {
        if (!fork())
            _exit(usleep(200000));
        on(SIGALRM, note, flags);
        ring_in(10000, 0, ITIMER_REAL);
        SHOW(wait(NULL) > 0 ? 0 : -1);
        wait(NULL);
    }
    SHOW(alarm(100) + alarm(0));
    on(SIGPROF, note, 0);
    ring_in(2000, 2000, ITIMER_PROF);
    for (catches = 0; catches < 3;)
        continue;
    ring_in(0, 0, ITIMER_PROF);
    SHOW(caught.si_signo);

    timer_t timer;
    struct sigevent event = { .sigev_signo = SIGRTMIN, .sigev_value = { 7 } };

    sigprocmask(SIG_BLOCK, &set, NULL);
    SHOW(timer_create(CLOCK_MONOTONIC, &event, &timer));
    SHOW(timer_settime(timer, 0, &(struct itimerspec){ { 0, MS }, { 0, MS } }, NULL));
    usleep(20000);
    SHOW((sigwaitinfo(&set, &info), info.si_code * 100 + info.si_value.sival_int));
    SHOW(info.si_overrun > 10);
    SHOW(timer_delete(timer));
    SHOW(timer_delete(timer));
}

static pthread_mutex_t mutex;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static volatile int flag;
static long total;
static __thread int mine;

static void *add(void *argument)
{
    mine = (int)(long)argument;
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&mutex);

        long before = total;

        sched_yield();
        total = before + mine;
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void *die_holding(void *argument)
{
    pthread_mutex_lock(&mutex);
    return argument;
}

/* Each waits in a loop with no system call, with its own rounding and its own vector. */
static void *spin(void *argument)
{
    long turn = (long)argument, kept = turn + 40;

    __builtin_ia32_ldmxcsr(0x1f80 | turn << 13);
    __asm__ volatile("movq %0, %%xmm9; 1: cmp %k2, %1; jne 1b; movq %%xmm9, %0"
                     : "+r"(kept)
                     : "m"(flag), "r"(turn)
                     : "xmm9");
    flag--;
    return (void *)(kept * 10 + (__builtin_ia32_stmxcsr() >> 13));
}

static void *sleep_long(void *argument)
{
    sleep(100);
    return argument;
}

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, (void *)argument);
    return thread;
}

static long join(pthread_t thread)
{
    void *result;

    pthread_join(thread, &result);
    return (long)result;
}

static void threads(void)
{
    pthread_mutexattr_t kind;
    pthread_t all[3];
    struct timespec soon;
    char name[16];

    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
        pthread_mutexattr_setprotocol(&kind, protocol);
        pthread_mutex_init(&mutex, &kind);
        for (long i = 0; i < 3; i++)
            all[i] = start(add, i + 1);
        SHOW(join(all[0]) + join(all[1]) + join(all[2]));
        SHOW(total + mine);
        join(start(die_holding, 0));
        SHOW(pthread_mutex_lock(&mutex) == EOWNERDEAD);
        pthread_mutex_consistent(&mutex);
        clock_gettime(CLOCK_REALTIME, &soon);
        SHOW(pthread_cond_timedwait(&condition, &mutex, &soon) == ETIMEDOUT);
        pthread_mutex_unlock(&mutex);
    }
    for (long i = 0; i < 3; i++)
        all[i] = start(spin, i + 1);
    flag = 3;
    for (long i = 0; i < 3; i++)
        SHOW(join(all[i]));
    all[0] = start(sleep_long, 0);
    usleep(1000);
    SHOW(pthread_cancel(all[0]) + (join(all[0]) == (long)PTHREAD_CANCELED));
    SHOW(syscall(SYS_futex, &flag, FUTEX_WAIT, 1, NULL));
    SHOW(syscall(SYS_futex, &flag, FUTEX_WAIT, 0, &(struct timespec){ 0, MS }));
    SHOW(syscall(SYS_futex, (char *)&flag + 1, FUTEX_WAKE, 1));
    SHOW(syscall(SYS_futex, &flag, FUTEX_WAKE_OP, 1, 1, &flag, FUTEX_OP(FUTEX_OP_ADD, 5, 0, 0)));
    SHOW(flag);
    APART(start(sleep_long, 0); exit(3));
    APART(start(die_holding, 0); pthread_exit(NULL));
    prctl(PR_SET_NAME, "a name that is too long");
    prctl(PR_GET_NAME, name);
    puts(name);
}

static void refusals(void)
{
    const struct timespec bad = { 0, -1 };

    SHOW(syscall(SYS_futex, &flag, FUTEX_WAIT, flag + 1, &bad));
    SHOW(syscall(SYS_futex, &flag, FUTEX_WAIT | FUTEX_CLOCK_REALTIME, flag + 1, NULL));
    SHOW(syscall(SYS_futex, PAGE, FUTEX_WAKE, 1));
    SHOW(syscall(SYS_futex, PAGE, FUTEX_WAKE_PRIVATE, 1));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 1));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0));
}

static volatile int interrupted_mark;

static void note_thread(int signal)
{
    (void)signal;
    interrupted_mark = 1 + mine;
}

/* Whether the signal of a timer on the process's CPU clock comes to the thread that works. */
static void *work_until_signal(void *which)
{
    *(volatile int *)&mine = 41;
    interrupted_mark = 0;
    usleep(1000); /* until the main thread waits */
    ring_in(2000, 0, (int)(long)which);
    while (!interrupted_mark)
        continue;
    return (void *)(long)(interrupted_mark == 42);
}

static void cpu_timers(void)
{
    signal(SIGPROF, note_thread);
    signal(SIGVTALRM, note_thread);
    SHOW(join(start(work_until_signal, ITIMER_PROF)));
    SHOW(join(start(work_until_signal, ITIMER_VIRTUAL)));
}

static long run(char *const *words)
{
    int status;
    pid_t child;

    errno = posix_spawn(&child, words[0], NULL, NULL, words, (char *[]){ "A=b", NULL });
    return errno ? -1 : waitpid(child, &status, 0) == child ? status : -2;
}

static void processes(char *self)
{
    char line[4200];
    siginfo_t info;
    int status = 0;
    pid_t child = fork();

    if (!child)
        for (setpgid(0, 0), raise(SIGSTOP);;)
            pause();
    SHOW((waitpid(child, &status, WUNTRACED), status));
    SHOW(getpgid(child) == child);
    SHOW(waitpid(child, &status, WNOHANG));
    SHOW((kill(-child, SIGCONT), waitpid(child, &status, WCONTINUED), status));
    kill(child, SIGTERM);
    SHOW((waitid(P_PID, child, &info, WEXITED | WNOWAIT), info.si_code * 100 + info.si_status));
    SHOW((waitpid(-child, &status, 0), status));
    SHOW(wait(NULL));
    SHOW(kill(child, 0));
    APART(_exit((setsid() == getpid()) + 2 * (setsid() < 0) + 4 * (setpgid(0, 0) < 0)));
    APART(signal(SIGCHLD, SIG_IGN); _exit(fork() ? wait(NULL) < 0 && errno == ECHILD : 0));
    SHOW(run((char *[]){ self, "echo", "x", NULL }));
    snprintf(line, sizeof(line), "#! %s  echo it  \nrest", self);
    close(make_file("script", line, 0, 0700));
    close(make_file("nested", "#!./script\n", 0, 0700));
    close(make_file("garbage", "nothing", 0, 0700));
    close(make_file("plain", line, 0, 0600));
    SHOW(run((char *[]){ "./nested", "y", NULL }));
    SHOW(run((char *[]){ "./garbage", NULL }));
    SHOW(run((char *[]){ "./plain", NULL }));
    SHOW(run((char *[]){ "./absent", NULL }));
    SHOW(run((char *[]){ self, memset(calloc(200001, 1), 'a', 200000), NULL }));
    APART(signal(SIGHUP, SIG_IGN); start(sleep_long, 0); execl(self, self, "echo", NULL));
    SHOW(setrlimit(RLIMIT_CORE, &(struct rlimit){ 2, 1 }));
    SHOW(clock_gettime(77, &(struct timespec){ 0 }));
    SHOW(nanosleep(&(struct timespec){ 0, 1000 * MS }, NULL));
}

static int echo(char **words)
{
    while (*++words)
        printf("[%s]", **words == '/' ? "a path" : *words);
    printf(" %s %d %d\n", getenv("A") ? getenv("A") : "", signal(SIGHUP, SIG_DFL) == SIG_IGN,
           signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    return 5;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1)
        return echo(argv);
    memory();
    faults();
    signals();
    threads();
    refusals();
    cpu_timers();
    processes(argv[0]);
    return 0;
}
