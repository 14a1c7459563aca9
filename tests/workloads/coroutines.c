/*
 * Two coroutines that wait in the same function, one with its stack in main's frame. Each turn of
 * `first`, `second` and `drive` spins for 20,002 instructions. The last turns are another thread's.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#define APART       __attribute__((noinline))
#define STACK_BYTES 16384

static ucontext_t driver, coroutines[2];
static volatile int sink;

static APART void spin(void)
{
    __asm__ volatile("mov $10000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "rcx", "cc");
}

static APART void pass(ucontext_t *from, ucontext_t *to)
{
    swapcontext(from, to);
    sink++;
}

static APART void escape(jmp_buf place)
{
    longjmp(place, 1);
}

static APART void first_turn(void)
{
    pass(&coroutines[0], &coroutines[1]);
    spin();
    sink++;
}

static APART void second_turn(void)
{
    jmp_buf place;

    pass(&coroutines[1], &driver);
    if (!setjmp(place))
        escape(place);
    spin();
    sink++;
}

static void first(void)
{
    for (;;)
        first_turn();
}

static void second(void)
{
    for (;;)
        second_turn();
}

static APART void *drive(void *turns)
{
    for (int i = 0; i < *(int *)turns; i++) {
        pass(&driver, &coroutines[0]);
        spin();
    }
    return NULL;
}

static void create(ucontext_t *context, void (*function)(void), void *stack)
{
    getcontext(context);
    context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
    makecontext(context, function, 0);
}

int main(void)
{
    static char static_stack[STACK_BYTES];
    char local_stack[STACK_BYTES];
    pthread_t thread;

    create(&coroutines[0], first, local_stack);
    create(&coroutines[1], second, static_stack);
    drive(&(int){ 4 });
    return pthread_create(&thread, NULL, drive, &(int){ 2 }) || pthread_join(thread, NULL);
}
