/* What the rest of arch/ needs of soft_hypervisor.c. */
#pragma once

#include "arch/x86_64/percpu.h"

/* boot/entry.asm calls this before kernel_main(). On any other machine it does nothing. */
void soft_hypervisor_move_kernel(void);

/* Sets this core's traps up. The caller goes on in ring 3. */
void soft_hypervisor_start_monitor(void);

/* Returns whether the last trap was a SYSCALL, and then mends the registers to say so. */
bool soft_hypervisor_recover_syscall(struct user_registers *registers);

/* From monitor.asm. */
void monitor_enter_ring_0(void);
void monitor_leave_ring_0(void);

static inline bool is_in_ring_3(void)
{
    uint32_t selector;

    __asm__ volatile("mov %%cs, %0" : "=r"(selector));
    return selector & SELECTOR_RPL_MASK;
}

/*
 * The monitor runs privileged instructions one at a time, as they fault. This is for those that
 * must run together, or that do not fault in ring 3 and yet act differently there.
 */
#define IN_RING_0(statement)                                                                       \
    do {                                                                                           \
        bool was_in_ring_3_ = is_in_ring_3();                                                      \
                                                                                                   \
        if (was_in_ring_3_)                                                                        \
            monitor_enter_ring_0();                                                                \
        statement;                                                                                 \
        if (was_in_ring_3_)                                                                        \
            monitor_leave_ring_0();                                                                \
    } while (0)
