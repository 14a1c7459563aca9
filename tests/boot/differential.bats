#!/usr/bin/env bats
# Programs count alike however they are counted. SEEDS="1 2 3" tries other random ones.
load common

OVERCOUNTS=overcount-interrupt,overcount-debug,overcount-iret,overcount-syscall

# build NAME [NASM OPTION]: builds ./NAME from NAME.asm, and sets what it is known to count.
build() {
    nasm -f elf64 "${@:2}" "$BATS_TEST_DIRNAME/$1.asm" -o "$1.o"
    ld --no-warn-rwx-segments "$1.o" -o "$1"
    instructions=$(symbol "$1" instructions)
    branches=$(symbol "$1" branches)
    echo "$*: $instructions instructions, $branches branches"
}

symbol() {
    echo $((16#$(nm "$1" | sed -n "s/ A $2\$//p")))
}

counts() {
    expect '.jobs[0] | [.outcome, .counts.instructions.value, .counts.branches.value]' \
        "[\"exited\",$instructions,$1]"
}

# Only `mov ss` can make a sample late, and then by one.
sampled_exactly() {
    measure sample --machine "emulated:$1" --every 331 --exact --margin 150 -e instructions,branches -- ./random
    counts "$branches"
    expect '.jobs[0].samples[:-1] | to_entries | map(.value.at - (.key + 1) * 331) - [0, 1]' '[]'
    expect '.jobs[0] | (.samples | map(.at % 331 == 1) | .[:-1] | map(select(.)) | length) == .sampling.overshot' true
}

@test "random programs count alike when emulated, translated, stepped and sampled" {
    for seed in ${SEEDS:-1 2}; do
        build random "-DSEED=$seed"
        measure stat -e instructions,branches,cycles -- ./random
        counts "$branches"
        measure sample --machine translated --every 257 -- ./random
        counts "$branches"
        expect '.jobs[0].samples[:-1] | map(.at % 257) | unique' '[0]'
        measure stat --machine tcg --translate -- ./random
        counts "$branches"
        measure stat --machine tcg -- ./random
        counts null
        measure stat --machine "emulated:zen4,$OVERCOUNTS" --step -e instructions,branches -- ./random
        counts null
        measure sample --every 257 -e instructions,branches -- ./random
        counts "$branches"
        expect '.jobs[0].samples[:-1] | map(.at % 257) | unique' '[0]'
        sampled_exactly "zen4,$OVERCOUNTS,skid=20"
    done
}

@test "and under each overcount by itself" {
    for seed in ${SEEDS:-3}; do
        build random "-DSEED=$seed"
        for quirk in ${OVERCOUNTS//,/ }; do
            sampled_exactly "skylake,$quirk"
        done
    done
}

@test "an instruction that traps counts, and one that faults does not" {
    for ending in int3:3 'int 3:3' ud2:2; do
        assemble ends nop nop "${ending%:*}"
        for machine in tcg translated "emulated:zen4,$OVERCOUNTS"; do
            measure stat --machine "$machine" -e instructions -- ./ends
            expect_count instructions "${ending#*:}"
        done
    done
}

# MACHINE=kvm runs it on the real CPU, where a software hypervisor makes each single step slow.
@test "a fault, a signal or a sample at any position of a block changes no count and no state" {
    build positions
    declare -A known=([instructions]=$instructions [branches]=$branches
        [conditional-branches]=$(symbol positions conditionals))
    places='[.jobs[0].samples[] | [.at, .ip]]'
    measure sample --every 601 --exact -e instructions --stdout states -- ./positions
    [ "$status" -eq 0 ]
    expect_count instructions "$instructions"
    emulated_places=$(jq -c "$places" result.json)

    # Conditional branches, and each kind of profile and the model move the place where a block is
    # counted. The model's cycles must not depend on where samples cut its blocks.
    for events in instructions instructions,branches,conditional-branches{,\,cycles}; do
        for command in stat 'sample --every 601' profile 'profile -g'; do
            read -ra words <<<"$command"
            measure "${words[@]}" --machine "${MACHINE:-tcg}" --translate -e "$events" --stdout found \
                -- ./positions
            [ "$status" -eq 0 ]
            cmp states found
            for event in ${events//,/ }; do
                known[$event]=${known[$event]:-$(jq ".jobs[0].counts.$event.value" result.json)}
                expect_count "$event" "${known[$event]}"
            done
            case $command in
            sample*) expect "$places" "$emulated_places" ;;
            profile*)
                expect '[.jobs[0].profile.functions[].self.instructions] | add' "$instructions"
                ringside report result.json --by address --top 1000000 | grep % | sort >"$command"
                ;;
            esac
        done
        [ "$(wc -l <profile)" -gt 1000 ]
        diff profile 'profile -g'
    done
}

@test "the instructions before a fault that ends the program are counted" {
    assemble ends 'xor ebx, ebx' 'turn: nop' nop 'mov rax, [rbx]' 'cmp rax, 1' 'jnz turn'
    for command in stat profile; do
        measure "$command" --machine translated -e instructions -- ./ends
        expect_count instructions 3
    done
}
