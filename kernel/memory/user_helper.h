/* The kernel's side of the ring-3 helper, which user/helper/helper.h describes. */
#pragma once

#include "arch/arch.h"
#include "user/helper/helper.h"

extern const struct helper_entries helper_image;

/* Makes the space in which probes run. Returns false when out of memory. */
bool helper_start(struct extents *memory);

/* What all the spaces of one run share. NULL when out of memory. */
struct helper_data *helper_create_data(struct extents *memory);

/* Maps the user helper into a program's space. Returns false when out of memory. */
bool helper_map(uint64_t space, struct extents *memory, struct helper_data *data);

static inline bool helper_holds(uint64_t ip)
{
    return ip >= HELPER_CODE_VADDR && ip < HELPER_DATA_VADDR;
}

/* Calls a function of the user helper in the present space. Returns false if it faults. */
bool helper_call(uint64_t function);

/* Runs a call that was started, or that faulted, to its next exit or that limit. */
enum user_exit helper_resume_call(void);

/* Only sets the registers up for such a call. It ends with a system call. */
struct user_registers *helper_start_call(uint64_t function);

/* Enters the space for probes, and returns the one that it left. */
uint64_t helper_enter(void);
