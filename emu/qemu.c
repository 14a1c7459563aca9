/* Registers, memory and ways out. A QEMU built with loadable modules exports what is used here. */
#include "emu/qemu.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "emu/plugin_api.h"

#define CR0_PE       BIT(0)
#define RFLAGS_TF    BIT(8)
#define RFLAGS_VM    BIT(17)
#define SELECTOR_RPL BITS(1, 0)
#define DR6_STEP     BIT(14)
#define DR6_RESET    0xFFFF0FF0
#define DR7_RESET    0x400
#define RIP_RESET    0xFFF0
#define CR0_RESET    0x60000010
#define VECTOR_DB    1
#define VECTOR_GP    13
#define MARKER       0x52696E67

/* The answer to QMP's query-version. */
struct version_info {
    struct {
        int64_t major, minor;
    } * qemu;
};

/* QEMU's internals, and the GLib that it brings. */
#define INTERNAL __attribute__((weak, visibility("default")))
INTERNAL struct version_info *qmp_query_version(void *error);
INTERNAL struct qemu_array *g_byte_array_new(void);
INTERNAL struct qemu_array *g_byte_array_append(struct qemu_array *array, const void *bytes,
                                                unsigned size);
INTERNAL void *qemu_get_cpu(int index);
INTERNAL int x86_cpu_gdb_read_register(void *object, struct qemu_array *bytes, int number);
INTERNAL void cpu_x86_cpuid(void *state, uint32_t leaf, uint32_t subleaf, uint32_t *eax,
                            uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
INTERNAL bool cpu_restore_state(void *object, uintptr_t host_pc);
INTERNAL _Noreturn void raise_exception_err_ra(void *state, int vector, int code,
                                               uintptr_t host_pc);
INTERNAL void tlb_flush(void *object);
INTERNAL void *gpa2hva(void **region, uint64_t paddr, uint64_t size, void *error);
INTERNAL void memory_region_unref(void *region);
extern INTERNAL bool one_insn_per_tb;

/* These stand in for what an older QEMU lacks. */
INTERNAL int x86_cpu_gdb_write_register(void *object, void *bytes, int number);
INTERNAL void cpu_physical_memory_rw(uint64_t paddr, void *data, uint64_t size, bool write);
INTERNAL _Noreturn void cpu_loop_exit_noexc(void *object);
INTERNAL void qemu_plugin_disable_mem_helpers(void *object);
extern INTERNAL int singlestep;

static size_t register_entry_bytes;
static struct qemu_plugin_register *handles[QEMU_REGISTERS_END];
static size_t state_word, rip_word, dr6_word; /* in a CPU's object; the first is its registers */

int qemu_api_version(void)
{
    /* Version 7 changed only what callbacks take, so no symbol tells it from version 6. */
    if (qemu_plugin_set_pc && qmp_query_version) {
        const struct version_info *version = qmp_query_version(NULL);

        if (version->qemu->major > 11 || (version->qemu->major == 11 && version->qemu->minor > 0))
            return PLUGIN_API_USERDATA;
    }
    return qemu_plugin_set_pc          ? PLUGIN_API_JUMPING
           : qemu_plugin_read_register ? PLUGIN_API_READING
                                       : PLUGIN_API_FIRST;
}

/* The variable is thread-local, and so is its address. */
static void **current_slot(void)
{
    static _Thread_local void **slot __attribute__((tls_model("initial-exec")));

    if (!slot)
        slot = dlsym(RTLD_DEFAULT, "current_cpu");
    return slot;
}

const char *qemu_bind(int api_version)
{
    const struct {
        const char *name;
        bool present;
    } needs[] = {
        { "current_cpu", current_slot() },
        { "qemu_get_cpu", qemu_get_cpu },
        { "x86_cpu_gdb_read_register", x86_cpu_gdb_read_register },
        { "cpu_x86_cpuid", cpu_x86_cpuid },
        { "cpu_restore_state", cpu_restore_state },
        { "raise_exception_err_ra", raise_exception_err_ra },
        { "one_insn_per_tb", &one_insn_per_tb || &singlestep },
        { "qemu_plugin_write_register", qemu_plugin_write_register || x86_cpu_gdb_write_register },
        { "qemu_plugin_read_memory_hwaddr",
          qemu_plugin_read_memory_hwaddr || cpu_physical_memory_rw },
        { "qemu_plugin_set_pc", qemu_plugin_set_pc || cpu_loop_exit_noexc },
    };

    register_entry_bytes = sizeof(struct qemu_plugin_register_entry) +
                           (api_version >= PLUGIN_API_JUMPING ? sizeof(void *) : 0);
    for (size_t i = 0; i < ARRAY_LEN(needs); i++)
        if (!needs[i].present)
            return needs[i].name;
    return NULL;
}

void *qemu_cpu(unsigned index)
{
    return qemu_get_cpu(index);
}

void *qemu_current(void)
{
    return *current_slot();
}

static uint64_t *state(void)
{
    return (uint64_t *)qemu_current() + state_word;
}

/* This thread's buffer, holding these bytes. */
static struct qemu_array *buffer(const void *bytes, unsigned size)
{
    static _Thread_local struct qemu_array *array __attribute__((tls_model("initial-exec")));

    if (!array)
        array = g_byte_array_new();
    array->count = 0;
    return size ? g_byte_array_append(array, bytes, size) : array;
}

/* Where an older QEMU keeps the registers that each sample needs, or NULL. GDB's way is slow. */
static inline uint64_t *in_register_file(enum qemu_register number)
{
    static const uint8_t encodings[] = { [QEMU_RCX] = 1, [QEMU_RDX] = 2, [QEMU_RBX] = 3 };

    if (!dr6_word || handles[number] || (number > QEMU_RDX && number != QEMU_RIP))
        return NULL;
    return number == QEMU_RIP ? (uint64_t *)qemu_current() + rip_word : state() + encodings[number];
}

uint64_t qemu_read(enum qemu_register number)
{
    if (in_register_file(number))
        return *in_register_file(number);

    struct qemu_array *bytes = buffer(NULL, 0);
    uint64_t value = 0;

    /* The hooks are no callbacks, so the interface may refuse them. */
    if (!handles[number] || qemu_plugin_read_register(handles[number], bytes) <= 0)
        x86_cpu_gdb_read_register(qemu_current(), bytes, number);
    memcpy(&value, bytes->data, MIN(bytes->count, sizeof value));
    return value;
}

void qemu_write(enum qemu_register number, uint64_t value)
{
    if (in_register_file(number))
        *in_register_file(number) = value;
    else if (!qemu_plugin_write_register)
        x86_cpu_gdb_write_register(qemu_current(), &value, number);
    else if (qemu_plugin_write_register(handles[number], buffer(&value, sizeof value)) <= 0)
        abort();
}

static const char *find_handles(void)
{
    static const char *const names[QEMU_REGISTERS_END] = {
        [QEMU_RAX] = "rax", [QEMU_RBX] = "rbx",         [QEMU_RCX] = "rcx",
        [QEMU_RDX] = "rdx", [QEMU_RIP] = "rip",         [QEMU_RFLAGS] = "eflags",
        [QEMU_CS] = "cs",   [QEMU_FS_BASE] = "fs_base", [QEMU_GS_BASE] = "gs_base",
        [QEMU_CR0] = "cr0", [QEMU_CR4] = "cr4",         [QEMU_EFER] = "efer",
    };
    const struct qemu_array *entries = qemu_plugin_get_registers();

    /* The hooks read by number, so each name must stand at the number that it has here. */
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const struct qemu_plugin_register_entry *entry =
            (void *)((char *)entries->data + i * register_entry_bytes);

        if (names[i] && (i >= entries->count || strcmp(entry->name, names[i]) != 0))
            return "GDB's numbering of the registers";
        handles[i] = entry->handle;
    }
    return NULL;
}

const char *qemu_attach(void)
{
    const char *lack = qemu_plugin_get_registers ? find_handles() : NULL;

    if (lack)
        return lack;
    if (qemu_read(QEMU_RIP) != RIP_RESET || qemu_read(QEMU_CR0) != CR0_RESET)
        return "an x86-64 CPU that starts from reset";

    /* RAX is the register file's first member, and the others are known by their reset values. */
    uint64_t *words = qemu_current(), rax = qemu_read(QEMU_RAX);
    size_t end = malloc_usable_size(words) / sizeof *words - 1;

    qemu_write(QEMU_RAX, MARKER);
    for (size_t i = 0; i < end && !dr6_word; i++) {
        if (!state_word && words[i] == MARKER)
            state_word = i;
        if (state_word && !rip_word && words[i] == RIP_RESET)
            rip_word = i;
        if (rip_word && words[i] == DR6_RESET && words[i + 1] == DR7_RESET)
            dr6_word = i;
    }
    qemu_write(QEMU_RAX, rax);
    return dr6_word && *state() == rax ? NULL : "a known register file";
}

void qemu_read_address_registers(struct insn_registers *registers)
{
    memcpy(registers->general, state(), sizeof registers->general);
    registers->fs_base = qemu_read(QEMU_FS_BASE);
    registers->gs_base = qemu_read(QEMU_GS_BASE);
}

enum ring qemu_ring(void)
{
    if (qemu_read(QEMU_RFLAGS) & RFLAGS_VM)
        return RING_USER;
    return qemu_read(QEMU_CS) & SELECTOR_RPL && qemu_read(QEMU_CR0) & CR0_PE ? RING_USER
                                                                             : RING_KERNEL;
}

bool qemu_is_stepping(void)
{
    return qemu_read(QEMU_RFLAGS) & RFLAGS_TF;
}

struct cpuid qemu_cpuid(void *context, uint32_t leaf, uint32_t subleaf)
{
    struct cpuid result = { 0 };

    (void)context;
    cpu_x86_cpuid(state(), leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
    return result;
}

void qemu_bus(uint64_t paddr, uint32_t *value, bool write)
{
    if (!qemu_plugin_read_memory_hwaddr) {
        cpu_physical_memory_rw(paddr, value, sizeof *value, write);
        return;
    }

    struct qemu_array *bytes = buffer(value, sizeof *value);

    if (write)
        qemu_plugin_write_memory_hwaddr(paddr, bytes);
    else
        qemu_plugin_read_memory_hwaddr(paddr, bytes, sizeof *value);
    memcpy(value, bytes->data, sizeof *value);
}

void *qemu_find_ram(uint64_t paddr, uint64_t size_bytes)
{
    void *region = NULL;
    void *ram = gpa2hva && memory_region_unref ? gpa2hva(&region, paddr, size_bytes, NULL) : NULL;

    /* RAM is never unplugged, so the address outlasts the reference. */
    if (ram)
        memory_region_unref(region);
    return ram;
}

void qemu_split_blocks(bool split)
{
    if (&one_insn_per_tb)
        __atomic_store_n(&one_insn_per_tb, split, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&singlestep, split, __ATOMIC_RELAXED);
}

void qemu_resize_tlb(void)
{
    if (tlb_flush)
        tlb_flush(qemu_current());
}

void qemu_forget_access_callbacks(void)
{
    for (int index = 0; qemu_plugin_disable_mem_helpers && qemu_get_cpu(index); index++)
        qemu_plugin_disable_mem_helpers(qemu_get_cpu(index));
}

/* The plugin interface sets RIP only by leaving at once, which allows no trap to follow. */
static void set_rip(uint64_t rip)
{
    ((uint64_t *)qemu_current())[rip_word] = rip;
}

static _Noreturn void go_to(uint64_t rip)
{
    if (qemu_plugin_set_pc)
        qemu_plugin_set_pc(rip);
    set_rip(rip);
    cpu_loop_exit_noexc(qemu_current());
}

/* Setting the program counter alone would leave the flags as they were when the block began. */
static uint64_t unwind(uintptr_t host_pc)
{
    cpu_restore_state(qemu_current(), host_pc);
    return qemu_read(QEMU_RIP);
}

void qemu_restart(uintptr_t host_pc)
{
    go_to(unwind(host_pc));
}

void qemu_skip(uintptr_t host_pc, unsigned size_bytes)
{
    uint64_t next = unwind(host_pc) + size_bytes;

    if (!qemu_is_stepping())
        go_to(next);
    set_rip(next);
    ((uint64_t *)qemu_current())[dr6_word] |= DR6_STEP;
    raise_exception_err_ra(state(), VECTOR_DB, 0, 0);
}

void qemu_fault(uintptr_t host_pc)
{
    raise_exception_err_ra(state(), VECTOR_GP, 0, host_pc);
}
