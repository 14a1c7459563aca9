#!/usr/bin/env bats
# Goroutines' stacks and stripped Go, as Go's own pprof reads them.
load ../boot/common

@test "goroutines keep their callers as their stacks grow and shrink, and pprof agrees" {
    export GOCACHE=$BATS_FILE_TMPDIR/go
    cat >main.go <<'END'
package main

import (
    "runtime"
    "sync"
)

var sink int

//go:noinline
func spin() {
    for i := 0; i < 10000; i++ {
        sink += i
    }
}

//go:noinline
func deep(n int) {
    var pad [64]int
    if n > 0 {
        deep(n - 1)
    }
    sink += pad[n%64]
}

//go:noinline
func receive(c chan int) { <-c; spin() }

//go:noinline
func recovers() { defer func() { recover() }(); panic(1) }

func left(c chan int, done *sync.WaitGroup) {
    for i := 0; i < 50; i++ {
        deep(400)
        receive(c)
    }
    done.Done()
}

func right(c chan int, done *sync.WaitGroup) {
    for i := 0; i < 50; i++ {
        recovers()
        receive(c)
    }
    done.Done()
}

func main() {
    var done sync.WaitGroup
    c := make(chan int)
    done.Add(2)
    go left(c, &done)
    go right(c, &done)
    for i := 0; i < 100; i++ {
        if i%10 == 0 {
            runtime.GC()
        }
        c <- i
        spin()
    }
    done.Wait()
}
END
    go build -ldflags='-s -w' -o main main.go
    measure profile -g --folded stacks --pprof profile.pb.gz -- ./main
    [ "$status" -eq 0 ]
    expect '.jobs[0].profile.events[0].unfinished' 0
    spin='.jobs[0].profile.functions[] | select(.name == "main.spin")'
    expect "$spin | [.calls, (.file | endswith(\"/main.go\")), .line]" '[200,true,11]'
    total=$(jq "$spin | .total.instructions" result.json)
    go tool pprof -top -nodefraction=0 profile.pb.gz >top
    [ "$(awk '$NF == "main.spin" { print $4 }' top)" -eq "$total" ]
    for caller in left right; do
        grep -E ";main.$caller;main.receive;main.spin " stacks
    done

    # Threads that spin in the scheduler are pre-empted in the middle of a switch of stacks.
    measure profile -g -e instructions --seeds 1 --visible-cpus 4 -- ./main
    expect '.jobs[0].profile.events[0].unfinished' 0
}
