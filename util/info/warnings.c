/* Catches the provider's warnings, which name causes that its error codes cannot. */
#include "warnings.h"

#include <rdma/fabric.h>
#include <rdma/fi_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char caught[768];

static int is_wanted(const struct fi_provider *provider, enum fi_log_level level,
		     enum fi_log_subsys subsystem, uint64_t flags)
{
	(void)subsystem, (void)flags;
	return level == FI_LOG_WARN && !strcmp(provider->name, "weft");
}

static void keep(const struct fi_provider *provider, enum fi_log_level level,
		 enum fi_log_subsys subsystem, const char *function, int line, const char *message)
{
	size_t used = strlen(caught);

	(void)provider, (void)level, (void)subsystem, (void)function, (void)line;
	snprintf(caught + used, sizeof(caught) - used, "%s%.*s", used ? "; " : "",
		 (int)strcspn(message, "\n"), message);
}

void warnings_catch(void)
{
	static struct fi_ops_log operations = { .enabled = is_wanted, .log = keep };
	static struct fid_logging logging = { .ops = &operations };

	/* Whoever asks for the log gets it as usual. */
	if (!getenv("FI_LOG_LEVEL"))
		fi_import_log(FI_VERSION(1, 17), 0, &logging);
}

const char *warnings_caught(void)
{
	return caught[0] ? caught : NULL;
}
