/* The kernel's side of the ring-3 service, which user/service/service.h describes. */
#pragma once

#include "arch/arch.h"
#include "user/service/service.h"

extern const struct service_entries service_image;

/* Makes the space in which probes run. Returns false when out of memory. */
bool service_start(struct extents *memory);

/* What all the spaces of one run share. NULL when out of memory. */
struct service_data *service_create_data(struct extents *memory);

/* Maps the service into a program's space. Returns false when out of memory. */
bool service_map(uint64_t space, struct extents *memory, struct service_data *data);

static inline bool service_holds(uint64_t ip)
{
    return ip >= SERVICE_CODE_VADDR && ip < SERVICE_DATA_VADDR;
}

/* Calls a function of the service in the present space. Returns false if it faults. */
bool service_call(uint64_t function);

/* Runs a call that was started, or that faulted, to its next exit or that limit. */
enum user_exit service_resume_call(void);

/* Only sets the registers up for such a call. It ends with a system call. */
struct user_registers *service_start_call(uint64_t function);

/* Enters the space for probes, and returns the one that it left. */
uint64_t service_enter(void);
