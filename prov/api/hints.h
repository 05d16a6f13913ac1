/* Decides whether weft can meet a set of hints. */
#ifndef WEFT_API_HINTS_H
#define WEFT_API_HINTS_H

#include <rdma/fabric.h>
#include <stdbool.h>

/* A copy of an fi_info in which whatever was NULL is zero. */
struct weft_hints {
	struct fi_info info;
	struct fi_tx_attr tx_attr;
	struct fi_rx_attr rx_attr;
	struct fi_ep_attr ep_attr;
	struct fi_domain_attr domain_attr;
	struct fi_fabric_attr fabric_attr;
};

/* The most that weft gives of every size and count. */
extern const struct weft_hints weft_limits;

/* The registration modes of API 1.4, which libfabric 2 names only with a warning. */
#define WEFT_MR_BASIC 1
#define WEFT_MR_SCALABLE 2

/* Those bits of an mr_mode that change what weft does. */
static inline int weft_mr_mode_bits(int mr_mode)
{
	int bits = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED;

	return mr_mode == WEFT_MR_BASIC ? bits : mr_mode & bits;
}

struct weft_hints weft_hints_read(const struct fi_info *info);
/* Logs each hint that cannot be met. `caps` are the capabilities that weft has. */
bool weft_hints_can_be_met(const struct weft_hints *hints, uint64_t caps);

/* The same for fields that the API gained after 1.17, as far as `version` has them. */
bool weft_later_hints_can_be_met(const struct fi_info *hints, uint32_t version);

#endif
