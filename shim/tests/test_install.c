/* Installs the shim, and builds against it in each of the ways that clients do. */
#include "job.h"

#include <criterion/criterion.h>

#define PREFIX "\"$PWD/shim/tests/prefix\""
#define MANUAL "\"$WEFT_SRCDIR/docs/gasnet.md\""
#define SOURCE "\"$WEFT_SRCDIR/shim/tests/installed.cc\""

Test(install, serves_pkg_config_make_and_upcxx)
{
	job_expect(0, "",
		   "p=" PREFIX "; rm -rf \"$p\"; MAKEFLAGS= make -s DESTDIR= prefix=\"$p\" "
		   "bindir=\"$PWD/util\" libdir=\"$p/lib\" includedir=\"$p/include\" "
		   "datadir=\"$p/share\" install-libLIBRARIES install-includeHEADERS "
		   "install-smp_conduitHEADERS install-ofi_conduitHEADERS shim-install-variants "
		   "shim-install-upcxx");

	job_expect(
		0,
		"total 42 on "
		"IMPLEMENTATION=weft,RELEASE=2025.8.0,SPEC=0.19,CONDUIT=OFI,THREADMODEL=PARSYNC",
		"cd " PREFIX "; export PKG_CONFIG_PATH=lib/pkgconfig; name=gasnet-ofi-parsync;"
		"$(pkg-config --variable=GASNET_CXX $name) -std=c++11 -Wall -Wextra -Werror " SOURCE
		" $(pkg-config --cflags --libs $name) -o client && gasnetrun_ofi -n 2 ./client");

	job_expect(0, "rank 0 heard from 3",
		   "cd " PREFIX "; export PKG_CONFIG_PATH=lib/pkgconfig; name=gasnet-smp-seq;"
		   "sed '1,/^```c$/d; /^```$/,$d' " MANUAL " >ring.c &&"
		   "$(pkg-config --variable=GASNET_CC $name) -Wall -Werror ring.c "
		   "$(pkg-config --cflags --libs $name) -o ring && gasnetrun_smp -n 4 ./ring");

	/* upcxx-run finds the conduit by this string. */
	job_expect(0, "$GASNetConduitName: SMP $\ntotal 42",
		   "cd " PREFIX
		   "; mkdir build; cd build; ../share/weft/upcxx/configure --enable-debug "
		   "--unknown >/dev/null && printf 'include smp-conduit/smp-seq.mak\\nclient:;"
		   "@$(GASNET_CXX) $(GASNET_CXXCPPFLAGS) $(GASNET_CXXFLAGS) %%s $(GASNET_LDFLAGS) "
		   "$(GASNET_LIBS) -o $@\\n' " SOURCE " | MAKEFLAGS= make -s -f - &&"
		   "grep -ao '[$]GASNetConduitName: SMP [$]' client && bin/gasnetrun_smp -n 2 "
		   "./client");
	job_expect(0, "networks smp.",
		   "cd " PREFIX "/build; echo 'networks @CONDUITS@@EXESUFFIX@.' >in;"
		   "CONFIG_FILES=out:in ./config.status && cat out");
	job_expect(0, "", "rm -r " PREFIX);
}

Test(manual, lists_every_variable_that_is_read)
{
	job_expect(
		0, "checked GASNET_PSHM_NODES",
		"cd \"$WEFT_SRCDIR\"; for name in $(grep -rhoE --include='*.[ch]' "
		"--exclude-dir=tests '\"(GASNET|FI|WEFT|PMIX?|SLURMD?|OMPI)_[A-Z_]*[A-Z]\"' shim "
		"util/gasnetrun.c | tr -d '\"' | sort -u); do echo checked $name;"
		"grep -qw $name docs/gasnet.md || exit; done");
}
