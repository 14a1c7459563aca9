/*
 * Things that move a thread's stack, or stop it, and are no signal; and two that are. After each,
 * a function of its own spins for 20,002 instructions.
 */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#define APART         __attribute__((noinline))
#define VSYSCALL_TIME ((long (*)(long *))0xffffffffff600400)

static volatile uint64_t sink;

static APART void spin(void)
{
    __asm__ volatile("mov $10000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "rcx", "cc");
}

static void *idle(void *argument)
{
    return argument;
}

static APART void after_rdtsc(void)
{
    sink = __builtin_ia32_rdtsc();
    spin();
    sink++;
}

static APART void after_vsyscall(void)
{
    sink = VSYSCALL_TIME(NULL);
    spin();
    sink++;
}

static void on_signal(int signal)
{
    spin();
    sink += signal;
}

/* The second handler's frame is put on the first's before either has run. */
static APART void two_at_once(void)
{
    sigset_t both;

    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    sigprocmask(SIG_UNBLOCK, &both, NULL);
    sink++;
}

static APART void injected(void)
{
    spin();
    sink++;
}

/* Makes the interrupted code call a function, as Go does to preempt a goroutine. */
static void inject_call(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)signal, (void)info;
    registers[REG_RSP] -= sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)injected;
}

static APART void preempted(void)
{
    __asm__ volatile("int3" : : : "rax", "rcx", "cc", "memory");
    spin();
    sink++;
}

int main(void)
{
    pthread_t thread;

    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = inject_call, .sa_flags = SA_SIGINFO },
              NULL);
    if (pthread_create(&thread, NULL, idle, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    after_rdtsc();
    after_vsyscall();
    two_at_once();
    preempted();
    return 0;
}
