//! A long text that the user scrolls through.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Panel, scroll_step};
use crate::app::App;
use crate::text::{Line, hints, line, prefixed, span, wrap};
use crate::theme::{BOLD, MUTED};

/// The rows of the screen that do not show the text.
const OTHER_ROWS: usize = 4;

pub struct Pager {
    title: String,
    rows: Vec<Line>,
    /// The first row in view. Any number past the end shows the last page.
    top: usize,
}

impl Pager {
    pub fn open(app: &mut App, title: &str, lines: Vec<Line>) {
        Self::open_at(app, title, lines, 0);
    }

    pub fn open_at_end(app: &mut App, title: &str, lines: Vec<Line>) {
        Self::open_at(app, title, lines, usize::MAX);
    }

    fn open_at(app: &mut App, title: &str, lines: Vec<Line>, top: usize) {
        let rows = lines.iter().flat_map(|line| wrap(line, app.size.width)).collect();
        app.panel = Some(Panel::Pager(Self { title: title.into(), rows, top }));
    }

    fn top(&self, page: usize) -> usize {
        self.top.min(self.rows.len().saturating_sub(page))
    }

    pub(super) fn press(mut self, app: &mut App, key: KeyEvent) {
        if !matches!(key.code, KeyCode::Char('q' | 'o')) {
            let page = app.size.height.saturating_sub(OTHER_ROWS).max(1);
            self.top = self.top(page).saturating_add_signed(scroll_step(key, page));
            app.panel = Some(Panel::Pager(self));
        }
    }

    pub(super) fn rows(&self, height: usize) -> Vec<Line> {
        let page = height.saturating_sub(2).max(1);
        let top = self.top(page);
        let end = self.rows.len().min(top + page);
        let position = span(format!("{end} of {} rows · ", self.rows.len()), MUTED);
        let footer = prefixed(position, hints(&[("↑ ↓ space b", "scroll"), ("q", "close")]));
        [&[line(&self.title, BOLD)], &self.rows[top..end], &[footer]].concat()
    }
}
