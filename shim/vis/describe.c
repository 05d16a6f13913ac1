/* Describes non-contiguous transfers in text. */
#include <gasnet_vis.h>

#define HEADING_SIZE 160
#define ENTRY_SIZE 96

size_t gasnett_format_memveclist_bufsz(size_t count)
{
	return HEADING_SIZE + count * ENTRY_SIZE;
}

size_t gasnett_format_addrlist_bufsz(size_t count)
{
	return gasnett_format_memveclist_bufsz(count);
}

size_t gasnett_format_putsgets_bufsz(size_t levels)
{
	return gasnett_format_memveclist_bufsz(levels);
}

void gasnett_format_memveclist(char *text, size_t count, const gex_Memvec_t *list)
{
	text += snprintf(text, HEADING_SIZE, "%zu vectors:", count);
	for (size_t i = 0; i < count; i++)
		text += snprintf(text, ENTRY_SIZE, " [%p, %zu]", list[i].gex_addr, list[i].gex_len);
}

void gasnett_format_addrlist(char *text, size_t count, void *const *list, size_t size)
{
	text += snprintf(text, HEADING_SIZE, "%zu pieces of %zu bytes:", count, size);
	for (size_t i = 0; i < count; i++)
		text += snprintf(text, ENTRY_SIZE, " %p", list[i]);
}

void gasnett_format_putsgets(char *text, void *unused, gex_TM_t tm, gex_Rank_t rank,
			     GEXI_VIS_Strided_TARGET, GEXI_VIS_Strided_SOURCE)
{
	(void)unused;
	(void)tm;
	text += snprintf(text, HEADING_SIZE, "rank %u, to %p from %p, elements of %zu bytes:", rank,
			 target, source, element_size);
	for (size_t i = 0; i < levels; i++)
		text += snprintf(text, ENTRY_SIZE, " [%zu, strides %td from %td]", counts[i],
				 target_strides[i], source_strides[i]);
}
