/* The call stack of a program that did not exit, from its `stack` stream (abi/stack.h). */
#include "abi/record.h"
#include "host/decode/parts.h"
#include "host/profile/name.h"
#include "host/profile/unwind.h"

#define DEPTH_MAX 256

/* A function's call that is under way, or the instruction that stopped or was interrupted. */
struct site {
    uint64_t ip;
    uint32_t address; /* in the profile that names it */
    bool was_interrupted;
};

/* A word that the kernel left out points neither into code nor into the stack, and neither does 0.
 */
static bool read_word(const void *words, uint64_t vaddr, uint64_t *word)
{
    *word = GPOINTER_TO_SIZE(g_hash_table_lookup((GHashTable *)words, GSIZE_TO_POINTER(vaddr)));
    return true;
}

static void read_stream(const GString *stream, struct unwind_state *state, GHashTable *words)
{
    const uint8_t *at = (uint8_t *)stream->str, *end = at + stream->len;

    for (;;) {
        int64_t place, value;
        size_t place_bytes = record_get_varint(at, end - at, &place);
        size_t value_bytes = record_get_varint(at + place_bytes, end - at - place_bytes, &value);

        if (!place_bytes || !value_bytes)
            return;
        at += place_bytes + value_bytes;
        if ((uint64_t)place < UNWIND_REGISTERS) {
            state->registers[place] = value;
            state->known |= BIT(place);
        } else {
            g_hash_table_insert(words, GSIZE_TO_POINTER(place), GSIZE_TO_POINTER(value));
        }
    }
}

static struct unwind_rule rule_at(struct symbols *symbols, uint64_t space, uint64_t vaddr)
{
    uint64_t linked_vaddr;
    const struct object *object = symbols_find_object(symbols, space, vaddr, &linked_vaddr);

    return object ? unwind_find_rule(object_module(object), linked_vaddr)
                  : (struct unwind_rule){ 0 };
}

/* Adds the sites, innermost first. Returns whether the last is the outermost. */
static bool walk(GArray *sites, struct profile *profile, struct symbols *symbols,
                 const struct run_log *run, uint64_t stop_vaddr)
{
    /* A call through a bad pointer has pushed its return address, and nothing else has run. */
    static const struct unwind_rule just_called = { UNWIND_CALL,      UNWIND_RSP,  0,
                                                    sizeof(uint64_t), UNWIND_SAME, UNWIND_SAME };
    const struct record_stop *stop = run->stop;
    bool could_not_fetch = stop->address.is_there && stop->address.value == stop->ip;
    g_autoptr(GHashTable) words = g_hash_table_new(NULL, NULL);
    struct unwind_state state = { .ip = stop->ip, .read = read_word, .context = words };
    enum unwind_kind kind = UNWIND_CALL;
    uint64_t vaddr = stop_vaddr;

    read_stream(run->stack.bytes, &state, words);
    for (size_t depth = 0; depth < DEPTH_MAX; depth++) {
        struct unwind_rule rule =
            !depth && could_not_fetch ? just_called : rule_at(symbols, stop->space.value, vaddr);
        struct site site = { state.ip, PROFILE_NONE, kind == UNWIND_SIGNAL };

        /* Neither the bad pointer nor the code that a handler returns to is a caller. */
        if ((depth || !could_not_fetch) && rule.kind != UNWIND_SIGNAL) {
            site.address =
                symbols_add_address(symbols, profile, stop->space.value, vaddr, PERF_MAP_UNDATED);
            g_array_append_val(sites, site);
        }
        kind = unwind_step(&state, &rule);
        if (kind <= UNWIND_END || !state.ip)
            return rule.kind == UNWIND_END;

        /* A return address may lie in the next function, if the call never returns. */
        vaddr = state.ip - (kind == UNWIND_CALL);
    }
    return false;
}

/* The site's function, after those that were inlined into it there. */
static void add_entries(struct stop *stop, const struct profile *profile, const struct site *site)
{
    const struct profile_address *address = ADDRESS_AT(profile, site->address);
    struct profile_line line = address->line;

    for (uint32_t number = address->scope; number != PROFILE_NONE;) {
        const struct profile_scope *scope = SCOPE_AT(profile, number);
        struct stack_entry *entry = SHAPE_NEW(stack_entry);

        entry->function = result_text(scope->name);
        entry->module = result_text(MODULE_AT(profile, scope->module)->name);
        entry->ip = SOME(site->ip);
        entry->file = result_text(line.file);
        entry->line = line.number;
        entry->inlined = scope->parent != PROFILE_NONE;
        entry->interrupted = site->was_interrupted && number == address->scope;
        list_add(&stop->stack, entry);
        line = scope->called;
        number = scope->parent;
    }
}

void decode_backtrace(const struct job_decoding *decoding, const struct run_log *run,
                      uint64_t stop_vaddr)
{
    if (!run->stack.bytes->len)
        return;

    struct profile *profile = profile_new();
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
    struct stop *stop = decoding->job->stop;

    stop->stack_is_whole = walk(sites, profile, decoding->symbols, run, stop_vaddr);
    name_profile(profile);
    for (size_t i = 0; i < sites->len; i++)
        add_entries(stop, profile, &g_array_index(sites, struct site, i));
    profile_free(profile);
}
