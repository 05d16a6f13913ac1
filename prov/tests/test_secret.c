/* The keyed hash, against the example in SipHash's paper. */
#include "base/secret.h"

#include <criterion/criterion.h>

Test(secret, is_siphash)
{
	struct weft_secret key = { { 0x0706050403020100, 0x0f0e0d0c0b0a0908 } };
	uint8_t message[15];

	for (size_t i = 0; i < sizeof(message); i++)
		message[i] = i;
	cr_assert_eq(weft_keyed_hash(key, message, sizeof(message)), 0xa129ca6149be45e5);
}
