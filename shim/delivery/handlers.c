/* The tables of handlers: registering one, and checking a message against its entry. */
#include "delivery/delivery.h"

#define ANY_CATEGORY (GEX_FLAG_AM_SHORT | GEX_FLAG_AM_MEDLONG)

gex_AM_Fn_t gexi_internal_handlers[GEXI_HANDLERS];

static int register_handler(gex_EP_t ep, gex_AM_Entry_t *entry)
{
	const char *call = "gex_EP_RegisterHandlers";
	unsigned int index = entry->gex_index;

	if (!index) {
		for (index = GEXI_HANDLERS - 1; ep->handlers[index].gex_fnptr;)
			index--;
		if (index < GEX_AM_INDEX_BASE)
			return gexi_refuse(GASNET_ERR_RESOURCE, call, "all %d indices are taken",
					   GEXI_HANDLERS - GEX_AM_INDEX_BASE);
	}
	if (index < GEX_AM_INDEX_BASE)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call, "index %u is below %d", index,
				   GEX_AM_INDEX_BASE);
	if (ep->handlers[index].gex_fnptr)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call, "index %u is taken", index);
	if (!entry->gex_fnptr || entry->gex_nargs > GEXI_MAX_ARGS)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call,
				   "handler %u is NULL or takes more than %d arguments", index,
				   GEXI_MAX_ARGS);
	entry->gex_index = index;
	ep->handlers[index] = *entry;
	return GASNET_OK;
}

int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t *table, size_t count)
{
	int error = GASNET_OK;

	gexi_lock();
	/* Fixed indices go first, and from a copy, since their table may be read-only. */
	for (size_t i = 0; i < count && !error; i++) {
		gex_AM_Entry_t copy = table[i];

		if (copy.gex_index)
			error = register_handler(ep, &copy);
	}
	for (size_t i = 0; i < count && !error; i++)
		if (!table[i].gex_index)
			error = register_handler(ep, &table[i]);
	gexi_unlock();
	return error;
}

const char *gexi_call_name(uint8_t kind)
{
	static const char *const names[2][3] = {
		{ "gex_AM_RequestShort", "gex_AM_RequestMedium", "gex_AM_RequestLong" },
		{ "gex_AM_ReplyShort", "gex_AM_ReplyMedium", "gex_AM_ReplyLong" },
	};

	return names[!!(kind & GEXI_KIND_REPLY)][kind & GEXI_KIND_CATEGORY];
}

static _Noreturn void refuse_handler(const struct gexi_header *header)
{
	gexi_fatal(gexi_call_name(header->kind),
		   "rank %u named handler %u, which is not registered on endpoint %u",
		   header->source, header->handler, header->route & 15);
}

/* An endpoint that has no handler at an index uses the first endpoint's. */
GEXI_INLINE const gex_AM_Entry_t *client_entry(const struct gexi_header *header)
{
	gex_EP_t endpoint = gexi_endpoints[header->route & 15];

	if (weft_likely(endpoint && endpoint->handlers[header->handler].gex_fnptr))
		return &endpoint->handlers[header->handler];
	if (!endpoint || !gexi_endpoints[0]->handlers[header->handler].gex_fnptr)
		refuse_handler(header);
	return &gexi_endpoints[0]->handlers[header->handler];
}

/* An entry need not declare a role or a category, and those of GASNet-1 declare nothing. */
const gex_AM_Entry_t *gexi_checked_entry(const struct gexi_header *header)
{
	static const char *const categories[] = { "GEX_FLAG_AM_SHORT", "GEX_FLAG_AM_MEDIUM",
						  "GEX_FLAG_AM_LONG" };
	const gex_AM_Entry_t *entry = client_entry(header);
	gex_Flags_t declared = entry->gex_flags, missing = gexi_entry_flags(header) & ~declared;
	unsigned int count = header->counts & 31;
	char fault[80];

	if ((declared & ANY_CATEGORY) && (missing & ANY_CATEGORY))
		snprintf(fault, sizeof(fault), "lacks %s",
			 categories[header->kind & GEXI_KIND_CATEGORY]);
	else if ((declared & GEX_FLAG_AM_REQREP) && (missing & GEX_FLAG_AM_REQREP))
		snprintf(fault, sizeof(fault), "lacks GEX_FLAG_AM_%s",
			 header->kind & GEXI_KIND_REPLY ? "REPLY" : "REQUEST");
	else if (count != entry->gex_nargs && (declared || entry->gex_nargs))
		snprintf(fault, sizeof(fault), "has %u arguments, not %u", entry->gex_nargs, count);
	else
		return entry;
	gexi_fatal(gexi_call_name(header->kind), "rank %u named handler %u (%s), whose entry %s",
		   header->source, header->handler, entry->gex_name ? entry->gex_name : "unnamed",
		   fault);
}

gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t *info, gex_TI_t mask)
{
	const struct gexi_header *header = &token->header;

	(void)mask;
	info->gex_srcrank = header->source;
	info->gex_ep = gexi_endpoints[header->route & 15];
	info->gex_entry = client_entry(header);
	info->gex_is_req = !(header->kind & GEXI_KIND_REPLY);
	info->gex_is_long = (header->kind & GEXI_KIND_CATEGORY) == GEXI_LONG;
	return GEX_TI_ALL;
}
