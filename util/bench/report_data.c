/* CSV and JSON, which hold the same records: one for each figure, placement and back end. */
#include "report.h"

#include <math.h>

enum {
	FIELD_COUNT = 15
};

static const char *const field_names[FIELD_COUNT] = {
	"pattern",   "workload",       "size",     "metric",         "unit",
	"placement", "backend",        "floor_ns", "samples",        "lower_quartile",
	"median",    "upper_quartile", "ratio",    "overhead_ratio", "note",
};

/* Text if it has any, else a number, which is NAN if there is none. */
struct field {
	const char *text;
	double number;
};

typedef void record_writer(FILE *file, const struct field *fields, size_t index);

struct exporter {
	FILE *file;
	record_writer *write;
	const struct sampling *sampling;
	size_t written;
};

static void export_record(struct exporter *exporter, const struct measurement *measurement,
			  const struct comparison *comparison, enum placement placement,
			  unsigned backend)
{
	const struct summary *summary = &comparison->backends[backend];
	const struct workload *workload = &measurement->workload;
	char title[RESULTS_TEXT_SIZE];
	bool measured = summary->count;
	const struct field fields[FIELD_COUNT] = {
		{ .text = workload->pattern->name },
		{ .text = results_describe(workload, title) },
		{ .number = (double)workload->size },
		{ .text = comparison->metric->name },
		{ .text = unit_name(comparison->metric->unit) },
		{ .text = placement_name(placement) },
		{ .text = exporter->sampling->backends[backend] },
		{ .number = comparison->hop > 0 ? comparison->hop : NAN },
		{ .number = (double)summary->count },
		{ .number = measured ? summary->lower_quartile : NAN },
		{ .number = measured ? summary->median : NAN },
		{ .number = measured ? summary->upper_quartile : NAN },
		{ .number = backend ? results_ratio(comparison, backend) : NAN },
		{ .number = backend ? results_overhead_ratio(comparison, backend) : NAN },
		{ .text = measurement->excuses[backend] },
	};

	exporter->write(exporter->file, fields, exporter->written++);
}

/* A back end that declined or failed gets one record, with its excuse, in placement "any". */
static void export_metric(struct exporter *exporter, const struct measurement *measurement,
			  unsigned metric)
{
	struct comparison comparison;

	for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
		results_compare(measurement, metric, placement, &comparison);
		for (unsigned backend = 0; backend < exporter->sampling->backend_count; backend++)
			if (comparison.backends[backend].count ||
			    (placement == PLACEMENT_ANY && measurement->excuses[backend][0]))
				export_record(exporter, measurement, &comparison, placement,
					      backend);
	}
}

static void export_all(FILE *file, const struct results *results, record_writer *write)
{
	struct exporter exporter = { file, write, results->sampling, 0 };

	for (size_t i = 0; i < results->count; i++) {
		const struct measurement *measurement = &results->measurements[i];
		unsigned metrics = pattern_metric_count(measurement->workload.pattern);

		for (unsigned metric = 0; metric < metrics; metric++)
			export_metric(&exporter, measurement, metric);
	}
}

static void write_number(FILE *file, double number)
{
	fprintf(file, number == floor(number) ? "%.0f" : "%.6g", number);
}

/* An apostrophe keeps a spreadsheet from taking the text for a formula. */
static void write_csv_text(FILE *file, const char *text)
{
	fputs(text[0] && strchr("=+-@\t\r", text[0]) ? "\"'" : "\"", file);
	for (; *text; text++)
		fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
	fputc('"', file);
}

static void write_csv_record(FILE *file, const struct field *fields, size_t index)
{
	(void)index;
	for (int i = 0; i < FIELD_COUNT; i++) {
		if (fields[i].text)
			write_csv_text(file, fields[i].text);
		else if (isfinite(fields[i].number))
			write_number(file, fields[i].number);
		fputc(i + 1 < FIELD_COUNT ? ',' : '\n', file);
	}
}

void report_csv(FILE *file, const struct results *results)
{
	for (int i = 0; i < FIELD_COUNT; i++)
		fprintf(file, "%s%c", field_names[i], i + 1 < FIELD_COUNT ? ',' : '\n');
	export_all(file, results, write_csv_record);
}

static void write_json_text(FILE *file, const char *text)
{
	fputc('"', file);
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
			fprintf(file, "\\u%04x", (unsigned)*text);
		else
			fputc(*text, file);
	}
	fputc('"', file);
}

static void write_json_record(FILE *file, const struct field *fields, size_t index)
{
	fputs(index ? ",\n{" : "\n{", file);
	for (int i = 0; i < FIELD_COUNT; i++) {
		fprintf(file, "%s\"%s\": ", i ? ", " : "", field_names[i]);
		if (fields[i].text)
			write_json_text(file, fields[i].text);
		else if (isfinite(fields[i].number))
			write_number(file, fields[i].number);
		else
			fputs("null", file);
	}
	fputc('}', file);
}

void report_json(FILE *file, const struct results *results)
{
	fputc('[', file);
	export_all(file, results, write_json_record);
	fputs("\n]\n", file);
}
