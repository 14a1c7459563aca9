/* A snippet's job is the harness, with a request on its standard input. */
#include "host/bench/jobs.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "host/base/assets.h"
#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/bench/assemble.h"
#include "host/bench/batch.h"
#include "host/bench/shortcut.h"
#include "host/events/list.h"
#include "lib/bytes.h"
#include "lib/platform/cpuid.h"

/* The default time limit grows with the number of copies that will run. */
#define LIMIT_MS              3000
#define LIMIT_READING_MS      10 /* a timed reading repeats the snippet for a while */
#define LIMIT_COPY_MS         1e-4
#define LIMIT_BY_CYCLE_MS     300000
#define LIMIT_STEPPED_MS      60000
#define LIMIT_STEPPED_COPY_MS 0.2

struct builder {
    const struct options *options;
    GPtrArray *events;
    char *harness_path;
    GHashTable *assemblies;     /* by their text */
    struct integer_list cycles; /* the places of the events that mean core cycles */
    bool prints;
    uint64_t memory_bytes;
};

static const char *origin_of(const struct settings *settings)
{
    return settings->origin ? settings->origin : "";
}

static GHashTable *assemble_texts(const GArray *snippets)
{
    GHashTable *by_text = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();

    for (size_t i = 0; i < snippets->len; i++) {
        const struct settings *settings = &g_array_index(snippets, struct settings, i);

        for (enum setting part = SETTING_ASM; part < SETTING_ASM + SNIPPET_PARTS; part++) {
            struct assembly assembly = { .text = settings->values[part] };

            if (!assembly.text || g_hash_table_contains(by_text, assembly.text))
                continue;
            assembly.origin = g_strconcat(origin_of(settings), options_setting_name(part), NULL);
            g_ptr_array_add(in_order, g_memdup2(&assembly, sizeof(assembly)));
            g_hash_table_insert(by_text, (char *)assembly.text, in_order->pdata[in_order->len - 1]);
        }
    }
    assemble_all(in_order);
    return by_text;
}

/* The code that counts the event on this computer's CPU, or 0. */
static uint64_t select_here(const struct event *event)
{
    static struct cpu_info cpu;

    if (!cpu.vendor[0])
        cpuid_decode(&cpu, cpuid_execute);
    for (size_t i = 0; i < event->encodings->len; i++) {
        const struct event_encoding *encoding =
            &g_array_index(event->encodings, struct event_encoding, i);

        if (cpu_matches(&encoding->cpu, &cpu.identity))
            return encoding->variants[0].select;
    }
    return 0;
}

/*
 * The places of the events that are `name` in ring 3, or in both rings. If the snippets run on this
 * computer's CPU, its code for the event serves as well, as in nanoBench's files.
 */
static struct integer_list find_places(const GPtrArray *events, const char *name, bool runs_here)
{
    struct options none;
    struct integer_list places = { 0 };

    options_init(&none);

    g_autofree char *both = g_strdup_printf("%s,%s:uk", name, name);
    g_autoptr(GPtrArray) wanted = job_events(&none, both);
    uint64_t select = runs_here ? select_here(wanted->pdata[0]) : 0;

    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = events->pdata[i];
        bool has_code =
            select && (event->flags & ~EVENT_KERNEL) == EVENT_USER && select_here(event) == select;

        if (has_code || event_equal(event, wanted->pdata[0]) ||
            event_equal(event, wanted->pdata[1]))
            list_add(&places, (int64_t)i);
    }
    return places;
}

static GBytes *load_part(const struct builder *builder, const struct settings *settings,
                         enum snippet_part part)
{
    const struct assembly *assembly =
        g_hash_table_lookup(builder->assemblies, settings->values[SETTING_ASM + part]);
    const char *path = settings->values[SETTING_CODE + part];
    g_autoptr(GError) error = NULL;
    GBytes *code = path       ? file_load(path, &error)
                   : assembly ? g_bytes_ref(assembly->code)
                              : g_bytes_new(NULL, 0);

    if (error)
        fail("%s%s", origin_of(settings), error->message);
    if (path)
        file_claim_input(path);
    if (path && g_str_has_prefix(g_bytes_get_data(code, NULL), "\177ELF"))
        fail("%s%s is an ELF file, not bare code; extract that with objcopy -O binary -j .text",
             origin_of(settings), path);
    return code;
}

/* Appends the offset of each pause and resume to `marks`. */
static void check_marks(const struct settings *settings, enum snippet_part part, GBytes *bytes,
                        struct integer_list *marks)
{
    size_t size_bytes;
    const uint8_t *code = g_bytes_get_data(bytes, &size_bytes);
    bool paused = false, in_turn = true;

    for (size_t at = 0; (at = snippet_find_mark(code, size_bytes, at)) < size_bytes;
         at += SNIPPET_MARK_BYTES) {
        if (part != SNIPPET_BODY)
            fail("%spause and resume work only in the measured code; take them out of %s",
                 origin_of(settings), options_setting_name(SETTING_ASM + part));
        if (!settings->values[SETTING_NO_MEM])
            fail("%spause and resume need -no_mem; add it", origin_of(settings));
        paused = !paused;
        in_turn &= paused == (bytes_number(code + at, SNIPPET_MARK_BYTES) == SNIPPET_PAUSE);
        list_add(marks, (int64_t)at);
    }
    if (paused || !in_turn)
        fail("%spause and resume must come in pairs, the pause first", origin_of(settings));
}

/* An instruction of ring 3 in the code that hypervisors trap, or "". */
static const char *find_trapped(const uint8_t *code, size_t size_bytes)
{
    static const ZydisMnemonic trapped[] = { ZYDIS_MNEMONIC_CPUID, ZYDIS_MNEMONIC_RDPMC,
                                             ZYDIS_MNEMONIC_VMCALL, ZYDIS_MNEMONIC_VMMCALL,
                                             ZYDIS_MNEMONIC_RDPRU };
    size_t next_pause = snippet_find_mark(code, size_bytes, 0);
    ZydisDecodedInstruction instruction;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at < size_bytes;) {
        if (at >= next_pause) { /* or a resume: these bytes are no instruction */
            at = next_pause + SNIPPET_MARK_BYTES;
            next_pause = snippet_find_mark(code, size_bytes, at);
        } else if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at,
                                                             size_bytes - at, &instruction))) {
            at++;
        } else {
            for (size_t i = 0; i < ARRAY_LEN(trapped); i++)
                if (instruction.mnemonic == trapped[i])
                    return ZydisMnemonicGetString(trapped[i]);
            at += instruction.length;
        }
    }
    return "";
}

static uint64_t default_limit_ms(const struct snippet_request *request, bool steps)
{
    double runs = 3.0 * (double)(request->measurement_count + request->warm_up_count +
                                 request->initial_warm_up_count);
    double copies = runs * (double)request->unroll_count * (double)MAX(request->loop_count, 1);
    double limit_ms = steps ? LIMIT_STEPPED_MS + copies * LIMIT_STEPPED_COPY_MS
                            : LIMIT_MS + copies * LIMIT_COPY_MS;

    limit_ms += request->flags & SNIPPET_BY_CYCLE ? LIMIT_BY_CYCLE_MS : 0;
    return (uint64_t)MIN(limit_ms + (double)request->measurement_count * LIMIT_READING_MS,
                         (double)PLAN_TIMEOUT_MAX_MS);
}

/* The options that change what a value means, so that `diff` can refuse to compare across them. */
static const char *describe_method(const struct options *options, const struct settings *settings,
                                   const struct snippet_request *request)
{
    const char *aggregate = settings->values[SETTING_AGGREGATE];
    g_autoptr(GString) method = g_string_new(aggregate ? aggregate : "-avg");

    if (request->flags & SNIPPET_BASIC_MODE)
        g_string_append(method, " -basic_mode");
    if (g_strcmp0(options->ring, "0") == 0)
        g_string_append(method, " --ring 0");
    if (request->flags & SNIPPET_WHOLE)
        g_string_append_printf(method, " of %lu copies",
                               request->unroll_count * MAX(request->loop_count, 1));
    return result_text(method->str);
}

/* docs/json.md describes it. It is short, because it crosses the serial line for every snippet. */
static void describe(struct job_snippet *snippet, const struct builder *builder,
                     const struct settings *settings, const struct snippet_request *request)
{
    snippet->copies = (int64_t)snippet_copies(request);
    snippet->method = describe_method(builder->options, settings, request);
    snippet->ring_0 = g_strcmp0(builder->options->ring, "0") == 0;
    snippet->cycle_by_cycle = request->flags & SNIPPET_BY_CYCLE;
    snippet->range = settings->values[SETTING_RANGE];
    snippet->no_normalization = settings->values[SETTING_NO_NORMALIZATION];
    snippet->remove_empty_events = settings->values[SETTING_REMOVE_EMPTY];
    for (size_t part = 0; part < SNIPPET_PARTS; part++)
        list_add(&snippet->bytes, (int64_t)request->part_bytes[part]);
    FOR_EACH (place, builder->cycles)
        list_add(&snippet->cycles, place);
    if (settings->swept_name && settings->swept_value <= INT64_MAX) {
        snippet->sweep = SHAPE_NEW(snippet_sweep);
        snippet->sweep->name = result_text(settings->swept_name);
        snippet->sweep->value = (int64_t)settings->swept_value;
    }
}

static void add_job(struct builder *builder, GPtrArray *jobs, const struct settings *settings)
{
    const struct options *options = builder->options;
    g_autoptr(GError) error = NULL;
    GByteArray *input = g_byte_array_new();
    const size_t parts_offset = sizeof(struct snippet_list) + sizeof(struct snippet_request);
    struct job_snippet *snippet = SHAPE_NEW(job_snippet);
    struct snippet_request request;

    if (!settings_to_request(settings, &request, &error))
        fail("%s%s", origin_of(settings), error->message);
    request.flags |= (builder->cycles.len && !options->step ? SNIPPET_TIMES : 0) |
                     (builder->prints ? SNIPPET_PRINTS : 0) |
                     (options->cycle_by_cycle ? SNIPPET_BY_CYCLE : 0) |
                     (options->end_to_end ? SNIPPET_END_TO_END : 0);
    g_byte_array_set_size(input, parts_offset);
    for (size_t part = 0; part < SNIPPET_PARTS; part++) {
        g_autoptr(GBytes) code = load_part(builder, settings, part);

        request.part_bytes[part] = g_bytes_get_size(code);
        if (request.part_bytes[part] > SNIPPET_CODE_MAX_BYTES)
            fail("%s%s is over the limit of %lu MiB", origin_of(settings),
                 options_setting_name(SETTING_CODE + part), SNIPPET_CODE_MAX_BYTES / MIB);
        check_marks(settings, part, code, &snippet->marks);
        g_byte_array_append(input, g_bytes_get_data(code, NULL), request.part_bytes[part]);
    }

    if (options->cycle_by_cycle && snippet->marks.len)
        fail("%spause and resume do not work with --cycle-by-cycle; take them out",
             origin_of(settings));

    const uint8_t *body = input->data + input->len - request.part_bytes[SNIPPET_BODY];
    uint64_t code_bytes = snippet_code_bytes(&request, body);

    if (code_bytes > SNIPPET_CODE_MAX_BYTES)
        fail("%sthe copies would take %lu MiB, and the limit is %lu; lower -unroll_count and use "
             "-loop_count",
             origin_of(settings), code_bytes / MIB, SNIPPET_CODE_MAX_BYTES / MIB);

    struct snippet_list list = {
        .count = 1,
        .size_bytes = input->len - sizeof(list),
        .event_count = builder->events->len,
        .cycles_event = builder->cycles.len ? builder->cycles.at[0] : 0,
        .code_bytes = code_bytes,
        .measurement_count = request.measurement_count,
        .r14_bytes = request.r14_bytes,
    };

    memcpy(input->data, &list, sizeof(list));
    memcpy(input->data + sizeof(list), &request, sizeof(request));
    builder->memory_bytes = MAX(builder->memory_bytes, request.r14_bytes);

    struct job *job =
        job_add(jobs, options, builder->harness_path, (char *[]){ "bench", NULL }, builder->events);

    job->name = g_strdelimit(g_strdup(batch_name(settings)), "\n", ';');
    job->input = g_byte_array_free_to_bytes(input);
    describe(snippet, builder, settings, &request);
    snippet->trapped = find_trapped(body, request.part_bytes[SNIPPET_BODY]);

    /* The result tells of the snippet, and not of the harness that runs it. */
    job->about->snippet = snippet;
    job->about->argv.len = 0;
    job->about->sha256 = "";
    job->settings.flags |=
        JOB_BUILT_IN | JOB_OWN_COUNTS | (options->cycle_by_cycle ? JOB_FREEZES : 0);
    if (g_strcmp0(options->ring, "0") == 0)
        job->settings.engine = ENGINE_RING_0;
    job->settings.trigger = list.cycles_event;
    if (!options->timeout_ms)
        job->settings.timeout_ms =
            default_limit_ms(&request, options->setup.engine == ENGINE_STEPPED);
}

uint64_t bench_add_jobs(GPtrArray *jobs, const struct options *options, const GArray *snippets,
                        GPtrArray *events)
{
    enum target_kind where = options->setup.where.kind;
    bool runs_here = !options_job_travels(options) && !options->cycle_by_cycle &&
                     (where == TARGET_AUTO || where == TARGET_KVM);
    struct builder builder = {
        .options = options,
        .events = events,
        .harness_path = assets_path("bench-harness"),
        .assemblies = assemble_texts(snippets),
        .cycles = find_places(events, "cycles", runs_here),
        .prints = options->iso || options->plan || snippets->len == 1,
    };

    for (size_t i = 0; i < snippets->len; i++)
        add_job(&builder, jobs, &g_array_index(snippets, struct settings, i));
    if (!builder.prints && options->setup.engine != ENGINE_STEPPED && !options->sibling &&
        !options->cycle_by_cycle && g_strcmp0(options->ring, "0") != 0 &&
        g_strcmp0(options->cpu, "all") != 0 && !options->read_msrs->len &&
        !options->write_msrs->len && !options->boot_options->len)
        shortcut_insert(jobs, !options->timeout_ms);
    g_free(builder.cycles.at);
    return builder.memory_bytes;
}
