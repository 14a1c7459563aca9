/* The callbacks that run inside translated code, and the vCPUs that they act on. */
#pragma once

#include "emu/core.h"
#include "emu/plugin_api.h"

#define KNOWN_QEMUS "Debian's 7.2, 10.0 and 11.1 are known to work"

/* A block as the callbacks get it. */
struct site {
    struct block block; /* first, so that a ticket leads to the site */
    struct insn first;
    enum insn_kind first_kind;
    bool starts_translation; /* so that all registers are up to date */
    struct site *older;
    uint8_t insn_sizes[];
};

/* Prints the one line that the plugin may print, and ends QEMU. */
_Noreturn void plugin_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Discards all translations before this thread's vCPU runs its next block. */
void plugin_retranslate(void);

/* The first call sets up all vCPUs. */
void vcpu_begin_translation(const struct config *config);

/* Whether translations must report loads, stores and clflush. */
bool vcpu_watches_memory(void);

/* All translations are gone, and no vCPU is running. */
void vcpu_end_translations(void);

/* Their data is a struct site. */
plugin_insn_callback vcpu_on_block;        /* an ordinary start of a translation */
plugin_insn_callback vcpu_on_site;         /* any block */
plugin_insn_callback vcpu_on_hidden_flush; /* a translation with a clflush that cannot be read */
plugin_insn_callback vcpu_on_reset;        /* the first instruction after a reset */

/* A quicker vcpu_on_block, whose data is the core_ticket() of the site's block. */
plugin_insn_callback vcpu_on_ticket;

/* Its data holds two arguments of core_access(). */
#define VCPU_ACCESS_INSN_ID BITS(15, 0)
#define VCPU_ACCESS_BYTES   BITS(23, 16)
void vcpu_on_access(unsigned index, uint32_t info, uint64_t vaddr, void *data);
