/* The device's table of links. */
#include "shm/link.h"

#include "shm/copy.h"
#include "shm/datagram.h"
#include "shm/exposure.h"
#include "shm/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool find_slot(struct shm_device *device, size_t *slot)
{
	size_t slots = weft_max(2 * device->link_slots, 16);
	struct shm_link **grown;

	for (*slot = device->first_free_slot; *slot < device->link_slots; ++*slot)
		if (!device->links[*slot])
			return true;
	grown = reallocarray(device->links, slots, sizeof(*grown));
	if (!grown)
		return false;
	memset(grown + *slot, 0, (slots - *slot) * sizeof(*grown));
	device->links = grown;
	device->link_slots = slots;
	return true;
}

struct shm_link *shm_link_create(struct shm_port *port, const struct weft_address *peer)
{
	struct shm_device *device = shm_device_of(port->base.device);
	struct shm_link *link = calloc(1, sizeof(*link));

	if (!link || !find_slot(device, &link->slot)) {
		free(link);
		return NULL;
	}
	device->links[link->slot] = link;
	device->link_count++;
	device->first_free_slot = link->slot + 1;
	link->base.transport = port->base.device->transport;
	link->device = device;
	link->port = port;
	link->address = *peer;
	link->id = weft_random() | 1;
	weft_list_init(&link->active_entry);
	weft_list_init(&link->unadopted_entry);
	weft_list_init(&link->copying_entry);
	weft_list_init(&link->copies);
	weft_list_init(&link->exposures);
	weft_list_init(&link->troubled_entry);
	shm_writer_init(link);
	/* Until the peer's hello says otherwise, a large operation had better wait for a grant. */
	shm_copy_set_peer(link, -1);
	return link;
}

void shm_link_activate(struct shm_link *link)
{
	link->poll_state = SHM_HEARD;
	if (!weft_list_empty(&link->active_entry) || link->parting)
		return;
	weft_list_append(&link->device->active, &link->active_entry);
	link->device->base.polled_links++;
}

void shm_link_deactivate(struct shm_link *link)
{
	link->device->base.polled_links -= !weft_list_empty(&link->active_entry);
	weft_list_remove(&link->active_entry);
}

bool shm_link_establish(struct shm_link *link)
{
	/* Partner: the store in acknowledge_hello. */
	if (weft_list_empty(&link->unadopted_entry) || !link->out ||
	    !weft_load_acquire(&link->out->adopted))
		return false;
	weft_list_remove(&link->unadopted_entry);
	shm_datagram_note_hello_taken(link);
	link->base.upcalls->established(&link->base);
	return true;
}

void shm_link_destroy(struct shm_link *link, uint32_t closure)
{
	shm_copy_abandon(link);
	shm_datagram_forget(link);
	shm_writer_close(link, closure);
	shm_link_deactivate(link);
	weft_list_remove(&link->unadopted_entry);
	weft_list_remove(&link->troubled_entry);
	if (link->in)
		munmap(link->in, sizeof(*link->in));
	if (link->control)
		munmap(link->control, sizeof(*link->control));
	link->device->links[link->slot] = NULL;
	link->device->link_count--;
	link->device->first_free_slot = weft_min(link->device->first_free_slot, link->slot);
	free(link);
}

const char *shm_link_explain(uint64_t cause, const char *otherwise)
{
	switch (cause) {
	case EMFILE:
	case ENFILE:
		return "the peer is out of file descriptors: raise its RLIMIT_NOFILE (ulimit -n)";
	case EFBIG:
		return "the peer cannot make shared memory: raise its RLIMIT_FSIZE (ulimit -f)";
	case ENOMEM:
	case ENOSPC:
		return "the peer is out of memory: raise its RLIMIT_AS (ulimit -v), "
		       "vm.max_map_count "
		       "or the memory limit";
	case EACCES:
		return "the peer belongs to another user; containers must share a user id";
	default:
		return otherwise;
	}
}

static bool part(struct shm_link *link)
{
	if (!link->parting) {
		link->parting = true;
		shm_link_deactivate(link);
		shm_copy_abandon(link);
		shm_datagram_forget(link);
	}
	return shm_bar_all(link);
}

bool shm_link_part(struct weft_link *base, weft_unused bool orderly)
{
	struct shm_link *link = shm_link_of(base);

	weft_list_remove(&link->troubled_entry);
	link->dismissed = true;
	return part(link);
}

void shm_link_fail(struct shm_link *link, int error, const char *why)
{
	WEFT_NO_CANCELLATION;

	if (link->dismissed)
		return;
	if (!link->failure) {
		link->failure = error;
		link->why = why;
	}
	shm_link_establish(link);
	if (!part(link)) {
		weft_list_enlist(&link->device->troubled, &link->troubled_entry);
		shm_retry_soon(link->device);
		return;
	}
	if (!link->out || !weft_load_acquire(&link->out->adopted))
		link->base.lost_packets = SIZE_MAX;
	link->base.upcalls->failed(&link->base, link->failure, link->why);
	shm_link_destroy(link, SHM_CLOSED_ON_ERROR | (uint32_t)-link->failure << SHM_CAUSE_SHIFT);
}

void shm_link_postpone_error(struct shm_link *link, int error)
{
	if (!error || link->parting)
		return;
	link->error = error;
	weft_list_enlist(&link->device->troubled, &link->troubled_entry);
}
