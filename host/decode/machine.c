/* The result's `machine`. The log gives these facts twice, and either time will do. */
#include "host/decode/parts.h"
#include "lib/platform/tsc_rate.h"

static const char *kind_of(const struct record_machine *machine)
{
    const char *hypervisor = machine->hypervisor;

    if (*machine->emulated)
        return "emulated";
    if (g_str_has_prefix(hypervisor, "KVM"))
        return "kvm";
    if (g_str_has_prefix(hypervisor, "TCG"))
        return "tcg";
    return *hypervisor ? "vm" : "hardware";
}

static json_t *find_core(GHashTable *cores, uint64_t cpu)
{
    return g_hash_table_lookup(cores, GSIZE_TO_POINTER(cpu));
}

/* Takes the reference. `core` is NULL if its own record was lost. */
static void append_once(json_t *core, const char *member, json_t *value)
{
    const json_t *known;
    size_t i;
    bool is_new = core;

    json_array_foreach (json_object_get(core, member), i, known)
        is_new &= !json_equal(known, value);
    if (is_new)
        decode_append(core, member, value);
    else
        json_decref(value);
}

static void add_details(GHashTable *cores, const GPtrArray *header)
{
    static const char *const cache_types[] = { "unified", "data", "instruction", "unified" };

    FOR_EACH_RECORD (cache, header)
        append_once(find_core(cores, cache->cpu), "caches",
                    json_pack("{so ss so}", "level", decode_number(cache->level), "type",
                              cache_types[cache->type % ARRAY_LEN(cache_types)], "size_bytes",
                              decode_number(cache->size)));
    FOR_EACH_RECORD (counter, header)
        append_once(find_core(cores, counter->cpu), "counters",
                    json_pack("{so so so}", "name", decode_text(counter->name), "rdpmc",
                              decode_number(counter->rdpmc), "state", decode_text(counter->state)));
    FOR_EACH_RECORD (overcount, header) {
        g_autoptr(json_t) crossing = json_pack(
            "{s{s{so so}}}", "overcount", overcount->crossing, "instructions",
            decode_number(overcount->instructions), "branches", decode_number(overcount->branches));

        json_object_update_recursive(find_core(cores, overcount->cpu), crossing);
    }
    FOR_EACH_RECORD (erratum, header)
        append_once(find_core(cores, erratum->cpu), "errata", decode_text(erratum->text));
}

static void add_cores(json_t *machine, const GPtrArray *header)
{
    g_autoptr(GHashTable) cores = g_hash_table_new(NULL, NULL);

    FOR_EACH_RECORD (core, header) {
        if (find_core(cores, core->cpu))
            continue;

        json_t *object = json_pack("{so so so* sb so* so* so*}", "cpu", decode_number(core->cpu),
                                   "apic_id", decode_number(core->apic_id), "core_type",
                                   decode_filled(core->type), "smt", core->smt != 0, "microcode",
                                   core->microcode ? decode_hex(SOME(core->microcode)) : NULL,
                                   "pmu", decode_filled(core->pmu), "skid",
                                   core->interrupts ? decode_number(core->skid) : NULL);

        g_hash_table_insert(cores, GSIZE_TO_POINTER(core->cpu), object);
        decode_append(machine, "cores", object);
        if (core->cpu == 0)
            decode_add(machine, "{so* sO*}", "pmu", decode_filled(core->pmu), "microcode",
                       json_object_get(object, "microcode"));
    }
    add_details(cores, header);
}

static void add_clock(json_t *machine, const struct record_tsc *tsc, json_t *document)
{
    if (!tsc->hz) {
        notices_add(document, tsc_rate_unknown);
        return;
    }
    decode_add(machine, "{so so* so*}", "tsc_hz", decode_number(tsc->hz), "tsc_source",
               decode_filled(tsc->source), "tsc_checked_by", decode_filled(tsc->check_source));
    if (tsc->check_hz && !tsc_rates_agree(tsc->hz, tsc->check_hz))
        notices_add(document, tsc_rates_disagree, tsc->hz / 1e6, tsc->source, tsc->check_hz / 1e6,
                    tsc->check_source);
}

json_t *decode_machine(const GPtrArray *header, json_t *document)
{
    json_t *object = json_object();

    FOR_EACH_RECORD (machine, header)
        decode_add(object, "{ss so* so* so* so so so so*}", "kind", kind_of(machine), "cpu",
                   decode_filled(machine->cpu), "emulated_cpu", decode_filled(machine->emulated),
                   "vendor", decode_filled(machine->vendor), "family",
                   decode_number(machine->family), "model", decode_number(machine->model),
                   "stepping", decode_number(machine->stepping), "hypervisor",
                   decode_filled(machine->hypervisor));
    FOR_EACH_RECORD (tsc, header)
        add_clock(object, tsc, document);
    FOR_EACH_RECORD (board, header) {
        decode_add(object, "{so so so* so* so* so*}", "memory_bytes", decode_number(board->memory),
                   "cpu_count", decode_number(board->cpus), "apic", decode_filled(board->apic),
                   "uart", decode_filled(board->uart), "uart_source",
                   decode_filled(board->uart_source), "baud", decode_nonzero(board->baud));
        if (*board->bad_acpi)
            notices_add(document, acpi_checksum, board->bad_acpi);
    }
    add_cores(object, header);
    return object;
}
