/* ringside qemu: becomes a QEMU that has the emulated PMU, for any guest. */
#include "host/machine/qemu.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/commands/commands.h"

static int run_qemu(struct options *options, char **given)
{
    struct target target = options->machine ? options->setup.where : setup_emulated_target();

    if (target.kind == TARGET_AUTO || target.kind == TARGET_SERIAL)
        fail("qemu takes --machine emulated[:CPU[,QUIRK...]], kvm or tcg, not '%s'",
             options->machine);
    if (!given[0])
        fail("give QEMU something to boot: ringside qemu -- -cdrom FILE");

    GPtrArray *words = qemu_arguments(&target, options->smt);

    do
        g_ptr_array_add(words, *given);
    while (*given++);
    execv(words->pdata[0], (char **)words->pdata);
    fail("cannot run %s: %s", (char *)words->pdata[0], strerror(errno));
}

const struct command command_qemu = {
    .name = "qemu",
    .summary = "run any guest on the emulated PMU",
    .usage = "[OPTION...] -- QEMU-ARG...",
    .about = "Runs any guest on the emulated PMU. Only the CPU is chosen; the rest is yours.",
    .example = "ringside qemu --machine emulated:zen4 -- -nic none -nographic -cdrom my.iso",
    .groups = OPTIONS_CPU,
    .stops_at_operand = true,
    .run = run_qemu,
};
