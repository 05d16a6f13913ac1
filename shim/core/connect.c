/* Opens the provider, for jobs and segments that shared memory does not serve. */
#include "core/connect.h"

#include "core/internal.h"

void gexi_connect(char name[GEXI_NAME_LIMIT])
{
	static char own_name[GEXI_NAME_LIMIT];

	gexi_lock();
	if (!gexi_fabric.endpoint) {
		gexi_fabric_open(own_name, gexi_client.variant->maps_all);
		gexi_inbox_start_receiving();
	}
	memcpy(name, own_name, sizeof(own_name));
	gexi_unlock();
}
