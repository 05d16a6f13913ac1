/* Plots figures by message size: a row of panels for each metric, a panel for each placement. */
#include "report.h"
#include "sizes.h"
#include "svg.h"

#include <math.h>

#define PANEL_WIDTH 470
#define PANEL_HEIGHT 290
#define LEFT 72
#define RIGHT 26
#define TOP 34
#define BOTTOM 36
#define KEY_HEIGHT 28
#define MOST_SIZE_LABELS 6

/* One metric of a series. Every panel of a row has the same axes. */
struct row {
	const struct sampling *sampling;
	const struct measurement *first, *end;
	unsigned metric;
	enum unit unit;
	double least_x, most_x, least_y, most_y; /* after scaling */
	size_t points[PLACEMENT_COUNT];
};

/* Size 0 stands one step to the left of size 1. */
static double scale_x(size_t size)
{
	return size ? log2((double)size) : -1;
}

static bool is_logarithmic(const struct row *row)
{
	return row->unit == UNIT_NANOSECONDS || row->unit == UNIT_MILLIONS_A_SECOND;
}

static double scale_y(const struct row *row, double figure)
{
	return is_logarithmic(row) ? log10(fmax(figure, 1e-6)) : figure;
}

static double step_y(const struct row *row)
{
	double decade = pow(10, floor(log10(row->most_y / 3)));

	if (is_logarithmic(row))
		return 1;
	return decade * (row->most_y / decade > 15 ? 5 : row->most_y / decade > 7 ? 2 : 1);
}

static void include_sample(struct row *row, const struct comparison *comparison)
{
	for (unsigned backend = 0; backend < row->sampling->backend_count; backend++) {
		double y = scale_y(row, comparison->backends[backend].median);

		if (!comparison->backends[backend].count)
			continue;
		row->least_y = fmin(row->least_y, y);
		row->most_y = fmax(row->most_y, y);
	}
}

static void fit_axes(struct row *row)
{
	struct comparison comparison;

	row->least_x = row->most_x = row->least_y = row->most_y = NAN;
	for (const struct measurement *at = row->first; at < row->end; at++) {
		row->least_x = fmin(row->least_x, floor(scale_x(at->workload.size)));
		row->most_x = fmax(row->most_x, ceil(scale_x(at->workload.size)));
		for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
			if (!results_compare(at, row->metric, placement, &comparison))
				continue;
			row->points[placement]++;
			include_sample(row, &comparison);
		}
	}
	row->most_x = fmax(row->most_x, row->least_x + 1);
	row->least_y = is_logarithmic(row) ? floor(row->least_y) : 0;
	if (!(row->most_y > row->least_y))
		row->most_y = row->least_y + 1;
	row->most_y = ceil(row->most_y / step_y(row)) * step_y(row);
}

/* A placement that was met at under half of the sizes makes no curve. */
static bool is_shown(const struct row *row, enum placement placement)
{
	size_t most = 0;

	for (int other = 0; other < PLACEMENT_COUNT; other++)
		if (row->points[other] > most)
			most = row->points[other];
	return 2 * row->points[placement] > most;
}

static double place_x(const struct row *row, double x)
{
	return LEFT +
	       (x - row->least_x) / (row->most_x - row->least_x) * (PANEL_WIDTH - LEFT - RIGHT);
}

static double place_y(const struct row *row, double y)
{
	return TOP +
	       (row->most_y - y) / (row->most_y - row->least_y) * (PANEL_HEIGHT - TOP - BOTTOM);
}

static void label_y(const struct row *row, double y, char text[RESULTS_TEXT_SIZE])
{
	static const char *const times[] = { "ns", "µs", "ms", "s" };
	const char *unit = unit_name(row->unit);

	if (row->unit == UNIT_NANOSECONDS && y >= 0) {
		int thousands = (int)fmin(3, y / 3);

		y -= 3 * thousands;
		unit = times[thousands];
	}
	if (row->unit == UNIT_MILLIONS_A_SECOND && y < 0) {
		unit = y < -3 ? "/s" : "k/s";
		y += y < -3 ? 6 : 3;
	}
	snprintf(text, RESULTS_TEXT_SIZE, "%g %s", is_logarithmic(row) ? pow(10, y) : y, unit);
}

static void draw_axes(FILE *file, const struct row *row)
{
	int step_x = (int)ceil((row->most_x - row->least_x) / MOST_SIZE_LABELS);
	int lines = (int)lround((row->most_y - row->least_y) / step_y(row));
	char text[RESULTS_TEXT_SIZE];

	for (int x = (int)row->most_x; x >= (int)row->least_x; x -= step_x) {
		svg_line(file, place_x(row, x), TOP, place_x(row, x), PANEL_HEIGHT - BOTTOM,
			 SVG_GRID, 1);
		svg_text(file, place_x(row, x), PANEL_HEIGHT - BOTTOM + 16, "middle",
			 sizes_format(x < 0 ? 0 : (size_t)1 << x, text));
	}
	for (int line = 0; line <= lines; line++) {
		double y = row->least_y + line * step_y(row);

		svg_line(file, LEFT, place_y(row, y), PANEL_WIDTH - RIGHT, place_y(row, y),
			 SVG_GRID, 1);
		label_y(row, y, text);
		svg_text(file, LEFT - 6, place_y(row, y) + 4, "end", text);
	}
}

static void draw_curve(FILE *file, const struct row *row, enum placement placement,
		       unsigned backend)
{
	struct comparison comparison;
	double last_x = NAN, last_y = NAN;

	for (const struct measurement *at = row->first; at < row->end; at++) {
		double x = place_x(row, scale_x(at->workload.size)), y;

		results_compare(at, row->metric, placement, &comparison);
		if (!comparison.backends[backend].count)
			continue;
		y = place_y(row, scale_y(row, comparison.backends[backend].median));
		if (!isnan(last_x))
			svg_line(file, last_x, last_y, x, y, svg_colour(backend), 2);
		svg_dot(file, x, y, svg_colour(backend));
		last_x = x;
		last_y = y;
	}
}

static void draw_panel(FILE *file, const struct row *row, enum placement placement)
{
	const struct workload *workload = &row->first->workload;
	const char *metric = workload->pattern->metrics[row->metric].name;
	char series[RESULTS_TEXT_SIZE], title[2 * RESULTS_TEXT_SIZE];
	bool named = !strcmp(metric, workload->pattern->name);

	snprintf(title, sizeof(title), "%s%s%s (%s placement)", named ? "" : metric,
		 named ? "" : ": ", results_describe(workload, series), placement_name(placement));
	svg_text(file, PANEL_WIDTH / 2.0, TOP - 12, "middle", title);
	draw_axes(file, row);
	for (unsigned backend = row->sampling->backend_count; backend--;)
		draw_curve(file, row, placement, backend);
}

/* Returns how many panels the row has. With no file it only counts them. */
static unsigned draw_row(FILE *file, struct row *row, unsigned index)
{
	unsigned column = 0;

	fit_axes(row);
	for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
		if (!is_shown(row, placement))
			continue;
		if (file) {
			fprintf(file, "<g transform=\"translate(%u %u)\">\n", column * PANEL_WIDTH,
				KEY_HEIGHT + index * PANEL_HEIGHT);
			draw_panel(file, row, placement);
			fputs("</g>\n", file);
		}
		column++;
	}
	return column;
}

static unsigned draw_rows(FILE *file, const struct results *results, unsigned *columns)
{
	unsigned rows = 0;

	for (size_t first = 0, end; first < results->count; first = end) {
		const struct pattern *pattern = results->measurements[first].workload.pattern;

		end = results_series_end(results, first);
		for (unsigned metric = 0; metric < pattern_metric_count(pattern); metric++) {
			struct row row = { .sampling = results->sampling,
					   .first = results->measurements + first,
					   .end = results->measurements + end,
					   .metric = metric,
					   .unit = pattern->metrics[metric].unit };
			unsigned panels = draw_row(file, &row, rows);

			rows += panels > 0;
			if (panels > *columns)
				*columns = panels;
		}
	}
	return rows;
}

void report_plot(FILE *file, const struct results *results)
{
	unsigned columns = 1, rows = draw_rows(NULL, results, &columns);
	double x = LEFT;

	svg_begin(file, columns * PANEL_WIDTH, KEY_HEIGHT + rows * PANEL_HEIGHT);
	for (unsigned backend = 0; backend < results->sampling->backend_count; backend++)
		x = svg_key(file, x, 20, svg_colour(backend), results->sampling->backends[backend]);
	draw_rows(file, results, &columns);
	svg_end(file);
}
