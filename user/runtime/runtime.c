/* Start-up, exit and output for built-in programs. */
#include "user/runtime/runtime.h"

#define SYS_WRITE      1
#define SYS_MMAP       9
#define SYS_EXIT_GROUP 231
#define STDOUT         1
#define LINE_BYTES     1024

#define PROT_READ_WRITE       0x3
#define MAP_PRIVATE_ANONYMOUS 0x22

_Noreturn void runtime_start(uint64_t *stack);

long runtime_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

_Noreturn void runtime_exit(int status)
{
    for (;;)
        runtime_syscall(SYS_EXIT_GROUP, status, 0, 0, 0, 0, 0);
}

_Noreturn void runtime_start(uint64_t *stack)
{
    uint64_t *next = stack + stack[0] + 2;

    while (*next++)
        continue; /* the environment */
    for (; next[0]; next += 2)
        if (next[0] == RINGSIDE_AT_ABI)
            ringside_attach((const struct ringside_abi *)next[1]);
    runtime_exit(main((int)stack[0], (char **)(stack + 1)));
}

static void send(bool is_note, const char *format, va_list arguments)
{
    char line[LINE_BYTES];
    struct text text = TEXT_IN(line);

    format_append_list(&text, format, arguments);
    if (is_note)
        runtime_syscall(HELPER_SYS_NOTE, (long)line, (long)text.length, 0, 0, 0, 0);
    else
        runtime_syscall(SYS_WRITE, STDOUT, (long)line, (long)text.length, 0, 0, 0);
}

void runtime_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send(false, format, arguments);
    va_end(arguments);
}

void runtime_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send(true, format, arguments);
    va_end(arguments);
}

void runtime_notice_formatted(const char *code, const char *format, ...)
{
    char sentence[LINE_BYTES / 2] = "";
    va_list arguments;

    va_start(arguments, format);
    format_append_list(&TEXT_IN(sentence), format, arguments);
    va_end(arguments);
    runtime_note(NOTE_NOTICE " \"%s\" \"%s\"\n", sentence, code);
    runtime_print("  warning: %s\n", sentence);
}

void *runtime_map(size_t size_bytes)
{
    long vaddr = runtime_syscall(SYS_MMAP, 0, (long)size_bytes, PROT_READ_WRITE,
                                 MAP_PRIVATE_ANONYMOUS, -1, 0);

    return vaddr < 0 ? NULL : (void *)vaddr;
}
