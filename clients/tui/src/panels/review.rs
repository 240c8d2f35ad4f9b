//! Steps through the workspace's pending hunks, to accept or reject each one.
//!
//! A sentence that is typed here by mistake must change nothing. So a letter acts only if no other text is typed just before
//! or after it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use vantage_protocol::{ChangeList, FileChanges, Hunk, Problem, Resolution, Resolve};

use super::hunk::{Context, hunk_rows};
use super::{Panel, scroll_step};
use crate::app::App;
use crate::daemon::Request;
use crate::text::{Line, count, hints, line, span, wrap};
use crate::theme::{BOLD, MUTED, WARNING};

/// The rows of the screen that do not show the hunk.
const OTHER_ROWS: usize = 6;
/// Letters that follow each other within this time are typed text.
const PAUSE: Duration = Duration::from_millis(350);

#[derive(Default)]
pub struct Review {
    /// The workspace. Paths are shown relative to it.
    root: PathBuf,
    files: Vec<FileChanges>,
    /// The title of each conversation that has made a hunk, by its id.
    titles: BTreeMap<String, String>,
    /// The index of the hunk in view, among the hunks of all files.
    current: usize,
    context: Context,
    /// The first row of the hunk that is in view.
    top: usize,
    /// The user has pressed `A` or `R`, and the panel asks whether to do this to all hunks.
    confirming: Option<Resolution>,
    /// A letter that acts after the pause, unless it turns out to start a sentence.
    held_letter: Option<char>,
    /// When the user last typed a character that has not acted.
    typed_at: Option<Instant>,
    /// The number of requests under way. Keys decide nothing meanwhile, since the hunk in view is about to change.
    requests: usize,
}

/// A reject in one file.
pub struct Reject {
    root: PathBuf,
    path: PathBuf,
    /// The rejects that one key has caused share this time, and `u` takes them back together.
    pressed_at: Instant,
}

pub fn open(app: &mut App, _: &str) {
    let root = app.workspace();
    app.fetch(Request::get("/v1/changes").query("workspace", &root), |app, changes| {
        let mut review = Review { root: root.into(), ..Review::default() };
        review.set_changes(changes);
        review.open_unless_empty(app);
    });
}

impl Review {
    fn hunks(&self) -> impl Iterator<Item = (&Path, &Hunk)> {
        self.files.iter().flat_map(|file| file.hunks.iter().map(|hunk| (&*file.path, hunk)))
    }

    fn set_changes(&mut self, changes: ChangeList) {
        self.files = changes.items;
        self.files.retain(|file| !file.hunks.is_empty());
        self.titles = changes.conversations;
        self.show(self.current.min(self.hunks().count().saturating_sub(1)));
    }

    fn open_unless_empty(self, app: &mut App) {
        if self.files.is_empty() && self.last_reject(app).is_none() {
            app.approval_focus.pause();
            app.transcript.note("No hunk is pending.");
        } else {
            app.panel = Some(Panel::Review(self));
        }
    }

    /// Returns when the user last rejected something in this workspace.
    fn last_reject(&self, app: &App) -> Option<Instant> {
        app.rejects.iter().rfind(|reject| reject.root == self.root).map(|reject| reject.pressed_at)
    }

    pub(super) fn press(mut self, app: &mut App, key: KeyEvent) {
        let total = self.hunks().count().max(1);
        let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let is_typing = self.typed_at.take().is_some_and(|time| time.elapsed() < PAUSE);
        let held_letter = self.held_letter.take();
        let confirming = self.confirming.take();
        if key.code.as_char().is_some() {
            self.typed_at = Some(Instant::now());
        }
        match (key.code, held_letter) {
            (KeyCode::Char(letter), Some(held)) if letter == held => self.act(app, held),
            (KeyCode::Enter | KeyCode::Left | KeyCode::Right, Some(held)) => self.act(app, held),
            (_, Some(_)) => {}
            (KeyCode::Char('q'), _) if !is_typing => return,
            (KeyCode::Enter, _) => confirming.into_iter().for_each(|action| self.resolve_all(app, action)),
            _ if confirming.is_some() || self.requests > 0 || !is_plain => {}
            (KeyCode::Char('a' | 'r' | 'u' | 'A' | 'R'), _) if is_typing => {}
            (KeyCode::Char(letter @ ('a' | 'r' | 'u')), _) => self.hold(app, letter),
            (KeyCode::Char('A' | 'R'), _) if self.files.is_empty() => {}
            (KeyCode::Char('A'), _) => self.confirming = Some(Resolution::Accept),
            (KeyCode::Char('R'), _) => self.confirming = Some(Resolution::Reject),
            (KeyCode::Right | KeyCode::Tab, _) => self.show((self.current + 1) % total),
            (KeyCode::Left | KeyCode::BackTab, _) => self.show((self.current + total - 1) % total),
            _ => {
                let page = app.size.height.saturating_sub(OTHER_ROWS).max(1);
                let hunk = self.hunks().nth(self.current);
                let rows = hunk.map_or(0, |(_, hunk)| hunk_rows(hunk, &self.context, app.size.width).len());
                self.top = self.top.saturating_add_signed(scroll_step(key, page)).min(rows.saturating_sub(page));
            }
        }
        app.panel = Some(Panel::Review(self));
    }

    fn hold(&mut self, app: &App, letter: char) {
        self.held_letter = Some(letter);
        let typed_at = self.typed_at;
        app.spawn(tokio::time::sleep(PAUSE), move |app, ()| {
            let is_still_held = |panel: &mut Panel| {
                matches!(panel, Panel::Review(review) if review.typed_at == typed_at && review.held_letter.is_some())
            };
            if let Some(Panel::Review(mut review)) = app.panel.take_if(is_still_held) {
                review.held_letter = None;
                review.act(app, letter);
                app.panel = Some(Panel::Review(review));
            }
        });
    }

    fn act(&mut self, app: &mut App, letter: char) {
        match letter {
            'a' => self.resolve_current(app, Resolution::Accept),
            'r' => self.resolve_current(app, Resolution::Reject),
            _ => self.unreject(app),
        }
    }

    fn show(&mut self, index: usize) {
        self.current = index;
        self.top = 0;
        let context = self.hunks().nth(index).and_then(|(path, hunk)| Context::read(path, hunk));
        self.context = context.unwrap_or_default();
    }

    fn resolve_current(&mut self, app: &App, action: Resolution) {
        let Some((path, hunk)) = self.hunks().nth(self.current) else { return };
        self.send(app, vec![Resolve { path: path.into(), action, hunks: Some(vec![hunk.id.clone()]) }]);
    }

    /// Names the hunks, so that those that a run has added since are left alone.
    fn resolve_all(&mut self, app: &App, action: Resolution) {
        let ids = |file: &FileChanges| file.hunks.iter().map(|hunk| hunk.id.clone()).collect();
        let requests =
            self.files.iter().map(|file| Resolve { path: file.path.clone(), action, hunks: Some(ids(file)) });
        self.send(app, requests.collect());
    }

    fn unreject(&mut self, app: &mut App) {
        let last = self.last_reject(app);
        let rejects = app.rejects.extract_if(.., |reject| Some(reject.pressed_at) == last);
        let requests = rejects.map(|reject| Resolve { path: reject.path, action: Resolution::Unreject, hunks: None });
        let mut requests: Vec<_> = requests.collect();
        requests.reverse();
        self.send(app, requests);
    }

    fn send(&mut self, app: &App, requests: Vec<Resolve>) {
        let pressed_at = Instant::now();
        self.requests += requests.len();
        for resolve in requests {
            let root = self.root.clone();
            app.try_fetch(Request::post("/v1/changes", &resolve), move |app, result: Result<FileChanges, Problem>| {
                match result {
                    Ok(_) if resolve.action == Resolution::Reject => {
                        app.rejects.push(Reject { root, path: resolve.path, pressed_at });
                    }
                    Ok(_) => {}
                    Err(problem) => app.transcript.error(&problem.detail),
                }
                if let Some(Panel::Review(review)) = &mut app.panel {
                    match review.requests {
                        0 | 1 => reload(app),
                        _ => review.requests -= 1,
                    }
                }
            });
        }
    }

    pub(super) fn rows(&self, app: &App, height: usize) -> Vec<Line> {
        let width = app.size.width;
        let footer = match self.confirming {
            Some(action) => self.confirmation(app, action),
            None => wrap(&self.keys(app), width),
        };
        let Some((path, hunk)) = self.hunks().nth(self.current) else {
            return [vec![line("No hunk is pending.", BOLD)], footer].concat();
        };

        let position = format!("Hunk {} of {}  ", self.current + 1, self.hunks().count());
        let place = format!("{}:{}", path.strip_prefix(&self.root).unwrap_or(path).display(), hunk.line);
        let author = match self.titles.get(hunk.session.as_str()) {
            _ if Some(&hunk.session) == app.conversation.id() => span("  from this conversation", MUTED),
            Some(title) => span(format!("  from \"{title}\""), WARNING),
            None => span("  from another conversation", WARNING),
        };
        let mut rows = vec![Line::from(vec![span(position, MUTED), span(place, BOLD), author])];
        let body = hunk_rows(hunk, &self.context, width);
        let page = height.saturating_sub(footer.len() + 2).max(1);
        let below = body.len().saturating_sub(self.top + page);
        rows.extend(body.into_iter().skip(self.top).take(page));
        rows.push(if below > 0 { line(format!("↓ {below} more"), WARNING) } else { Line::default() });
        rows.extend(footer);
        rows
    }

    fn keys(&self, app: &App) -> Line {
        let mut keys = vec![("a", "accept"), ("r", "reject"), ("A R", "all"), ("← →", "other hunks")];
        keys.retain(|_| !self.files.is_empty());
        let last = self.last_reject(app);
        let rejects: Vec<_> = app.rejects.iter().filter(|reject| Some(reject.pressed_at) == last).collect();
        let unreject = match &rejects[..] {
            [only] => format!("unreject {}", only.path.file_name().unwrap_or_default().display()),
            several => format!("unreject {}", count(several.len(), "file")),
        };
        keys.extend(last.map(|_| ("u", &*unreject)));
        keys.push(("q", "close"));
        hints(&keys)
    }

    fn confirmation(&self, app: &App, action: Resolution) -> Vec<Line> {
        let hunks = count(self.hunks().count(), "hunk");
        let others = match self.hunks().filter(|(_, hunk)| Some(&hunk.session) != app.conversation.id()).count() {
            0 => String::new(),
            others => format!(", including {others} from other conversations"),
        };
        let verb = if action == Resolution::Accept { "Accept" } else { "Reject" };
        let question = line(format!("{verb} {hunks} in {}{others}?", count(self.files.len(), "file")), WARNING);
        let keys = hints(&[("enter", "yes"), ("any other key", "leave them pending")]);
        [question, keys].iter().flat_map(|line| wrap(line, app.size.width)).collect()
    }
}

/// Fetches all hunks again, since a run or another client may have changed them too.
fn reload(app: &App) {
    app.try_fetch(Request::get("/v1/changes").query("workspace", app.workspace()), |app, changes| {
        let Some(Panel::Review(mut review)) = app.panel.take_if(|panel| matches!(panel, Panel::Review(_))) else {
            return;
        };
        review.requests = 0;
        review.confirming = None;
        match changes {
            Ok(changes) => review.set_changes(changes),
            Err(problem) => app.transcript.error(&problem.detail),
        }
        review.open_unless_empty(app);
    });
}
