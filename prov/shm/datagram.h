/* Sends a link's letters, at once or when the recipient's socket has room. */
#ifndef WEFT_SHM_DATAGRAM_H
#define WEFT_SHM_DATAGRAM_H

#include "shm/shm.h"

/*
 * Fills in the sender and adds the files that the type calls for. A hello opens the link's
 * writer. Returns 0 if the letter went or is queued, else a negative errno.
 */
int shm_mail_send(struct shm_link *link, const struct shm_letter *letter);
/* Answers a letter without a link, in one attempt. `error` is the negative errno behind a reset. */
void shm_mail_answer(struct shm_port *port, const struct shm_letter *cause,
		     enum shm_letter_type type, int error);
void shm_mail_note_hello_taken(struct shm_link *link);
/* Tries the queued letters again. Calls `fail` for a link whose letter fails for good. */
void shm_mail_retry(struct shm_device *device, void (*fail)(struct shm_link *link, int error));
void shm_mail_forget(struct shm_link *link);

#endif
