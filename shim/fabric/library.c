/*
 * Loads libfabric and chooses a provider. Some builds take a third of a second to start, most of it
 * in the libraries of other providers, so programs are not linked with it.
 */
#include "fabric/library.h"

#include "base/base.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY "libfabric.so.1"

struct gexi_libfabric gexi_libfabric;

static const char *named_providers(void)
{
	return getenv("FI_PROVIDER") ?: "";
}

/* Returns whether it has set the variable. */
static bool point_to_provider(void)
{
	const char *named = named_providers();

	return (!*named || strcasestr(named, "weft")) && !getenv("FI_PROVIDER_PATH") &&
	       !setenv("FI_PROVIDER_PATH", WEFT_PROVIDER_DIRECTORY, 0);
}

/* libfabric reads its search path once, and MPI may make it do so before GASNet starts. */
__attribute__((constructor)) static void precede_mpi(void)
{
	if (dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_DEFAULT, "fi_getinfo"))
		point_to_provider();
	dlerror();
}

static void *symbol(void *library, const char *name)
{
	void *address = library ? dlsym(library, name) : NULL;

	if (!address)
		gexi_fatal("dlopen", "this job needs libfabric: %s", dlerror());
	return address;
}

/* Libraries that it brings along take over signals as they load. */
static void load(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT };
	struct sigaction actions[sizeof(signals) / sizeof(*signals)];
	void *library;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], NULL, &actions[i]);
	library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], &actions[i], NULL);
	gexi_libfabric.getinfo = symbol(library, "fi_getinfo");
	gexi_libfabric.dupinfo = symbol(library, "fi_dupinfo");
	gexi_libfabric.freeinfo = symbol(library, "fi_freeinfo");
	gexi_libfabric.fabric = symbol(library, "fi_fabric");
	gexi_libfabric.strerror = symbol(library, "fi_strerror");
}

static struct fi_info *find(const char *provider, uint64_t extra_capabilities)
{
	struct fi_info *hints = gexi_libfabric.dupinfo(NULL), *found = NULL;

	if (!hints)
		gexi_fatal("fi_allocinfo", "out of memory");
	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | extra_capabilities;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->fabric_attr->prov_name = provider ? strdup(provider) : NULL;
	if (gexi_libfabric.getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &found))
		found = NULL;
	gexi_libfabric.freeinfo(hints);
	return found;
}

static bool job_spans_hosts(void)
{
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (gexi_job.places[rank].host)
			return true;
	return false;
}

/* weft would drive these networks only by TCP. Their providers answer only if there is a device. */
static struct fi_info *find_native(void)
{
	if (!job_spans_hosts() ||
	    (strcasestr(named_providers(), "weft") && *named_providers() != '^'))
		return NULL;
	return find("efa", 0) ?: find("cxi", 0);
}

static struct fi_info *find_preferred(void)
{
	bool has_pointed = point_to_provider();
	struct fi_info *info;

	load();
	info = find_native() ?: find("weft", FI_MULTI_RECV | FI_ATOMIC);
	/* The client's children do not inherit the path. A failure's message names it. */
	if (has_pointed && info)
		unsetenv("FI_PROVIDER_PATH");
	return info;
}

/* FI_PROVIDER is meant for a network, which the smp conduit has none of. MPI may yet need it. */
static struct fi_info *find_weft_regardless(void)
{
	const char *named = named_providers();
	char *original, *widened;
	struct fi_info *info;

	if (!*named || *named == '^' || strcasestr(named, "weft"))
		return find_preferred();
	original = strdup(named);
	if (!original || asprintf(&widened, "%s,weft", named) < 0)
		gexi_fatal("asprintf", "out of memory");
	gasnett_setenv("FI_PROVIDER", widened);
	info = find_preferred();
	gasnett_setenv("FI_PROVIDER", original);
	free(widened);
	free(original);
	return info;
}

static struct fi_info *find_any(void)
{
	struct fi_info *info = find(NULL, 0);

	if (!info)
		gexi_fatal(
			"fi_getinfo",
			"no provider offers messages and RMA (FI_PROVIDER=%s, FI_PROVIDER_PATH=%s)",
			named_providers(), getenv("FI_PROVIDER_PATH") ?: "");
	if (!*named_providers() && !gasneti_mynode)
		gexi_refuse(0, "fi_getinfo", "weft is not in FI_PROVIDER_PATH=%s; using %s",
			    getenv("FI_PROVIDER_PATH") ?: "", info->fabric_attr->prov_name);
	return info;
}

/* Some providers release a multi-receive buffer too early, so only weft is given any. */
struct fi_info *gexi_choose_provider(bool is_smp)
{
	struct fi_info *info = (is_smp ? find_weft_regardless() : find_preferred()) ?: find_any();
	struct fi_info *with_atomics;

	if (!strcmp(info->fabric_attr->prov_name, "weft"))
		return info;
	/* Atomics are not worth a slower stack of providers: messages can stand in for them. */
	with_atomics = find(info->fabric_attr->prov_name, FI_ATOMIC);
	if (with_atomics &&
	    !strcmp(with_atomics->fabric_attr->prov_name, info->fabric_attr->prov_name)) {
		gexi_libfabric.freeinfo(info);
		return with_atomics;
	}
	gexi_libfabric.freeinfo(with_atomics);
	return info;
}
