/* Fuzzes addresses, their text form, and settings. Nothing is dialled or looked up. */
#include "api/resolve.h"
#include "base/interface.h"
#include "base/parse.h"
#include "base/settings.h"
#include "subject.h"

#include <string.h>

static const uint32_t formats[] = { FI_FORMAT_UNSPEC, FI_SOCKADDR_IN, FI_SOCKADDR_IN6 };

static void print_address(struct fid_av *av, const void *address, size_t room)
{
	char *text = malloc(room + 1);

	fi_av_straddr(av, address, text + 1, &room);
	free(text);
}

/* An address that is accepted must come back as one that is accepted and looks the same. */
static void insert_address(struct fid_av *av, size_t size, struct input *input)
{
	void *address = malloc(size), *found = calloc(2, size), *again = (char *)found + size;
	fi_addr_t index = 0, second = 0;
	size_t length = size;

	take_words(input, address, size);
	print_address(av, address, take_byte(input));
	if (fi_av_insert(av, address, 1, &index, 0, NULL) == 1) {
		REQUIRE(!fi_av_lookup(av, index, found, &length) && length == size);
		REQUIRE(fi_av_insert(av, found, 1, &second, 0, NULL) == 1);
		REQUIRE(!fi_av_lookup(av, second, again, &length) && !memcmp(found, again, size));
	} else {
		REQUIRE(index == FI_ADDR_NOTAVAIL);
	}
	free(address);
	free(found);
}

static void parse_text(uint32_t format, const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct weft_address address;
	unsigned chosen;
	size_t bytes;
	bool flag;

	weft_address_resolve(format, text, NULL, FI_NUMERICHOST, &address);
	weft_parse_size(text, &bytes);
	weft_parse_seconds(text, &bytes);
	weft_parse_bool(text, &flag);
	weft_parse_ports(text, &(struct weft_ports){ 0 });
	weft_settings.interfaces = text;
	weft_interfaces_check_setting();
	weft_settings.interfaces = NULL;
	weft_parse_names(text, (const char *const[]){ "shm", "verbs" }, 2, &chosen);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fid_domain *domains[weft_array_size(formats)];
	struct input input = { data, size };
	size_t which = take_byte(&input) % weft_array_size(formats);
	struct fid_av *av;

	if (!domains[which])
		domains[which] = subject_open_domain(formats[which]);
	parse_text(formats[which], input.next, input.left);
	REQUIRE(!fi_av_open(domains[which], &(struct fi_av_attr){ 0 }, &av, NULL));
	while (input.left) {
		fi_addr_t index = take_word(&input);

		if (index % 2)
			fi_av_remove(av, &(fi_addr_t){ index / 2 }, 1, 0);
		else
			insert_address(av, weft_address_size(formats[which]), &input);
	}
	REQUIRE(!fi_close(&av->fid));
	return 0;
}
