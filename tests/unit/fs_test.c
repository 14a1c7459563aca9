/* linux/fs/ against plain models, and under random calls with a heap that fails. */
#include "tests/unit/fs.h"

#include <stdio.h>

#include "linux/net/socket.h"

#define NAME_COUNT  300
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define TIOCSPTLCK  0x40045431
#define TIOCGPTPEER 0x5441

static uint64_t below(uint64_t limit)
{
    return random_next(&world.random) % limit;
}

static void start_with_a_file(void)
{
    reset();
    start((struct plan_file[]){ given("given", S_IFREG | 0644, "from the plan", 13) }, 1);
}

TEST(a_file_holds_what_a_flat_array_would)
{
    static uint8_t model[2 * MIB + 1];
    uint64_t size_bytes = 13;

    start_with_a_file();
    memcpy(model, "from the plan", size_bytes);

    long file = CALL(open, text("given"), O_RDWR);

    for (int i = 0; i < 400; i++) {
        uint64_t offset = below(BIT(below(21))), length = 1 + below(BIT(below(21)));
        uint64_t kind = below(8);

        if (kind < 4) {
            memset(memory + 7, i, length);
            assert_int_equal(CALL(pwrite64, file, MEMORY_VADDR + 7, length, offset), length);
            memset(model + offset, i, length);
            size_bytes = MAX(size_bytes, offset + length);
        } else if (kind == 4) {
            assert_int_equal(CALL(ftruncate, file, offset), 0);
            memset(model + offset, 0, sizeof(model) - offset);
            size_bytes = offset;
        } else if (kind == 5) {
            assert_int_equal(CALL(fallocate, file, 3, offset, length), 0);
            memset(model + offset, 0, length);
        }
        assert_int_equal(CALL(pread64, file, MEMORY_VADDR, sizeof(model), 0), size_bytes);
        assert_true(memcmp(memory, model, size_bytes) == 0);
    }
    assert_non_null(memmem(plan_bytes, PLAN_BYTES, "from the plan", 13));
}

/* Names are numbers. It lists in small pieces, so that positions are used. */
static void expect_listing(const bool *model)
{
    bool seen[NAME_COUNT] = { false };
    long dir = CALL(open, text("."), O_RDONLY);

    for (long size_bytes; (size_bytes = CALL(getdents64, dir, MEMORY_VADDR, 100));) {
        assert_true(size_bytes > 0);
        for (const uint8_t *entry = memory; entry < memory + size_bytes; entry += entry[16]) {
            long number = strtol((const char *)entry + 19, NULL, 10);

            assert_false(entry[19] != '.' && seen[number]);
            seen[number] |= entry[19] != '.';
        }
    }
    assert_memory_equal(seen, model, sizeof(seen));
    CALL(close, dir);
}

static uint64_t name_of(size_t number)
{
    char name[24];

    snprintf(name, sizeof(name), "%03zu", number);
    return text(name);
}

TEST(a_dir_lists_each_name_once_as_they_come_and_go)
{
    struct plan_file entries[NAME_COUNT / 2];
    bool model[NAME_COUNT] = { false };

    reset();
    for (size_t i = 0; i < NAME_COUNT; i += 2) {
        entries[i / 2] = given((char *)memory + (name_of(i) - MEMORY_VADDR), S_IFREG | 0644, "", 0);
        model[i] = true;
    }
    start(entries, ARRAY_LEN(entries));
    for (int i = 0; i < 3000; i++) {
        size_t one = below(NAME_COUNT), other = below(NAME_COUNT);

        if (i % 3 == 0) {
            assert_int_equal(CALL(mknod, name_of(one), 0600), model[one] ? -EEXIST : 0);
            model[one] = true;
        } else if (i % 6 == 1) {
            assert_int_equal(CALL(unlink, name_of(one)), model[one] ? 0 : -ENOENT);
            model[one] = false;
        } else if (i % 6 == 2) {
            bool was_there = model[one];

            assert_int_equal(CALL(rename, name_of(one), name_of(other)), was_there ? 0 : -ENOENT);
            model[one] = false;
            model[other] |= was_there;
        }
        if (i % 50 == 0)
            expect_listing(model);
    }
}

struct range {
    int16_t type, whence;
    int64_t start, length;
    int32_t pid;
};

enum {
    READING,
    WRITING,
    UNLOCKED
};

TEST(locks_on_ranges_behave_as_locks_on_each_byte)
{
    int16_t model[2][40];
    long files[2];

    start_with_a_file();
    for (size_t owner = 0; owner < 2; owner++) {
        files[owner] = CALL(open, text("given"), O_RDWR);
        for (size_t byte = 0; byte < ARRAY_LEN(*model); byte++)
            model[owner][byte] = UNLOCKED;
    }
    for (int i = 0; i < 5000; i++) {
        size_t owner = below(2);
        struct range range = { (int16_t)below(3), 0, (int64_t)below(30), 1 + (int64_t)below(10),
                               0 };
        bool is_free = true;

        for (int64_t byte = range.start; byte < range.start + range.length; byte++)
            is_free &= range.type == UNLOCKED || model[!owner][byte] == UNLOCKED ||
                       (range.type == READING && model[!owner][byte] == READING);
        assert_int_equal(CALL(fcntl, files[owner], F_OFD_SETLK, lend(&range, sizeof(range))),
                         is_free ? 0 : -EAGAIN);
        for (int64_t byte = range.start; is_free && byte < range.start + range.length; byte++)
            model[owner][byte] = range.type;
        range = (struct range){ WRITING, 0, (int64_t)below(40), 1, 0 };
        memcpy(memory, &range, sizeof(range));
        assert_int_equal(CALL(fcntl, files[owner], F_OFD_GETLK, MEMORY_VADDR), 0);
        assert_int_equal(memory[0], model[!owner][range.start]);
    }
}

static struct plan_file *absent_entry;

static void give_absent_entry(uint64_t question)
{
    assert_int_equal(question, 7);
    absent_entry->data = (struct plan_span){ plan_put("late", 4), 4 };
    absent_entry->flags &= ~PLAN_FILE_ABSENT;
}

TEST(the_host_is_asked_for_a_file_once_and_only_when_it_is_opened)
{
    reset();
    world.job.flags = JOB_ASKS;
    world.answer = give_absent_entry;
    absent_entry = start((struct plan_file[]){ given("f", S_IFREG | 0644, "", 0) }, 1);
    absent_entry->flags = PLAN_FILE_ABSENT;
    absent_entry->number = 7;
    assert_int_equal(CALL(stat, text("f"), MEMORY_VADDR), 0);
    assert_int_equal(world.asks, 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(CALL(read, CALL(open, text("f"), O_RDONLY), MEMORY_VADDR, 9), 4);
    assert_memory_equal(memory, "late", 4);
    assert_int_equal(world.asks, 1);
}

TEST(an_entry_that_points_outside_the_plan_is_not_there)
{
    reset();

    struct plan_file *entries = start((struct plan_file[]){ given("a", S_IFREG | 0644, "", 0),
                                                            given("b", S_IFDIR | 0755, "", 0),
                                                            given("c", S_IFLNK | 0777, "", 0) },
                                      3);

    entries[0].data.count = PLAN_BYTES;
    entries[1].data.count = PLAN_BYTES / sizeof(struct plan_file) + 1;
    entries[2].name_offset = UINT32_MAX;
    for (const char *name = "a\0b\0c\0"; *name; name += 2)
        assert_int_equal(CALL(lstat, text(name), MEMORY_VADDR), -ENOENT);
    assert_true(CALL(getdents64, CALL(open, text("."), O_RDONLY), MEMORY_VADDR, 999) > 0);
}

TEST(a_miss_is_told_unless_the_program_then_makes_the_file)
{
    start_with_a_file();
    CALL(access, text("wanted"), 0);
    CALL(access, text("made"), 0);
    CALL(mkdir, text("made"), 0700);
    CALL(access, text("made/inner"), 0);
    CALL(access, text("wanted"), 0);
    CALL(unlink, text("given"));
    CALL(access, text("given"), 0);
    assert_int_equal(world.system.tree->miss_count, 1);
    assert_string_equal(world.system.tree->misses[0].path, "/home/ringside/wanted");
}

/* A sockaddr_in. */
static uint64_t ipv4(uint32_t address, uint16_t port)
{
    const uint32_t words[4] = { AF_INET | (uint32_t)__builtin_bswap16(port) << 16,
                                __builtin_bswap32(address) };

    memcpy(memory + PAGE_BYTES, words, sizeof(words));
    return MEMORY_VADDR + PAGE_BYTES;
}

/* A sockaddr_in6 whose address is zero but for its first and last bytes. */
static uint64_t ipv6(uint8_t first, uint8_t last, uint16_t port)
{
    const uint8_t bytes[28] = { AF_INET6, 0, port >> 8, (uint8_t)port, [8] = first, [23] = last };

    memcpy(memory + PAGE_BYTES, bytes, sizeof(bytes));
    return MEMORY_VADDR + PAGE_BYTES;
}

TEST(no_address_but_the_loopback_can_be_reached_or_taken)
{
    const uint32_t outside = 0xc0000201; /* 192.0.2.1 */

    start_with_a_file();

    long stream = CALL(socket, AF_INET, SOCK_STREAM), newer = CALL(socket, AF_INET6, SOCK_STREAM);
    long datagrams = CALL(socket, AF_INET, SOCK_DGRAM);

    assert_int_equal(CALL(bind, stream, ipv4(outside, 0), 16), -EADDRNOTAVAIL);
    assert_int_equal(CALL(bind, stream, ipv4(0, 80), 16), -EACCES);
    assert_int_equal(CALL(connect, stream, ipv4(0x7f010203, 80), 16), -ECONNREFUSED);
    assert_false(world.system.notices[NOTICE_network_unreachable]);
    assert_int_equal(CALL(connect, stream, ipv4(outside, 80), 16), -ENETUNREACH);
    assert_int_equal(CALL(connect, newer, ipv6(0x20, 1, 80), 28), -ENETUNREACH);
    assert_int_equal(CALL(sendto, datagrams, MEMORY_VADDR, 1, 0, ipv4(outside, 53), 16),
                     -ENETUNREACH);
    assert_true(world.system.notices[NOTICE_network_unreachable]);
}

TEST(a_wildcard_takes_its_port_at_every_address_of_both_families)
{
    start_with_a_file();

    long listener = CALL(socket, AF_INET6, SOCK_STREAM), other = CALL(socket, AF_INET, SOCK_STREAM);

    assert_int_equal(CALL(bind, listener, ipv6(0, 0, 8080), 28), 0);
    assert_int_equal(CALL(listen, listener, 9), 0);
    assert_int_equal(CALL(bind, other, ipv4(0x7f000002, 8080), 16), -EADDRINUSE);
    assert_int_equal(CALL(bind, CALL(socket, AF_INET, SOCK_DGRAM), ipv4(0, 8080), 16), 0);
    assert_int_equal(CALL(connect, other, ipv4(0x7f000002, 8080), 16), 0);
    assert_int_equal(CALL(connect, CALL(socket, AF_INET6, SOCK_STREAM), ipv6(0, 1, 8080), 28), 0);
    CALL(close, listener);
    assert_int_equal(CALL(bind, CALL(socket, AF_INET, SOCK_STREAM), ipv4(0, 8080), 16), 0);
}

/* Random arguments would almost never connect two sockets or open a terminal's two ends. */
static void open_connected_files(void)
{
    uint64_t type = SOCK_STREAM + below(2), port = 2000 + below(3);
    long server = CALL(socket, AF_INET, type), client = CALL(socket, AF_INET, type | O_NONBLOCK);
    long master = CALL(open, text("/dev/ptmx"), O_RDWR);

    CALL(bind, server, ipv4(0, port), 16);
    CALL(listen, server, 1);
    CALL(connect, client, ipv4(0, port), 16);
    memset(memory, 0, sizeof(int));
    CALL(ioctl, master, TIOCSPTLCK, MEMORY_VADDR);
    CALL(ioctl, master, TIOCGPTPEER, O_RDWR);
}

static uint64_t random_argument(void)
{
    static const char *const paths[] = {
        "a", "b", "a/b",       "b/",        "a/..",          "given",
        ".", "",  "/dev/zero", "/dev/fd/4", "/proc/self/fd", "/proc/self/stat"
    };
    static const uint64_t edges[] = { AT_FDCWD, UINT64_MAX, INT64_MAX, 4096, 70000,
                                      0102,     04002,      010600,    0700 };
    uint64_t kind = below(8);

    return kind < 2   ? below(2)
           : kind < 4 ? below(12)
           : kind < 6 ? text(paths[below(ARRAY_LEN(paths))])
           : kind < 7 ? MEMORY_VADDR + 8 * below(8)
                      : edges[below(ARRAY_LEN(edges))];
}

#define ROW(number, name, flags) call_##name,

/* The sanitizers and heap_give() are the judges, and the count of blocks once all is closed. */
TEST(random_calls_with_a_failing_heap_break_nothing_and_leak_nothing)
{
    static long (*const calls[])(struct task *, const uint64_t *) = { FOR_EACH_FILE_CALL(ROW) };
    const char *rounds = getenv("ROUNDS");

    for (long round = 0; round < (rounds ? strtol(rounds, NULL, 10) : 30); round++) {
        start_with_a_file();
        world.random = round;
        world.fails_one_in = round % 2 ? 20 : 0;
        world.process.limits[RLIMIT_FSIZE].soft = 4 * MIB;
        for (int i = 0; i < 10000; i++) {
            uint64_t args[6];

            for (size_t j = 0; j < ARRAY_LEN(args); j++)
                args[j] = random_argument();
            memcpy(memory + 8 * below(16), &(uint64_t){ random_argument() }, sizeof(*args));
            task->progress = task->until_ns = 0;
            if (i % 50 == 0)
                open_connected_files();
            if (i % 20 == 0)
                CALL(socketpair, 1, 1 + below(2), 0, MEMORY_VADDR);
            calls[below(ARRAY_LEN(calls))](task, args);
        }
        fs_exit(task);

        /* What is left belongs to names, so no node is held by more than those and the tree. */
        for (uint64_t i = 0; i < world.system.tree->bucket_count; i++)
            for (const struct entry *entry = world.system.tree->buckets[i]; entry;
                 entry = entry->next_in_bucket)
                if (entry->node && !entry->node->origin)
                    assert_int_equal(entry->node->references, entry->node->nlink);
    }
}

TEST(what_is_closed_and_removed_gives_all_its_memory_back)
{
    start_with_a_file();

    uint64_t before = world.block_count;
    long epoll = CALL(epoll_create, 1);

    assert_int_equal(CALL(mkdir, text("d"), 0700) + CALL(symlink, text("x"), text("d/l")), 0);
    assert_int_equal(CALL(write, CALL(creat, text("d/l"), 0600), MEMORY_VADDR, 2 * MIB), 2 * MIB);
    assert_int_equal(CALL(pipe, MEMORY_VADDR) + CALL(socketpair, 1, 1, 0, MEMORY_VADDR), 0);
    for (uint64_t descriptor = 5; descriptor <= 8; descriptor++) {
        assert_int_equal(CALL(epoll_ctl, epoll, 1, descriptor, MEMORY_VADDR), 0);
        assert_int_equal(CALL(flock, descriptor, 1), 0);
        CALL(write, descriptor, MEMORY_VADDR, 5000);
    }
    assert_int_equal(CALL(unlink, text("d/l")) + CALL(unlink, text("d/x")) + CALL(rmdir, text("d")),
                     0);
    CALL(close_range, 3, 99, 0);

    /* The working directory keeps its room for names. */
    assert_int_equal(world.block_count, before + 1);
}
