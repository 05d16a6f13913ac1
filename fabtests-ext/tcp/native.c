/* Stands in for Slingshot's provider: weft under the name cxi, which says when it is opened. */
#include <dlfcn.h>
#include <rdma/providers/fi_prov.h>
#include <stdio.h>
#include <stdlib.h>

static struct fi_provider *weft;

static int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	fputs("opened the native provider\n", stderr);
	return weft->fabric(attr, fabric, context);
}

struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	static struct fi_provider native;
	void *library = dlopen(getenv("WEFT_TEST_LIBRARY"), RTLD_NOW);
	__typeof__(fi_prov_ini) *start = library ? dlsym(library, "fi_prov_ini") : NULL;

	if (!start)
		return NULL;
	weft = start();
	native = (struct fi_provider){ .version = FI_VERSION(INT16_MAX, 0),
				       .fi_version = weft->fi_version,
				       .name = "cxi",
				       .getinfo = weft->getinfo,
				       .fabric = open_fabric };
	return &native;
}
