/* It goes by names alone. No test of the contents could tell a short secret from code. */
#include "host/profile/source.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

bool source_has_suffix(const char *name)
{
    /* clang-format off */
    static const char *const suffixes[] = {
        "c", "h", "i", "inc", "inl", "def", "m", "mm",                        /* C, Objective-C */
        "cc", "cp", "cpp", "cxx", "c++", "cppm", "ixx", "ii", "cu", "cuh",    /* C++ */
        "hh", "hpp", "hxx", "h++", "ipp", "tpp", "tcc", "txx",
        "s", "sx", "asm", "nasm",                                             /* assembly */
        "f", "for", "f77", "f90", "f95", "f03", "f08",                        /* Fortran */
        "l", "ll", "y", "yy", "re", "rl", "gperf", "pyx", "pxd", "xs",        /* generators of C */
        "rs", "go", "zig", "d", "swift", "nim", "odin", "cr", "v", "vala", "ispc",
        "adb", "ads", "pas", "pp", "ml", "hs", "kt", "cs", "scala",
        NULL,
    };
    /* clang-format on */
    const char *dot = strrchr(name, '.');
    g_autofree char *suffix = g_ascii_strdown(dot ? dot + 1 : "", -1);

    return g_strv_contains(suffixes, suffix);
}

bool source_is_plausible(const char *path)
{
    g_autofree char *real_path = realpath(path, NULL);

    /* The headers of C++'s library have no suffix. */
    return real_path && (source_has_suffix(real_path) || strstr(real_path, "/include/c++/"));
}
