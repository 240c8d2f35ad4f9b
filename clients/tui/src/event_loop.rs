//! Waits for keys, for the daemon and for signals, and draws at a bounded rate.

use std::io;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt};
use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{self, SignalKind};
use tokio::task::spawn_blocking;
use tokio::time::{sleep_until, timeout};
use vantage_config::Paths;
use vantage_connection::client::current_folder;
use vantage_connection::launch::Program;
use vantage_protocol::{ErrorCode, Problem};

use crate::app::{App, TerminalAction};
use crate::daemon::Daemon;
use crate::terminal::{Frame, RawMode, Size, Viewport, is_in_line_mode, read_events};
use crate::text::span;
use crate::theme::{BOLD, MUTED};
use crate::{Options, Start, commands, events, external_editor, following, history, keys, panels, view};

/// The shortest time between two frames that the daemon causes. A key is drawn at once.
const FRAME_INTERVAL: Duration = Duration::from_millis(33);
/// After a slow frame, the next one waits this many times as long as that frame took.
const SLOW_FRAME_FACTOR: u32 = 10;
const LONGEST_FRAME_INTERVAL: Duration = Duration::from_millis(500);
/// How long the program waits at its end for requests that are under way, such as a prompt.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs the interface until the user quits. Standard input and output must be a terminal.
pub async fn run(paths: Paths, options: Options) -> Result<ExitCode, Problem> {
    let mut app = App::new(Daemon::new(paths), current_folder()?, Size::of_terminal());
    start(&mut app, options);
    let outcome = async { EventLoop::new(app)?.run().await }.await;
    outcome.map_err(|error| ErrorCode::Internal.because(format!("Cannot use the terminal: {error}.")))
}

/// No request is sent before the first frame is drawn.
fn start(app: &mut App, options: Options) {
    let details = format!(" {} · {} · /help", env!("CARGO_PKG_VERSION"), app.folder);
    app.transcript.print(vec![vec![span("Vantage", BOLD), span(details, MUTED)].into()]);
    app.is_plan_mode = options.plan;
    match options.start {
        Start::New => {}
        Start::Latest => commands::sessions::open_latest(app),
        Start::Session(id) => following::switch(app, &id),
    }
    match options.model {
        Some(model) => commands::models::choose_at_start(app, model),
        None => commands::models::check(app),
    }
    history::load(app);
    commands::project::mention_trust(app);
}

async fn next_signal(signals: &mut [(i32, unix::Signal)]) -> i32 {
    let waits = signals.iter_mut().map(|(number, signal)| Box::pin(signal.recv().map(|_| *number)));
    futures::future::select_all(waits).await.0
}

struct EventLoop {
    app: App,
    viewport: Viewport,
    raw_mode: Option<RawMode>,
    /// The signals that end the program, with their numbers.
    signals: Vec<(i32, unix::Signal)>,
    /// SIGCONT, which arrives when the program goes on after a stop.
    continued: unix::Signal,
    /// The earliest time of the next frame that the daemon causes.
    next_frame: Instant,
}

impl EventLoop {
    fn new(app: App) -> io::Result<Self> {
        // A daemon is started from this program's file, which an upgrade may replace later.
        let _ = Program::this();
        let kinds = [SignalKind::hangup(), SignalKind::terminate(), SignalKind::interrupt(), SignalKind::quit()];
        let signals = kinds.into_iter().map(|kind| Ok((kind.as_raw_value(), unix::signal(kind)?)));
        let signals = signals.collect::<io::Result<_>>()?;
        let viewport = Viewport::new(app.size);
        let continued = unix::signal(SignalKind::from_raw(Signal::CONT.as_raw()))?;
        Ok(Self { app, viewport, signals, continued, raw_mode: Some(RawMode::enter()?), next_frame: Instant::now() })
    }

    async fn run(mut self) -> io::Result<ExitCode> {
        let outcome = self.handle_events().await;
        self.quit().await?;
        outcome
    }

    async fn handle_events(&mut self) -> io::Result<ExitCode> {
        let mut next_draw = self.draw()?;
        let mut reading = read_events();
        loop {
            let app = &mut self.app;
            tokio::select! {
                biased;
                number = next_signal(&mut self.signals) => return Ok((128 + number as u8).into()),
                _ = self.continued.recv() => self.recover_terminal()?,
                batch = &mut reading => {
                    for event in batch?? {
                        keys::handle(&mut self.app, event);
                        match self.app.terminal_action.take() {
                            Some(TerminalAction::Quit) => return Ok(ExitCode::SUCCESS),
                            Some(TerminalAction::ClearScreen) => self.viewport.clear_screen()?,
                            Some(action) => self.lend_terminal(action).await?,
                            None => {}
                        }
                    }
                    reading = read_events();
                    next_draw = self.draw()?;
                    continue;
                }
                () = sleep_until(next_draw.unwrap_or(self.next_frame).into()), if next_draw.is_some() => {
                    next_draw = self.draw()?;
                    continue;
                }
                Some(callback) = app.pending.next() => callback(app),
                update = app.streams.next() => events::apply(app, update),
                () = panels::update(&mut app.panel) => {}
            }
            next_draw = Some(self.next_frame);
        }
    }

    /// Returns when the view next changes by itself.
    fn draw(&mut self) -> io::Result<Option<Instant>> {
        let began = Instant::now();
        let app = &mut self.app;
        let size = Size::of_terminal();
        if std::mem::replace(&mut app.size, size) != size {
            app.transcript.resize(size.width);
        }
        // This is read first. Otherwise a change that is due during the drawing would be missed.
        let next_change = view::next_change(app);
        let (finished, frame) = view::draw(app);
        self.next_frame = began + (began.elapsed() * SLOW_FRAME_FACTOR).clamp(FRAME_INTERVAL, LONGEST_FRAME_INTERVAL);
        self.viewport.draw(size, &finished, frame)?;
        if std::mem::take(&mut app.wants_attention) && !app.has_focus {
            self.viewport.ring_bell()?;
        }
        Ok(next_change)
    }

    /// Prints the finished lines, erases the live rows, and restores the terminal.
    fn release_terminal(&mut self) -> io::Result<()> {
        let (finished, _) = self.app.transcript.draw(0);
        let drawn = self.viewport.draw(Size::of_terminal(), &finished, Frame::default());
        self.raw_mode = None;
        drawn
    }

    /// After a stop from outside, the shell has reset the terminal, and has written below the live rows.
    fn recover_terminal(&mut self) -> io::Result<()> {
        if is_in_line_mode() {
            self.raw_mode = None;
            self.raw_mode = Some(RawMode::enter()?);
            self.viewport = Viewport::new(self.app.size);
        }
        Ok(())
    }

    async fn lend_terminal(&mut self, action: TerminalAction) -> io::Result<()> {
        self.release_terminal()?;
        let app = &mut self.app;
        match action {
            TerminalAction::Quit | TerminalAction::ClearScreen => {}
            TerminalAction::Suspend => kill_current_process_group(Signal::TSTP)?,
            TerminalAction::Edit(text, done) => match spawn_blocking(move || external_editor::edit(&text)).await? {
                Ok(edited) => done(app, edited),
                Err(cause) => app.transcript.error(&format!("Nothing was changed: {cause}.")),
            },
            TerminalAction::LogIn(provider) => {
                let log_in = move || Command::new(std::env::current_exe()?).args(["login", "--", &provider]).status();
                match spawn_blocking(log_in).await? {
                    Ok(status) if status.success() => commands::models::check(app),
                    Ok(_) => app.transcript.note("You are not logged in. /login tries again."),
                    Err(error) => app.transcript.error(&format!("Cannot run `vantage login`: {error}.")),
                }
            }
        }
        // A Ctrl-C or Ctrl-\ that the user has pressed meanwhile was meant for the other program.
        for (number, signal) in &mut self.signals {
            if [Signal::INT, Signal::QUIT].iter().any(|typed| typed.as_raw() == *number) {
                signal.recv().now_or_never();
            }
        }
        self.raw_mode = Some(RawMode::enter()?);
        Ok(())
    }

    /// Saves the draft, lets the last requests finish, and says how to return.
    async fn quit(&mut self) -> io::Result<()> {
        let app = &mut self.app;
        let was_busy = app.conversation.is_busy();
        let draft = app.input.take();
        history::record(app, &draft, true);
        let finishing = async {
            while (app.conversation.is_sending() || app.unfinished_changes.get() > 0)
                && let Some(callback) = app.pending.next().await
            {
                callback(app);
            }
        };
        let _ = timeout(EXIT_TIMEOUT, finishing).await;
        app.transcript.end_answer();
        let unsent = app.conversation.waiting_prompts.take().into_iter().flatten().map(|prompt| prompt.text);
        for text in unsent.chain(Some(app.input.take()).filter(|text| !text.is_empty())) {
            app.transcript.error(&format!("This prompt was not sent: {text}"));
        }
        if let Some(id) = app.conversation.id() {
            let state = if was_busy { "The run goes on. " } else { "" };
            app.transcript.note(&format!("{state}To return to this conversation:\nvantage --session {id}"));
        }
        self.release_terminal()
    }
}
