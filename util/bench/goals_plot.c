/* Plots the goals: for each row, a bar from level with the peer to the ratio that was measured. */
#include "gnuplot.h"
#include "goals.h"

#include <math.h>

#define WIDTH 800
#define FRAME_HEIGHT 110
#define ROW_HEIGHT 28

/* The columns of $rows are the row's number, its goal, its name, and a ratio for each placement. */
static const char drawing[] =
	"set logscale x\n"
	"set xrange [0.5:150]\n"
	"set xtics (0.5, 1, 2, 5, 10, 20, 50, 100) format '%gx'\n"
	"set grid noytics\n"
	"set key below horizontal samplen 2\n"
	"set style fill solid noborder\n"
	"set arrow from 1, graph 0 to 1, graph 1 nohead linestyle 100 front\n"
	"ratio(i) = column(3 + i)\n"
	"middle(i) = ratio(i) > 0 ? column(1) + 0.4 * i - 0.6 : NaN\n"
	"plot for [i = 1:bars] $rows using (1):(middle(i)):(1):(ratio(i)):(middle(i) - 0.17):"
	"(middle(i) + 0.17) with boxxyerror linetype i title names[i], "
	"for [i = 1:bars] $rows using (ratio(i) < $2 ? $2 : ratio(i)):(middle(i)):"
	"(sprintf('%.3g', ratio(i))) with labels left offset 0.5, 0 font ',9' notitle, "
	"$rows using 2:($1 - 0.45):(0):(0.9) with vectors nohead linewidth 2 linecolor 'black' "
	"title 'goal', $rows using 2:1:ytic(3) with dots linecolor 'black' notitle\n";

static void write_row(FILE *script, const struct measurement *measurement, unsigned row)
{
	const enum placement shown[] = { job.fixed_ranks ? PLACEMENT_ANY : PLACEMENT_NEAR,
					 PLACEMENT_FAR };
	const struct goal *goal = measurement->workload.goal;
	struct comparison comparison;

	fprintf(script, "%u %g \"%s%s\"", row, goal->target, goal->name,
		goal->kind == GOAL_RATIO ? "" : " (overhead)");
	for (unsigned i = 0; i < sizeof(shown) / sizeof(*shown); i++) {
		results_compare(measurement, goal->metric, shown[i], &comparison);
		fprintf(script, " %g", goal_figure(goal, &comparison, 1));
	}
	fputc('\n', script);
}

void goals_plot(FILE *file, const struct results *results)
{
	const struct sampling *sampling = results->sampling;
	char title[2 * RESULTS_TEXT_SIZE], origin[RESULTS_TEXT_SIZE];
	FILE *script = gnuplot_begin();
	unsigned rows = 0;

	snprintf(title, sizeof(title), "Times better: %s against %s; %s", sampling->backends[0],
		 sampling->backend_count > 1 ? sampling->backends[1] : "no peer",
		 results_origin(origin));
	gnuplot_quote(script, "set title ", title, "\n$rows << END\n");
	/* gnuplot warns of a curve that has no point, so each has one outside the frame. */
	fputs("-1 1 \"\" 1 1\n", script);
	for (size_t i = 0; i < results->count; i++)
		if (results->measurements[i].workload.goal->kind != GOAL_CEILING)
			write_row(script, &results->measurements[i], ++rows);
	fprintf(script, "END\nset yrange [%u.6:0.4]\nbars = %d\n", rows, job.fixed_ranks ? 1 : 2);
	fprintf(script, "array names[2] = ['%s', 'cores far']\n%s",
		job.fixed_ranks ? "measured" : "cores near", drawing);
	gnuplot_draw(script, WIDTH, FRAME_HEIGHT + rows * ROW_HEIGHT, file);
}
