//! A list to choose from. Typed words filter it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use futures::StreamExt;
use futures::stream::LocalBoxStream;

use super::{Panel, menu_rows};
use crate::app::{App, Callback};
use crate::input::Input;
use crate::terminal::Frame;
use crate::text::{Line, hints, line, prefixed, span};
use crate::theme::{BOLD, MUTED, PLAIN};

const MAX_ROWS: usize = 12;

pub struct Picker {
    title: String,
    items: Vec<Item>,
    filter: Input,
    /// An index into the items that match the filter.
    selected: usize,
    /// Each list from this stream replaces the items.
    updates: Option<LocalBoxStream<'static, Vec<Item>>>,
}

pub struct Item {
    /// Identifies the item across updates of the list.
    id: String,
    label: String,
    detail: String,
    choose: Callback,
}

impl Item {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, choose: impl FnOnce(&mut App) + 'static) -> Self {
        Self { id: String::new(), label: label.into(), detail: detail.into(), choose: Box::new(choose) }
    }

    pub fn with_id(self, id: String) -> Self {
        Self { id, ..self }
    }
}

impl Picker {
    pub fn open(app: &mut App, title: &str, items: Vec<Item>) {
        Self::open_live(app, title, items, None);
    }

    pub fn open_live(
        app: &mut App,
        title: &str,
        items: Vec<Item>,
        updates: Option<LocalBoxStream<'static, Vec<Item>>>,
    ) {
        let picker = Self { title: title.into(), items, filter: Input::default(), selected: 0, updates };
        app.panel = Some(Panel::Picker(picker));
    }

    /// Waits for the next list. The selected item stays selected, even if it has moved.
    pub(super) async fn update(&mut self) {
        let Some(updates) = &mut self.updates else { return std::future::pending().await };
        let Some(items) = updates.next().await else {
            self.updates = None;
            return;
        };
        let selected_id = self.matches().get(self.selected).map(|index| self.items[*index].id.clone());
        self.items = items;
        let is_selected = |index: &usize| Some(&self.items[*index].id) == selected_id.as_ref();
        self.selected = self.matches().iter().position(is_selected).unwrap_or(0);
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.filter.insert(text.trim());
        self.selected = 0;
    }

    /// Returns the indexes of the items that have every typed word.
    fn matches(&self) -> Vec<usize> {
        let filter = self.filter.text().to_lowercase();
        let is_match = |index: &usize| {
            let text = format!("{} {}", self.items[*index].label, self.items[*index].detail).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        (0..self.items.len()).filter(is_match).collect()
    }

    pub(super) fn press(mut self, app: &mut App, key: KeyEvent) {
        let matches = self.matches();
        let last = matches.len().saturating_sub(1);
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Enter, _) if !matches.is_empty() => {
                return (self.items.swap_remove(matches[self.selected]).choose)(app);
            }
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => self.selected = self.selected.saturating_sub(1),
            (KeyCode::Down, _) | (KeyCode::Char('n' | 'r'), true) => self.selected = last.min(self.selected + 1),
            (KeyCode::PageUp, _) => self.selected = self.selected.saturating_sub(MAX_ROWS),
            (KeyCode::PageDown, _) => self.selected = last.min(self.selected + MAX_ROWS),
            _ => {
                self.filter.edit(key);
                self.selected = 0;
            }
        }
        app.panel = Some(Panel::Picker(self));
    }

    pub(super) fn frame(&self, height: usize) -> Frame {
        let matches = self.matches().into_iter().map(|index| &self.items[index]);
        let entries: Vec<_> = matches.map(|item| (&*item.label, &*item.detail)).collect();
        let title = span(format!("{}  ", self.title), BOLD);
        let column = title.width() + span(self.filter.before_cursor(), PLAIN).width();
        let mut rows = vec![Line::from(vec![title, span(self.filter.text(), PLAIN)])];
        rows.extend(menu_rows(&entries, self.selected, height.saturating_sub(2).clamp(1, MAX_ROWS)));
        rows.extend(entries.is_empty().then(|| line("  Nothing matches.", MUTED)));
        let position = format!("  {} of {} · ", entries.len().min(self.selected + 1), entries.len());
        rows.push(prefixed(span(position, MUTED), hints(&[("type", "filter"), ("enter", "choose"), ("esc", "close")])));
        Frame { rows, cursor: Some((0, column)) }
    }
}
