# These have the assembler include files (host/base/embed.h), which the compiler cannot see.
$(B)/host/host/render/html.o $(B)/sanitized/host/render/html.o: host/render/page.css $(wildcard host/render/*.js)
$(B)/host/host/events/metric_list.o $(B)/sanitized/host/events/metric_list.o: host/events/groups.metrics
