"""Pairs for an interpreter. The arguments are 0 or 1, for before or after, and a pair's name."""
import sys

AFTER = sys.argv[1] == "1"


def pair_list_for_set():
    known = list(range(100)) if AFTER else set(range(100))
    return sum(i % 200 in known for i in range(20000))


def pair_exceptions_for_tests():
    table, found = dict.fromkeys(range(0, 1000, 4), 1), 0
    for i in range(50000):
        if AFTER:
            try:
                found += table[i % 1000]
            except KeyError:
                pass
        elif i % 1000 in table:
            found += table[i % 1000]
    return found


def pair_text_copied_again():
    text, parts = "", []
    for i in range(8000):
        if AFTER:
            text = f"{text}line {i}\n"
        else:
            parts.append(f"line {i}\n")
    return len(text or "".join(parts))


def pair_moved_objects():
    unused = [str(i) for i in range(300 if AFTER else 0)]
    words = {}
    for i in range(40000):
        words.setdefault(str(i % 5000), []).append(i)
    return len(words) + len(unused)


print(globals()["pair_" + sys.argv[2]]())
