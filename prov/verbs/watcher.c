/*
 * Feeds the log of unmapped ranges from libucm. This is a library of its own because hooks in the
 * C library outlive the provider, and because a process that pins nothing should have none.
 */
#include "verbs/watcher.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

/* Past the size up to which glibc may keep a freed block. */
#define LARGE_BLOCK (64 << 20)

typedef void open_mpi_callback(void *address, size_t length, void *argument, bool from_allocator);

/* libucm exports this, and installs no header for it. */
ucs_status_t ucm_bistro_patch(void *function, void *hook, const char *name, void **original,
			      void **restore_point);

/* Some builds of libucm expect these two from libucs. */
int ucs_sys_is_dynamic_lib(void);
void ucs_load_modules(const char *framework, const char *modules, void *once, unsigned flags);

static struct watcher_log the_log;
static bool confirmed;

int ucs_sys_is_dynamic_lib(void)
{
	return 1;
}

/* The modules hook GPU memory, which matters only if the application uses UCX itself. */
void ucs_load_modules(const char *framework, const char *modules, void *once, unsigned flags)
{
	void *libucs = dlopen("libucs.so.0", RTLD_LAZY | RTLD_NOLOAD);
	__typeof__(ucs_load_modules) *load;

	if (!libucs)
		return;
	load = dlsym(libucs, "ucs_load_modules");
	if (load)
		load(framework, modules, once, flags);
	dlclose(libucs);
}

static void record(const void *address, size_t length)
{
	uint64_t position = atomic_fetch_add(&the_log.count, 1);
	struct watcher_entry *entry = &the_log.entries[position % WATCHER_ENTRIES];

	/* Partner: weft_verbs_next_unmap, which reads the stamp before and after the range. */
	atomic_store(&entry->stamp, 0);
	atomic_store(&entry->start, (uintptr_t)address);
	atomic_store(&entry->end, (uintptr_t)address + length);
	atomic_store(&entry->stamp, position + 1);
}

/* A new mapping shows that the old pages have gone, even if their unmapping was not seen. */
static void on_ucm_event(ucm_event_type_t type, ucm_event_t *event, void *argument weft_unused)
{
	if (type == UCM_EVENT_VM_MAPPED)
		record(event->vm_mapped.address, event->vm_mapped.size);
	else
		record(event->vm_unmapped.address, event->vm_unmapped.size);
}

static void on_open_mpi_event(void *address, size_t length, void *argument weft_unused,
			      bool from_allocator weft_unused)
{
	record(address, length);
}

/* Replaces libucm's hook, which in UCX 1.13 loses the destination of MREMAP_FIXED. */
static void *remap(void *address, size_t length, size_t new_length, int flags, ...)
{
	void *destination = NULL;
	va_list arguments;

	va_start(arguments, flags);
	if (flags & ~MREMAP_MAYMOVE)
		destination = va_arg(arguments, void *);
	va_end(arguments);
	ucm_vm_munmap(address, length);
	if (flags & MREMAP_FIXED)
		ucm_vm_munmap(destination, new_length);
	destination = (void *)syscall(SYS_mremap, address, length, new_length, flags, destination);
	if (destination != MAP_FAILED)
		ucm_vm_mmap(destination, new_length);
	return destination;
}

/* Whether a function of the C library starts as it does in the library's file. */
static bool is_unhooked(const void *function)
{
	uint8_t original[WATCHER_HOOK_SIZE];
	Dl_info library;
	bool same;
	int fd;

	if (!dladdr(function, &library))
		return false;
	fd = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	same = pread(fd, original, sizeof(original),
		     (const char *)function - (const char *)library.dli_fbase) ==
		       sizeof(original) &&
	       !memcmp(function, original, sizeof(original));
	close(fd);
	return same;
}

/* Replacing another library's hooks would corrupt its own cache, so they are listened to. */
static bool subscribe(void *libc)
{
	int events = UCM_EVENT_VM_MAPPED | UCM_EVENT_VM_UNMAPPED;
	int (*join_open_mpi)(open_mpi_callback *, void *);

	the_log.hooked = dlsym(libc, "munmap");
	if (is_unhooked(the_log.hooked))
		return ucm_set_event_handler(events, 0, on_ucm_event, NULL) == UCS_OK &&
		       ucm_bistro_patch(dlsym(libc, "mremap"), remap, "mremap", NULL, NULL) ==
			       UCS_OK;
	join_open_mpi = dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release");
	if (join_open_mpi)
		join_open_mpi(on_open_mpi_event, NULL);
	return ucm_set_event_handler(events | UCM_EVENT_FLAG_NO_INSTALL, 0, on_ucm_event, NULL) ==
	       UCS_OK;
}

/* Whether an entry from `*position` on covers `address`. Moves `*position` to the end. */
static bool was_logged(uint64_t *position, uintptr_t address)
{
	bool found = false;

	for (; *position < the_log.count; ++*position) {
		const struct watcher_entry *entry = &the_log.entries[*position % WATCHER_ENTRIES];

		found |= entry->start <= address && address < entry->end;
	}
	return found;
}

static bool sees_system_calls(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, 2 * page, PROT_NONE, flags, -1, 0);
	uintptr_t first = (uintptr_t)pages;
	uint64_t position = the_log.count;
	bool seen;

	if (pages == MAP_FAILED)
		return false;
	seen = !madvise(pages, page, MADV_DONTNEED) && was_logged(&position, first);
	seen &= mmap(pages, page, PROT_NONE, flags | MAP_FIXED, -1, 0) == pages &&
		was_logged(&position, first);
	seen &= mremap(pages, 2 * page, page, 0) == pages && was_logged(&position, first + page);
	seen &= !munmap(pages, page) && was_logged(&position, first);
	return seen;
}

/* Some allocators, such as the sanitizers', make their system calls without the C library. */
static bool sees_allocator(void)
{
	void *volatile block = malloc(LARGE_BLOCK);
	uintptr_t middle = (uintptr_t)block + LARGE_BLOCK / 2;
	uint64_t position = the_log.count;

	free(block);
	return was_logged(&position, middle);
}

static void start(void)
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

	if (!libc)
		return;
	if (subscribe(libc)) {
		memcpy(the_log.hook, the_log.hooked, sizeof(the_log.hook));
		confirmed = sees_system_calls() && sees_allocator();
	}
	dlclose(libc);
}

const struct watcher_log *weft_watcher_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
	return confirmed ? &the_log : NULL;
}
