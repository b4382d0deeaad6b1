# SPDX-License-Identifier: GPL-2.0-only
#
# make                  the module (tracectl.ko) and the tools (ctl/build)
# make install          both; also install-module and install-tools
# make uninstall        both; also uninstall-module and uninstall-tools
# make install-dkms     the module through DKMS; also uninstall-dkms
# make deb              Debian packages of both, in build/deb
#
# KVER or KDIR chooses the kernel; PREFIX and DESTDIR are as usual.

# The running kernel, or, as in a container, the newest whose headers are here.
ifeq ($(origin KDIR),undefined)
KVER ?= $(shell test -e /lib/modules/$$(uname -r)/build && uname -r || \
	{ ls -dv /lib/modules/*/build 2>/dev/null | tail -n 1 | cut -d/ -f4 | grep . || uname -r; })
KDIR := /lib/modules/$(KVER)/build
else
KVER ?= $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h)
endif

VERSION := $(shell sed -n 's/.*TRACECTL_VERSION "\(.*\)"/\1/p' uapi/version.h)
MODULE_SOURCES := Kbuild $(sort $(shell find module uapi -name '*.[chS]' ! -name '*.mod.c' -o -name '*.mk'))
MODULE_FILE = $(DESTDIR)/lib/modules/$(KVER)/extra/tracectl.ko
DKMS_DIR = $(DESTDIR)/usr/src/tracectl-$(VERSION)
UDEV_RULE = $(DESTDIR)/lib/udev/rules.d/60-tracectl.rules

# A staged installation leaves the running system alone.
unless_staged = $(if $(DESTDIR),,$(1))

export PATH := $(PATH):/usr/sbin:/sbin

define build_module
@test -e $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR): install them, or set KDIR." \
	"'make tools' needs none, and scripts/vm fetches its own." >&2; exit 1; }
@test $(KVER) = $$(uname -r) || echo "Building for Linux $(KVER), which is not the running kernel."
+$(MAKE) -C $(KDIR) M=$(CURDIR) modules
endef

all: tools module

tools:
	$(MAKE) -C ctl

module:
	$(build_module)

# Spares "sudo make install" a run of kbuild, which would leave files that root owns.
tracectl.ko: $(MODULE_SOURCES)
	$(build_module)

install: install-module install-tools

uninstall: uninstall-module uninstall-tools

install-module: tracectl.ko
	@modinfo -F vermagic ./$< | grep -qF '$(KVER) ' || \
		{ echo "$< was not built for Linux $(KVER): run make again." >&2; exit 1; }
	install -D -m 644 $< $(MODULE_FILE)
	$(call unless_staged,depmod $(KVER))

uninstall-module:
	rm -f $(MODULE_FILE)
	$(call unless_staged,depmod $(KVER))

install-tools:
	$(MAKE) -C ctl install

uninstall-tools:
	$(MAKE) -C ctl uninstall

install-module install-dkms: install-udev
uninstall-module uninstall-dkms: uninstall-udev

install-udev:
	install -D -m 644 scripts/packaging/60-tracectl.rules $(UDEV_RULE)

uninstall-udev:
	rm -f $(UDEV_RULE)

install-dkms:
	for file in $(MODULE_SOURCES); do install -D -m 644 $$file $(DKMS_DIR)/$$file || exit; done
	sed 's/@VERSION@/$(VERSION)/' scripts/packaging/dkms.conf >$(DKMS_DIR)/dkms.conf
	$(call unless_staged,dkms install tracectl/$(VERSION) -k $(KVER))

uninstall-dkms:
	$(call unless_staged,dkms remove tracectl/$(VERSION) --all)
	rm -rf $(DKMS_DIR)

deb:
	+scripts/packaging/build-deb $(VERSION)

clean:
	$(MAKE) -C ctl clean
	rm -rf build
	test ! -e $(KDIR)/Makefile || $(MAKE) -C $(KDIR) M=$(CURDIR) clean

.PHONY: all tools module deb clean install uninstall \
	$(foreach part,module tools udev dkms,install-$(part) uninstall-$(part))
