#!/usr/bin/env bats
# Profiles of code that we did not write, beside Callgrind and each other, and in other tools.
load ../boot/common
load browser

STORED=$ROOT/tests/compatibility/0.2.0

# The C++ library's regular expressions, maps and exceptions.
build_cxx() {
    cat >program.cpp <<'END'
#include <map>
#include <regex>
__attribute__((noinline)) int check(int i) { return i % 3 ? i : throw std::runtime_error("third"); }
int main() {
    std::regex pattern("(a|b)+c[0-9]*");
    std::map<std::string, int> sums;
    for (int i = 0; i < 2000; i++) {
        std::string text = "ababab" + std::to_string(i) + "abc12";
        try { sums[text] += std::regex_search(text, pattern) + check(i); } catch (std::exception &) {}
    }
}
END
    g++ -O2 -g program.cpp -o program "$@"
}

# agree FUNCTION ARG...: the translator and the unwinder share no code, and must find the same costs.
# A sampled total may be lower, since it lacks what the function reached by tail calls.
agree() {
    ringside profile -q -g --auto-files --json exact.json "${@:2}"
    measure profile -q -g --auto-files --sampled --every 4999 "${@:2}"
    jq -c --slurpfile exact exact.json '.jobs[0].profile.functions[:30][] |
        . as $own | ($exact[0].jobs[0].profile.functions[] |
        select([.module, .offset] == [$own.module, $own.offset])) as $truth |
        select((.self.instructions - $truth.self.instructions | fabs) > 2 * .self_error.instructions or
            .total.instructions > $truth.total.instructions + 2 * .total_error.instructions) |
        [.name, .self, .total, $truth.self, $truth.total]' result.json | diff - /dev/null
    expect '.jobs[0].profile.events[0] | .unfinished < .sum / 100' true
    expect "first(.jobs[0].profile.functions[] | select(.name == \"$1\")).total.instructions >
        .jobs[0].counts.instructions.value / 3" true
}

@test "each instruction of a static C++ program has Callgrind's count, but for REP and start-up" {
    build_cxx -static
    measure profile -q --clean-env -- ./program
    env -i "$(command -v valgrind)" -q --tool=callgrind --skip-plt=no --dump-instr=yes --dump-line=no \
        --compress-pos=no --callgrind-out-file=theirs ./program
    jq -r '.jobs[0].profile.addresses[] | "\(.[1]) \(.[5])"' result.json >ours
    objdump -d --no-show-raw-insn program | sed -nE 's/^ *([0-9a-f]+):\s+rep.? (mov|sto|cmp|sca)s.*/0x\1/p' >repeated
    awk 'FILENAME == "repeated" { skipped[$1] }
        FILENAME == "ours" { ours[$1] = $2; all[$1] }
        FILENAME == "theirs" && /^0x/ && !is_call { theirs[$1] += $2; all[$1] }
        { is_call = /^calls=/ }
        END {
            for (at in all)
                if (!(at in skipped)) {
                    total += ours[at]
                    apart += ours[at] > theirs[at] ? ours[at] - theirs[at] : theirs[at] - ours[at]
                }
            printf "# %d of %d instructions are counted otherwise\n", apart, total
            exit total < 1e7 || apart > total / 1000
        }' repeated ours theirs >&3
}

@test "C++ with exceptions: sampled and exact stacks agree" {
    build_cxx
    agree main ./program
}

@test "Python: sampled and exact stacks agree" {
    agree _PyEval_EvalFrameDefault --env PYTHONHASHSEED=1 /usr/bin/python3 -c \
        'import json, re; json.dumps([re.sub("1+", "x", str(i)) for i in range(5000)])'
}

@test "Rust with a thread: sampled and exact stacks agree" {
    command -v rustc || skip "rustc is not installed"
    cat >words.rs <<'END'
#[inline(never)]
fn tally(words: &[String]) -> usize {
    words.iter().collect::<std::collections::BTreeSet<_>>().len()
}
fn main() {
    let words: Vec<_> = (0..30000u64).map(|i| format!("w{}", i * 48271 % 9973)).collect();
    std::thread::scope(|scope| println!("{}", scope.spawn(|| tally(&words)).join().unwrap()));
}
END
    rustc -O -g words.rs
    agree words::tally ./words
}

@test "flamegraph.pl reads the folded stacks" {
    ringside report -q "$STORED/profile.json" --folded stacks
    perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl stacks >graph.svg
    grep -q '<title>parse (1,800,020 samples' graph.svg
}

@test "speedscope reads the folded stacks and the trace" {
    command -v chromium && command -v npm || skip "chromium or npm is not installed"
    npm install --silent --ignore-scripts --prefix "$ROOT/build/speedscope" speedscope@1.25.0
    shown() {
        echo "speedscope.loadFileFromBase64('$1', '$(base64 -w 0 "$1")')" >load.js
        browse "file://$ROOT/build/speedscope/node_modules/speedscope/dist/release/index.html#localProfilePath=$PWD/load.js&view=sandwich" |
            sed 's/<[^>]*>/ /g' | tr -s ' \n' ' '
    }
    ringside report -q "$STORED/profile.json" --folded stacks.txt
    [[ $(shown stacks.txt) == *' 1,800,020 (78%) 16 (&lt;0.01%) parse '* ]]
    measure sample -q --exact --every 100k -e instructions --trace trace.json -- "$WORKLOADS/profiled"
    [[ $(shown trace.json) == *' 600.00µs (26%) 600.00µs (26%) parse '* ]]
}
