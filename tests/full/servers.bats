#!/usr/bin/env bats
# Servers with their clients, sanitizer builds, and PAPI. Each must print what it prints natively,
# and count the same in three runs. A server listens only on 127.0.0.1, and its own script stops it.
# MACHINE replaces the emulated PMU.
load ../boot/common

needs() {
    command -v "$1" >/dev/null || skip "there is no $1"
}

free_port() {
    python3 -c 'import socket
with socket.socket() as s: s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# PostgreSQL refuses to run as root, and nginx would change its user.
unprivileged() {
    if [ "$(id -u)" -eq 0 ]; then
        setpriv --reuid nobody --regid nogroup --clear-groups "$@"
    else
        "$@"
    fi
}

# Works in a folder that the unprivileged user can reach.
setup() {
    folder=$(mktemp -d)
    chmod 777 "$folder"
    cd "$folder" || return
}

teardown() {
    rm -rf "$folder"
}

# Ringside goes first, since the native run leaves its files behind. The C library asks netlink for
# the machine's addresses, and does without; LACKING names any other call that may be missing.
runs_as_natively() {
    local path=/usr/bin:/bin:/usr/sbin ours=0 native=0
    timeout 1800 "$RINGSIDE" stat --machine "${MACHINE:-emulated}" -e instructions -r 3 --memory 1G \
        --timeout 600 --json result.json --clean-env --env PATH=$path -- "$@" \
        >ours.out </dev/null || ours=$?
    unprivileged timeout 120 env -i PATH=$path "$@" >native.out </dev/null || native=$?
    [ -s native.out ]
    diff native.out ours.out
    [ "$ours" -eq "$native" ]
    expect '.jobs[0].counts.instructions | [.value > 0, .max - .min]' '[true,0]'
    expect "[.jobs[0].unsupported_syscalls[]?.name] - [\"socket\" ${LACKING:+,$LACKING}]" '[]'
}

@test "redis serves redis-benchmark" {
    needs redis-server
    cat >run.sh <<'END'
redis-server --bind 127.0.0.1 --port "$1" --save '' >server.log &
trap 'kill $!; wait' EXIT
for try in $(seq 100); do grep -qs 'Ready to accept' server.log && break; sleep 0.1; done
redis-benchmark -h localhost -p "$1" -t set,incr,lpush -n 500 -c 10 --csv | cut -d, -f1
redis-cli -p "$1" get counter:__rand_int__
redis-cli -p "$1" llen mylist
END
    runs_as_natively sh run.sh "$(free_port)"
    [ "$(tail -n 2 ours.out)" = $'500\n500' ]
}

@test "nginx, with a master and two workers, serves curl" {
    PATH=$PATH:/usr/sbin needs nginx
    needs curl
    local port
    port=$(free_port)
    seq 700000 >large.txt
    cat >nginx.conf <<END
daemon off; worker_processes 2; pid nginx.pid;
events {}
http {
    access_log off; sendfile on; tcp_nopush on;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {
        listen 127.0.0.1:$port;
        root .;
        location /hello { return 200 "hello, \$remote_addr\n"; }
        location /proxy { proxy_pass http://127.0.0.1:$port/hello; }
    }
}
END
    cat >run.sh <<'END'
nginx -p . -e stderr -c nginx.conf &
trap 'kill $!; wait' EXIT
for try in $(seq 100); do [ -s nginx.pid ] && break; sleep 0.1; done
curl -4sS "http://localhost:$1/hello" "http://localhost:$1/proxy"
curl -sS "http://127.0.0.1:$1/large.txt" | cksum
END
    runs_as_natively sh run.sh "$port"
    [ "$(tail -n 1 ours.out)" = "$(cksum <large.txt)" ]
}

@test "PostgreSQL answers a query" {
    local tools=(/usr/lib/postgresql/*/bin)
    needs "${tools[0]}/postgres"
    unprivileged "${tools[0]}/initdb" -D data -U tester -A trust --no-locale --no-sync >/dev/null
    cat >run.sh <<'END'
"$2/postgres" -D data -h 127.0.0.1 -p "$1" -k '' -c shared_buffers=16MB -c jit=off 2>server.log &
trap 'kill $!; wait' EXIT
for try in $(seq 100); do grep -qs 'ready to accept' server.log && break; sleep 0.1; done
"$2/psql" -XAt -h localhost -p "$1" -U tester postgres \
    -c 'create table numbers as select generate_series(1, 10000) n' -c 'select sum(n) from numbers'
END
    # It tries shared huge pages, and a library of its asks about capabilities. Both do without.
    LACKING='"mmap", "prctl"' runs_as_natively sh run.sh "$(free_port)" "${tools[0]}"
    [ "$(tail -n 1 ours.out)" = $((10000 * 10001 / 2)) ]
}

@test "Node serves HTTP to itself" {
    needs node
    cat >main.js <<'END'
const http = require('http');
const server = http.createServer((request, response) => request.pipe(response));
server.listen(0, '127.0.0.1', async () => {
    const target = { host: 'localhost', family: 4, port: server.address().port, method: 'POST' };
    const echo = size => new Promise(done => http.request(target, response => {
        let length = 0;
        response.on('data', piece => length += piece.length).on('end', () => done(length));
    }).end(Buffer.alloc(size)));
    console.log(await Promise.all([1, 1000, 5000000].map(echo)));
    server.close();
});
END
    LACKING='"io_uring_setup"' runs_as_natively node main.js
}

@test "sanitizer builds run, and find what they find natively" {
    cat >faulty.c <<'END'
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
int shared;
static void *leak(void *unused) { shared++; return malloc(77) ? unused : 0; }
static void *keep(void *unused) { void *volatile kept = malloc(55); pause(); return kept; }
int main(int count, char **words) {
    pthread_t leaker, keeper;
    pthread_create(&keeper, 0, keep, 0);
    pthread_create(&leaker, 0, leak, 0);
    usleep(100000);
    shared++;
    pthread_join(leaker, 0);
    return (count + 2147483647) & 1;
}
END
    local sanitizer
    for sanitizer in address undefined thread; do
        gcc -w -fsanitize=$sanitizer faulty.c -o $sanitizer
    done

    # Old releases of these cannot cope with the address randomisation of a new Linux.
    # shellcheck disable=SC2016 # the inner shell expands it
    LACKING='"personality"' runs_as_natively sh -c 'for program in address undefined thread; do
        fixed="setarch -R"; $fixed true 2>/dev/null || fixed=
        $fixed ./$program 2>&1 | grep -oE "SUMMARY: \w+: \w+ \w+.*leaked|runtime error.*|data race" | uniq
    done'
    [ "$(wc -l <ours.out)" -eq 3 ]
    grep -q ' 77 byte' ours.out
}

@test "PAPI counts a loop exactly, on the PMU and by translation" {
    [ -e /usr/include/papi.h ] || skip "there is no libpapi-dev"
    cat >loop.c <<'END'
#include <papi.h>
#include <stdio.h>
int main(void) {
    int set = PAPI_NULL;
    long long counts[3][2];
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_event(set, PAPI_TOT_INS) || PAPI_add_event(set, PAPI_BR_INS))
        return 1;
    for (int i = 0; i < 3; i++) { /* the first time binds PAPI's functions */
        long turns = 1 + i / 2 * 1000000;
        PAPI_start(set);
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
        PAPI_stop(set, counts[i]);
    }
    printf("%lld %lld, rdpmc %d\n", counts[2][0] - counts[1][0], counts[2][1] - counts[1][1],
           PAPI_get_component_info(0)->fast_counter_read);
}
END
    gcc loop.c -o loop -lpapi
    local machine
    for machine in emulated emulated:zen2 translated; do
        measure stat --machine $machine -e instructions,branches -- ./loop
        [ "$output" = '2000000 1000000, rdpmc 1' ]
    done
    needs papi_command_line
    measure stat -e instructions,cycles -- papi_command_line PAPI_TOT_INS PAPI_TOT_CYC
    [[ $output =~ PAPI_TOT_INS\ :[[:space:]]+[1-9].*PAPI_TOT_CYC\ :[[:space:]]+[1-9] ]]
}
