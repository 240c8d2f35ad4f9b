//! Applies the daemon's events, and fetches what they say has changed.

use std::time::Instant;

use vantage_protocol::{
    Activity, Entry, EntryBody, EntryPage, Event, JobStatus, Jobs, OpenRun, ProposedPlan, RunId, RunSummary, RunTotals,
    TodoStatus, Todos,
};

use crate::app::App;
use crate::approval;
use crate::commands::board;
use crate::conversation::{Progress, RunningCall};
use crate::following::{self, Update};
use crate::transcript::{prompt_of, summary_lines, todo_lines};

pub fn apply(app: &mut App, update: Update) {
    match update {
        Update::Session(received) => {
            app.conversation.cursor = received.cursor;
            apply_event(app, received.event);
        }
        Update::Activity(Activity::Approvals { items }) => approval::set_waiting(app, items),
        Update::Activity(Activity::Changes { .. }) if app.conversation.runs.is_empty() => refresh_summary(app),
        Update::Activity(_) => {}
        Update::Disconnected => following::reconnect_later(app),
    }
}

fn apply_event(app: &mut App, event: Event) {
    let conversation = &mut app.conversation;
    let progress = &mut conversation.progress;
    match event {
        Event::TextDelta { text, .. } => {
            progress.delay = None;
            app.transcript.add_text(&text);
        }
        Event::ReasoningDelta { text, .. } => {
            progress.delay = None;
            app.transcript.add_reasoning(&text);
        }
        Event::EntryReset { text, reasoning, .. } => app.transcript.reset_answer(&text, &reasoning),
        Event::EntryAdded { entry } => add_entry(app, &entry),
        Event::RunQueued { run, prompt, steers } => {
            conversation.runs.retain(|open| open.id != run);
            conversation.runs.push(OpenRun { id: run, prompt, started: false, steers });
        }
        Event::RunStarted { run, command, .. } => {
            conversation.runs.retain(|open| open.id != run);
            conversation.runs.insert(0, OpenRun { id: run, prompt: String::new(), started: true, steers: false });
            // Another client may have approved the plan.
            if conversation.plan.take().is_some() && command == "chat" {
                app.is_plan_mode = false;
            }
            conversation.run_with_unknown_changes = None;
            *progress = Progress { started_at: Some(Instant::now()), ..Progress::default() };
            refresh_stats(app);
        }
        Event::RunRetrying { wait_ms, error, .. } => {
            progress.preparing.clear();
            progress.delay = Some(format!("Trying again in {:.1} s. {error}", wait_ms as f64 / 1000.0));
        }
        Event::RunFinished { run, error, totals, .. } => {
            end_run(app, &run, totals);
            board::mark_read(app);
            // Usually the error has been shown already, as a notice of the run.
            if let Some(error) = error.filter(|error| !app.transcript.is_last_notice(&error.detail)) {
                app.transcript.error(&error.detail);
            }
        }
        Event::ToolPreparing { calls, .. } => progress.preparing = calls,
        Event::ToolStarted { call, title, .. } => {
            progress.calls.push(RunningCall { id: call, title, output: String::new() });
        }
        Event::ToolOutput { call, text, .. } => match progress.calls.iter_mut().find(|running| running.id == call) {
            Some(running) => running.output = text,
            // The call started before this client opened the conversation.
            None => progress.calls.push(RunningCall { id: call, title: "A command".into(), output: text }),
        },
        Event::HookRunning { title, .. } => progress.delay = title,
        Event::TaskUpdated { task, .. } => {
            match progress.tasks.iter_mut().find(|known| known.session == task.session) {
                Some(known) => *known = task,
                None => progress.tasks.push(task),
            }
            progress.tasks.retain(|task| task.status.is_none());
        }
        Event::TodosUpdated { items } => {
            app.transcript.print(todo_lines(&items, app.size.width));
            conversation.todos = items;
        }
        Event::SessionUpdated { approval, .. } => {
            conversation.approval_mode = approval;
            refresh_stats(app);
        }
        Event::SessionDeleted => {
            following::leave(app);
            app.transcript.note("This conversation was deleted. The next prompt starts a new one.");
        }
        Event::HeadMoved { .. } => show_new_head(app),
        Event::JobsChanged => refresh_jobs(app),
        Event::ContextReported { .. } => refresh_stats(app),
        // The activity stream has the approvals, including those from before the conversation was opened.
        Event::ApprovalRequested { .. } | Event::ApprovalAnswered { .. } | Event::SessionTitled { .. } => {}
    }
}

fn add_entry(app: &mut App, entry: &Entry) {
    app.transcript.entry(entry);
    app.conversation.last_run = Some(entry.run.clone());
    let progress = &mut app.conversation.progress;
    progress.preparing.clear();
    progress.delay = None;
    match &entry.body {
        EntryBody::Tool(result) => progress.calls.retain(|running| running.id != result.call),
        EntryBody::Assistant(_) => refresh_stats(app),
        _ => {}
    }
}

fn end_run(app: &mut App, run: &RunId, totals: Option<RunTotals>) {
    let runs = &mut app.conversation.runs;
    let ended = runs.iter().position(|open| open.id == *run).map(|index| runs.remove(index));
    if let Some(unstarted) = ended.filter(|ended| !ended.started) {
        return app.transcript.note(&format!("This prompt did not run: {}", unstarted.prompt));
    }
    app.transcript.end_answer();
    app.conversation.progress = Progress::default();
    if !app.conversation.runs.is_empty() {
        return;
    }
    app.wants_attention = true;
    refresh_stats(app);
    refresh_plan(app);
    if totals.is_some_and(|totals| totals.calls > 0) {
        // The summary must be printed before the next run's lines.
        app.streams.is_paused = true;
        app.refresh(&format!("/run-summary?run={run}"), |app, summary: Option<RunSummary>| {
            app.streams.is_paused = false;
            app.transcript.print(summary.iter().flat_map(summary_lines).collect());
            app.conversation.summary = summary;
        });
    }
}

/// Printed lines cannot be taken back, so this says where the conversation now ends.
fn show_new_head(app: &mut App) {
    app.refresh("/entries", |app, page: Option<EntryPage>| {
        let Some(EntryPage { items, runs, .. }) = page.filter(|_| !app.conversation.is_busy()) else { return };
        app.conversation.last_run = items.last().map(|entry| entry.run.clone());
        match items.iter().rev().find_map(prompt_of) {
            _ if !runs.is_empty() => {}
            Some(prompt) => app.transcript.heading(&format!("The last prompt is now: {prompt}")),
            None if items.is_empty() => app.transcript.heading("The conversation is now empty"),
            None => app.transcript.heading("The conversation now ends at another message"),
        }
    });
    refresh_all(app);
}

pub fn refresh_all(app: &mut App) {
    refresh_stats(app);
    refresh_summary(app);
    refresh_plan(app);
    refresh_jobs(app);
    app.refresh("/todos", |app, todos: Option<Todos>| {
        let is_open = |status| matches!(status, TodoStatus::Pending | TodoStatus::Active);
        let todos = todos.filter(|todos| todos.items.iter().any(|todo| is_open(todo.status)));
        app.conversation.todos = todos.map(|todos| todos.items).unwrap_or_default();
    });
}

fn refresh_stats(app: &App) {
    app.refresh("/stats", |app, stats| app.conversation.stats = stats.or(app.conversation.stats.take()));
}

fn refresh_summary(app: &App) {
    app.refresh("/run-summary", |app, summary| app.conversation.summary = summary);
}

fn refresh_plan(app: &App) {
    app.refresh("/plan", |app, plan: Option<ProposedPlan>| {
        let plan = plan.map(|plan| plan.text).filter(|_| !app.conversation.is_busy());
        // Until the user approves a plan, their prompts refine it.
        app.is_plan_mode |= plan.is_some() && app.conversation.plan.is_none();
        app.conversation.plan = plan;
    });
}

fn refresh_jobs(app: &App) {
    app.refresh("/jobs", |app, jobs: Option<Jobs>| {
        let Some(Jobs { items }) = jobs else { return };
        for known in app.conversation.jobs.iter().filter(|job| job.status == JobStatus::Running) {
            let exit_code = items.iter().find(|job| job.id == known.id).and_then(|job| job.exit_code);
            if let Some(code) = exit_code.filter(|code| *code != 0) {
                app.transcript.error(&format!("Job {} failed with exit code {code}: {}", known.id, known.command));
            }
        }
        app.conversation.jobs = items;
    });
}
