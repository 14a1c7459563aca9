#!/usr/bin/env bats
# Generated code takes its names from /tmp/perf-PID.map.
load common

@test "each function that was at an address has its own name and counts, in a stored result too" {
    gcc -O1 "$ROOT/tests/workloads/jit.c" -o jit
    measure profile -g --log log -- ./jit
    [ "$status" -eq 0 ]
    ringside report -q log --json from-log.json
    ringside report -q result.json --json from-result.json
    generated='[.jobs[0].profile.functions[] | select(.module | test("^.(jit|generated)"))
        | [.name, .self.instructions, .total.instructions, .calls, .file, .line]]'
    wanted='[["[generated code]",40004,40004,1,null,null],'
    wanted+='["int Main.kept(int)",20004,20004,1,null,null],["py::new",8004,8004,1,"/a.py",null],'
    wanted+='["js::old",6008,6008,2,"/app/a b.js",3]]'
    for file in result.json from-log.json from-result.json; do
        expect "$generated" "$wanted" "$file"
    done
    run -1 has_notice files_written
    run -1 has_notice generated_code_unnamed
    ringside diff result.json from-log.json --fail-above instructions@old=1% --fail-above kept=1%
}

@test "much generated code with no map gets advice" {
    assemble nameless 'mov eax, 9' 'xor edi, edi' 'mov esi, 4096' 'mov edx, 7' 'mov r10d, 0x22' \
        'mov r8, -1' 'xor r9d, r9d' syscall 'mov byte [rax], 0xc3' 'call rax' exit
    measure profile -- ./nameless
    has_notice generated_code_unnamed
}
