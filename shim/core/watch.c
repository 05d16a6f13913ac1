/* What polls look after now and then: the end of the job, and deaths. */
#include "core/watch.h"

#include "core/internal.h"

static void (*watches[2])(bool unrestricted);
static unsigned int count;

void gexi_watch_add(void (*watch)(bool unrestricted))
{
	watches[count++] = watch;
}

void gexi_watch_ranks(bool may_report)
{
	for (unsigned int i = 0; i < count; i++)
		watches[i](may_report);
}
