/* The messages of the handshake, and their proofs that the sender holds the callee's token. */
#ifndef WEFT_TCP_PROOF_H
#define WEFT_TCP_PROOF_H

#include "tcp/wire.h"

struct tcp_hello tcp_make_hello(const struct weft_address *callee,
				const struct weft_address *source, uint64_t precedence);
/* Returns TCP_CHALLENGE, having unmasked the source's token, or the reason for a refusal. */
enum tcp_verdict tcp_open_hello(const struct weft_address *callee, struct tcp_hello *hello);

struct tcp_reply tcp_make_reply(const struct weft_address *callee, enum tcp_verdict verdict,
				uint64_t caller_nonce, uint64_t callee_nonce);
bool tcp_reply_is_proven(const struct weft_address *callee, const struct tcp_reply *reply,
			 uint64_t caller_nonce);

#endif
