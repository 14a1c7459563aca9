/* The line discipline: editing, echo and signals on the way in, and newlines on the way out. */
#include "linux/tty/tty.h"

/* clang-format off */
enum { ISTRIP = 0x20, INLCR = 0x40, IGNCR = 0x80, ICRNL = 0x100, IXON = 0x400, IUTF8 = 0x4000 };
enum { OPOST = 0x1, ONLCR = 0x4, OCRNL = 0x8, ONOCR = 0x10, XTABS = 0x1800 };
enum { B38400 = 0xf, CSIZE = 0x30, CS8 = 0x30, CREAD = 0x80, PARENB = 0x100 };
enum {
    ISIG = 0x1, ICANON = 0x2, ECHO = 0x8, ECHOE = 0x10, ECHOK = 0x20, ECHONL = 0x40, NOFLSH = 0x80,
    ECHOCTL = 0x200, ECHOKE = 0x800, IEXTEN = 0x8000,
};
enum {
    VINTR, VQUIT, VERASE, VKILL, VEOF, VTIME, VMIN, VSWTC, VSTART, VSTOP, VSUSP, VEOL, VREPRINT,
    VDISCARD, VWERASE, VLNEXT, VEOL2,
};
/* clang-format on */

#define CONTROL(letter) ((letter) ^ 0x40)
#define DELETE          CONTROL('?')
#define TAB_COLUMNS     8
#define LINE_MAX_BYTES  4095
#define NS_PER_VTIME    (NS_PER_SECOND / 10)

#define CELL_ENDS_LINE BIT(8)
#define CELL_IS_EOF    BIT(9) /* it ends a line, and is not read */

const struct termios tty_default_termios = {
    .c_iflag = ICRNL | IXON,
    .c_oflag = OPOST | ONLCR,
    .c_cflag = B38400 | CS8 | CREAD,
    .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
    .c_cc = { [VINTR] = CONTROL('C'),
              [VQUIT] = CONTROL('\\'),
              [VERASE] = DELETE,
              [VKILL] = CONTROL('U'),
              [VEOF] = CONTROL('D'),
              [VMIN] = 1,
              [VSTART] = CONTROL('Q'),
              [VSTOP] = CONTROL('S'),
              [VSUSP] = CONTROL('Z'),
              [VREPRINT] = CONTROL('R'),
              [VDISCARD] = CONTROL('O'),
              [VWERASE] = CONTROL('W'),
              [VLNEXT] = CONTROL('V') },
};

static uint16_t cell_at(const struct tty_queue *queue, uint32_t position)
{
    return queue->cells[position % TTY_QUEUE_CELLS];
}

/* Only an echo can find the queue full, and is then lost. */
static void push(struct tty_queue *queue, uint16_t cell)
{
    if (tty_queued(queue) < TTY_QUEUE_CELLS)
        queue->cells[queue->tail++ % TTY_QUEUE_CELLS] = cell;
}

/* Room for all that one byte can become. */
bool tty_has_room(const struct tty_queue *queue)
{
    return tty_queued(queue) + TAB_COLUMNS <= TTY_QUEUE_CELLS;
}

static bool has_mode(const struct tty *tty, uint32_t local_flags)
{
    return (tty->termios.c_lflag & local_flags) == local_flags;
}

/* A special character that is 0 is disabled. */
static bool is_special(const struct tty *tty, uint8_t byte, unsigned which)
{
    return byte && byte == tty->termios.c_cc[which];
}

static bool is_control(uint8_t byte)
{
    return byte < ' ' || byte == DELETE;
}

static bool continues_character(const struct tty *tty, uint8_t byte)
{
    return tty->termios.c_iflag & IUTF8 && (byte & 0xc0) == 0x80;
}

static void output(struct tty *tty, uint8_t byte)
{
    uint32_t flags = tty->termios.c_oflag & OPOST ? tty->termios.c_oflag : 0;
    uint32_t tab_columns = TAB_COLUMNS - tty->column % TAB_COLUMNS;

    if (byte == '\n' && flags & ONLCR) {
        push(&tty->output, '\r');
        tty->column = 0;
    } else if (byte == '\r') {
        if (flags & ONOCR && !tty->column)
            return;
        if (flags & OCRNL)
            byte = '\n';
        else
            tty->column = 0;
    } else if (byte == '\t') {
        tty->column += tab_columns;
        if ((flags & XTABS) == XTABS) {
            byte = ' ';
            while (--tab_columns)
                push(&tty->output, ' ');
        }
    } else if (byte == '\b') {
        tty->column -= tty->column > 0;
    } else if (!is_control(byte) && !continues_character(tty, byte)) {
        tty->column++;
    }
    push(&tty->output, byte);
}

static void output_text(struct tty *tty, const char *text)
{
    while (*text)
        output(tty, *text++);
}

static bool echoes_with_caret(const struct tty *tty, uint8_t byte)
{
    return has_mode(tty, ECHOCTL) && is_control(byte) && byte != '\t' && byte != '\n';
}

static void echo(struct tty *tty, uint8_t byte)
{
    if (!has_mode(tty, ECHO))
        return;
    if (echoes_with_caret(tty, byte)) {
        output(tty, '^');
        byte = CONTROL(byte);
    }
    output(tty, byte);
}

void tty_flush_input(struct tty *tty)
{
    tty->input.head = tty->line_start = tty->input.tail;
}

static bool is_line_empty(const struct tty *tty)
{
    return tty->input.tail == tty->line_start;
}

static void erase_character(struct tty *tty, bool rubs_out)
{
    uint8_t byte;

    do
        byte = cell_at(&tty->input, --tty->input.tail);
    while (continues_character(tty, byte) && !is_line_empty(tty));
    if (rubs_out && has_mode(tty, ECHO))
        output_text(tty, echoes_with_caret(tty, byte) ? "\b \b\b \b" : "\b \b");
}

static bool line_ends_in_word(const struct tty *tty)
{
    uint8_t byte = cell_at(&tty->input, tty->input.tail - 1), lower = byte | 0x20;

    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
           byte > DELETE;
}

/* Returns false if the byte is none of the three that erase. */
static bool edit_line(struct tty *tty, uint8_t byte)
{
    bool erases_word = is_special(tty, byte, VWERASE) && has_mode(tty, IEXTEN);

    if (!is_special(tty, byte, VERASE) && !is_special(tty, byte, VKILL) && !erases_word)
        return false;
    if (is_line_empty(tty))
        return true;
    if (is_special(tty, byte, VERASE)) {
        erase_character(tty, has_mode(tty, ECHOE));
        if (!has_mode(tty, ECHOE))
            echo(tty, byte);
    } else if (erases_word) {
        while (!is_line_empty(tty) && !line_ends_in_word(tty))
            erase_character(tty, true);
        while (!is_line_empty(tty) && line_ends_in_word(tty))
            erase_character(tty, true);
    } else if (has_mode(tty, ECHOE | ECHOK | ECHOKE)) {
        while (!is_line_empty(tty))
            erase_character(tty, true);
    } else {
        tty->input.tail = tty->line_start;
        echo(tty, byte);
        if (has_mode(tty, ECHOK))
            echo(tty, '\n');
    }
    return true;
}

static void end_line(struct tty *tty, uint16_t cell)
{
    push(&tty->input, cell | CELL_ENDS_LINE);
    tty->line_start = tty->input.tail;
}

/* Returns false if the byte means nothing special in canonical mode. */
static bool take_line_control(struct tty *tty, uint8_t byte)
{
    if (edit_line(tty, byte))
        return true;
    if (is_special(tty, byte, VLNEXT) && has_mode(tty, IEXTEN)) {
        tty->takes_literally = true;
        if (has_mode(tty, ECHO | ECHOCTL))
            output_text(tty, "^\b");
    } else if (byte == '\n') {
        if (has_mode(tty, ECHO) || has_mode(tty, ECHONL))
            output(tty, byte);
        end_line(tty, byte);
    } else if (is_special(tty, byte, VEOF)) {
        end_line(tty, CELL_IS_EOF);
    } else if (is_special(tty, byte, VEOL) || is_special(tty, byte, VEOL2)) {
        echo(tty, byte);
        end_line(tty, byte);
    } else {
        return false;
    }
    return true;
}

/* 0 if the byte sends none. */
static unsigned signal_of(const struct tty *tty, uint8_t byte)
{
    if (!has_mode(tty, ISIG))
        return 0;
    if (is_special(tty, byte, VINTR))
        return SIGINT;
    if (is_special(tty, byte, VQUIT))
        return SIGQUIT;
    return is_special(tty, byte, VSUSP) ? SIGTSTP : 0;
}

static void take_plainly(struct tty *tty, uint8_t byte)
{
    tty->takes_literally = false;
    echo(tty, byte);
    if (tty->input.tail - tty->line_start < LINE_MAX_BYTES)
        push(&tty->input, byte);
    if (!has_mode(tty, ICANON))
        tty->line_start = tty->input.tail;
}

static void take_input(struct system *system, struct tty *tty, uint8_t byte)
{
    uint32_t flags = tty->termios.c_iflag;

    if (flags & ISTRIP)
        byte &= DELETE;
    if (tty->takes_literally) {
        take_plainly(tty, byte);
        return;
    }
    /* Flow control's bytes are taken out, but the output never stops. */
    if (flags & IXON && (is_special(tty, byte, VSTART) || is_special(tty, byte, VSTOP)))
        return;
    if (signal_of(tty, byte)) {
        signal_send_from_kernel(system, -tty->foreground_group, signal_of(tty, byte));
        if (!has_mode(tty, NOFLSH))
            tty_flush_input(tty);
        echo(tty, byte);
        return;
    }
    if (byte == '\r' && flags & IGNCR)
        return;
    if (byte == '\r' && flags & ICRNL)
        byte = '\n';
    else if (byte == '\n' && flags & INLCR)
        byte = '\r';
    if (!has_mode(tty, ICANON) || !take_line_control(tty, byte))
        take_plainly(tty, byte);
}

long tty_write_input(struct tty *tty, struct transfer *transfer)
{
    for (uint8_t byte; transfer->left_bytes;) {
        if (!tty_has_room(&tty->input))
            return -EAGAIN;
        if (!transfer_get(transfer, &byte, 1))
            return -EFAULT;
        take_input(transfer->task->system, tty, byte);
    }
    return 0;
}

long tty_write_output(struct tty *tty, struct transfer *transfer)
{
    for (uint8_t byte; transfer->left_bytes;) {
        if (!tty_has_room(&tty->output))
            return -EAGAIN;
        if (!transfer_get(transfer, &byte, 1))
            return -EFAULT;
        output(tty, byte);
    }
    return 0;
}

/* Moves cells up to `end`, or with `by_line` up to the end of the first line. */
static long drain(struct tty_queue *queue, uint32_t end, bool by_line, struct transfer *transfer)
{
    while (queue->head != end) {
        uint16_t cell = cell_at(queue, queue->head);
        uint8_t byte = cell;

        if (!(cell & CELL_IS_EOF) && !transfer->left_bytes)
            break;
        if (!(cell & CELL_IS_EOF) && !transfer_put(transfer, &byte, 1))
            return -EFAULT;
        queue->head++;
        if (by_line && cell & CELL_ENDS_LINE)
            break;
    }
    return 0;
}

long tty_read_output(struct tty *tty, struct transfer *transfer)
{
    if (!tty_queued(&tty->output) && transfer->left_bytes)
        return -EAGAIN;
    return drain(&tty->output, tty->output.tail, false, transfer);
}

bool tty_has_input(const struct tty *tty)
{
    const uint8_t *special = tty->termios.c_cc;
    uint32_t needed = has_mode(tty, ICANON) || special[VTIME] ? 1 : MAX(special[VMIN], 1);

    return tty->line_start - tty->input.head >= needed;
}

uint32_t tty_input_bytes(const struct tty *tty)
{
    uint32_t count = 0;

    for (uint32_t position = tty->input.head; position != tty->line_start; position++)
        count += !(cell_at(&tty->input, position) & CELL_IS_EOF);
    return count;
}

/* Outside canonical mode, VMIN and VTIME say when a read is over. */
static long read_raw(struct tty *tty, struct transfer *transfer)
{
    uint64_t least_bytes = tty->termios.c_cc[VMIN];
    uint64_t span_ns = (uint64_t)tty->termios.c_cc[VTIME] * NS_PER_VTIME;
    uint64_t done_bytes = transfer->done_bytes;
    long err = drain(&tty->input, tty->line_start, false, transfer);

    if (err || !transfer->left_bytes || transfer->done_bytes >= MAX(least_bytes, 1))
        return err;
    if (least_bytes && (!span_ns || !transfer->done_bytes))
        return -EAGAIN;
    if (transfer->done_bytes > done_bytes)
        transfer->task->until_ns = 0; /* the time is that between two bytes */
    return task_arm_timeout(transfer->task, span_ns) ? 0 : -EAGAIN;
}

long tty_read_input(struct tty *tty, struct transfer *transfer)
{
    if (!transfer->left_bytes)
        return 0;
    if (!has_mode(tty, ICANON))
        return read_raw(tty, transfer);
    return tty_has_input(tty) ? drain(&tty->input, tty->line_start, true, transfer) : -EAGAIN;
}

void tty_set_termios(struct tty *tty, const struct termios *termios)
{
    bool changes_mode = (termios->c_lflag ^ tty->termios.c_lflag) & ICANON;

    tty->termios = *termios;
    tty->termios.c_cflag = (termios->c_cflag & ~(CSIZE | PARENB)) | CS8 | CREAD;

    /* What has been typed so far can be read, as if it had been a line. */
    if (changes_mode)
        tty->line_start = tty->input.tail;
}
