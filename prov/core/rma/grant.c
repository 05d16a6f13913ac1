/*
 * Makes grants on demand and, where exposing memory pins it, takes back the oldest when the
 * transport's budget runs out.
 */
#include "core/rma/grant.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct grant {
	struct weft_list connection_entry;
	struct weft_list region_entry;
	struct weft_list domain_entry; /* while it is pinned and not revoked */
	struct weft_connection *connection;
	struct weft_exposure *exposure;
	struct weft_grant_name name;
	bool revoked;
};

static bool pins(const struct weft_connection *connection)
{
	return connection->link->transport->grant_shift;
}

static void drop(struct grant *grant, bool idle)
{
	struct weft_link *link = grant->connection->link;

	link->transport->conceal(link, grant->exposure, idle);
	weft_list_unlink(&grant->connection_entry);
	weft_list_unlink(&grant->region_entry);
	weft_list_unlink(&grant->domain_entry);
	free(grant);
}

static bool is_barred(const struct grant *grant)
{
	struct weft_link *link = grant->connection->link;

	return link->transport->bar(link, grant->exposure);
}

static void revoke_grant(struct grant *grant)
{
	struct weft_connection *connection = grant->connection;

	if (grant->revoked)
		return;
	weft_outbox_send(connection, WEFT_REVOKE, &grant->name, sizeof(grant->name),
			 pins(connection) ? WEFT_PACKET_URGENT : WEFT_PACKET_ORDINARY);
	if (!pins(connection) && is_barred(grant)) {
		drop(grant, true);
		return;
	}
	grant->revoked = true;
	weft_list_remove(&grant->domain_entry);
	weft_list_unlink(&grant->connection_entry);
	weft_list_append(&connection->grants.revoked, &grant->connection_entry);
}

void weft_grant_revoke_region(struct weft_region *region)
{
	struct grant *grant;

	weft_list_for_each_safe(grant, &region->grants, region_entry)
		revoke_grant(grant);
}

struct weft_connection *weft_grant_settle_region(struct weft_region *region, bool force)
{
	struct weft_connection *holder = NULL;
	struct grant *grant;

	weft_list_for_each_safe(grant, &region->grants, region_entry) {
		if (!grant->revoked)
			continue;
		if (pins(grant->connection) ? force : is_barred(grant))
			drop(grant, !pins(grant->connection));
		else
			holder = grant->connection;
	}
	return holder;
}

void weft_grant_revoke_endpoint(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection;
	struct grant *grant;

	weft_list_for_each(connection, &endpoint->connections, entry)
		weft_list_for_each_safe(grant, &connection->grants.live, connection_entry)
			revoke_grant(grant);
}

void weft_grant_drop_connection(struct weft_connection *connection)
{
	struct grant *grant;

	weft_list_splice(&connection->grants.live, &connection->grants.revoked);
	weft_list_for_each_safe(grant, &connection->grants.live, connection_entry)
		drop(grant, false);
}

static void evict(struct weft_domain *domain)
{
	struct grant *grant;
	int evictions = 0;

	weft_list_for_each_safe(grant, &domain->grants, domain_entry) {
		if (evictions++ == WEFT_EVICTIONS)
			break;
		revoke_grant(grant);
	}
}

/*
 * A region with holes, such as the whole address space, is one whose owner maps and unmaps as it
 * likes, whatever it has promised.
 */
static bool is_wholly_mapped(struct weft_domain *domain, struct weft_region *region)
{
	uintptr_t start = region->base & -(uintptr_t)sysconf(_SC_PAGESIZE);

	if (region->lease)
		return region->wholly_mapped;
	region->lease = ++domain->last_id;
	region->wholly_mapped =
		region->base && region->extent.length < WEFT_MESSAGE_LIMIT &&
		!msync((void *)start, region->base - start + region->extent.length, MS_ASYNC);
	return region->wholly_mapped;
}

static bool counts_accesses(const struct weft_endpoint *endpoint, const struct weft_region *region)
{
	for (size_t i = 0; i < endpoint->rx_count; i++)
		if (endpoint->rx[i].remote_read_counter || endpoint->rx[i].remote_write_counter)
			return true;
	return region->counter;
}

/* The part of the region that falls in the named grant. */
static struct weft_extent clip(const struct weft_extent *region, uint64_t index, unsigned shift)
{
	uint64_t first = weft_max(index << shift, region->start);
	uint64_t last = weft_min(((index + 1) << shift) - 1, region->start + (region->length - 1));

	if (!shift)
		return *region;
	return (struct weft_extent){ first,
				     region->length && first <= last ? last - first + 1 : 0 };
}

static void try_to_grant(struct weft_connection *connection, struct weft_region *region,
			 struct weft_grant_packet *answer)
{
	struct weft_domain *domain = connection->endpoint->domain;
	struct weft_link *link = connection->link;
	struct grant *grant;
	int error;

	answer->region = region->extent;
	answer->extent = clip(&region->extent, answer->name.index, link->transport->grant_shift);
	answer->access = region->access;
	if (is_wholly_mapped(domain, region))
		answer->access |=
			WEFT_ACCESS_REGISTERED | (domain->fixed_pages ? WEFT_ACCESS_FIXED : 0);
	answer->notify = counts_accesses(connection->endpoint, region);
	answer->final = pins(connection) && !domain->fixed_pages;
	/* Nothing would tell of pinned pages that have gone stale. */
	if (!answer->extent.length || !region->access ||
	    (pins(connection) && !(answer->access & WEFT_ACCESS_FIXED)))
		return;
	grant = calloc(1, sizeof(*grant));
	if (!grant)
		return;
	error = link->transport->expose(link, weft_region_pointer(region, answer->extent.start),
					answer->extent.length, answer->access,
					domain->fixed_pages ? region->lease : 0, &grant->exposure,
					&answer->descriptor);
	if (error) {
		free(grant);
		if (error == -FI_ENOMEM)
			evict(domain);
		return;
	}
	answer->name.id = ++domain->last_id;
	grant->name = answer->name;
	grant->connection = connection;
	weft_list_append(&connection->grants.live, &grant->connection_entry);
	weft_list_append(&region->grants, &grant->region_entry);
	weft_list_init(&grant->domain_entry);
	if (pins(connection))
		weft_list_append(&domain->grants, &grant->domain_entry);
}

int weft_grant_on_ask(struct weft_connection *connection, weft_unused uint16_t kind,
		      const void *packet, size_t length)
{
	struct weft_grant_packet answer = { 0 };
	struct weft_region *region;

	if (!weft_packet_read(&answer.name, sizeof(answer.name), packet, length) || answer.name.id)
		return WEFT_MALFORMED;
	region = weft_region_find(connection->endpoint->domain, answer.name.key);
	if (!region)
		answer.refusal = WEFT_REFUSED_KEY;
	else if (connection->link->transport->expose)
		try_to_grant(connection, region, &answer);
	weft_outbox_send(connection, WEFT_GRANT, &answer, sizeof(answer), WEFT_PACKET_URGENT);
	return 0;
}

int weft_grant_on_release(struct weft_connection *connection, weft_unused uint16_t kind,
			  const void *packet, size_t length)
{
	struct weft_grant_name name;
	struct grant *grant;

	if (!weft_packet_read(&name, sizeof(name), packet, length) || !pins(connection))
		return WEFT_MALFORMED;
	weft_list_for_each(grant, &connection->grants.revoked, connection_entry) {
		if (grant->name.id == name.id) {
			drop(grant, true);
			break;
		}
	}
	return 0;
}
