//! Turns the state into the live rows: the run's progress, the input and the status line.

use std::time::{Duration, Instant};

use vantage_protocol::{ApprovalMode, JobStatus, TodoStatus};

use crate::app::App;
use crate::approval;
use crate::conversation::Conversation;
use crate::keys::QUIT_WINDOW;
use crate::prompt::is_shell_command;
use crate::terminal::Frame;
use crate::text::{Line, count, hints, line, prefixed, span, truncate};
use crate::theme::{ACCENT, KEY, MUTED, PLAIN, WARNING};
use crate::transcript::last;

const OUTPUT_ROWS: usize = 5;
const QUEUED_ROWS: usize = 3;

/// Returns the lines to print, and the live rows.
pub fn draw(app: &mut App) -> (Vec<Line>, Frame) {
    // The last row of the screen stays free, so that the scrollback's last line is in view.
    let height = app.size.height.saturating_sub(1).max(1);
    let mut frame = match &app.panel {
        Some(panel) => panel.frame(app, height - 1),
        None => controls(app, height - 1),
    };
    let (finished, mut above) = app.transcript.draw(height.saturating_sub(frame.rows.len() + 1));
    above.push(Line::default());
    frame.cursor = frame.cursor.map(|(row, column)| (row + above.len(), column));
    frame.rows.splice(..0, above);
    (finished, frame)
}

/// Returns when the view next changes by itself. An idle view never does.
pub fn next_change(app: &App) -> Option<Instant> {
    let is_waiting = approval::waiting(app).is_some();
    let started_at = app.conversation.progress.started_at.filter(|_| !app.conversation.runs.is_empty() && !is_waiting);
    let times = [
        started_at.map(|start| start + Duration::from_secs(start.elapsed().as_secs() + 1)),
        app.approval_focus.ready_at.filter(|_| is_waiting),
        app.quit_requested_at.map(|time| time + QUIT_WINDOW),
    ];
    times.into_iter().flatten().filter(|time| *time > Instant::now()).min()
}

fn controls(app: &App, height: usize) -> Frame {
    let is_compact = approval::waiting(app).is_some_and(|waiting| approval::is_compact(app, waiting));
    let mut bottom = if approval::hides_input(app) { Frame::default() } else { input(app, (height / 2).max(1)) };
    let gap = usize::from(!is_compact);
    if app.completion.is_open() {
        bottom.rows.extend(app.completion.rows(height.saturating_sub(bottom.rows.len())));
    } else if !is_compact || is_shell_command(app.input.text()) {
        bottom.rows.push(status_line(app));
    }
    let room = height.saturating_sub(bottom.rows.len() + gap);
    let mut rows = match approval::waiting(app) {
        Some(waiting) => approval::rows(app, waiting, room),
        None if app.conversation.is_busy() => last(&progress(&app.conversation), room).to_vec(),
        None => reminders(&app.conversation),
    };
    rows.extend((!rows.is_empty() && gap > 0).then(Line::default));
    let cursor = bottom.cursor.map(|(row, column)| (row + rows.len(), column));
    rows.extend(bottom.rows);
    Frame { rows, cursor }
}

fn input(app: &App, height: usize) -> Frame {
    let is_busy = app.conversation.is_busy();
    if app.input.is_empty() {
        let placeholder = match approval::waiting(app) {
            Some(waiting) if waiting.choices.is_some() => "Choose an answer, or type your own",
            Some(_) => "",
            None if is_busy => "Type to steer the run",
            None if app.is_plan_mode => "Describe what to plan",
            None => "Ask anything, or type / for commands",
        };
        let rows = vec![vec![span("› ", KEY), span(placeholder, MUTED)].into()];
        return Frame { rows, cursor: (!is_busy).then_some((0, 2)) };
    }
    // The last column stays free for the cursor.
    let layout = app.input.layout(app.size.width.saturating_sub(3).max(2), height);
    let draw = |(index, text)| vec![span(if index == 0 { "› " } else { "  " }, KEY), span(text, PLAIN)].into();
    let (row, column) = layout.cursor;
    Frame { rows: layout.rows.iter().enumerate().map(draw).collect(), cursor: Some((row, column + 2)) }
}

fn progress(Conversation { progress, runs, todos, .. }: &Conversation) -> Vec<Line> {
    let running = |text: &str| Line::from(vec![span("○ ", ACCENT), span(text, PLAIN)]);
    let mut rows = Vec::new();
    for call in &progress.calls {
        rows.push(running(&call.title));
        let output: Vec<_> = call.output.trim_end().lines().rev().take(OUTPUT_ROWS).collect();
        rows.extend(output.iter().rev().map(|text| line(format!("  {text}"), MUTED)));
    }
    for task in &progress.tasks {
        rows.push(line(format!("  {} · {} · {}", task.agent, count(task.calls as usize, "call"), task.doing), MUTED));
    }
    for call in &progress.preparing {
        let size = if call.lines > 1 { format!(" · {} lines", call.lines) } else { String::new() };
        rows.push(running(&format!("{}{size}", call.title)));
    }
    rows.extend(progress.delay.iter().map(|delay| line(delay, WARNING)));
    let active_todo = todos.iter().find(|todo| todo.status == TodoStatus::Active);
    let seconds = progress.started_at.map_or(0, |start| start.elapsed().as_secs());
    rows.push(Line::from(vec![
        span(format!("● {}", active_todo.map_or("Working", |todo| &todo.text)), ACCENT),
        span(format!(" · {seconds} s · esc cancels"), MUTED),
    ]));
    let queued: Vec<_> = runs.iter().filter(|run| !run.started).collect();
    for run in last(&queued, QUEUED_ROWS) {
        rows.push(line(format!("  {}: {}", if run.steers { "Steering" } else { "Queued" }, run.prompt), MUTED));
    }
    rows
}

/// What waits for the user between runs.
fn reminders(conversation: &Conversation) -> Vec<Line> {
    let reminder = |text: &str, keys| prefixed(span(format!("{text}  "), WARNING), hints(keys));
    let pending = conversation.summary.as_ref().and_then(|summary| summary.labels.pending.as_ref());
    let hunks = pending.map(|label| reminder(label, &[("/changes", "review"), ("/undo", "take back")]));
    let plan = conversation.plan.as_ref().map(|_| reminder("The plan waits", &[("enter", "approve or edit")]));
    hunks.into_iter().chain(plan).collect()
}

fn status_line(app: &App) -> Line {
    let conversation = &app.conversation;
    let indented = |line| prefixed(span("  ", PLAIN), line);
    if app.quit_requested_at.is_some_and(|time| time.elapsed() < QUIT_WINDOW) {
        return indented(line("Press ctrl-c again to quit", WARNING));
    } else if is_shell_command(app.input.text()) {
        return indented(line("Runs as your own command, outside the sandbox", WARNING));
    } else if conversation.is_busy() && !app.input.is_empty() && approval::waiting(app).is_none() {
        return indented(hints(&[("enter", "steer the run"), ("tab", "queue for afterwards")]));
    }
    let jobs = conversation.jobs.iter().filter(|job| job.status == JobStatus::Running).count();
    let elsewhere = app.approvals.iter().filter(|approval| Some(&approval.session) != conversation.id()).count();
    let notable = [
        app.streams.is_lost().then(|| "the daemon has stopped".into()),
        app.is_plan_mode.then(|| "plan mode".into()),
        (conversation.approval_mode == ApprovalMode::Edits).then(|| "edits allowed".into()),
        (conversation.approval_mode == ApprovalMode::Auto).then(|| "auto".into()),
        (!app.attachments.is_empty()).then(|| count(app.attachments.len(), "attachment")),
        (jobs > 0).then(|| count(jobs, "job")),
        (elsewhere > 0).then(|| format!("{elsewhere} waiting in /sessions")),
    ];
    let stats = conversation.stats.as_ref();
    let labels = stats.into_iter().flat_map(|stats| [&stats.labels.context, &stats.labels.cost]).flatten();
    let figures: String = labels.map(|label| format!(" · {label}")).collect();
    let model = stats.and_then(|stats| stats.model.as_ref()).or(app.default_model.as_ref());

    let mut status: Line = notable.into_iter().flatten().map(|text: String| span(text + " · ", WARNING)).collect();
    status.spans.push(span(model.map_or("", |model| model), MUTED));
    // A long name of a model must not push the cost off the screen.
    let figures = span(figures, MUTED);
    let mut status = truncate(indented(status), app.size.width.saturating_sub(figures.width()));
    status.spans.push(figures);
    status
}
