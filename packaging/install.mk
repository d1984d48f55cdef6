# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: install install-tool install-module install-source uninstall manuals sign deb

PREFIX ?= /usr/local
TOOL_VERSION := $(shell sed -n 's/.*HRSAMPLE_VERSION "\(.*\)"/\1/p' user/base/version.h)
SHARE := $(DESTDIR)$(PREFIX)/share
BASH_COMPLETION := $(SHARE)/bash-completion/completions/hrsample
ZSH_COMPLETION := $(SHARE)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_hrsample
MODULE_SOURCE := $(DESTDIR)/usr/src/hrsampler-$(TOOL_VERSION)
UNIT := $(DESTDIR)$(if $(filter /usr,$(PREFIX)),,$(PREFIX))/lib/systemd/system/hrsample@.service
MANUALS := $(BUILD)/manuals

manuals: $(MANUALS)/hrsample.1

$(BUILD)/describe: $(BUILD)/packaging/describe.o $(TOOL_LIBRARY)
	$(link)

-include $(BUILD)/packaging/describe.d

$(MANUALS)/hrsample.1: hrsample $(BUILD)/describe packaging/manuals $(wildcard packaging/*.in)
	$(call show,MAN)
	$(Q)packaging/manuals ./hrsample $(BUILD)/describe $(@D)

install: install-tool $(if $(wildcard $(KDIR)/Makefile),install-module,no-headers)

install-tool: hrsample manuals
	install -D hrsample "$(DESTDIR)$(PREFIX)/bin/hrsample"
	install -D -m 644 -t "$(SHARE)/man/man1" $(MANUALS)/*.1
	install -D -m 644 $(MANUALS)/hrsample.bash "$(BASH_COMPLETION)"
	install -D -m 644 $(MANUALS)/hrsample.zsh "$(ZSH_COMPLETION)"
	install -D -m 644 include/hrsampler/device.h "$(DESTDIR)$(PREFIX)/include/hrsampler/device.h"
	install -D -m 644 systemd/hrsample@.service "$(UNIT)"
	install -D -m 644 -t "$(SHARE)/doc/hrsample" $(wildcard docs/*.*)

# Modules have one place, whatever the prefix.
install-module: hrsampler.ko
	@release=$$(PATH=$$PATH:/sbin modinfo -F vermagic $< | cut -d ' ' -f 1) && set -ex && \
		test -n "$$release" && \
		install -D -m 644 $< "$(DESTDIR)/lib/modules/$$release/updates/$<" && \
		$(if $(DESTDIR),true,PATH=$$PATH:/sbin depmod "$$release")

# For DKMS.
install-source:
	mkdir -p "$(MODULE_SOURCE)"
	cp --parents $(filter Kbuild %.mk %.c %.h,$(MODULE_SOURCES)) "$(MODULE_SOURCE)"
	sed 's/#MODULE_VERSION#/$(TOOL_VERSION)/' packaging/dkms.conf >"$(MODULE_SOURCE)/dkms.conf"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/hrsample" "$(SHARE)"/man/man1/hrsample.1 \
		"$(SHARE)"/man/man1/hrsample-*.1 "$(BASH_COMPLETION)" "$(ZSH_COMPLETION)" "$(UNIT)"
	rm -rf "$(DESTDIR)$(PREFIX)/include/hrsampler" "$(SHARE)/doc/hrsample"
	@for module in "$(DESTDIR)"/lib/modules/*/updates/hrsampler.ko; do \
		test -e "$$module" || continue; \
		rm -v "$$module" || exit; \
		$(if $(DESTDIR),,PATH=$$PATH:/sbin depmod "$$(basename "$${module%/updates/*}")" || exit;) \
	done

sign: hrsampler.ko
	@packaging/sign "$(KDIR)" $< $(SIGN_KEY) $(SIGN_CERT)

# In a copy, since dpkg-buildpackage cleans its tree and writes beside it.
deb:
	@packages/install packages/deb.txt
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/source
	cp -r Kbuild Makefile debian docs include kmod packaging systemd user $(BUILD)/deb/source/
	cd $(BUILD)/deb/source && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign
	@ls $(BUILD)/deb/*.deb
