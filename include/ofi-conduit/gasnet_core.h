/* The ofi conduit: a job on any number of hosts. */
#ifndef GASNET_CORE_H
#define GASNET_CORE_H

#define GASNET_CONDUIT_OFI 1
#define GASNET_OFI_CONDUIT 1
#define GASNET_CONDUIT_NAME OFI
#define GASNET_CONDUIT_NAME_STR "OFI"
#define GEXI_CONDUIT_MAPS_ALL 0

#endif
