/*
 * An RDMA device and its connection manager, in place of rdma-core. They abort on what hardware
 * would refuse or get wrong and Soft-RoCE lets pass, and nothing happens unless it is asked for.
 */
#ifndef WEFT_FUZZ_DEVICE_H
#define WEFT_FUZZ_DEVICE_H

#include "input.h"

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define DEVICE_PORT 7000
#define DEVICE_READS 4

/* Chooses the limits of the device that is opened next. */
void device_choose(uint8_t choice);

/* One of the queue pairs that are ready to send, or NULL. */
struct ibv_qp *device_queue_pair(uint8_t choice);
/* Carries out up to `count` of the oldest requests. */
void device_execute(struct ibv_qp *base, unsigned count, enum ibv_wc_status status);
/* `completion` has all but wr_id and qp_num. The packet is dropped if no buffer is posted. */
void device_receive(struct ibv_qp *qp, struct ibv_wc completion, const void *packet);
/* The packets that the peer has taken since the last call. */
unsigned device_take_credits(struct ibv_qp *base);
/* `qp` may be NULL for the events of the device and its port. */
void device_raise(enum ibv_event_type type, struct ibv_qp *qp);
/* Aborts unless `number` is a queue pair's, in `state`. */
void device_require_state(uint32_t number, enum ibv_qp_state state);

/* Once the provider has polled this often, it is waiting: requests complete, and later peers go. */
#define DEVICE_PATIENCE 32
extern unsigned device_polls;

/* Gives one of the identifiers the event that comes next if all goes well, or one that does not. */
void manager_advance(uint8_t choice, bool well, int status, const void *data, uint8_t length);
void manager_request(const void *data, uint8_t length, uint8_t depths);

#endif
