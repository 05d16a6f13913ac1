/* The smp conduit: a job on one host, in which every rank maps every attached segment. */
#ifndef GASNET_CORE_H
#define GASNET_CORE_H

#define GASNET_CONDUIT_SMP 1
#define GASNET_SMP_CONDUIT 1
#define GASNET_CONDUIT_NAME SMP
#define GASNET_CONDUIT_NAME_STR "SMP"
#define GEXI_CONDUIT_MAPS_ALL 1

/* A handler reads a large Medium in the very buffer that the prepare gave out. */
#define GASNET_NATIVE_NP_ALLOC_REQ_MEDIUM 1
#define GASNET_NATIVE_NP_ALLOC_REP_MEDIUM 1

#endif
