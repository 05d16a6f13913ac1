/* An exposure is a hold on a pin with remote rights. All links share one pin of a range. */
#include "verbs/expose.h"

#include "base/log.h"

int weft_verbs_expose(struct weft_link *link, void *address, size_t length, unsigned access,
		      weft_unused uint64_t lease, struct weft_exposure **exposure,
		      struct weft_descriptor *descriptor)
{
	struct verbs_domain *domain = verbs_link_of(link)->domain;
	struct verbs_exposure *hold = weft_pool_get(&domain->exposures);
	unsigned rights = 0;
	int error;

	if (!hold)
		return -FI_ENOMEM;
	if (access & WEFT_ACCESS_READ)
		rights |= IBV_ACCESS_REMOTE_READ;
	if (access & WEFT_ACCESS_WRITE)
		rights |= IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE;
	hold->pin_flags = access & WEFT_ACCESS_FIXED ? VERBS_PIN_REGISTERED : 0;
	error = weft_verbs_pin(&domain->adapter->pins, address, length, rights, hold->pin_flags,
			       &hold->pin);
	if (error) {
		weft_pool_put(&domain->exposures, hold);
		return error;
	}
	descriptor->words[VERBS_WORD_ADDRESS] = (uintptr_t)address;
	descriptor->words[VERBS_WORD_LENGTH] = length;
	descriptor->words[VERBS_WORD_KEY] = hold->pin->mr->rkey;
	*exposure = (struct weft_exposure *)hold;
	return 0;
}

/* The key must go on working for its other users, so the peer is shut out at the queue pair. */
static void bar(struct verbs_link *link)
{
	if (!weft_list_empty(&link->barred))
		return;
	if (weft_verbs_allow_rdma(link, false)) {
		weft_verbs_stop_link(link);
		weft_verbs_await_stop(link);
	} else {
		weft_list_append(&link->domain->barred, &link->barred);
	}
}

void weft_verbs_lift_bars(struct verbs_domain *domain)
{
	struct verbs_link *link;

	if (domain->adapter->pins.revoked_count)
		return;
	weft_list_drain(link, &domain->barred, barred)
		if (!link->stopped_at && weft_verbs_allow_rdma(link, true))
			weft_verbs_break_link(link, -FI_EIO, "the RDMA device refused a change");
}

void weft_verbs_conceal(struct weft_link *base, struct weft_exposure *exposure, bool idle)
{
	struct verbs_link *link = verbs_link_of(base);
	struct verbs_domain *domain = link->domain;
	struct verbs_exposure *hold = (struct verbs_exposure *)exposure;
	bool revoke = !idle && !link->stopped_at;
	bool key_is_dead = weft_verbs_unpin(&domain->adapter->pins, hold->pin,
					    hold->pin_flags | (revoke ? VERBS_PIN_REVOKE : 0));

	weft_pool_put(&domain->exposures, hold);
	if (key_is_dead)
		weft_verbs_lift_bars(domain);
	else if (revoke)
		bar(link);
}
