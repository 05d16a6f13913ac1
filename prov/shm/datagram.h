/* Sends a link's datagrams, at once or when the recipient's socket has room. */
#ifndef WEFT_SHM_DATAGRAM_H
#define WEFT_SHM_DATAGRAM_H

#include "shm/shm.h"

/*
 * Fills in the sender and adds the files that the type calls for. A hello opens the link's
 * writer. Returns 0 if the datagram went or is queued, else a negative errno.
 */
int shm_datagram_send(struct shm_link *link, const struct shm_datagram *datagram);
/* Answers without a link, in one attempt. `error` is the negative errno behind a reset. */
void shm_datagram_answer(struct shm_port *port, const struct shm_datagram *cause,
			 enum shm_datagram_type type, int error);
void shm_datagram_note_hello_taken(struct shm_link *link);
/* Tries the queued datagrams again. Calls `fail` for a link whose datagram fails for good. */
void shm_datagram_retry(struct shm_device *device, void (*fail)(struct shm_link *link, int error));
void shm_datagram_forget(struct shm_link *link);

#endif
