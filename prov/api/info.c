/* Builds the fi_info that answers a set of hints. */
#include "api/info.h"

#include "api/caps.h"
#include "api/hints.h"
#include "api/parent.h"
#include "api/resolve.h"
#include "api/stand_in.h"
#include "base/log.h"
#include "base/settings.h"
#include "core/transports.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

/* Private flags with which libfabric's utility providers look for a core to layer over. */
#define LAYERING_FLAGS (1ULL << 58 | 1ULL << 59)

#define UNSTRUCTURED_TAG 0xaaaaaaaaaaaaaaaaULL

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)
#define MESSAGE_MODIFIERS (FI_SEND | FI_RECV)
#define MEMORY_MODIFIERS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define REACH_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define DOMAIN_CAPS (REACH_CAPS | FI_SHARED_AV)

/* Whether a provider list, as libfabric reads one, includes weft. */
static bool names_weft(const char *list)
{
	size_t length;

	if (!list || *list == '^')
		return false;
	for (; *list; list += length + (list[length] != '\0')) {
		length = strcspn(list, ",;");
		if (length == strlen(weft_provider.name) &&
		    !strncasecmp(list, weft_provider.name, length))
			return true;
	}
	return false;
}

/*
 * MPI libraries demand FI_REMOTE_COMM even on one host. Without a way out it is granted only to
 * those who chose weft, lest a job across hosts pick weft merely because it is installed.
 */
static uint64_t caps_on_rts(const struct weft_hints *hints)
{
	uint64_t caps = WEFT_CAPS;

	if (!names_weft(hints->fabric_attr.prov_name) && !names_weft(getenv("FI_PROVIDER")) &&
	    !weft_transports_reach_other_hosts())
		caps &= ~FI_REMOTE_COMM;
	if (hints->ep_attr.rx_ctx_cnt == FI_SHARED_CONTEXT)
		caps &= ~FI_DIRECTED_RECV;
	return caps;
}

/* Asking for no kind of transfer, or for no modifier of one, is asking for all in `parent`. */
static uint64_t imply_caps(uint64_t asked, uint64_t parent)
{
	uint64_t caps = asked ? asked : parent;

	if (!(caps & WEFT_TRANSFER_CAPS))
		caps |= parent & WEFT_TRANSFER_CAPS;
	if (caps & MESSAGE_CAPS && !(caps & MESSAGE_MODIFIERS))
		caps |= parent & MESSAGE_MODIFIERS;
	if (caps & MEMORY_CAPS && !(caps & MEMORY_MODIFIERS))
		caps |= parent & MEMORY_MODIFIERS;
	return caps;
}

static void answer_caps(struct fi_info *info, const struct weft_hints *hints, uint64_t rts)
{
	/* FI_SOURCE_ERR turns messages from strangers into errors, so it is never implied. */
	uint64_t caps = imply_caps(hints->info.caps, rts & ~FI_SOURCE_ERR);

	info->tx_attr->caps = imply_caps(hints->tx_attr.caps, caps) & WEFT_TX_CAPS;
	info->rx_attr->caps = imply_caps(hints->rx_attr.caps, caps) & WEFT_RX_CAPS;
	info->domain_attr->caps = rts & DOMAIN_CAPS;
	info->caps = caps | info->tx_attr->caps | info->rx_attr->caps | (rts & REACH_CAPS) |
		     (hints->domain_attr.caps & DOMAIN_CAPS);
}

static void answer_contexts(struct fi_info *info, const struct weft_hints *hints, uint64_t orders)
{
	struct fi_tx_attr *tx = info->tx_attr;
	struct fi_rx_attr *rx = info->rx_attr;

	*tx = weft_limits.tx_attr;
	tx->op_flags = hints->tx_attr.op_flags;
	tx->msg_order = orders;
	tx->tclass = hints->tx_attr.tclass;

	*rx = weft_limits.rx_attr;
	rx->op_flags = hints->rx_attr.op_flags;
	rx->msg_order = orders;
	rx->total_buffered_recv = weft_settings.unexpected_limit;
}

static void answer_endpoint(struct fi_ep_attr *endpoint, const struct fi_ep_attr *asked)
{
	*endpoint = weft_limits.ep_attr;
	endpoint->auth_key_size = 0;
	if (asked->protocol)
		endpoint->protocol = asked->protocol;
	/* All 64 bits match under any mask, which serves every format. */
	endpoint->mem_tag_format = asked->mem_tag_format ? asked->mem_tag_format : UNSTRUCTURED_TAG;
	endpoint->tx_ctx_cnt = weft_max(asked->tx_ctx_cnt, 1);
	endpoint->rx_ctx_cnt = weft_max(asked->rx_ctx_cnt, 1);
}

/*
 * A caller that offers only the bits of FI_MR_BASIC is written for that mode, and may assume it.
 * One that offers more adapts to the answer, and some of those in truth handle only offsets.
 * FI_MR_ALLOCATED is taken from anyone, since only that promise lets peers keep a mapping or a pin.
 */
static int answer_mr_mode(uint32_t version, int stored)
{
	if (stored == WEFT_MR_BASIC || stored == WEFT_MR_SCALABLE)
		return stored;
	if (version < FI_VERSION(1, 5))
		return WEFT_MR_SCALABLE;
	return stored == weft_mr_mode_bits(stored) ? stored : stored & FI_MR_ALLOCATED;
}

static void answer_domain(struct fi_domain_attr *domain, const struct fi_domain_attr *asked,
			  uint32_t version)
{
	memcpy(domain, &weft_limits.domain_attr, WEFT_DOMAIN_ATTR_SIZE);
	domain->auth_key_size = 0;
	domain->threading = asked->threading ? asked->threading : FI_THREAD_SAFE;
	domain->control_progress =
		asked->control_progress ? asked->control_progress : FI_PROGRESS_AUTO;
	domain->data_progress = asked->data_progress ? asked->data_progress : FI_PROGRESS_MANUAL;
	domain->resource_mgmt = FI_RM_ENABLED;
	domain->av_type = asked->av_type;
	domain->mr_mode = answer_mr_mode(version, asked->mr_mode);
	domain->tclass = asked->tclass;
}

/* A format that leaves the family open gets IPv4, unless an address that comes with it is IPv6. */
static uint32_t address_format(const struct fi_info *hints, const char *node)
{
	size_t ipv6_size = weft_address_size(FI_SOCKADDR_IN6);
	struct in6_addr ip;

	if (hints->addr_format == FI_SOCKADDR_IN || hints->addr_format == FI_SOCKADDR_IN6 ||
	    (hints->addr_format == FI_FORMAT_UNSPEC && !weft_stands_in()))
		return hints->addr_format;
	if (node && (inet_pton(AF_INET6, node, &ip) == 1 || strchr(node, '[')))
		return FI_SOCKADDR_IN6;
	return hints->src_addrlen == ipv6_size || hints->dest_addrlen == ipv6_size ? FI_SOCKADDR_IN6
										   : FI_SOCKADDR_IN;
}

/* A socket address is told by its length even where the hints name no format. */
static int import_hint(const char *name, uint32_t format, const void *external, size_t length,
		       struct weft_address *address)
{
	if (length == weft_address_size(FI_SOCKADDR_IN))
		format = FI_SOCKADDR_IN;
	else if (length == weft_address_size(FI_SOCKADDR_IN6) && format != FI_SOCKADDR_IN)
		format = FI_SOCKADDR_IN6;
	if (length >= weft_address_size(format) && !weft_address_import(format, external, address))
		return 0;
	weft_info("cannot meet %s: these %zu bytes are no address of weft's", name, length);
	return -FI_ENODATA;
}

static int export_answer(uint32_t format, const struct weft_address *address, void **external,
			 size_t *length)
{
	*length = weft_address_size(format);
	*external = malloc(*length);
	if (!*external)
		return -FI_ENOMEM;
	weft_address_export(format, address, *external);
	return 0;
}

static int copy_key(const uint8_t *key, size_t size, uint8_t **copy, size_t *copy_size)
{
	if (!key || !size)
		return 0;
	*copy = malloc(size);
	if (!*copy)
		return -FI_ENOMEM;
	memcpy(*copy, key, size);
	*copy_size = size;
	return 0;
}

static int answer_keys(struct fi_info *info, const struct weft_hints *hints)
{
	int error = copy_key(hints->ep_attr.auth_key, hints->ep_attr.auth_key_size,
			     &info->ep_attr->auth_key, &info->ep_attr->auth_key_size);

	return error ? error
		     : copy_key(hints->domain_attr.auth_key, hints->domain_attr.auth_key_size,
				&info->domain_attr->auth_key, &info->domain_attr->auth_key_size);
}

static int answer_source(struct fi_info *info, const struct fi_info *hints, const char *node,
			 const char *service, uint64_t flags)
{
	struct weft_address source = { .version = WEFT_WIRE_VERSION };
	uint32_t format = info->addr_format;
	int error = 0;

	if (flags & FI_SOURCE && (node || service))
		error = weft_address_resolve(format, node, service, flags, &source);
	else if (hints->src_addr)
		error = import_hint("src_addr", format, hints->src_addr, hints->src_addrlen,
				    &source);
	if (error)
		return error;
	if (!weft_address_is_local(&source)) {
		weft_info("cannot meet src_addr: it is no address of this host");
		return -FI_ENODATA;
	}
	return export_answer(format, &source, &info->src_addr, &info->src_addrlen);
}

static int answer_destination(struct fi_info *info, const struct fi_info *hints, const char *node,
			      const char *service, uint64_t flags)
{
	struct weft_address destination;
	uint32_t format = info->addr_format;
	int error;

	if (!(flags & FI_SOURCE) && (node || service))
		error = weft_address_resolve(format, node, service, flags, &destination);
	else if (hints->dest_addr)
		error = import_hint("dest_addr", format, hints->dest_addr, hints->dest_addrlen,
				    &destination);
	else
		return 0;
	if (error)
		return error;
	if (!(info->caps & FI_REMOTE_COMM) && !weft_address_is_local(&destination)) {
		weft_info("cannot meet dest_addr: it is on another host, and FI_WEFT_TRANSPORTS "
			  "allows nothing that leads there");
		return -FI_ENODATA;
	}
	return export_answer(format, &destination, &info->dest_addr, &info->dest_addrlen);
}

/* prov_name stays NULL: libfabric would append the name to it. */
static int answer_names(struct fi_info *info)
{
	info->fabric_attr->name = strdup(weft_provider.name);
	info->domain_attr->name = strdup(weft_provider.name);
	return info->fabric_attr->name && info->domain_attr->name ? 0 : -FI_ENOMEM;
}

/* What the hints name may be another provider's, or closed, so only its address is used. */
static bool is_named(struct fid *fid, const void *named)
{
	return !named || fid == named;
}

static bool serves_as_it_is(struct fid *fid, const void *answer)
{
	const struct weft_domain_fid *open = weft_domain_fid_of(fid);
	const struct fi_info *info = answer;

	return &open->fabric->fid == info->fabric_attr->fabric &&
	       open->mr_mode == weft_mr_mode_bits(info->domain_attr->mr_mode) &&
	       open->core.address_format == info->addr_format &&
	       (open->core.automatic || info->domain_attr->data_progress != FI_PROGRESS_AUTO);
}

/* Names the open fabric and domain: those of the hints, or else the first that fit the answer. */
static int answer_parents(struct fi_info *info, const struct weft_hints *hints)
{
	struct fid_fabric *fabric = hints->fabric_attr.fabric;
	struct fid_domain *domain = hints->domain_attr.domain;

	if (domain && !fabric)
		fabric = &weft_domain_fid_of(&domain->fid)->fabric->fid;
	info->fabric_attr->fabric =
		(struct fid_fabric *)weft_parent_find(FI_CLASS_FABRIC, is_named, fabric);
	if (fabric && !info->fabric_attr->fabric) {
		weft_info("cannot meet fabric_attr->fabric: it is closed, or another provider's");
		return -FI_ENODATA;
	}
	if (!domain)
		domain = (struct fid_domain *)weft_parent_find(FI_CLASS_DOMAIN, serves_as_it_is,
							       info);
	info->domain_attr->domain = domain;
	return 0;
}

/*
 * An open domain has fixed its registration mode, address format and progress. Open MPI opens one
 * for messages, and asks again with other hints before it uses the same one for RMA.
 */
static bool narrow_to_open_domain(struct weft_hints *hints)
{
	struct fi_domain_attr *asked = &hints->domain_attr;
	struct fid *fid = weft_parent_find(FI_CLASS_DOMAIN, is_named, asked->domain);
	const struct weft_domain_fid *open = fid ? weft_domain_fid_of(fid) : NULL;

	if (!open || open->mr_mode & ~weft_mr_mode_bits(asked->mr_mode) ||
	    (asked->mr_mode == WEFT_MR_BASIC &&
	     open->mr_mode != weft_mr_mode_bits(WEFT_MR_BASIC)) ||
	    (hints->info.addr_format && !open->core.address_format) ||
	    (asked->data_progress == FI_PROGRESS_AUTO && !open->core.automatic)) {
		weft_info("cannot meet domain_attr->domain: it is closed or another provider's, "
			  "or differs in mr_mode, addr_format or data_progress");
		return false;
	}
	if (asked->mr_mode != WEFT_MR_BASIC)
		asked->mr_mode = open->mr_mode;
	hints->info.addr_format = open->core.address_format;
	return true;
}

int weft_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *given, struct fi_info **answer)
{
	struct weft_hints hints = weft_hints_read(given);
	uint64_t orders = given ? FI_ORDER_SAS | hints.tx_attr.msg_order | hints.rx_attr.msg_order
				: WEFT_ORDERS & ~WEFT_ORDERS_AFTER_SEND;
	struct fi_info *info;
	uint64_t rts;
	int error;

	if (flags & LAYERING_FLAGS)
		return -FI_ENODATA;
	if (!weft_transports_usable()) {
		weft_warn("FI_WEFT_TRANSPORTS allows only verbs, and no RDMA device is up");
		return -FI_ENODATA;
	}
	rts = caps_on_rts(&hints);
	if (!weft_hints_can_be_met(&hints, rts) || !weft_later_hints_can_be_met(given, version) ||
	    (hints.domain_attr.domain && !narrow_to_open_domain(&hints)))
		return -FI_ENODATA;
	info = fi_allocinfo();
	if (!info)
		return -FI_ENOMEM;

	info->addr_format = address_format(&hints.info, node);
	info->handle = hints.info.handle;
	answer_contexts(info, &hints, orders);
	answer_endpoint(info->ep_attr, &hints.ep_attr);
	answer_domain(info->domain_attr, &hints.domain_attr, version);
	answer_caps(info, &hints, rts);
	error = answer_names(info);
	if (!error)
		error = answer_keys(info, &hints);
	if (!error)
		error = answer_parents(info, &hints);
	if (!error)
		error = answer_source(info, &hints.info, node, service, flags);
	if (!error)
		error = answer_destination(info, &hints.info, node, service, flags);
	if (!error && weft_stands_in())
		error = weft_stand_in_answer(&info, hints.domain_attr.name);
	if (error) {
		fi_freeinfo(info);
		return error;
	}
	*answer = info;
	return 0;
}

int weft_info_check(const struct fi_info *info)
{
	struct weft_hints hints = weft_hints_read(info);

	if (info && weft_hints_can_be_met(&hints, WEFT_CAPS))
		return 0;
	weft_warn("the fi_info asks for what weft cannot give; FI_LOG_LEVEL=info names it");
	return -FI_EINVAL;
}
