/* The plugin's entry: reads its arguments, and cuts what QEMU translates into blocks to count. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emu/plugin_replay.h"
#include "emu/plugin_vcpu.h"
#include "emu/qemu.h"
#include "lib/x86/address.h"

#define RESET_VADDR 0xFFFFFFF0

struct translation {
    size_t insn_count;
    struct qemu_plugin_insn *handles[BLOCK_MAX_INSNS];
    struct insn insns[BLOCK_MAX_INSNS];
    enum insn_kind kinds[BLOCK_MAX_INSNS];
    enum ring ring;
    bool stepped;
};

int qemu_plugin_version;

static struct config config;
static uint64_t plugin_id;
static int api_version;
static struct site *_Atomic newest_site;

/* QEMU reads the version before it calls anything, and each accepts only a few. */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version = qemu_api_version();
}

void plugin_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("ringside-pmu: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

static void read_insn(const struct qemu_plugin_insn *handle, struct insn *insn)
{
    insn->vaddr = qemu_plugin_insn_vaddr(handle);
    insn->size_bytes = MIN(qemu_plugin_insn_size(handle), INSN_MAX_BYTES);
    if (insn->size_bytes == 0)
        return;

    const void *bytes = qemu_plugin_insn_data(handle, insn->bytes, insn->size_bytes);

    if (api_version < PLUGIN_API_COPYING)
        memcpy(insn->bytes, bytes, insn->size_bytes);
}

static bool needs_callback(enum insn_kind kind)
{
    if (kind == INSN_CMPXCHG_PAIR)
        return api_version < PLUGIN_API_READING;
    return kind >= INSN_CPUID && (kind != INSN_CLFLUSH || vcpu_watches_memory());
}

/*
 * An older QEMU drops a last instruction that crosses into the next page, yet still lists it. As a
 * block of its own it is counted only if it runs.
 */
static bool may_be_dropped(const struct translation *translation, size_t i)
{
    return api_version < PLUGIN_API_COPYING && i == translation->insn_count - 1 &&
           translation->insns[i].vaddr % PAGE_BYTES > PAGE_BYTES - INSN_MAX_BYTES;
}

/* An older QEMU shows callbacks no registers in mid-translation, unless a helper follows. */
static bool hides_flush(const struct translation *translation)
{
    if (api_version >= PLUGIN_API_READING || !vcpu_watches_memory())
        return false;
    for (size_t i = 1; i < translation->insn_count; i++)
        if (translation->kinds[i] == INSN_CLFLUSH)
            return true;
    return false;
}

static struct site *new_site(const struct translation *translation, size_t first, size_t count)
{
    const struct insn *insns = translation->insns + first, *last = insns + count - 1;
    struct site *site = malloc(sizeof *site + count);

    if (!site)
        plugin_fail("out of memory");
    *site = (struct site){
        .block = { .vaddr = insns->vaddr,
                   .last_vaddr = last->vaddr,
                   .end_vaddr = last->vaddr + last->size_bytes,
                   .insn_count = count,
                   .ahead_count = translation->insn_count - first,
                   .stepped = translation->stepped,
                   .ring = translation->ring,
                   .last_kind = translation->kinds[first + count - 1],
                   .insn_sizes = site->insn_sizes },
        .first = *insns,
        .first_kind = translation->kinds[first],
        .starts_translation = first == 0,
    };
    for (size_t i = 0; i < count; i++)
        site->insn_sizes[i] = insns[i].size_bytes;
    site->older = atomic_exchange(&newest_site, site);
    return site;
}

static void add_callback(struct qemu_plugin_insn *handle, plugin_insn_callback *callback,
                         void *data)
{
    qemu_plugin_register_vcpu_insn_exec_cb(
        handle, callback,
        api_version >= PLUGIN_API_JUMPING ? QEMU_PLUGIN_CB_RW_REGS_PC : QEMU_PLUGIN_CB_RW_REGS,
        data);
}

static void add_block(const struct translation *translation, size_t first, size_t count)
{
    struct site *site = new_site(translation, first, count);
    struct qemu_plugin_insn *handle = translation->handles[first];
    uintptr_t ticket = vcpu_watches_memory() ? 0 : core_ticket(&site->block);

    if (site->block.vaddr == RESET_VADDR && site->block.ring == RING_KERNEL)
        add_callback(handle, vcpu_on_reset, site);
    if (first == 0 && hides_flush(translation))
        add_callback(handle, vcpu_on_hidden_flush, site);
    if (first != 0 || needs_callback(site->first_kind))
        add_callback(handle, vcpu_on_site, site);
    else if (ticket)
        add_callback(handle, vcpu_on_ticket, (void *)ticket);
    else
        add_callback(handle, vcpu_on_block, site);
}

static void watch_accesses(const struct translation *translation, size_t i)
{
    uint8_t bytes[X86_DECODE_READ_BYTES] = { 0 };
    struct x86_instruction decoded;

    /* Each round of a REP is an access of its own. */
    uint16_t insn_id = translation->kinds[i] == INSN_REP ? 0 : i + 1;

    /* The model's own decoder gives the size, since each QEMU splits a vector in another way. */
    memcpy(bytes, translation->insns[i].bytes, translation->insns[i].size_bytes);
    x86_decode(&decoded, bytes);

    uintptr_t data = FIELD_PREP(VCPU_ACCESS_INSN_ID, insn_id) |
                     FIELD_PREP(VCPU_ACCESS_BYTES, x86_wide_bytes(&decoded, bytes));

    qemu_plugin_register_vcpu_mem_cb(translation->handles[i], vcpu_on_access,
                                     QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_RW, (void *)data);
}

static const struct qemu_plugin_tb *translation_among(void *first_argument, void *second_argument)
{
    return api_version >= PLUGIN_API_USERDATA ? first_argument : second_argument;
}

static void on_translation_for_replay(void *first_argument, void *second_argument)
{
    struct qemu_plugin_insn *handle =
        qemu_plugin_tb_get_insn(translation_among(first_argument, second_argument), 0);
    struct insn insn;

    if (!handle)
        return;
    read_insn(handle, &insn);
    plugin_replay_watch(handle, &insn);
}

static void on_translation(void *first_argument, void *second_argument)
{
    const struct qemu_plugin_tb *tb = translation_among(first_argument, second_argument);
    struct translation translation;
    size_t count = qemu_plugin_tb_n_insns(tb), first = 0;

    if (count > BLOCK_MAX_INSNS)
        plugin_fail("this QEMU translates more than %d instructions at once", BLOCK_MAX_INSNS);
    vcpu_begin_translation(&config);
    translation.insn_count = count;
    translation.ring = qemu_ring();
    translation.stepped = qemu_is_stepping();
    for (size_t i = 0; i < count; i++) {
        translation.handles[i] = qemu_plugin_tb_get_insn(tb, i);
        read_insn(translation.handles[i], &translation.insns[i]);
        translation.kinds[i] = insn_classify(&translation.insns[i]);
    }
    for (size_t next = 1; next <= count; next++) {
        if (next == count || needs_callback(translation.kinds[next]) ||
            may_be_dropped(&translation, next)) {
            add_block(&translation, first, next - first);
            first = next;
        }
    }
    for (size_t i = 0; vcpu_watches_memory() && i < count; i++)
        watch_accesses(&translation, i);
}

static void on_flush(void)
{
    qemu_forget_access_callbacks();
    vcpu_end_translations();
    for (struct site *site = atomic_exchange(&newest_site, NULL), *older; site; site = older) {
        older = site->older;
        free(site);
    }
}

static void subscribe(void)
{
    qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, on_translation, NULL);
    qemu_plugin_register_flush_cb(plugin_id, on_flush, NULL);
}

void plugin_retranslate(void)
{
    qemu_plugin_reset(plugin_id, subscribe, NULL);
}

int qemu_plugin_install(uint64_t id, const struct qemu_plugin_info *info, int argc, char **argv)
{
    if (!info->system_emulation || strcmp(info->target_name, "x86_64") != 0)
        plugin_fail("this plugin is for qemu-system-x86_64");
    for (int i = 0; i < argc; i++) {
        const char *problem = config_apply(&config, argv[i]);

        if (problem)
            plugin_fail("%s: %s", argv[i], problem);
    }
    if (!config.part && !config.replays)
        plugin_fail("name a CPU, as in cpu=skylake");

    const char *lack = qemu_bind(info->version);

    if (lack)
        plugin_fail("this QEMU does not export %s; " KNOWN_QEMUS, lack);
    plugin_id = id;
    api_version = info->version;
    config.vcpu_count = info->system.smp_vcpus;
    if (!config.replays)
        subscribe();
    else if (plugin_replay_start(info->system.max_vcpus))
        qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation_for_replay, NULL);
    return 0;
}
