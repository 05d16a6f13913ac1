# Installs one archive under each of GASNet's library names, with a .mak and a .pc file for each.
EXTRA_DIST += shim/install/gasnet.variables shim/install/gasnet.pc.tail \
	shim/install/upcxx-configure

# `make install GASNET_SEGMENT=LARGE`, or EVERYTHING, builds that mode into the files' flags.
shim_segment = $(GASNET_SEGMENT:%=-DGASNET_SEGMENT_%)

shim_conduits = smp ofi
shim_modes = seq parsync par
shim_pkgconfigdir = $(libdir)/pkgconfig

# Needs the shell variables name, includes, defines, libs and family.
shim_fill = $(SED) -e "s|%name%|$$name|; s|%includes%|$$includes|; s|%defines%|$$defines|" \
	-e "s|%libs%|$$libs|; s|%prefix%|$(prefix)|; s|%libdir%|$(libdir)|" \
	-e "s|%cc%|$(GASNET_CC)|; s|%cxx%|$(GASNET_CXX)|" \
	-e "s|%ldflags%|$(filter -fsanitize=% --coverage,$(CFLAGS) $(LDFLAGS))|" \
	-e "s|^GASNET_|$${family}_|; s|{GASNET_|{$${family}_|g; s| *$$||"

# Needs those, and mak.
shim_install_variant = \
	ln -sf libgasnet-weft.a "$(DESTDIR)$(libdir)/lib$$name.a" && \
	$(shim_fill) $(srcdir)/shim/install/gasnet.variables | $(SED) 's|=| = |' \
		> "$(DESTDIR)$(includedir)/$$mak" && \
	$(shim_fill) $(srcdir)/shim/install/gasnet.variables $(srcdir)/shim/install/gasnet.pc.tail \
		> "$(DESTDIR)$(shim_pkgconfigdir)/$$name.pc"

install-data-local: shim-install-variants shim-install-upcxx
shim-install-variants:
	$(MKDIR_P) "$(DESTDIR)$(shim_pkgconfigdir)" \
		$(shim_conduits:%="$(DESTDIR)$(includedir)/%-conduit")
	@for conduit in $(shim_conduits); do for mode in $(shim_modes); do \
		name=gasnet-$$conduit-$$mode family=GASNET mak=$$conduit-conduit/$$conduit-$$mode.mak \
		includes="-I$(includedir) -I$(includedir)/$$conduit-conduit" \
		defines="-DGASNET_$$(echo $$mode | tr a-z A-Z) $(shim_segment)" \
		libs="$(shim_dependencies)"; \
		$(shim_install_variant) || exit; \
	done; done
	@for mode in seq par; do \
		name=gasnet_tools-$$mode family=GASNETTOOLS mak=gasnet_tools-$$mode.mak \
		includes="-I$(includedir)" libs= defines=-DGASNETT_THREAD_SINGLE; \
		test $$mode = seq || defines=-DGASNETT_THREAD_SAFE; \
		$(shim_install_variant) || exit; \
	done

# UPC++ takes only a GASNet source tree, which it knows by these files and the versions in them.
shim_upcxx = $(DESTDIR)$(pkgdatadir)/upcxx
shim-install-upcxx:
	$(MKDIR_P) "$(shim_upcxx)/docs"
	$(INSTALL_DATA) $(srcdir)/include/gasnet_config.h "$(shim_upcxx)/gasnet_config.h.in"
	$(GREP) GEX_SPEC_VERSION $(srcdir)/include/gasnet_config.h \
		> "$(shim_upcxx)/docs/GASNet-EX.txt"
	echo '#include "$(includedir)/gasnetex.h"' > "$(shim_upcxx)/gasnetex.h"
	$(SED) -e "s|%includedir%|$(includedir)|; s|%bindir%|$(bindir)|" \
		-e "s|%cc%|$(GASNET_CC)|; s|%cxx%|$(GASNET_CXX)|" \
		$(srcdir)/shim/install/upcxx-configure > "$(shim_upcxx)/configure"
	chmod 755 "$(shim_upcxx)/configure"

shim_variants = gasnet_tools-seq gasnet_tools-par \
	$(foreach conduit,$(shim_conduits),$(shim_modes:%=gasnet-$(conduit)-%))

uninstall-local: shim-uninstall-variants
shim-uninstall-variants:
	rm -rf "$(shim_upcxx)"
	rm -f $(shim_variants:%="$(DESTDIR)$(libdir)/lib%.a") \
		$(shim_variants:%="$(DESTDIR)$(shim_pkgconfigdir)/%.pc") \
		"$(DESTDIR)$(includedir)"/gasnet_tools-*.mak \
		$(shim_conduits:%="$(DESTDIR)$(includedir)/%-conduit"/*.mak)

.PHONY: shim-install-variants shim-install-upcxx shim-uninstall-variants
