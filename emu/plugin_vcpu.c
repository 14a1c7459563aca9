/* Connects each of QEMU's vCPUs to its model, and runs the instructions that the PMU answers. */
#include "emu/plugin_vcpu.h"

#include <stdlib.h>
#include <x86intrin.h>

#include "emu/identity.h"
#include "emu/qemu.h"
#include "emu/svm.h"

#define CR4_PCE           BIT(8)
#define MSR_EFER          0xC0000080
#define EFER_SVME         BIT(12)
#define SLOW_RDPMC_CYCLES 100000

/* Retranslating costs about as much as watching this many instructions for nothing. */
#define UNWATCH_INSTRUCTIONS 20000000

#define TLB_RESIZE_INSTRUCTIONS 16000000

#define HOST_PC ((uintptr_t)__builtin_return_address(0))

struct vcpu {
    struct core core;
    struct lapic lapic;
    struct svm svm;
    void *object; /* QEMU's */
    bool splits;  /* it runs an instruction at a time, up to the next that is not plain */
    atomic_bool wants_memory;
    uint64_t wanted_at_instructions, resized_at_instructions;
};

static const struct config *machine;
static struct vcpu *vcpus;
static atomic_uint splitters;
static bool watching;       /* changes only while no vCPU runs */
static uint32_t store_mask; /* what marks a store in an access's description */

static struct vcpu *current(void)
{
    struct vcpu *vcpu = vcpus;

    for (const void *object = qemu_current(); vcpu->object != object;)
        if (++vcpu == vcpus + machine->vcpu_count)
            plugin_fail("a CPU was added while the machine ran; give all of them to -smp");
    return vcpu;
}

/* Leaves the block that was just entered, to run it an instruction at a time. */
static _Noreturn void split(struct vcpu *vcpu, uintptr_t host_pc)
{
    splitters += !vcpu->splits;
    vcpu->splits = true;
    qemu_split_blocks(true);
    core_cancel(&vcpu->core);
    qemu_restart(host_pc);
}

/* Should this undo another vCPU's request, that one meets a whole block and asks again. */
static void stop_splitting(struct vcpu *vcpu)
{
    if (vcpu->splits && --splitters == 0)
        qemu_split_blocks(false);
    vcpu->splits = false;
}

static void on_unwound(void)
{
    core_unwind(&current()->core, qemu_read(QEMU_RIP));
}

static void on_exception(void *object, void (*deliver)(void *object))
{
    struct vcpu *vcpu = current();
    struct core *core = &vcpu->core;
    enum ring ring = qemu_ring();
    uint64_t rip = qemu_read(QEMU_RIP);
    enum delivery delivery = core_exception(core, rip, ring);

    stop_splitting(vcpu);
    if (rip == vcpu->svm.vmrun_vaddr)
        svm_leave(&vcpu->svm, core, rip); /* VMRUN itself has faulted */
    deliver(object);                      /* does not return if the delivery faults */
    if (!core->msrs.counters.in_guest || !svm_leave(&vcpu->svm, core, qemu_read(QEMU_RIP)))
        core_delivered(core, delivery, ring);
}

static bool on_interrupt(void *object, int requests, bool (*deliver)(void *object, int requests))
{
    struct vcpu *vcpu = current();
    enum ring ring = qemu_ring();

    core_pause(&vcpu->core, qemu_read(QEMU_RIP), ring);

    bool served = deliver(object, requests); /* does not return if a hypervisor intercepts it */

    if (served && qemu_ring() != ring) {
        core_delivered(&vcpu->core, DELIVERY_INTERRUPT, ring);
        stop_splitting(vcpu);
    }
    return served;
}

static void reset(unsigned index)
{
    struct vcpu *vcpu = &vcpus[index];
    unsigned sibling = index ^ 1;

    core_free(&vcpu->core);
    if (!core_init(&vcpu->core, machine, index,
                   machine->smt && sibling < machine->vcpu_count ? &vcpus[sibling].core : NULL))
        plugin_fail("out of memory");
    lapic_reset(&vcpu->lapic, machine, index, qemu_bus);
    vcpu->svm = (struct svm){ .bus = qemu_bus };
    vcpu->object = qemu_cpu(index);
    vcpu->wanted_at_instructions = vcpu->resized_at_instructions = 0;
}

static void start(void)
{
    static const struct qemu_hooks hooks = { on_unwound, on_exception, on_interrupt };
    const char *lack = qemu_attach();

    vcpus = calloc(machine->vcpu_count, sizeof *vcpus);
    if (!vcpus)
        plugin_fail("out of memory");
    for (unsigned i = 0; i < machine->vcpu_count; i++)
        reset(i);
    /* Asking once for each access would cost more than the cache model does. */
    for (uint32_t bit = 1; bit; bit <<= 1)
        store_mask |= qemu_plugin_mem_is_store(bit) ? bit : 0;
    if (!lack)
        lack = qemu_hook(&hooks);
    if (lack)
        plugin_fail("this QEMU lacks %s; " KNOWN_QEMUS, lack);
}

void vcpu_begin_translation(const struct config *config)
{
    /* Only the boot CPU runs until its firmware wakes the others. */
    if (!machine) {
        machine = config;
        start();
    }
}

bool vcpu_watches_memory(void)
{
    return watching;
}

static bool anyone_wants_memory(void)
{
    for (unsigned i = 0; i < machine->vcpu_count; i++)
        if (vcpus[i].wants_memory)
            return true;
    return false;
}

void vcpu_end_translations(void)
{
    if (!machine)
        return;
    for (unsigned i = 0; i < machine->vcpu_count; i++)
        core_release_blocks(&vcpus[i].core);
    watching = anyone_wants_memory();
}

/* Has memory watched as soon as an event needs it, and unwatched once none has for a while. */
static bool needs_retranslation(struct vcpu *vcpu)
{
    uint64_t now = vcpu->core.msrs.counters.instructions;

    if (vcpu->wants_memory != vcpu->core.caching)
        vcpu->wants_memory = vcpu->core.caching;
    if (vcpu->core.caching || !watching) {
        vcpu->wanted_at_instructions = now;
        return vcpu->core.caching && !watching;
    }
    return now - vcpu->wanted_at_instructions > UNWATCH_INSTRUCTIONS && !anyone_wants_memory();
}

/*
 * Leaves the block that was just entered if an interrupt or new translations must come first, or if
 * a counter could overflow inside it. `block` is NULL before a halt.
 */
__attribute__((noinline)) static void poll(struct vcpu *vcpu, const struct block *block,
                                           uintptr_t host_pc)
{
    enum pmi pmi = core_poll(&vcpu->core, !block);
    bool retranslate = needs_retranslation(vcpu);
    uint64_t now = vcpu->core.msrs.counters.instructions;

    if (now - vcpu->resized_at_instructions > TLB_RESIZE_INSTRUCTIONS) {
        vcpu->resized_at_instructions = now;
        qemu_resize_tlb();
    }
    if (pmi != PMI_NONE) {
        lapic_send_pmi(&vcpu->lapic, pmi);
        stop_splitting(vcpu);
    }
    if (retranslate)
        plugin_retranslate();
    if (block && (pmi != PMI_NONE || retranslate)) {
        core_cancel(&vcpu->core);
        qemu_restart(host_pc);
    }
    if (block && core_must_split(&vcpu->core, block))
        split(vcpu, host_pc);
}

static void write_pair(uint64_t value)
{
    qemu_write(QEMU_RAX, (uint32_t)value);
    qemu_write(QEMU_RDX, value >> 32);
}

static enum msr_outcome run_cpuid(struct vcpu *vcpu)
{
    struct cpuid leaf = identity_cpuid(&vcpu->core.msrs, qemu_cpuid, NULL, qemu_read(QEMU_RAX),
                                       qemu_read(QEMU_RCX));

    qemu_write(QEMU_RAX, leaf.eax);
    qemu_write(QEMU_RBX, leaf.ebx);
    qemu_write(QEMU_RCX, leaf.ecx);
    qemu_write(QEMU_RDX, leaf.edx);
    return MSR_DONE;
}

static enum msr_outcome run_msr(struct vcpu *vcpu, bool write)
{
    struct counters *counters = &vcpu->core.msrs.counters;
    struct msr_access access = {
        .address = qemu_read(QEMU_RCX),
        .write = write,
        .value = qemu_read(QEMU_RDX) << 32 | (uint32_t)qemu_read(QEMU_RAX),
    };
    enum msr_outcome outcome = lapic_serve(&vcpu->lapic, &access);

    core_sync(&vcpu->core);
    if (write && access.address == MSR_EFER && !counters->in_guest)
        counters->has_svm = access.value & EFER_SVME && config_has(machine, QUIRK_NESTED);
    /* QEMU drops such a write, which is quicker than to leave the block and pass over it. */
    if (outcome == MSR_FOREIGN && write &&
        (outcome = msr_serve_counters(counters, &access)) == MSR_DONE)
        return MSR_FOREIGN;
    if (outcome == MSR_FOREIGN)
        outcome = msr_serve(&vcpu->core.msrs, &access);
    /* Linux reads APERF at each tick. Only a guest that lets ring 3 count pays for the models. */
    if (vcpu->core.msrs.odometer.watched && !(qemu_read(QEMU_CR4) & CR4_PCE))
        vcpu->core.msrs.odometer.watched = false;
    if (outcome == MSR_DONE && !write)
        write_pair(access.value);
    return outcome;
}

static enum msr_outcome run_rdpmc(struct vcpu *vcpu, enum ring ring)
{
    uint64_t value;

    core_sync(&vcpu->core);
    if (!msr_rdpmc(&vcpu->core.msrs, qemu_read(QEMU_RCX), ring, qemu_read(QEMU_CR4) & CR4_PCE,
                   &value))
        return MSR_FAULT;
    write_pair(value);
    if (config_has(machine, QUIRK_SLOW_RDPMC)) {
        /* The guest's time-stamp counter is the host's. */
        for (uint64_t start = __rdtsc(); __rdtsc() - start < SLOW_RDPMC_CYCLES;)
            _mm_pause();
    }
    return MSR_DONE;
}

static void run_vmrun(struct vcpu *vcpu, const struct insn *insn)
{
    /* A translation may serve several addresses, and RIP is sure to be on the right page. */
    uint64_t vaddr = align_down(qemu_read(QEMU_RIP), PAGE_BYTES) + insn->vaddr % PAGE_BYTES;

    core_cancel(&vcpu->core);
    svm_enter(&vcpu->svm, &vcpu->core, qemu_read(QEMU_RAX), vaddr, insn->size_bytes);
}

static void run_clflush(struct vcpu *vcpu, const struct insn *insn)
{
    struct insn_registers registers;

    qemu_read_address_registers(&registers);
    core_flush_line(&vcpu->core, insn_flushed_vaddr(insn, &registers));
}

/* Acts on the block's first instruction. In ring 3, QEMU refuses most privileged ones. */
static enum msr_outcome run_first(struct vcpu *vcpu, const struct site *site, uintptr_t host_pc)
{
    enum insn_kind kind = site->first_kind;
    bool privileged = site->block.ring == RING_KERNEL;

    if (svm_intercepts(&vcpu->svm, &vcpu->core, kind, qemu_read(QEMU_RCX)))
        return MSR_FOREIGN;
    if (kind == INSN_CPUID)
        return run_cpuid(vcpu);
    if (kind == INSN_RDPMC)
        return run_rdpmc(vcpu, site->block.ring);
    if ((kind == INSN_RDMSR || kind == INSN_WRMSR) && privileged)
        return run_msr(vcpu, kind == INSN_WRMSR);
    if (kind == INSN_PAUSE && site->block.stepped)
        return MSR_DONE; /* QEMU 7.2 would forget the trap */
    if (kind == INSN_VMRUN && privileged && vcpu->core.msrs.counters.has_svm &&
        !vcpu->core.msrs.counters.in_guest)
        run_vmrun(vcpu, &site->first);
    if (kind == INSN_WBINVD && !privileged)
        return MSR_FAULT; /* QEMU 10.0 would run it */
    if (kind == INSN_WBINVD && !vcpu->core.msrs.counters.in_guest)
        core_flush_models(&vcpu->core);
    if (kind == INSN_HLT && privileged)
        poll(vcpu, NULL, host_pc);
    if (kind == INSN_CLFLUSH && vcpu->core.caching)
        run_clflush(vcpu, &site->first);
    return MSR_FOREIGN;
}

__attribute__((flatten, noinline)) static void enter(struct vcpu *vcpu, const struct site *site,
                                                     uintptr_t host_pc, bool can_leave)
{
    if (core_enter(&vcpu->core, &site->block) && can_leave)
        poll(vcpu, &site->block, host_pc);
    if (vcpu->splits && site->block.last_kind != INSN_PLAIN)
        stop_splitting(vcpu);
}

void vcpu_on_ticket(unsigned index, void *data)
{
    uintptr_t ticket = (uintptr_t)data;

    if (!core_enter_quickly(&vcpus[index].core, ticket))
        enter(&vcpus[index], (const struct site *)core_ticket_block(ticket), HOST_PC, true);
}

void vcpu_on_block(unsigned index, void *data)
{
    enter(&vcpus[index], data, HOST_PC, true);
}

void vcpu_on_site(unsigned index, void *data)
{
    const struct site *site = data;
    struct vcpu *vcpu = &vcpus[index];

    enter(vcpu, site, HOST_PC,
          site->starts_translation ||
              (site->first_kind >= INSN_CPUID && site->first_kind <= INSN_RDPMC));

    /*
     * For these, QEMU 7.2 works out the flags by the kind of operation that had last set them when
     * the translation was entered. That is right only if they start a translation.
     */
    if (site->first_kind == INSN_CMPXCHG_PAIR && !site->starts_translation) {
        core_cancel(&vcpu->core);
        qemu_restart(HOST_PC);
    }

    enum msr_outcome outcome = run_first(vcpu, site, HOST_PC);

    if (outcome == MSR_FOREIGN)
        return;
    core_cancel(&vcpu->core);
    if (outcome == MSR_FAULT)
        qemu_fault(HOST_PC);
    core_retire(&vcpu->core, site->block.ring, site->block.stepped);
    qemu_skip(HOST_PC, site->first.size_bytes);
}

void vcpu_on_hidden_flush(unsigned index, void *data)
{
    const struct site *site = data;
    struct vcpu *vcpu = &vcpus[index];

    if (!vcpu->core.caching)
        return;
    core_pause(&vcpu->core, site->block.vaddr, site->block.ring);
    split(vcpu, HOST_PC);
}

void vcpu_on_reset(unsigned index, void *data)
{
    (void)index, (void)data;
    if (qemu_read(QEMU_EFER) & EFER_SVME)
        return; /* only a nested guest is starting */
    for (unsigned i = 0; i < machine->vcpu_count; i++)
        reset(i);
}

void vcpu_on_access(unsigned index, uint32_t info, uint64_t vaddr, void *data)
{
    core_access(&vcpus[index].core, vaddr, FIELD_GET(VCPU_ACCESS_BYTES, (uintptr_t)data),
                info & store_mask, FIELD_GET(VCPU_ACCESS_INSN_ID, (uintptr_t)data));
}
