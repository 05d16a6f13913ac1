/*
 * Programs that know libfabric's tcp expect a domain to be named after its interface, and an IP and
 * a port to be the whole of an address. Each answer therefore binds its endpoints to an interface.
 */
#include "api/stand_in.h"

#include "api/resolve.h"
#include "base/interface.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/settings.h"

#include <stdlib.h>

/* Of two providers with one name, libfabric keeps the one with the higher version. */
#define WINNING_VERSION FI_VERSION(INT16_MAX, 0)

static bool standing_in;

bool weft_stand_in_if_asked(void)
{
	static const char *const names[] = { "weft", "tcp" };
	unsigned chosen;

	if (!weft_parse_names(weft_settings.name, names, weft_array_size(names), &chosen) ||
	    (chosen & (chosen - 1))) {
		weft_warn("FI_WEFT_PROVIDER_NAME=%s is neither weft nor tcp", weft_settings.name);
		return false;
	}
	standing_in = chosen > 1;
	weft_provider.name = names[standing_in];
	if (standing_in)
		weft_provider.version = WINNING_VERSION;
	return true;
}

bool weft_stands_in(void)
{
	return standing_in;
}

static int append(struct fi_info ***end, const struct fi_info *model, struct weft_address source,
		  const struct weft_interface *interface)
{
	struct fi_info *info = fi_dupinfo(model);

	if (!info)
		return -FI_ENOMEM;
	**end = info;
	*end = &info->next;
	source.ip = interface->ip;
	weft_address_export(info->addr_format, &source, info->src_addr);
	free(info->domain_attr->name);
	info->domain_attr->name = strdup(interface->name);
	return info->domain_attr->name ? 0 : -FI_ENOMEM;
}

static bool fits(const struct weft_interface *interface, const struct weft_address *source,
		 const char *domain_name)
{
	return (!domain_name || !strcmp(domain_name, interface->name)) &&
	       (IN6_IS_ADDR_UNSPECIFIED(&source->ip) ||
		IN6_ARE_ADDR_EQUAL(&source->ip, &interface->ip));
}

int weft_stand_in_answer(struct fi_info **info, const char *domain_name)
{
	struct fi_info *model = *info, **end = info;
	struct weft_interfaces interfaces;
	struct weft_address source;
	int error = weft_address_import(model->addr_format, model->src_addr, &source);

	if (!error)
		error = weft_interfaces_survey(&interfaces,
					       weft_address_family(model->addr_format));
	if (error)
		return error == -FI_EADDRNOTAVAIL ? -FI_ENODATA : error;
	/* A service on every interface, or at an address that the survey leaves out, stays so. */
	if (!domain_name && !weft_interfaces_find(&interfaces, &source.ip) &&
	    (source.port || !IN6_IS_ADDR_UNSPECIFIED(&source.ip)))
		return 0;
	*info = NULL;
	for (size_t i = 0; i < interfaces.count && !error; i++)
		if (fits(&interfaces.list[i], &source, domain_name))
			error = append(&end, model, source, &interfaces.list[i]);
	fi_freeinfo(model);
	if (error || *info)
		return error;
	weft_info("cannot meet domain_attr->name: \"%s\" is no interface with such an address",
		  domain_name);
	return -FI_ENODATA;
}
