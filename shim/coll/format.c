/* Names the bits of GASNet's masks, for messages. */
#include <gasnetex.h>

struct bit_name {
	uint32_t bit;
	const char *name;
};

/* clang-format off */
#define NAMED(constant) { constant, #constant },
/* clang-format on */
#define NAMED_TYPE(name, type) NAMED(GEX_DT_##name)
#define NAMED_OP(name) NAMED(GEX_OP_##name)
#define NAMED_OPS(name) NAMED(GEX_OP_##name) NAMED(GEX_OP_F##name)
#define FORMAT(text, mask, names) format_mask(text, mask, names, sizeof(names) / sizeof(*(names)))

static size_t append(char *text, size_t length, const char *word)
{
	size_t room = strlen(word) + 2;

	return length + snprintf(text ? text + length : NULL, text ? room : 0, "%s%s",
				 length ? "|" : "", word);
}

static size_t format_mask(char *text, uint32_t mask, const struct bit_name *names, size_t count)
{
	size_t length = 0;
	char rest[16];

	for (size_t i = 0; i < count; i++) {
		if (mask & names[i].bit)
			length = append(text, length, names[i].name);
		mask &= ~names[i].bit;
	}
	snprintf(rest, sizeof(rest), "%#" PRIx32, mask);
	return (mask || !length ? append(text, length, rest) : length) + 1;
}

size_t gasnett_format_dt(char *text, gex_DT_t types)
{
	static const struct bit_name names[] = { _GEX_TYPES(NAMED_TYPE) NAMED(GEX_DT_USER) };

	return FORMAT(text, types, names);
}

size_t gasnett_format_op(char *text, gex_OP_t ops)
{
	/* clang-format off */
	static const struct bit_name names[] = {
		NAMED_OPS(AND) NAMED_OPS(OR) NAMED_OPS(XOR) NAMED_OPS(ADD) NAMED_OPS(SUB)
		NAMED_OPS(MULT) NAMED_OPS(MIN) NAMED_OPS(MAX) NAMED_OPS(INC) NAMED_OPS(DEC)
		NAMED_OPS(CAS) NAMED_OP(SET) NAMED_OP(SWAP) NAMED_OP(GET) NAMED_OP(USER)
		NAMED_OP(USER_NC)
	};
	/* clang-format on */

	return FORMAT(text, ops, names);
}

size_t gasnett_format_ti(char *text, gex_TI_t fields)
{
	/* clang-format off */
	static const struct bit_name names[] = {
		NAMED(GEX_TI_SRCRANK) NAMED(GEX_TI_EP) NAMED(GEX_TI_ENTRY) NAMED(GEX_TI_IS_REQ)
		NAMED(GEX_TI_IS_LONG)
	};
	/* clang-format on */

	return FORMAT(text, fields, names);
}
