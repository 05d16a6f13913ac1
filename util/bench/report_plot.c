/* Plots figures by message size: a row of panels for each metric, a panel for each placement. */
#include "gnuplot.h"
#include "report.h"

#include <math.h>
#include <sys/param.h>
#include <weft/size.h>

#define SIZE_LABELS 7

/* In pixels. */
#define PANEL_WIDTH 560
#define TITLE_HEIGHT 56
#define FIGURES_HEIGHT 220
#define GAP 40
#define RATIOS_HEIGHT 90
#define AXIS_HEIGHT 64
#define NOTES_HEIGHT 44

struct page {
	FILE *script;
	const struct results *results;
	unsigned columns;
	unsigned height; /* so far */
};

/* A back end's figure at one place on the x axis. All but `x` may be NAN. */
struct point {
	double x, median, low, high, ratio;
};

/* One metric of the measurements from `first` to `end`. */
struct panel {
	const struct measurement *first, *end;
	unsigned metric;
	enum placement placement;
	const struct workload *trade; /* if set, x is the availability of those like this one */
};

static bool differs_in_work_alone(const struct workload *left, const struct workload *right)
{
	return left->pattern == right->pattern && left->size == right->size;
}

/* Size 0 stands one step to the left of size 1. */
static double size_position(size_t size)
{
	return size ? (double)size : 0.5;
}

static bool find_point(const struct panel *panel, const struct measurement *at, unsigned backend,
		       struct point *point)
{
	enum placement placement = panel->trade ? results_usual_placement(at) : panel->placement;
	struct comparison comparison;
	const struct summary *summary = &comparison.backends[backend];

	if (panel->trade && !differs_in_work_alone(&at->workload, panel->trade))
		return false;
	results_compare(at, panel->metric, placement, &comparison);
	*point = (struct point){ size_position(at->workload.size), summary->median,
				 summary->lower_quartile, summary->upper_quartile,
				 backend ? results_ratio(&comparison, backend) : NAN };
	if (panel->trade) {
		results_compare(at, OVERLAP_AVAILABILITY, placement, &comparison);
		point->x = summary->median;
	}
	return summary->count;
}

/* Writes a back end's points as the block $curveN, and adds N to the lists of those to draw. */
static void write_curve(FILE *script, const struct panel *panel, unsigned backend, bool *has_ratios)
{
	bool figures = false, ratios = false;
	struct point point;

	fprintf(script, "$curve%u << END\n", backend + 1);
	for (const struct measurement *at = panel->first; at < panel->end; at++) {
		if (!find_point(panel, at, backend, &point))
			continue;
		fprintf(script, "%.12g %g %g %g %g\n", point.x, point.median, point.low, point.high,
			point.ratio);
		figures = true;
		ratios |= !isnan(point.ratio);
	}
	fputs("END\n", script);
	if (figures)
		fprintf(script, "figures = figures . ' %u'\n", backend + 1);
	if (ratios)
		fprintf(script, "ratios = ratios . ' %u'\n", backend + 1);
	*has_ratios |= ratios;
}

/* Returns whether there are ratios. */
static bool write_curves(const struct page *page, const struct panel *panel)
{
	bool has_ratios = false;

	fputs("figures = ''; ratios = ''\n", page->script);
	for (unsigned backend = 0; backend < page->results->sampling->backend_count; backend++)
		write_curve(page->script, panel, backend, &has_ratios);
	return has_ratios;
}

static void place(const struct page *page, unsigned column, unsigned top, unsigned height)
{
	fprintf(page->script,
		"set lmargin at screen %u / width; set rmargin at screen %u / width\n"
		"set tmargin at screen 1 - %u / height; set bmargin at screen 1 - %u / height\n",
		column * PANEL_WIDTH + 96, (column + 1) * PANEL_WIDTH - 30, page->height + top,
		page->height + top + height);
}

/* Times and rates span decades. `floor` is 0 where there is none to show. */
static void draw_figures(const struct page *page, unsigned column, const char *title,
			 const struct metric *metric, double floor)
{
	FILE *script = page->script;

	place(page, column, TITLE_HEIGHT, FIGURES_HEIGHT);
	gnuplot_quote(script, "set title ", title, " offset 0, 0.7\n");
	fprintf(script, "set ylabel '%s'; set key at graph 0.5, 1 center bottom horizontal\n",
		metric->name);
	if (metric->unit == UNIT_NANOSECONDS)
		fputs("scale = 1e-9; set format y '%.0s %cs'; @decades\n", script);
	else if (metric->unit == UNIT_MILLIONS_A_SECOND)
		fputs("scale = 1e6; set format y '%.0s %c/s'; @decades\n", script);
	else
		fprintf(script, "scale = 1; set format y '%%g %s%s'; @linear\n",
			unit_name(metric->unit), metric->unit == UNIT_PERCENT ? "%" : "");
	fputs("plot for [i in figures] '$curve' . i using 1:($2 * scale):($3 * scale):($4 * scale) "
	      "with yerrorlines linetype int(i) title names[int(i)]",
	      script);
	if (floor > 0)
		fprintf(script, ", %g * scale linestyle 100 dashtype 2 title 'floor'", floor);
	fputc('\n', script);
}

static void draw_ratios(const struct page *page, unsigned column)
{
	place(page, column, TITLE_HEIGHT + FIGURES_HEIGHT + GAP, RATIOS_HEIGHT);
	fputs("unset title; unset key; set ylabel 'ratio'; set format y '%gx'\n"
	      "set xlabel 'size'\n"
	      "set logscale y 2; set yrange [* < 0.9 : 1.1 < *]; set ytics autofreq\n"
	      "plot 1 linestyle 100, for [i in ratios] '$curve' . i using 1:5 with linespoints "
	      "linetype int(i)\n",
	      page->script);
}

/* Returns how many sizes met the panel's placement, and the mean of their floors. */
static size_t survey(const struct panel *panel, double *floor)
{
	struct comparison comparison;
	size_t count = 0;
	double hops = 0;

	for (const struct measurement *at = panel->first; at < panel->end; at++) {
		if (!results_compare(at, panel->metric, panel->placement, &comparison))
			continue;
		hops += comparison.metric->hops ? comparison.hop : 0;
		count++;
	}
	*floor = count ? hops / (double)count : 0;
	return count;
}

static void write_size_axis(FILE *script, const struct panel *panel)
{
	size_t least = SIZE_MAX, most = 1, step;
	char text[WEFT_SIZE_TEXT];

	for (const struct measurement *at = panel->first; at < panel->end; at++) {
		least = MIN(least, at->workload.size);
		most = MAX(most, at->workload.size);
	}
	fprintf(script, "set logscale x 2; set xrange [%g:%g]; set xtics (",
		size_position(least) / 2, (double)most * 2);
	step = (size_t)1 << (int)ceil(log2(2 * (double)most / size_position(least)) / SIZE_LABELS);
	for (size_t size = 1; size <= 2 * most; size *= step)
		fprintf(script, "%s'%s' %zu", size > 1 ? ", " : "", weft_format_size(size, text),
			size);
	fputs(")\n", script);
}

/* Returns the panel's height. */
static unsigned draw_panel(struct page *page, const struct panel *panel, unsigned column,
			   double floor)
{
	const struct workload *workload = &panel->first->workload;
	char series[RESULTS_TEXT_SIZE], title[2 * RESULTS_TEXT_SIZE];
	bool placed = panel->placement != PLACEMENT_ANY, has_ratios = write_curves(page, panel);

	snprintf(title, sizeof(title), "%s%s%s", results_describe(workload, series),
		 placed ? "; placement " : "", placed ? placement_name(panel->placement) : "");
	write_size_axis(page->script, panel);
	fputs(has_ratios ? "unset xlabel\n" : "set xlabel 'size'\n", page->script);
	draw_figures(page, column, title, &workload->pattern->metrics[panel->metric], floor);
	if (has_ratios)
		draw_ratios(page, column);
	return TITLE_HEIGHT + FIGURES_HEIGHT + (has_ratios ? GAP + RATIOS_HEIGHT : 0) + AXIS_HEIGHT;
}

/* A placement that was met at under half as many sizes as another makes no curve. */
static void draw_row(struct page *page, struct panel panel)
{
	size_t counts[PLACEMENT_COUNT], most = 0;
	double floors[PLACEMENT_COUNT];
	unsigned column = 0, height = 0;

	for (panel.placement = 0; panel.placement < PLACEMENT_COUNT; panel.placement++) {
		counts[panel.placement] = survey(&panel, &floors[panel.placement]);
		most = MAX(most, counts[panel.placement]);
	}
	for (panel.placement = 0; panel.placement < PLACEMENT_COUNT; panel.placement++) {
		if (2 * counts[panel.placement] > most) {
			unsigned drawn =
				draw_panel(page, &panel, column++, floors[panel.placement]);

			height = MAX(height, drawn);
		}
	}
	page->columns = MAX(page->columns, column);
	page->height += height;
}

/* The bandwidth that is left as more of the processor goes to computing. */
static void draw_trade(struct page *page, const struct workload *workload)
{
	const struct results *results = page->results;
	const struct panel panel = { .first = results->measurements,
				     .end = results->measurements + results->count,
				     .metric = OVERLAP_BANDWIDTH,
				     .trade = workload };
	char size[WEFT_SIZE_TEXT], title[RESULTS_TEXT_SIZE];

	snprintf(title, sizeof(title), "%s, %s", workload->pattern->name,
		 weft_format_size(workload->size, size));
	write_curves(page, &panel);
	fputs("unset logscale x; set xrange [0:100]; set xtics 0, 20 format '%g "
	      "%%'\n"
	      "set xlabel 'availability'\n"
	      "if (words(figures)) {\n",
	      page->script);
	draw_figures(page, 0, title, &workload->pattern->metrics[OVERLAP_BANDWIDTH], 0);
	fputs("}\n", page->script);
	page->height += TITLE_HEIGHT + FIGURES_HEIGHT + AXIS_HEIGHT;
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
		draw_row(page, (struct panel){ .first = measurements + first,
					       .end = measurements + end,
					       .metric = metric });
}

static void begin_page(const struct page *page)
{
	const struct sampling *sampling = page->results->sampling;

	fprintf(page->script, "array names[%u]\n", sampling->backend_count);
	for (unsigned backend = 0; backend < sampling->backend_count; backend++) {
		fprintf(page->script, "names[%u] = ", backend + 1);
		gnuplot_quote(page->script, "", sampling->backends[backend], "\n");
	}
	fputs("decades = 'set logscale y 10; set yrange [*:*]; set ytics 10'\n"
	      "linear = 'unset logscale y; set yrange [0 : 0.01 < *]; set ytics autofreq'\n"
	      "set key samplen 2; set multiplot\n",
	      page->script);
}

static void end_page(const struct page *page)
{
	char note[RESULTS_TEXT_SIZE];

	snprintf(note, sizeof(note), "Medians and quartiles. Ratios above 1 favour %s.",
		 page->results->sampling->backends[0]);
	fputs("reset; unset border; unset tics; unset key\n", page->script);
	gnuplot_quote(page->script, "set label ", note, " at screen 96 / width, 28 / height\n");
	gnuplot_quote(page->script, "set label ", results_origin(note),
		      " at screen 96 / width, 12 / height\n");
	fputs("plot [0:1][0:1] 2\nunset multiplot\n", page->script);
}

void report_plot(FILE *file, const struct results *results)
{
	struct page page = { .script = gnuplot_begin(), .results = results, .columns = 1 };

	begin_page(&page);
	for (size_t first = 0, end; first < results->count; first = end) {
		end = results_series_end(results, first);
		draw_series(&page, first, end);
	}
	end_page(&page);
	gnuplot_draw(page.script, page.columns * PANEL_WIDTH, page.height + NOTES_HEIGHT, file);
}
