/* An image leaves this computer, so all that it holds is listed, and it is as private as that. */
#include "host/commands/image.h"

#include "host/base/assets.h"
#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/base/text.h"
#include "host/machine/iso.h"

void image_prepare(const struct options *options)
{
    const char *paths[] = { options->plan, options->kernel, options->iso };

    if (options->json || options->csv || options->html || options->trace || options->log ||
        options->pprof || options->bencher || options->benchmark_json)
        fail("an image runs later, so there is no result to write now; give that option to "
             "`ringside listen` or `ringside report`");
    if (options->require_pmu)
        fail("an image runs later; give --require-pmu to `ringside listen` or `ringside report`, "
             "or make the image with --finish verdict");
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (paths[i])
            file_claim_output(paths[i]);
}

static int write_file(const char *path, GBytes *bytes, mode_t mode)
{
    struct file_writer writer = file_begin_with_mode(path, mode);

    file_write(&writer, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return file_commit(&writer);
}

/* A plan holds no boot options, so whoever loads it must pass them. */
static void tell_command_line(const struct options *options, const char *flags)
{
    g_autoptr(GString) line = g_string_new(NULL);

    if (options->uart)
        g_string_append_printf(line, "uart=%s ", options->uart);
    if (options->baud)
        g_string_append_printf(line, "baud=%lu ", options->baud);
    if (options->finish)
        g_string_append_printf(line, "finish=%s ", options->finish);
    if (g_string_append(line, flags)->len)
        notice("give the kernel this command line: %s", g_strchomp(line->str));
}

/* As sha256sum prints them, with "-" for standard input. */
static void list_files(const GPtrArray *jobs, FILE *out)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    const struct input_file *input = NULL;

    for (size_t i = 0; i < jobs->len; i++) {
        const struct job_result *about = ((struct job *)jobs->pdata[i])->about;

        FOR_EACH (file, about->files) {
            g_autofree char *path = text_printable(file->path);

            if (g_hash_table_add(told, (char *)file->path))
                fprintf(out, "%s  %s\n", file->sha256, path);
        }
        input = input ? input : about->stdin;
    }
    if (input)
        fprintf(out, "%s  -\n", input->sha256);
    fflush(out);
}

/* All jobs have the same. */
static void list_variables(const struct job *job)
{
    g_autoptr(GString) names = g_string_new(NULL);

    if (!job->about->environment)
        return;
    FOR_EACH (name, job->about->environment->names)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    if (names->len)
        notice("it also holds the values of %s", names->str);
}

int image_write(const struct options *options, const GPtrArray *jobs, GBytes *plan,
                const char *flags)
{
    mode_t mode = FILE_MODE_PUBLIC;

    for (size_t i = 0; i < jobs->len; i++)
        if (job_is_private(jobs->pdata[i]))
            mode = FILE_MODE_PRIVATE;

    g_autoptr(GBytes) kernel = assets_load("ringside.elf");
    g_autoptr(GBytes) image = options->iso ? iso_make(plan, options, flags, true) : NULL;
    const struct {
        const char *path;
        GBytes *contents;
        mode_t mode;
    } outputs[] = {
        { options->plan, plan, mode },
        { options->kernel, kernel, FILE_MODE_PUBLIC },
        { options->iso, image, mode },
    };
    FILE *out = stdout;
    int status = 0;

    for (size_t i = 0; i < ARRAY_LEN(outputs); i++) {
        if (outputs[i].path && write_file(outputs[i].path, outputs[i].contents, outputs[i].mode))
            status = EXIT_RINGSIDE;
        if (file_is_stdout(outputs[i].path))
            out = stderr;
    }
    if (!options->quiet && jobs->len && (options->plan || options->iso)) {
        list_files(jobs, out);
        list_variables(jobs->pdata[0]);
    }
    if (options->plan && !options->iso)
        tell_command_line(options, flags);
    return status;
}
