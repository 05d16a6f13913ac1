/* The GASNet tools, which need no job. */
#include <gasnet_tools.h>

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>

Test(tools, sizes_are_read_as_people_type_them)
{
	static const struct {
		const char *text;
		int64_t bytes;
	} cases[] = {
		{ "64M", 64 << 20 },   { " 64 mb ", 64 << 20 },
		{ "1.5GiB", 3 << 29 }, { "3", 3 << 10 },
		{ "3 B", 3 },          { "0x10", 16 << 10 },
		{ "2 TB", 2LL << 40 }, { "", 5 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		gasnett_setenv("SIZE", cases[i].text);
		cr_expect_eq(gasnett_getenv_int_withdefault("SIZE", 5, 1024), cases[i].bytes, "%s",
			     cases[i].text);
	}
}

Test(tools, formatted_numbers_parse_back)
{
	char text[32];

	cr_expect_str_eq(gasnett_format_number(3 << 20, text, sizeof(text), 1), "3 MB");
	for (int shift = 0; shift < 63; shift++) {
		for (int64_t value = (1LL << shift) - 1; value <= 1LL << shift; value++) {
			cr_assert_eq(
				gasnett_parse_int(gasnett_format_number(value, text, 32, 1), 1),
				value);
			cr_assert_eq(
				gasnett_parse_int(gasnett_format_number(-value, text, 32, 0), 0),
				-value);
		}
	}
}

Test(tools, answers_and_fractions)
{
	gasnett_setenv("ANSWER", " Yes");
	cr_expect_eq(gasnett_getenv_yesno_withdefault("ANSWER", 0), 1);
	gasnett_setenv("ANSWER", "off");
	cr_expect_eq(gasnett_getenv_yesno_withdefault("ANSWER", 1), 0);
	gasnett_unsetenv("ANSWER");
	cr_expect_eq(gasnett_getenv_yesno_withdefault("ANSWER", 1), 1);
	gasnett_setenv("PART", "3 / 8");
	cr_expect_eq(gasnett_getenv_dbl_withdefault("PART", 0), 0.375);
}

Test(tools, a_mistyped_size_is_fatal, .init = cr_redirect_stderr, .signal = SIGABRT)
{
	gasnett_setenv("SIZE", "12 parsecs");
	gasnett_getenv_int_withdefault("SIZE", 0, 1);
}

Test(tools, verbose_settings_are_reported_once, .init = cr_redirect_stderr)
{
	gasnett_setenv("GASNET_VERBOSEENV", "1");
	gasnett_getenv_int_withdefault("UNSET_SIZE", 2048, 1);
	gasnett_getenv_int_withdefault("UNSET_SIZE", 2048, 1);
	cr_expect_stderr_eq_str("ENV parameter: UNSET_SIZE = 2 KB   (default)\n");
}

Test(tools, zero_bytes_are_counted)
{
	const char bytes[] = "\x80\0\1\0\0abcdefg\0\xff\0zyx";
	char copy[sizeof(bytes)];

	cr_expect_eq(gasnett_count0s_copy(copy, bytes, sizeof(bytes)), 6);
	cr_expect_arr_eq(copy, bytes, sizeof(bytes));
	cr_expect_eq(gasnett_count0s_uint32_t(0x80000100), 2);
}

#define THREADS 4
#define ROUNDS 20000

static gasnett_atomic64_t total = gasnett_atomic64_init(0);
static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
static int guarded;
GASNETT_THREADKEY_DEFINE(own);

static void *contend(void *argument)
{
	gasnett_threadkey_set(own, argument);
	for (int round = 0; round < ROUNDS; round++) {
		gasnett_atomic64_add(&total, 1ULL << 32, GASNETT_ATOMIC_REL);
		gasnett_mutex_lock(&mutex);
		guarded++;
		gasnett_mutex_unlock(&mutex);
	}
	return gasnett_threadkey_get(own);
}

Test(tools, atomics_locks_and_keys_hold_under_threads)
{
	pthread_t threads[THREADS];
	char names[THREADS];
	void *kept;

	for (int i = 0; i < THREADS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, contend, &names[i]), 0);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &kept);
		cr_expect_eq(kept, &names[i]);
	}
	cr_expect_eq(gasnett_atomic64_read(&total, 0), (uint64_t)THREADS * ROUNDS << 32);
	cr_expect_eq(guarded, THREADS * ROUNDS);
}
