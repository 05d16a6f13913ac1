/* Event queues that the application writes to and waits on. */
#include "../harness/harness.h"

#include <poll.h>
#include <pthread.h>

static struct fid_eq *open_queue(struct node *node)
{
	struct fi_eq_attr attr = { .size = 4, .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fid_eq *eq;

	CALL(fi_eq_open(node->fabric, &attr, &eq, NULL));
	return eq;
}

static void write_event(struct fid_eq *eq, uint64_t data)
{
	struct fi_eq_entry entry = { .data = data };

	CHECK_EQ(fi_eq_write(eq, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
}

JOB(eq, its_descriptor_is_ready_until_the_last_event_is_read, .ranks = 1, .weft_only = true)
{
	struct fid_eq *eq = open_queue(node);
	struct pollfd wait = { .events = POLLIN };
	struct fid *fid = &eq->fid;
	struct fi_eq_entry entry;
	uint32_t event;

	CALL(fi_control(fid, FI_GETWAIT, &wait.fd));
	for (int i = 0; i < 10; i++)
		write_event(eq, i);
	CHECK_EQ(fi_eq_read(eq, &event, &entry, 1, 0), -FI_ETOOSMALL);
	for (int i = 0; i < 20; i++) {
		CHECK_EQ(fi_trywait(node->fabric, &fid, 1), -FI_EAGAIN);
		CHECK_EQ(poll(&wait, 1, 0), 1);
		CHECK_EQ(fi_eq_read(eq, &event, &entry, sizeof(entry), i % 2 ? 0 : FI_PEEK),
			 sizeof(entry));
		CHECK_EQ(entry.data, i / 2);
	}
	CALL(fi_trywait(node->fabric, &fid, 1));
	CHECK_EQ(poll(&wait, 1, 0), 0);
	write_event(eq, 0);
	CALL(fi_close(fid));
}

static void *write_later(void *eq)
{
	job_sleep(0.02);
	write_event(eq, 7);
	return NULL;
}

JOB(eq, a_wait_ends_with_its_timeout_or_an_event, .ranks = 1, .weft_only = true)
{
	struct fid_eq *eq = open_queue(node);
	struct fi_eq_entry entry;
	pthread_t writer;
	uint32_t event;

	CHECK_EQ(fi_eq_sread(eq, &event, &entry, sizeof(entry), 10, 0), -FI_EAGAIN);
	CHECK(!pthread_create(&writer, NULL, write_later, eq));
	CHECK_EQ(fi_eq_sread(eq, &event, &entry, sizeof(entry), -1, 0), sizeof(entry));
	CHECK(event == FI_NOTIFY && entry.data == 7);
	pthread_join(writer, NULL);
	CALL(fi_close(&eq->fid));
}
