#!/usr/bin/env bats
# CPython's own tests of the system: Ringside must pass 95% of those that pass natively, and 90% in
# each module. docs/evidence.md says what the rest need.
load ../boot/common

PYTHON=/usr/bin/python3.11

setup() {
    [ -e /usr/lib/python3.11/test/test_os.py ] || skip "libpython3.11-testsuite is not installed"

    # The native run is not root's either, and needs a folder that it can reach.
    folder=$(mktemp -d /tmp/cpython.XXXXXX)
    chmod 777 "$folder"
    cd "$folder" || return
    cat >passes.py <<'EOF'
import os, sys, unittest
first, passed = os.getpid(), []
class Result(unittest.TextTestResult):
    def addSuccess(self, test):
        passed.append(test.id())
tests = unittest.defaultTestLoader.loadTestsFromName("test.test_" + sys.argv[1])
unittest.TextTestRunner(resultclass=Result).run(tests)
if os.getpid() == first:
    print(*("passed " + name for name in sorted(passed)), sep="\n")
EOF
}

teardown() {
    rm -rf "$folder"
}

passes_as_natively() {
    local as_user=()
    [ "$EUID" -ne 0 ] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    timeout 3000 "$RINGSIDE" stat --machine "${MACHINE:-emulated}" -e instructions --seeds 1 \
        --memory 2G --timeout 2900 --clean-env --env PATH=/usr/bin:/bin -- "$PYTHON" passes.py "$1" </dev/null |
        grep -a '^passed ' >ours
    timeout 600 "${as_user[@]}" env -i PATH=/usr/bin:/bin "$PYTHON" passes.py "$1" </dev/null 2>/dev/null |
        grep -a '^passed ' >native
    grep -vxFf ours native | sed 's/^passed/# fails only here:/' | tee lost >&3
    echo "# $1: $(($(wc -l <native) - $(wc -l <lost))) of $(wc -l <native)" >&3
    cat native >>"$BATS_FILE_TMPDIR/native"
    cat lost >>"$BATS_FILE_TMPDIR/lost"
    [ $((10 * $(wc -l <lost))) -lt "$(wc -l <native)" ]
}

@test "test_select" {
    passes_as_natively select
}

@test "test_time" {
    passes_as_natively time
}

@test "test_mmap" {
    passes_as_natively mmap
}

@test "test_posix" {
    passes_as_natively posix
}

@test "test_os" {
    passes_as_natively os
}

@test "test_signal" {
    passes_as_natively signal
}

@test "test_threading" {
    passes_as_natively threading
}

@test "test_subprocess" {
    passes_as_natively subprocess
}

@test "95% pass in all" {
    [ $((20 * $(wc -l <"$BATS_FILE_TMPDIR/lost"))) -le "$(wc -l <"$BATS_FILE_TMPDIR/native")" ]
}
