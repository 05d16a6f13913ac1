/* Evenly spaced short blocks are copied here. Open MPI's convertor does all other layouts. */
#include "layout.h"

#include <opal/datatype/opal_convertor.h>
#include <opal/datatype/opal_datatype_internal.h>
#include <stdlib.h>

/* malloc would give such rooms back to the kernel, and each message would fault them in again. */
#define SPARE_ROOMS 8
#define LARGEST_SPARE_ROOM (4 << 20)

struct room {
	size_t capacity;
	_Alignas(WEFT_LINE) char bytes[];
};

static struct room *_Atomic spares[SPARE_ROOMS];

weft_inline void copy_evenly(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
			     size_t count, size_t block)
{
#pragma GCC unroll 4
	for (; count; count--, to += to_step, from += from_step)
		weft_copy_bytes(to, from, block);
}

/* A constant length makes a block one load and one store, where the convertor calls memcpy. */
static void copy_blocks(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
			size_t count, size_t block)
{
	if (block == 4)
		copy_evenly(to, to_step, from, from_step, count, 4);
	else if (block == 8)
		copy_evenly(to, to_step, from, from_step, count, 8);
	else if (block == 16)
		copy_evenly(to, to_step, from, from_step, count, 16);
	else
		copy_evenly(to, to_step, from, from_step, count, block);
}

/* Returns false, and copies nothing, unless the datatype is one row of evenly spaced blocks. */
static bool copy_strided(const struct weft_layout *layout, char *packed, bool packs)
{
	const opal_datatype_t *type = &layout->type->super;
	const ddt_elem_desc_t *row;
	ptrdiff_t block;
	char *element;

	if (type->opt_desc.used != 1)
		return false;
	row = &type->opt_desc.desc->elem;
	if (!(row->common.flags & OPAL_DATATYPE_FLAG_DATA) || row->count < 2)
		return false;
	block = (ptrdiff_t)(type->size / row->count);
	element = (char *)layout->buffer + row->disp;
	for (size_t i = 0; i < layout->count; i++) {
		if (packs)
			copy_blocks(packed, block, element, row->extent, row->count, block);
		else
			copy_blocks(element, row->extent, packed, block, row->count, block);
		element += type->ub - type->lb;
		packed += type->size;
	}
	return true;
}

static void convert(const struct weft_layout *layout, void *packed, size_t size, bool packs)
{
	struct iovec part = { packed, size };
	opal_convertor_t convertor;
	uint32_t parts = 1;

	if (!size || (size == weft_layout_size(*layout) && copy_strided(layout, packed, packs)))
		return;
	OBJ_CONSTRUCT(&convertor, opal_convertor_t);
	(packs ? opal_convertor_copy_and_prepare_for_send
	       : opal_convertor_copy_and_prepare_for_recv)(ompi_mpi_local_convertor,
							   &layout->type->super, layout->count,
							   layout->buffer, 0, &convertor);
	(packs ? opal_convertor_pack : opal_convertor_unpack)(&convertor, &part, &parts, &size);
	OBJ_DESTRUCT(&convertor);
}

void weft_layout_pack(const struct weft_layout *layout, void *packed)
{
	convert(layout, packed, weft_layout_size(*layout), true);
}

void weft_layout_unpack(const struct weft_layout *layout, const void *packed, size_t size)
{
	convert(layout, (void *)packed, size, false);
}

void *weft_staging_take(size_t size)
{
	struct room *room = NULL;

	for (size_t i = 0; i < SPARE_ROOMS && !room; i++)
		if (weft_load_relaxed(&spares[i]))
			room = atomic_exchange(&spares[i], NULL);
	if (room && room->capacity >= size)
		return room->bytes;
	free(room);
	size = weft_align_up(size, WEFT_LINE);
	room = aligned_alloc(WEFT_LINE, sizeof(*room) + size);
	if (!room)
		return NULL;
	room->capacity = size;
	return room->bytes;
}

void weft_staging_return(void *bytes)
{
	struct room *room = weft_container_of(bytes, struct room, bytes);

	for (size_t i = 0; room && room->capacity <= LARGEST_SPARE_ROOM && i < SPARE_ROOMS; i++)
		if (!weft_load_relaxed(&spares[i]))
			room = atomic_exchange(&spares[i], room);
	free(room);
}

void weft_staging_free_spares(void)
{
	for (size_t i = 0; i < SPARE_ROOMS; i++)
		free(atomic_exchange(&spares[i], NULL));
}
