# SPDX-License-Identifier: MIT
#
# make install, uninstall              libraries, headers, tools and manuals; PREFIX, DESTDIR
# make install-dkms, uninstall-dkms    the module's source for DKMS, its udev rule and its group
# make dist                            $(O)/pcmalloc-VERSION.tar.gz
# make portable                        libraries for any libc, a static command, and their tarballs
# make deb                             Debian packages, built from that tarball into $(O)/deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/pcmalloc
LDCONFIG ?= $(if $(DESTDIR)$(filter-out 0,$(shell id -u)),true,$(ldconfig_if_listed))
# Only for a directory that the loader's cache covers.
ldconfig_if_listed = for listed in $$(/sbin/ldconfig -vNX 2>/dev/null | sed -n 's,^\(/[^:]*\):.*,\1,p'); do \
	test ! "$$listed" -ef $(to_lib) || exec /sbin/ldconfig; done

RELEASE := pcmalloc-$(VERSION)
SHARED_LIBRARIES := libpcmalloc.so.1 libpcmalloc-jemalloc.so
STATIC_LIBRARIES := libpcmalloc.a libpcmalloc-prefixed.a
COMMANDS := pcmalloc $(if $(GLIBC),pcmalloc-bench)
COMMAND_HELPERS := $(if $(GLIBC),pcmalloc-bench-worker pcmalloc-bench-slots pcmalloc-bench-empty.so \
	pcmalloc-compare-witness.so)
HEADERS := pcmalloc.h pcmalloc_pmr.hpp linux/pcmalloc.h
PKGCONFIG_FILES := $(notdir $(basename $(wildcard packaging/*.pc.in)))
CMAKE_FILES := $(notdir $(basename $(wildcard packaging/*.cmake.in)))
MAN_PAGES := $(notdir $(wildcard packaging/man/*.[1-8]))
UNITS := pcmalloc-metrics@.service pcmalloc-metrics@.timer
MONITORING_FILES := alerts.yml dashboard.json
DOCUMENTS := $(wildcard *.md) LICENSE $(shell find docs -type f)
DIST_FILES := .ci .clang-format .clang-tidy .gitignore .shellcheckrc Kbuild LICENSE Makefile \
	$(wildcard *.md) benchmarks docs include module packaging scripts selftests tools userlib

# Where things go, quoted for the shell.
quote = '$(subst ','\'',$(1))'
to_bin = $(call quote,$(DESTDIR)$(BINDIR))
to_lib = $(call quote,$(DESTDIR)$(LIBDIR))
to_include = $(call quote,$(DESTDIR)$(INCLUDEDIR))
to_man = $(call quote,$(DESTDIR)$(MANDIR))
to_doc = $(call quote,$(DESTDIR)$(DOCDIR))
to_data = $(call quote,$(DESTDIR)$(DATADIR)/pcmalloc)
to_units = $(call quote,$(DESTDIR)$(UNITDIR))
to_bash = $(call quote,$(DESTDIR)$(DATADIR)/bash-completion/completions/pcmalloc)
to_zsh = $(call quote,$(DESTDIR)$(ZSHDIR)/_pcmalloc)
# The commands look for the libraries beside themselves. They live here, with links to those, so
# that no path is compiled in and an installed tree can be moved.
to_private = $(to_lib)/pcmalloc
to_cmake = $(to_lib)/cmake/pcmalloc
# DKMS, udev and systemd-sysusers look in these places whatever PREFIX is.
to_dkms = $(call quote,$(DESTDIR)/usr/src/$(RELEASE))
to_udev = $(call quote,$(DESTDIR)/usr/lib/udev/rules.d/60-pcmalloc.rules)
to_sysusers = $(call quote,$(DESTDIR)/usr/lib/sysusers.d/pcmalloc.conf)

man_path = man$(subst .,,$(suffix $(1)))/$(1)
# Reads a template on standard input and installs the result as $(1).
install_template = sed 's/@VERSION@/$(VERSION)/' | install -Dm644 /dev/stdin $(1)
pkgconfig_paths = printf '%s\n' $(call quote,prefix=$(PREFIX)) $(call quote,libdir=$(LIBDIR)) \
	$(call quote,includedir=$(INCLUDEDIR))
check_prefix = $(if $(filter /%,$(firstword $(PREFIX))),,$(error PREFIX must be an absolute path))

define newline


endef
# $(call for_each,LIST,COMMAND): a recipe line for each $(item).
for_each = $(foreach item,$(1),$(call $(2))$(newline))

install_header = install -Dm644 include/$(item) $(to_include)/$(item)
install_document = install -Dm644 $(item) $(to_doc)/$(item)
install_pkgconfig = { $(pkgconfig_paths); cat packaging/$(item).in; } | \
	$(call install_template,$(to_lib)/pkgconfig/$(item))
install_cmake = sed "s|@INCLUDE_FROM_LIB@|$$(realpath -m --relative-to=$(to_lib) $(to_include))|" \
	packaging/$(item).in | $(call install_template,$(to_cmake)/$(item))
install_man_page = awk -f packaging/man/options.awk docs/options.md packaging/man/$(item) | \
	$(call install_template,$(to_man)/$(call man_path,$(item)))
install_module_source = install -Dm644 $(item) $(to_dkms)/$(item)

.PHONY: install uninstall install-dkms uninstall-dkms dist deb portable

install: all
	$(check_prefix)
	install -d $(to_bin) $(to_private)
	install -m644 $(addprefix $(O)/,$(SHARED_LIBRARIES) $(STATIC_LIBRARIES)) $(to_lib)
	ln -sf libpcmalloc.so.1 $(to_lib)/libpcmalloc.so
	install -m755 $(addprefix $(O)/,$(COMMANDS) $(COMMAND_HELPERS)) $(to_private)
	ln -sf $(addprefix ../,$(SHARED_LIBRARIES)) $(to_private)
	rm -f $(addprefix $(to_bin)/,$(COMMANDS))
	ln -sr $(addprefix $(to_private)/,$(COMMANDS)) $(to_bin)
	$(call for_each,$(HEADERS),install_header)
	$(call for_each,$(PKGCONFIG_FILES),install_pkgconfig)
	$(call for_each,$(CMAKE_FILES),install_cmake)
	$(call for_each,$(MAN_PAGES),install_man_page)
	$(call for_each,$(DOCUMENTS),install_document)
	install -Dm644 -t $(to_data) $(addprefix packaging/monitoring/,$(MONITORING_FILES))
	install -Dm644 -t $(to_units) $(addprefix packaging/monitoring/,$(UNITS))
	install -Dm644 packaging/completion/pcmalloc.bash $(to_bash)
	install -Dm644 packaging/completion/pcmalloc.zsh $(to_zsh)
	$(LDCONFIG)

uninstall:
	$(check_prefix)
	rm -f $(addprefix $(to_bin)/,$(COMMANDS)) $(addprefix $(to_include)/,$(HEADERS))
	rm -f $(addprefix $(to_lib)/,$(SHARED_LIBRARIES) $(STATIC_LIBRARIES) libpcmalloc.so)
	rm -f $(addprefix $(to_private)/,$(COMMANDS) $(COMMAND_HELPERS) $(SHARED_LIBRARIES))
	rm -f $(addprefix $(to_lib)/pkgconfig/,$(PKGCONFIG_FILES)) $(addprefix $(to_cmake)/,$(CMAKE_FILES))
	rm -f $(foreach page,$(MAN_PAGES),$(to_man)/$(call man_path,$(page)))
	rm -f $(addprefix $(to_doc)/,$(DOCUMENTS))
	rm -f $(addprefix $(to_data)/,$(MONITORING_FILES)) $(addprefix $(to_units)/,$(UNITS))
	rm -f $(to_bash) $(to_zsh)
	for own in $(to_private) $(to_data) $(to_doc) $(to_cmake); do \
		test ! -d "$$own" || find "$$own" -type d -empty -delete; \
	done
	$(LDCONFIG)

install-dkms:
	$(call for_each,$(MODULE_SOURCES),install_module_source)
	<module/dkms.conf $(call install_template,$(to_dkms)/dkms.conf)
	install -Dm644 module/60-pcmalloc.rules $(to_udev)
	install -Dm644 packaging/sysusers.conf $(to_sysusers)

uninstall-dkms:
	rm -rf $(to_dkms) $(to_udev) $(to_sysusers)

dist:
	@mkdir -p $(O)
	tar -czf $(O)/$(RELEASE).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
		--mode=go=rX --transform='s,^,$(RELEASE)/,S' $(DIST_FILES)

portable:
	+scripts/portable $(O)/portable

# The inner make must not inherit this one's variables, such as O.
deb: dist
	rm -rf $(O)/deb
	mkdir $(O)/deb
	tar -xf $(O)/$(RELEASE).tar.gz -C $(O)/deb
	cp -r packaging/debian $(O)/deb/$(RELEASE)
	sed -i "s/@VERSION@/$(VERSION)/; s/@DATE@/$$(date -R)/" $(O)/deb/$(RELEASE)/debian/changelog
	cat LICENSE >>$(O)/deb/$(RELEASE)/debian/copyright
	cd $(O)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL -u O -u DEBUG dpkg-buildpackage -b -uc
	rm -rf $(O)/deb/$(RELEASE)
