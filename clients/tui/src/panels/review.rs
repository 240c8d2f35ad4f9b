//! Steps through the workspace's pending hunks, to accept or reject each one.

use std::path::{Path, PathBuf};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_core::style::Style;
use vantage_protocol::{ChangeList, FileChanges, Hunk, Problem, Resolution, Resolve};

use super::{Panel, scroll_step};
use crate::app::App;
use crate::daemon::Request;
use crate::text::{Line, hints, line, prefixed, span, wrap};
use crate::theme::{BOLD, ERROR, MUTED, PLAIN, REVERSED, SUCCESS, WARNING};

/// The rows of the screen that do not show the hunk.
const OTHER_ROWS: usize = 6;

#[derive(Default)]
pub struct Review {
    /// Paths are shown relative to this folder.
    root: PathBuf,
    files: Vec<FileChanges>,
    /// The index of the hunk in view, among the hunks of all files.
    current: usize,
    /// The first row of the hunk that is in view.
    top: usize,
    /// The files of the rejects so far. `u` takes back the last one.
    rejected: Vec<PathBuf>,
    /// The number of requests under way. Keys decide nothing meanwhile, since the hunk in view is about to change.
    requests: usize,
}

pub fn open(app: &mut App, _: &str) {
    let root = app.workspace();
    app.fetch(Request::get("/v1/changes").query("workspace", &root), |app, ChangeList { items, .. }| {
        let review = Review { root: root.into(), files: items, ..Review::default() };
        match review.hunks().count() {
            0 => app.transcript.note("No hunk is pending."),
            _ => app.panel = Some(Panel::Review(review)),
        }
    });
}

impl Review {
    fn hunks(&self) -> impl Iterator<Item = (&Path, &Hunk)> {
        self.files.iter().flat_map(|file| file.hunks.iter().map(|hunk| (&*file.path, hunk)))
    }

    pub(super) fn press(mut self, app: &mut App, key: KeyEvent) {
        let total = self.hunks().count().max(1);
        match key.code {
            KeyCode::Char('q') => return,
            _ if self.requests > 0 || !(key.modifiers - KeyModifiers::SHIFT).is_empty() => {}
            KeyCode::Char('a' | 'y') => self.resolve_current(app, Resolution::Accept),
            KeyCode::Char('r') => self.resolve_current(app, Resolution::Reject),
            KeyCode::Char('A') => self.resolve_all(app, Resolution::Accept),
            KeyCode::Char('R') => self.resolve_all(app, Resolution::Reject),
            KeyCode::Char('u') => {
                if let Some(path) = self.rejected.pop() {
                    self.send(app, Resolve { path, action: Resolution::Unreject, hunks: None });
                }
            }
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('n' | 'l') => self.show((self.current + 1) % total),
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('p' | 'h') => {
                self.show((self.current + total - 1) % total)
            }
            _ => {
                let page = app.size.height.saturating_sub(OTHER_ROWS).max(1);
                let rows = self.hunks().nth(self.current).map_or(0, |(_, hunk)| hunk_rows(hunk, app.size.width).len());
                self.top = self.top.saturating_add_signed(scroll_step(key, page)).min(rows.saturating_sub(page));
            }
        }
        app.panel = Some(Panel::Review(self));
    }

    fn show(&mut self, index: usize) {
        self.current = index;
        self.top = 0;
    }

    fn resolve_current(&mut self, app: &App, action: Resolution) {
        let Some((path, hunk)) = self.hunks().nth(self.current) else { return };
        self.send(app, Resolve { path: path.into(), action, hunks: Some(vec![hunk.id.clone()]) });
    }

    /// Names the hunks, so that those that a run has added since are left alone.
    fn resolve_all(&mut self, app: &App, action: Resolution) {
        let files = self.files.iter().filter(|file| !file.hunks.is_empty());
        let ids = |file: &FileChanges| file.hunks.iter().map(|hunk| hunk.id.clone()).collect();
        let requests: Vec<_> =
            files.map(|file| Resolve { path: file.path.clone(), action, hunks: Some(ids(file)) }).collect();
        requests.into_iter().for_each(|request| self.send(app, request));
    }

    fn send(&mut self, app: &App, resolve: Resolve) {
        self.requests += 1;
        app.try_fetch(Request::post("/v1/changes", &resolve), move |app, result: Result<FileChanges, Problem>| {
            if let Err(problem) = &result {
                app.transcript.error(&problem.detail);
            }
            if let Some(Panel::Review(review)) = &mut app.panel {
                review
                    .rejected
                    .extend((result.is_ok() && matches!(resolve.action, Resolution::Reject)).then_some(resolve.path));
                match review.requests {
                    0 => {}
                    1 => reload(app),
                    _ => review.requests -= 1,
                }
            }
        });
    }

    pub(super) fn rows(&self, width: usize, height: usize) -> Vec<Line> {
        let mut keys = vec![("a", "accept"), ("r", "reject"), ("A R", "all"), ("← →", "other hunks")];
        let hunk = self.hunks().nth(self.current);
        keys.retain(|_| hunk.is_some());
        keys.extend((!self.rejected.is_empty()).then_some(("u", "unreject")));
        keys.push(("q", "close"));
        let footer = wrap(&hints(&keys), width);
        let Some((path, hunk)) = hunk else { return [vec![line("No hunk is pending.", BOLD)], footer].concat() };

        let position = format!("Hunk {} of {}  ", self.current + 1, self.hunks().count());
        let place = format!("{}:{}", path.strip_prefix(&self.root).unwrap_or(path).display(), hunk.line);
        let mut rows = vec![Line::from(vec![span(position, MUTED), span(place, BOLD)])];
        let body = hunk_rows(hunk, width);
        let page = height.saturating_sub(footer.len() + 2).max(1);
        let below = body.len().saturating_sub(self.top + page);
        rows.extend(body.into_iter().skip(self.top).take(page));
        rows.push(if below > 0 { line(format!("↓ {below} more"), WARNING) } else { Line::default() });
        rows.extend(footer);
        rows
    }
}

/// Fetches all hunks again, since a run or another client may have changed them too.
fn reload(app: &App) {
    app.try_fetch(Request::get("/v1/changes").query("workspace", app.workspace()), |app, changes| {
        let Some(Panel::Review(review)) = &mut app.panel else { return };
        review.requests = 0;
        match changes {
            Ok(ChangeList { items, .. }) => review.files = items,
            Err(problem) => app.transcript.error(&problem.detail),
        }
        let total = review.hunks().count();
        review.show(review.current.min(total.saturating_sub(1)));
        if total == 0 && review.rejected.is_empty() {
            app.panel = None;
            app.approval_focus.pause();
            app.transcript.note("No hunk is pending.");
        }
    });
}

fn hunk_rows(hunk: &Hunk, width: usize) -> Vec<Line> {
    let notes = [
        hunk.whole_file.then_some(&*hunk.summary),
        hunk.author_unknown.then_some("Anyone may have made this change, since it was seen during a job."),
        hunk.mixed.then_some("Another program has changed these lines too, so they cannot be rejected."),
    ];
    let mut rows: Vec<_> = notes.into_iter().flatten().flat_map(|note| wrap(&line(note, WARNING), width)).collect();
    for (sign, style, lines, words) in [('-', ERROR, &hunk.old, &hunk.removed), ('+', SUCCESS, &hunk.new, &hunk.added)]
    {
        for (index, text) in lines.iter().enumerate() {
            let number = if sign == '+' { (hunk.line + index).to_string() } else { String::new() };
            let gutter = format!("{number:>5} {sign} ");
            let marked = mark_words(text, style, words.iter().filter(|word| word.line == index));
            let mut prefixes = std::iter::once(span(&gutter, style));
            for row in wrap(&marked, width.saturating_sub(gutter.len())) {
                rows.push(prefixed(prefixes.next().unwrap_or_else(|| span(" ".repeat(gutter.len()), PLAIN)), row));
            }
        }
    }
    rows
}

fn mark_words<'a>(text: &str, style: Style, words: impl Iterator<Item = &'a vantage_protocol::Span>) -> Line {
    let mut marked = Line::default();
    let mut done = 0;
    for word in words {
        if let (Some(before), Some(changed)) = (text.get(done..word.start), text.get(word.start..word.end)) {
            marked.spans.extend([span(before, style), span(changed, style.patch(REVERSED))]);
            done = word.end;
        }
    }
    marked.spans.push(span(&text[done..], style));
    marked
}
