/* Shows a result's profile in every way that there is. */
#pragma once

#include "host/diff/functions.h"
#include "host/render/render.h"

static inline void show_profile(struct result *result, FILE *out)
{
    static const char *const rankings[] = { "total",   "inlined", "line",
                                            "address", "module",  "thread" };
    const struct profile *profile = result->profile;

    if (!profile)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(rankings); i++) {
        result->view.by = rankings[i];
        render_table(result, out);
    }
    result->view.annotate = profile->scopes->len ? SCOPE_AT(profile, 0)->name : "main";
    render_table(result, out);
    render_folded(result, out);
    render_callgrind(result, out);
    render_bbv(result, out);

    struct pairing pairing = pairing_new(result, result);

    functions_write(&(struct sheet){ .out = out, .medium = MEDIUM_HTML }, &pairing, 0);
    pairing_clear(&pairing);
    result->view = (struct profile_view){ 0 };
}
