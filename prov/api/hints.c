/* The provider's limits, and the comparison of each hint with them. */
#include "api/hints.h"

#include "api/caps.h"
#include "api/resolve.h"
#include "api/stand_in.h"
#include "base/log.h"

#include <inttypes.h>
#include <string.h>

/* Values that libfabric 2 added. */
#define PROGRESS_CONTROL_UNIFIED 3
#define SOCKADDR_IP 17

/* Every receive completes with its data in place, which meets both. */
#define RX_LEVELS (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

/* Only memory and descriptors limit the objects of a domain. */
#define OBJECT_COUNT 65536
#define AUTH_KEY_LIMIT 4096

const struct weft_hints weft_limits = {
	.tx_attr = {
		.inject_size = WEFT_INJECT_LIMIT,
		.size = WEFT_QUEUE_SIZE,
		.iov_limit = WEFT_IOV_LIMIT,
		.rma_iov_limit = WEFT_IOV_LIMIT,
	},
	.rx_attr = {
		.size = WEFT_QUEUE_SIZE,
		.iov_limit = WEFT_IOV_LIMIT,
	},
	.ep_attr = {
		.type = FI_EP_RDM,
		.protocol = WEFT_PROTOCOL,
		.protocol_version = WEFT_WIRE_VERSION,
		.max_msg_size = WEFT_MESSAGE_LIMIT,
		.max_order_raw_size = WEFT_MESSAGE_LIMIT,
		.max_order_war_size = WEFT_MESSAGE_LIMIT,
		.max_order_waw_size = WEFT_MESSAGE_LIMIT,
		.auth_key_size = AUTH_KEY_LIMIT,
	},
	.domain_attr = {
		.mr_key_size = sizeof(uint64_t),
		.cq_data_size = sizeof(uint64_t),
		.cq_cnt = OBJECT_COUNT,
		.ep_cnt = OBJECT_COUNT,
		.tx_ctx_cnt = OBJECT_COUNT,
		.rx_ctx_cnt = OBJECT_COUNT,
		.max_ep_tx_ctx = WEFT_CONTEXT_LIMIT,
		.max_ep_rx_ctx = WEFT_CONTEXT_LIMIT,
		.max_ep_stx_ctx = OBJECT_COUNT,
		.max_ep_srx_ctx = OBJECT_COUNT,
		.cntr_cnt = OBJECT_COUNT,
		.mr_iov_limit = 1,
		.auth_key_size = AUTH_KEY_LIMIT,
		.max_err_data = WEFT_NATIVE_ADDRESS_SIZE,
		.mr_cnt = OBJECT_COUNT,
	},
};

#define SIZE_FIELD(attr, field)                                                                    \
	{                                                                                          \
#attr "->" #field,                                                                 \
			offsetof(struct weft_hints, attr) + offsetof(struct fi_##attr, field)      \
	}

static const struct {
	const char *name;
	size_t offset;
} size_fields[] = {
	SIZE_FIELD(tx_attr, inject_size),
	SIZE_FIELD(tx_attr, size),
	SIZE_FIELD(tx_attr, iov_limit),
	SIZE_FIELD(tx_attr, rma_iov_limit),
	SIZE_FIELD(rx_attr, size),
	SIZE_FIELD(rx_attr, iov_limit),
	SIZE_FIELD(ep_attr, max_msg_size),
	SIZE_FIELD(ep_attr, max_order_raw_size),
	SIZE_FIELD(ep_attr, max_order_war_size),
	SIZE_FIELD(ep_attr, max_order_waw_size),
	SIZE_FIELD(ep_attr, auth_key_size),
	SIZE_FIELD(domain_attr, mr_key_size),
	SIZE_FIELD(domain_attr, cq_data_size),
	SIZE_FIELD(domain_attr, cq_cnt),
	SIZE_FIELD(domain_attr, ep_cnt),
	SIZE_FIELD(domain_attr, tx_ctx_cnt),
	SIZE_FIELD(domain_attr, rx_ctx_cnt),
	SIZE_FIELD(domain_attr, max_ep_tx_ctx),
	SIZE_FIELD(domain_attr, max_ep_rx_ctx),
	SIZE_FIELD(domain_attr, max_ep_stx_ctx),
	SIZE_FIELD(domain_attr, max_ep_srx_ctx),
	SIZE_FIELD(domain_attr, cntr_cnt),
	SIZE_FIELD(domain_attr, mr_iov_limit),
	SIZE_FIELD(domain_attr, auth_key_size),
	SIZE_FIELD(domain_attr, max_err_data),
	SIZE_FIELD(domain_attr, mr_cnt),
};

struct weft_hints weft_hints_read(const struct fi_info *info)
{
	struct weft_hints hints = { 0 };

	if (!info)
		return hints;
	hints.info = *info;
	if (info->tx_attr)
		hints.tx_attr = *info->tx_attr;
	if (info->rx_attr)
		hints.rx_attr = *info->rx_attr;
	if (info->ep_attr)
		hints.ep_attr = *info->ep_attr;
	if (info->domain_attr)
		memcpy(&hints.domain_attr, info->domain_attr, WEFT_DOMAIN_ATTR_SIZE);
	if (info->fabric_attr)
		hints.fabric_attr = *info->fabric_attr;
	return hints;
}

static bool size_fits(const char *name, size_t asked, size_t limit)
{
	if (asked > limit)
		weft_info("cannot meet %s: %zu is more than %zu", name, asked, limit);
	return asked <= limit;
}

static bool bits_fit(const char *name, uint64_t asked, uint64_t stored, enum fi_type type)
{
	uint64_t missing = asked & ~stored;
	char text[512];

	if (missing)
		weft_info("cannot meet %s: %s (%#" PRIx64 ")", name,
			  fi_tostr_r(text, sizeof(text), &missing, type), missing);
	return !missing;
}

static bool choice_fits(const char *name, unsigned asked, bool stored, enum fi_type type)
{
	char text[64];

	if (!stored)
		weft_info("cannot meet %s: %s (%u)", name,
			  fi_tostr_r(text, sizeof(text), &asked, type), asked);
	return stored;
}

static bool name_fits(const char *name, const char *asked)
{
	bool fits = !asked || !strcmp(asked, weft_provider.name);

	if (!fits)
		weft_info("cannot meet %s: \"%s\" is not \"%s\"", name, asked, weft_provider.name);
	return fits;
}

static bool context_count_fits(const char *name, size_t asked)
{
	return asked == FI_SHARED_CONTEXT || size_fits(name, asked, WEFT_CONTEXT_LIMIT);
}

static size_t size_at(const struct weft_hints *hints, size_t offset)
{
	size_t size;

	memcpy(&size, (const char *)hints + offset, sizeof(size));
	return size;
}

static bool sizes_fit(const struct weft_hints *hints)
{
	bool fit = context_count_fits("ep_attr->tx_ctx_cnt", hints->ep_attr.tx_ctx_cnt);

	fit &= context_count_fits("ep_attr->rx_ctx_cnt", hints->ep_attr.rx_ctx_cnt);
	fit &= size_fits("ep_attr->protocol_version", hints->ep_attr.protocol_version,
			 weft_limits.ep_attr.protocol_version);
	for (size_t i = 0; i < weft_array_size(size_fields); i++)
		fit &= size_fits(size_fields[i].name, size_at(hints, size_fields[i].offset),
				 size_at(&weft_limits, size_fields[i].offset));
	return fit;
}

static bool flags_fit(const struct weft_hints *hints, uint64_t caps)
{
	const struct fi_tx_attr *tx = &hints->tx_attr;
	const struct fi_rx_attr *rx = &hints->rx_attr;
	bool fit = bits_fit("caps", hints->info.caps, caps, FI_TYPE_CAPS);

	if ((hints->info.caps & (FI_SOURCE | FI_SOURCE_ERR)) == FI_SOURCE_ERR) {
		weft_info("cannot meet caps: FI_SOURCE_ERR needs FI_SOURCE");
		fit = false;
	}
	fit &= bits_fit("domain_attr->caps", hints->domain_attr.caps, caps, FI_TYPE_CAPS);
	fit &= bits_fit("tx_attr->caps", tx->caps, caps, FI_TYPE_CAPS);
	fit &= bits_fit("tx_attr->op_flags", tx->op_flags, WEFT_TX_OP_FLAGS, FI_TYPE_OP_FLAGS);
	fit &= bits_fit("tx_attr->msg_order", tx->msg_order, WEFT_ORDERS, FI_TYPE_MSG_ORDER);
	fit &= bits_fit("tx_attr->comp_order", tx->comp_order, 0, FI_TYPE_MSG_ORDER);
	fit &= bits_fit("rx_attr->caps", rx->caps, caps, FI_TYPE_CAPS);
	fit &= bits_fit("rx_attr->op_flags", rx->op_flags, WEFT_RX_OP_FLAGS | RX_LEVELS,
			FI_TYPE_OP_FLAGS);
	fit &= bits_fit("rx_attr->msg_order", rx->msg_order, WEFT_ORDERS, FI_TYPE_MSG_ORDER);
	fit &= bits_fit("rx_attr->comp_order", rx->comp_order, 0, FI_TYPE_MSG_ORDER);
	return fit;
}

static bool progress_fits(const char *name, unsigned asked)
{
	return choice_fits(name, asked, asked <= PROGRESS_CONTROL_UNIFIED, FI_TYPE_PROGRESS);
}

static bool choices_fit(const struct weft_hints *hints)
{
	const struct fi_domain_attr *domain = &hints->domain_attr;
	const struct fi_ep_attr *endpoint = &hints->ep_attr;
	uint32_t format = hints->info.addr_format;
	bool fit = choice_fits("addr_format", format,
			       format <= FI_SOCKADDR_IN6 || format == SOCKADDR_IP,
			       FI_TYPE_ADDR_FORMAT);

	fit &= choice_fits("ep_attr->type", endpoint->type,
			   !endpoint->type || endpoint->type == FI_EP_RDM, FI_TYPE_EP_TYPE);
	fit &= choice_fits("ep_attr->protocol", endpoint->protocol,
			   !endpoint->protocol || endpoint->protocol == WEFT_PROTOCOL ||
				   weft_stands_in(),
			   FI_TYPE_PROTOCOL);
	fit &= choice_fits("domain_attr->threading", domain->threading,
			   domain->threading <= FI_THREAD_ENDPOINT, FI_TYPE_THREADING);
	fit &= choice_fits("domain_attr->av_type", domain->av_type, domain->av_type <= FI_AV_TABLE,
			   FI_TYPE_AV_TYPE);
	fit &= size_fits("domain_attr->resource_mgmt", domain->resource_mgmt, FI_RM_ENABLED);
	fit &= progress_fits("domain_attr->control_progress", domain->control_progress);
	fit &= progress_fits("domain_attr->data_progress", domain->data_progress);
	fit &= weft_stands_in() || name_fits("domain_attr->name", domain->name);
	fit &= name_fits("fabric_attr->name", hints->fabric_attr.name);
	return fit;
}

bool weft_hints_can_be_met(const struct weft_hints *hints, uint64_t caps)
{
	bool fit = choices_fit(hints);

	fit &= flags_fit(hints, caps);
	fit &= sizes_fit(hints);
	return fit;
}

bool weft_later_hints_can_be_met(const struct fi_info *hints, uint32_t version)
{
	struct later_domain_attr {
		size_t max_ep_auth_key;
		uint32_t max_group_id;
	} later;

	if (!hints || !hints->domain_attr || FI_VERSION_LT(version, FI_VERSION(2, 0)))
		return true;
	memcpy(&later,
	       (const char *)hints->domain_attr +
		       weft_align_up(WEFT_DOMAIN_ATTR_SIZE, sizeof(size_t)),
	       sizeof(later));
	return size_fits("domain_attr->max_ep_auth_key", later.max_ep_auth_key, 0) &&
	       size_fits("domain_attr->max_group_id", later.max_group_id, 0);
}
