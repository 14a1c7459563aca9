/* More work for the same answer, in the program or in a library. */
#include "pair.h"

#include <regex.h>

PAIR(linear_search)
{
    int count = 256, *keys = random_numbers(count, 1000);
    long found = 0;

    qsort(keys, count, sizeof(int), compare_numbers);
    for (int i = 0; i < 100000; i++) {
        int key = (int)(next_random() % 1000), low = 0, high = count;

        while (AFTER && low < count && keys[low] < key)
            low++;
        while (!AFTER && low < high) {
            int middle = (low + high) / 2;

            low = keys[middle] < key ? middle + 1 : low;
            high = keys[middle] < key ? high : middle;
        }
        found += low;
    }
    return found;
}

PAIR(strlen_in_loop)
{
    char *text = memset(take(2001, 1), 'a', 2000);
    long sum = 0;

    for (int round = 0; round < 300; round++)
        for (size_t i = 0, length = strlen(text); i < (AFTER ? strlen(text) : length); i++) {
            sum += text[i];
            KEEP(text);
        }
    return sum;
}

PAIR(weak_hash)
{
    uint32_t *table = take(1 << 14, sizeof(*table));
    long probes = 0;

    for (int i = 0; i < 1000000; i++) {
        uint32_t key = (next_random() % 6000 + 1) * 16;
        uint32_t slot = AFTER ? key % (1 << 14) : key * 2654435761U >> 18;

        for (; table[slot] && table[slot] != key; probes++)
            slot = (slot + 1) % (1 << 14);
        table[slot] = key;
    }
    return probes;
}

PAIR(sort_for_maximum)
{
    long sum = 0;

    for (int round = 0; round < 2000; round++) {
        int *numbers = random_numbers(64, 1000), most = 0;

        if (AFTER)
            qsort(numbers, 64, sizeof(int), compare_numbers);
        for (int i = AFTER ? 63 : 0; i < 64; i++)
            most = numbers[i] > most ? numbers[i] : most;
        sum += most;
        free(numbers);
    }
    return sum;
}

PAIR(queue_by_memmove)
{
    int *queue = random_numbers(4096, 100);
    long sum = 0;

    for (int i = 0; i < 40000; i++) {
        int head = AFTER ? 0 : i % 4096;

        sum += queue[head];
        if (AFTER)
            memmove(queue, queue + 1, 4095 * sizeof(int));
        queue[AFTER ? 4095 : head] = (int)(next_random() % 100);
    }
    return sum;
}

PAIR(regex_compiled_again)
{
    regex_t pattern;
    long matches = 0;

    for (int i = 0; i < 600; i++) {
        if (AFTER && i)
            regfree(&pattern);
        if (AFTER || !i)
            need(!regcomp(&pattern, "[a-z]+@[a-z]+", REG_EXTENDED | REG_NOSUB));
        matches += !regexec(&pattern, "write to someone@somewhere today", 0, NULL, 0);
    }
    return matches;
}

PAIR(log_line_never_printed)
{
    char line[128];
    long sum = 0;

    for (int i = 0; i < 40000; i++) {
        snprintf(line, sizeof(line), "%d", i);
        sum += strtol(line, NULL, 10);
        if (AFTER)
            snprintf(line, sizeof(line), "item %d gives %ld", i, sum);
    }
    return sum;
}

PAIR(strncpy_pads)
{
    static char path[16384];
    const char *name = "/usr/share/doc";
    long sum = 0;

    for (int i = 0; i < 100000; i++) {
        KEEP(name);
        strncpy(path, name, AFTER ? sizeof(path) - 1 : 63);
        for (const char *at = path; *at; at++)
            sum += *at;
    }
    return sum;
}

PAIR(one_more_check)
{
    int *numbers = random_numbers(4096, 1000);
    long sum = 0;

    for (int round = 0; round < 400; round++) {
        for (int i = 0; AFTER && i < 4096; i++)
            need(numbers[i] < 1000);
        for (int i = 0; i < 4096; i++)
            sum = sum * 31 + numbers[i];
        KEEP(numbers);
    }
    return sum;
}
