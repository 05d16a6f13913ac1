/* How large a segment may be. */
#include "segment/segment.h"
#include "tools/words.h"

#include <weft/size.h>

__attribute__((weak)) const char *gasnet_max_segsize_str;
__attribute__((weak)) uint64_t gasnet_max_segsize;

/* Takes "0.85/H", "128.0MB/P" or "2 gb". Returns a negative number for anything else. */
static double parse_limit(const char *text, double physical, gex_Rank_t ranks_on_host)
{
	uint64_t unit = 0;
	long double size;
	const char *rest = weft_read_size(text, &size, &unit);

	if (!rest)
		return -1;
	size *= unit ? unit : size <= 1 ? physical : 1;
	if (skip_word(&rest, "/")) {
		if (skip_word(&rest, "H"))
			size /= ranks_on_host;
		else if (!skip_word(&rest, "P"))
			return -1;
	}
	return *rest ? -1 : size;
}

static const char *default_limit(void)
{
	static char bytes[32];

	if (gasnet_max_segsize_str)
		return gasnet_max_segsize_str;
	snprintf(bytes, sizeof(bytes), "%" PRIu64 "B/P", gasnet_max_segsize);
	return gasnet_max_segsize ? bytes : "0.85/H";
}

uintptr_t gexi_segment_limit(gex_Rank_t ranks_on_host)
{
	const char *text = gasnett_getenv_withdefault("GASNET_MAX_SEGSIZE", default_limit());
	double physical = gasnett_getPhysMemSz(1);
	double limit = parse_limit(*text ? text : default_limit(), physical, ranks_on_host);

	if (!(limit >= GASNET_PAGESIZE))
		gexi_fatal("gex_Client_Init",
			   "GASNET_MAX_SEGSIZE=%s is not a size of a page or more, such as 512MB, "
			   "4GB/H or 0.5/H",
			   text);
	return (uintptr_t)MIN(limit, physical) / GASNET_PAGESIZE * GASNET_PAGESIZE;
}
