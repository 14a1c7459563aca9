# Each tests/fuzz/NAME.c is a libFuzzer target. `make test` replays the cases kept for it in
# tests/fuzz/cases/NAME; `make fuzz` looks for new ones, for FUZZ_SECONDS each.
FUZZ_NAMES := $(filter-out replay,$(notdir $(basename $(call sources,tests/fuzz/*.c))))
FUZZ_REPLAYS := $(addprefix $(B)/replay/,$(FUZZ_NAMES))
FUZZ_SECONDS ?= 120
F := $(B)/fuzz

$(B)/replay/%: $(B)/sanitized/tests/fuzz/%.o $(B)/sanitized/tests/fuzz/replay.o $(B)/sanitized/all.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) $^ $(HOST_LIBS) -o $@

$(F)/objects/%.o: %.c | $(B)/ringside
	@mkdir -p $(@D)
	$(Q)clang $(COMMON_CFLAGS) $(HOST_CPPFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -c $< -o $@

$(F)/objects/linux/%.o $(F)/objects/tests/fuzz/linux.o: \
	SANITIZE += -ffreestanding -fno-strict-aliasing

$(F)/all.a: $(patsubst %.c,$(F)/objects/%.o,$(TESTABLE_SOURCES))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(F)/bin/%: $(F)/objects/tests/fuzz/%.o $(F)/all.a
	@mkdir -p $(@D)
	$(Q)clang $(SANITIZE) -fsanitize=fuzzer $^ $(HOST_LIBS) -o $@

# GLib abandons its table of interned strings as that grows. Telling that from a leak takes slow
# stack traces, so leaks are looked for afterwards, in one pass over the corpus. There GLib
# must not allocate from slices of its own, which hide leaks.
fuzz-%: $(F)/bin/%
	@mkdir -p $(F)/corpus/$*
	ASAN_OPTIONS=detect_leaks=0 $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(F)/$*- $(F)/corpus/$* tests/fuzz/cases/$*
	G_SLICE=always-malloc ASAN_OPTIONS=fast_unwind_on_malloc=0 \
		LSAN_OPTIONS=suppressions=tests/fuzz/leaks.supp \
		$< -runs=0 -verbosity=0 -artifact_prefix=$(F)/$*- $(F)/corpus/$*

.PHONY: fuzz
fuzz:
	@scripts/install-packages full
	@$(SUBMAKE) $(addprefix fuzz-,$(FUZZ_NAMES))
