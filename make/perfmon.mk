# `make compare-events PERFMON=DIR` checks the built-in event codes and constraints against a copy
# of Intel's perfmon lists.
$(B)/compare-events: $(patsubst %.c,$(B)/host/%.o,$(call sources,tests/perfmon/*.c) \
		$(addprefix host/events/,builtin.c constraints.c encode.c intel_db.c models.c) \
		$(addprefix host/events/,metric_file.c metric_intel.c) host/result/formula.c \
		host/base/fail.c host/base/file.c host/base/text.c host/base/json.c)
	$(Q)$(CC) $^ $(HOST_LIBS) -o $@

.PHONY: compare-events
compare-events: $(B)/compare-events
	@$< '$(PERFMON)'

test-workloads: $(B)/compare-events
