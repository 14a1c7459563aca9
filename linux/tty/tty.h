/*
 * Pseudo-terminals: pty(7) and termios(3). What the master writes is the terminal's input, which
 * the slave reads. What the slave writes is its output, which the master reads.
 */
#pragma once

#include "linux/fs/transfer.h"

#define NCCS 19

/* As the kernel takes it, which is not the C library's layout. */
struct termios {
    uint32_t c_iflag, c_oflag, c_cflag, c_lflag;
    uint8_t c_line, c_cc[NCCS];
};

struct winsize {
    uint16_t ws_row, ws_col, ws_xpixel, ws_ypixel;
};

#define TTY_QUEUE_CELLS 16384

/* A cell is a byte, with the flags that discipline.c gives the end of a line. */
struct tty_queue {
    uint32_t head, tail; /* they count every cell ever taken and added */
    uint16_t cells[TTY_QUEUE_CELLS];
};

struct tty {
    struct tty *next; /* in the tree, by number */
    int number;
    struct node *master, *slave; /* the first is NULL once closed; the second, until opened */
    unsigned slave_files;
    bool is_locked;
    int session, foreground_group; /* 0 unless it is a session's controlling terminal */
    struct termios termios;
    struct winsize winsize;

    struct tty_queue input, output;
    uint32_t line_start;  /* in `input`: where the line that can still be edited begins */
    bool takes_literally; /* the next byte */
    uint32_t column;
};

static inline uint32_t tty_queued(const struct tty_queue *queue)
{
    return queue->tail - queue->head;
}

/* discipline.c */

extern const struct termios tty_default_termios;

/* The four ways for bytes to move. Each returns what a file's `read` or `write` would. */
long tty_write_input(struct tty *tty, struct transfer *transfer);
long tty_read_input(struct tty *tty, struct transfer *transfer);
long tty_write_output(struct tty *tty, struct transfer *transfer);
long tty_read_output(struct tty *tty, struct transfer *transfer);

bool tty_has_input(const struct tty *tty);
uint32_t tty_input_bytes(const struct tty *tty); /* that the slave could read now */
bool tty_has_room(const struct tty_queue *queue);
void tty_flush_input(struct tty *tty);
void tty_set_termios(struct tty *tty, const struct termios *termios);

/* control.c */

/* The ioctls that are the same for both ends. */
long tty_control(struct task *task, struct tty *tty, bool is_master, uint32_t request,
                 uint64_t argument);

/* Makes it the controlling terminal of the process's session, if both are free for that. */
long tty_take_control(struct process *process, struct tty *tty);

/* NULL if the session has none. */
struct tty *tty_of_session(const struct system *system, int session);

/* Tells those who wait at either end that anything may have changed. */
void tty_wake(struct system *system, const struct tty *tty);
