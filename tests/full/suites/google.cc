// An iteration takes two instructions for each round, and a few for the harness's loop.
#include <benchmark/benchmark.h>

static void spin(benchmark::State &state)
{
    const long rounds = state.range(0);

    for (auto _ : state) {
        long left = rounds;

        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left));
    }
}

BENCHMARK(spin)->Arg(2000)->Arg(3000);
BENCHMARK(spin)->Name("repeated")->Arg(1000)->Repetitions(3);
BENCHMARK_MAIN();
