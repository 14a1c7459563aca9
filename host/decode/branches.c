/* Each sample's last branches, and the ranking of those that were mispredicted. */
#include "host/decode/parts.h"

#define RANKED_MAX 1000

struct site {
    uint64_t from_vaddr; /* first, for g_int64_hash() */
    uint64_t taken, mispredicted;
    const char *symbol;
};

struct tally {
    const struct job_decoding *decoding;
    GHashTable *sites;
    uint64_t space; /* of the sample in hand */
    uint64_t taken, mispredicted;
};

/* Processes may have different code at one address. */
static gboolean is_same_site(gconstpointer a, gconstpointer b)
{
    const struct site *first = a, *second = b;

    return first->from_vaddr == second->from_vaddr && first->symbol == second->symbol;
}

static void count_branch(struct tally *tally, uint64_t from_vaddr, bool mispredicted)
{
    const char *symbol = symbols_name(tally->decoding->symbols, tally->space, from_vaddr);
    struct site *site =
        g_hash_table_lookup(tally->sites, &(struct site){ from_vaddr, .symbol = symbol });

    if (!site) {
        site = g_new(struct site, 1);
        *site = (struct site){ from_vaddr, .symbol = symbol };
        g_hash_table_add(tally->sites, site);
    }
    site->taken++;
    site->mispredicted += mispredicted;
    tally->taken++;
    tally->mispredicted += mispredicted;
}

static bool take_number(struct record_bytes *left, int64_t *number)
{
    size_t used = record_get_varint(left->bytes, left->size_bytes, number);

    *left = (struct record_bytes){ left->bytes + used, left->size_bytes - used };
    return used;
}

/* Returns the sample's member, as JSON. docs/formats.md gives the packing. */
static char *unpack(struct tally *tally, struct record_bytes left)
{
    GString *text = g_string_new("\"branches\": [");
    uint64_t from_vaddr = 0;
    int64_t moved, leap;

    for (size_t i = 0; take_number(&left, &moved) && take_number(&left, &leap); i++) {
        from_vaddr += moved;
        count_branch(tally, from_vaddr, leap & 1);
        g_string_append_printf(text, "%s{\"from\": \"0x%lx\", \"to\": \"0x%lx\"%s}", i ? ", " : "",
                               from_vaddr, from_vaddr + (leap >> 1),
                               leap & 1 ? ", \"mispredicted\": true" : "");
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static int compare_sites(gconstpointer a, gconstpointer b)
{
    const struct site *first = a, *second = b;

    if (first->mispredicted != second->mispredicted)
        return first->mispredicted < second->mispredicted ? 1 : -1;
    return (first->from_vaddr > second->from_vaddr) - (first->from_vaddr < second->from_vaddr);
}

static void rank(struct branch_records *records, GHashTable *sites)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(sites), compare_sites);

    for (const GList *at = sorted; at && records->ranking.len < RANKED_MAX; at = at->next) {
        const struct site *site = at->data;

        if (!site->mispredicted)
            break;

        struct branch_site *ranked = SHAPE_NEW(branch_site);

        ranked->from = SOME(site->from_vaddr);
        ranked->symbol = result_text(site->symbol);
        ranked->taken = (int64_t)site->taken;
        ranked->mispredicted = (int64_t)site->mispredicted;
        list_add(&records->ranking, ranked);
    }
}

void decode_branches(const struct job_decoding *decoding)
{
    const struct record_recorder *recorder = FIND_RECORD(recorder, decoding->log->others);
    g_autoptr(GHashTable) sites = g_hash_table_new_full(g_int64_hash, is_same_site, g_free, NULL);
    struct tally tally = { decoding, .sites = sites };
    struct job_result *job = decoding->job;
    struct samples *samples = &job->samples;

    if (!recorder || !decoding->first_run)
        return;

    struct branch_records *records = job->branch_records = SHAPE_NEW(branch_records);

    if (*recorder->reason) {
        records->reason = result_text(recorder->reason);
        notices_add(&job->notices, no_branch_records, recorder->reason);
        return;
    }

    /* With rows lost from the log, a record's number is not its row's. */
    bool in_step =
        decoding->first_run->sampling && decoding->first_run->sampling->samples == samples->count;

    FOR_EACH_RECORD (branches, decoding->first_run->others) {
        if (!in_step || branches->sample >= samples->count ||
            branches->sample < samples->more_json.len)
            continue;
        tally.space = samples_row(samples, branches->sample)->space;
        samples_set_more_json(samples, branches->sample, unpack(&tally, branches->data));
    }
    records->kind = result_text(recorder->kind);
    records->depth = SOME(recorder->depth);
    records->source = *decoding->machine->emulated_cpu ? FROM_MODELLED : FROM_HARDWARE;
    records->taken = SOME(tally.taken);
    records->mispredicted = SOME(tally.mispredicted);
    rank(records, sites);
    if (in_step && !tally.taken && samples->count > 1)
        notices_add(&job->notices, branch_records_empty);
}
