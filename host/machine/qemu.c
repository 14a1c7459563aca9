/* Files reach QEMU as descriptors of anonymous memory, so there is nothing to clean up. */
#include "host/machine/qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/assets.h"
#include "host/base/fail.h"
#include "host/base/text.h"
#include "lib/base.h"

#define QEMU_NAME      "qemu-system-x86_64"
#define AFTER_END_MS   2000 /* for the summary, from a kernel that then halts */
#define MESSAGES_BYTES 4096

/*
 * The log is polled: a pipe would wake us for each byte. A guest that asks questions waits for us,
 * so then it is polled more often the less time it has been idle.
 */
#define POLL_MIN_US   20
#define POLL_MAX_US   10000
#define POLL_SLACK_NS 1000 /* Linux's default would add 50 microseconds to each wait */
#define IDLE_PER_POLL 8

/* Memory that is plugged in lies above RAM and the hole for devices, which is no larger. */
#define HOLE_MAX_BYTES (4 * GIB)
#define RAM_MAX_BYTES  (504 * GIB) /* the link too must lie in the 512 GiB that the kernel uses */

/* What a running QEMU shares with us. */
struct channels {
    int image, serial, messages;
    struct link_end link; /* zero unless it boots directly; then there is no `image` */
};

/*
 * Each run's code is translated afresh, so by default many runs would fill QEMU's cache of 1 GiB.
 * With the model, one run of a compiler needs several hundred MiB, and starts over at each flush.
 */
#define TCG            "tcg,tb-size=128"
#define TCG_WITH_MODEL "tcg,tb-size=768"

static const char *const uefi_firmware[][2] = {
    { "/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd" },
    { "/usr/share/OVMF/OVMF_CODE.fd", "/usr/share/OVMF/OVMF_VARS.fd" },
    { "/usr/share/edk2/x64/OVMF_CODE.4m.fd", "/usr/share/edk2/x64/OVMF_VARS.4m.fd" },
};

/* Adds an option and its value. */
static G_GNUC_PRINTF(3, 4) void add(GPtrArray *words, const char *option, const char *format, ...)
{
    g_ptr_array_add(words, g_strdup(option));
    g_ptr_array_add(words, TEXT_OF_ARGUMENTS(format));
}

static const char *qemu_name(void)
{
    return g_getenv("RINGSIDE_QEMU") ? g_getenv("RINGSIDE_QEMU") : QEMU_NAME;
}

char *qemu_find(void)
{
    return g_find_program_in_path(qemu_name());
}

/* Plain `host` states QEMU's own cache sizes; without topoext, AMD's states a whole socket's L3. */
static const char *kvm_cpu(void)
{
    return __builtin_cpu_is("amd") ? "host,host-cache-info=on,topoext=on"
                                   : "host,host-cache-info=on";
}

GPtrArray *qemu_arguments(const struct target *target, bool smt)
{
    char *path = qemu_find();
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

    if (!path)
        fail("cannot find %s; install QEMU (Debian: qemu-system-x86), or set RINGSIDE_QEMU",
             qemu_name());
    g_ptr_array_add(words, path);
    if (target->kind == TARGET_KVM)
        add(words, "-accel", "kvm");
    else
        add(words, "-accel", "%s", target->replays ? TCG_WITH_MODEL : TCG);
    add(words, "-cpu", "%s%s",
        target->cpu                  ? target->cpu->qemu_cpu
        : target->kind == TARGET_KVM ? kvm_cpu()
                                     : "max,rdrand=off,rdseed=off",
        target->cpu ? target->features : "");
    if (target->cpu || target->replays) {
        g_autofree char *plugin = assets_path("ringside-pmu.so");
        g_autoptr(GString) quoted = g_string_new(plugin);

        g_string_replace(quoted, ",", ",,", 0);
        if (target->replays)
            add(words, "-plugin", "file=%s,replay=on", quoted->str);
        else
            add(words, "-plugin", "file=%s,cpu=%s%s%s", quoted->str, target->cpu->name,
                target->quirks, smt ? ",threads=2" : "");
    }
    return words;
}

static void add_uefi(GPtrArray *words)
{
    for (size_t i = 0; i < ARRAY_LEN(uefi_firmware); i++)
        if (g_file_test(uefi_firmware[i][0], G_FILE_TEST_EXISTS)) {
            add(words, "-drive", "if=pflash,format=raw,readonly=on,file=%s", uefi_firmware[i][0]);
            add(words, "-drive", "if=pflash,format=raw,snapshot=on,file=%s", uefi_firmware[i][1]);
            return;
        }
    fail("--boot uefi needs the OVMF firmware; install it (Debian: ovmf)");
}

static void add_direct(GPtrArray *words, const struct qemu_boot *boot, const struct link_end *link)
{
    g_autofree char *kernel = assets_path("ringside.elf");
    uint64_t link_paddr = align_up(MIN(boot->memory_bytes, RAM_MAX_BYTES), GIB) + HOLE_MAX_BYTES;

    add(words, "-machine", "sata=off,smbus=off,smm=off");
    add(words, "-bios", "qboot.rom");
    add(words, "-kernel", "/dev/fd/%d", open(kernel, O_RDONLY)); /* its name may hold no space */
    add(words, "-append", "link=0x%lx %s", link_paddr, boot->command_line);
    add(words, "-m", "slots=1,maxmem=%luM", (link_paddr + link->size_bytes) / MIB);
    add(words, "-object", "memory-backend-file,id=link,mem-path=/dev/fd/%d,size=%zu,share=on",
        link->descriptor, link->size_bytes);
    add(words, "-device", "pc-dimm,memdev=link,addr=0x%lx", link_paddr);
}

static GPtrArray *boot_arguments(const struct qemu_boot *boot, const struct channels *channels)
{
    GPtrArray *words = qemu_arguments(&boot->target, boot->smt);

    g_ptr_array_add(words, g_strdup("-nodefaults"));
    g_ptr_array_add(words, g_strdup("-no-reboot"));
    add(words, "-machine", "q35,usb=off,vmport=off");
    add(words, "-nic", "none");
    add(words, "-display", "none");
    add(words, "-m", "%luM", align_up(MIN(boot->memory_bytes, RAM_MAX_BYTES), MIB) / MIB);
    add(words, "-smp", "%u,sockets=1,threads=%d", boot->cpu_count, boot->smt ? 2 : 1);
    if (boot->pinning.count > 1)
        add(words, "-name", "ringside,debug-threads=on");
    add(words, "-device", "isa-debug-exit,iobase=0xf4,iosize=1");
    add(words, "-serial", "file:/dev/fd/%d", channels->serial);
    if (channels->link.shared) {
        add_direct(words, boot, &channels->link);
    } else {
        if (strcmp(boot->firmware, "uefi") == 0)
            add_uefi(words);
        add(words, "-drive", "media=cdrom,format=raw,readonly=on,file=/dev/fd/%d", channels->image);
    }
    for (size_t i = 0; boot->extra_arguments && i < boot->extra_arguments->len; i++)
        g_ptr_array_add(words, g_strdup(boot->extra_arguments->pdata[i]));
    g_ptr_array_add(words, NULL);
    return words;
}

static pid_t spawn(char **argv, int messages, const struct pinning *pinning)
{
    pid_t parent = getpid(), child = fork();

    if (child < 0)
        fail("cannot start QEMU: %s", strerror(errno));
    if (child)
        return child;

    /* It dies with us however we die, and Ctrl-C reaches only us. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_RINGSIDE);
    setpgid(0, 0);
    pin_confine(pinning);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(messages, STDOUT_FILENO);
    dup2(messages, STDERR_FILENO);
    execv(argv[0], argv);
    perror(argv[0]);
    _exit(EXIT_RINGSIDE);
}

/* The plugin's line if there is one, otherwise the first that is no warning. */
static char *read_complaint(int messages)
{
    char text[MESSAGES_BYTES] = "";
    const char *found = NULL;

    if (pread(messages, text, sizeof(text) - 1, 0) <= 0)
        return NULL;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, QEMU_PLUGIN_PREFIX) ||
            (!found && **line && !strstr(*line, "warning:")))
            found = *line;
    return g_strdup(found);
}

static char *explain_exit(int status, int messages)
{
    g_autofree char *complaint = read_complaint(messages);

    if (complaint)
        return g_strdup_printf("QEMU failed: %s", complaint);
    if (WIFSIGNALED(status))
        return g_strdup_printf("QEMU was ended by signal %d", WTERMSIG(status));
    return g_strdup(WEXITSTATUS(status) ? "QEMU exited early" : "the machine reset itself");
}

static bool has_ended(const struct capture *capture)
{
    return capture->latest && capture->latest->ended;
}

static void take_log(struct channels *channels, struct capture *capture)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    struct link_end *link = &channels->link;

    while (capture_read(capture, channels->serial) > 0)
        continue;
    while (link->shared && !capture_signal()) {
        if (link_has_output(link))
            capture_end_progress(capture);
        if (!link_take(link, g_string_truncate(lines, 0)))
            break;
        capture_feed(capture, lines->str, lines->len);
    }
    capture->awaits_input = link->is_awaited;
    if (capture->awaits_input && isatty(STDIN_FILENO))
        capture_end_progress(capture);
}

static bool follow(pid_t child, struct channels *channels, const struct qemu_boot *boot,
                   struct capture *capture, int *status)
{
    struct pollfd exit_event = { (int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0 };
    bool exited = false, goes_on = true, pinned = boot->pinning.count <= 1;

    prctl(PR_SET_TIMERSLACK, POLL_SLACK_NS);
    while (!exited && goes_on) {
        int64_t idle_us = g_get_monotonic_time() - capture->heard_us;
        long wait_us = channels->link.is_awaited ? 0 /* the server itself waits for the answer */
                       : boot->server.answer
                           ? CLAMP(idle_us / IDLE_PER_POLL, POLL_MIN_US, POLL_MAX_US)
                           : POLL_MAX_US;

        ppoll(&exit_event, 1, &(struct timespec){ .tv_nsec = wait_us * 1000 }, NULL);
        pinned = pinned || pin_threads(&boot->pinning, child);
        exited = waitpid(child, status, WNOHANG) == child;
        take_log(channels, capture);

        /* After an emulation error, KVM's guest is paused and QEMU waits for ever. */
        g_autofree char *complaint = exited ? NULL : read_complaint(channels->messages);

        goes_on = capture_goes_on(capture, "booting",
                                  has_ended(capture) ? AFTER_END_MS : boot->silence_ms) &&
                  !(complaint && g_str_has_prefix(complaint, "KVM"));
    }
    close(exit_event.fd);
    return exited;
}

void qemu_run(const struct qemu_boot *boot, struct capture *capture)
{
    struct channels channels = { -1, file_in_memory(NULL, 0), file_in_memory(NULL, 0), { 0 } };
    int status = 0;

    if (strcmp(boot->firmware, "direct") == 0)
        channels.link = link_create(boot->image, boot->server, capture->saved);
    else
        channels.image = file_in_memory(boot->image, 0);

    g_autoptr(GPtrArray) words = boot_arguments(boot, &channels);
    pid_t child = spawn((char **)words->pdata, channels.messages, &boot->pinning);

    capture->has_exited = follow(child, &channels, boot, capture, &status);
    if (!capture->has_exited) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    if (has_ended(capture))
        g_clear_pointer(&capture->trouble, g_free);
    else if (!capture->trouble)
        capture->trouble = explain_exit(status, channels.messages);
    if (channels.link.shared)
        link_destroy(&channels.link);
    else
        close(channels.image);
    close(channels.serial);
    close(channels.messages);
}
