/* weft-bench's arithmetic: sizes, payloads, quantiles, and the sorting of samples. */
#include "bench/payload.h"
#include "bench/report.h"
#include "bench/sizes.h"
#include "command.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

static void expect_sizes(const char *text, const size_t *expected, size_t count)
{
	struct sizes sizes;

	cr_assert_null(sizes_parse(text, &sizes), "%s", text);
	cr_assert_eq(sizes.count, count, "%s gives %zu sizes", text, sizes.count);
	cr_expect_arr_eq(sizes.values, expected, count * sizeof(*expected), "%s", text);
}

Test(bench_sizes, are_read_as_people_type_them)
{
	expect_sizes("0, 200B,1.5k , 64 mb,1GiB", (size_t[]){ 0, 200, 1536, 64 << 20, 1 << 30 }, 5);
	expect_sizes("0:10", (size_t[]){ 0, 1, 2, 4, 8, 10 }, 6);
	expect_sizes("1K:4K:2", (size_t[]){ 1024, 1448, 2048, 2896, 4096 }, 5);
}

Test(bench_sizes, nonsense_is_refused)
{
	static const char *const texts[] = { "",      "-1",      "8,",    "8 9",   "8:4", "1T",
					     "1:8:0", "1:1G:64", "1e400", "1,024", "nan" };
	struct sizes sizes;

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		cr_expect_not_null(sizes_parse(texts[i], &sizes), "'%s' was taken", texts[i]);
}

Test(bench_sizes, are_printed_exactly)
{
	char text[WEFT_SIZE_TEXT];

	cr_expect_str_eq(weft_format_size(0, text), "0 B");
	cr_expect_str_eq(weft_format_size(1536, text), "1.5 KiB");
	cr_expect_str_eq(weft_format_size(4097, text), "4097 B");
	cr_expect_str_eq(weft_format_size(256 << 20, text), "256 MiB");
}

Test(bench_payload, any_wrong_byte_or_stale_message_is_caught)
{
	char buffer[160];

	for (size_t size = 1; size < sizeof(buffer) - 1; size++) {
		memset(buffer, 0x5a, sizeof(buffer));
		for (int whole = 0; whole < 2; whole++) {
			payload_write(buffer, size, 7, whole);
			cr_assert(payload_holds(buffer, size, 7, whole));
			cr_assert_not(payload_holds(buffer, size, 8, whole));
			cr_assert_eq(buffer[size], 0x5a);
		}
		for (size_t i = 0; i < size; i++) {
			buffer[i] ^= 0x10;
			cr_assert_not(payload_holds(buffer, size, 7, true), "byte %zu of %zu", i,
				      size);
			buffer[i] ^= 0x10;
		}
	}
}

Test(bench_statistics, quartiles_interpolate)
{
	struct summary summary = statistics_summarize((double[]){ 40, 10, 30, 20 }, 4);

	cr_expect_eq(summary.lower_quartile, 17.5);
	cr_expect_eq(summary.median, 25);
	cr_expect_eq(summary.upper_quartile, 32.5);
}

static const struct metric latency[] = { { "latency", UNIT_NANOSECONDS, 1 }, { 0 } };
static const struct pattern ping_pong = { .name = "latency", .metrics = latency };
static struct sample samples[] = {
	{ 0, PLACEMENT_NEAR, false, 60, { 100 } },
	{ 1, PLACEMENT_NEAR, false, 60, { 160 } },
	{ 0, PLACEMENT_FAR, false, 300, { 350 } },
};
static struct measurement measurement = {
	.workload = { .pattern = &ping_pong, .size = 8, .ranks = 2 },
	.samples = samples,
	.sample_count = sizeof(samples) / sizeof(*samples),
};

Test(bench_results, are_compared_within_one_placement)
{
	struct comparison comparison;

	cr_assert(results_compare(&measurement, 0, PLACEMENT_NEAR, &comparison));
	cr_expect_float_eq(results_ratio(&comparison, 1), 1.6, 1e-9);
	cr_expect_float_eq(results_overhead_ratio(&comparison, 1), 2.5, 1e-9);
	cr_assert(results_compare(&measurement, 0, PLACEMENT_FAR, &comparison));
	cr_expect(isnan(results_ratio(&comparison, 1)));
	cr_expect_not(results_compare(&measurement, 0, PLACEMENT_CORE, &comparison));
}

static void expect_report(report_writer *write, const char *name, const char *phrase)
{
	const struct sampling sampling = { .backends = { "weft", name }, .backend_count = 2 };
	const struct results results = { &sampling, &measurement, 1 };
	size_t length;
	char *text;
	FILE *file = open_memstream(&text, &length);

	write(file, &results);
	fclose(file);
	cr_expect_not_null(strstr(text, phrase), "no %s in:\n%s", phrase, text);
	free(text);
}

Test(bench_results, names_stay_text_in_records)
{
	expect_report(report_csv, "=<\"x\">",
		      "\"near\",\"'=<\"\"x\"\">\",60,1,160,160,160,1.6,2.5,\"\"\n");
	expect_report(report_json, "=<\"x\">",
		      "\"backend\": \"=<\\u0022x\\u0022>\", \"floor_ns\": 60");
}

Test(bench_results, names_stay_text_in_plots)
{
	needs_program("gnuplot");
	expect_report(report_plot, "'\"`echo 1`\n@a_{b}\\7<&", ">'\"`echo 1` @a_{b}\\7&lt;&amp;<");
}
