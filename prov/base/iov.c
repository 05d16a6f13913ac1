/* Walks over buffers of several parts. */
#include "base/iov.h"

struct iovec weft_buffer_run(const struct weft_buffer *buffer, size_t offset)
{
	const struct iovec *part = buffer->parts;

	for (; offset >= part->iov_len; part++)
		offset -= part->iov_len;
	return (struct iovec){ (char *)part->iov_base + offset, part->iov_len - offset };
}

void weft_buffer_copy_parts(const struct weft_buffer *buffer, size_t offset, void *flat,
			    size_t length, bool into_buffer)
{
	for (size_t done = 0; done < length;) {
		struct iovec run = weft_buffer_run(buffer, offset + done);
		size_t step = weft_min(run.iov_len, length - done);

		if (into_buffer)
			memcpy(run.iov_base, (char *)flat + done, step);
		else
			memcpy((char *)flat + done, run.iov_base, step);
		done += step;
	}
}
