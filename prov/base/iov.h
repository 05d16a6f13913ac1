/* Copies to and from buffers that come in up to four parts. */
#ifndef WEFT_BASE_IOV_H
#define WEFT_BASE_IOV_H

#include "weft/compiler.h"

#include <sys/uio.h>

#define WEFT_IOV_LIMIT 4

struct weft_buffer {
	size_t length; /* the sum of the parts */
	size_t count;
	struct iovec parts[WEFT_IOV_LIMIT];
};

weft_inline void weft_buffer_set(struct weft_buffer *buffer, const void *base, size_t length)
{
	buffer->length = length;
	buffer->count = 1;
	buffer->parts[0] = (struct iovec){ (void *)base, length };
}

weft_inline void weft_buffer_assign(struct weft_buffer *to, const struct weft_buffer *from)
{
	if (weft_likely(from->count == 1))
		weft_buffer_set(to, from->parts[0].iov_base, from->length);
	else
		*to = *from;
}

/* Returns false if there are too many parts, or their lengths overflow. */
weft_inline bool weft_buffer_set_parts(struct weft_buffer *buffer, const struct iovec *parts,
				       size_t count)
{
	if (count > WEFT_IOV_LIMIT)
		return false;
	weft_buffer_set(buffer, NULL, 0);
	buffer->count = weft_max(count, 1);
	for (size_t i = 0; i < count; i++) {
		buffer->parts[i] = parts[i];
		if (__builtin_add_overflow(buffer->length, parts[i].iov_len, &buffer->length))
			return false;
	}
	return true;
}

/* Returns the contiguous run that starts at `offset`, which lies within the buffer. */
weft_inline struct iovec weft_buffer_run(const struct weft_buffer *buffer, size_t offset)
{
	const struct iovec *part = buffer->parts;

	for (; offset >= part->iov_len; part++)
		offset -= part->iov_len;
	return (struct iovec){ (char *)part->iov_base + offset, part->iov_len - offset };
}

void weft_buffer_copy_parts(const struct weft_buffer *buffer, size_t offset, void *flat,
			    size_t length, bool into_buffer);

weft_inline void weft_buffer_gather(void *to, const struct weft_buffer *buffer, size_t offset,
				    size_t length)
{
	if (weft_likely(buffer->count == 1 && length))
		weft_copy_bytes(to, (char *)buffer->parts[0].iov_base + offset, length);
	else
		weft_buffer_copy_parts(buffer, offset, to, length, false);
}

weft_inline void weft_buffer_scatter(const struct weft_buffer *buffer, size_t offset,
				     const void *from, size_t length)
{
	if (weft_likely(buffer->count == 1 && length))
		weft_copy_bytes((char *)buffer->parts[0].iov_base + offset, from, length);
	else
		weft_buffer_copy_parts(buffer, offset, (void *)from, length, true);
}

/* The same for bytes that a transport may have read into their place. */
weft_inline void weft_buffer_take(const struct weft_buffer *buffer, size_t offset, const void *from,
				  size_t length)
{
	if (length && weft_buffer_run(buffer, offset).iov_base != from)
		weft_buffer_scatter(buffer, offset, from, length);
}

#endif
