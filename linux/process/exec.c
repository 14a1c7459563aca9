/* Finds a program, through any #! lines, and puts it in place of a process's own. */
#include "lib/bytes.h"
#include "linux/perf/perf.h"
#include "linux/process/load.h"

#define SCRIPTS_MAX     5 /* each the interpreter of the one before */
#define BINPRM_BUF_SIZE 256
#define MAX_ARG_STRLEN  (128 * KIB)
#define ARG_MAX         (2 * MIB) /* with their pointers */

struct script {
    char line[BINPRM_BUF_SIZE];
    const char *interpreter, *argument;
};

struct exec {
    struct load load;
    struct script scripts[SCRIPTS_MAX];
    size_t script_count;
    enum err err; /* what a failure is in the user's words */
    char path[PATH_MAX], shown_path[PATH_MAX + sizeof("/dev/fd/2147483647/")];
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* All that follows the interpreter is one argument. */
static bool parse_script(struct script *script, const uint8_t *bytes, uint64_t size_bytes)
{
    char *at = script->line, *end = at;

    for (size_t i = 2; i < MIN(size_bytes, BINPRM_BUF_SIZE) && bytes[i] && bytes[i] != '\n'; i++)
        *end++ = (char)bytes[i];
    while (end > at && is_blank(end[-1]))
        end--;
    *end = '\0';
    while (is_blank(*at))
        at++;
    script->interpreter = at;
    while (*at && !is_blank(*at))
        at++;
    while (is_blank(*at))
        *at++ = '\0';
    script->argument = *at ? at : NULL;
    return *script->interpreter;
}

static long open_image(struct task *task, struct image *image, int at, const char *path,
                       unsigned flags)
{
    long err = fs_find_program(task, at, path, flags, &image->node);

    if (err)
        return err;
    if (node_size_bytes(image->node) < 2)
        return -ENOEXEC;
    image->bytes = node_whole(task->system, image->node);
    return image->bytes ? 0 : -ENOMEM;
}

static long parse_image(struct exec *exec, struct image *image)
{
    enum err err = executable_parse(&image->elf, image->bytes, node_size_bytes(image->node));

    if (!err)
        return 0;
    exec->err = err;
    return -ENOEXEC;
}

/* Opens `path` or, for as long as that is a script, the interpreter that it names. */
static long follow_scripts(struct exec *exec, struct task *task, int at, const char *path,
                           unsigned flags)
{
    struct image *program = &exec->load.program;

    for (;;) {
        long err = open_image(task, program, at, path, flags);

        if (err || !bytes_equal(program->bytes, "#!", 2))
            return err;
        if (exec->script_count == SCRIPTS_MAX)
            return -ELOOP;

        struct script *script = &exec->scripts[exec->script_count++];

        if (!parse_script(script, program->bytes, node_size_bytes(program->node)))
            return -ENOEXEC;
        path = script->interpreter;
        at = AT_FDCWD;
        flags = 0;
    }
}

/* Opens and parses the ELF program, and its dynamic linker if it names one. */
static long find_program(struct exec *exec, struct task *task, int at, const char *path,
                         unsigned flags)
{
    struct image *program = &exec->load.program, *interpreter = &exec->load.interpreter;

    exec->err = ERR_ELF_MISSING;

    long err = follow_scripts(exec, task, at, path, flags);

    if (!err)
        err = parse_image(exec, program);
    if (err || !program->elf.interpreter)
        return err;
    err = open_image(task, interpreter, AT_FDCWD, program->elf.interpreter, 0);
    if (err)
        return err;
    return parse_image(exec, interpreter) ? -ELIBBAD : 0;
}

/* Makes room for one more word of the greatest length. */
static long make_room(struct exec *exec, struct heap *heap)
{
    struct words *words = &exec->load.words;

    exec->err = ERR_ARGUMENTS;
    if (words->size_bytes + words->count * sizeof(uint64_t) > ARG_MAX)
        return -E2BIG;
    if (words->capacity_bytes - words->size_bytes >= MAX_ARG_STRLEN)
        return 0;

    uint64_t capacity_bytes = 2 * MAX(words->capacity_bytes, MAX_ARG_STRLEN);
    char *bytes = heap_resize(heap, words->bytes, words->capacity_bytes, capacity_bytes);

    if (!bytes)
        return -ENOMEM;
    words->bytes = bytes;
    words->capacity_bytes = capacity_bytes;
    return 0;
}

static long add_word(struct exec *exec, struct heap *heap, const char *word)
{
    struct words *words = &exec->load.words;
    uint64_t size_bytes = string_length(word) + 1;
    long err = make_room(exec, heap);

    if (err)
        return err;
    if (size_bytes > MAX_ARG_STRLEN)
        return -E2BIG;
    bytes_copy(words->bytes + words->size_bytes, word, size_bytes);
    words->size_bytes += size_bytes;
    words->count++;
    return 0;
}

/* The words that take the place of a script's first argument. */
static long add_script_words(struct exec *exec, struct heap *heap)
{
    long err = 0;

    for (size_t i = exec->script_count; !err && i--;) {
        err = add_word(exec, heap, exec->scripts[i].interpreter);
        if (!err && exec->scripts[i].argument)
            err = add_word(exec, heap, exec->scripts[i].argument);
    }
    return err || !exec->script_count ? err : add_word(exec, heap, exec->load.path);
}

static long add_user_words(struct exec *exec, struct task *task, uint64_t vaddr, bool skips_first)
{
    struct words *words = &exec->load.words;

    for (uint64_t word_vaddr; vaddr; vaddr += sizeof(word_vaddr), skips_first = false) {
        long result = get_user(task, &word_vaddr, vaddr, sizeof(word_vaddr));

        if (result || !word_vaddr)
            return result;
        result = make_room(exec, task->system->heap);
        if (result)
            return result;
        result =
            get_user_string(task, words->bytes + words->size_bytes, word_vaddr, MAX_ARG_STRLEN);
        if (result < 0)
            return result == -ENAMETOOLONG ? -E2BIG : result;
        words->size_bytes += skips_first ? 0 : result + 1;
        words->count += !skips_first;
    }
    return 0;
}

static long add_plan_words(struct exec *exec, struct system *system, struct plan_span span,
                           bool skips_first)
{
    long err = 0;

    for (size_t i = skips_first; !err && i < span.count; i++)
        err = add_word(exec, system->heap,
                       system->plan->strings + system->plan->words[span.first + i]);
    return err;
}

static const char *last_name(const char *path)
{
    for (const char *at = path; *at; at++)
        path = *at == '/' ? at + 1 : path;
    return path;
}

/* From here on there is no way back. */
static void replace(struct task *task, const struct load *load)
{
    struct process *process = task->process;

    node_hold(load->program.node);
    task_end_others(task);
    task_leave_memory(task);
    timers_delete(process, false);
    perf_exec(task);
    if (process->areas) {
        areas_leave(process);
        node_drop(task->system, process->program);
    }
    task->system->out_of_memory |= !fs_exec(task);
    if (process->areas)
        signal_reset_handlers(process);
    process->areas = load->areas;
    process->program = load->program.node;
    process->arguments = load->arguments;
    process->environment = load->environment;
    process->auxiliary = load->auxiliary;
    process->has_execed = true;
    task->tid = process->pid;
    task->altstack = (struct sigaltstack){ 0 };
    task->thread.space = &load->areas->space;
    task_set_name(task, last_name(load->path));
    thread_reset(&task->thread, load->entry_vaddr, load->stack_vaddr);
    signal_reassign(process, UINT64_MAX);
}

static struct exec *begin(struct heap *heap)
{
    struct exec *exec = heap_take(heap, sizeof(*exec));

    if (exec) {
        bytes_clear(&exec->load, sizeof(exec->load));
        exec->script_count = 0;
    }
    return exec;
}

static long errno_of(enum err err)
{
    switch (err) {
    case ERR_OK:
        return 0;
    case ERR_NO_MEMORY:
        return -ENOMEM;
    case ERR_ARGUMENTS:
        return -E2BIG;
    default:
        return -ENOEXEC;
    }
}

/* Unless there has been an error already, loads the program and starts it. */
static long finish(struct exec *exec, struct task *task, long err)
{
    struct load *load = &exec->load;

    if (!err) {
        exec->err = load_program(load, task);
        err = errno_of(exec->err);
    }
    if (!err)
        replace(task, load);
    else if (load->areas)
        areas_drop(load->areas);
    heap_give(task->system->heap, load->words.bytes, load->words.capacity_bytes);
    return err;
}

enum err exec_first(struct task *task)
{
    struct system *system = task->system;
    const struct plan_job *job = system->job;
    struct exec *exec = begin(system->heap);

    if (!exec)
        return ERR_NO_MEMORY;
    exec->load.path = system->plan->strings + job->program_string;

    long err = find_program(exec, task, AT_FDCWD, exec->load.path, 0);

    if (!err)
        err = add_script_words(exec, system->heap);
    if (!err)
        err = add_plan_words(exec, system, job->arguments, exec->script_count);
    exec->load.words.argument_count = exec->load.words.count;
    if (!err)
        err = add_plan_words(exec, system, job->environment, false);
    err = finish(exec, task, err);

    enum err result = err == -ENOMEM ? ERR_NO_MEMORY : exec->err;

    heap_give(system->heap, exec, sizeof(*exec));
    return result;
}

/* Reads the path. A program that is found from a descriptor knows itself by a name in /dev/fd. */
static long get_path(struct exec *exec, struct task *task, int at, uint64_t path_vaddr)
{
    long length = get_user_string(task, exec->path, path_vaddr, sizeof(exec->path));

    if (length < 0)
        return length;
    exec->load.path = exec->path;
    if (at != AT_FDCWD && exec->path[0] != '/') {
        format_append(&TEXT_IN(exec->shown_path), length ? "/dev/fd/%u/%s" : "/dev/fd/%u%s", at,
                      exec->path);
        exec->load.path = exec->shown_path;
    }
    return 0;
}

static long add_argv_and_envp(struct exec *exec, struct task *task, uint64_t argv_vaddr,
                              uint64_t envp_vaddr)
{
    struct heap *heap = task->system->heap;
    long err = add_script_words(exec, heap);

    if (!err)
        err = add_user_words(exec, task, argv_vaddr, exec->script_count);
    if (!err && !exec->load.words.count)
        err = add_word(exec, heap, ""); /* Linux gives every program an argv[0] */
    if (err)
        return err;
    exec->load.words.argument_count = exec->load.words.count;
    return add_user_words(exec, task, envp_vaddr, false);
}

SYSCALL(execveat, int at, uint64_t path_vaddr, uint64_t argv_vaddr, uint64_t envp_vaddr,
        uint32_t flags)
{
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;

    struct exec *exec = begin(task->system->heap);

    if (!exec)
        return -ENOMEM;
    exec->err = ERR_OK;

    long err = get_path(exec, task, at, path_vaddr);

    if (!err)
        err = find_program(exec, task, at, exec->path, flags);
    if (!err)
        err = add_argv_and_envp(exec, task, argv_vaddr, envp_vaddr);
    err = finish(exec, task, err);
    if (exec->err == ERR_ELF_32_BIT)
        system_notice(task->system, NOTICE_program_32_bit);
    heap_give(task->system->heap, exec, sizeof(*exec));
    return err;
}

SYSCALL(execve, uint64_t path_vaddr, uint64_t argv_vaddr, uint64_t envp_vaddr)
{
    return sys_execveat(task, AT_FDCWD, path_vaddr, argv_vaddr, envp_vaddr, 0);
}
