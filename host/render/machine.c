/* The machine's facts, for the HTML page. */
#include "host/render/report.h"
#include "host/render/value.h"

#define HZ_PER_MHZ 1e6

static void write_fact(struct table *table, const char *label, const char *text)
{
    if (!*text)
        return;
    table_cell(table, ALIGN_LEFT, STYLE_DIM, label);
    table_text(table, text);
    table_end_row(table);
}

static void write_core(struct sheet *sheet, const struct machine_core *core)
{
    g_autoptr(GString) counters = g_string_new(NULL);
    g_autoptr(GString) caches = g_string_new(NULL);

    FOR_EACH (counter, core->counters) {
        value_append(counters, ", ", "%s", counter->name);
        if (!text_is(counter->state, "ok"))
            value_append(counters, " ", "(%s)", counter->state);
    }
    FOR_EACH (cache, core->caches)
        value_append(caches, ", ", "L%ld %s %s", cache->level, cache->type,
                     number_bytes((double)cache->size_bytes).text);
    sheet_caption(sheet, "CPU %ld", core->cpu);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        write_fact(&table, "type", core->core_type);
        write_fact(&table, "APIC ID", number_optional(core->apic_id).text);
        write_fact(&table, "SMT", core->smt ? "yes" : "no");
        write_fact(&table, "microcode", number_address(core->microcode).text);
        write_fact(&table, "PMU", core->pmu);
        write_fact(&table, "counters", counters->str);
        write_fact(&table, "caches", caches->str);
    }
    FOR_EACH (erratum, core->errata)
        sheet_line(sheet, STYLE_WARNING, "erratum: %s", erratum);
}

void report_machine(struct sheet *sheet, const struct result_machine *machine)
{
    g_autofree char *tsc = g_strdup_printf(
        "%s MHz (%s)", number_real((double)machine->tsc_hz / HZ_PER_MHZ).text, machine->tsc_source);

    sheet_heading(sheet, "Machine facts", STYLE_DIM, "");
    sheet_line(sheet, STYLE_DIM,
               "A count is \"hardware\" if a CPU's own counter made it. \"emulated\" and "
               "\"translated\" counts were made in software, and are exact. \"modelled\" and "
               "\"timed\" ones are estimates.");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        write_fact(&table, "kind", machine->kind);
        write_fact(&table, "emulated CPU", machine->emulated_cpu);
        write_fact(&table, "CPU", machine->cpu);
        write_fact(&table, "PMU", machine->pmu);
        write_fact(&table, "vendor", machine->vendor);
        write_fact(&table, "family", number_optional(machine->family).text);
        write_fact(&table, "model", number_optional(machine->model).text);
        write_fact(&table, "stepping", number_optional(machine->stepping).text);
        write_fact(&table, "microcode", number_address(machine->microcode).text);
        write_fact(&table, "hypervisor", machine->hypervisor);
        write_fact(&table, "logical CPUs", number_optional(machine->cpu_count).text);
        write_fact(&table, "serial port", machine->uart);
        if (machine->memory_bytes.is_there)
            write_fact(&table, "memory", number_bytes((double)machine->memory_bytes.value).text);
        if (machine->tsc_hz)
            write_fact(&table, "time-stamp counter", tsc);
    }
    FOR_EACH (core, machine->cores)
        write_core(sheet, core);
}
