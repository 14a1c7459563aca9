# `make install` and `make uninstall` honour PREFIX and DESTDIR. The tree can be moved afterwards.
PREFIX ?= /usr/local
ROOT = "$$DESTDIR$$PREFIX"
export DESTDIR PREFIX

# Each is MODE:SOURCE:DESTINATION.
INSTALLED := \
	755:$(B)/ringside:bin/ringside \
	644:user/include/ringside.h:include/ringside.h \
	644:$(B)/ringside.pc:share/pkgconfig/ringside.pc \
	644:$(B)/ringside.1:share/man/man1/ringside.1 \
	644:packaging/completion.bash:share/bash-completion/completions/ringside \
	644:LICENSE:share/doc/ringside/copyright \
	644:README.md:share/doc/ringside/README.md \
	$(foreach page,$(call sources,docs/*),644:$(page):share/doc/ringside/$(page))

field = $(word $(1),$(subst :, ,$(2)))

$(B)/ringside.pc: packaging/ringside.pc VERSION
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< > $@

$(B)/ringside.1: packaging/ringside.1 $(B)/ringside
	$(Q)$(B)/ringside --manual-sections \
		| sed -e 's/@VERSION@/$(VERSION)/' -e '/@SECTIONS@/{r /dev/stdin' -e 'd}' $< > $@

# Made with the rest, so that `sudo make install` leaves no file of root's in the build.
all: $(B)/ringside.pc $(B)/ringside.1

.PHONY: docs install uninstall deb release

docs: $(B)/ringside
	$(Q)$(B)/ringside --options-page > docs/options.md

install: all
	$(Q)$(foreach file,$(INSTALLED),install -D -m $(call field,1,$(file)) $(call field,2,$(file)) \
		$(ROOT)/$(call field,3,$(file)) &&) true
	$(Q)rm -rf $(ROOT)/lib/ringside
	$(Q)find $(ASSETS) -type f -printf '%P\n' \
		| xargs -I {} install -D -m 644 $(ASSETS)/{} $(ROOT)/lib/ringside/{}

uninstall:
	$(Q)rm -f $(foreach file,$(INSTALLED),$(ROOT)/$(call field,3,$(file)))
	$(Q)rm -rf $(ROOT)/lib/ringside $(ROOT)/share/doc/ringside

deb:
	@scripts/install-packages deb
	@$(SUBMAKE) all
	@scripts/build-deb $(B)/ringside_$(VERSION)_amd64.deb

# What a tag publishes: the package, and an image for a first run on a machine. The package is named
# for the system that built it, because each has a Zydis with a soname of its own.
SYSTEM = $(shell . /etc/os-release && echo "$$ID$$VERSION_ID")
release: deb
	@scripts/install-packages run
	$(Q)rm -rf $(B)/release && mkdir $(B)/release
	$(Q)cp $(B)/ringside_$(VERSION)_amd64.deb $(B)/release/ringside_$(VERSION)_$(SYSTEM)_amd64.deb
	$(Q)$(B)/ringside check --suite --iso $(B)/release/ringside-check-$(VERSION).iso
	$(Q)cd $(B)/release && sha256sum ringside* > SHA256SUMS
