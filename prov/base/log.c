/* The provider's identity, and the wording of system errors. */
#include "base/log.h"

struct fi_provider weft_provider = { .name = "weft" };

const char *weft_errno_text(int error)
{
	switch (error) {
	case EMFILE:
		return "out of file descriptors: raise RLIMIT_NOFILE (ulimit -n)";
	case ENFILE:
		return "out of file descriptors: raise fs.file-max";
	case EAGAIN:
		return "at the limit on threads: raise RLIMIT_NPROC (ulimit -u), the control "
		       "group's "
		       "pids.max or kernel.threads-max";
	case EFBIG:
		return "shared memory counts as a file: raise RLIMIT_FSIZE (ulimit -f)";
	case ENOMEM:
	case ENOSPC:
		return "out of memory: raise RLIMIT_AS (ulimit -v), vm.max_map_count or the memory "
		       "limit";
	default:
		return fi_strerror(error);
	}
}
