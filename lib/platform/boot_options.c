/* Parses the kernel's command line: words of the form NAME or NAME=VALUE. */
#include "lib/platform/boot_options.h"

#include "lib/bytes.h"

#define PACE_MAX_MS 10000

static bool parse_number(const char *text, uint64_t max, uint64_t *number)
{
    const char *hex = string_after(text, "0x");
    unsigned base = hex ? 16 : 10;

    *number = 0;
    for (const char *c = hex ? hex : text; *c; c++) {
        char lower = (char)(*c | ('a' - 'A'));
        unsigned digit = *c >= '0' && *c <= '9' ? *c - '0' : lower >= 'a' ? lower - 'a' + 10 : 16;

        if (digit >= base || digit > max || *number > (max - digit) / base)
            return false;
        *number = *number * base + digit;
    }
    return *number;
}

static bool parse_count(const char *text, uint32_t max, uint32_t *count)
{
    uint64_t number;

    if (!parse_number(text, max, &number))
        return false;
    *count = number;
    return true;
}

static bool parse_uart(const char *text, struct uart_location *uart)
{
    const char *com = string_after(text, "com"), *mmio = string_after(text, "mmio:");
    uint64_t address = 0;

    if (com ? !parse_number(com, ARRAY_LEN(uart_com_ports), &address)
            : !string_equal(text, "auto") &&
                  !parse_number(mmio ? mmio : text, mmio ? BIT(46) : UINT16_MAX, &address))
        return false;
    uart->address = com ? uart_com_ports[address - 1] : address;
    uart->memory_mapped = mmio;
    return true;
}

static bool parse_finish(const char *text, enum finish *finish)
{
    static const char *const names[] = {
        [FINISH_EXIT] = "exit",
        [FINISH_HALT] = "halt",
        [FINISH_REBOOT] = "reboot",
        [FINISH_VERDICT] = "verdict",
    };

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (string_equal(text, names[i])) {
            *finish = i;
            return true;
        }
    return false;
}

static bool parse_log(const char *text, char *path)
{
    if (string_equal(text, "off"))
        text = "";
    else if (text[0] != '/' || text[string_length(text) - 1] == '/')
        return false;
    bytes_copy(path, text, string_length(text) + 1);
    return true;
}

static bool apply(struct boot_options *options, const char *word)
{
    const char *value;

    /* Firecracker and QEMU's microvm add these, for Linux. */
    if (string_equal(word, "pci=off") || string_after(word, "virtio_mmio.device="))
        return true;
    if ((value = string_after(word, "uart=")))
        return parse_uart(value, &options->uart);
    if ((value = string_after(word, "baud=")))
        return string_equal(value, "auto") || parse_count(value, UINT32_MAX, &options->uart.baud);
    if ((value = string_after(word, "stride=")))
        return parse_count(value, sizeof(uint64_t), &options->uart.stride_bytes);
    if ((value = string_after(word, "clock=")))
        return parse_count(value, UINT32_MAX, &options->uart.clock_hz);
    if ((value = string_after(word, "pace=")))
        return parse_count(value, PACE_MAX_MS, &options->pace_ms);
    if ((value = string_after(word, "link=")))
        return parse_number(value, BIT(46), &options->link_paddr);
    if ((value = string_after(word, "log=")))
        return parse_log(value, options->log_path);
    if ((value = string_after(word, "log-volume=")))
        return parse_count(value, UINT32_MAX, &options->log_volume);
    if ((value = string_after(word, "finish=")))
        return parse_finish(value, &options->finish);
    if ((value = string_after(word, "jobs="))) {
        bytes_copy(options->jobs, value, string_length(value) + 1);
        return true;
    }

    bool *flag = string_equal(word, "serve")           ? &options->serve
                 : string_equal(word, "ring-0")        ? &options->ring_0
                 : string_equal(word, "need-pmu")      ? &options->need_pmu
                 : string_equal(word, "take-counters") ? &options->take_counters
                                                       : NULL;

    if (flag)
        *flag = true;
    return flag;
}

enum err boot_options_parse(struct boot_options *options, const char *command_line)
{
    *options = (struct boot_options){ .finish = FINISH_EXIT };
    for (const char *next = command_line; *next; next += *next == ' ') {
        char word[BOOT_OPTION_BYTES];
        size_t length = 0;

        for (; *next && *next != ' '; next++, length++)
            if (length < sizeof(word))
                word[length] = *next;
        word[MIN(length, sizeof(word) - 1)] = '\0';
        if (length && (length >= sizeof(word) || !apply(options, word)) && !options->refused[0])
            bytes_copy(options->refused, word, string_length(word) + 1);
    }

    /* A machine that serves never ends, and the firmware is called only at the end. */
    if (options->serve)
        options->log_path[0] = '\0';
    return options->refused[0] ? ERR_BOOT_OPTION : ERR_OK;
}

bool boot_options_select(const struct boot_options *options, const char *job_name)
{
    for (const char *next = options->jobs; *next; next += *next == ',') {
        const char *name = job_name;

        for (; *name && *name == *next; name++)
            next++;
        if (*next == '*' || (!*name && (!*next || *next == ',')))
            return true;
        while (*next && *next != ',')
            next++;
    }
    return !options->jobs[0];
}
