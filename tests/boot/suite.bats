#!/usr/bin/env bats
# ringside run. What the emulated PMU must give follows from the rules in docs/emulated-pmu.md.
load common

NAMES='["empty","loop","branches","memory","phases","instructions","latency","ways","tlb","bandwidth","predictor","forwarding"]'

setup_file() {
    export TOUR=$BATS_FILE_TMPDIR/tour
    ringside run --machine emulated --memory 256M --json "$TOUR.json" --log "$TOUR.log" >"$TOUR.txt"
}

figure() {
    echo "(.jobs[].figures[]? | select(.name == \"$1\"))"
}

# per_item JOB EVENT: in each of the job's regions.
per_item() {
    echo "(.jobs[] | select(.name == \"$1\") | .regions[] | .counts[\"$2\"].value / .items)"
}

@test "with no name, every workload runs in 256 MiB, passes its own check and says what it shows" {
    expect '[.jobs[] | select(.exit_code == 0 and .warnings == [] and .about) | .name]' "$NAMES" "$TOUR.json"
    [ "$(ringside run --list | grep -o '^[a-z]*' | jq -cRn '[inputs]')" = "$NAMES" ]
}

@test "the empty region counts nothing, and the loop two instructions and a branch a turn" {
    expect '[.jobs[0, 1].regions[].counts | .instructions.value, .branches.value]' \
        '[0,0,2000000,1000000]' "$TOUR.json"
}

@test "random branches run the same instructions as predictable ones, and half are mispredicted" {
    expect "[$(per_item branches instructions)] | unique | length" 1 "$TOUR.json"
    expect "[$(per_item branches branch-misses) * 20 | round / 20]" '[0,0.5]' "$TOUR.json"
}

@test "sequential loads miss once a line, and random ones nearly always" {
    expect "[$(per_item memory L1-dcache-load-misses) * 8 | round]" '[1,8]' "$TOUR.json"
}

@test "latencies and the cost of a mispredict are the model's, and labelled so" {
    # An instruction's one cycle, and 1, 10, 40 or 200 for its load.
    expect '[.jobs[].figures[]? | select(.unit == "cycles") | .value | round]' '[2,11,41,201,15]' "$TOUR.json"
    expect '[.jobs[] | (.figures[]? | select(.value)), .curves[]? | .source] | unique' '["modelled"]' "$TOUR.json"
    expect '[.jobs[6].curves[].marks[].x / 1024]' '[32,256,8192]' "$TOUR.json"
}

@test "what the model cannot say is absent with a reason" {
    expect '[.jobs[] | select(.figures and all(.figures[]; .value == null and .reason) and (.curves | not)) | .name]' \
        '["instructions","tlb","bandwidth","forwarding"]' "$TOUR.json"
}

@test "the tour's table fits 80 columns and two screens, and a stored result gives the same" {
    [ "$(wc -l <"$TOUR.txt")" -le 84 ]
    [ "$(sed -n '/^empty/,$p' "$TOUR.txt" | wc -L)" -le 80 ]
    grep -E 'L1 knee +~32 KiB +modelled +CPUID states 32 KiB' "$TOUR.txt"
    ringside report "$TOUR.json" | diff - "$TOUR.txt"
}

@test "the kernel's own summary has the regions and the figures" {
    grep -E '^    instructions +2,000,000  emulated' "$TOUR.log"
    grep -E '^  L2 knee +256 KiB  modelled; CPUID states 256 KiB' "$TOUR.log"
    grep -E '^  TLB reach +absent: ' "$TOUR.log"
}

@test "knees lie at each emulated CPU's cache sizes, and no CPU meets an instruction it lacks" {
    local part cpu l1 l2
    for part in core2,32,6144 nehalem,32,256 ivybridge,32,256 icelake,48,512 alderlake,48,1280 \
        k10,64,512 zen4,32,1024; do
        IFS=, read -r cpu l1 l2 <<<"$part"
        measure run --machine "emulated:$cpu" "latency:max=$((l2 * 3 / 2))K" instructions \
            bandwidth forwarding
        [ "$status" -eq 0 ]
        expect "[$(figure 'L1 knee'), $(figure 'L2 knee') | .value / 1024]" "[$l1,$l2]"
    done
}

@test "order beats chance, until the prefetcher is switched off" {
    local cpu

    # Eight words of four instructions each: seven come from L1, and one from L2.
    expect "[$(per_item memory cycles) * 8 | round][0]" 49 "$TOUR.json"
    assemble walk 'mov ecx, 10000' 'lea rsi, [array]' 'next: mov rax, [rsi]' 'add rsi, 64' 'dec ecx' \
        'jnz next' exit 'section .bss align=64' 'array: resb 640000'
    for cpu in skylake zen4; do
        measure stat --machine "emulated:$cpu" -e cache-misses -- ./walk
        expect_count cache-misses 3
        measure stat --machine "emulated:$cpu" -e cache-misses --prefetch off -- ./walk
        expect_count cache-misses 10000
        expect '.jobs[0].warnings' '[]'
    done
}

WAYS='[.jobs[] | select(.name == "ways") | .figures[] | .value // .answer // .reason[:7]]'

@test "ways tells the policies apart, and says unknown of one that it has not heard of" {
    expect "$WAYS" '[8,"LRU",4,"LRU"]' "$TOUR.json"
    grep -E 'L2 replacement policy +LRU +modelled' "$TOUR.txt"
    measure run --machine emulated:nehalem,l1-policy=plru,l2-policy=srrip ways
    expect "$WAYS" '[8,"tree PLRU",8,"SRRIP"]'
    measure run --machine emulated:alderlake,l1-policy=fifo,l2-policy=random ways
    expect "$WAYS" '[12,"FIFO",10,"random"]'
    measure run --machine emulated:zen4,l1-policy=lip,l2-policy=MRU ways
    expect "${WAYS}[:2]" '[8,"unknown"]'
    refuses 'takes one of: lru fifo' run --machine emulated:zen4,l1-policy=best ways
}

@test "under KVM, L1 has the ways that the host's CPUID states" {
    needs_kvm
    # A busy host may make one try say unknown. The first answer must be right, and there must be one.
    for _ in 1 2 3 4 5; do
        measure run --machine kvm ways
        [ "$(jq "${WAYS}[0]" result.json)" = '"unknown"' ] || break
    done
    expect "${WAYS}[0]" "$(getconf LEVEL1_DCACHE_ASSOC)"
}

@test "parameters reach the workload, as people type them" {
    measure run loop:turns=1,500 loop:turns=2k latency:steps=1:max=16KiB
    expect '[.jobs[0, 1].regions[0].counts.instructions.value]' '[3000,4000]'
    expect '[.jobs[2].curves[0].points[][0]]' '[4096,8192,16384]'
    expect '[.jobs[2].figures[] | .value == null and (.reason | test("max is too small"))] | all' true
}

@test "named events are counted for each measurement, over several passes, and figures remain" {
    measure run --machine emulated:k10 latency:max=128K,steps=1 loop \
        -e branches,branch-misses,cache-misses,cache-references,L1-dcache-loads,L1-dcache-load-misses
    expect '[.jobs[] | .passes > 1 and .warnings == []]' '[true,true]'
    expect "[$(per_item latency L1-dcache-load-misses) | round]" '[0,0,0,0,0,1]'
    expect "$(figure 'L1 knee').value" 65536
    expect '[.jobs[1].counts[].value | numbers] | length' 6
}

@test "samples of phases name each phase in turn" {
    measure run phases --every 100k
    expect '.jobs[0].samples[:-1] | unique_by(.symbol) | sort_by(.at) | map(.symbol)' \
        '["compute","mispredict","stream","miss_cache"]'
}

@test "under single steps the tour is scaled down, and has no figure in cycles" {
    measure run --machine tcg
    [ "$status" -eq 0 ]
    expect '.jobs[1].regions[0].counts.instructions | [.value, .source]' '[20000,"stepped"]'
    expect '[.jobs[].figures[]? | [.value, .reason]] | unique' '[[null,"single steps leave no cycles to measure"]]'
}

@test "an emulator's time is never passed off as cycles" {
    measure run --machine emulated:skylake,dead-counter=all predictor
    expect '.jobs[0] | [.figures[].value, .curves]' '[null,null]'
}

@test "under KVM the figures come from the real CPU" {
    needs_kvm
    measure run --machine kvm instructions latency:max=256K tlb:pages=64 bandwidth:size=1M predictor:max=64 forwarding
    [ "$status" -eq 0 ]
    local real='.source == "timed" or .source == "hardware"'
    expect "[.jobs[] | select(any(.figures[]; $real)) | .name] - [\"tlb\"]" \
        '["instructions","latency","bandwidth","predictor","forwarding"]'
    # 64 pages may not fill a TLB, so there may be no knee. The curve is measured, 4 points a doubling from 8.
    expect ".jobs[2].curves | map([$real, (.points | length, all(.[1] > 0))])" '[[true,13,true]]'
    expect ".jobs[2].figures | map($real or .reason == \"no clear knee\")" '[true,true]'
    expect '[.jobs[1].curves[].name]' '["Load latency in 4 KiB pages","Load latency in 2 MiB pages"]'
}

@test "a size that does not fit says so, and other workloads still run" {
    measure run --memory 64M latency:max=1G empty
    [ "$status" -eq 1 ]
    [[ $output == *"raise --memory"* ]]
    expect '[.jobs[].exit_code]' '[1,0]'
}

@test "a mistake in a name, parameter or option gets one line with the fix" {
    refuses 'did you mean latency' run latncy
    refuses 'run --list' run ''
    refuses 'program' run ./program
    refuses 'blanks between' run loop,empty
    refuses 'colon before' run latency max=1M
    refuses 'did you mean max' run latency:mx=1M
    refuses 'latency:max=VALUE' run latency:64M
    refuses 'latency:max=VALUE' run latency:
    refuses 'from 16 KiB to' run latency:max=1
    refuses "not 'many'" run loop:turns=many
    refuses 'no parameters' run empty:size=1
    refuses 'add --every' run --exact
    refuses "leave out 'loop'" run --serve --iso image.iso loop
    refuses 'add --iso' run --serve
}
