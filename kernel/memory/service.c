/* Maps the ring-3 service and calls into it. */
#include "kernel/memory/service.h"

#include "lib/bytes.h"
#include "lib/crc32.h"
#include "lib/platform/page_tables.h"

#define STACK_BYTES         sizeof(((struct service_data *)NULL)->stack)
#define BULK_MIN_BYTES      (2 * KIB) /* less is not worth the crossing */
#define TIMED_TURNS         200
#define SLOW_TICKS_PER_TURN 500
#define CALL_LIMIT_US       60000000

extern const char service_image_end[];

static uint64_t own_space;
static bool bulk_in_ring_3;

/* The page of stubs lies just before the data. */
static bool map_into(uint64_t space, struct extents *memory, const void *data, uint64_t data_bytes)
{
    const struct mapping code = {
        .paddr = arch_paddr(&service_image),
        .size_bytes = service_image_end - (const char *)&service_image,
        .access = ACCESS_READ | ACCESS_EXECUTE,
        .borrowed = true,
    };
    const struct mapping stubs = { arch_paddr(data) - PAGE_BYTES, PAGE_BYTES,
                                   code.access | ACCESS_WRITE, .borrowed = true };

    return arch_space_map(space, memory, SERVICE_CODE_VADDR, code) &&
           arch_space_map(space, memory, SERVICE_STUBS_VADDR, stubs) &&
           arch_space_map(space, memory, SERVICE_DATA_VADDR,
                          (struct mapping){ arch_paddr(data), align_up(data_bytes, PAGE_BYTES),
                                            ACCESS_WRITE, .borrowed = true });
}

static void *take_data(struct extents *memory, uint64_t data_bytes)
{
    uint64_t paddr =
        extents_take_lowest(memory, PAGE_BYTES + align_up(data_bytes, PAGE_BYTES), PAGE_BYTES);

    return paddr ? arch_physical(paddr + PAGE_BYTES) : NULL;
}

bool service_start(struct extents *memory)
{
    const void *stacks = take_data(memory, LANE_COUNT * STACK_BYTES);

    own_space = arch_space_create(memory);
    if (!own_space || !stacks || !map_into(own_space, memory, stacks, LANE_COUNT * STACK_BYTES))
        return false;
    arch_space_expose_ram(own_space);
    return true;
}

struct service_data *service_create_data(struct extents *memory)
{
    struct service_data *data = take_data(memory, sizeof(*data));

    if (data)
        service_clear(data, offsetof(struct service_data, regions));
    return data;
}

bool service_map(uint64_t space, struct extents *memory, struct service_data *data)
{
    return map_into(space, memory, data, sizeof(*data));
}

uint64_t service_enter(void)
{
    return arch_space_enter(own_space);
}

struct user_registers *service_start_call(uint64_t function)
{
    struct user_registers *registers = arch_user_registers();

    arch_user_start(registers, service_image.call, SERVICE_DATA_VADDR + STACK_BYTES);
    registers->rax = function;
    return registers;
}

/* Ends at the function's system call, at a fault, or at an interrupt if those are on. */
static enum user_exit finish_call(struct user_registers *registers)
{
    enum user_exit exit;

    do
        exit = arch_user_run(registers);
    while (exit == EXIT_NMI || exit == EXIT_EARLY_NMI);
    return exit;
}

bool service_call(uint64_t function)
{
    service_start_call(function);
    return service_resume_call() == EXIT_SYSCALL;
}

enum user_exit service_resume_call(void)
{
    struct user_registers *registers = arch_user_registers();

    /* The program can have overwritten the marks with anything. */
    registers->rflags |= RFLAGS_INTERRUPTS;
    arch_timer_set(arch_ticks_of_us(CALL_LIMIT_US));

    uint64_t start = arch_tsc();
    enum user_exit exit;

    do
        exit = finish_call(registers);
    while (exit == EXIT_INTERRUPT && arch_tsc() - start < arch_ticks_of_us(CALL_LIMIT_US) / 2);
    arch_timer_set(0);
    return exit;
}

/* This may come in the middle of a program's system call. */
static uint64_t call_bulk(uint64_t function, uint64_t rdi, uint64_t rsi, uint64_t rdx)
{
    struct user_registers saved = *arch_user_registers();
    struct user_registers *registers = service_start_call(function);
    uint64_t left = service_enter();

    registers->rsp += arch_lane() * STACK_BYTES;
    registers->rdi = rdi;
    registers->rsi = rsi;
    registers->rdx = rdx;
    if (finish_call(registers) != EXIT_SYSCALL)
        kernel_panic("exception %lu in the service at 0x%lx", registers->vector, registers->rip);

    uint64_t result = registers->rax;

    arch_space_enter(left);
    *registers = saved;
    return result;
}

void service_take_over_if_faster(void)
{
    uint64_t least_ticks = UINT64_MAX;

    for (int i = 0; i < 3; i++) {
        uint64_t start = arch_tsc();

        for (int turn = 0; turn < TIMED_TURNS; turn++)
            __asm__ volatile("");

        uint64_t ticks = arch_tsc() - start;

        least_ticks = MIN(least_ticks, ticks);
    }
    bulk_in_ring_3 = least_ticks > TIMED_TURNS * SLOW_TICKS_PER_TURN;
}

bool service_has_taken_over(void)
{
    return bulk_in_ring_3;
}

static bool goes_to_ring_3(uint64_t size_bytes)
{
    return bulk_in_ring_3 && size_bytes >= BULK_MIN_BYTES;
}

static uint64_t exposed(const void *bytes)
{
    return SPACE_RAM_VADDR + arch_paddr(bytes);
}

void service_clear(void *to, uint64_t size_bytes)
{
    if (goes_to_ring_3(size_bytes))
        call_bulk(service_image.clear, exposed(to), 0, size_bytes);
    else
        bytes_clear(to, size_bytes);
}

void service_copy(void *to, const void *from, uint64_t size_bytes)
{
    if (goes_to_ring_3(size_bytes))
        call_bulk(service_image.copy, exposed(to), exposed(from), size_bytes);
    else
        bytes_copy(to, from, size_bytes);
}

uint32_t service_crc(const void *bytes, size_t size_bytes)
{
    return bulk_in_ring_3 ? call_bulk(service_image.crc, exposed(bytes), size_bytes, 0)
                          : crc32_of(bytes, size_bytes);
}

uint64_t service_count_zeros(const void *bytes, uint64_t size_bytes)
{
    const uint64_t *words = bytes, *end = words + size_bytes / sizeof(*words);
    uint64_t from = exposed(bytes);

    return goes_to_ring_3(size_bytes)
               ? call_bulk(service_image.skip_zeros, from, from + size_bytes, 0) - from
               : (bytes_skip_zeros(words, end) - words) * sizeof(*words);
}

uint64_t service_count_accessed(uint64_t space, uint64_t start, uint64_t end)
{
    return goes_to_ring_3((end - start) / PAGE_BYTES * sizeof(uint64_t))
               ? call_bulk(service_image.count_accessed, space, start, end)
               : page_tables_accessed_bytes(PHYSICAL_BASE_VADDR, space, start, end);
}

/* A software hypervisor may not even know XRSTOR in ring 0. */
void service_exchange_vectors(struct vectors *save, const struct vectors *load, bool xsave)
{
    if (bulk_in_ring_3)
        call_bulk(service_image.exchange, save ? exposed(save) : 0, load ? exposed(load) : 0,
                  xsave);
    else
        vectors_exchange(save, load, xsave);
}
