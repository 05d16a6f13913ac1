/* Non-contiguous puts and gets: vector, indexed and strided, with their GASNet-1 forms. */
#ifndef GASNET_VIS_H
#define GASNET_VIS_H

#include <gasnetex.h>

GASNETT_BEGIN_EXTERNC

/* Who takes part in a transfer, and how it completes. */
struct gexi_vis_call {
	const char *name;
	gex_TM_t tm;
	gex_Rank_t rank;
	gex_EC_t direction; /* GEX_EC_PUT or GEX_EC_GET */
	gex_Flags_t flags;
	enum gexi_sync sync;
};

gex_Event_t gexi_vis_Vector(const struct gexi_vis_call *call, size_t target_count,
			    const gex_Memvec_t *targets, size_t source_count,
			    const gex_Memvec_t *sources);
gex_Event_t gexi_vis_Indexed(const struct gexi_vis_call *call, size_t target_count,
			     void *const *targets, size_t target_size, size_t source_count,
			     void *const *sources, size_t source_size);
gex_Event_t gexi_vis_Strided(const struct gexi_vis_call *call, void *target,
			     const ptrdiff_t *target_strides, const void *source,
			     const ptrdiff_t *source_strides, size_t element_size,
			     const size_t *counts, size_t levels);

#define GEXI_VIS_CALL(name, tm, rank, direction, flags, sync, shape, ...)                          \
	const struct gexi_vis_call call = { name, tm, rank, direction, flags, sync };              \
	gex_Event_t event = gexi_vis_##shape(&call, __VA_ARGS__)

/* Each shape's parameters, for the target and for the source, and the arguments that they give. */
#define GEXI_VIS_Vector_TARGET size_t target_count, const gex_Memvec_t targets[]
#define GEXI_VIS_Vector_SOURCE size_t source_count, const gex_Memvec_t sources[]
#define GEXI_VIS_Vector_ARGUMENTS target_count, targets, source_count, sources
#define GEXI_VIS_Indexed_TARGET size_t target_count, void *const targets[], size_t target_size
#define GEXI_VIS_Indexed_SOURCE size_t source_count, void *const sources[], size_t source_size
#define GEXI_VIS_Indexed_ARGUMENTS                                                                 \
	target_count, targets, target_size, source_count, sources, source_size
#define GEXI_VIS_Strided_TARGET void *target, const ptrdiff_t target_strides[]
#define GEXI_VIS_Strided_SOURCE                                                                    \
	const void *source, const ptrdiff_t source_strides[], size_t element_size,                 \
		const size_t counts[], size_t levels
#define GEXI_VIS_Strided_ARGUMENTS                                                                 \
	target, target_strides, source, source_strides, element_size, counts, levels

/* Defines gex_VIS_<shape>Put<form> and gex_VIS_<shape>Get<form>. */
#define GEXI_VIS_FORM(shape, form, sync, type, result)                                             \
	GEXI_INLINE type gex_VIS_##shape##Put##form(gex_TM_t tm, gex_Rank_t rank,                  \
						    GEXI_VIS_##shape##_TARGET,                     \
						    GEXI_VIS_##shape##_SOURCE, gex_Flags_t flags)  \
	{                                                                                          \
		GEXI_VIS_CALL(__func__, tm, rank, GEX_EC_PUT, flags, sync, shape,                  \
			      GEXI_VIS_##shape##_ARGUMENTS);                                       \
		return result;                                                                     \
	}                                                                                          \
	GEXI_INLINE type gex_VIS_##shape##Get##form(gex_TM_t tm, GEXI_VIS_##shape##_TARGET,        \
						    gex_Rank_t rank, GEXI_VIS_##shape##_SOURCE,    \
						    gex_Flags_t flags)                             \
	{                                                                                          \
		GEXI_VIS_CALL(__func__, tm, rank, GEX_EC_GET, flags, sync, shape,                  \
			      GEXI_VIS_##shape##_ARGUMENTS);                                       \
		return result;                                                                     \
	}
#define GEXI_VIS_FORMS(shape)                                                                      \
	GEXI_VIS_FORM(shape, Blocking, GEXI_BLOCKING, int, event != GEX_EVENT_INVALID)             \
	GEXI_VIS_FORM(shape, NBI, GEXI_IMPLICIT, int, event != GEX_EVENT_INVALID)                  \
	GEXI_VIS_FORM(shape, NB, GEXI_EXPLICIT, gex_Event_t, event)

GEXI_VIS_FORMS(Vector)
GEXI_VIS_FORMS(Indexed)
GEXI_VIS_FORMS(Strided)

#define GEX_VIS_MAX_PEERCOMPLETION ((size_t)127)

void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void *payload, size_t size,
				      gex_Flags_t flags);

/* Descriptions for error messages. Each _bufsz call gives the size that its text can reach. */

size_t gasnett_format_memveclist_bufsz(size_t count);
void gasnett_format_memveclist(char *text, size_t count, const gex_Memvec_t *list);
size_t gasnett_format_addrlist_bufsz(size_t count);
void gasnett_format_addrlist(char *text, size_t count, void *const *list, size_t size);
size_t gasnett_format_putsgets_bufsz(size_t levels);
void gasnett_format_putsgets(char *text, void *unused, gex_TM_t tm, gex_Rank_t rank,
			     GEXI_VIS_Strided_TARGET, GEXI_VIS_Strided_SOURCE);

/* GASNet-1, whose strided calls take the element size as counts[0]. */

extern gex_TM_t gexi_legacy_team;

#define GEXI_VIS_v_TARGET size_t target_count, const gasnet_memvec_t targets[]
#define GEXI_VIS_v_SOURCE size_t source_count, const gasnet_memvec_t sources[]
#define GEXI_VIS_v_ARGUMENTS                                                                       \
	target_count, (const gex_Memvec_t *)(const void *)targets, source_count,                   \
		(const gex_Memvec_t *)(const void *)sources
#define GEXI_VIS_i_TARGET GEXI_VIS_Indexed_TARGET
#define GEXI_VIS_i_SOURCE GEXI_VIS_Indexed_SOURCE
#define GEXI_VIS_i_ARGUMENTS GEXI_VIS_Indexed_ARGUMENTS
#define GEXI_VIS_s_TARGET void *target, const size_t target_strides[]
#define GEXI_VIS_s_SOURCE                                                                          \
	const void *source, const size_t source_strides[], const size_t counts[], size_t levels
#define GEXI_VIS_s_ARGUMENTS                                                                       \
	target, (const ptrdiff_t *)target_strides, source, (const ptrdiff_t *)source_strides,      \
		counts[0], counts + 1, levels

/* Defines gasnet_put<letter><form> and gasnet_get<letter><form>. */
#define GEXI_VIS_LEGACY_FORM(letter, shape, form, sync, type)                                      \
	GEXI_INLINE type gasnet_put##letter##form(gex_Rank_t rank, GEXI_VIS_##letter##_TARGET,     \
						  GEXI_VIS_##letter##_SOURCE)                      \
	{                                                                                          \
		GEXI_VIS_CALL(__func__, gexi_legacy_team, rank, GEX_EC_PUT, 0, sync, shape,        \
			      GEXI_VIS_##letter##_ARGUMENTS);                                      \
		GEXI_VIS_GIVE_##type;                                                              \
	}                                                                                          \
	GEXI_INLINE type gasnet_get##letter##form(GEXI_VIS_##letter##_TARGET, gex_Rank_t rank,     \
						  GEXI_VIS_##letter##_SOURCE)                      \
	{                                                                                          \
		GEXI_VIS_CALL(__func__, gexi_legacy_team, rank, GEX_EC_GET, 0, sync, shape,        \
			      GEXI_VIS_##letter##_ARGUMENTS);                                      \
		GEXI_VIS_GIVE_##type;                                                              \
	}
#define GEXI_VIS_GIVE_void (void)event
#define GEXI_VIS_GIVE_gex_Event_t return event
#define GEXI_VIS_LEGACY_FORMS(letter, shape)                                                       \
	GEXI_VIS_LEGACY_FORM(letter, shape, _bulk, GEXI_BLOCKING, void)                            \
	GEXI_VIS_LEGACY_FORM(letter, shape, _nbi_bulk, GEXI_IMPLICIT, void)                        \
	GEXI_VIS_LEGACY_FORM(letter, shape, _nb_bulk, GEXI_EXPLICIT, gex_Event_t)

GEXI_VIS_LEGACY_FORMS(v, Vector)
GEXI_VIS_LEGACY_FORMS(i, Indexed)
GEXI_VIS_LEGACY_FORMS(s, Strided)

GASNETT_END_EXTERNC

#endif
