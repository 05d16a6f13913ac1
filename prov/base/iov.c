/* Walks over buffers of several parts. */
#include "base/iov.h"

void weft_buffer_copy_parts(const struct weft_buffer *buffer, size_t offset, void *flat,
			    size_t length, bool into_buffer)
{
	for (size_t done = 0; done < length;) {
		struct iovec run = weft_buffer_run(buffer, offset + done);
		size_t step = weft_min(run.iov_len, length - done);

		if (into_buffer)
			weft_copy_bytes(run.iov_base, (char *)flat + done, step);
		else
			weft_copy_bytes((char *)flat + done, run.iov_base, step);
		done += step;
	}
}
