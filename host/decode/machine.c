/* The result's `machine`. The log gives these facts twice, and either time will do. */
#include "host/decode/parts.h"
#include "lib/platform/tsc_rate.h"

#define HZ_PER_MHZ 1000000

static const char *kind_of(const struct record_machine *machine)
{
    const char *hypervisor = machine->hypervisor;

    if (*machine->emulated)
        return ON_EMULATED;
    if (g_str_has_prefix(hypervisor, "KVM"))
        return ON_KVM;
    if (g_str_has_prefix(hypervisor, "TCG"))
        return ON_TCG;
    return *hypervisor ? ON_VM : ON_HARDWARE;
}

/* NULL if the core's own record was lost. */
static struct machine_core *find_core(GHashTable *cores, uint64_t cpu)
{
    return g_hash_table_lookup(cores, GSIZE_TO_POINTER(cpu));
}

static void add_cache(struct machine_core *core, const struct record_cache *record)
{
    static const char *const types[] = { "unified", "data", "instruction", "unified" };
    const char *type = types[record->type % ARRAY_LEN(types)];

    FOR_EACH (known, core->caches)
        if (known->level == (int64_t)record->level && text_is(known->type, type))
            return;

    struct core_cache *cache = SHAPE_NEW(core_cache);

    cache->level = (int64_t)record->level;
    cache->type = type;
    cache->size_bytes = (int64_t)record->size;
    list_add(&core->caches, cache);
}

static void add_counter(struct machine_core *core, const struct record_counter *record)
{
    const char *name = result_text(record->name), *state = result_text(record->state);

    FOR_EACH (known, core->counters)
        if (text_is(known->name, name) && text_is(known->state, state))
            return;

    struct core_counter *counter = SHAPE_NEW(core_counter);

    counter->name = name;
    counter->rdpmc = (int64_t)record->rdpmc;
    counter->state = state;
    list_add(&core->counters, counter);
}

static void add_overcount(struct machine_core *core, const struct record_overcount *record)
{
    struct core_overcount *overcount = SHAPE_NEW(core_overcount);

    overcount->name = result_text(record->crossing);
    overcount->instructions = (int64_t)record->instructions;
    overcount->branches = (int64_t)record->branches;
    map_put(core_overcount, &core->overcount, overcount);
}

static void add_erratum(struct machine_core *core, const struct record_erratum *record)
{
    const char *text = result_text(record->text);

    if (!texts_contain(&core->errata, text))
        list_add(&core->errata, text);
}

static struct machine_core *add_core(struct result_machine *machine,
                                     const struct record_core *record)
{
    struct machine_core *core = SHAPE_NEW(machine_core);

    core->cpu = (int64_t)record->cpu;
    core->apic_id = SOME(record->apic_id);
    core->core_type = result_text(record->type);
    core->smt = record->smt;
    core->microcode = (struct optional){ record->microcode != 0, record->microcode };
    core->pmu = result_text(record->pmu);
    if (record->interrupts)
        core->skid = SOME(record->skid);
    list_add(&machine->cores, core);
    if (record->cpu == 0) {
        machine->pmu = core->pmu;
        machine->microcode = core->microcode;
    }
    return core;
}

static void add_cores(struct result_machine *machine, const GPtrArray *header)
{
    g_autoptr(GHashTable) cores = g_hash_table_new(NULL, NULL);

    FOR_EACH_RECORD (core, header)
        if (!find_core(cores, core->cpu))
            g_hash_table_insert(cores, GSIZE_TO_POINTER(core->cpu), add_core(machine, core));
    FOR_EACH_RECORD (cache, header)
        if (find_core(cores, cache->cpu))
            add_cache(find_core(cores, cache->cpu), cache);
    FOR_EACH_RECORD (counter, header)
        if (find_core(cores, counter->cpu))
            add_counter(find_core(cores, counter->cpu), counter);
    FOR_EACH_RECORD (overcount, header)
        if (find_core(cores, overcount->cpu))
            add_overcount(find_core(cores, overcount->cpu), overcount);
    FOR_EACH_RECORD (erratum, header)
        if (find_core(cores, erratum->cpu))
            add_erratum(find_core(cores, erratum->cpu), erratum);
}

static void add_identity(struct result_machine *machine, const struct record_machine *record)
{
    machine->kind = kind_of(record);
    machine->cpu = result_text(record->cpu);
    machine->emulated_cpu = result_text(record->emulated);
    machine->vendor = result_text(record->vendor);
    machine->family = SOME(record->family);
    machine->model = SOME(record->model);
    machine->stepping = SOME(record->stepping);
    machine->hypervisor = result_text(record->hypervisor);
}

static void add_clock(struct result *result, const struct record_tsc *tsc)
{
    if (!tsc->hz) {
        notices_add(&result->notices, tsc_rate_unknown);
        return;
    }
    result->machine->tsc_hz = (int64_t)tsc->hz;
    result->machine->tsc_source = result_text(tsc->source);
    result->machine->tsc_checked_by = result_text(tsc->check_source);
    if (tsc->check_hz && !tsc_rates_agree(tsc->hz, tsc->check_hz))
        notices_add(&result->notices, tsc_rates_disagree, tsc->hz / HZ_PER_MHZ, tsc->source,
                    tsc->check_hz / HZ_PER_MHZ, tsc->check_source);
}

static void add_board(struct result *result, const struct record_board *board)
{
    struct result_machine *machine = result->machine;

    machine->memory_bytes = SOME(board->memory);
    machine->cpu_count = SOME(board->cpus);
    machine->apic = result_text(board->apic);
    machine->uart = result_text(board->uart);
    machine->uart_source = result_text(board->uart_source);
    machine->baud = (int64_t)board->baud;
    if (*board->bad_acpi)
        notices_add(&result->notices, acpi_checksum, board->bad_acpi);
}

void decode_machine(struct result *result, const GPtrArray *header)
{
    FOR_EACH_RECORD (machine, header)
        add_identity(result->machine, machine);
    FOR_EACH_RECORD (tsc, header)
        add_clock(result, tsc);
    FOR_EACH_RECORD (board, header)
        add_board(result, board);
    add_cores(result->machine, header);
}
