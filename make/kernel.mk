# The kernel, and the ring-3 helper that it carries. `make KERNEL_UBSAN=1` makes undefined
# behaviour a kernel panic.
TOOLCHAIN := $(B)/toolchain
CROSS_COMPILE ?= $(if $(shell command -v x86_64-elf-gcc),x86_64-elf-,x86_64-linux-gnu-)
K ?= $(B)/kernel
KERNEL_IMAGE ?= $(ASSETS)/ringside.elf

FREESTANDING_CFLAGS = $(COMMON_CFLAGS) $(WARNINGS) -O2 -ffreestanding -fno-stack-protector \
	-fcf-protection=none -fno-asynchronous-unwind-tables -ffunction-sections
KERNEL_CFLAGS = $(FREESTANDING_CFLAGS) -mgeneral-regs-only -mno-red-zone -mcmodel=kernel -fno-pie \
	-fno-strict-aliasing $(if $(KERNEL_UBSAN),-fsanitize=undefined -fsanitize-undefined-trap-on-error)
NASM = nasm -f elf64 -Werror --reproducible

objects_in = $(patsubst %,$(1)/%.o,$(basename $(2)))

KERNEL_SOURCES := $(filter-out %/asm_offsets.c,$(call sources,boot/*.asm arch/x86_64/*.asm \
	arch/x86_64/*.c arch/x86_64/pmu/*.c kernel/*.c kernel/*/*.asm kernel/*/*.c linux/*.c linux/*/*.c \
	abi/*.c lib/*.c lib/*/*.c lib/*.asm))
HELPER_SOURCES := user/helper/entry.asm user/helper/marks.c lib/memory.asm

$(K)/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CROSS_COMPILE)gcc $(KERNEL_CFLAGS) -c $< -o $@

$(K)/%.o: %.asm $(K)/asm_offsets.inc
	@mkdir -p $(@D)
	$(Q)$(NASM) -I$(K) $< -o $@

$(K)/asm_offsets.inc: arch/x86_64/asm_offsets.c
	@mkdir -p $(@D)
	$(Q)$(CROSS_COMPILE)gcc $(KERNEL_CFLAGS) -MT $@ -S $< -o $(@:.inc=.s)
	$(Q)grep '^%define' $(@:.inc=.s) > $@

$(K)/helper/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CROSS_COMPILE)gcc $(FREESTANDING_CFLAGS) -mgeneral-regs-only -fpie -c $< -o $@

$(K)/helper/%.o: %.asm
	@mkdir -p $(@D)
	$(Q)$(NASM) $< -o $@

$(K)/helper.bin: user/helper/helper.ld $(call objects_in,$(K)/helper,$(HELPER_SOURCES))
	$(Q)$(CROSS_COMPILE)ld -z noexecstack --gc-sections -T $^ -o $(@:.bin=.elf)
	$(Q)$(CROSS_COMPILE)objcopy -O binary $(@:.bin=.elf) $@

$(K)/kernel/memory/user_helper_image.o: $(K)/helper.bin

$(K)/arch/x86_64/traps.o $(K)/arch/x86_64/monitor.o: arch/x86_64/traps.inc

KERNEL_PARTS := linker.ld $(call objects_in,$(K),$(KERNEL_SOURCES))
LINK_KERNEL = $(CROSS_COMPILE)ld -z noexecstack -z max-page-size=4096 --no-warn-rwx-segments \
	--gc-sections -T $(filter %.ld %.o,$^)

# A first link finds the places that hold addresses. Their list comes last in the second link, and
# so moves none of them.
$(K)/relocations.o: $(KERNEL_PARTS) scripts/list-relocations
	$(Q)$(LINK_KERNEL) --emit-relocs --strip-debug --unresolved-symbols=ignore-all -o $(@:.o=.elf)
	$(Q)$(CROSS_COMPILE)readelf --wide --relocs $(@:.o=.elf) > $(@:.o=.txt)
	$(Q)scripts/list-relocations < $(@:.o=.txt) > $(@:.o=.asm)
	$(Q)$(NASM) $(@:.o=.asm) -o $@

$(K)/ringside.debug: $(KERNEL_PARTS) $(K)/relocations.o
	$(Q)$(LINK_KERNEL) -o $@

$(KERNEL_IMAGE): $(K)/ringside.debug
	@mkdir -p $(@D)
	$(Q)$(CROSS_COMPILE)objcopy --strip-all $< $@

.PHONY: kernel
kernel: $(KERNEL_IMAGE)
all: kernel

$(ASSETS)/grub.cfg: boot/grub.cfg
	@mkdir -p $(@D)
	$(Q)cp $< $@

all: $(ASSETS)/grub.cfg
