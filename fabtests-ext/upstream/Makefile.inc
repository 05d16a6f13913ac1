# The exclude list and the configurations sit beside those that fabtests installs.
fabtestsconfigdir = $(datadir)/fabtests/test_configs/weft
dist_fabtestsconfig_DATA = fabtests-ext/upstream/weft.exclude fabtests-ext/upstream/all.test \
	fabtests-ext/upstream/stress.json

bin_SCRIPTS += fabtests-ext/weft-fabtests
CLEANFILES += fabtests-ext/weft-fabtests
dist_man_MANS += docs/weft-fabtests.1 docs/fi_weft.7
TESTS += fabtests-ext/upstream/test-runner.sh
EXTRA_DIST += fabtests-ext/upstream/weft-fabtests.in fabtests-ext/upstream/test-runner.sh \
	docs/clients.md

fabtests-ext/weft-fabtests: fabtests-ext/upstream/weft-fabtests.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@configdir[@]|$(fabtestsconfigdir)|' \
		-e 's|@providerdir[@]|$(libdir)/libfabric|' $< >$@ && chmod +x $@
