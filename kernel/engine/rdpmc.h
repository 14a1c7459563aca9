/* Answers the requests that a program makes by RDPMC: enum rdpmc_request in abi/request.h. */
#pragma once

#include "kernel/count/meter.h"
#include "kernel/memory/space.h"

struct rdpmc_server {
    const struct meter *meter;
    const struct pmu *freezing_pmu; /* NULL unless the program may freeze the counters */
    unsigned freezing_counter;      /* whose overflow does that */
};

/* After a fault: if it was a request, answers it and moves past it. */
bool rdpmc_serve(const struct rdpmc_server *server, struct space *space,
                 struct user_registers *registers);

/* For a program that ended with the counters frozen. */
void rdpmc_end_freezing(const struct rdpmc_server *server);
