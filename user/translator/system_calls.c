/* Sorts Linux's calls into the few kinds that lib/model/weights.h has a charge for. */
#include "user/translator/system_calls.h"

#include "lib/bytes.h"
#include "lib/model/weights.h"
#include "user/translator/pages.h"
#include "user/translator/simulate.h"

#define ERRNO_MAX     4095
#define MAP_ANONYMOUS 0x20
#define MADV_DONTNEED 4
#define CLONE_THREAD  0x10000
#define PENDING_CALLS 256

enum call_kind {
    CALL_PLAIN,
    CALL_CLOCK,
    CALL_READ, /* into the buffer that its second argument names */
    CALL_TRANSFER,
    CALL_PATH,
    CALL_WAIT,
    CALL_MMAP,
    CALL_MREMAP,
    CALL_MADVISE,
    CALL_BRK,
    CALL_OTHER_MAPPING,
    CALL_FORK,
    CALL_CLONE,
    CALL_CLONE3,
    CALL_EXECUTE,
};

/* clang-format off */
static const uint8_t kinds[] = {
    [96] = CALL_CLOCK, [201] = CALL_CLOCK,          /* gettimeofday, time */
    [228 ... 229] = CALL_CLOCK, [309] = CALL_CLOCK, /* clock_gettime, clock_getres, getcpu */
    [0] = CALL_READ, [17] = CALL_READ,              /* read, pread */
    [45] = CALL_READ, [217] = CALL_READ,            /* recvfrom, getdents64 */
    [1] = CALL_TRANSFER, [18 ... 20] = CALL_TRANSFER,        /* write, pwrite, readv, writev */
    [40] = CALL_TRANSFER, [44] = CALL_TRANSFER,              /* sendfile, sendto */
    [46 ... 47] = CALL_TRANSFER, [275] = CALL_TRANSFER,      /* sendmsg, recvmsg, splice */
    [295 ... 296] = CALL_TRANSFER, [318] = CALL_TRANSFER,    /* preadv, pwritev, getrandom */
    [326 ... 328] = CALL_TRANSFER,                           /* copy_file_range, preadv2... */
    [2] = CALL_PATH, [4] = CALL_PATH, [6] = CALL_PATH,       /* open, stat, lstat */
    [21] = CALL_PATH, [80] = CALL_PATH,                      /* access, chdir */
    [82 ... 90] = CALL_PATH, [257 ... 269] = CALL_PATH,      /* rename to chmod; their *at forms */
    [316] = CALL_PATH, [332] = CALL_PATH,                    /* renameat2, statx */
    [437] = CALL_PATH, [439] = CALL_PATH,                    /* openat2, faccessat2 */
    [35] = CALL_WAIT, [61] = CALL_WAIT,                      /* nanosleep, wait4 */
    [202] = CALL_WAIT, [230] = CALL_WAIT,                    /* futex, clock_nanosleep */
    [9] = CALL_MMAP, [25] = CALL_MREMAP, [28] = CALL_MADVISE, [12] = CALL_BRK,
    [10 ... 11] = CALL_OTHER_MAPPING,                        /* mprotect, munmap */
    [57 ... 58] = CALL_FORK, [56] = CALL_CLONE, [435] = CALL_CLONE3,
    [59] = CALL_EXECUTE, [322] = CALL_EXECUTE,               /* execve, execveat */
};
/* clang-format on */

/* Calls that have not returned, by their thread's RSP. */
static struct pending {
    uint64_t rip, rsp;
    struct site site;
    uint8_t kind;
} pending_calls[PENDING_CALLS];

static uint64_t program_break;

static struct pending *pending_call(void)
{
    return &pending_calls[context.registers[RSP] * 0x9e3779b97f4a7c15 >> 56];
}

static unsigned cycles_of(enum call_kind kind)
{
    switch (kind) {
    case CALL_CLOCK:
        return COST_CLOCK_CALL;
    case CALL_READ ... CALL_TRANSFER:
        return COST_TRANSFER_CALL;
    case CALL_PATH:
        return COST_PATH_CALL;
    case CALL_WAIT:
        return COST_WAIT_CALL;
    case CALL_MMAP ... CALL_OTHER_MAPPING:
        return COST_MAPPING_CALL;
    default:
        return COST_SYSTEM_CALL;
    }
}

/* Until the model is on, calls are followed only for the pages that they map. */
static void charge(struct site site, enum model_signal signal, int64_t cycles)
{
    if (CONTROL->modelled)
        simulate_charge(site, signal, cycles);
}

static void charge_clone(struct site site, uint64_t flags)
{
    charge(site, MODEL_THREAD_CYCLES, flags & CLONE_THREAD ? COST_THREAD : COST_PROCESS);
}

void system_calls_charge(void)
{
    uint64_t number = context.registers[RAX];
    enum call_kind kind = number < ARRAY_LEN(kinds) ? kinds[number] : CALL_PLAIN;
    struct site site = simulate_last_site();

    charge(site, MODEL_SYSTEM_CALL_CYCLES, cycles_of(kind));
    if (kind == CALL_FORK || kind == CALL_CLONE)
        charge_clone(site, kind == CALL_CLONE ? context.registers[RDI] : 0);

    /* It returns only if it fails, and then this is taken back. */
    if (kind == CALL_EXECUTE)
        charge(site, MODEL_THREAD_CYCLES, COST_EXECUTE_PROGRAM);
    *pending_call() = (struct pending){ CONTROL->rip, context.registers[RSP], site, kind };
}

/* Linux takes the faults of a buffer that it fills. */
static void charge_buffer(struct site site, uint64_t vaddr, uint64_t size_bytes)
{
    int64_t faults = 0;

    for (uint64_t at = vaddr; at < vaddr + size_bytes; at = align_down(at, PAGE_BYTES) + PAGE_BYTES)
        faults += pages_touch(at);
    charge(site, MODEL_PAGE_FAULT_CYCLES, faults * COST_PAGE_FAULT);
}

static void follow_mapping(enum call_kind kind, uint64_t result)
{
    uint64_t vaddr = context.registers[RDI], size_bytes = context.registers[RSI];
    uint64_t third = context.registers[RDX];

    if (kind == CALL_MMAP) {
        pages_renew(result, size_bytes, !(context.registers[R10] & MAP_ANONYMOUS));
    } else if (kind == CALL_MREMAP && result != vaddr) {
        pages_renew(result, third, false);
        pages_move(result, vaddr, MIN(size_bytes, third));
    } else if (kind == CALL_MREMAP && third > size_bytes) {
        pages_renew(vaddr + size_bytes, third - size_bytes, false);
    } else if (kind == CALL_MADVISE && third == MADV_DONTNEED) {
        pages_renew(vaddr, size_bytes, false);
    } else if (kind == CALL_BRK) {
        if (result < program_break)
            pages_renew(result, program_break - result, false);
        program_break = result;
    }
    simulate_recheck_pages();
}

void system_calls_follow_return(void)
{
    struct pending call = *pending_call();
    uint64_t result = context.registers[RAX];

    if (call.rip != CONTROL->rip || call.rsp != context.registers[RSP])
        return;
    pending_call()->kind = CALL_PLAIN;
    if (call.kind == CALL_EXECUTE)
        charge(call.site, MODEL_THREAD_CYCLES, -COST_EXECUTE_PROGRAM);
    if (result >= (uint64_t)-ERRNO_MAX)
        return;
    if (call.kind == CALL_READ || call.kind == CALL_TRANSFER)
        charge(call.site, MODEL_SYSTEM_CALL_CYCLES, (int64_t)(result * COST_TRANSFER_KIB / KIB));
    if (call.kind == CALL_READ)
        charge_buffer(call.site, context.registers[RSI], result);
    if (call.kind >= CALL_MMAP && call.kind <= CALL_BRK)
        follow_mapping(call.kind, result);

    /* Its flags are in memory, which only its success has shown to be readable. */
    if (call.kind == CALL_CLONE3)
        charge_clone(call.site, bytes_number((void *)context.registers[RDI], sizeof(uint64_t)));
}
