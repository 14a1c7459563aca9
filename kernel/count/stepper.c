/* Single-stepping, and the few instructions for which one trap is not one instruction. */
#include "kernel/count/stepper.h"

/* Intel SDM vol. 2D, appendix A. */
#define OPCODE_ESCAPE      0x0f
#define OPCODE_GROUP_7     0x01 /* these five follow the escape */
#define OPCODE_INVD        0x08
#define OPCODE_WBINVD      0x09
#define OPCODE_RDTSC       0x31
#define OPCODE_RDPMC       0x33
#define OPCODE_MOV_SEGMENT 0x8e
#define OPCODE_NOP         0x90
#define OPCODE_PUSHF       0x9c
#define OPCODE_POPF        0x9d
#define OPCODE_IRET        0xcf
#define OPCODE_INT1        0xf1
#define PREFIX_REX_B       0x41
#define PREFIX_REPNE       0xf2
#define PREFIX_REP         0xf3
#define MODRM_MOD          BITS(7, 6)
#define MODRM_REG          BITS(5, 3)
#define MODRM_RM           BITS(2, 0) /* and the base, in a SIB byte */
#define MODRM_RDTSCP       0xf9
#define MOD_REGISTER       3
#define RM_SIB             4
#define RM_NO_BASE         5
#define SEGMENT_SS         2

enum trait {
    PLAIN,
    REPEATS,
    PUSHES_FLAGS,
    POPS_FLAGS,
    RAISES_TRAP,
    PAUSES,
    READS_COUNTER,
    READS_TSC,
    FLUSHES_CACHES,
    DELAYS_TRAP
};

struct instruction {
    enum trait trait;
    uint64_t end_vaddr; /* known only for the last five traits */
};

static uint8_t fetch(struct stepper *stepper, struct space *space, uint64_t vaddr)
{
    if (!stepper->page || align_down(vaddr, PAGE_BYTES) != stepper->page_vaddr) {
        stepper->page_vaddr = align_down(vaddr, PAGE_BYTES);
        stepper->page = space_page(space, stepper->page_vaddr, ACCESS_EXECUTE);
    }
    return stepper->page ? stepper->page[vaddr % PAGE_BYTES] : 0;
}

/* Segment, size, LOCK, REP and REX. */
static bool is_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
           byte == 0xf0 || byte == PREFIX_REPNE || byte == PREFIX_REP;
}

/* MOVS, CMPS, STOS, LODS and SCAS. */
static bool is_string_opcode(uint8_t byte)
{
    return (byte >= 0xa4 && byte <= 0xa7) || (byte >= 0xaa && byte <= 0xaf);
}

static size_t operand_bytes(uint8_t modrm, uint8_t sib)
{
    unsigned mod = FIELD_GET(MODRM_MOD, modrm);
    bool has_sib = mod != MOD_REGISTER && FIELD_GET(MODRM_RM, modrm) == RM_SIB;
    bool no_base = mod == 0 && FIELD_GET(MODRM_RM, has_sib ? sib : modrm) == RM_NO_BASE;

    return 1 + has_sib + (mod == 1 ? 1 : mod == 2 || no_base ? 4 : 0);
}

static struct instruction decode(struct stepper *stepper, struct space *space, uint64_t rip)
{
    uint64_t at = rip;
    uint8_t opcode;
    bool repeats = false;

    while (is_prefix(opcode = fetch(stepper, space, at++)) && at - rip < INSTRUCTION_MAX_BYTES)
        repeats |= opcode == PREFIX_REP || opcode == PREFIX_REPNE;
    if (repeats && is_string_opcode(opcode))
        return (struct instruction){ REPEATS, 0 };
    if (repeats && opcode == OPCODE_NOP && (fetch(stepper, space, at - 2) & 0xf1) != PREFIX_REX_B)
        return (struct instruction){ PAUSES, at };
    if (opcode == OPCODE_INT1)
        return (struct instruction){ RAISES_TRAP, 0 };
    if (opcode == OPCODE_PUSHF)
        return (struct instruction){ PUSHES_FLAGS, 0 };
    if (opcode == OPCODE_POPF || opcode == OPCODE_IRET)
        return (struct instruction){ POPS_FLAGS, 0 };
    if (opcode == OPCODE_ESCAPE) {
        uint8_t second = fetch(stepper, space, at);

        if (second == OPCODE_RDPMC)
            return (struct instruction){ READS_COUNTER, at + 1 };
        if (second == OPCODE_RDTSC)
            return (struct instruction){ READS_TSC, at + 1 };
        if (second == OPCODE_GROUP_7 && fetch(stepper, space, at + 1) == MODRM_RDTSCP)
            return (struct instruction){ READS_TSC, at + 2 };
        if (second == OPCODE_INVD || second == OPCODE_WBINVD)
            return (struct instruction){ FLUSHES_CACHES, at + 1 };
    }
    if (opcode == OPCODE_MOV_SEGMENT &&
        FIELD_GET(MODRM_REG, fetch(stepper, space, at)) == SEGMENT_SS)
        return (struct instruction){
            DELAYS_TRAP,
            at + operand_bytes(fetch(stepper, space, at), fetch(stepper, space, at + 1)),
        };
    return (struct instruction){ PLAIN, 0 };
}

bool stepper_reads_tsc(struct stepper *stepper, struct space *space, uint64_t rip)
{
    struct instruction instruction = decode(stepper, space, rip);

    return instruction.trait == READS_TSC && instruction.end_vaddr - rip <= INSTRUCTION_MAX_BYTES;
}

/* The instruction really runs, so that it counts as it always does. Then its result is replaced. */
static enum user_exit step_rdtsc(const struct stepper *stepper, struct user_registers *registers,
                                 uint64_t end_vaddr)
{
    arch_user_allow_rdtsc(true);

    enum user_exit exit = arch_user_run(registers);

    arch_user_allow_rdtsc(false);
    if (registers->rip == end_vaddr) {
        registers->rax = (uint32_t)stepper->clock_ns;
        registers->rdx = stepper->clock_ns >> 32;
    }
    return exit;
}

static void hide_pushed_trap_flag(struct space *space, uint64_t rsp)
{
    uint16_t flags = 0;

    space_read(space, &flags, rsp, sizeof(flags));
    flags &= ~RFLAGS_TRAP;
    space_write(space, rsp, &flags, sizeof(flags));
}

enum user_exit stepper_run(struct stepper *stepper, struct user_registers *registers,
                           struct space *space, struct meter *meter, bool steps_count,
                           enum crossing *crossing)
{
    uint64_t start = registers->rip, rip = start;
    struct instruction instruction = decode(stepper, space, rip);

    bool own_trap = registers->rflags & RFLAGS_TRAP;
    bool reads_steps =
        instruction.trait == READS_COUNTER && (uint32_t)registers->rcx == METER_STEPS_INDEX;

    /* QEMU 7.2 forgets the trap after PAUSE, which has nothing else to do. */
    if (steps_count && (reads_steps || instruction.trait == PAUSES)) {
        if (reads_steps) {
            registers->rax = (uint32_t)meter->steps;
            registers->rdx = meter->steps >> 32;
        }
        meter->steps++;
        registers->rip = instruction.end_vaddr;
        registers->vector = VECTOR_DEBUG;
        *crossing = CROSSING_NONE;
        return own_trap ? EXIT_FAULT : EXIT_DEBUG;
    }

    /* After MOV SS, the next instruction runs too before the trap. */
    if (instruction.trait == DELAYS_TRAP) {
        rip = instruction.end_vaddr;
        instruction = decode(stepper, space, rip);
    }

    registers->rflags |= RFLAGS_TRAP;

    enum user_exit exit = instruction.trait == READS_TSC && stepper->virtual_tsc
                              ? step_rdtsc(stepper, registers, instruction.end_vaddr)
                              : arch_user_run(registers);

    /* QEMU 10.0 lets ring 3 run these, where a CPU faults. */
    if (instruction.trait == FLUSHES_CACHES && registers->rip == instruction.end_vaddr) {
        registers->rip = rip;
        registers->vector = VECTOR_PROTECTION;
        exit = EXIT_FAULT;
    }

    bool stepped = exit == EXIT_DEBUG;

    if (stepped && registers->rip == rip && rip != start)
        instruction.trait = REPEATS; /* a hypervisor that did not delay it: only MOV SS ran */
    if (!own_trap && !(stepped && instruction.trait == POPS_FLAGS))
        registers->rflags &= ~RFLAGS_TRAP;
    if (stepped && !own_trap && instruction.trait == PUSHES_FLAGS)
        hide_pushed_trap_flag(space, registers->rsp);
    if (exit == EXIT_SYSCALL && !own_trap)
        registers->r11 &= ~RFLAGS_TRAP;

    bool unfinished = stepped && instruction.trait == REPEATS && registers->rip == rip;

    *crossing = !stepped                     ? meter_crossing(exit, registers)
                : unfinished && rip == start ? CROSSING_REP_STEP
                                             : CROSSING_STEP;
    meter->steps += (rip != start && registers->rip != start) + (*crossing == CROSSING_SYSCALL ||
                                                                 *crossing == CROSSING_BREAKPOINT ||
                                                                 (stepped && !unfinished));
    return stepped && (own_trap || instruction.trait == RAISES_TRAP) ? EXIT_FAULT : exit;
}
