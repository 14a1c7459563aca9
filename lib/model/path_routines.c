/* Moves the replay's state between its struct and the registers of path_emit.h. */
#include "lib/model/path_routines.h"

#include "lib/model/path_emit.h"

/* What the encodings below have built in. */
_Static_assert(offsetof(struct replay, trace) == 0, "write_storing_state() and write_enter()");
_Static_assert(sizeof(struct path_entry) == 1 << 5, "write_look_up()");
_Static_assert(sizeof(struct predictor_path) == 8, "write_predict_indirect()");
_Static_assert(__builtin_popcount(PREDICTOR_PATH_TARGETS) == 1, "write_predict_indirect()");

/* What a step reads. Leaves the replay in RDI. */
static void write_storing_state(struct path_cursor *code)
{
    EMIT_32(code, "\x48\x8d\xbb", AT(trace));          /* lea rdi, [trace] */
    EMIT(code, "\x48\x29\xfe"                          /* sub rsi, rdi */
               "\xc1\xee\x03");                        /* shr esi, 3 */
    EMIT_32(code, "\x89\xb3", AT(word));               /* mov [word], esi */
    EMIT_32(code, "\x48\x89\xab", AT(model.data.now)); /* mov [now], rbp */
    EMIT_32(code, "\x4c\x89\xb3", AT(sums.tallies));   /* mov [tallies], r14 */
}

static const uint8_t *write_step_routine(struct path_cursor *code, const void *step)
{
    const uint8_t *start = code->next;

    EMIT(code, "\x56\x57\x52"); /* push rsi, rdi and rdx, which aligns the stack */
    write_storing_state(code);
    EMIT(code, "\x89\xce"       /* mov esi, ecx */
               "\x48\x89\xc2"); /* mov rdx, rax */
    emit_constant(code, RAX, (uintptr_t)step);
    EMIT(code, "\xff\xd0"     /* call rax */
               "\x5a\x5f\x5e" /* pop the three */
               "\xc3");       /* ret */
    return start;
}

void path_routines_write_step(const struct paths *paths, struct path_cursor *code,
                              enum path_step step, struct spot spot)
{
    emit_constant(code, RCX, bytes_number(&spot, sizeof(spot)));
    emit_call(code, paths->steps[step]);
}

/* With the last row's heading in ECX. */
static const uint8_t *write_leave(struct path_cursor *code)
{
    const uint8_t *start = code->next;

    write_storing_state(code);
    EMIT_32(code, "\x4c\x89\xbb", AT(sums.work));             /* mov [work], r15 */
    EMIT_32(code, "\x89\x8b", AT(last_heading));              /* mov [last_heading], ecx */
    EMIT_32(code, "\x89\x93", AT(model.predictor.history));   /* mov [history], edx */
    EMIT(code, "\x4c\x89\xe8"                                 /* mov rax, r13 */
               "\x59\x41\x5f\x41\x5e\x41\x5d\x41\x5c\x5d\x5b" /* pop what write_enter() pushed */
               "\xc3");                                       /* ret */
    return start;
}

/* Returns in RAX the code of the edge from the heading in ECX to the next row's, or `leave`. */
static const uint8_t *write_look_up(struct path_cursor *code, const struct paths *paths,
                                    const uint8_t *leave)
{
    const uint8_t *start = code->next;
    uint32_t table = (const uint8_t *)paths->table - (const uint8_t *)paths;
    uint32_t last_entry = (paths->table_size - 1) * sizeof(struct path_entry);

    EMIT(code, "\x44\x8b\x06"                      /* mov r8d, [rsi] */
               "\x41\x8d\x04\x48");                /* lea eax, [r8 + rcx * 2] */
    EMIT_32(code, "\x69\xc0", PATH_HASH_FACTOR);   /* imul eax, eax, ... */
    EMIT_8(code, "\xc1\xe8", PATH_HASH_SHIFT - 5); /* shr eax, ...: the entry's offset */
    EMIT(code, "\x49\xc1\xe0\x20"                  /* shl r8, 32 */
               "\x49\x09\xc8");                    /* or r8, rcx: the struct edge */
    EMIT_TO(code, "\x4c\x8d\x0d", paths);          /* lea r9, [paths] */

    const uint8_t *again = code->next;

    EMIT_32(code, "\x25", last_entry);                                            /* and eax, ... */
    EMIT_32(code, "\x45\x8b\x94\x01", table + offsetof(struct path_entry, code)); /* mov r10d */
    EMIT_32(code, "\x4d\x3b\x84\x01", table); /* cmp r8, the entry's edge */
    EMIT(code, "\x75\x05"                     /* jne over the next two */
               "\x4b\x8d\x04\x11"             /* lea rax, [r9 + r10] */
               "\xc3"                         /* ret */
               "\x83\xc0\x20"                 /* add eax, 32 */
               "\x45\x85\xd2");               /* test r10d, r10d */
    emit_jump_if_unequal(code, again);
    EMIT_TO(code, "\x48\x8d\x05", leave); /* lea rax, [leave] */
    EMIT(code, "\xc3");                   /* ret */
    return start;
}

/* Each exit has an indirect jump of its own, which the real CPU then predicts by itself. */
static void write_going_on(const struct paths *paths, struct path_cursor *code)
{
    emit_call(code, paths->look_up);
    EMIT(code, "\xff\xe0"); /* jmp rax */
}

void path_routines_write_exit(const struct paths *paths, struct path_cursor *code, int32_t from)
{
    emit_constant(code, RCX, (uint32_t)from);
    write_going_on(paths, code);
}

static void *write_enter(struct path_cursor *code, const struct paths *paths)
{
    uint8_t *start = code->next;

    /* push rbx, rbp, r12 to r15, and rcx to align the stack */
    EMIT(code, "\x53\x55\x41\x54\x41\x55\x41\x56\x41\x57\x51");
    EMIT_32(code, "\x48\x8d\x9f", -AT(trace));              /* lea rbx, [rdi + ...] */
    EMIT_32(code, "\x8b\x83", AT(word));                    /* mov eax, [word] */
    EMIT(code, "\x48\x8d\x34\xc7");                         /* lea rsi, [rdi + rax * 8] */
    EMIT_32(code, "\x48\x8d\xbb", AT(model.data.hints));    /* lea rdi, [hints] */
    EMIT_32(code, "\x4c\x8d\xa3", AT(model.code.slots));    /* lea r12, [slots] */
    EMIT_32(code, "\x48\x8b\xab", AT(model.data.now));      /* mov rbp, [now] */
    EMIT_32(code, "\x8b\x93", AT(model.predictor.history)); /* mov edx, [history] */
    EMIT_32(code, "\x81\xe2", PREDICTOR_HISTORY);           /* and edx, ... */
    EMIT(code, "\x45\x31\xed");                             /* xor r13d, r13d */
    EMIT_32(code, "\x4c\x8b\xb3", AT(sums.tallies));        /* mov r14, [tallies] */
    EMIT_32(code, "\x4c\x8b\xbb", AT(sums.work));           /* mov r15, [work] */
    EMIT_32(code, "\x8b\x8b", AT(last_heading));            /* mov ecx, [last_heading] */
    write_going_on(paths, code);
    return start;
}

/*
 * As predictor_indirect(), of the branch's address times PREDICTOR_MIXER in RAX, its place among
 * the last targets in ECX, and its target in R8D. The zero flag says that it was expected.
 */
static const uint8_t *write_predict_indirect(struct path_cursor *code)
{
    const uint8_t *start = code->next;
    const uint64_t mixer = PREDICTOR_MIXER;
    const int32_t last = AT(model.predictor.last_targets), known = AT(model.predictor.path_targets);
    const int32_t known_target = known + (int32_t)offsetof(struct predictor_path, target);

    EMIT_32(code, "\x44\x8b\x94\x8b", last);                 /* mov r10d, [last + rcx * 4] */
    EMIT_32(code, "\x44\x89\x84\x8b", last);                 /* mov [last + rcx * 4], r8d */
    EMIT_32(code, "\x48\x8b\x8b", AT(model.predictor.path)); /* mov rcx, [path] */
    EMIT(code, "\x48\x01\xc8"                                /* add rax, rcx */
               "\x48\xc1\xe1\x10"                            /* shl rcx, 16 */
               "\x66\x44\x89\xc1");                          /* mov cx, r8w */
    EMIT_32(code, "\x48\x89\x8b", AT(model.predictor.path)); /* mov [path], rcx */

    EMIT(code, "\x48\xb9"); /* mov rcx, ... */
    emit(code, &mixer, sizeof(mixer));
    EMIT(code, "\x48\x0f\xaf\xc1"                          /* imul rax, rcx */
               "\x48\xc1\xe8\x20"                          /* shr rax, 32: the tag */
               "\x89\xc1");                                /* mov ecx, eax */
    EMIT_32(code, "\x81\xe1", PREDICTOR_PATH_TARGETS - 1); /* and ecx, ... */
    EMIT_32(code, "\x3b\x84\xcb", known);                  /* cmp eax, [known + rcx * 8] */
    EMIT_32(code, "\x44\x0f\x44\x94\xcb", known_target);   /* cmove r10d, its target */
    EMIT(code, "\x45\x39\xc2"                              /* cmp r10d, r8d */
               "\x75\x01"                                  /* jne over the next */
               "\xc3");                                    /* ret */
    EMIT_32(code, "\x89\x84\xcb", known);                  /* mov [known + rcx * 8], eax */
    EMIT_32(code, "\x44\x89\x84\xcb", known_target);       /* mov its target, r8d */
    EMIT(code, "\xc3");                                    /* ret */
    return start;
}

void path_routines_write(struct paths *paths)
{
    struct path_cursor *code = &paths->hot;

    paths->look_up = write_look_up(code, paths, write_leave(code));
    paths->enter = write_enter(code, paths);
    paths->predict_indirect = write_predict_indirect(code);
    paths->steps[PATH_FETCH] = write_step_routine(code, step_fetch);
    paths->steps[PATH_ACCESS] = write_step_routine(code, step_access);
    paths->steps[PATH_MISPREDICT] = write_step_routine(code, step_mispredict);
}
