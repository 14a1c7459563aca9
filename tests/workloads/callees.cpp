// Functions for --region, whose counts follow from their assembly: spin(n) takes 2n + 1.
#include <csetjmp>
#include <cstdlib>
#include <pthread.h>
#include <ucontext.h>

#define FUNCTION(name, body) __asm__(".text; .type " name ", @function; " name ": " body)

FUNCTION("spin", "1: dec %rdi; jnz 1b; ret");
// It takes 4 instructions at each of n levels, and 3 at the bottom.
FUNCTION("recurse", "dec %rdi; js 1f; call recurse; 1: ret");
FUNCTION("tail", "mov $500, %edi; jmp spin");
FUNCTION("unused", "ret");

extern "C" void spin(long rounds), recurse(long depth), tail();

static jmp_buf landing;
static ucontext_t main_context, coroutine_context;

namespace leave
{
__attribute__((noinline)) void by_jump()
{
    longjmp(landing, 1);
}

__attribute__((noinline)) void by_throw()
{
    throw 1;
}

__attribute__((noinline)) void by_switch()
{
    swapcontext(&coroutine_context, &main_context);
    __asm__ volatile("");
}
} // namespace leave

static void *in_thread(void *)
{
    tail();
    return nullptr;
}

static void in_coroutine()
{
    leave::by_switch();
    __asm__ volatile("");
}

int main()
{
    static char stack[65536];
    pthread_t threads[2];

    for (int i = 0; i < 3; i++)
        recurse(100);
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, in_thread, nullptr);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    if (!setjmp(landing))
        leave::by_jump();
    try {
        leave::by_throw();
    } catch (int) {
        spin(5000000);
    }
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = { stack, 0, sizeof(stack) };
    coroutine_context.uc_link = &main_context;
    makecontext(&coroutine_context, in_coroutine, 0);
    swapcontext(&main_context, &coroutine_context);
    swapcontext(&main_context, &coroutine_context);
    return atoi("0") + (getenv("NO_SUCH_VARIABLE") != nullptr);
}
