/* Draws text in VGA text mode, or on a framebuffer of 16, 24 or 32 bits a pixel. */
#include "kernel/log/screen.h"

#include "arch/arch.h"
#include "lib/bytes.h"
#include "lib/format.h"

#define GLYPH_WIDTH  5
#define GLYPH_HEIGHT 8
#define CELL_WIDTH   6
#define CELL_HEIGHT  10
#define COLUMNS_MIN  100 /* glyphs are enlarged for as long as this many fit */
#define PAGE_US      10000000
#define FOOTER_BYTES 80
#define VGA_GREY     0x0700

/* From ' ' to '~'. Bit (row * GLYPH_WIDTH + column) is a pixel, from the top left. */
static const uint64_t glyphs[] = {
    0x0000000000, 0x0100421084, 0x000000014a, 0x0015f57d40, 0x011f4717c4, 0x0672222273,
    0x05935114a2, 0x0000000084, 0x0208421088, 0x0088421082, 0x002aefbaa0, 0x00084f9080,
    0x1108000000, 0x0000070000, 0x0100000000, 0x0044222110, 0x03a31ac62e, 0x07c84214c4,
    0x07c226422e, 0x03e107420f, 0x02108fa529, 0x03e107843f, 0x03a317842e, 0x010844221f,
    0x03a317462e, 0x03a10f462e, 0x0008001000, 0x1108001000, 0x0010411100, 0x0001f07c00,
    0x0004441040, 0x010046422e, 0x0383daf62e, 0x04631fc62e, 0x03e317c62f, 0x078210843e,
    0x03e318c62f, 0x07c217843f, 0x004217843f, 0x03a31c843e, 0x04631fc631, 0x07c842109f,
    0x03a3084210, 0x046293a631, 0x07c2108421, 0x046318d771, 0x04739ace71, 0x03a318c62e,
    0x004217c62f, 0xc3a318c62e, 0x046317c62f, 0x03e107043e, 0x010842109f, 0x03a318c631,
    0x0108a54631, 0x047758c631, 0x0462a22a31, 0x0108422a31, 0x07c222221f, 0x030842108c,
    0x0410820841, 0x0188421086, 0x0000000144, 0xf800000000, 0x0000000082, 0x05b318f800,
    0x03e318bc21, 0x078210f800, 0x07a318fa10, 0x0783f8b800, 0x0084213c5c, 0x743d18f800,
    0x046318bc21, 0x0388421804, 0x3210843008, 0x045272a421, 0x0608421086, 0x056b5abc00,
    0x046318bc00, 0x03a318b800, 0x085f18bc00, 0x843d18f800, 0x004211f400, 0x03e0e0f800,
    0x0704213c42, 0x07a318c400, 0x0114a8c400, 0x02ab58c400, 0x0454454400, 0x743d18c400,
    0x07c4447c00, 0x0608411098, 0x2108421084, 0x00c8441083, 0x00008a8800,
};

static struct framebuffer screen;
static uint8_t *pixels; /* NULL: there is no screen */
static unsigned scale, columns, rows;

void screen_open(const struct framebuffer *framebuffer, struct extents *memory)
{
    screen = *framebuffer;
    scale = MAX(screen.width / (COLUMNS_MIN * CELL_WIDTH), 1);
    columns = screen.text ? screen.width : screen.width / (CELL_WIDTH * scale);
    rows = screen.text ? screen.height : screen.height / (CELL_HEIGHT * scale);
    if (screen.paddr && columns && rows > 1)
        pixels = arch_map_physical(memory, screen.paddr,
                                   (uint64_t)screen.pitch_bytes * screen.height, false);
}

static void draw(size_t column, size_t row, char c)
{
    if (screen.text) {
        ((uint16_t *)(pixels + row * screen.pitch_bytes))[column] = VGA_GREY | c;
        return;
    }
    for (size_t y = 0; y < GLYPH_HEIGHT * scale; y++) {
        uint64_t lit = glyphs[c - ' '] >> y / scale * GLYPH_WIDTH;
        uint8_t *line = pixels + (row * CELL_HEIGHT * scale + y) * screen.pitch_bytes +
                        column * CELL_WIDTH * scale * screen.pixel_bytes;

        /* All ones is white in every layout. */
        for (size_t byte = 0; byte < GLYPH_WIDTH * scale * screen.pixel_bytes; byte++)
            if (lit & BIT(byte / (scale * screen.pixel_bytes)))
                line[byte] = UINT8_MAX;
    }
}

/* Draws `count` rows of the text, from `first` on, at the top. Returns how many the text has. */
static size_t lay_out(const char *text, size_t first, size_t count)
{
    size_t row = 0;

    for (size_t column = 0; *text; text++) {
        if (*text == '\n' || column == columns) {
            row++;
            column = 0;
        }
        if (*text != '\n' && row >= first && row - first < count)
            draw(column, row - first, *text);
        column += *text != '\n';
    }
    return row;
}

static size_t rows_needed(const char *text)
{
    return pixels ? lay_out(text, 0, 0) : 0;
}

/* A text that needs more than the screen leaves the last row for a footer. */
static size_t page_rows(void)
{
    return rows - 1;
}

static size_t page_count(const char *text)
{
    return (rows_needed(text) + page_rows() - 1) / page_rows();
}

/* `footer` is empty for a text that fits. */
static void show_from(const char *text, size_t first_row, const char *footer)
{
    bytes_clear(pixels, (uint64_t)screen.pitch_bytes * screen.height);
    lay_out(text, first_row, *footer ? page_rows() : rows);
    for (size_t column = 0; footer[column] && column < columns; column++)
        draw(column, page_rows(), footer[column]);
}

void screen_show(const char *text)
{
    size_t needed = rows_needed(text);
    char footer[FOOTER_BYTES] = "";

    if (!pixels)
        return;
    if (needed > rows)
        format_append(&TEXT_IN(footer),
                      "-- The end of %lu pages; finish=halt shows each in turn --",
                      page_count(text));
    show_from(text, needed > rows ? needed - page_rows() : 0, footer);
}

void screen_page_through(const char *text)
{
    if (rows_needed(text) <= rows)
        return;
    for (size_t page = 0, count = page_count(text);; page = (page + 1) % count) {
        char footer[FOOTER_BYTES];

        format_append(&TEXT_IN(footer), "-- Page %lu of %lu --", page + 1, count);
        show_from(text, page * page_rows(), footer);
        arch_delay_us(PAGE_US);
    }
}
