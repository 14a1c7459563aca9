/* Maps the ring-3 helper and calls into it. */
#include "kernel/memory/user_helper.h"

#include "lib/bytes.h"

#define STACK_BYTES   sizeof(((struct helper_data *)NULL)->stack)
#define CALL_LIMIT_US 60000000

extern const char helper_image_end[];

static uint64_t own_space;

/* The page of stubs lies just before the data. */
static bool map_into(uint64_t space, struct extents *memory, const void *data, uint64_t data_bytes)
{
    const struct mapping code = {
        .paddr = arch_paddr(&helper_image),
        .size_bytes = helper_image_end - (const char *)&helper_image,
        .access = ACCESS_READ | ACCESS_EXECUTE,
        .borrowed = true,
    };
    const struct mapping stubs = { arch_paddr(data) - PAGE_BYTES, PAGE_BYTES,
                                   code.access | ACCESS_WRITE, .borrowed = true };

    return arch_space_map(space, memory, HELPER_CODE_VADDR, code) &&
           arch_space_map(space, memory, HELPER_STUBS_VADDR, stubs) &&
           arch_space_map(space, memory, HELPER_DATA_VADDR,
                          (struct mapping){ arch_paddr(data), align_up(data_bytes, PAGE_BYTES),
                                            ACCESS_WRITE, .borrowed = true });
}

static void *take_data(struct extents *memory, uint64_t data_bytes)
{
    uint64_t paddr =
        extents_take_lowest(memory, PAGE_BYTES + align_up(data_bytes, PAGE_BYTES), PAGE_BYTES);

    return paddr ? arch_physical(paddr + PAGE_BYTES) : NULL;
}

bool helper_start(struct extents *memory)
{
    const void *stack = take_data(memory, STACK_BYTES);

    own_space = arch_space_create(memory);
    return own_space && stack && map_into(own_space, memory, stack, STACK_BYTES);
}

struct helper_data *helper_create_data(struct extents *memory)
{
    struct helper_data *data = take_data(memory, sizeof(*data));

    if (data)
        bytes_clear(data, offsetof(struct helper_data, regions));
    return data;
}

bool helper_map(uint64_t space, struct extents *memory, struct helper_data *data)
{
    return map_into(space, memory, data, sizeof(*data));
}

uint64_t helper_enter(void)
{
    return arch_space_enter(own_space);
}

struct user_registers *helper_start_call(uint64_t function)
{
    struct user_registers *registers = arch_user_registers();

    arch_user_start(registers, helper_image.call, HELPER_DATA_VADDR + STACK_BYTES);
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

bool helper_call(uint64_t function)
{
    helper_start_call(function);
    return helper_resume_call() == EXIT_SYSCALL;
}

enum user_exit helper_resume_call(void)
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
