/* Tries pipes, sockets and the calls that wait for descriptors, with each flag and error. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "show.h"

#define MS 1000000L /* in nanoseconds */

static char bytes[300000];
static int ends[2], signals;

static void count_signal(int number)
{
    signals += number != SIGALRM;
}

static int events(int descriptor)
{
    struct pollfd entry = { descriptor, POLLIN | POLLOUT | POLLRDHUP, 0 };

    poll(&entry, 1, 0);
    return entry.revents;
}

static int unread(int descriptor)
{
    int count = -1;

    ioctl(descriptor, FIONREAD, &count);
    return count;
}

static void write_later(int descriptor, long size)
{
    if (fork())
        return;
    usleep(20000);
    _exit(write(descriptor, bytes, size) != size);
}

static long read_all(int descriptor)
{
    long total = 0;

    for (long size; (size = read(descriptor, bytes, 5000)) > 0;)
        total += size;
    return total;
}

static void try_pipes(void)
{
    SHOW(pipe2(ends, O_APPEND));
    SHOW(syscall(SYS_pipe, 8));
    SHOW(pipe2(ends, O_NONBLOCK), ends[0]);
    SHOW(events(ends[0]), events(ends[1]));
    SHOW(read(ends[1], bytes, 1));
    SHOW(read(ends[0], bytes, 0), write(ends[1], bytes, 0));
    SHOW(write(ends[1], bytes, 70000));
    SHOW(write(ends[1], bytes, 1));
    SHOW(events(ends[0]), events(ends[1]));
    SHOW(read(ends[0], bytes, 100), write(ends[1], bytes, 50));
    SHOW(read(ends[0], bytes, 4000), events(ends[1]), unread(ends[0]));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, 1));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, 100000), fcntl(ends[1], F_GETPIPE_SZ));
    SHOW(pread(ends[0], bytes, 1, 0));
    SHOW(close(ends[0]), events(ends[1]));
    SHOW(write(ends[1], "a", 1));
    SHOW(signals);
    SHOW(close(ends[1]), pipe(ends));
    write_later(ends[1], sizeof(bytes));
    SHOW(close(ends[1]), read_all(ends[0]), events(ends[0]));

    int status, file = open("f", O_RDWR | O_CREAT, 0600);

    SHOW((wait(&status) > 0), status, pipe(ends));
    ualarm(20000, 20000);
    SHOW(read(ends[0], bytes, 1));
    SHOW(write(ends[1], bytes, 70000));
    ualarm(0, 0);
    SHOW(splice(ends[0], NULL, file, NULL, 70000, 0));
    SHOW(splice(ends[0], NULL, file, NULL, 1, SPLICE_F_NONBLOCK));
    SHOW(splice(file, &(off_t){ 65530 }, ends[1], NULL, 99, 0), unread(ends[0]));
    SHOW(splice(file, NULL, file, NULL, 1, 0));
}

static void try_fifo(void)
{
    SHOW(mkfifo("fifo", 0600));
    SHOW(open("fifo", O_WRONLY | O_NONBLOCK));

    int reader = open("fifo", O_RDONLY | O_NONBLOCK);

    SHOW(events(reader), read(reader, bytes, 1));
    SHOW(close(open("fifo", O_WRONLY)), events(reader), close(reader));
    ualarm(20000, 20000);
    SHOW(open("fifo", O_RDONLY));
    ualarm(0, 0);
    SHOW(open("fifo", O_WRONLY | O_NONBLOCK));
    if (!fork())
        _exit(usleep(20000) || write(open("fifo", O_WRONLY), "abc", 3) != 3);
    SHOW(read_all(open("fifo", O_RDONLY)), (wait(NULL) > 0));
}

static void try_polling(void)
{
    struct pollfd entries[] = { { -1, POLLIN, 9 }, { 99, POLLIN, 0 }, { 0, POLLPRI, 0 } };
    struct timeval span = { 0, 20000 };
    sigset_t none, usr1;
    fd_set reading, writing;

    SHOW(pipe(ends));
    entries[2].fd = ends[0];
    SHOW(poll(entries, 3, -1), entries[0].revents, entries[1].revents);
    SHOW(poll(entries + 2, 1, 20));
    SHOW(syscall(SYS_poll, 8, 1, 0));
    FD_ZERO(&reading);
    FD_SET(ends[0], &reading);
    writing = reading;
    SHOW(select(ends[0] + 1, &reading, NULL, NULL, &span), span.tv_usec);
    SHOW(FD_ISSET(ends[0], &reading));
    reading = writing;
    write_later(ends[1], 1);
    SHOW(select(FD_SETSIZE, &reading, NULL, NULL, NULL), FD_ISSET(ends[0], &reading));
    FD_SET(ends[1], &writing);
    SHOW(select(FD_SETSIZE, &reading, &writing, NULL, NULL), FD_ISSET(ends[0], &writing));
    FD_SET(60, &reading);
    SHOW(select(61, &reading, NULL, NULL, NULL));
    SHOW(select(-1, NULL, NULL, NULL, NULL));
    SHOW(pselect(0, NULL, NULL, NULL, &(struct timespec){ 0, -1 }, NULL));
    sigemptyset(&none);
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    SHOW(sigprocmask(SIG_BLOCK, &usr1, NULL), raise(SIGUSR1), (wait(NULL) > 0), signals);
    SHOW(ppoll(NULL, 0, NULL, &none));
    SHOW(raise(SIGUSR1), signals);

    int taker = signalfd(-1, &usr1, SFD_NONBLOCK);
    struct signalfd_siginfo info;

    SHOW(events(taker), read(taker, &info, sizeof(info)), info.ssi_signo, info.ssi_code);
    SHOW(read(taker, &info, sizeof(info)));
}

static int watch(int epoll, int operation, int descriptor, unsigned wanted)
{
    return epoll_ctl(epoll, operation, descriptor, &(struct epoll_event){ wanted, { .u64 = 7 } });
}

static long next_event(int epoll, int span_ms)
{
    struct epoll_event found[4] = { 0 };
    long count = epoll_wait(epoll, found, 4, span_ms);

    return count * 1000 + (long)found->data.u64 * 100 + found->events;
}

static void try_epoll(void)
{
    int epoll = epoll_create1(0), outer = epoll_create(1);

    SHOW(epoll_create(0));
    SHOW(pipe(ends), watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[1], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, open("f", O_RDONLY), EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
    SHOW(watch(ends[0], EPOLL_CTL_ADD, ends[1], EPOLLIN));
    SHOW(watch(outer, EPOLL_CTL_ADD, epoll, EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, outer, EPOLLIN));
    SHOW(syscall(SYS_epoll_wait, epoll, bytes, 0, 0));
    SHOW(next_event(epoll, 10));
    write_later(ends[1], 2);
    SHOW(next_event(outer, -1), (wait(NULL) > 0));
    SHOW(next_event(epoll, 0), next_event(epoll, 0), events(epoll));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLET), next_event(epoll, 0));
    SHOW(read(ends[0], bytes, 1), next_event(epoll, 0));
    SHOW(write(ends[1], "x", 1));
    SHOW(next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT), next_event(epoll, 0));
    SHOW(close(ends[1]), next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], 0), next_event(epoll, 0));

    int copy = dup(ends[0]);

    SHOW(close(ends[0]), next_event(epoll, 0));
    SHOW(close(copy), next_event(epoll, 0));
}

static void try_counters(void)
{
    int counter = eventfd(3, EFD_NONBLOCK), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec old;
    uint64_t count = 0;

    SHOW(eventfd_write(counter, 4), eventfd_read(counter, &count), count, events(counter));
    SHOW(eventfd_read(counter, &count));
    SHOW(read(counter, bytes, 7));
    SHOW(eventfd_write(counter, UINT64_MAX));
    SHOW(eventfd_write(counter, UINT64_MAX - 1), events(counter));
    SHOW(eventfd_write(counter, 1));
    SHOW(eventfd_read(eventfd(5, EFD_SEMAPHORE), &count), count);
    SHOW(timerfd_create(CLOCK_THREAD_CPUTIME_ID, 0));
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){ { 9, 0 }, { 0, 20 * MS } }, NULL));
    SHOW(read(timer, &count, 8), count, events(timer));
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){ { 0, MS }, { 0, MS } }, &old));
    SHOW(old.it_interval.tv_sec, (old.it_value.tv_sec >= 5));
    SHOW(usleep(20000), events(timer), read(timer, &count, 8), (count >= 20));
    SHOW(timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){ .it_value = { 0, 1 } },
                         NULL));
    SHOW(read(timer, &count, 8), count);
    SHOW(write(timer, &count, 8));
    SHOW(timerfd_gettime(counter, &old));
}

static void try_socket_pairs(void)
{
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), events(ends[0]));
    SHOW(write(ends[0], "abc", 3), send(ends[0], "de", 2, 0), unread(ends[1]));
    SHOW(recv(ends[1], bytes, 4, MSG_PEEK), recv(ends[1], bytes, 9, 0));
    SHOW(recv(ends[1], bytes, 9, MSG_DONTWAIT));
    write_later(ends[1], sizeof(bytes));
    SHOW(recv(ends[0], bytes, sizeof(bytes), MSG_WAITALL), (wait(NULL) > 0));
    SHOW(shutdown(ends[0], SHUT_WR), events(ends[1]), read(ends[1], bytes, 1));
    SHOW(send(ends[0], "x", 1, MSG_NOSIGNAL));
    SHOW(write(ends[1], "x", 1), close(ends[0]), events(ends[1]));
    SHOW(read(ends[1], bytes, 1));
    SHOW(read(ends[1], bytes, 1), lseek(ends[1], 0, SEEK_SET));
    SHOW(send(open("f", O_RDONLY), "x", 1, 0));
    SHOW(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), write(ends[0], "abc", 3));
    SHOW(write(ends[0], "", 0), write(ends[0], "defg", 4), unread(ends[1]));
    SHOW(recv(ends[1], bytes, 2, MSG_TRUNC));
    SHOW(read(ends[1], bytes, 9));
    SHOW(write(ends[0], bytes, sizeof(bytes)));
    SHOW(read(ends[1], bytes, 9), close(ends[1]));
    SHOW(write(ends[0], "x", 1));
    SHOW(write(ends[0], "x", 1));
}

static void try_passing(void)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = "";
    struct msghdr message = {
        NULL, 0, &(struct iovec){ bytes, 1 }, 1, control, sizeof(control), 0
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    int passed[2], type;

    SHOW(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), pipe(passed));
    *header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(header), &passed[1], sizeof(int));
    SHOW(sendmsg(ends[0], &message, 0), sendmsg(ends[0], &message, 0), close(passed[1]));
    SHOW(recvmsg(ends[1], &message, 0), message.msg_controllen, message.msg_flags);
    memcpy(&passed[1], CMSG_DATA(header), sizeof(int));
    SHOW(write(passed[1], "ab", 2), close(passed[1]), events(passed[0]));
    message.msg_controllen = 0;
    SHOW(recvmsg(ends[1], &message, 0), message.msg_flags, events(passed[0]));
    SHOW(getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ 4 }), type);
}

static void try_named_sockets(void)
{
    const struct sockaddr_un name = { AF_UNIX, "socket" };
    const struct sockaddr *address = (const struct sockaddr *)&name;
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    socklen_t size = 99;

    SHOW(connect(client, address, sizeof(name)));
    SHOW(write(client, "x", 1));
    SHOW(events(client), listen(server, 1));
    SHOW(bind(server, address, sizeof(name)), connect(client, address, sizeof(name)));
    SHOW(bind(client, address, sizeof(name)));
    SHOW(open("socket", O_RDONLY));
    SHOW(listen(server, 1), accept(server, NULL, NULL));
    SHOW(connect(client, address, sizeof(name)), write(client, "abc", 3), events(server));
    SHOW(connect(client, address, sizeof(name)));
    SHOW(read(accept(server, NULL, NULL), bytes, 9));
    SHOW(getpeername(client, (struct sockaddr *)bytes, &size), size, bytes[2]);
}

static void try_edges(void)
{
    int epoll = epoll_create1(0);

    SHOW(pipe2(ends, O_NONBLOCK), watch(epoll, EPOLL_CTL_ADD, ends[1], EPOLLOUT | EPOLLET));
    SHOW(next_event(epoll, 0), write(ends[1], "x", 1), read_all(ends[0]), next_event(epoll, 0));
    SHOW(write(ends[1], bytes, sizeof(bytes)), next_event(epoll, 0));
    SHOW(read_all(ends[0]), next_event(epoll, 0), next_event(epoll, 0));
}

static sigset_t block_only(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_SETMASK, &set, NULL);
    return set;
}

static void try_signalfd(void)
{
    const sigset_t set = block_only(SIGUSR2);
    struct sigevent event = { { 42 }, SIGUSR2, .sigev_notify = SIGEV_SIGNAL };
    int inner = epoll_create1(0), outer = epoll_create1(0), heard = signalfd(-1, &set, 0), timer;
    struct signalfd_siginfo info;

    SHOW(watch(inner, EPOLL_CTL_ADD, heard, EPOLLIN | EPOLLET),
         watch(outer, EPOLL_CTL_ADD, inner, EPOLLIN), next_event(outer, 0));
    for (int i = 0; i < 2; i++) /* so that the ID is not 0 */
        syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){ { 0, MS }, { 0, 20 * MS } }, NULL);
    SHOW(next_event(outer, 5000), usleep(20000), read(heard, &info, sizeof(info)));
    SHOW(((int)info.ssi_tid == timer), (info.ssi_overrun > 5), info.ssi_pid + info.ssi_uid,
         info.ssi_int);
    syscall(SYS_timer_delete, timer);
    SHOW(raise(SIGUSR2), next_event(inner, 0), next_event(inner, 0));
    signal(SIGUSR2, SIG_IGN);
}

static void try_signal_before_timeout(void)
{
    const struct timespec now = { 0 };
    sigset_t none;

    sigemptyset(&none);
    block_only(SIGUSR1);
    signals = 0;
    SHOW(raise(SIGUSR1), ppoll(NULL, 0, &now, &none), signals);
    SHOW(raise(SIGUSR1), pselect(0, NULL, NULL, NULL, &now, &none), signals);
    SHOW(raise(SIGCHLD), ppoll(NULL, 0, &now, &none), signals);
}

static volatile int waiter_id;

static void *make_call(void *words)
{
    const long *call = words;

    waiter_id = gettid();

    long result = syscall(call[0], call[1], call[2], call[3], call[4], call[5], call[6]);

    return (void *)(result < 0 ? -errno : result);
}

static char waiter_state(void)
{
    char path[64], state = 0;

    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter_id);

    FILE *file = fopen(path, "r");

    if (!file || fscanf(file, "%*s %*s %c", &state) != 1)
        abort();
    fclose(file);
    return state;
}

/* Once a thread waits in the call, points its first argument at another file. */
static pthread_t replace_under(long call[7])
{
    int other = open("/dev/null", O_RDWR);
    pthread_t thread;

    waiter_id = 0;
    pthread_create(&thread, NULL, make_call, call);
    while (!waiter_id || waiter_state() != 'S')
        usleep(1000);
    dup2(other, (int)call[1]);
    close(other);
    return thread;
}

#define REPLACE_UNDER(...) (thread = replace_under((long[7]){ __VA_ARGS__ }))

static long result_of(pthread_t thread)
{
    void *result;

    pthread_join(thread, &result);
    return (long)result;
}

/* A call that waits keeps the file that it began with, and keeps it open. */
static void try_replacing(void)
{
    int epoll = epoll_create1(0), counter = eventfd(0, 0), holder = open("f", O_RDWR), out[2];
    struct flock lock = { .l_type = F_WRLCK };
    pthread_t thread;

    SHOW(pipe(ends), pipe(out));
    REPLACE_UNDER(SYS_read, ends[0], (long)bytes, 9);
    SHOW(write(ends[1], "abc", 3), result_of(thread), write(ends[1], "d", 1));
    SHOW(pipe(ends));
    REPLACE_UNDER(SYS_write, ends[1], (long)bytes, 100000);
    SHOW(read_all(ends[0]), result_of(thread));
    SHOW(pipe(ends));
    REPLACE_UNDER(SYS_splice, ends[0], 0, out[1], 0, 9);
    SHOW(close(out[1]), write(ends[1], "ab", 2), result_of(thread), read_all(out[0]));
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    REPLACE_UNDER(SYS_recvfrom, ends[0], (long)bytes, 9);
    SHOW(write(ends[1], "abcd", 4), result_of(thread));
    SHOW(watch(epoll, EPOLL_CTL_ADD, counter, EPOLLIN));
    REPLACE_UNDER(SYS_epoll_wait, epoll, (long)bytes, 1, -1);
    SHOW(eventfd_write(counter, 1), result_of(thread));
    SHOW(flock(holder, LOCK_EX), fcntl(holder, F_OFD_SETLK, &lock));
    REPLACE_UNDER(SYS_flock, open("f", O_RDWR), LOCK_EX);
    SHOW(flock(holder, LOCK_UN), result_of(thread), flock(holder, LOCK_EX | LOCK_NB));
    REPLACE_UNDER(SYS_fcntl, open("f", O_RDWR), F_SETLKW, (long)&lock);
    SHOW(close(holder), result_of(thread));
}

int main(void)
{
    const int handled[] = { SIGPIPE, SIGALRM, SIGUSR1 };

    start_afresh("scratch");
    for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
        sigaction(handled[i], &(struct sigaction){ .sa_handler = count_signal }, NULL);
    try_pipes();
    try_fifo();
    try_polling();
    try_epoll();
    try_counters();
    try_socket_pairs();
    try_passing();
    try_named_sockets();
    try_edges();
    try_signalfd();
    try_signal_before_timeout();
    try_replacing();
    return 0;
}
