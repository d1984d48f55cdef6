// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <locale.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "output/summary.h"
#include "profile/table.h"

#define HEADING_LINES 5
#define POLL_MS 100
#define ESCAPE 27
#define MAX_CALLEES 64

/* A row by what it says, which lasts from one profile to the next. */
struct row_name {
	char *name, *dso;
};

struct screen {
	SCREEN *terminal;
	int real_stderr, held_stderr;
	const struct profile *profile;
	struct table table; /* of the rows that pass the filter */
	enum grouping grouping;
	bool by_total, paused, typing;
	char filter[80];
	struct row_name callees[MAX_CALLEES]; /* the callers of the last are shown */
	size_t nr_callees;
	struct row_name chosen; /* no name while the cursor rests on the first row */
	size_t cursor, first_shown;
};

static void start_colours(void)
{
	const char *no_colour = getenv("NO_COLOR");

	if ((no_colour && *no_colour) || !has_colors())
		return;
	start_color();
	use_default_colors();
	/* Curses numbers its colours as the terminal's codes do. */
	for (u32 kind = 0; kind < SYMBOL_KINDS; kind++) {
		enum style style = style_of_kind(kind);

		init_pair(kind + 1, style >= STYLE_RED ? (int)style - STYLE_RED + COLOR_RED : -1,
			  -1);
	}
}

struct screen *screen_open(struct error *err)
{
	setlocale(LC_CTYPE, "");

	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal) {
		fail(err, "the terminal type is not known here; set TERM, for instance to xterm");
		return NULL;
	}

	struct screen *screen = xcalloc(1, sizeof(*screen));

	screen->terminal = terminal;
	screen->real_stderr = dup(STDERR_FILENO);
	screen->held_stderr = memfd_create("messages", MFD_CLOEXEC);
	dup2(screen->held_stderr, STDERR_FILENO);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(25);
	timeout(POLL_MS);
	start_colours();
	return screen;
}

static void forget(struct row_name *row)
{
	free(row->name);
	free(row->dso);
	*row = (struct row_name){ 0 };
}

void screen_close(struct screen *screen)
{
	char bytes[1024];
	ssize_t size;

	endwin();
	delscreen(screen->terminal);
	dup2(screen->real_stderr, STDERR_FILENO);
	for (off_t at = 0; (size = pread(screen->held_stderr, bytes, sizeof(bytes), at)) > 0;
	     at += size)
		fwrite(bytes, 1, size, stderr);
	close(screen->real_stderr);
	close(screen->held_stderr);
	while (screen->nr_callees)
		forget(&screen->callees[--screen->nr_callees]);
	forget(&screen->chosen);
	table_free(&screen->table);
	free(screen);
}

/* Up to the column given, which is filled with spaces. */
static void put(const char *text, attr_t attributes, int until)
{
	int room = (until < COLS ? until : COLS) - getcurx(stdscr), line = getcury(stdscr);
	char *fitted = text_fit(text, room > 0 ? room : 0);

	attrset(attributes);
	addstr(fitted);
	for (int left = room - (int)text_width(fitted); left > 0 && getcury(stdscr) == line; left--)
		addch(' ');
	free(fitted);
}

static void put_line(int line, attr_t attributes, char *text)
{
	if (move(line, 0) == OK)
		put(text, attributes, COLS);
	free(text);
}

static void draw_heading(const struct screen *screen)
{
	const struct profile *profile = screen->profile;
	const struct row_name *callee =
		screen->nr_callees ? &screen->callees[screen->nr_callees - 1] : NULL;
	u64 span_ns = profile->to_ns - profile->from_ns, running_ns = 0;

	array_for_each(task, &profile->tasks)
		running_ns += task->ns[STATE_RUNNING];

	char *load = profile->header.mode == MODE_OFFCPU ?
			     xstrdup("") :
			     xasprintf(", %.0f%% of a CPU", percent_of(running_ns, span_ns));
	char *idle =
		profile->nr_idle ? xasprintf(" (%u idle left out)", profile->nr_idle) : xstrdup("");

	put_line(0, A_BOLD, summary_title(profile));
	put_line(1, A_NORMAL,
		 xasprintf("%sLast %s: %s samples%s, %zu thread%s%s; %s Hz; %s lost",
			   screen->paused ? "PAUSED. " : "", format_duration(span_ns).text,
			   format_count(profile->total.samples).text, load, profile->tasks.count,
			   profile->tasks.count == 1 ? "" : "s", idle,
			   format_rate(profile->header.asked_hz).text,
			   format_count(profile->account.count[COUNT_LOST_SAMPLES]).text));
	if (callee)
		put_line(2, A_BOLD,
			 xasprintf("Callers of %s (%.1f%% of the time)", callee->name,
				   percent_of(screen->table.total.ns, profile->total.ns)));
	if (screen->typing || *screen->filter) {
		char *clean = text_clean(screen->filter);

		put_line(3, A_NORMAL, xasprintf("Filter: %s%s", clean, screen->typing ? "_" : ""));
		free(clean);
	}
	free(load);
	free(idle);
}

static void draw_columns(int line, attr_t attributes, attr_t colour, const char *numbers,
			 const char *name, const char *dso)
{
	int dso_width = COLS >= 70 ? COLS / 5 : 0;

	if (line >= LINES - 1 || move(line, 0) != OK)
		return;
	put(numbers, attributes, (int)strlen(numbers));
	if (getcury(stdscr) == line)
		put(name, attributes | colour, COLS - dso_width);
	if (dso_width) {
		put("", attributes, COLS - dso_width + 2);
		put(dso, attributes, COLS);
	}
}

static void draw_rows(struct screen *screen)
{
	static const char *const headings[] = { "Function", "Module", "Thread" };
	size_t room = LINES > HEADING_LINES + 1 ? LINES - HEADING_LINES - 1 : 1;
	const struct table *table = &screen->table;
	bool callers = screen->nr_callees;

	screen->first_shown = min_u64(screen->first_shown, screen->cursor);
	if (screen->cursor >= screen->first_shown + room)
		screen->first_shown = screen->cursor - room + 1;
	draw_columns(HEADING_LINES - 1, A_BOLD | A_UNDERLINE, 0,
		     callers	      ? "  Share   +/-  " :
		     screen->by_total ? "   Self   +/- *Total  " :
					"  *Self   +/-  Total  ",
		     callers ? "Caller" : headings[screen->grouping],
		     screen->grouping == BY_FUNCTION ? "Module" : "");
	for (size_t i = screen->first_shown;
	     i < min_u64(table->rows.count, screen->first_shown + room); i++) {
		const struct row *row = &table->rows.items[i];
		char numbers[64], total[16] = "";

		if (!callers)
			snprintf(total, sizeof(total), "%6.1f%%",
				 percent_of(row->total.ns, table->total.ns));
		snprintf(numbers, sizeof(numbers), "%6.1f%% %5.1f%s  ",
			 percent_of(row->self.ns, table->total.ns),
			 fmin(tally_error(&row->self, &table->total), 100), total);
		draw_columns((int)(HEADING_LINES + i - screen->first_shown),
			     i == screen->cursor ? A_REVERSE : A_NORMAL,
			     i == screen->cursor || !COLOR_PAIRS ? 0 : COLOR_PAIR(row->kind + 1),
			     numbers, row->name, row->dso);
	}
	if (!table->rows.count)
		put_line(HEADING_LINES, A_NORMAL,
			 xstrdup(table->total.ns ? "  Nothing matches the filter." :
						   "  No samples."));
}

static void draw(struct screen *screen)
{
	if (!screen->profile)
		return;
	erase();
	draw_heading(screen);
	draw_rows(screen);
	put_line(LINES - 1, A_DIM,
		 xstrdup(screen->typing ?
				 "Enter keeps the filter; Esc drops it" :
				 "q quit  p pause  s sort  g group  / filter  Enter callers  "
				 "Esc back  i idle"));
	refresh();
}

static void build_rows(struct screen *screen)
{
	struct table *table = &screen->table;
	size_t kept = 0;

	table_free(table);
	if (screen->nr_callees)
		table_build_callers(table, screen->profile,
				    screen->callees[screen->nr_callees - 1].name,
				    screen->callees[screen->nr_callees - 1].dso);
	else
		table_build(table, screen->profile, screen->grouping);
	if (screen->by_total)
		table_sort_by_total(table);
	screen->cursor = 0;
	array_for_each(row, &table->rows) {
		if (!strcasestr(row->name, screen->filter) && !strcasestr(row->dso, screen->filter))
			continue;
		if (screen->chosen.name && !strcmp(row->name, screen->chosen.name) &&
		    !strcmp(row->dso, screen->chosen.dso))
			screen->cursor = kept;
		table->rows.items[kept++] = *row;
	}
	table->rows.count = kept;
}

void screen_show(struct screen *screen, const struct profile *profile)
{
	screen->profile = profile;
	build_rows(screen);
	draw(screen);
}

static struct row_name name_at_cursor(const struct screen *screen)
{
	const struct row *row = &screen->table.rows.items[screen->cursor];

	return (struct row_name){ xstrdup(row->name), xstrdup(row->dso) };
}

/* Returns whether the key is one that moves. */
static bool move_cursor(struct screen *screen, int key)
{
	s64 page = LINES - HEADING_LINES - 1, count = (s64)screen->table.rows.count;
	s64 step = key == KEY_UP    ? -1 :
		   key == KEY_DOWN  ? 1 :
		   key == KEY_PPAGE ? -page :
		   key == KEY_NPAGE ? page :
		   key == KEY_HOME  ? -count :
		   key == KEY_END   ? count :
				      0;
	s64 to = (s64)screen->cursor + step;

	if (!step || !count)
		return step;
	screen->cursor = to < 0 ? 0 : to >= count ? count - 1 : to;
	forget(&screen->chosen);
	if (screen->cursor)
		screen->chosen = name_at_cursor(screen);
	return true;
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == '\b' || key == 0x7f;
}

static void edit_filter(struct screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	screen->typing = key != ESCAPE && !is_enter(key);
	if (key == ESCAPE) {
		length = 0;
	} else if (is_backspace(key)) {
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(screen->filter)) {
		screen->filter[length++] = (char)key;
	}
	screen->filter[length] = 0;
}

static void show_callers(struct screen *screen)
{
	if (!screen->table.rows.count || screen->grouping != BY_FUNCTION ||
	    screen->nr_callees == MAX_CALLEES ||
	    screen->table.rows.items[screen->cursor].kind == SYMBOL_THREAD)
		return;
	screen->callees[screen->nr_callees++] = name_at_cursor(screen);
	forget(&screen->chosen);
	*screen->filter = 0;
}

static void go_back(struct screen *screen)
{
	if (!*screen->filter && screen->nr_callees) {
		forget(&screen->chosen);
		screen->chosen = screen->callees[--screen->nr_callees];
	}
	*screen->filter = 0;
}

static void press(struct screen *screen, int key)
{
	if (screen->typing)
		edit_filter(screen, key);
	else if (key == '/')
		screen->typing = true;
	else if (key == 'p' || key == ' ')
		screen->paused = !screen->paused;
	else if (key == 's')
		screen->by_total = !screen->by_total;
	else if (key == 'g' && !screen->nr_callees)
		screen->grouping =
			screen->grouping == BY_THREAD ? BY_FUNCTION : screen->grouping + 1;
	else if (is_enter(key) || key == KEY_RIGHT || key == 'c')
		show_callers(screen);
	else if (key == ESCAPE || key == KEY_LEFT || is_backspace(key))
		go_back(screen);
	else if (key == ('l' & 0x1f))
		clearok(stdscr, true);
	build_rows(screen);
}

enum screen_request screen_poll(struct screen *screen)
{
	int key = getch();

	/* A terminal that has hung up answers at once, for ever. */
	if (key == ERR)
		return isatty(STDIN_FILENO) ? SCREEN_NOTHING : SCREEN_QUIT;
	if (!screen->typing && (key == 'q' || key == 'Q'))
		return SCREEN_QUIT;
	if (!screen->typing && key == 'i') {
		screen->paused = false;
		return SCREEN_TOGGLE_IDLE;
	}
	if (screen->profile && key != KEY_RESIZE && !move_cursor(screen, key))
		press(screen, key);
	draw(screen);
	return SCREEN_NOTHING;
}

bool screen_is_paused(const struct screen *screen)
{
	return screen->paused;
}
