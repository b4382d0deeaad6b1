# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [STATIC=0]                        the tool, the library, the examples
# make install|uninstall [PREFIX=] [DESTDIR=]

include flags.mk

O ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/.*TRACECTL_VERSION "\(.*\)"/\1/p' ../uapi/version.h)
SONAME := libtracectl.so.0

# Loading ten shared libraries takes longer than most commands do, so the tool
# takes them from their archives where the system has them all.
ARCHIVES := nl-genl-3 nl-3 bpf dw elf iberty zstd lzma bz2 z
STATIC ?= $(if $(filter-out /%,$(foreach a,$(ARCHIVES),$(shell $(CC) -print-file-name=lib$a.a))),0,1)
ifeq ($(STATIC),1)
TOOL_LIBS := -Wl,-Bstatic $(ARCHIVES:%=-l%) -Wl,-Bdynamic -lZydis -lm
else
TOOL_LIBS := $(CTL_LIBS)
endif

LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/obj/%.o)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(O)/obj/%.o)
EXAMPLES := $(patsubst %.c,$(O)/%,$(call sources,examples))
MAN_PAGES := $(notdir $(wildcard ../Documentation/man/*.[1-8]))
COMPLETION := $(wildcard cli/*.bash)
TOOL := $(if $(wildcard cli/main.c),$(O)/tracectl)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed,--gc-sections,-z,relro

ifneq ($(V),1)
.SILENT:
show = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-7s %s\n' $1 $(@:$(O)/%=%))
endif

all: $(TOOL) $(O)/libtracectl.so $(O)/libtracectl.a $(O)/tracectl.pc $(EXAMPLES)

$(O)/obj/%.o: %.c flags.mk
	$(call show,CC)
	mkdir -p $(@D)
	$(CC) $(CTL_CFLAGS) -fPIC -fno-semantic-interposition $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/tracectl: $(CLI_OBJECTS) $(LIB_OBJECTS)
	$(call show,LINK)
	$(LINK) -o $@ $^ $(TOOL_LIBS)

$(O)/$(SONAME): $(LIB_OBJECTS) lib/libtracectl.map
	$(call show,LINK)
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/libtracectl.map,-z,defs \
		-o $@ $(LIB_OBJECTS) $(CTL_LIBS)

$(O)/libtracectl.so: $(O)/$(SONAME)
	ln -sf $(SONAME) $@

# One object, so that internal names cannot clash with a program's.
$(O)/libtracectl.a: $(LIB_OBJECTS)
	$(call show,AR)
	$(LD) -r -o $(O)/obj/libtracectl.o $^
	$(OBJCOPY) --wildcard --keep-global-symbol='tctl_*' $(O)/obj/libtracectl.o
	$(AR) rcs $@ $(O)/obj/libtracectl.o

pkg_config_file = sed -e '/^\#/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@LIBS@|$(CTL_LIBS)|' lib/tracectl.pc.in

$(O)/tracectl.pc: lib/tracectl.pc.in ../uapi/version.h flags.mk
	mkdir -p $(@D)
	$(pkg_config_file) >$@

# Examples see only what an installed library offers.
$(O)/examples/%: examples/%.c include/tracectl.h $(O)/libtracectl.so
	$(call show,CC)
	mkdir -p $(@D)
	$(LINK) -Wall -Wextra $(WERROR) -Iinclude $(CPPFLAGS) -o $@ $< \
		-L$(O) -ltracectl -Wl,-rpath,'$$ORIGIN/..'

man_path = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$1
COMPLETION_PATH := $(DESTDIR)$(DATADIR)/bash-completion/completions/tracectl

install: all
	install -D -m 755 $(O)/tracectl "$(DESTDIR)$(BINDIR)/tracectl"
	install -D -m 644 include/tracectl.h "$(DESTDIR)$(INCLUDEDIR)/tracectl.h"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/tracectl" ../uapi/*.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(O)/$(SONAME) $(O)/libtracectl.a
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtracectl.so"
	$(pkg_config_file) | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/tracectl.pc"
	$(foreach page,$(MAN_PAGES), \
		install -D -m 644 ../Documentation/man/$(page) "$(call man_path,$(page))" &&) true
	$(if $(COMPLETION),install -D -m 644 $(COMPLETION) "$(COMPLETION_PATH)")
	$(refresh_loader)

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/tracectl" "$(DESTDIR)$(INCLUDEDIR)/tracectl.h" "$(COMPLETION_PATH)" \
		$(foreach file,$(SONAME) libtracectl.so libtracectl.a pkgconfig/tracectl.pc, \
			"$(DESTDIR)$(LIBDIR)/$(file)") \
		$(foreach page,$(MAN_PAGES),"$(call man_path,$(page))")
	rm -rf "$(DESTDIR)$(INCLUDEDIR)/tracectl"
	$(refresh_loader)

refresh_loader = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || PATH=$$PATH:/sbin ldconfig)

clean:
	rm -rf $(addprefix $(O)/,obj examples tracectl tracectl.pc libtracectl.*)

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
