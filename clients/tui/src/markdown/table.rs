//! Lays out a Markdown table in columns.

use pulldown_cmark::Alignment;

use crate::text::{Line, line, prefixed, span, wrap};
use crate::theme::{MUTED, PLAIN};

const GAP: &str = "  ";
/// If a column must be narrower than this, each row is drawn as a list of its cells instead.
const MIN_COLUMN_WIDTH: usize = 8;

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The first row is the heading.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    pub fn draw(&self, width: usize) -> Vec<Line> {
        let Some(widths) = self.column_widths(width) else { return self.draw_as_lists(width) };
        let mut lines = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
            let height = cells.iter().map(Vec::len).max().unwrap_or(0);
            lines.extend((0..height).map(|level| self.join(cells.iter().map(|cell| cell.get(level)), &widths)));
            if index == 0 {
                lines.push(line(widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join(GAP), MUTED));
            }
        }
        lines
    }

    /// Narrows the widest columns until the table fits.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let widest_cell = |column| self.rows.iter().filter_map(|row| row.get(column).map(Line::width)).max();
        let natural: Vec<_> = (0..self.alignments.len()).map(|column| widest_cell(column).unwrap_or(0)).collect();
        let available = width.checked_sub(GAP.len() * natural.len().saturating_sub(1))?;
        let limited = |limit: usize| natural.iter().map(move |width| limit.min(*width));
        let limit = (MIN_COLUMN_WIDTH..=width).rev().find(|limit| limited(*limit).sum::<usize>() <= available)?;
        Some(limited(limit).collect())
    }

    fn join<'a>(&self, cells: impl Iterator<Item = Option<&'a Line>>, widths: &[usize]) -> Line {
        let mut joined = Line::default();
        let mut spaces = 0;
        for ((cell, width), alignment) in cells.zip(widths).zip(&self.alignments) {
            let free = width.saturating_sub(cell.map_or(0, Line::width));
            let before = match alignment {
                Alignment::Right => free,
                Alignment::Center => free / 2,
                Alignment::Left | Alignment::None => 0,
            };
            spaces += before;
            if let Some(cell) = cell {
                joined.spans.push(span(" ".repeat(std::mem::take(&mut spaces)), PLAIN));
                joined.spans.extend(cell.spans.iter().cloned());
            }
            spaces += free - before + GAP.len();
        }
        joined
    }

    fn draw_as_lists(&self, width: usize) -> Vec<Line> {
        let Some((heading, rows)) = self.rows.split_first() else { return Vec::new() };
        if rows.is_empty() {
            return heading.iter().flat_map(|name| wrap(name, width)).collect();
        }
        let draw_row = |row: &Vec<Line>| {
            let labelled = heading.iter().zip(row).map(|(name, cell)| {
                name.spans.iter().cloned().chain(prefixed(span(": ", MUTED), cell.clone()).spans).collect::<Line>()
            });
            labelled.flat_map(|cell| wrap(&cell, width)).collect::<Vec<_>>()
        };
        rows.iter().map(draw_row).collect::<Vec<_>>().join(&Line::default())
    }
}
