/* Each proof is a keyed hash over input of a different length, so none can stand for another. */
#include "tcp/proof.h"

#include "base/secret.h"

static uint64_t prove(const struct weft_address *callee, const void *bytes, size_t length)
{
	return weft_keyed_hash((struct weft_secret){ { callee->token, callee->id } }, bytes,
			       length);
}

/* Whoever listens at a wrong address must not learn the caller's own token. */
static void toggle_mask(const struct weft_address *callee, struct tcp_hello *hello)
{
	hello->source.token ^= prove(callee, &hello->nonce, sizeof(hello->nonce));
}

struct tcp_hello tcp_make_hello(const struct weft_address *callee,
				const struct weft_address *source, uint64_t precedence)
{
	struct tcp_hello hello = { .magic = TCP_HELLO_MAGIC,
				   .version = WEFT_WIRE_VERSION,
				   .nonce = weft_random(),
				   .precedence = precedence,
				   .source = *source };

	toggle_mask(callee, &hello);
	hello.proof = prove(callee, &hello, offsetof(struct tcp_hello, proof));
	return hello;
}

enum tcp_verdict tcp_open_hello(const struct weft_address *callee, struct tcp_hello *hello)
{
	if (hello->magic != TCP_HELLO_MAGIC || hello->version != WEFT_WIRE_VERSION)
		return TCP_WRONG_VERSION;
	if (hello->proof != prove(callee, hello, offsetof(struct tcp_hello, proof)))
		return TCP_WRONG_TOKEN;
	toggle_mask(callee, hello);
	return weft_address_is_valid(&hello->source) ? TCP_CHALLENGE : TCP_WRONG_VERSION;
}

struct tcp_reply tcp_make_reply(const struct weft_address *callee, enum tcp_verdict verdict,
				uint64_t caller_nonce, uint64_t callee_nonce)
{
	uint64_t words[] = { verdict, caller_nonce, callee_nonce };

	/* A stranger gets nothing against which to try guesses at its leisure. */
	if (verdict >= TCP_WRONG_TOKEN)
		return (struct tcp_reply){ .magic = TCP_REPLY_MAGIC, .verdict = verdict };
	return (struct tcp_reply){ TCP_REPLY_MAGIC, verdict, callee_nonce,
				   prove(callee, words, sizeof(words)) };
}

bool tcp_reply_is_proven(const struct weft_address *callee, const struct tcp_reply *reply,
			 uint64_t caller_nonce)
{
	return reply->magic == TCP_REPLY_MAGIC && reply->verdict < TCP_WRONG_TOKEN &&
	       reply->proof ==
		       tcp_make_reply(callee, reply->verdict, caller_nonce, reply->nonce).proof;
}
