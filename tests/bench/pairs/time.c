/* Runs a command once, and prints its CPU time and its wall time in microseconds. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
    long start_us = now_us();
    struct rusage used;
    int status = 0;

    if (argc > 1 && !fork()) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    if (wait3(&status, 0, &used) < 0 || status)
        return 1;
    printf("%ld %ld\n",
           (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec +
               used.ru_stime.tv_usec,
           now_us() - start_us);
    return 0;
}
