/* Versions and build properties. Clients' build scripts read this file as text: keep it literal. */
#ifndef GASNET_CONFIG_H
#define GASNET_CONFIG_H

/* The GASNet release whose interface this library offers. */
#define GASNET_RELEASE_VERSION_MAJOR 2025
#define GASNET_RELEASE_VERSION_MINOR 8
#define GASNET_RELEASE_VERSION_PATCH 0

#define GEX_SPEC_VERSION_MAJOR 0
#define GEX_SPEC_VERSION_MINOR 19
#define GASNET_SPEC_VERSION_MAJOR 1
#define GASNET_SPEC_VERSION_MINOR 8

#define GASNET_WEFT 1
#define GASNET_NDEBUG 1
#define GASNET_ALIGNED_SEGMENTS 0
#define GASNET_NULL_ARGV_OK 1

/* The client's build chooses the segment mode. Only attached segments are shared on a host. */
#if !defined(GASNET_SEGMENT_FAST) && !defined(GASNET_SEGMENT_LARGE) &&                             \
	!defined(GASNET_SEGMENT_EVERYTHING)
#define GASNET_SEGMENT_FAST 1
#endif
#ifndef GASNET_SEGMENT_EVERYTHING
#define GASNET_PSHM 1
#endif

/* Results of GASNet's configure that clients have come to use. */
#ifndef SIZEOF_INT
#define SIZEOF_INT __SIZEOF_INT__
#endif
#ifndef SIZEOF_LONG
#define SIZEOF_LONG __SIZEOF_LONG__
#endif
#ifndef SIZEOF_SIZE_T
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#endif
#ifndef SIZEOF_VOID_P
#define SIZEOF_VOID_P __SIZEOF_POINTER__
#endif
#define PRIuSZ "zu"
#define PRIxSZ "zx"
#define PRIdPD "td"

#endif
