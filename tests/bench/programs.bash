# Five real programs of different kinds, each of which keeps Cachegrind busy for 5 s or more.
# shellcheck disable=SC2034 # the caller uses these
PROGRAMS=(python3 sqlite3 xz cc1plus sort)

random_lines() {
    awk -v lines="$1" 'BEGIN {
        for (x = 1; lines--; )
            printf "%d word%d %x\n", (x = x * 48271 % 2147483647) % 100000, x % 977, x
    }'
}

# program NAME [DIVISOR]: writes its input here, with that much less work. Sets `command`, and
# `files`, the options that give Ringside what it reads.
program() {
    local less=${2:-1}
    case $1 in
    python3)
        cat >input <<END
def collatz(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps
class Node:
    def __init__(self, depth):
        self.children = [Node(depth - 1) for _ in range(2)] if depth else []
    def size(self):
        return 1 + sum(child.size() for child in self.children)
words = {}
for n in range(1, $((40000 / less))):
    words.setdefault("w%d" % collatz(n), []).append(str(n))
print(sorted((len(" ".join(v)), k) for k, v in words.items())[-1])
print(sum(Node(10).size() for _ in range($((200 / less)))))
END
        command=(/usr/bin/python3 -S -s input)
        files=(--env PYTHONHASHSEED=1 --file /usr/lib/python3*/encodings --file /usr/lib/python3*/os.py)
        ;;
    sqlite3)
        cat >input <<END
pragma temp_store = memory;
create table t(id integer primary key, k, name);
with recursive n(i) as (select 1 union all select i + 1 from n where i < $((300000 / less)))
insert into t select i, i * 48271 % 10007, printf('name%x', i * 16807 % 2147483647) from n;
create index by_name on t(name);
select count(*), max(c) from (select count(*) c from t group by k);
select count(*) from t a join t b on a.name = b.name where a.k < 5000;
END
        command=(sqlite3 :memory: '.read input') files=()
        ;;
    xz)
        random_lines $((100000 / less)) >input
        command=(xz -T1 -6 -c input) files=()
        ;;
    cc1plus)
        printf '%s\n' '#include <map>' '#include <regex>' \
            'bool has(const std::string &s) { return std::regex_search(s, std::regex("a+b")); }' |
            g++ -E -x c++ - >input
        command=("$(g++ -print-prog-name=cc1plus)" -quiet -fpreprocessed -frandom-seed=1
            "-O$((less == 1))" input -o -) files=()
        ;;
    sort)
        random_lines $((700000 / less)) >input
        command=(sort --parallel=1 -S 256M -u "-k2,2" "-k1,1n" input) files=(--max-output 64M)
        ;;
    esac
    # The peers run in the C locale too. In another, sort does a third more work.
    files+=(--file input --memory 1G --timeout 600 --env LC_ALL=C)
}
