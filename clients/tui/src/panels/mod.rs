//! Panels, which replace the input until they are closed.

mod hunk;
mod pager;
mod picker;
pub mod review;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
pub use pager::Pager;
pub use picker::{Item, Picker};
use review::Review;

use crate::app::App;
use crate::terminal::Frame;
use crate::text::{Line, line, span, truncate};
use crate::theme::{KEY, MUTED, PLAIN};

/// A label that has a detail beside it is cut at this width.
const MAX_LABEL_WIDTH: usize = 44;

pub enum Panel {
    Picker(Picker),
    Pager(Pager),
    Review(Review),
}

impl Panel {
    pub fn frame(&self, app: &App, height: usize) -> Frame {
        match self {
            Self::Picker(picker) => picker.frame(height),
            Self::Pager(pager) => Frame { rows: pager.rows(height), cursor: None },
            Self::Review(review) => Frame { rows: review.rows(app, height), cursor: None },
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let Self::Picker(picker) = self {
            picker.paste(text);
        }
    }
}

/// A panel that stays open puts itself back into the `App`.
pub fn press(app: &mut App, key: KeyEvent) {
    let closes = key.code == KeyCode::Esc || key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL;
    match app.panel.take().filter(|_| !closes) {
        Some(Panel::Picker(picker)) => picker.press(app, key),
        Some(Panel::Pager(pager)) => pager.press(app, key),
        Some(Panel::Review(review)) => review.press(app, key),
        None => {}
    }
}

/// Waits until the open panel has changed by itself.
pub async fn update(panel: &mut Option<Panel>) {
    match panel {
        Some(Panel::Picker(picker)) => picker.update().await,
        _ => std::future::pending().await,
    }
}

/// Draws at most `height` labels around the selected one, each with its detail beside it.
pub fn menu_rows(entries: &[(&str, &str)], selected: usize, height: usize) -> Vec<Line> {
    let top = (selected + 1).saturating_sub(height);
    let visible = entries.iter().enumerate().skip(top).take(height);
    let label_width = visible.clone().map(|(_, (label, _))| span(label, PLAIN).width()).max().unwrap_or(0);
    let column = label_width.min(MAX_LABEL_WIDTH) + 2;
    let draw = |(index, (label, detail)): (usize, &(&str, &str))| {
        let (mark, style) = if index == selected { ('›', KEY) } else { (' ', PLAIN) };
        let label = line(format!("{mark} {label}"), style);
        if detail.is_empty() {
            return label;
        }
        let mut row = truncate(label, column);
        row.spans.push(span(format!("{}  {detail}", " ".repeat(column.saturating_sub(row.width()))), MUTED));
        row
    };
    visible.map(draw).collect()
}

/// Returns how many rows a key scrolls by.
fn scroll_step(key: KeyEvent, page: usize) -> isize {
    match key.code {
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::PageUp | KeyCode::Char('b') => -(page as isize),
        KeyCode::PageDown | KeyCode::Char(' ') => page as isize,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        _ => 0,
    }
}
