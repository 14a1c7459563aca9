/* The host's end of the line. A plan goes one packet at a time, each until it is answered. */
#include "host/machine/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <lz4hc.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include "abi/packet.h"
#include "abi/plan_file.h"
#include "host/base/fail.h"
#include "lib/lz4.h"
#include "lib/platform/uart.h"

#define POLL_MS           50
#define AFTER_END_MS      300 /* of silence: the summary has been sent */
#define SUMMARY_MS        3000
#define ANSWER_MS         500 /* besides the time on the line */
#define ANSWER_BYTES      80
#define BITS_PER_BYTE     10
#define PAYLOAD_MIN_BYTES 32
#define TAKEN_MAX_BYTES   MIB /* of the plan in one packet, which is more than LZ4 can fit there */

struct serial_port serial_open(const char *device, uint64_t baud)
{
    struct serial_port port = { open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
                                baud ? baud : UART_DEFAULT_BAUD };
    struct termios mode;

    if (port.descriptor < 0)
        fail("cannot open %s: %s%s", device, strerror(errno),
             errno == EACCES ? "; join its group, which is dialout on Debian" : "");
    if (tcgetattr(port.descriptor, &mode) != 0)
        fail("%s is not a serial port; for a saved log, use `ringside report`", device);
    if (flock(port.descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fail("another program is using %s, and would take some of the bytes; close it", device);
    if (cfsetspeed(&mode, port.baud) != 0)
        fail("--baud %lu is not a standard rate; try 9600, 57600 or 115200", port.baud);
    cfmakeraw(&mode);
    mode.c_cflag = (mode.c_cflag & ~(CRTSCTS | CSTOPB)) | CLOCAL | CREAD;
    mode.c_iflag &= ~(IXOFF | IXANY);
    if (tcsetattr(port.descriptor, TCSANOW, &mode) != 0)
        fail("cannot set %s to %lu baud: %s", device, port.baud, strerror(errno));
    return port;
}

/* Waits a moment for bytes. Returns false if the port has gone. */
static bool receive(const struct serial_port *port, struct capture *capture)
{
    struct pollfd event = { port->descriptor, POLLIN, 0 };

    if (poll(&event, 1, POLL_MS) <= 0)
        return true;

    ssize_t size_bytes = capture_read(capture, port->descriptor);

    if (size_bytes == 0 || (size_bytes < 0 && errno != EAGAIN && errno != EINTR))
        capture->trouble = g_strdup("the serial port was closed or unplugged");
    return !capture->trouble;
}

/* What does not go out is made up for by sending the packet again. */
static void send_text(const struct serial_port *port, const struct text *text)
{
    struct pollfd event = { port->descriptor, POLLOUT, 0 };

    for (size_t sent = 0; sent < text->length && poll(&event, 1, ANSWER_MS) > 0;) {
        ssize_t written = write(port->descriptor, text->bytes + sent, text->length - sent);

        if (written <= 0)
            return;
        sent += written;
    }
}

/* Returns how many milliseconds an answer may take. */
static uint64_t send_packet(const struct serial_port *port, struct packet *packet,
                            size_t payload_bytes)
{
    char line[PACKET_TEXT_BYTES];
    struct text text = TEXT_IN(line);

    packet_write(&text, packet, payload_bytes);
    send_text(port, &text);
    return ANSWER_MS + (text.length + ANSWER_BYTES) * BITS_PER_BYTE * 1000 / port->baud;
}

static int compare_offsets(gconstpointer a, gconstpointer b)
{
    return (a > b) - (a < b);
}

static void list_below(GTree *files, const struct plan *plan, const struct plan_file *file)
{
    unsigned type = file->mode & PLAN_MODE_TYPE;

    if (type == PLAN_MODE_FILE && file->data.count >= PAGE_BYTES)
        g_tree_insert(files, GUINT_TO_POINTER(file->data.first),
                      GUINT_TO_POINTER(file->data.count));
    for (size_t i = 0; type == PLAN_MODE_DIRECTORY && i < file->data.count; i++)
        list_below(files, plan, &plan_file_entries(plan, file)[i]);
}

/* From the offset of each file that is worth keeping on the machine to its size. */
static GTree *list_files(GBytes *bytes)
{
    GTree *files = g_tree_new(compare_offsets);
    struct plan plan;

    plan_open(&plan, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
    for (size_t i = 0; i < plan.header->jobs.count; i++)
        list_below(files, &plan, plan_file_root(&plan, &plan.jobs[i]));
    return files;
}

/* With as much from its offset on as fits, up to the next file. Returns the payload's size. */
static size_t fill_packet(struct packet *packet, const char *plan, GTree *files, size_t room_bytes)
{
    static LZ4_streamHC_t stream;
    const char *start = plan + packet->offset;
    GTreeNode *next = g_tree_upper_bound(files, GUINT_TO_POINTER(packet->offset));
    size_t end = next ? GPOINTER_TO_UINT(g_tree_node_key(next)) : packet->total_bytes;
    int taken_bytes = (int)MIN(end - packet->offset, TAKEN_MAX_BYTES);
    int window_bytes = (int)MIN(packet->offset, LZ4_WINDOW_BYTES);

    packet->file = (struct packet_file){
        .size_bytes = GPOINTER_TO_UINT(g_tree_lookup(files, GUINT_TO_POINTER(packet->offset))),
    };
    if (packet->file.size_bytes) {
        g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
        uint8_t hash[32];

        g_checksum_update(sum, (const guchar *)start, packet->file.size_bytes);
        g_checksum_get_digest(sum, hash, &(gsize){ sizeof(hash) });
        memcpy(packet->file.hash, hash, sizeof(packet->file.hash));
        room_bytes = PAYLOAD_MIN_BYTES; /* the machine may have the file */
    }
    LZ4_initStreamHC(&stream, sizeof(stream));
    LZ4_loadDictHC(&stream, start - window_bytes, window_bytes);
    return LZ4_compress_HC_continue_destSize(&stream, start, (char *)packet->payload, &taken_bytes,
                                             (int)room_bytes);
}

static bool is_past(int64_t since_us, uint64_t limit_ms)
{
    return (uint64_t)(g_get_monotonic_time() - since_us) > limit_ms * 1000;
}

/* Whatever else may be on the line, a firmware's menu or a shell, would take a packet as typing. */
static bool wait_until_ready(const struct serial_port *port, struct capture *capture,
                             uint64_t limit_ms)
{
    int64_t start_us = g_get_monotonic_time();

    tcflush(port->descriptor, TCIFLUSH);
    while (receive(port, capture) && !capture->ready &&
           capture_goes_on(capture, "waiting for the machine", UINT32_MAX))
        if (is_past(start_us, limit_ms))
            capture->trouble = g_strdup(
                "the machine is not waiting for a plan; boot an image made with `ringside run "
                "--serve --iso FILE`, check the baud rate, or raise --wait");
    if (!capture->trouble && capture->answer.frames.value != PACKET_FORMAT)
        capture->trouble = g_strdup("the machine runs another version of Ringside; boot a new "
                                    "image, made with `ringside run --serve --iso FILE`");
    capture_forget(capture);
    return !capture->trouble;
}

/* Returns how much of the plan the machine has, as far as is known when the time is up. */
static uint64_t await_answer(const struct serial_port *port, const struct packet *packet,
                             uint64_t limit_ms, struct capture *capture)
{
    g_autofree char *activity =
        g_strdup_printf("sending the plan, %lu%%", packet->offset * 100UL / packet->total_bytes);
    int64_t start_us = g_get_monotonic_time();

    while (!is_past(start_us, limit_ms) && receive(port, capture) &&
           capture_goes_on(capture, activity, UINT32_MAX)) {
        uint64_t received = capture->ready && capture->answer.transfer == packet->transfer
                                ? capture->answer.received
                                : 0;

        /* A log that starts shows that the last packet arrived, even if its answer did not. */
        if (capture->latest)
            return packet->total_bytes;
        if (received != packet->offset)
            return received;
    }
    return packet->offset;
}

bool serial_send_plan(const struct serial_port *port, GBytes *plan, struct capture *capture,
                      uint64_t limit_ms)
{
    struct packet packet = { .transfer = g_random_int() | 1,
                             .total_bytes = g_bytes_get_size(plan) };
    size_t payload_bytes = sizeof(packet.payload);
    g_autoptr(GTree) files = list_files(plan);

    if (!wait_until_ready(port, capture, limit_ms))
        return false;
    for (int64_t advanced_us = g_get_monotonic_time();
         packet.offset < packet.total_bytes && !capture->trouble;) {
        size_t size_bytes =
            fill_packet(&packet, g_bytes_get_data(plan, NULL), files, payload_bytes);
        uint64_t received =
            await_answer(port, &packet, send_packet(port, &packet, size_bytes), capture);

        if (received == PACKET_NO_ROOM) {
            capture->trouble = g_strdup("the machine has too little memory for the plan");
        } else if (received != packet.offset) {
            payload_bytes = MIN(payload_bytes + PAYLOAD_MIN_BYTES, sizeof(packet.payload));
            advanced_us = g_get_monotonic_time();
        } else if (!capture->trouble && is_past(advanced_us, limit_ms)) {
            capture->trouble = g_strdup("no packet of the plan reaches the machine; check that the "
                                        "cable carries both directions");
        } else {
            payload_bytes = MAX(payload_bytes / 2, PAYLOAD_MIN_BYTES); /* for a noisy line */
        }
        packet.offset = received;
    }
    capture->ready = false;
    return !capture->trouble;
}

/* A `ready` record ends it too: that machine has nothing more to say. */
void serial_capture(const struct serial_port *port, struct capture *capture, uint64_t silence_ms)
{
    while (!(capture->latest && capture->latest->ended) && receive(port, capture) &&
           !capture->ready && capture_goes_on(capture, "waiting for the machine", silence_ms))
        continue;
    if (capture->ready && !capture->latest && !capture->trouble)
        capture->trouble = g_strdup("the machine is waiting for a plan; send one with "
                                    "--machine serial:DEVICE");
    if (!capture->latest || !capture->latest->ended)
        return;

    /* The summary follows. The machine may go on talking, if it reboots. */
    for (int64_t ended_us = g_get_monotonic_time();
         !capture->ready && !is_past(ended_us, SUMMARY_MS) && receive(port, capture) &&
         capture_goes_on(capture, "finishing", AFTER_END_MS);)
        continue;
    g_clear_pointer(&capture->trouble, g_free);
}
