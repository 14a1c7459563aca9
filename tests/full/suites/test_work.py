"""For pytest-codspeed and pytest-benchmark alike."""
import json

import pytest


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@pytest.mark.parametrize("n", [15, 20])
def test_fibonacci(benchmark, n):
    benchmark(fibonacci, n)


def test_json(benchmark):
    rows = [{"id": i, "name": str(i)} for i in range(2000)]
    # The check for cycles hashes addresses, which are shorter under Valgrind than under Linux.
    benchmark(lambda: json.loads(json.dumps(rows, check_circular=False)))
