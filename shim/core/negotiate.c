/* Negotiated payloads: a prepare notes where a message goes, and its commit sends it. */
#include "core/message.h"

#include <stdlib.h>

struct descriptor {
	struct gexi_source_descriptor source;
	gex_TM_t tm;
	gex_Rank_t rank;
	gex_Token_t token;
	gex_Event_t *lc_opt;
	unsigned int count;
	uint8_t kind;
	bool prepared;
	void *allocation;
};

/* A request's commit may poll, and so run a handler that prepares a reply. */
static _Thread_local struct descriptor request, reply;

static gex_AM_SrcDesc_t prepare(const char *call, struct descriptor *descriptor, const void *buffer,
				size_t least, size_t most)
{
	bool is_long = (descriptor->kind & GEXI_KIND_CATEGORY) == GEXI_LONG;
	size_t limit = is_long && buffer ? GEXI_MAX_LONG : GEXI_MAX_MEDIUM;

	if (least > limit || least > most)
		gexi_fatal(call, "the least payload, %zu bytes, is over the limit of %zu", least,
			   MIN(limit, most));
	descriptor->source.size = MIN(most, limit);
	if (!buffer && !(descriptor->allocation = malloc(MAX(descriptor->source.size, 1))))
		gexi_fatal(call, "out of memory for %zu bytes", descriptor->source.size);
	descriptor->source.address = buffer ? (void *)buffer : descriptor->allocation;
	descriptor->prepared = true;
	return &descriptor->source;
}

static void check_unused(const char *call, const struct descriptor *descriptor)
{
	if (descriptor->prepared)
		gexi_fatal(call, "this thread's last prepare was neither committed nor cancelled");
}

static gex_AM_SrcDesc_t prepare_request(const char *call, struct descriptor wanted,
					const void *buffer, size_t least, size_t most,
					gex_Flags_t flags)
{
	check_unused(call, &request);
	if (!gexi_await_credit(gexi_checked_jobrank(call, wanted.tm, wanted.rank), flags))
		return GEX_AM_SRCDESC_NO_OP;
	request = wanted;
	return prepare(call, &request, buffer, least, most);
}

static gex_AM_SrcDesc_t prepare_reply(const char *call, struct descriptor wanted,
				      const void *buffer, size_t least, size_t most)
{
	check_unused(call, &reply);
	reply = wanted;
	reply.kind |= GEXI_KIND_REPLY;
	return prepare(call, &reply, buffer, least, most);
}

#define WANTED(category, ...)                                                                      \
	(struct descriptor)                                                                        \
	{                                                                                          \
		.kind = (category), .lc_opt = lc_opt, .count = count, __VA_ARGS__                  \
	}

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					     size_t least, size_t most, gex_Event_t *lc_opt,
					     gex_Flags_t flags, unsigned int count)
{
	return prepare_request(__func__, WANTED(GEXI_MEDIUM, .tm = tm, .rank = rank), buffer, least,
			       most, flags);
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					   size_t least, size_t most, void *target,
					   gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count)
{
	(void)target;
	return prepare_request(__func__, WANTED(GEXI_LONG, .tm = tm, .rank = rank), buffer, least,
			       most, flags);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
					   size_t most, gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count)
{
	(void)flags;
	return prepare_reply(__func__, WANTED(GEXI_MEDIUM, .token = token), buffer, least, most);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
					 size_t most, void *target, gex_Event_t *lc_opt,
					 gex_Flags_t flags, unsigned int count)
{
	GASNETT_UNUSED_ARGS2(target, flags);
	return prepare_reply(__func__, WANTED(GEXI_LONG, .token = token), buffer, least, most);
}

static struct descriptor *checked(const char *call, gex_AM_SrcDesc_t source)
{
	struct descriptor *descriptor = source == &request.source ? &request : &reply;

	if (source != &descriptor->source || !descriptor->prepared)
		gexi_fatal(call, "%p is not a descriptor that this thread has prepared",
			   (void *)source);
	return descriptor;
}

int gexi_am_cancel(gex_AM_SrcDesc_t source, gex_Flags_t flags)
{
	struct descriptor *descriptor = checked("gex_AM_Cancel", source);

	if (flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, "gex_AM_Cancel", "the flags are %#x, not 0",
				   flags);
	free(descriptor->allocation);
	descriptor->prepared = false;
	return GASNET_OK;
}

int gexi_am_commit(gex_AM_SrcDesc_t source, gex_AM_Index_t handler, size_t size, void *target,
		   gex_Flags_t flags, const gex_AM_Arg_t *args)
{
	const struct descriptor *descriptor = checked("gex_AM_Commit", source);
	const struct gexi_payload payload = { descriptor->kind & GEXI_KIND_CATEGORY,
					      source->address, size, target, descriptor->lc_opt };
	int refused;

	if (size > source->size || (unsigned int)args[0] != descriptor->count)
		gexi_fatal("gex_AM_Commit",
			   "%zu bytes and %d arguments, where %zu and %u were prepared", size,
			   args[0], source->size, descriptor->count);
	refused = descriptor->token
			  ? gexi_am_reply(descriptor->token, handler, flags, args, &payload)
			  : gexi_am_request(descriptor->tm, descriptor->rank, handler, flags, args,
					    &payload);
	return refused ? refused : gexi_am_cancel(source, 0);
}
