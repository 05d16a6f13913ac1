/* Open MPI checks neither its release nor its structures' layout when it loads a component. */
#include "selection.h"

#include <ompi/communicator/communicator.h>
#include <opal/mca/base/mca_base_var.h>
#include <opal/util/argv.h>
#include <stdio.h>
#include <string.h>

#define TEXT_OF(number) #number
#define RELEASE_OF(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)
#define RELEASE                                                                                    \
	"Open MPI v" RELEASE_OF(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)

bool weft_is_own_release(const char *framework)
{
	char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
	int length;

	PMPI_Get_library_version(running, &length);
	running[strcspn(running, ",")] = '\0';
	if (strcmp(running, RELEASE OMPI_GREEK_VERSION) != 0) {
		fprintf(stderr, "%s weft: built for %s, so not used in %s\n", framework, RELEASE,
			running);
		return false;
	}
	if (OBJ_CLASS(ompi_request_t)->cls_sizeof != sizeof(ompi_request_t) ||
	    OBJ_CLASS(ompi_communicator_t)->cls_sizeof != sizeof(ompi_communicator_t)) {
		fprintf(stderr, "%s weft: built for another configuration of %s, so not used\n",
			framework, RELEASE);
		return false;
	}
	return true;
}

bool weft_is_asked_for(const char *framework)
{
	int variable = mca_base_var_find("ompi", framework, NULL, NULL);
	const char **value = NULL;
	bool is_named = false;
	char **names;

	if (variable < 0 || mca_base_var_get_value(variable, &value, NULL, NULL) || !value ||
	    !*value || **value == '^')
		return false;
	names = opal_argv_split(*value, ',');
	for (char **name = names; name && *name; name++)
		is_named |= !strcmp(*name, "weft");
	opal_argv_free(names);
	return is_named;
}
