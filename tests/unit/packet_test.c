/* A plan from its packets, and the files that a machine keeps between plans. */
#include <string.h>

#include "abi/packet.h"
#include "tests/unit/test.h"

static uint8_t plan_bytes[8];

/* Sends `text` as the start of a file of 8 bytes that is named by one byte. Returns the progress.
 */
static uint32_t send_file(struct packet_store *store, uint8_t name, const char *text)
{
    struct packet_plan plan = { plan_bytes, .size_bytes = sizeof(plan_bytes) };
    struct packet packet = { .file = { sizeof(plan_bytes), { name } }, { strlen(text) << 4 } };

    memset(plan_bytes, 0, sizeof(plan_bytes));
    memcpy(packet.payload + 1, text, strlen(text));
    packet_apply(&packet, 1 + strlen(text), &plan, store);
    return plan.received_bytes;
}

TEST(a_whole_file_is_kept_until_the_store_is_full)
{
    uint8_t room[2 * (sizeof(struct packet_file) + sizeof(plan_bytes))];
    struct packet_store store = { room, sizeof(room), 0 };

    assert_int_equal(send_file(&store, 1, "fir"), 3);
    assert_int_equal(send_file(&store, 1, "f"), 1);
    send_file(&store, 1, "first...");
    send_file(&store, 2, "second..");
    assert_int_equal(send_file(&store, 1, "f"), 8);
    assert_memory_equal(plan_bytes, "first...", 8);
    send_file(&store, 3, "third...");
    assert_int_equal(send_file(&store, 2, "s"), 1);
    assert_int_equal(send_file(&store, 3, "t"), 8);
    assert_memory_equal(plan_bytes, "third...", 8);
}

TEST(a_packet_with_any_character_changed_is_damaged)
{
    struct packet packet = { .transfer = 5, .payload = "\x30xyz" }, read;
    char line[PACKET_TEXT_BYTES];
    struct text text = TEXT_IN(line);

    packet_write(&text, &packet, 4);
    assert_int_equal(packet_read(&read, line + 1, text.length - 2), 4);
    assert_int_equal(read.transfer, 5);
    for (size_t i = 1; i < text.length - 1; i++) {
        line[i] ^= 1;
        assert_int_equal(packet_read(&read, line + 1, text.length - 2), 0);
        line[i] ^= 1;
    }
}
