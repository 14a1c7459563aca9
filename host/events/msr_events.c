/* Addresses are those of Intel's SDM, vol. 4, and of AMD's family manuals. */
#include "host/events/msr_events.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/events/list.h"
#include "lib/pmu/msr_rules.h"

#define PREFIX      "msr_"
#define CHOICES_MAX 3

#define WITH_RAPL   (KINDS(SANDY_BRIDGE, COYOTE_COVE) | KINDS(GOLDMONT, SKYMONT))
#define WITH_SMIS   (KINDS(NEHALEM, SKYMONT) & ~BONNELL)
#define ZEN_ON      (ZEN | OTHER_AMD)
#define DRAM_SHIFT  16 /* on servers from Haswell to Ice Lake, whatever the units register says */
#define WHOLE_SHIFT 0

/*
 * Silvermont's units mean something else, so it has none of the energies. Nor has the platform's on
 * the E-cores that are also sold as servers, where its unit may be a whole joule.
 */
static const struct named_msr {
    const char *name, *about;
    struct {
        unsigned kinds; /* the first that matches applies */
        uint32_t address;
        enum msr_kind kind;
        unsigned unit_shift;
    } choices[CHOICES_MAX];
} named[] = {
    /* clang-format off */
    { "msr/aperf/", "Cycles at the real frequency, in every ring",
      { { ANY_KIND, 0xe8, MSR_KIND_CLOCK, 0 } } },
    { "msr/mperf/", "Cycles at the base frequency while not halted, in every ring",
      { { ANY_KIND, 0xe7, MSR_KIND_CLOCK, 0 } } },
    { "msr/smi/", "System management interrupts", { { WITH_SMIS, 0x34, MSR_KIND_SMIS, 0 } } },
    { "power/energy-pkg/", "Joules that the whole package uses",
      { { WITH_RAPL | OTHER_INTEL, 0x611, MSR_KIND_ENERGY, 0 },
        { ZEN_ON, 0xc001029b, MSR_KIND_ENERGY, 0 } } },
    { "power/energy-cores/", "Joules that all of the package's cores use",
      { { WITH_RAPL | OTHER_INTEL, 0x639, MSR_KIND_ENERGY, 0 } } },
    { "power_core/energy-core/", "Joules that this core uses",
      { { ZEN_ON, 0xc001029a, MSR_KIND_ENERGY, 0 } } },
    { "power/energy-ram/", "Joules that the package's DRAM uses",
      { { SERVER | KINDS(HASWELL, ICE_LAKE), 0x619, MSR_KIND_ENERGY_FIXED, DRAM_SHIFT },
        { WITH_RAPL, 0x619, MSR_KIND_ENERGY, 0 } } },
    { "power/energy-gpu/", "Joules that the package's graphics use",
      { { WITH_RAPL | OTHER_INTEL, 0x641, MSR_KIND_ENERGY, 0 } } },
    { "power/energy-psys/", "Joules that the whole platform uses",
      { { SERVER | GOLDEN_COVE, 0x64d, MSR_KIND_ENERGY_FIXED, WHOLE_SHIFT },
        { KINDS(SKYLAKE, COYOTE_COVE) | GRACEMONT, 0x64d, MSR_KIND_ENERGY, 0 } } },
    /* clang-format on */
};

static struct event_encoding encoding_of(uint32_t address, enum msr_kind kind, uint64_t value)
{
    return (struct event_encoding){
        .flags = ENCODING_MSR,
        .msr_kind = kind,
        .variant_count = 1,
        .variants = { { .extra_msr = address } },
        .extra_value = value,
    };
}

/* Every model gets an encoding, if only an empty one, lest it fall to its vendor's last row. */
GArray *msr_events_encode(const char *name)
{
    const struct named_msr *row = named;

    while (g_ascii_strcasecmp(name, row->name) != 0)
        if (++row == named + ARRAY_LEN(named))
            return NULL;

    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(struct event_draft));
    GArray *encodings = g_array_new(FALSE, FALSE, sizeof(struct event_encoding));

    for (const struct cpu_model *model = cpu_models; model < cpu_models + cpu_model_count;
         model++) {
        struct event_draft draft = { .encoding.variant_count = 1 };

        for (size_t i = CHOICES_MAX; i--;)
            if (kind_is_among(model->kind, row->choices[i].kinds))
                draft.encoding = encoding_of(row->choices[i].address, row->choices[i].kind,
                                             row->choices[i].unit_shift);
        for (unsigned i = 0; cpu_model_range(model, i, &draft.encoding.cpu); i++)
            event_drafts_add(drafts, &draft);
    }
    for (size_t i = 0; i < drafts->len; i++)
        g_array_append_val(encodings, g_array_index(drafts, struct event_draft, i).encoding);
    event_prune(encodings);
    return encodings;
}

void msr_events_each(event_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LEN(named); i++)
        visit(named[i].name, named[i].about, context);
}

/* A register that has a name keeps its width and its checks, but counts in its own units. */
static enum msr_kind kind_at(uint32_t address)
{
    for (size_t i = 0; i < ARRAY_LEN(named); i++)
        for (size_t j = 0; j < CHOICES_MAX; j++)
            if (named[i].choices[j].kinds && named[i].choices[j].address == address)
                return named[i].choices[j].kind >= MSR_KIND_ENERGY ? MSR_KIND_ENERGY_COUNTS
                                                                   : named[i].choices[j].kind;
    return MSR_KIND_PLAIN;
}

/* A closing h is allowed, and dropped. */
static bool parse_address(char *text, uint32_t *address, GError **error)
{
    uint64_t number;

    if (g_ascii_strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return reject(error, "'%s' is no register; a line is [msr_ADDR=VALUE[.more]] msr_ADDR NAME",
                      text);
    if (g_ascii_tolower(text[strlen(text) - 1]) == 'h')
        text[strlen(text) - 1] = '\0';
    if (!event_parse_number(text + strlen(PREFIX), 16, &number) || number > UINT32_MAX)
        return reject(error, "'%s' has no hexadecimal address", text);
    *address = number;
    return true;
}

static bool parse_writes(GArray *encodings, const char *text, GError **error)
{
    g_auto(GStrv) writes = g_strsplit(text, ".", 0);

    if (g_strv_length(writes) > MSR_SETUP_MAX)
        return reject(error, "it has more than %d writes, which is the limit", MSR_SETUP_MAX);
    for (char **write = writes; *write; write++) {
        char *equals = strchr(*write, '=');
        uint32_t address = 0;
        uint64_t value;

        if (!equals || !event_parse_number(equals + 1, 0, &value))
            return reject(error, "'%s' is no write; give one such as msr_700=0x408f34", *write);
        *equals = '\0';
        if (!parse_address(*write, &address, error))
            return false;
        if (msr_rules_owner(address) && address != MSR_OLD_UNCORE_CONTROL)
            return reject(error, "MSR %#x cannot be written: the kernel depends on it for %s",
                          address, msr_rules_owner(address));

        struct event_encoding encoding = encoding_of(address, MSR_KIND_SETUP, value);

        g_array_append_val(encodings, encoding);
    }
    return true;
}

/* Ends the word that `*text` starts with, and moves on to the next. */
static char *take_word(char **text)
{
    char *word = *text, *end = word + strcspn(word, " \t");

    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

static bool parse_line(GPtrArray *list, char *line, GError **error)
{
    g_autoptr(GArray) encodings = g_array_new(FALSE, FALSE, sizeof(struct event_encoding));
    char *word = take_word(&line);
    uint32_t address = 0;

    if (strchr(word, '=')) {
        if (!parse_writes(encodings, word, error))
            return false;
        if (!*line)
            return reject(error, "the register to read must follow the writes");
        word = take_word(&line);
    }
    if (!parse_address(word, &address, error))
        return false;

    struct event_encoding read = encoding_of(address, kind_at(address), 0);

    g_array_prepend_val(encodings, read);
    return event_list_add(
        list,
        &(struct event){ *line ? line : word, EVENT_MSR | EVENT_OWN_PASS, .encodings = encodings },
        error);
}

bool msr_events_parse_file(GPtrArray *list, const char *path, const char *text, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    bool any = false;

    for (unsigned i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i]) || *lines[i] == '#')
            continue;
        if (!parse_line(list, lines[i], error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return false;
        }
        any = true;
    }
    return any || reject(error, "%s names no register; a line is such as: msr_611 ENERGY", path);
}
