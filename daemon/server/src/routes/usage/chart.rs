//! Lays out usage as a bar chart. The terminal and Neovim show the same chart, and only add the colours.

use console::{Alignment, measure_text_width, pad_str};
use vantage_protocol::ChartStyle::{self, Bar, Heading, Muted, Plain};
use vantage_protocol::{ChartSpan, Share, Tally, UsageTotals, format_percent, format_tokens};

const COLUMNS: [&str; 5] = ["cost", "in", "out", "cached", "calls"];
const GAP: usize = 2;
const MIN_NAME: usize = 12;
const MIN_BAR: usize = 4;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

type Line = Vec<ChartSpan>;

/// Returns lines of at most `width` cells. They are wider if the numbers need more room.
pub fn chart(totals: &UsageTotals, width: usize) -> Vec<Line> {
    let period = if totals.days == 1 { "Today".into() } else { format!("Last {} days", totals.days) };
    if totals.total.calls == 0 {
        return vec![vec![span(period, Heading), span(": no calls to a model.", Plain)]];
    }
    let layout = Layout::of(totals, width);
    let mut lines = vec![layout.header(), layout.row(&period, Heading, None, &totals.total)];
    for (title, shares, ranked) in [
        ("By day", &totals.by_day, false),
        ("By model", &totals.by_model, true),
        ("By workspace", &totals.by_workspace, true),
    ] {
        let mut rows: Vec<_> = shares.iter().map(|share| (share, layout.size(&share.tally))).collect();
        if ranked {
            rows.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        }
        let largest = rows.iter().map(|&(_, size)| size).fold(f64::MIN_POSITIVE, f64::max);
        let row = |(share, size): (&Share, f64)| layout.row(&share.name, Plain, Some(size / largest), &share.tally);
        lines.extend([Line::new(), vec![span(title, Heading)]]);
        lines.extend(rows.into_iter().map(row));
    }
    lines
}

/// The widths of the columns, in cells.
struct Layout {
    name: usize,
    bar: usize,
    columns: [usize; COLUMNS.len()],
    /// If some price is unknown, the bars show tokens instead. A bar of cost would make those calls look free.
    bars_are_cost: bool,
}

impl Layout {
    fn of(totals: &UsageTotals, width: usize) -> Self {
        let shares = || totals.by_day.iter().chain(&totals.by_model).chain(&totals.by_workspace);
        let mut columns = COLUMNS.map(|title| title.len() + GAP);
        for figures in shares().map(|share| &share.tally).chain([&totals.total]).map(figures) {
            columns = std::array::from_fn(|index| columns[index].max(figures[index].len() + GAP));
        }
        let room = width.saturating_sub(columns.iter().sum::<usize>() + GAP);
        let longest = shares().map(|share| measure_text_width(&printable(&share.name))).max().unwrap_or(0);
        let name = longest.min(room * 2 / 3).max(MIN_NAME + GAP);
        let bars_are_cost = totals.total.unpriced == 0 && totals.total.cost > Some(0.0);
        Self { name, bar: room.saturating_sub(name).max(MIN_BAR), columns, bars_are_cost }
    }

    fn size(&self, tally: &Tally) -> f64 {
        if self.bars_are_cost {
            tally.cost.unwrap_or(0.0)
        } else {
            tally.tokens.input as f64 + tally.tokens.output as f64
        }
    }

    fn header(&self) -> Line {
        let measure = if self.bars_are_cost { "cost" } else { "tokens" };
        let measure = pad_str(measure, self.bar, Alignment::Left, Some(""));
        let indent = " ".repeat(self.name + GAP);
        vec![span(format!("{indent}{measure}{}", self.aligned(COLUMNS.map(Into::into)).concat()), Muted)]
    }

    fn row(&self, name: &str, style: ChartStyle, fraction: Option<f64>, tally: &Tally) -> Line {
        let eighths = fraction.map_or(0, |fraction| (fraction * self.bar as f64 * 8.0).ceil() as usize);
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let [cost, rest @ ..] = self.aligned(figures(tally));
        vec![
            span(pad_str(&keep_end(&printable(name), self.name), self.name + GAP, Alignment::Left, None), style),
            span(pad_str(&bar, self.bar, Alignment::Left, None), Bar),
            span(cost, Plain),
            span(rest.concat(), Muted),
        ]
    }

    fn aligned(&self, cells: [String; COLUMNS.len()]) -> [String; COLUMNS.len()] {
        std::array::from_fn(|index| format!("{:>1$}", cells[index], self.columns[index]))
    }
}

fn figures(tally: &Tally) -> [String; COLUMNS.len()] {
    let used = tally.tokens;
    [
        tally.format_cost(),
        format_tokens(used.input),
        format_tokens(used.output),
        format_percent(used.cache_read, used.input),
        tally.calls.to_string(),
    ]
}

fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}

/// Shortens `name` from the start, because the end of a path or of a model's name tells it apart.
fn keep_end(name: &str, cells: usize) -> String {
    if measure_text_width(name) <= cells {
        return name.into();
    }
    let mut ends = name.char_indices().map(|(start, _)| &name[start..]);
    format!("…{}", ends.find(|end| measure_text_width(end) < cells).unwrap_or_default())
}

fn span(text: impl Into<String>, style: ChartStyle) -> ChartSpan {
    ChartSpan { text: text.into(), style }
}
