/* Does the work of instructions that would show the real CPU, or upset the code cache. */
#pragma once

#include "user/translator/context.h"

/* The instruction has been counted. Returns false if it is for the kernel to single-step. */
bool emulate(enum x86_flow flow);
