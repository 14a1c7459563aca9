/*
 * The parsers in linux/, which calls with random arguments seldom get far into. The input's first
 * byte chooses one. The rest is put in a program's memory, and reaches it through system calls.
 */
#include <sys/syscall.h>

#include "linux/net/socket.h"
#include "linux/tty/tty.h"
#include "tests/unit/machine.h"

/* The program's memory has the input, then the calls' other arguments, then room for results. */
#define INPUT_VADDR   UINT64_C(0x10000000)
#define INPUT_BYTES   (8 * KIB)
#define LENT_VADDR    (INPUT_VADDR + INPUT_BYTES + PAGE_BYTES)
#define LENT_BYTES    (2 * PAGE_BYTES)
#define RESULTS_VADDR (LENT_VADDR + LENT_BYTES)
#define RESULTS_BYTES (2 * PAGE_BYTES)

#define TCSETS      0x5402
#define TIOCGPTPEER 0x5441
#define TIOCSPTLCK  0x40045431

#define PERF_EVENT_IOC_ENABLE 0x2400

#define CALL(name, ...) call(SYS_##name, (uint64_t[6]){ __VA_ARGS__ })
#define LEND(type, ...) lend((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static struct task *task;
static uint64_t lent_bytes;

static long call(long number, const uint64_t *args)
{
    machine_call(task, number, args);
    if (task->call)
        abort(); /* it waits, though every file here is non-blocking */
    return (long)task->thread.registers->rax;
}

/* Puts bytes in the program's memory, and returns their address. */
static uint64_t lend(const void *bytes, size_t size_bytes)
{
    uint64_t vaddr = LENT_VADDR + lent_bytes;

    lent_bytes += align_up(size_bytes, sizeof(uint64_t));
    if (lent_bytes > LENT_BYTES || put_user(task, vaddr, bytes, size_bytes))
        abort();
    return vaddr;
}

static uint64_t text(const char *string)
{
    return lend(string, strlen(string) + 1);
}

static void run_script(size_t size_bytes)
{
    long file = CALL(creat, text("script"), 0755);

    CALL(write, file, text("#!"), 2);
    CALL(write, file, INPUT_VADDR, size_bytes);
    CALL(close, file);
    CALL(execve, text("script"), LEND(uint64_t, text("script"), text("argument"), 0), 0);
}

/* The input is two paths, with a NUL between them. */
static void walk_paths(size_t size_bytes)
{
    char bytes[INPUT_BYTES + 1] = "";

    get_user(task, bytes, INPUT_VADDR, size_bytes);

    uint64_t first = INPUT_VADDR, second = first + strlen(bytes) + 1;

    CALL(mkdir, text("d"), 0755);
    CALL(symlink, first, text("d/l"));
    CALL(mkdir, second, 0755);
    CALL(readlink, first, RESULTS_VADDR, RESULTS_BYTES);

    long file = CALL(open, first, O_RDONLY | O_CREAT | O_NONBLOCK, 0644);

    CALL(getdents64, file, RESULTS_VADDR, RESULTS_BYTES);
    CALL(pread64, file, RESULTS_VADDR, RESULTS_BYTES, 0);
    CALL(newfstatat, file, second, RESULTS_VADDR, 0);
    CALL(link, first, second);
    CALL(chdir, second);
    CALL(rename, first, second);
    CALL(rmdir, second);
    CALL(unlink, second);
    CALL(getcwd, RESULTS_VADDR, RESULTS_BYTES);
}

/* The input is a struct termios, and then keys. They are typed before and after it is set. */
static void type_at_terminal(size_t size_bytes)
{
    uint64_t keys_vaddr = INPUT_VADDR + sizeof(struct termios);
    uint64_t key_count = size_bytes - MIN(size_bytes, sizeof(struct termios));
    long master = CALL(open, text("/dev/ptmx"), O_RDWR | O_NONBLOCK);

    CALL(ioctl, master, TIOCSPTLCK, LEND(int, 0));

    long slave = CALL(ioctl, master, TIOCGPTPEER, O_RDWR | O_NONBLOCK | O_NOCTTY);

    if (slave < 0)
        abort();
    for (int round = 0; round < 6; round++) {
        CALL(write, master, keys_vaddr, key_count);
        CALL(ioctl, slave, TCSETS, INPUT_VADDR);
    }
    CALL(write, slave, keys_vaddr, key_count);
    CALL(read, slave, RESULTS_VADDR, RESULTS_BYTES);
    CALL(read, master, RESULTS_VADDR, RESULTS_BYTES);
}

/* One socket is bound to the input's first half, and another goes to its second. */
static void meet_at_address(unsigned domain, unsigned type, size_t size_bytes)
{
    uint64_t half_bytes = size_bytes / 2, second_vaddr = INPUT_VADDR + half_bytes;
    long server = CALL(socket, domain, type | O_NONBLOCK);
    long client = CALL(socket, domain, type | O_NONBLOCK);

    CALL(bind, server, INPUT_VADDR, half_bytes);
    CALL(listen, server, 1);
    CALL(getsockname, server, RESULTS_VADDR, LEND(int, PAGE_BYTES));
    CALL(sendto, client, RESULTS_VADDR, 1, MSG_NOSIGNAL, second_vaddr, half_bytes);
    CALL(connect, client, second_vaddr, half_bytes);
    CALL(getpeername, client, RESULTS_VADDR, LEND(int, PAGE_BYTES));
    CALL(accept, server, RESULTS_VADDR, LEND(int, PAGE_BYTES));
    CALL(recvfrom, server, RESULTS_VADDR, 1, 0, RESULTS_VADDR, LEND(int, PAGE_BYTES));
    CALL(bind, client, second_vaddr, half_bytes);
}

static void use_addresses(size_t size_bytes)
{
    static const unsigned domains[] = { AF_UNIX, AF_INET, AF_INET6 };

    for (size_t i = 0; i < ARRAY_LEN(domains); i++) {
        meet_at_address(domains[i], SOCK_STREAM, size_bytes);
        meet_at_address(domains[i], SOCK_DGRAM, size_bytes);
    }
}

/* A struct msghdr with one byte of data. */
static uint64_t message(uint64_t control_vaddr, uint64_t control_bytes)
{
    return LEND(uint64_t, 0, 0, LEND(uint64_t, RESULTS_VADDR, 1), 1, control_vaddr, control_bytes,
                0);
}

static void send_control_messages(size_t size_bytes)
{
    int ends[2];

    CALL(socketpair, AF_UNIX, SOCK_STREAM | O_NONBLOCK, 0, RESULTS_VADDR);
    get_user(task, ends, RESULTS_VADDR, sizeof(ends));
    CALL(sendmsg, ends[0], message(INPUT_VADDR, size_bytes), 0);
    CALL(recvmsg, ends[1], message(RESULTS_VADDR, size_bytes / 2), MSG_PEEK);
    CALL(recvmsg, ends[1], message(RESULTS_VADDR, size_bytes), 0);
    CALL(close_range, ends[0], UINT32_MAX, 0);
}

static int find_counter(const struct job_counters *counters, const struct counter_request *request)
{
    (void)counters;
    return strcmp(request->name, "instructions") == 0 ? 0 : -1;
}

static void update_counters(struct job_counters *counters)
{
    (void)counters;
}

/* The input is two of struct perf_event_attr, one in each half, for a group. */
static void open_events(size_t size_bytes)
{
    static struct job_counters counters = { find_counter, update_counters };

    linux_offer_counters(machine.system, &counters);

    long leader = CALL(perf_event_open, INPUT_VADDR, 0, -1, -1, 0);
    long member = CALL(perf_event_open, INPUT_VADDR + size_bytes / 2, 0, -1, MAX(leader, -1), 0);

    CALL(ioctl, leader, PERF_EVENT_IOC_ENABLE, 0);
    CALL(read, leader, RESULTS_VADDR, size_bytes);
    CALL(read, member, RESULTS_VADDR, RESULTS_BYTES);
    CALL(close, leader);
    CALL(read, member, RESULTS_VADDR, RESULTS_BYTES);
}

/* Whatever the lines say, the translator is told only of addresses where code was generated. */
static void write_perf_map(size_t size_bytes)
{
    static struct plan_job profiled;
    struct areas *areas = task->process->areas;

    profiled = *machine.system->job;
    profiled.flags |= JOB_PROFILE;
    machine.system->job = &profiled;
    areas->generated_code = (struct extent){ INPUT_VADDR, LENT_VADDR };
    CALL(mkdir, text("/tmp"), 0777);

    long file = CALL(creat, text("/tmp/perf-1000.map"), 0644);

    if (file < 0)
        abort();
    CALL(write, file, INPUT_VADDR, size_bytes / 2);
    CALL(write, file, INPUT_VADDR + size_bytes / 2, size_bytes - size_bytes / 2);

    struct extent named = areas->space.named;

    if (named.end && (named.start < INPUT_VADDR || named.end > LENT_VADDR))
        abort();
}

/*
 * The input is a signal's frame, and may point to vector registers within itself. Ring 0 would
 * fault on loading a reserved bit of MXCSR or a state that is not enabled. SDM vol. 1, 13.8.1.
 */
static void return_from_signal(size_t size_bytes)
{
    (void)size_bytes;
    task->thread.registers->rsp = INPUT_VADDR;
    machine_call(task, SYS_rt_sigreturn, (uint64_t[6]){ 0 });
    if (!machine_choose())
        return;

    const struct xsave_area *vectors = task->thread.xsave_area;

    if (vectors->mxcsr > UINT16_MAX || vectors->in_use & ~machine.cpu.xsave_states)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    static void (*const parsers[UINT8_MAX + 1])(size_t size_bytes) = {
        ['a'] = use_addresses,      ['c'] = send_control_messages, ['e'] = open_events,
        ['f'] = return_from_signal, ['m'] = write_perf_map,        ['p'] = walk_paths,
        ['s'] = run_script,         ['t'] = type_at_terminal,
    };

    if (!size_bytes || size_bytes > INPUT_BYTES || !parsers[bytes[0]])
        return 0;
    machine_start(0);
    task = machine_choose();
    lent_bytes = 0;
    CALL(mmap, INPUT_VADDR, RESULTS_VADDR + RESULTS_BYTES - INPUT_VADDR, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    if (put_user(task, INPUT_VADDR, bytes + 1, size_bytes - 1))
        abort();
    parsers[bytes[0]](size_bytes - 1);
    machine_stop();
    return 0;
}
