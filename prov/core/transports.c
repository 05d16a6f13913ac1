/* The one place that names the transports. */
#include "core/transports.h"

#include "base/log.h"
#include "base/parse.h"
#include "base/settings.h"

const char *const weft_transport_names[WEFT_TRANSPORT_LIMIT] = { "shm", "verbs", "tcp" };
static const struct weft_transport *const built[WEFT_TRANSPORT_LIMIT] = {
	[WEFT_SHM] = &weft_shm_transport,
#ifdef WEFT_WITH_VERBS
	[WEFT_VERBS] = &weft_verbs_transport,
#endif
	[WEFT_TCP] = &weft_tcp_transport,
};

const struct weft_transport *weft_transports[WEFT_TRANSPORT_LIMIT + 1];

bool weft_transports_load(void)
{
	bool valid = weft_settings_load_common();
	unsigned chosen = 0;
	size_t count = 0;

	if (!weft_parse_names(weft_settings.transports, weft_transport_names, WEFT_TRANSPORT_LIMIT,
			      &chosen)) {
		weft_warn("FI_WEFT_TRANSPORTS=%s is not a list of shm, verbs and tcp",
			  weft_settings.transports);
		valid = false;
	}
	for (size_t i = 0; i < WEFT_TRANSPORT_LIMIT; i++) {
		if (!built[i])
			continue;
		if (built[i]->load_settings)
			valid &= built[i]->load_settings();
		if (chosen & 1U << i)
			weft_transports[count++] = built[i];
	}
	weft_transports[count] = NULL;
	return valid;
}

static bool is_allowed(enum weft_transport_id id)
{
	for (const struct weft_transport **transport = weft_transports; *transport; transport++)
		if ((*transport)->id == id)
			return true;
	return false;
}

bool weft_transports_may_skip(const struct weft_transport *transport, int error)
{
	if (error == -FI_ENODEV)
		return true;
	if (transport->id != WEFT_VERBS || error == -FI_EADDRINUSE || !is_allowed(WEFT_TCP))
		return false;
	weft_warn("falling back from the RDMA device to TCP for all peers: %s",
		  weft_errno_text(-error));
	return true;
}

/* TCP does so on any host, which spares the others a survey of their devices. */
bool weft_transports_reach_other_hosts(void)
{
	if (is_allowed(WEFT_TCP))
		return true;
	for (const struct weft_transport **transport = weft_transports; *transport; transport++)
		if ((*transport)->reaches_other_hosts && (*transport)->reaches_other_hosts())
			return true;
	return false;
}

bool weft_transports_usable(void)
{
	return weft_transports[0] == &weft_shm_transport || weft_transports_reach_other_hosts();
}
