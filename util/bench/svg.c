/* Writes SVG elements. */
#include "svg.h"

#include <string.h>

void svg_begin(FILE *file, double width, double height)
{
	fprintf(file,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
		"viewBox=\"0 0 %.0f %.0f\" font-family=\"sans-serif\" font-size=\"12\" "
		"fill=\"" SVG_INK "\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		width, height, width, height);
}

void svg_end(FILE *file)
{
	fputs("</svg>\n", file);
}

void svg_text(FILE *file, double x, double y, const char *anchor, const char *text)
{
	fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(file, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
	}
	fputs("</text>\n", file);
}

void svg_line(FILE *file, double x1, double y1, double x2, double y2, const char *colour,
	      double width)
{
	fprintf(file, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%g\"/>\n", x1,
		y1, x2, y2, colour, width);
}

/* Hollow and of different shapes, so that curves which coincide can still be told apart. */
void svg_marker(FILE *file, double x, double y, unsigned index)
{
	static const char *const outlines[] = { "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
						"m-3-3h6v6h-6z",
						"m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
						"m0-4l4 7h-8z" };

	fprintf(file, "<path d=\"M%.1f %.1f%s\" stroke=\"%s\" fill=\"%s\"/>\n", x, y,
		outlines[index % (sizeof(outlines) / sizeof(*outlines))], svg_colour(index),
		index ? "none" : svg_colour(index));
}

double svg_key(FILE *file, double x, double y, const char *colour, double width, const char *name)
{
	svg_line(file, x, y - 4, x + 18, y - 4, colour, width);
	svg_text(file, x + 24, y, "start", name);
	return x + 44 + 7 * (double)strlen(name);
}

/* Okabe and Ito's palette, which colour-blind readers can tell apart. */
const char *svg_colour(unsigned index)
{
	static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
					       "#e69f00", "#56b4e9", "#000000", "#f0e442" };

	return colours[index % (sizeof(colours) / sizeof(*colours))];
}
