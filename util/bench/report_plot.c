/* Plots figures by message size: a row of panels for each metric, a panel for each placement. */
#include "chart.h"
#include "report.h"
#include "sizes.h"
#include "svg.h"

#include <math.h>

#define PANEL_WIDTH 560
#define LEFT 88
#define RIGHT 30
#define TOP 34
#define CHART_HEIGHT 220
#define GAP 16
#define RATIOS_HEIGHT 90
#define BOTTOM 44
#define KEY_HEIGHT 28
#define NOTE_HEIGHT 16

struct page {
	FILE *file; /* NULL while the page is only measured */
	const struct results *results;
	unsigned columns;
	double height;
};

/* One metric of a series. Every panel of a row has the same axes. */
struct row {
	const struct sampling *sampling;
	const struct measurement *first, *end;
	unsigned metric;
	struct chart figures, ratios;
	size_t points[PLACEMENT_COUNT];
	double hops[PLACEMENT_COUNT]; /* summed over the points */
};

static double median_of(const struct comparison *comparison, unsigned backend)
{
	return comparison->backends[backend].count ? comparison->backends[backend].median : NAN;
}

static struct chart panel_chart(FILE *file, double top, double height)
{
	return (struct chart){ .file = file,
			       .x.scale = SCALE_SIZES,
			       .left = LEFT,
			       .top = top,
			       .right = PANEL_WIDTH - RIGHT,
			       .bottom = top + height };
}

static void begin_panel(struct page *page, unsigned column, const char *title)
{
	fprintf(page->file, "<g transform=\"translate(%u %.0f)\"><g font-weight=\"bold\">\n",
		column * PANEL_WIDTH, page->height);
	svg_text(page->file, PANEL_WIDTH / 2.0, TOP - 12, "middle", title);
	fputs("</g>\n", page->file);
}

static void include_point(struct row *row, enum placement placement, size_t size,
			  const struct comparison *comparison)
{
	row->points[placement]++;
	row->hops[placement] += comparison->hop;
	chart_include(&row->figures.x, (double)size);
	if (comparison->metric->hops && comparison->hop > 0)
		chart_include(&row->figures.y, comparison->hop);
	for (unsigned backend = 0; backend < row->sampling->backend_count; backend++) {
		chart_include(&row->figures.y, median_of(comparison, backend));
		if (backend)
			chart_include(&row->ratios.y, results_ratio(comparison, backend));
	}
}

static void fit_axes(FILE *file, struct row *row)
{
	struct comparison comparison;

	row->figures = panel_chart(file, TOP, CHART_HEIGHT);
	row->figures.y.unit = row->first->workload.pattern->metrics[row->metric].unit;
	row->ratios = panel_chart(file, TOP + CHART_HEIGHT + GAP, RATIOS_HEIGHT);
	row->ratios.y.scale = SCALE_RATIOS;
	for (const struct measurement *at = row->first; at < row->end; at++)
		for (int placement = 0; placement < PLACEMENT_COUNT; placement++)
			if (results_compare(at, row->metric, placement, &comparison))
				include_point(row, placement, at->workload.size, &comparison);
	row->ratios.x = row->figures.x;
	if (row->ratios.y.used)
		chart_include(&row->ratios.y, 1);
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

static void draw_curves(const struct row *row, enum placement placement, unsigned backend)
{
	struct curve figures = { .chart = &row->figures, .style = backend };
	struct curve ratios = { .chart = &row->ratios, .style = backend };
	struct comparison comparison;
	const struct summary *summary = &comparison.backends[backend];

	for (const struct measurement *at = row->first; at < row->end; at++) {
		double size = (double)at->workload.size, ratio;

		results_compare(at, row->metric, placement, &comparison);
		chart_extend(&figures, size, median_of(&comparison, backend),
			     summary->lower_quartile, summary->upper_quartile);
		ratio = backend ? results_ratio(&comparison, backend) : NAN;
		chart_extend(&ratios, size, ratio, ratio, ratio);
	}
}

static void draw_panel(struct page *page, struct row row, enum placement placement, unsigned column)
{
	const struct workload *workload = &row.first->workload;
	const struct metric *metric = &workload->pattern->metrics[row.metric];
	char series[RESULTS_TEXT_SIZE], title[2 * RESULTS_TEXT_SIZE];
	bool placed = placement != PLACEMENT_ANY;

	snprintf(title, sizeof(title), "%s%s%s", results_describe(workload, series),
		 placed ? "; placement " : "", placed ? placement_name(placement) : "");
	begin_panel(page, column, title);
	chart_draw_axes(&row.figures, row.ratios.y.used ? NULL : "size", metric->name);
	if (metric->hops && placed)
		chart_draw_level(&row.figures, row.hops[placement] / (double)row.points[placement],
				 "floor");
	if (row.ratios.y.used) {
		chart_draw_axes(&row.ratios, "size", "ratio");
		chart_draw_level(&row.ratios, 1, NULL);
	}
	for (unsigned backend = row.sampling->backend_count; backend--;)
		draw_curves(&row, placement, backend);
	fputs("</g>\n", page->file);
}

static void draw_row(struct page *page, struct row *row)
{
	unsigned column = 0;

	fit_axes(page->file, row);
	for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
		if (!is_shown(row, placement))
			continue;
		if (page->file)
			draw_panel(page, *row, placement, column);
		column++;
	}
	if (column > page->columns)
		page->columns = column;
	if (column)
		page->height += (row->ratios.y.used ? row->ratios : row->figures).bottom + BOTTOM;
}

static bool differs_in_work_alone(const struct workload *left, const struct workload *right)
{
	return left->pattern == right->pattern && left->size == right->size;
}

static double metric_median(const struct measurement *measurement, enum overlap_metric metric,
			    unsigned backend)
{
	struct comparison comparison;

	results_compare(measurement, metric, results_usual_placement(measurement), &comparison);
	return median_of(&comparison, backend);
}

/* Fits the chart to one back end's points, or with a curve draws them. */
static void trace_trade(const struct results *results, const struct workload *workload,
			unsigned backend, struct chart *chart, struct curve *curve)
{
	for (size_t i = 0; i < results->count; i++) {
		const struct measurement *at = &results->measurements[i];
		double bandwidth;

		if (!differs_in_work_alone(&at->workload, workload))
			continue;
		bandwidth = metric_median(at, OVERLAP_BANDWIDTH, backend);
		if (curve)
			chart_extend(curve, metric_median(at, OVERLAP_AVAILABILITY, backend),
				     bandwidth, bandwidth, bandwidth);
		else
			chart_include(&chart->y, bandwidth);
	}
}

/* The bandwidth that is left as more of the processor goes to computing. */
static void draw_trade(struct page *page, const struct workload *workload)
{
	struct chart chart = panel_chart(page->file, TOP, CHART_HEIGHT);
	unsigned count = page->results->sampling->backend_count;
	char size[SIZES_TEXT_SIZE], title[RESULTS_TEXT_SIZE];

	chart.x = (struct axis){ .unit = UNIT_PERCENT };
	chart.y.unit = UNIT_GIGABYTES_A_SECOND;
	chart_include(&chart.x, 100);
	for (unsigned backend = 0; backend < count; backend++)
		trace_trade(page->results, workload, backend, &chart, NULL);
	if (page->file) {
		snprintf(title, sizeof(title), "%s, %s", workload->pattern->name,
			 sizes_format(workload->size, size));
		begin_panel(page, 0, title);
		chart_draw_axes(&chart, "availability", "bandwidth");
		while (count--)
			trace_trade(page->results, workload, count, &chart,
				    &(struct curve){ .chart = &chart, .style = count });
		fputs("</g>\n", page->file);
	}
	page->height += chart.bottom + BOTTOM;
}

/* Counts the measurements before `end` that differ from `workload` in work alone. */
static size_t count_alike(const struct results *results, const struct workload *workload,
			  size_t end)
{
	size_t count = 0;

	for (size_t i = 0; workload->pattern->traits & TRAIT_COMPUTES && i < end; i++)
		count += differs_in_work_alone(&results->measurements[i].workload, workload);
	return count;
}

static void draw_series(struct page *page, size_t first, size_t end)
{
	const struct results *results = page->results;
	const struct measurement *measurements = results->measurements;
	const struct workload *workload = &measurements[first].workload;

	if (count_alike(results, workload, results->count) > 1) {
		for (size_t i = first; !count_alike(results, workload, first) && i < end; i++)
			draw_trade(page, &measurements[i].workload);
		return;
	}
	for (unsigned metric = 0; metric < pattern_metric_count(workload->pattern); metric++)
		draw_row(page, &(struct row){ .sampling = results->sampling,
					      .first = measurements + first,
					      .end = measurements + end,
					      .metric = metric });
}

static void draw_page(struct page *page)
{
	page->height = KEY_HEIGHT;
	for (size_t first = 0, end; first < page->results->count; first = end) {
		end = results_series_end(page->results, first);
		draw_series(page, first, end);
	}
}

void report_plot(FILE *file, const struct results *results)
{
	const struct sampling *sampling = results->sampling;
	struct page page = { .results = results, .columns = 1 };
	char text[RESULTS_TEXT_SIZE];
	double x = LEFT;

	draw_page(&page);
	svg_begin(file, page.columns * PANEL_WIDTH, page.height + 2.5 * NOTE_HEIGHT);
	for (unsigned backend = 0; backend < sampling->backend_count; backend++) {
		svg_marker(file, x + 9, 16, backend);
		x = svg_key(file, x, 20, svg_colour(backend), 1.5, sampling->backends[backend]);
	}
	page.file = file;
	draw_page(&page);
	snprintf(text, sizeof(text), "Medians and quartiles. Ratios above 1 favour %s.",
		 sampling->backends[0]);
	svg_text(file, LEFT, page.height + NOTE_HEIGHT, "start", text);
	svg_text(file, LEFT, page.height + 2 * NOTE_HEIGHT, "start", results_origin(text));
	svg_end(file);
}
