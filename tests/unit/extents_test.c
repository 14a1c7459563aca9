/* Sets of ranges, against an array with a flag for each address. */
#include <glib.h>

#include "lib/extents.h"
#include "tests/unit/test.h"

#define ADDRESSES 200

static struct extents set;
static bool flags[ADDRESSES];

static size_t flagged(uint64_t start, uint64_t end)
{
    size_t count = 0;

    while (start < end)
        count += flags[start++];
    return count;
}

static uint64_t search(uint64_t size, uint64_t alignment, bool lowest)
{
    uint64_t found = 0;

    for (uint64_t start = alignment; start + size <= ADDRESSES; start += alignment)
        if (flagged(start, start + size) == size && !(found && lowest))
            found = start;
    return found;
}

TEST(random_changes_leave_exactly_the_expected_addresses)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int step = 0; step < 20000; step++) {
        uint64_t start = g_rand_int_range(random, 1, ADDRESSES - 20);
        uint64_t size = g_rand_int_range(random, 1, 20), alignment = BIT(step % 3);
        int action = g_rand_int_range(random, 0, 6);

        assert_int_equal(extents_contain(&set, start, start + size),
                         flagged(start, start + size) == size);
        assert_int_equal(extents_touch(&set, start, start + size),
                         flagged(start, start + size) > 0);
        if (action < 3) {
            extents_add(&set, start, start + size);
        } else if (action == 3) {
            extents_remove(&set, start, start + size);
        } else {
            start =
                (action == 4 ? extents_take_lowest : extents_take_highest)(&set, size, alignment);
            assert_int_equal(start, search(size, alignment, action == 4));
        }
        for (uint64_t i = 0; start && i < size; i++)
            flags[start + i] = action < 3;
        assert_int_equal(extents_total_bytes(&set), flagged(0, ADDRESSES));
    }
}

TEST(a_set_that_cannot_grow_loses_addresses_and_never_gains_them)
{
    extents_clear(&set);
    for (uint64_t i = 1; i <= EXTENTS_OWN_NODES + 10; i++)
        extents_add(&set, i * 10, i * 10 + 5);
    assert_int_equal(extents_total_bytes(&set), EXTENTS_OWN_NODES * 5);
    extents_remove(&set, 12, 13);
    assert_false(extents_touch(&set, 12, 13));
    assert_true(extents_contain(&set, 10, 12));
    assert_true(extents_contain(&set, 20, 25));
}

#define RAM_PAGES 20000

static uint8_t ram[RAM_PAGES][PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
static bool holds_nodes[RAM_PAGES];

static void *reach_page(uint64_t address)
{
    holds_nodes[address / PAGE_BYTES] = true;
    return ram[address / PAGE_BYTES];
}

TEST(a_set_that_can_grow_loses_no_page_and_stays_balanced)
{
    static struct extents pages = { .reach_page = reach_page };
    size_t node_pages = 0;

    for (uint64_t page = 1; page < RAM_PAGES; page += 2)
        extents_add(&pages, page * PAGE_BYTES, (page + 1) * PAGE_BYTES);

    /* An AVL tree of n nodes is at most 1.44 log2(n + 2) high. */
    assert_true(pages.tree.root->height <= 19);
    assert_int_equal(extents_take_lowest(&pages, 2 * PAGE_BYTES, PAGE_BYTES), 0);
    for (uint64_t page = 2; page < RAM_PAGES; page += 2)
        extents_add(&pages, page * PAGE_BYTES, (page + 1) * PAGE_BYTES);
    for (uint64_t page = 1; page < RAM_PAGES; page++) {
        assert_int_equal(extents_contain(&pages, page * PAGE_BYTES, (page + 1) * PAGE_BYTES),
                         !holds_nodes[page]);
        node_pages += holds_nodes[page];
    }
    assert_true(node_pages * PAGE_BYTES <= RAM_PAGES / 2 * sizeof(struct extents_node));
}

TEST(the_missing_ranges_are_what_was_taken)
{
    static struct extents whole, part;
    const struct extent taken[] = { { 10, 15 }, { 20, 30 }, { 80, 90 }, { 0, 0 } };
    struct extent found = { 0 };

    extents_add(&whole, 10, 40);
    extents_add(&whole, 50, 60);
    extents_add(&whole, 70, 90);
    extents_copy(&part, &whole);
    for (size_t i = 0; i < ARRAY_LEN(taken); i++)
        extents_remove(&part, taken[i].start, taken[i].end);
    for (size_t i = 0; i < ARRAY_LEN(taken); i++) {
        found = extents_next_missing(&whole, &part, found.end);
        assert_memory_equal(&found, &taken[i], sizeof(found));
    }
}
