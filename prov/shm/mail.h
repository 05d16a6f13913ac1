/* Sends a link's letters, at once or when the recipient's socket has room. */
#ifndef WEFT_SHM_MAIL_H
#define WEFT_SHM_MAIL_H

#include "shm/shm.h"

/*
 * Fills in the sender and adds the files that the type calls for. A hello opens the link's
 * writer. Returns 0 if the letter went or is queued, else a negative errno.
 */
int shm_mail_send(struct shm_link *link, const struct shm_letter *letter);
/* Tells the sender of `cause` that no link of ours knows it, and any `error` behind that. One
 * attempt. */
void shm_mail_reset(struct shm_port *port, const struct shm_letter *cause, int error);
/* Tries the queued letters again. A link whose letter fails for good gets an `error`. */
void shm_mail_retry(struct shm_device *device);
void shm_mail_forget(struct shm_link *link);
/* Has the device's `wait_fd` become readable soon. */
void shm_mail_set_timer(struct shm_device *device);

#endif
