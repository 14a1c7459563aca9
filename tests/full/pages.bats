#!/usr/bin/env bats
# What the pages do in a browser.
load ../boot/common
load browser

setup() {
    command -v chromium || skip "chromium is not installed"
    cd "$BATS_TEST_TMPDIR" || return
}

# ask FRAGMENT: runs the script on standard input in page.html, and prints what it passed to see().
ask() {
    {
        cat page.html
        cat <<'END'
<script>
const find = selector => document.querySelector(selector);
const cells = selector => [...document.querySelectorAll(selector)].map(cell => cell.textContent).join(" ");
const seen = [], see = value => (document.title = seen.concat(value).join("|"), seen.push(value));
const search = text => Object.assign(find("input"), { value: text }).oninput();
const frame = (share, depth) => ({ offsetX: share * find("canvas").clientWidth, offsetY: (depth + 0.5) * FRAME_HEIGHT });
END
        cat
        echo '</script>'
    } >asked.html
    browse "file://$PWD/asked.html${1:-}" | sed -n 's|.*<title>\(.*\)</title>.*|\1|p' | head -n 1
}

@test "a frame's tip agrees with its row, and a search finds an inlined function" {
    measure profile -q -g -e instructions --html page.html -- "$WORKLOADS/profiled"
    run ask <<'END'
find("canvas").onpointermove(frame(0.1, 5));
see(cells(".tip strong, .tip div:last-child span:last-child").split(", ")[0]);
search("parse");
see(cells(".functions tbody td:nth-child(-n+2)"));
search("checksum");
see(cells(".functions tbody td:first-child"));
search("no such thing");
see(find("figure > h3").textContent);
END
    self=$(jq '.jobs[0].profile.functions[] | select(.name == "parse").self.instructions' result.json | sed 's/...$/,&/')
    [ "$output" = "parse $self|parse $self|checksum (inlined in parse)|No function, module or source file matches" ]
}

@test "under recursion the callers' shares add up, and so do the callees'" {
    cat >even.c <<'END'
volatile long sink;
void odd(int n);
void leaf(void) { for (int i = 0; i < 1000; i++) sink++; }
void even(int n) { leaf(); if (n) odd(n - 1); }
void odd(int n) { leaf(); if (n) even(n - 1); }
int main(void) { even(9); odd(4); }
END
    gcc -g -static even.c -o even
    measure profile -q -g -e instructions --html page.html -- ./even
    run ask <<'END'
search("^even$");
find(".functions tbody tr").click();
const number = cell => Number(cell.textContent.replaceAll(",", ""));
const [self, , total] = [...find(".functions tbody tr").cells].slice(1).map(number);
const [callers, callees] = [...document.querySelectorAll(".relatives table")].map(table =>
    [...table.querySelectorAll("td:nth-child(2)")].reduce((sum, cell) => sum + number(cell), 0));
see([total > 0, callers - total, callees + self - total, find(".instructions .code").textContent]);
END
    [ "$output" = 'true|0|0|push rbp' ]
}

@test "a name is found as it is typed, and the address keeps the zoom and the search" {
    measure profile -q -g -e instructions --json result.json -- "$WORKLOADS/profiled"
    sed -i 's/"descend"/"[descend]"/' result.json
    ringside report -q result.json --html page.html
    run ask <<'END'
search("[descend]");
see(find(".functions tbody").rows.length);
search("spin");
find("canvas").onclick(frame(0.1, 5));
see(location.hash.replaceAll("&", " "));
END
    [[ $output == '1|#'* ]]
    address=${output#*|}
    run ask "${address// /\&}" <<'END'
see([find("input").value, find(".detail h3").textContent, find(".controls .dim").textContent.split(", ")[1]]);
END
    # Two calls of parse spin for 1.2 million of its 1.8 million instructions.
    [ "$output" = 'spin|parse in profiled|66.67% of what is in view' ]
}

@test "the page of 5,000 functions zooms, searches, sorts and shows source" {
    awk 'BEGIN {
        print "volatile long sink;"
        for (i = 4999; i >= 0; i--) {
            printf "void stage_%d(void) {\nfor (int i = 0; i < %d; i++) sink += i; // </script><img src=%d>\n",
                i, i == 4321 ? 1000000 : i % 100, i
            for (k = 4 * i + 1; k <= 4 * i + 4 && k < 5000; k++) printf "stage_%d();\n", k
            print "}"
        }
        print "int main(void) { stage_0(); }"
    }' >many.c
    gcc -g many.c -o many
    measure profile -q -g --html page.html -- ./many
    cat >>page.html <<'END'
<script>
const find = selector => document.querySelector(selector);
const first = () => find(".functions tbody td").textContent;
const seen = [first(), find(".source").textContent.includes("</scr" + "ipt><img src=4321>")];
find(".functions th button").click();
seen.push(first());
find("input").value = "stage_43.1$";
find("input").oninput();
seen.push(find(".functions tbody").rows.length);
find("canvas").onclick({ offsetX: 5, offsetY: 4.5 * FRAME_HEIGHT });
seen.push(find(".detail h3").textContent, find(".controls button").disabled, document.images.length);
document.title = seen.join();
</script>
END
    [[ $(browse page.html) =~ '<title>stage_4321,true,'[^s,][^,]*',10,main in many,false,0</title>' ]]
}

@test "a suite's page ranks its benchmarks, and each opens to its own profile" {
    cat >bench.c <<'END'
#include <valgrind/callgrind.h>
void brief(void) { for (volatile int i = 0; i < 1000; i++); }
void lengthy(void) { for (volatile int i = 0; i < 9000; i++); }
int main(void) {
    CALLGRIND_ZERO_STATS; brief(); CALLGRIND_DUMP_STATS_AT("<b>short");
    CALLGRIND_ZERO_STATS; lengthy(); CALLGRIND_DUMP_STATS_AT("long");
}
END
    gcc -g -static bench.c -o bench
    ringside suite -q -g --html page.html -- ./bench
    run ask <<'END'
const folds = [...document.querySelectorAll(".benchmark")];
see(folds.map(fold => fold.firstChild.firstChild.textContent));
folds[1].addEventListener("toggle", () => see(folds[1].querySelector(".functions td").textContent));
folds[1].open = true;
END
    [ "$output" = 'long,&lt;b&gt;short|brief' ]
}
