/* Whether libfabric finds the provider, and the settings that the provider declares. */
#include "endpoint.h"
#include "info.h"
#include "warnings.h"

#include <dlfcn.h>
#include <limits.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "FI_WEFT_"
#define LIBRARY "libweft-fi.so"

static bool is_declared(const struct fi_param *settings, int count, const char *name, size_t length)
{
	for (int i = 0; i < count; i++)
		if (!strncmp(settings[i].name, name, length))
			return true;
	return false;
}

/* A provider that was loaded has declared its settings, even if it then declines. */
static bool is_loaded(void)
{
	struct fi_param *settings;
	bool loaded;
	int count;

	if (fi_getparams(&settings, &count))
		return false;
	loaded = is_declared(settings, count, PREFIX, strlen(PREFIX));
	fi_freeparams(settings);
	return loaded;
}

/* libfabric passes over a provider that it cannot load, without a word. */
static bool explain_loading(const char *folders)
{
	for (const char *next = folders ? folders : WEFT_PROVIDER_DIR; *next;) {
		size_t length = strcspn(next, ":");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s/" LIBRARY, (int)length, next);
		if (!access(path, F_OK) && !dlopen(path, RTLD_NOW)) {
			info_problem("The provider cannot be loaded: %s. Build weft on this "
				     "system, against this libfabric or an older one.",
				     dlerror());
			return true;
		}
		next += length + (next[length] == ':');
	}
	return false;
}

static void explain_absence(void)
{
	const char *filter = getenv("FI_PROVIDER");

	if (filter && (filter[0] == '^') == !!strcasestr(filter, "weft"))
		info_problem("FI_PROVIDER=%s hides weft. Set FI_PROVIDER=weft.", filter);
	else if (is_loaded())
		info_problem("The provider declines: %s.",
			     warnings_caught() ? warnings_caught()
					       : "'FI_LOG_LEVEL=info weft-info' says why");
	else if (!explain_loading(getenv("FI_PROVIDER_PATH")))
		info_problem("libfabric does not find " LIBRARY ". Set FI_PROVIDER_PATH to its "
			     "folder, which after 'make install' is " WEFT_PROVIDER_DIR " .");
}

static void report_variable(const char *name)
{
	info_fact(name, "%s", getenv(name) ? getenv(name) : "not set");
}

static void report_listener(const char *address)
{
	const char *place = strstr(address, "://") + strlen("://");

	if (!allows_transport("tcp")) {
		info_fact("TCP", "ruled out by FI_WEFT_TRANSPORTS");
		return;
	}
	info_fact("TCP", "peers call %.*s first", (int)strcspn(place, "?"), place);
	if (!getenv("FI_WEFT_TCP_INTERFACE") &&
	    (!strncmp(place, "127.", strlen("127.")) || !strncmp(place, "[::1]", strlen("[::1]"))))
		info_fact("other hosts", "out of reach, as only loopback is up");
}

/* Only an enabled endpoint knows which device the provider has chosen. */
static bool report_endpoint(struct fi_info *info)
{
	struct endpoint endpoint;
	char text[128];
	size_t text_size = sizeof(text);
	int status = endpoint_open(info, &endpoint);

	if (status) {
		info_problem("weft does not start: %s.",
			     warnings_caught() ? warnings_caught() : fi_strerror(-status));
	} else {
		report_chosen_device(fi_av_straddr(endpoint.av, endpoint.name, text, &text_size));
		report_listener(text);
	}
	endpoint_close(&endpoint);
	return !status;
}

bool report_provider(void)
{
	Dl_info library = { .dli_fname = "?" };
	struct fi_info *info;
	bool works;

	warnings_catch();
	info = endpoint_find();
	info_section("Provider");
	dladdr(dlsym(RTLD_NEXT, "fi_version"), &library);
	info_fact("libfabric", "%u.%u, %s", FI_MAJOR(fi_version()), FI_MINOR(fi_version()),
		  library.dli_fname);
	report_variable("FI_PROVIDER_PATH");
	report_variable("FI_PROVIDER");
	if (!info) {
		info_fact("weft", "not available");
		explain_absence();
		return false;
	}
	info_fact("weft", "version %u.%u", FI_MAJOR(info->fabric_attr->prov_version),
		  FI_MINOR(info->fabric_attr->prov_version));
	works = report_endpoint(info);
	fi_freeinfo(info);
	return works;
}

static void report_setting(const struct fi_param *setting)
{
	const char *usual = strstr(setting->help_string, "(default: ");

	if (setting->value) {
		info_fact(setting->name, "%s", setting->value);
	} else if (usual) {
		usual += strlen("(default: ");
		info_fact(setting->name, "%.*s (default)", (int)strcspn(usual, ")"), usual);
	} else {
		info_fact(setting->name, "not set");
	}
}

void report_settings(void)
{
	struct fi_param *settings;
	int count;

	if (!is_loaded() || fi_getparams(&settings, &count))
		return;
	info_section("Settings (see fi_weft(7))");
	for (int i = 0; i < count; i++)
		if (!strncmp(settings[i].name, PREFIX, strlen(PREFIX)))
			report_setting(&settings[i]);
	for (char **entry = environ; *entry; entry++) {
		int length = (int)strcspn(*entry, "=");
		char *name = strndup(*entry, length);

		if (name && !strncmp(name, PREFIX, strlen(PREFIX)) &&
		    !is_declared(settings, count, name, length + 1))
			info_advice(
				"%s is no setting of weft's, and is ignored. Check its spelling.",
				name);
		free(name);
	}
	fi_freeparams(settings);
}
