/* Single-stepping, and the few instructions for which one trap is not one instruction. */
#include "kernel/engine/stepper.h"

#include "lib/bytes.h"
#include "lib/x86/decode.h"

/* Intel SDM vol. 2D, appendix A. */
#define OPCODE_INVD        0x08 /* these two are in the map that follows 0F */
#define OPCODE_WBINVD      0x09
#define OPCODE_MOV_SEGMENT 0x8e
#define OPCODE_NOP         0x90
#define OPCODE_PUSHF       0x9c
#define OPCODE_POPF        0x9d
#define OPCODE_MOVSB       0xa4
#define OPCODE_CMPS        0xa7
#define OPCODE_STOSB       0xaa
#define OPCODE_SCAS        0xaf
#define OPCODE_IRET        0xcf
#define OPCODE_INT1        0xf1
#define SEGMENT_SS         2

/* What is special about stepping an instruction. */
enum quirk {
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

struct step {
    enum quirk quirk;
    uint64_t start_vaddr, end_vaddr;
};

static enum quirk quirk_of(const struct x86_instruction *instruction, const uint8_t *bytes)
{
    uint8_t opcode = instruction->opcode;

    if (instruction->vex)
        return PLAIN;
    if (instruction->map != X86_MAP_ONE_BYTE) {
        if (instruction->flow == X86_FLOW_RDPMC)
            return READS_COUNTER;
        if (instruction->flow == X86_FLOW_RDTSC || instruction->flow == X86_FLOW_RDTSCP)
            return READS_TSC;
        if (instruction->map == X86_MAP_0F && (opcode == OPCODE_INVD || opcode == OPCODE_WBINVD))
            return FLUSHES_CACHES;
        return PLAIN;
    }
    switch (opcode) {
    case OPCODE_MOVSB ... OPCODE_CMPS:
    case OPCODE_STOSB ... OPCODE_SCAS:
        return instruction->repeat ? REPEATS : PLAIN;
    case OPCODE_NOP:
        return instruction->repeat && instruction->traits & X86_IS_NOP ? PAUSES : PLAIN;
    case OPCODE_INT1:
        return RAISES_TRAP;
    case OPCODE_PUSHF:
        return PUSHES_FLAGS;
    case OPCODE_POPF:
    case OPCODE_IRET:
        return POPS_FLAGS;
    case OPCODE_MOV_SEGMENT:
        return FIELD_GET(MODRM_REG, bytes[instruction->modrm_at]) == SEGMENT_SS ? DELAYS_TRAP
                                                                                : PLAIN;
    default:
        return PLAIN;
    }
}

/* The code at `vaddr`, to the end of its page; NULL if the program cannot run it. */
static const uint8_t *find_code(struct stepper *stepper, struct space *space, uint64_t vaddr)
{
    uint64_t page_vaddr = align_down(vaddr, PAGE_BYTES);

    if (!stepper->page || page_vaddr != stepper->page_vaddr) {
        stepper->page_vaddr = page_vaddr;
        stepper->page = space_page(space, page_vaddr, ACCESS_EXECUTE);
    }
    return stepper->page ? stepper->page + vaddr % PAGE_BYTES : NULL;
}

static struct step examine(struct stepper *stepper, struct space *space, uint64_t rip)
{
    const uint8_t *bytes = find_code(stepper, space, rip);
    size_t left_bytes = PAGE_BYTES - rip % PAGE_BYTES;
    uint8_t joined[X86_DECODE_READ_BYTES] = { 0 };
    struct x86_instruction instruction;

    if (!bytes) /* it will fault */
        return (struct step){ PLAIN, rip, rip };
    if (left_bytes < sizeof(joined)) {
        bytes_copy(joined, bytes, left_bytes);
        bytes = joined;
    }
    x86_decode(&instruction, bytes);

    /* To look at the next page is to touch it, so that waits until the CPU would do so too. */
    if (instruction.length > left_bytes) {
        const uint8_t *rest = find_code(stepper, space, rip + left_bytes);

        if (!rest)
            return (struct step){ PLAIN, rip, rip };
        bytes_copy(joined + left_bytes, rest, sizeof(joined) - left_bytes);
        x86_decode(&instruction, joined);
    }
    return (struct step){ quirk_of(&instruction, bytes), rip, rip + instruction.length };
}

bool stepper_reads_tsc(struct stepper *stepper, struct space *space, uint64_t rip)
{
    return examine(stepper, space, rip).quirk == READS_TSC;
}

static void set_edx_eax(struct user_registers *registers, uint64_t value)
{
    registers->rax = (uint32_t)value;
    registers->rdx = value >> 32;
}

/* Does the instruction without entering ring 3, if it is one of the two that need that. */
static bool emulate(struct stepper *stepper, struct user_registers *registers, struct step step)
{
    if (step.quirk == READS_COUNTER && (uint32_t)registers->rcx == TALLY_INSTRUCTIONS)
        set_edx_eax(registers, stepper->instructions);
    else if (step.quirk != PAUSES) /* QEMU 7.2 forgets the trap after it, and it does nothing */
        return false;
    registers->rip = step.end_vaddr;
    registers->vector = VECTOR_DEBUG;
    stepper->instructions++;
    stepper->transition = TRANSITION_NONE;
    return true;
}

static enum user_exit execute(const struct stepper *stepper, struct user_registers *registers,
                              struct step step)
{
    bool replaces_tsc = step.quirk == READS_TSC && stepper->virtual_tsc;

    /* RDTSC really runs, so that it counts as it always does. Then its result is replaced. */
    if (replaces_tsc)
        arch_user_allow_rdtsc(true);
    registers->rflags |= RFLAGS_TRAP;

    enum user_exit exit = arch_user_run(registers);
    bool completed = registers->rip == step.end_vaddr;

    if (replaces_tsc)
        arch_user_allow_rdtsc(false);
    if (replaces_tsc && completed)
        set_edx_eax(registers, stepper->clock_ns);

    /* QEMU 10.0 lets ring 3 run these, where a CPU faults. */
    if (step.quirk == FLUSHES_CACHES && completed) {
        registers->rip = step.start_vaddr;
        registers->vector = VECTOR_PROTECTION;
        return EXIT_FAULT;
    }
    return exit;
}

/* Takes the trap flag out of the flags, and out of each place that the step has copied them to. */
static void hide_trap_flag(struct user_registers *registers, struct space *space,
                           enum user_exit exit, enum quirk quirk)
{
    if (exit == EXIT_DEBUG && quirk == POPS_FLAGS) /* it is now as the program wants it */
        return;
    registers->rflags &= ~RFLAGS_TRAP;
    if (exit == EXIT_SYSCALL)
        registers->r11 &= ~RFLAGS_TRAP;
    if (exit == EXIT_DEBUG && quirk == PUSHES_FLAGS) {
        uint16_t flags = 0;

        space_read(space, &flags, registers->rsp, sizeof(flags));
        flags &= ~RFLAGS_TRAP;
        space_write(space, registers->rsp, &flags, sizeof(flags));
    }
}

enum user_exit stepper_run(struct stepper *stepper, struct user_registers *registers,
                           struct space *space)
{
    uint64_t start_vaddr = registers->rip;
    bool program_traps = registers->rflags & RFLAGS_TRAP;
    struct step step = examine(stepper, space, start_vaddr);

    if (stepper->shows_count && emulate(stepper, registers, step))
        return program_traps ? EXIT_FAULT : EXIT_DEBUG;

    /* After MOV SS, the next instruction runs too before the trap, and is the one that matters. */
    bool follows_mov_ss = step.quirk == DELAYS_TRAP;

    if (follows_mov_ss)
        step = examine(stepper, space, step.end_vaddr);

    enum user_exit exit = execute(stepper, registers, step);
    bool trapped = exit == EXIT_DEBUG;

    /* A REP traps after each iteration. And a hypervisor may trap straight after the MOV SS. */
    bool unfinished =
        trapped && registers->rip == step.start_vaddr && (step.quirk == REPEATS || follows_mov_ss);

    if (unfinished)
        step.quirk = REPEATS;
    if (!program_traps)
        hide_trap_flag(registers, space, exit, step.quirk);

    if (!trapped)
        stepper->transition = meter_transition_of(exit, registers);
    else
        stepper->transition = unfinished && !follows_mov_ss ? TRANSITION_REP_STEP : TRANSITION_STEP;

    /* SYSCALL and INT3 retire as they leave ring 3. An instruction that faults does not. */
    if (follows_mov_ss && registers->rip != start_vaddr)
        stepper->instructions++;
    if ((trapped && !unfinished) || stepper->transition == TRANSITION_SYSCALL ||
        stepper->transition == TRANSITION_BREAKPOINT)
        stepper->instructions++;

    return trapped && (program_traps || step.quirk == RAISES_TRAP) ? EXIT_FAULT : exit;
}
