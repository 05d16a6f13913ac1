/* Checksums and counts of zero bytes. */
#include <gasnet_tools.h>

/* 64-bit FNV-1a. */
uint64_t gasnett_checksum(const void *bytes, int length)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (int i = 0; i < length; i++)
		hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

int gasnett_count0s_uint64_t(uint64_t word)
{
	const uint64_t ones = UINT64_C(0x0101010101010101), low_bits = 0x7f * ones;
	/* The sum carries into the top bit of each byte that has a low bit set. */
	uint64_t nonzero = (((word & low_bits) + low_bits) | word) >> 7 & ones;

	return 8 - (int)(nonzero * ones >> 56);
}

size_t gasnett_count0s(const void *bytes, size_t length)
{
	const unsigned char *next = bytes;
	size_t zeros = 0;
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		zeros += gasnett_count0s_uint64_t(word);
	}
	while (length--)
		zeros += !*next++;
	return zeros;
}

size_t gasnett_count0s_copy(void *restrict destination, const void *restrict source, size_t length)
{
	return gasnett_count0s(memcpy(destination, source, length), length);
}
