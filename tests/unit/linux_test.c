/* Linux's memory, processes and signals, and the scheduler under them. */
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/random.h"
#include "linux/syscalls.h"
#include "linux/task/usage.h"
#include "tests/unit/machine.h"
#include "tests/unit/test.h"

#define WINDOW_VADDR UINT64_C(0x300000000000) /* where this process has nothing either */
#define WINDOW_PAGES 40
#define READ_WRITE   (PROT_READ | PROT_WRITE)
#define ANONYMOUS    (MAP_PRIVATE | MAP_ANONYMOUS)

#define CLONE_A_THREAD 0x10f00

#define CALL(task, name, ...) machine_call(task, SYS_##name, (uint64_t[6]){ __VA_ARGS__ })

/* The headers that declare these would redefine Linux's constants. */
long syscall(long number, ...);
int *__errno_location(void); /* NOLINT(bugprone-reserved-identifier) */

static uint64_t random_state;

static uint64_t below(uint64_t bound)
{
    return random_next(&random_state) % bound;
}

static void call_both(struct task *task, long number, const uint64_t *args)
{
    long native = syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);

    native = native == -1 ? -*__errno_location() : native;
    machine_call(task, number, args);
    if ((long)task->thread.registers->rax != native)
        fail_msg("call %ld(%lx, %lx, %lx, %lx) gave %ld, and Linux %ld", number, args[0], args[1],
                 args[2], args[3], task->thread.registers->rax, native);
}

/* Reads or writes a byte of this process, if the page allows it. */
static bool touch_natively(long number, uint64_t vaddr, uint8_t *byte)
{
    return syscall(number, syscall(SYS_getpid), &(struct iovec){ byte, 1 }, 1,
                   &(struct iovec){ (void *)vaddr, 1 }, 1, 0) == 1;
}

static void change_at_random(struct task *task)
{
    static const uint64_t accesses[] = { PROT_NONE, PROT_READ, READ_WRITE, READ_WRITE };
    uint64_t first = below(WINDOW_PAGES - 8), vaddr = WINDOW_VADDR + first * PAGE_BYTES;
    uint64_t size_bytes = below(8 * PAGE_BYTES), access = accesses[below(ARRAY_LEN(accesses))];
    uint64_t flags =
        ANONYMOUS | (below(3) ? MAP_FIXED : MAP_FIXED_NOREPLACE) | below(2) * MAP_NORESERVE;
    uint64_t elsewhere = WINDOW_VADDR + below(WINDOW_PAGES - 8) * PAGE_BYTES;
    const struct {
        long number;
        uint64_t args[6];
    } calls[] = {
        { SYS_mmap, { vaddr, size_bytes, access, flags, -1 } },
        { SYS_mmap, { vaddr, size_bytes, access, flags, -1 } },
        { SYS_munmap, { vaddr, size_bytes / 2 } },
        { SYS_mprotect, { vaddr, size_bytes, access } },
        { SYS_madvise, { vaddr, size_bytes, MADV_DONTNEED } },
        { SYS_msync, { vaddr, size_bytes, MS_SYNC } },
        { SYS_mremap, { vaddr, PAGE_BYTES, size_bytes + 1 } },
        { SYS_mremap, { vaddr, PAGE_BYTES, size_bytes + 1, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere } },
    }, *chosen = &calls[below(ARRAY_LEN(calls))];

    /* Kernels differ in which error they find first. */
    if (chosen->number != SYS_mremap || areas_find(task->process->areas, vaddr))
        call_both(task, chosen->number, chosen->args);
}

TEST(random_mappings_hold_what_this_kernel_s_do)
{
    struct task *task = machine_start(0);
    uint8_t probe;

    if (!touch_natively(SYS_process_vm_readv, (uintptr_t)&random_state, &probe))
        SKIP("process_vm_readv() is not allowed here");
    for (unsigned turn = 0; turn < 3000; turn++) {
        change_at_random(task);
        for (uint64_t page = 0; page < WINDOW_PAGES; page++) {
            uint64_t vaddr = WINDOW_VADDR + page * PAGE_BYTES;
            uint8_t ours = 0, native = 0, next = below(256);

            assert_int_equal(!get_user(task, &ours, vaddr, 1),
                             touch_natively(SYS_process_vm_readv, vaddr, &native));
            assert_int_equal(ours, native);
            if (!below(4))
                assert_int_equal(!put_user(task, vaddr, &next, 1),
                                 touch_natively(SYS_process_vm_writev, vaddr, &next));
        }
    }
}

TEST(a_mapping_goes_in_the_highest_gap_that_holds_it)
{
    struct task *task = machine_start(0);
    const uint64_t top = task->process->areas->guard.start;
    static bool is_mapped[4000]; /* by pages down from the top */

    for (unsigned turn = 0; turn < 4000; turn++) {
        uint64_t count = 1 + below(4), depth = below(400), run = 0;
        bool maps = below(2);

        if (maps) {
            for (depth = 0; run < count; depth++)
                run = is_mapped[depth] ? 0 : run + 1;
            depth -= count;
            CALL(task, mmap, 0, count * PAGE_BYTES, below(2) * PROT_READ, ANONYMOUS);
            assert_int_equal(task->thread.registers->rax, top - (depth + count) * PAGE_BYTES);
        } else {
            CALL(task, munmap, top - (depth + count) * PAGE_BYTES, count * PAGE_BYTES);
        }
        memset(is_mapped + depth, maps, count);
    }
}

static void touch_pages(struct task *task, uint64_t first, uint64_t count)
{
    assert_int_equal(put_user(task, WINDOW_VADDR + first * PAGE_BYTES, NULL, count * PAGE_BYTES),
                     0);
}

TEST(a_job_s_peak_is_what_its_processes_held_at_one_time)
{
    struct task *parent = machine_start(0);
    const uint64_t own_pages = 1; /* the top of its stack */

    assert_ptr_equal(machine_choose(), parent);
    CALL(parent, mmap, WINDOW_VADDR, 1000 * PAGE_BYTES, READ_WRITE, ANONYMOUS | MAP_FIXED);
    touch_pages(parent, 0, 100);
    CALL(parent, fork, 0);
    touch_pages(parent, 100, 20);
    CALL(parent, wait4, -1);

    struct task *child = machine_choose();

    touch_pages(child, 50, 350);
    CALL(child, munmap, WINDOW_VADDR, 1000 * PAGE_BYTES);
    CALL(child, exit_group, 0);
    assert_ptr_equal(machine_choose(), parent);
    touch_pages(parent, 120, 30);
    CALL(parent, getpid, 0);

    struct memory_use job = usage_of_job(machine.system);

    assert_int_equal(job.touched_pages, own_pages + 150 + 300);
    assert_int_equal(job.peak_bytes / PAGE_BYTES, 2 * own_pages + 120 + 400);
    assert_int_equal(usage_of_process(parent->process).peak_bytes / PAGE_BYTES, own_pages + 150);
    assert_int_equal(parent->process->children_memory.peak_bytes / PAGE_BYTES, own_pages + 400);
    assert_int_equal(parent->process->children_memory.touched_pages, 300);
}

static size_t count_blocks(void)
{
    size_t count = 0;

    for (const struct block *block = machine.blocks; block; block = block->next)
        count++;
    return count;
}

TEST(a_child_gives_back_all_but_its_account)
{
    struct task *parent = machine_start(0);
    uint64_t free_bytes = 0;
    size_t blocks = 0;

    CALL(parent, mmap, WINDOW_VADDR, 3 * MIB, READ_WRITE, ANONYMOUS | MAP_FIXED);
    put_user(parent, WINDOW_VADDR, "/p", sizeof("/p"));
    for (unsigned round = 0; round < 4; round++) {
        assert_ptr_equal(machine_choose(), parent);
        CALL(parent, fork, 0);
        CALL(parent, wait4, -1, WINDOW_VADDR + 8);

        struct task *child = machine_choose();
        unsigned status = 0;

        CALL(child, alarm, 5);
        CALL(child, clone, CLONE_A_THREAD);
        if (round % 2)
            CALL(child, execve, WINDOW_VADDR);
        CALL(child, exit_group, round);
        assert_ptr_equal(machine_choose(), parent);
        get_user(parent, &status, WINDOW_VADDR + 8, sizeof(status));
        assert_int_equal(status, round << 8);
        assert_null(machine.scheduler.timers);

        /* The first fork also frees the unused stack. Each round has two more threads. */
        assert_true(!round || extents_total_bytes(&machine.memory) == free_bytes);
        assert_true(!round || count_blocks() <= blocks + 4);
        free_bytes = extents_total_bytes(&machine.memory);
        blocks = count_blocks();
    }
}

/* The threads, by number, that get the first turns of four that never wait. */
static uint64_t first_turns(uint64_t seed)
{
    struct task *task = machine_start(seed);
    uint64_t turns = 0;

    for (unsigned i = 0; i < 3; i++)
        CALL(task, clone, CLONE_A_THREAD);
    for (unsigned i = 0; i < 12; i++) {
        task = machine_choose();
        turns = turns << 4 | task->thread.counts->number;

        uint64_t until = scheduler_until(&machine.scheduler);

        assert_true(seed || until == machine.scheduler.work + SLICE_INSTRUCTIONS);
        machine.scheduler.work = until;
    }
    return turns;
}

TEST(turns_go_round_in_order_unless_a_seed_mixes_them)
{
    assert_int_equal(first_turns(0), 0x012301230123);
    assert_int_equal(first_turns(1), first_turns(1));
    assert_int_not_equal(first_turns(1), first_turns(2));
}

TEST(a_lone_thread_has_no_deadline_and_its_sleep_is_a_leap)
{
    struct task *task = machine_start(0);
    uint64_t rsp = machine_choose()->thread.registers->rsp;

    assert_int_equal(scheduler_until(&machine.scheduler), NEVER);
    put_user_time(task, rsp, 7 * UINT64_C(1000000000), 1);
    CALL(task, nanosleep, rsp);
    assert_ptr_equal(machine_choose(), task);
    assert_int_equal(machine.scheduler.now_ns, 7000010000);
    CALL(task, pause, 0);
    assert_null(machine_choose());
}

/* Mostly what a call could make sense of, so that it gets past its checks. */
static uint64_t wild_word(void)
{
    static const uint64_t flags[] = {
        CLONE_A_THREAD, 0x4111, 0x04000004, 0x1c000000, 0x22, 0x4032
    };
    const uint64_t words[] = {
        0,
        0,
        below(4),
        below(16),
        below(70),
        8,
        8,
        -below(4),
        FIRST_PID + below(12),
        WINDOW_VADDR + 8 * below(64),
        WINDOW_VADDR + 8 * below(64),
        WINDOW_VADDR + 8 * below(64),
        WINDOW_VADDR + PAGE_BYTES * (1 + below(8)),
        PAGE_BYTES * below(8),
        BIT(below(64)),
        flags[below(ARRAY_LEN(flags))],
        random_next(&random_state),
    };

    return words[below(ARRAY_LEN(words))];
}

#define NUMBER_OF(number, name, flags) number,

static void call_wildly(struct task *task)
{
    static const long numbers[] = { FOR_EACH_MEMORY_CALL(NUMBER_OF)
                                        FOR_EACH_PROCESS_CALL(NUMBER_OF) };
    long number = numbers[below(ARRAY_LEN(numbers))];
    uint64_t args[6], word = wild_word();

    /* The first process would mostly end at once. */
    if (task->tid == FIRST_PID) {
        machine_call(task, machine.system->task_count < 8 ? SYS_fork : SYS_sched_yield,
                     (uint64_t[6]){ 0 });
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(args); i++)
        args[i] = wild_word();
    put_user(task, WINDOW_VADDR + 8 * below(80), &word, sizeof(word));
    put_user(task, task->thread.registers->rsp + 8 * below(200), &word, sizeof(word));
    machine_call(task, number, args);
}

TEST(wild_calls_leave_the_kernel_sound)
{
    unsigned calls = 0;

    for (uint64_t seed = 0; seed < 40; seed++) {
        struct task *task = machine_start(seed);

        CALL(task, mmap, WINDOW_VADDR, 4 * PAGE_BYTES, READ_WRITE, ANONYMOUS | MAP_FIXED);
        CALL(task, munmap, SPACE_END_VADDR - 8 * MIB, 8 * MIB - 64 * KIB);
        for (unsigned i = 0; i < 80; i++)
            put_user(task, WINDOW_VADDR + 8 * i, &(uint64_t){ wild_word() }, sizeof(uint64_t));
        signal_block(task, BITS(63, 32));
        for (unsigned i = 0; i < 3000 && (task = machine_choose()); i++, calls++) {
            assert_true(task->thread.registers->rip < BIT(47));
            assert_true(thread_base(&task->thread, SEGMENT_FS) < BIT(47));
            assert_false(thread_xsave_area(&task->thread)->mxcsr & ~XSAVE_MXCSR_BITS);
            machine.scheduler.work += SLICE_INSTRUCTIONS / 8;
            call_wildly(task);
        }
    }
    assert_true(calls > 60000);
}
