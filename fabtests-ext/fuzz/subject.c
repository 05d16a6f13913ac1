/* Turns a fuzzer's choices into valid calls, and checks that each completes at most once. */
#include "subject.h"

#include "packet.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_prov.h>
#include <string.h>

enum action {
	SEND,
	WRITE,
	READ,
	FETCH_ADD,
	RECEIVE,
	MULTI_RECEIVE,
	PEEK,
	TOGGLE_REGION,
	ACTIONS,
};

struct fi_provider *fi_prov_ini(void);

const char *subject_transports = "shm";
size_t subject_largest = 32768;

static struct fi_info *info;
static struct fid_fabric *fabric;
static struct fid_domain *domain;

struct fi_provider *subject_provider(void)
{
	static struct fi_provider *provider;

	if (!provider) {
		setenv("FI_WEFT_TRANSPORTS", subject_transports, 1);
		setenv("FI_WEFT_UNEXPECTED_LIMIT", "64K", 1);
		provider = fi_prov_ini();
		REQUIRE(provider);
	}
	return provider;
}

struct fid_domain *subject_open_domain(uint32_t address_format)
{
	struct fi_info *hints = fi_allocinfo();

	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_MULTI_RECV |
		      FI_FENCE | FI_SOURCE;
	hints->addr_format = address_format;
	fi_freeinfo(info);
	hints->domain_attr->mr_mode = FI_MR_ALLOCATED;
	REQUIRE(!subject_provider()->getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
	fi_freeinfo(hints);
	info->fabric_attr->api_version = FI_VERSION(1, 17);
	REQUIRE(!subject_provider()->fabric(info->fabric_attr, &fabric, NULL));
	REQUIRE(!fi_domain(fabric, info, &domain, NULL));
	return domain;
}

void subject_close_domain(void)
{
	REQUIRE(!fi_close(&domain->fid) && !fi_close(&fabric->fid));
	domain = NULL;
}

void subject_open(struct subject *subject)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_TAGGED };

	*subject = (struct subject){ 0 };
	forget_packets();
	if (!domain)
		subject_open_domain(FI_FORMAT_UNSPEC);
	REQUIRE(!fi_av_open(domain, &(struct fi_av_attr){ 0 }, &subject->av, NULL));
	REQUIRE(!fi_cq_open(domain, &queue, &subject->cq, NULL));
	REQUIRE(!fi_endpoint(domain, info, &subject->ep, NULL));
	REQUIRE(!fi_ep_bind(subject->ep, &subject->av->fid, 0));
	REQUIRE(!fi_ep_bind(subject->ep, &subject->cq->fid, FI_TRANSMIT | FI_RECV));
	REQUIRE(!fi_enable(subject->ep));
}

void subject_meet(struct subject *subject, struct fid_ep *other)
{
	char address[64];
	size_t length = sizeof(address);

	REQUIRE(!fi_getname(&other->fid, address, &length));
	REQUIRE(fi_av_insert(subject->av, address, 1, &subject->peer, 0, NULL) == 1);
	REQUIRE(!fi_tinject(subject->ep, NULL, 0, subject->peer, UINT64_MAX));
}

void touch(void *bytes, size_t size, bool writes)
{
	void *scratch = calloc(1, size + 1);
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;

	copy(writes ? bytes : scratch, writes ? scratch : bytes, size);
	free(scratch);
}

static void release(struct subject_operation *operation)
{
	free(operation->bytes);
	*operation = (struct subject_operation){ 0 };
}

static void close_region(struct subject_region *region)
{
	REQUIRE(!region->mr || !fi_close(&region->mr->fid));
	free(region->bytes);
	*region = (struct subject_region){ 0 };
}

static void toggle_region(struct subject *subject, size_t key, bool may_close)
{
	static const uint64_t rights[] = { FI_REMOTE_READ | FI_REMOTE_WRITE, FI_REMOTE_READ,
					   FI_REMOTE_WRITE };
	struct subject_region *region = &subject->regions[key];
	size_t size = key ? 63 : subject_largest;

	if (!region->mr) {
		region->bytes = calloc(1, size);
		REQUIRE(!fi_mr_reg(domain, region->bytes, size, rights[key], 0, key, 0, &region->mr,
				   NULL));
	} else if (may_close) {
		close_region(region);
	}
}

static ssize_t post(struct subject *subject, struct subject_operation *operation,
		    enum action action, uint8_t choice)
{
	static const uint64_t transmit_flags[] = { 0, FI_DELIVERY_COMPLETE, FI_FENCE,
						   FI_REMOTE_CQ_DATA };
	static const uint64_t peek_flags[] = { 0, FI_CLAIM, FI_DISCARD, FI_CLAIM };
	char *bytes = operation->bytes;
	size_t size = operation->size, head = choice & 4 ? size / 2 : size;
	struct iovec parts[] = { { bytes, head }, { bytes + head, size - head } };
	size_t count = head < size ? 2 : 1;
	uint64_t flags = transmit_flags[choice % 4], key = choice >> 3 & 1;
	struct fi_msg_tagged message = { parts,     NULL,
					 count,     choice & 16 ? FI_ADDR_UNSPEC : subject->peer,
					 key,       choice & 32 ? ~0ULL : 0,
					 operation, 0 };
	struct fi_msg_rma access = {
		parts, NULL,      count, subject->peer, &(struct fi_rma_iov){ 0, size, key },
		1,     operation, 0
	};

	switch (action) {
	case SEND:
		message.addr = subject->peer;
		return fi_tsendmsg(subject->ep, &message, flags);
	case WRITE:
		return fi_writemsg(subject->ep, &access, flags);
	case READ:
		return fi_readmsg(subject->ep, &access, flags & ~FI_REMOTE_CQ_DATA);
	case FETCH_ADD:
		return fi_fetch_atomic(subject->ep, bytes, size / 16, NULL, bytes + size / 2, NULL,
				       subject->peer, 0, key, FI_UINT64, FI_SUM, operation);
	case RECEIVE:
		return fi_trecvmsg(subject->ep, &message, operation->claimed ? FI_CLAIM : 0);
	case MULTI_RECEIVE:
		return fi_recvmsg(subject->ep,
				  &(struct fi_msg){ parts, NULL, 1, message.addr, operation, 0 },
				  FI_MULTI_RECV);
	default:
		operation->claiming = peek_flags[choice % 4] == FI_CLAIM;
		return fi_trecvmsg(subject->ep, &message, FI_PEEK | peek_flags[choice % 4]);
	}
}

void subject_act(struct subject *subject, struct input *input, bool may_close_regions)
{
	const size_t sizes[] = { 0, 8, 16, 63, 1024, 4096, 20000, subject_largest };
	uint8_t code = take_byte(input), choice = take_byte(input);
	struct subject_operation *operation =
		&subject->operations[take_byte(input) % SUBJECT_OPERATIONS];
	enum action action = code % ACTIONS;

	if (action == TOGGLE_REGION) {
		toggle_region(subject, choice % SUBJECT_REGIONS, may_close_regions);
	} else if (operation->claimed) {
		REQUIRE(!post(subject, operation, RECEIVE, choice));
		operation->claimed = false;
	} else if (operation->bytes) {
		fi_cancel(&subject->ep->fid, operation);
	} else {
		operation->size = sizes[code / ACTIONS % 8];
		operation->bytes =
			calloc(1, operation->size); // NOLINT(*.UnixAPI): glibc gives a pointer
		operation->transmits = action < RECEIVE;
		operation->multiple = action == MULTI_RECEIVE;
		if (post(subject, operation, action, choice))
			release(operation);
	}
}

static void complete(const struct fi_cq_err_entry *entry)
{
	struct subject_operation *operation = entry->op_context;

	if (!operation)
		return;
	REQUIRE(operation->bytes && !operation->claimed);
	if (operation->multiple && entry->len && !entry->err)
		touch(entry->buf, entry->len, false);
	operation->claimed = operation->claiming && !entry->err;
	operation->claiming = false;
	if (!operation->claimed && (!operation->multiple || entry->flags & FI_MULTI_RECV))
		release(operation);
}

void subject_poll(struct subject *subject)
{
	for (;;) {
		struct fi_cq_err_entry entry = { 0 };
		ssize_t result = fi_cq_read(subject->cq, &entry, 1);

		if (result == -FI_EAGAIN)
			return;
		REQUIRE(result == 1 || fi_cq_readerr(subject->cq, &entry, 0) == 1);
		complete(&entry);
	}
}

void subject_close(struct subject *subject, bool link_failed)
{
	for (size_t index = 0; link_failed && index < SUBJECT_OPERATIONS; index++)
		REQUIRE(!subject->operations[index].transmits);
	REQUIRE(!fi_close(&subject->ep->fid));
	for (size_t index = 0; index < SUBJECT_OPERATIONS; index++)
		release(&subject->operations[index]);
	for (size_t index = 0; index < SUBJECT_REGIONS; index++)
		close_region(&subject->regions[index]);
	REQUIRE(!fi_close(&subject->cq->fid) && !fi_close(&subject->av->fid));
}
