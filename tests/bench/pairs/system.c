/* Work that moves into the kernel, where a count of the program's instructions cannot see it. */
#include "pair.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *sum)
{
    for (int i = 0; i < 2000; i++)
        *(long *)sum += next_random() % 10;
    return NULL;
}

PAIR(flush_after_each_line)
{
    FILE *log = tmpfile();

    need(log != NULL);
    for (int i = 0; i < 10000; i++) {
        fprintf(log, "line %d of the log\n", i);
        if (AFTER)
            fflush(log);
    }
    return fclose(log);
}

PAIR(small_reads)
{
    static char buffer[65536];
    int file = open("/usr/lib/x86_64-linux-gnu/libc.so.6", O_RDONLY);
    long lines = 0;

    need(file >= 0);
    for (ssize_t got; (got = read(file, buffer, AFTER ? 256 : sizeof(buffer))) > 0;)
        for (ssize_t i = 0; i < got; i++)
            lines += buffer[i] == '\n';
    return lines;
}

PAIR(stat_for_each_request)
{
    struct stat status;
    long sum = 0;

    for (int i = 0; i < 3000; i++) {
        if (AFTER || !i)
            need(!stat("/usr/lib/x86_64-linux-gnu/libc.so.6", &status));
        work(&sum);
    }
    return sum;
}

PAIR(mapping_for_each_request)
{
    long sum = 0, *scratch = NULL;

    for (int i = 0; i < 1500; i++) {
        if (AFTER && i)
            munmap(scratch, 8192);
        if (AFTER || !i)
            scratch = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        need(scratch != MAP_FAILED);
        *scratch = 0;
        work(scratch);
        sum += *scratch;
    }
    return sum;
}

PAIR(thread_for_each_task)
{
    long sum = 0;

    for (int i = 0; i < 1000; i++) {
        pthread_t thread;

        if (AFTER && i % 4 == 0)
            need(!pthread_create(&thread, NULL, work, &sum) && !pthread_join(thread, NULL));
        else
            work(&sum);
    }
    return sum;
}

PAIR(process_for_some_tasks)
{
    long sum = 0;

    for (int i = 0; i < 1000; i++) {
        if (AFTER && i % 25 == 0 && !fork())
            _exit(0);
        if (AFTER && i % 25 == 0)
            wait(NULL);
        work(&sum);
    }
    return sum;
}

PAIR(sleep_between_batches)
{
    long sum = 0;

    for (int i = 0; i < 1000; i++) {
        if (AFTER && i % 100 == 0)
            usleep(2000);
        work(&sum);
    }
    return sum;
}
