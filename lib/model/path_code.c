/* The interpreter's work on a row, as machine code in the registers of path_emit.h. */
#include "lib/model/path_code.h"

#include "lib/model/path_emit.h"
#include "lib/model/path_routines.h"

/* What the encodings below have built in. */
_Static_assert(CACHE_LINE_BYTES == 1 << 6 && CACHE_HINTS == 1 << 16, "write_line_check()");
_Static_assert(offsetof(struct cache_slot, time) == 8, "write_line_check() and write_fetch()");
_Static_assert(PREDICTOR_DIRECTIONS == 1 << 16 && PREDICTOR_COUNTER_MAX == 3,
               "write_conditional()");
_Static_assert(__builtin_popcount(PREDICTOR_RETURNS) == 1, "write_return_place()");

/* Ends a conditional jump, which is to be taken on a mispredict. */
static void write_mispredict(struct paths *paths, struct spot spot)
{
    emit_distance(&paths->hot, paths->cold.next);
    path_routines_write_step(paths, &paths->cold, PATH_MISPREDICT, spot);
    emit_jump(&paths->cold, paths->hot.next);
}

/* As predictor_conditional(), but with no jump on the counter, which the CPU would mispredict. */
static void write_conditional(struct paths *paths, uint64_t rip, bool taken, struct spot spot)
{
    struct path_cursor *hot = &paths->hot;
    int32_t counter = AT(model.predictor.directions), index = (int32_t)predictor_index(rip);
    uint8_t sib = FIELD_PREP(SIB_INDEX, RDX) | RBX;

    /* The counter is at [rbx + rdx + counter]; or, where its index can wrap round, with RCX. */
    if (index + PREDICTOR_HISTORY < PREDICTOR_DIRECTIONS) {
        counter += index;
    } else {
        EMIT_32(hot, "\x8d\x8a", index); /* lea ecx, [rdx + index] */
        EMIT(hot, "\x0f\xb7\xc9");       /* movzx ecx, cx */
        sib = FIELD_PREP(SIB_INDEX, RCX) | RBX;
    }
    EMIT_8(hot, "\x0f\xb6\x84", sib); /* movzx eax, the counter */
    emit_32(hot, counter);
    if (taken)
        EMIT_8(hot, "\x3c\x03\x80\x94", sib); /* cmp al, 3; adc the counter, 0 */
    else
        EMIT_8(hot, "\x3c\x01\x80\x94", sib); /* cmp al, 1; adc the counter, -1 */
    emit_32(hot, counter);
    emit_8(hot, taken ? 0 : -1);

    /* The carry flag says that it expected no jump. */
    EMIT(hot, "\x3c\x02"); /* cmp al, 2 */
    if (paths->itemises) {
        EMIT_8(hot, "\x0f", taken ? 0x82 : 0x83); /* jb, or jae */
        write_mispredict(paths, spot);
    } else if (taken) {
        EMIT(hot, "\x41\x83\xd5\x00"); /* adc r13d, 0 */
    } else {
        EMIT(hot, "\x41\x83\xdd\xff"); /* sbb r13d, -1 */
    }

    if (taken)
        EMIT(hot, "\x8d\x54\x12\x01"); /* lea edx, [rdx + rdx + 1] */
    else
        EMIT(hot, "\x01\xd2");                   /* add edx, edx */
    EMIT_32(hot, "\x81\xe2", PREDICTOR_HISTORY); /* and edx, ... */
}

/* Into EAX: the place in the return stack that its `depth` names. */
static void write_return_place(struct path_cursor *code)
{
    EMIT_32(code, "\x8b\x83", AT(model.predictor.depth)); /* mov eax, [depth] */
    EMIT_8(code, "\x83\xe0", PREDICTOR_RETURNS - 1);      /* and eax, ... */
}

/* As predictor_call(). */
static void write_call(struct path_cursor *code, uint64_t return_rip)
{
    write_return_place(code);
    emit_constant(code, RCX, return_rip);
    EMIT_32(code, "\x48\x89\x8c\xc3", AT(model.predictor.returns)); /* mov [... + rax * 8], rcx */
    EMIT_32(code, "\xff\x83", AT(model.predictor.depth));           /* inc dword [depth] */
}

/* As predictor_return(). */
static void write_return(struct paths *paths, uint64_t target, struct spot spot)
{
    struct path_cursor *hot = &paths->hot;

    EMIT_32(hot, "\xff\x8b", AT(model.predictor.depth)); /* dec dword [depth] */
    write_return_place(hot);
    emit_constant(hot, RCX, target);
    EMIT_32(hot, "\x48\x3b\x8c\xc3", AT(model.predictor.returns)); /* cmp rcx, [... + rax * 8] */
    EMIT(hot, "\x0f\x85");                                         /* jne */
    write_mispredict(paths, spot);
}

static void write_indirect(struct paths *paths, uint64_t rip, uint64_t target, struct spot spot)
{
    struct path_cursor *hot = &paths->hot;

    emit_constant(hot, RAX, rip * PREDICTOR_MIXER);
    emit_constant(hot, RCX, rip % PREDICTOR_TARGETS);
    EMIT_32(hot, "\x41\xb8", target); /* mov r8d, ... */
    emit_call(hot, paths->predict_indirect);
    EMIT(hot, "\x0f\x85"); /* jne */
    write_mispredict(paths, spot);
}

/* As mispredicts() in replay.c. */
static void write_branch(struct paths *paths, const struct traced *block, uint64_t target)
{
    struct spot spot = { .words_back = block->row_words };

    if (block->ending == TRACED_CONDITIONAL)
        write_conditional(paths, traced_last_rip(block), target != block->end_rip, spot);
    if (block->ending == TRACED_RETURN)
        write_return(paths, target, spot);
    if (block->ending == TRACED_INDIRECT_JUMP || block->ending == TRACED_INDIRECT_CALL)
        write_indirect(paths, traced_last_rip(block), target, spot);
    if (block->ending == TRACED_CALL || block->ending == TRACED_INDIRECT_CALL)
        write_call(&paths->hot, block->end_rip);
}

/* As caches_hit_by_hint(), for a line of code. */
static void write_fetch(struct paths *paths, uint64_t line, unsigned place)
{
    struct path_cursor *hot = &paths->hot, *cold = &paths->cold;
    int32_t hint = AT(model.code.hints) + (int32_t)(line % CACHE_HINTS * sizeof(uint16_t));

    EMIT_32(hot, "\x0f\xb7\x8b", hint); /* movzx ecx, word [hint] */
    emit_constant(hot, RAX, line);
    EMIT(hot, "\x48\xff\xc5"       /* inc rbp */
              "\x49\x3b\x04\x0c"); /* cmp rax, [r12 + rcx] */
    emit_jump_if_unequal(hot, cold->next);
    EMIT(hot, "\x49\x89\x6c\x0c\x08"); /* mov [r12 + rcx + 8], rbp */

    path_routines_write_step(paths, cold, PATH_FETCH, (struct spot){ .place = place });
    emit_jump(cold, hot->next);
}

void path_code_write_edge(struct paths *paths, const struct traced *from, const struct traced *to,
                          struct traced_sums sums)
{
    if (sums.tallies || sums.work) {
        emit_constant(&paths->hot, RAX, sums.tallies);
        EMIT(&paths->hot, "\x49\x01\xc6"); /* add r14, rax */
        emit_constant(&paths->hot, RAX, sums.work);
        EMIT(&paths->hot, "\x49\x01\xc7"); /* add r15, rax */
    }
    write_branch(paths, from, to->rip);
    for (unsigned place = 0; place < steps_line_count(to); place++) {
        uint64_t line = to->rip / CACHE_LINE_BYTES + place;

        /* A line of the row before is still the most recent of its set, so nothing would change. */
        if (line - from->rip / CACHE_LINE_BYTES >= steps_line_count(from))
            write_fetch(paths, line, place);
    }
}

/* The ModRM byte and the displacement for RAX and a word of the row. */
static void emit_row_operand(struct path_cursor *code, unsigned word)
{
    uint32_t offset = word * sizeof(uint64_t);

    if (offset <= INT8_MAX)
        EMIT_8(code, "\x46", offset);
    else
        EMIT_32(code, "\x86", offset);
}

/* Into RAX: traced_address(), plus `offset`. */
static void write_address(struct path_cursor *code, const struct traced_access *access,
                          int64_t offset)
{
    uint64_t displacement = (uint64_t)access->displacement + (access->is_32 ? 0 : offset);

    if (access->index) {
        EMIT(code, "\x48\x8b"); /* mov rax, the index */
        emit_row_operand(code, access->index);
    }
    if (access->index && access->shift)
        EMIT_8(code, "\x48\xc1\xe0", access->shift); /* shl rax, ... */
    if (access->base) {
        EMIT_8(code, "\x48", access->index ? 0x03 : 0x8b); /* add, or mov, rax, the base */
        emit_row_operand(code, access->base);
    }
    if (access->base || access->index)
        emit_add(code, RAX, (int64_t)displacement);
    else
        emit_constant(code, RAX, displacement);
    if (access->is_32) {
        EMIT(code, "\x89\xc0"); /* mov eax, eax */
        emit_add(code, RAX, offset);
    }
    if (access->segment) /* add rax, [its base] */
        EMIT_32(code, "\x48\x03\x83", AT(segment_bases) + access->segment * sizeof(uint64_t));
}

/* As caches_hit_by_hint(), for the address in RAX. */
static void write_line_check(struct path_cursor *code, const uint8_t *if_not_found)
{
    EMIT(code, "\x48\xc1\xe8\x06"   /* shr rax, 6 */
               "\x0f\xb7\xc8"       /* movzx ecx, ax */
               "\x0f\xb7\x0c\x4f"   /* movzx ecx, word [rdi + rcx * 2] */
               "\x48\x3b\x04\x0b"); /* cmp rax, [rbx + rcx] */
    emit_jump_if_unequal(code, if_not_found);
    EMIT(code, "\x48\x89\x6c\x0b\x08"); /* mov [rbx + rcx + 8], rbp */
}

/*
 * Accesses that follow each other, and differ only in displacements that are no more than a line
 * apart, as pushes do. They touch the lines of their lowest and highest byte, and no other.
 */
struct cluster {
    unsigned first, end; /* places */
    int lowest, highest; /* bytes, from the first one's address */
};

/* An address of 32 bits could wrap round between the two. */
static bool are_near(const struct traced_access *a, const struct traced_access *b)
{
    uint64_t apart_bytes = (uint64_t)b->displacement - (uint64_t)a->displacement;

    return a->base == b->base && a->index == b->index && a->shift == b->shift &&
           a->segment == b->segment && !a->is_32 && !b->is_32 &&
           MIN(apart_bytes, -apart_bytes) <= CACHE_LINE_BYTES;
}

static struct cluster find_cluster(const struct traced *block, unsigned first)
{
    const struct traced_access *leader = &block->accesses[first];
    struct cluster cluster = { first, first + 1, 0, leader->size_bytes - 1 };

    for (; cluster.end < block->access_count; cluster.end++) {
        const struct traced_access *access = &block->accesses[cluster.end];

        if (!are_near(leader, access))
            break;

        int offset = (int)(access->displacement - leader->displacement);
        int lowest = MIN(cluster.lowest, offset);
        int highest = MAX(cluster.highest, offset + access->size_bytes - 1);

        if (highest - lowest > CACHE_LINE_BYTES)
            break;
        cluster.lowest = lowest;
        cluster.highest = highest;
    }
    return cluster;
}

/*
 * Neighbouring lines lie in different sets, so a cluster's accesses can share a time. If the hints
 * miss either line, all are made in their order: a hit that is made twice changes nothing.
 */
static void write_cluster(struct paths *paths, const struct traced *block, struct cluster cluster)
{
    struct path_cursor *hot = &paths->hot, *cold = &paths->cold;
    const struct traced_access *leader = &block->accesses[cluster.first];

    EMIT(hot, "\x48\xff\xc5"); /* inc rbp */
    write_address(hot, leader, cluster.lowest);
    write_line_check(hot, cold->next);
    if (cluster.highest != cluster.lowest) {
        write_address(hot, leader, cluster.highest);
        write_line_check(hot, cold->next);
    }

    for (unsigned place = cluster.first; place < cluster.end; place++) {
        write_address(cold, &block->accesses[place], 0);
        path_routines_write_step(paths, cold, PATH_ACCESS, spot_of_access(block, place));
    }
    emit_jump(cold, hot->next);
}

uint8_t *path_code_write_body(struct paths *paths, int32_t heading, const struct traced *block)
{
    for (unsigned place = 0; place < block->access_count;) {
        struct cluster cluster = find_cluster(block, place);

        write_cluster(paths, block, cluster);
        place = cluster.end;
    }
    emit_add(&paths->hot, RSI, traced_row_words(block) * (int64_t)sizeof(uint64_t));
    emit_jump(&paths->hot, paths->cold.next);
    path_routines_write_exit(paths, &paths->cold, heading);
    return paths->hot.next - sizeof(int32_t);
}

uint8_t *path_code_write_guard(struct paths *paths, uint8_t *jump, int32_t heading)
{
    struct path_cursor *hot = &paths->hot, old_jump = { .next = jump };
    uint8_t *after = jump + sizeof(int32_t);
    const uint8_t *target = after + (int32_t)bytes_number(jump, sizeof(int32_t));
    bool is_first = jump[-1] == OPCODE_JUMP; /* the body's JMP, not a test's JNE */

    /* A body that has just been written needs no jump. */
    if (after == hot->next)
        hot->next -= JUMP_BYTES;
    else
        emit_distance(&old_jump, hot->next);
    EMIT_32(hot, "\x81\x3e", heading); /* cmp dword [rsi], ... */
    emit_jump_if_unequal(hot, target);
    return is_first ? hot->next - sizeof(int32_t) : NULL;
}

void path_code_write_jump(struct paths *paths, const uint8_t *body)
{
    emit_jump(&paths->hot, body);
}
