/* Reads settings as people type them, and reports them under GASNET_VERBOSEENV. */
#include "tools/words.h"

#include <gasnet_tools.h>
#include <search.h>
#include <weft/size.h>

int gasneti_quiet_environment;

/* These give the value of the longest start of `text` that is a number, and whether that is all. */
static bool parse_count(const char *text, int64_t *value)
{
	bool hexadecimal = !strncasecmp(text + strspn(text, " \t\r\n+-"), "0x", 2);
	char *end;

	errno = 0;
	*value = strtoll(text, &end, hexadecimal ? 16 : 10);
	return end != text && !errno && !*skip_spaces(end);
}

static bool parse_integer(const char *text, uint64_t unit, int64_t *value)
{
	if (!unit)
		return parse_count(text, value);

	long double size = 0;
	const char *rest = weft_read_size(text, &size, &unit);

	size *= unit;
	bool in_range = size >= -0x1p63L && size < 0x1p63L;

	*value = in_range ? (int64_t)size : size < 0 ? INT64_MIN : INT64_MAX;
	return rest && !*rest && in_range;
}

int64_t gasnett_parse_int(const char *text, uint64_t unit)
{
	int64_t value = 0;

	if (text)
		parse_integer(text, unit, &value);
	return value;
}

char *gasnett_format_number(int64_t value, char *buffer, size_t size, int is_memory_size)
{
	char suffix[4] = "";

	if (is_memory_size) {
		int scale = 0;

		for (; value && value % 1024 == 0; value /= 1024)
			scale++;
		snprintf(suffix, sizeof(suffix), " %.*sB", scale > 0,
			 &"KMGTPE"[scale ? scale - 1 : 0]);
	}
	snprintf(buffer, size, "%" PRId64 "%s", value, suffix);
	return buffer;
}

void gasnett_setenv(const char *key, const char *value)
{
	if (setenv(key, value, 1))
		gasnett_fatalerror_nopos("gasnett_setenv(\"%s\"): %s", key, strerror(errno));
}

void gasnett_unsetenv(const char *key)
{
	if (unsetenv(key))
		gasnett_fatalerror_nopos("gasnett_unsetenv(\"%s\"): %s", key, strerror(errno));
}

char *gasnett_getenv(const char *key)
{
	return key ? getenv(key) : NULL;
}

/* A blank value counts as none. */
static const char *typed_value(const char *key)
{
	const char *text = gasnett_getenv(key);

	return text && *skip_spaces(text) ? skip_spaces(text) : NULL;
}

int gasnett_verboseenv(void)
{
	const char *text = typed_value("GASNET_VERBOSEENV");

	return text && parse_answer(text) != 0 && !gasneti_quiet_environment;
}

static int compare_keys(const void *left, const void *right)
{
	return strcmp(left, right);
}

static bool first_report_of(const char *key)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *reported;

	pthread_mutex_lock(&lock);
	char *copy = tfind(key, &reported, compare_keys) ? NULL : strdup(key);

	if (copy)
		tsearch(copy, &reported, compare_keys);
	pthread_mutex_unlock(&lock);
	return copy != NULL;
}

void gasnett_envstr_display(const char *key, const char *value, int is_default)
{
	if (gasnett_verboseenv() && first_report_of(key))
		fprintf(stderr, "ENV parameter: %s = %s%s\n", key, value ? value : "*not set*",
			is_default ? "   (default)" : "");
}

void gasnett_envint_display(const char *key, int64_t value, int is_default, int is_memory_size)
{
	char text[32];

	gasnett_format_number(value, text, sizeof(text), is_memory_size);
	gasnett_envstr_display(key, text, is_default);
}

void gasnett_envdbl_display(const char *key, double value, int is_default)
{
	char text[32];

	snprintf(text, sizeof(text), "%g", value);
	gasnett_envstr_display(key, text, is_default);
}

char *gasnett_getenv_withdefault(const char *key, const char *fallback)
{
	char *text = gasnett_getenv(key);

	gasnett_envstr_display(key, text ? text : fallback, !text);
	return text ? text : (char *)fallback;
}

int gasnett_getenv_yesno_withdefault(const char *key, int fallback)
{
	const char *text = typed_value(key);
	int answer = text ? parse_answer(text) : !!fallback;

	if (answer < 0)
		gasnett_fatalerror_nopos("%s='%s' is neither yes nor no", key, text);
	gasnett_envstr_display(key, answer ? "YES" : "NO", !text);
	return answer;
}

int64_t gasnett_getenv_int_withdefault(const char *key, int64_t fallback, uint64_t unit)
{
	const char *text = typed_value(key);
	int64_t value = fallback;

	if (text && !parse_integer(text, unit, &value))
		gasnett_fatalerror_nopos("%s='%s' is not %s", key, text,
					 unit ? "a size, such as 64M or 1.5 GB" : "an integer");
	gasnett_envint_display(key, value, !text, unit != 0);
	return value;
}

static bool parse_fraction(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text)
		return false;
	text = skip_spaces(end);
	if (*text != '/')
		return !*text;

	double divisor = strtod(text + 1, &end);

	if (divisor == 0)
		return false;
	*value /= divisor;
	return !*skip_spaces(end);
}

double gasnett_getenv_dbl_withdefault(const char *key, double fallback)
{
	const char *text = typed_value(key);
	double value = fallback;

	if (text && !parse_fraction(text, &value))
		gasnett_fatalerror_nopos("%s='%s' is not a number, such as 1.5 or 3/8", key, text);
	gasnett_envdbl_display(key, value, !text);
	return value;
}
