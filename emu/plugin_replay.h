/*
 * The plugin's other use, with no PMU: it replays the translator's traces through the model, which
 * would take ten times as long as emulated code. The results are the same without it.
 */
#pragma once

#include "emu/insn.h"
#include "emu/plugin_api.h"

/* Returns false if memory ran out. */
bool plugin_replay_start(unsigned vcpu_count);

/* For the first instruction of each translation. */
void plugin_replay_watch(struct qemu_plugin_insn *handle, const struct insn *insn);
