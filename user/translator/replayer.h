/* Gets a trace replayed: by QEMU's plugin if that answers, and otherwise here. */
#pragma once

/* Answers what REPLAY asks. */
void replayer_run(void);
