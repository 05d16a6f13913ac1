/* Settings as people type them. */
#include "base/parse.h"

#include <criterion/criterion.h>

Test(settings, sizes)
{
	static const struct {
		const char *text;
		size_t size;
	} good[] = {
		{ "0", 0 },
		{ "4096", 4096 },
		{ "512b", 512 },
		{ "64M", 64 << 20 },
		{ " 64 mb ", 64 << 20 },
		{ "16KiB", 16 << 10 },
		{ "1.5 G", 3ULL << 29 },
		{ "2t", 2ULL << 40 },
	};
	static const char *const bad[] = { "",    "M",    "-1",  "64 MM",
					   "64x", "1,5G", "1 2", "99999999999T" };
	size_t size;

	for (size_t i = 0; i < weft_array_size(good); i++) {
		cr_assert(weft_parse_size(good[i].text, &size), "%s", good[i].text);
		cr_assert_eq(size, good[i].size, "%s", good[i].text);
	}
	for (size_t i = 0; i < weft_array_size(bad); i++) {
		size = 7;
		cr_assert_not(weft_parse_size(bad[i], &size), "%s", bad[i]);
		cr_assert_eq(size, 7);
	}
}

Test(settings, times)
{
	static const char *const good[] = { "90", "90s", " 90 Seconds ", "1.5 min" };
	static const char *const bad[] = { "", "s", "1k", "10ms", "1 s min", "-1" };
	size_t seconds;

	for (size_t i = 0; i < weft_array_size(good); i++)
		cr_assert(weft_parse_seconds(good[i], &seconds) && seconds == 90, "%s", good[i]);
	for (size_t i = 0; i < weft_array_size(bad); i++)
		cr_assert_not(weft_parse_seconds(bad[i], &seconds), "%s", bad[i]);
}

Test(settings, lists_of_names)
{
	static const char *const names[] = { "shm", "verbs" };
	unsigned chosen;

	cr_assert(weft_parse_names("SHM, Verbs", names, 2, &chosen) && chosen == 3);
	cr_assert(weft_parse_names(" verbs,", names, 2, &chosen) && chosen == 2);
	cr_assert_not(weft_parse_names("shm,tcp", names, 2, &chosen));
	cr_assert_not(weft_parse_names("sh", names, 2, &chosen));
	cr_assert_not(weft_parse_names(" , ", names, 2, &chosen));
}

Test(settings, yes_and_no)
{
	bool value;

	cr_assert(weft_parse_bool(" Yes ", &value) && value);
	cr_assert(weft_parse_bool("OFF", &value) && !value);
	cr_assert(weft_parse_bool("1", &value) && value);
	cr_assert_not(weft_parse_bool("yes no", &value));
	cr_assert(weft_parse_bool("y\r", &value) && value);
	cr_assert(weft_parse_bool("false", &value) && !value);
	cr_assert_not(weft_parse_bool("2", &value));
}

Test(settings, ports)
{
	static const char *const good[] = { "5000-5100", " 5000 - 5100 ", "5000:5100",
					    "5000..5100" };
	static const char *const bad[] = {
		"", "0-5", "5000-", "-5", "9-8", "1-65536", "1-2-3", "x"
	};
	struct weft_ports ports;

	for (size_t i = 0; i < weft_array_size(good); i++)
		cr_assert(weft_parse_ports(good[i], &ports) && ports.first == 5000 &&
				  ports.last == 5100,
			  "%s", good[i]);
	for (size_t i = 0; i < weft_array_size(bad); i++)
		cr_assert_not(weft_parse_ports(bad[i], &ports), "%s", bad[i]);
	cr_assert(weft_parse_ports("7471", &ports) && ports.first == 7471 && ports.last == 7471);
}
