/* The calls of fi_msg(3) and fi_tagged(3). */
#ifndef WEFT_API_MESSAGE_H
#define WEFT_API_MESSAGE_H

#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

extern struct fi_ops_msg weft_message_ops;
extern struct fi_ops_tagged weft_tagged_ops;

#endif
