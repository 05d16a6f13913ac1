/* Turns the elements of an MPI datatype into a run of bytes, and back. */
#ifndef SHIM_OMPI_LAYOUT_H
#define SHIM_OMPI_LAYOUT_H

#include <ompi_config.h>

#include <ompi/datatype/ompi_datatype.h>
#include <weft/compiler.h>

struct weft_layout {
	void *buffer;
	size_t count;
	ompi_datatype_t *type;
};

weft_inline struct weft_layout weft_layout_of(const void *buffer, size_t count,
					      ompi_datatype_t *type)
{
	return (struct weft_layout){ (void *)buffer, count, type };
}

weft_inline size_t weft_layout_size(struct weft_layout layout)
{
	return layout.count * layout.type->super.size;
}

/* Whether the elements are a run of bytes already, which begins at weft_layout_start. */
weft_inline bool weft_layout_is_dense(struct weft_layout layout)
{
	unsigned flags = layout.type->super.flags;

	return weft_likely(flags & OPAL_DATATYPE_FLAG_NO_GAPS) || !weft_layout_size(layout) ||
	       (layout.count == 1 && (flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

weft_inline char *weft_layout_start(struct weft_layout layout)
{
	return (char *)layout.buffer + layout.type->super.true_lb;
}

void weft_layout_pack(const struct weft_layout *layout, void *packed);
/* `size` may fall short of the layout's. */
void weft_layout_unpack(const struct weft_layout *layout, const void *packed, size_t size);

/* Room for packed elements, or NULL. */
void *weft_staging_take(size_t size);
void weft_staging_return(void *bytes);
void weft_staging_free_spares(void);

#endif
