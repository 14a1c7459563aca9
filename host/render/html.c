/* The HTML page: the report, its style and its script, in one file that needs no network. */
#include "host/base/embed.h"
#include "host/render/render.h"
#include "host/render/report.h"
#include "host/render/value.h"

EMBED(page_style, "host/render/page.css");
EMBED(page_script, "host/render/page.js");
EMBED(flame_script, "host/render/flame.js");
EMBED(function_script, "host/render/function.js");
EMBED(profile_script, "host/render/profile.js");
EMBED(difference_script, "host/render/difference.js");

static void write_title(const char *command, const char *subject, FILE *out)
{
    fputs("ringside ", out);
    sheet_write_markup(command, out);
    fputs(*subject ? ": " : "", out);
    sheet_write_markup(subject, out);
}

void report_begin_page(struct sheet *sheet, const char *command, const char *subject)
{
    FILE *out = sheet->out;

    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
          out);
    write_title(command, subject, out);
    fprintf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<section>\n<h1>", page_style);
    write_title(command, subject, out);
    fputs("</h1>\n", out);
}

void report_end_page(struct sheet *sheet, const struct result *result)
{
    FILE *out = sheet->out;

    report_machine(sheet, result->machine);
    fputs("</section>\n<aside>\n", out);
    value_legend(sheet);
    fputs("</aside>\n", out);
    if (*result->version)
        sheet_line(sheet, STYLE_DIM, "Measured by Ringside %s", result->version);
    fprintf(out, "<script>\n%s", page_script);
    if (result->profile)
        fprintf(out, "%s%s%s%s", flame_script, function_script, profile_script, difference_script);
    fputs("drawFigures();\n</script>\n</body>\n</html>\n", out);
}

void render_html(const struct result *result, FILE *out)
{
    struct sheet sheet = sheet_open(out, MEDIUM_HTML);

    report_begin_page(&sheet, result->command,
                      result->jobs.len == 1 ? result->jobs.at[0]->name : "");
    report_verdict(&sheet, result);
    report_write(&sheet, result);
    report_end_page(&sheet, result);
}
