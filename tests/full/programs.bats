#!/usr/bin/env bats
# Real programs with threads, signals and children. Each must print what it prints natively, and
# count the same in three runs and when translated. MACHINE replaces the emulated PMU.
load ../boot/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    seq 300000 | rev >lines.txt
    options=()
}

needs() {
    command -v "$1" >/dev/null || skip "there is no $1"
}

# A test replaces this to take timings out of the output.
untimed() {
    cat
}

# Ringside goes first, since the native run leaves its files behind.
runs_as_natively() {
    local environment=(PATH=/usr/bin:/bin HOME=/tmp) given=(--clean-env) ours=0 native=0 variable
    for variable in "${environment[@]}"; do
        given+=(--env "$variable")
    done

    # The folder must look the same to both, so the first result leaves it.
    timeout 1800 "$RINGSIDE" stat --machine translated -e instructions --auto-files \
        --timeout 600 --json result.json -o table.txt "${given[@]}" "${options[@]}" -- "$@" \
        >ours.out </dev/null || true
    mv result.json "$BATS_FILE_TMPDIR/translated.json"
    rm table.txt
    timeout 1800 "$RINGSIDE" stat --machine "${MACHINE:-emulated}" -e instructions -r 3 --auto-files \
        --timeout 600 --json result.json -o table.txt "${given[@]}" "${options[@]}" -- "$@" \
        >ours.out </dev/null || ours=$?
    cat table.txt
    env -i "${environment[@]}" "$@" >native.out </dev/null || native=$?
    [ -s native.out ]
    cmp <(untimed <native.out) <(untimed <ours.out)
    [ "$ours" -eq "$native" ]
    expect '.jobs[0].counts.instructions | [.value > 0, .max - .min]' '[true,0]'
    expect '.jobs[0] | .counts.instructions.value == ([.threads[].counts.instructions.value] | add)' true
    expect '.jobs[0].threads | length > 1' "${several:-true}"

    local work='.jobs[0] | [.exit_code, .stdout_sha256, .threads[].counts.instructions.value]'
    [ -z "${reads_tsc:-}" ] || work='.jobs[0] | [.exit_code, .stdout_sha256]'
    expect "$work" "$(jq -c "$work" result.json)" "$BATS_FILE_TMPDIR/translated.json"
}

@test "Node: a worker, a child process, timers and compiled code" {
    needs node
    cat >main.js <<'END'
const { Worker, isMainThread, parentPort } = require('worker_threads');
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
if (!isMainThread) parentPort.postMessage(fib(27));
else new Worker(__filename).on('message', async n => {
    const text = await require('fs').promises.readFile('lines.txt');
    console.log(n, require('zlib').gzipSync(text.subarray(0, 99999)).length);
    console.log(require('child_process').execSync('echo child').toString());
    setTimeout(() => console.log('later'), 300);
});
END
    options=(--memory 1G)
    runs_as_natively node main.js
}

@test "Java: a thread pool, garbage, and a null pointer in compiled code" {
    needs javac
    cat >Main.java <<'END'
import java.util.*;
import java.util.concurrent.*;
public class Main {
    static int length(String text) {
        try { return text.length(); } catch (NullPointerException e) { return -1; }
    }
    public static void main(String[] words) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        List<Future<Long>> sums = new ArrayList<>();
        for (int task = 1; task <= 4; task++) {
            int step = task;
            sums.add(pool.submit(() -> {
                long sum = 0;
                for (int i = 1; i < 300000; i++)
                    sum += length(i % 100000 == 0 ? null : Integer.toString(i * step));
                return sum;
            }));
        }
        for (Future<Long> sum : sums)
            System.out.println(sum.get());
        pool.shutdown();
    }
}
END
    javac Main.java
    options=(--memory 1G)
    runs_as_natively java Main
}

@test "Go: goroutines, the collector, preemption by signal and a recovered fault" {
    needs go
    cat >main.go <<'END'
package main

import ("fmt"; "os/exec"; "runtime"; "sort"; "time")

func main() {
    results := make(chan int)
    go func() { for {} }()
    for worker := 1; worker <= 4; worker++ {
        go func(step int) {
            var numbers []int
            for i := 0; i < 100000; i++ { numbers = append(numbers, i*step*7919%10007) }
            sort.Ints(numbers)
            results <- numbers[50000]
        }(worker)
    }
    fmt.Println(<-results + <-results + <-results + <-results)
    runtime.GC()
    time.Sleep(20 * time.Millisecond)
    output, err := exec.Command("echo", "child").Output()
    fmt.Println(string(output), err)
    defer func() { fmt.Println(recover()) }()
    var nothing *int
    fmt.Println(*nothing)
}
END
    GOCACHE=$BATS_FILE_TMPDIR/go go build -o main main.go
    reads_tsc=true runs_as_natively ./main
}

@test "Rust's test runner" {
    needs rustc
    cat >tests.rs <<'END'
#[test] fn adds() { assert_eq!((1..=1000u64).sum::<u64>(), 500500); }
#[test] #[should_panic] fn panics() { panic!("as it should"); }
#[test] fn sends() {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(7).unwrap());
    assert_eq!(receiver.recv().unwrap(), 7);
}
END
    rustc --test tests.rs || skip "there is no Rust compiler"
    untimed() { sed 's/finished in .*//' | sort; }
    runs_as_natively ./tests --test-threads 2
}

@test "zstd -T2" {
    needs zstd
    runs_as_natively zstd -T2 -B512K -c lines.txt
}

@test "make -j2" {
    printf 'all: a b c\n\t@cat $^\na b c: lines.txt\n\t@grep -c 1 $< | sed s/^/$@/ >$@\n' >Makefile
    runs_as_natively make -j2
}

@test "gcc -c" {
    cp "$ROOT/tests/workloads/qsort.c" .
    runs_as_natively sh -c 'gcc -O2 -c qsort.c && sha256sum qsort.o'
}

@test "git log" {
    needs git
    git init -q .
    for i in 1 2 3; do
        seq "$i" 100 >numbers.txt
        git add numbers.txt
        git -c user.name=Test -c user.email=test@example.org commit -qm "Start at $i"
    done
    several=false runs_as_natively git log --stat -p
}

@test "OpenMP" {
    cat >sum.c <<'END'
#include <omp.h>
#include <stdio.h>
int main(void)
{
    long sum = 0;
    for (int round = 0; round < 5; round++)
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 1000)
        for (long i = 0; i < 1000000; i++)
            sum += i * i % 7;
    printf("%ld\n", sum);
}
END
    cc -O2 -fopenmp sum.c -o sum
    options=(--visible-cpus 4)
    runs_as_natively ./sum
    expect '.jobs[0].threads | length' 4
}

@test "a shell pipeline" {
    # shellcheck disable=SC2016 # the guest's shell expands it
    runs_as_natively bash -c 'sort lines.txt | cut -c1-3 | uniq -c | sort -k1,1rn -k2 | head -n 3
        yes | head -n 1; timeout 0.1 sleep 100; echo "$? $(wc -l <lines.txt)"'
}

@test "Google Benchmark" {
    cat >bench.cpp <<'END'
#include <benchmark/benchmark.h>
#include <string>
static void copying(benchmark::State &state) {
    std::string text(state.range(0), 'x');
    for (auto _ : state)
        benchmark::DoNotOptimize(std::string(text));
}
BENCHMARK(copying)->Arg(8)->Arg(4096);
BENCHMARK(copying)->Arg(64)->Threads(2);
BENCHMARK_MAIN();
END
    c++ -O2 bench.cpp -lbenchmark -o bench || skip "there is no Google Benchmark"
    untimed() { awk '/^copying/ { print $1 }'; }
    runs_as_natively ./bench --benchmark_min_time=0.1
}
