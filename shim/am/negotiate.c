/* Negotiated payloads: a prepare notes where a message goes, and its commit sends it. */
#include "am/am.h"

#include <stdlib.h>

/* A longer Medium for a neighbour is written straight to a bounce buffer. */
#define SMALL_PAYLOAD 256

struct descriptor {
	struct gexi_source_descriptor source;
	gex_TM_t tm;
	gex_Rank_t rank;
	gex_Token_t token; /* NULL in a request */
	gex_Event_t *lc_opt;
	unsigned int count;
	enum gexi_category category;
	bool in_use, is_bounced, is_allocated, is_promised;
	struct gexi_bounce bounce;
	_Alignas(16) char small[SMALL_PAYLOAD];
};

/* A request's commit may poll, and so run a handler that prepares a reply. */
static _Thread_local struct descriptor request, reply;

struct preparation {
	const char *call;
	enum gexi_category category;
	const void *buffer;
	size_t least, most;
	gex_Event_t *lc_opt;
	gex_Flags_t flags;
	unsigned int count;
};

/* With GEX_FLAG_IMMEDIATE, this secures all that the commit might otherwise have to wait for. */
GEXI_INLINE gex_AM_SrcDesc_t prepare(struct descriptor *descriptor, gex_Rank_t jobrank,
				     struct preparation wanted)
{
	size_t limit =
		wanted.category == GEXI_LONG && wanted.buffer ? GEXI_MAX_LONG : GEXI_MAX_MEDIUM;
	size_t size = MIN(wanted.most, limit);
	void *address = (void *)wanted.buffer;
	bool immediate = wanted.flags & GEX_FLAG_IMMEDIATE;

	if (descriptor->in_use)
		gexi_fatal(wanted.call,
			   "this thread's last prepare was neither committed nor cancelled");
	if (wanted.least > size)
		gexi_fatal(wanted.call, "the least payload, %zu bytes, is over the limit of %zu",
			   wanted.least, size);
	if (immediate && !gexi_may_promise(jobrank))
		return GEX_AM_SRCDESC_NO_OP;
	descriptor->is_bounced = descriptor->is_allocated = false;
	if (wanted.category == GEXI_MEDIUM && size > SMALL_PAYLOAD && (immediate || !address) &&
	    gexi_channels.to[jobrank]) {
		descriptor->is_bounced =
			gexi_bounce_take(&descriptor->bounce, size, descriptor == &reply);
		if (!descriptor->is_bounced && immediate)
			return GEX_AM_SRCDESC_NO_OP;
	}
	if (!address && descriptor->is_bounced) {
		address = gexi_bounce_address(gasneti_mynode, descriptor->bounce);
	} else if (!address && size <= sizeof(descriptor->small)) {
		address = descriptor->small;
	} else if (!address) {
		descriptor->is_allocated = true;
		address = gexi_allocate_uncleared(size);
	}
	descriptor->in_use = true;
	descriptor->is_promised = immediate;
	descriptor->source = (struct gexi_source_descriptor){ address, size };
	descriptor->category = wanted.category;
	descriptor->lc_opt = wanted.lc_opt;
	descriptor->count = wanted.count;
	return &descriptor->source;
}

GEXI_INLINE gex_AM_SrcDesc_t prepare_request(gex_TM_t tm, gex_Rank_t rank,
					     struct preparation wanted)
{
	gex_Rank_t jobrank = gexi_checked_jobrank(wanted.call, tm, rank);

	if (!gexi_has_credits(jobrank) && !gexi_await_credits(jobrank, wanted.flags))
		return GEX_AM_SRCDESC_NO_OP;
	request.tm = tm;
	request.rank = rank;
	return prepare(&request, jobrank, wanted);
}

static gex_AM_SrcDesc_t prepare_reply(gex_Token_t token, struct preparation wanted)
{
	reply.token = token;
	return prepare(&reply, token->header.source, wanted);
}

#define WANTED(category)                                                                           \
	((struct preparation){ __func__, category, buffer, least, most, lc_opt, flags, count })

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					     size_t least, size_t most, gex_Event_t *lc_opt,
					     gex_Flags_t flags, unsigned int count)
{
	return prepare_request(tm, rank, WANTED(GEXI_MEDIUM));
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					   size_t least, size_t most, void *target,
					   gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count)
{
	(void)target;
	return prepare_request(tm, rank, WANTED(GEXI_LONG));
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
					   size_t most, gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count)
{
	return prepare_reply(token, WANTED(GEXI_MEDIUM));
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
					 size_t most, void *target, gex_Event_t *lc_opt,
					 gex_Flags_t flags, unsigned int count)
{
	(void)target;
	return prepare_reply(token, WANTED(GEXI_LONG));
}

static struct descriptor *checked(const char *call, gex_AM_SrcDesc_t source)
{
	struct descriptor *descriptor = source == &request.source ? &request : &reply;

	if (source != &descriptor->source || !descriptor->in_use)
		gexi_fatal(call, "%p is not a descriptor that this thread has prepared",
			   (void *)source);
	return descriptor;
}

static int consume(struct descriptor *descriptor)
{
	if (descriptor->is_allocated)
		free(descriptor->source.address);
	descriptor->in_use = false;
	return GASNET_OK;
}

int gexi_am_cancel(gex_AM_SrcDesc_t source, gex_Flags_t flags)
{
	struct descriptor *descriptor = checked("gex_AM_Cancel", source);

	if (flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, "gex_AM_Cancel", "the flags are %#x, not 0",
				   flags);
	if (descriptor->is_bounced)
		gexi_bounce_release(gasneti_mynode, descriptor->bounce);
	return consume(descriptor);
}

int gexi_am_commit(gex_AM_SrcDesc_t source, gex_AM_Index_t handler, size_t size, void *target,
		   gex_Flags_t flags, const gex_AM_Arg_t *args)
{
	struct descriptor *descriptor = checked("gex_AM_Commit", source);
	struct gexi_payload payload = { descriptor->category, source->address, size, target,
					descriptor->lc_opt };
	int refused;

	if (size > source->size || (unsigned int)args[0] != descriptor->count)
		gexi_fatal("gex_AM_Commit",
			   "%zu bytes and %d arguments, where %zu and %u were prepared", size,
			   args[0], source->size, descriptor->count);
	if (descriptor->is_bounced) {
		void *buffer = gexi_bounce_address(gasneti_mynode, descriptor->bounce);

		if (buffer != source->address)
			memcpy(buffer, source->address, size);
		payload.source = &descriptor->bounce;
		flags |= GEXI_FLAG_BOUNCED;
	}
	/* The library's own buffer is gone on return. */
	if (descriptor->is_allocated) {
		gexi_complete_locally(payload.lc_opt);
		payload.lc_opt = GEX_EVENT_NOW;
	}
	if (descriptor->is_promised && !(flags & GEX_FLAG_IMMEDIATE))
		flags |= GEXI_FLAG_PROMISED;
	refused = descriptor->token
			  ? gexi_am_reply(descriptor->token, handler, flags, args, &payload)
			  : gexi_am_request(descriptor->tm, descriptor->rank, handler, flags, args,
					    &payload);
	return refused ? refused : consume(descriptor);
}
