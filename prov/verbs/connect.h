/* Sets up links through rdma_cm. */
#ifndef WEFT_VERBS_CONNECT_H
#define WEFT_VERBS_CONNECT_H

#include "verbs/link.h"

int weft_verbs_connect(struct weft_port *port, const struct weft_address *peer,
		       struct weft_link **connected, const char **why);
/* For a link that is VERBS_WAITING. */
void weft_verbs_call(struct verbs_link *link);
void weft_verbs_give_up_calling(struct verbs_link *link);

/* Handles the events of rdma_cm, and keeps connection requests for later. Makes no upcall. */
void weft_verbs_read_channel(struct verbs_domain *domain);
/* Accepts or rejects the requests to ports that have started. */
void weft_verbs_answer_calls(struct verbs_domain *domain);
void weft_verbs_drop_calls(struct verbs_port *port);

#endif
