/* Revokes the grants, and waits a while for those that must be released. */
#include "core/recall.h"

#include "core/grant.h"
#include "core/progress.h"

static bool has_no_grants(void *region)
{
	return weft_list_empty(&((struct weft_region *)region)->grants);
}

void weft_region_recall(struct weft_domain *domain, struct weft_region *region)
{
	if (has_no_grants(region))
		return;
	weft_grant_revoke_region(region);
	if (!weft_progress_until(domain, has_no_grants, region, weft_now() + WEFT_LINGER))
		weft_grant_drop_region(region);
}
