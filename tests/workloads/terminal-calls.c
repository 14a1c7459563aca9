/* Tries pseudo-terminals of its own making, and System V shared memory. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "show.h"

static char bytes[100000];
static int master, slave;

/* Linux passes a terminal's bytes on a little after the call that wrote them. */
static int events(int descriptor)
{
    struct pollfd entry = { descriptor, POLLIN | POLLOUT, 0 };

    usleep(10000);
    poll(&entry, 1, 0);
    return entry.revents;
}

static void show_reads(const char *end, int descriptor)
{
    printf(" %s", end);
    while (events(descriptor) & POLLIN) {
        long size = read(descriptor, bytes, sizeof(bytes));

        printf(" [");
        for (long i = 0; i < size; i++)
            printf(bytes[i] >= ' ' && bytes[i] <= '~' ? "%c" : "\\%o", bytes[i]);
        printf("]");
    }
}

static void type(const char *keys)
{
    printf("typed %ld:", write(master, keys, strlen(keys)));
    show_reads("read", slave);
    show_reads("echo", master);
    putchar('\n');
}

static int status_of_child(void)
{
    int status = -1;

    wait(&status);
    return status;
}

static void try_opening(void)
{
    struct termios modes;

    master = posix_openpt(O_RDWR | O_NOCTTY);
    SHOW(isatty(master), open(ptsname(master), O_RDWR | O_NOCTTY), events(master));
    SHOW(grantpt(master), unlockpt(master), slave = open(ptsname(master), O_RDWR | O_NOCTTY));
    SHOW(strcmp(ttyname(slave), ptsname(master)), tcgetpgrp(slave), lseek(slave, 0, SEEK_SET));
    SHOW(tcgetattr(slave, &modes), modes.c_iflag, modes.c_oflag, modes.c_lflag);
    SHOW(modes.c_cflag, modes.c_cc[VERASE], modes.c_cc[VMIN], tcdrain(slave));
}

static void try_lines(void)
{
    int count = -1;

    type("one\rtwo\nthr");
    type("ee\177x\n");
    type("wrong\025some more  \027\001\177words\n");
    type("a\026\003b\004\004");
    SHOW(write(slave, "a\nb\tc\n", 6));
    type("");
    SHOW(write(master, "ab\ncd", 5), events(slave), ioctl(slave, FIONREAD, &count), count);
    SHOW(read(slave, bytes, 1), tcflush(slave, TCIFLUSH), events(slave));
    type("\n");
}

static void try_raw_mode(void)
{
    struct termios usual, raw;

    tcgetattr(slave, &usual);
    raw = usual;
    cfmakeraw(&raw);
    SHOW(tcsetattr(slave, TCSANOW, &raw), write(slave, "\n", 1));
    type("a\r\003\177");
    raw.c_cc[VMIN] = 0;
    SHOW(tcsetattr(slave, TCSANOW, &raw), read(slave, bytes, 9));
    raw.c_cc[VTIME] = 1;
    SHOW(tcsetattr(slave, TCSANOW, &raw), read(slave, bytes, 9));
    raw.c_cc[VMIN] = 3;
    SHOW(tcsetattr(slave, TCSANOW, &raw), write(master, "ab", 2), read(slave, bytes, 9));
    tcsetattr(slave, TCSAFLUSH, &usual);
}

static void try_hanging_up(void)
{
    long total = 0;

    if (!fork())
        _exit(write(slave, memset(bytes, 'a', sizeof(bytes)), sizeof(bytes)) != sizeof(bytes));
    close(slave);
    for (long size; (size = read(master, bytes, 3000)) > 0;)
        total += size;
    SHOW(total, status_of_child(), read(master, bytes, 1), events(master));
    SHOW(close(master), openpty(&master, &slave, NULL, NULL, NULL), close(master));
    SHOW(events(slave), read(slave, bytes, 1), write(slave, "a", 1), isatty(slave));
    close(slave);
}

/* Starts a child in a session of its own. It says when it is ready, and then waits for a signal. */
static void start_session(void)
{
    if (forkpty(&master, NULL, NULL, &(struct winsize){ .ws_row = 24, .ws_col = 80 })) {
        SHOW(read(master, bytes, 1), bytes[0]);
        return;
    }

    int own = open("/dev/tty", O_RDWR);
    struct winsize size;

    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    signal(SIGWINCH, _exit);
    ioctl(own, TIOCGWINSZ, &size);
    if (write(own, tcgetpgrp(0) == getpid() && size.ws_col == 80 ? "y" : "n", 1) == 1)
        pause();
    _exit(1);
}

static void try_signals(void)
{
    start_session();
    SHOW(write(master, "\003", 1), status_of_child(), close(master));
    start_session();
    SHOW(ioctl(master, TIOCSWINSZ, &(struct winsize){ .ws_row = 9 }), status_of_child(),
         close(master));
    start_session();
    SHOW(close(master), status_of_child());
}

static long attachments(int id)
{
    struct shmid_ds status;

    return shmctl(id, IPC_STAT, &status) ? -1 : (long)status.shm_nattch;
}

static void try_shared_memory(void)
{
    const key_t key = 0x52690000 + getpid();
    int id = shmget(key, 5000, IPC_CREAT | IPC_EXCL | 0600);
    char *first = shmat(id, NULL, 0), *second = shmat(id, NULL, SHM_RDONLY);
    struct shmid_ds status;

    SHOW(shmget(key, 0, 0) == id, shmget(key, 5001, 0), shmget(key, 1, IPC_CREAT | IPC_EXCL));
    SHOW(shmget(IPC_PRIVATE, 0, 0600), shmat(id, first, 0), shmat(id, first + 1, 0));
    SHOW(shmctl(id, IPC_STAT, &status), status.shm_segsz, status.shm_perm.mode,
         status.shm_cpid == getpid());
    if (!fork()) {
        first[4999] = (char)attachments(id);
        _exit(0);
    }
    SHOW(status_of_child(), second[4999], attachments(id), getcwd(second, 100) != NULL);
    SHOW(shmctl(id, IPC_RMID, NULL), shmget(key, 0, 0), attachments(id));
    SHOW(shmdt(first + 4096), shmdt(first), shmdt(first), attachments(id));
    SHOW(shmdt(second), attachments(id));
}

int main(void)
{
    closefrom(3);
    setvbuf(stdout, NULL, _IOLBF, 0);
    try_opening();
    try_lines();
    try_raw_mode();
    try_hanging_up();
    try_signals();
    try_shared_memory();
    return 0;
}
