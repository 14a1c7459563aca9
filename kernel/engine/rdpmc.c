/* A request is a fault at an RDPMC whose index is no counter's. */
#include "kernel/engine/rdpmc.h"

#include "abi/request.h"
#include "kernel/count/msr_events.h"

#define RDPMC 0x330f /* as a little-endian number */

static bool answer(const struct rdpmc_server *server, uint32_t request, uint64_t *value)
{
    const struct meter *meter = server->meter;
    size_t slot = request - RDPMC_READ_MSR;

    if (slot < meter->slot_count && meter->slots[slot].msr) {
        meter->slots[slot].msr->was_requested = true;
        *value = meter_read(meter, slot);
        return true;
    }
    if (!server->freezing_pmu)
        return false;
    switch (request) {
    case RDPMC_HOLD:
        arch_freeze_hold(server->freezing_pmu, server->freezing_counter);
        return true;
    case RDPMC_FREEZE:
        arch_freeze_after(server->freezing_pmu, server->freezing_counter, *value);
        return true;
    case RDPMC_THAW:
        arch_freeze_end(server->freezing_pmu, server->freezing_counter);
        return true;
    default:
        return false;
    }
}

bool rdpmc_serve(const struct rdpmc_server *server, struct space *space,
                 struct user_registers *registers)
{
    uint64_t value = (uint32_t)registers->rax;
    uint16_t opcode;

    if (registers->vector == VECTOR_PAGE_FAULT ||
        !space_read(space, &opcode, registers->rip, sizeof(opcode)) || opcode != RDPMC ||
        !answer(server, registers->rcx, &value))
        return false;
    registers->rax = (uint32_t)value;
    registers->rdx = value >> 32;
    registers->rip += sizeof(opcode);
    return true;
}

void rdpmc_end_freezing(const struct rdpmc_server *server)
{
    if (server->freezing_pmu)
        arch_freeze_end(server->freezing_pmu, server->freezing_counter);
}
