/* Whether a component may run in this process, and whether the user has asked for it. */
#ifndef SHIM_OMPI_SELECTION_H
#define SHIM_OMPI_SELECTION_H

#include <ompi_config.h>

#include <stdbool.h>

/* The start of a component's description, which every release lays out alike. */
#define WEFT_COMPONENT_NAME                                                                        \
	.mca_component_name = "weft", .mca_component_major_version = OMPI_MAJOR_VERSION,           \
	.mca_component_minor_version = OMPI_MINOR_VERSION,                                         \
	.mca_component_release_version = OMPI_RELEASE_VERSION

/* Says why, if it is not. */
bool weft_is_own_release(const char *framework);
/* Whether the setting that lists the framework's components includes weft. */
bool weft_is_asked_for(const char *framework);

#endif
