/* Starts the layers above the core, and shares the auxiliary segment among them. */
#include "coll/collective.h"
#include "coll/mailbox.h"
#include "ext/notify.h"
#include "vis/transfer.h"

size_t gexi_collectives_auxiliary_size(void)
{
	return GEXI_NOTIFY_SPACE + gexi_mailbox_space();
}

void gexi_collectives_init(void)
{
	gexi_notify_init(GEXI_FIRST_FREE_HANDLER);
	gexi_vis_init(GEXI_FIRST_FREE_HANDLER + GEXI_NOTIFY_HANDLERS);
	gexi_mailbox_init(GEXI_NOTIFY_SPACE);
	gexi_teams_init();
}
