# Unit tests: each tests/unit/NAME_test.c is a cmocka program, built with ASan and UBSan. It links
# whatever it needs of lib/, host/ and emu/ from one archive.
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
TESTABLE_SOURCES = $(LIB_SOURCES) $(call sources,linux/*.c linux/*/*.c kernel/thread.c \
	kernel/memory/space.c arch/x86_64/paging.c) \
	$(addprefix kernel/count/,alarm.c deadline.c meter.c sampler.c) \
	$(filter-out host/commands/main.c emu/qemu%.c emu/plugin%.c,$(HOST_SOURCES) $(EMU_SOURCES))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(B)/unit/%,$(call sources,tests/unit/*_test.c))

$(B)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMMON_CFLAGS) $(WARNINGS) $(HOST_CPPFLAGS) $(SANITIZE) -c $< -o $@

# Linux has error numbers of its own, which the C library's must not meet.
$(B)/sanitized/linux/%.o $(addprefix $(B)/sanitized/tests/,unit/fs_test.o unit/linux_test.o fuzz/linux.o): \
	SANITIZE += -ffreestanding -fno-strict-aliasing

$(B)/sanitized/all.a: $(patsubst %.c,$(B)/sanitized/%.o,$(TESTABLE_SOURCES))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(B)/unit/%: $(B)/sanitized/tests/unit/%.o $(B)/sanitized/all.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) $^ $(HOST_LIBS) -lcmocka -o $@

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)
$(B)/unit/plan_test: | $(B)/workloads/loop
