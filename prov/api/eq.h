/* Event queues. Every call is safe from any thread. */
#ifndef WEFT_API_EQ_H
#define WEFT_API_EQ_H

#include <rdma/fi_eq.h>

int weft_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **fid,
		 void *context);
/* Returns 0 if the caller may block on the queue's descriptor. */
int weft_eq_trywait(struct fid *fid);

/* A queue with users refuses to close. */
void weft_eq_hold(struct fid *fid);
void weft_eq_release(struct fid *fid);

/* Both return 0 or -FI_ENOMEM. `error` is a positive FI_E* value. */
int weft_eq_post(struct fid *fid, uint32_t event, fid_t source, void *context, uint64_t data);
int weft_eq_post_error(struct fid *fid, int error, fid_t source, void *context, uint64_t data);

#endif
