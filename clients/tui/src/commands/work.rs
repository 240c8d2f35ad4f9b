//! The conversation's todos, sub-agents and background jobs.

use vantage_connection::client::session_route;
use vantage_protocol::{Job, JobStatus, Jobs, RunStatus, Tasks, Todos, format_dollars};

use super::sessions::show_in_full;
use crate::app::App;
use crate::daemon::Request;
use crate::panels::{Item, Pager, Picker};
use crate::text::{count, line};
use crate::theme::PLAIN;
use crate::transcript::todo_lines;

pub fn show_todos(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/todos") else { return };
    app.fetch(Request::get(route), |app, todos: Todos| match &todos.items[..] {
        [] => app.transcript.note("This conversation has no todos."),
        items => app.transcript.print(todo_lines(items, app.size.width)),
    });
}

pub fn pick_task(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/tasks") else { return };
    app.fetch(Request::get(route), |app, Tasks { items }| {
        if items.is_empty() {
            return app.transcript.note("No sub-agent has worked for this conversation.");
        }
        let items = items.into_iter().rev().map(|task| {
            let state = match task.status {
                None => "working",
                Some(RunStatus::Completed) => "done",
                Some(RunStatus::Failed) => "failed",
                Some(RunStatus::Cancelled | RunStatus::Interrupted) => "stopped",
            };
            let cost = task.cost.map(|cost| format!(" · {}", format_dollars(cost))).unwrap_or_default();
            let title = format!("{}: {}", task.agent, task.title);
            let detail = format!("{state} · {}{cost}", count(task.calls as usize, "call"));
            Item::new(title.clone(), detail, move |app| show_in_full(app, &task.session, title))
        });
        Picker::open(app, "Sub-agents", items.collect());
    });
}

pub fn pick_job(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/jobs") else { return };
    app.fetch(Request::get(route), |app, Jobs { items }| match &items[..] {
        [] => app.transcript.note("This conversation has no background jobs."),
        jobs => Picker::open(app, "Jobs", jobs.iter().rev().flat_map(job_items).collect()),
    });
}

fn job_items(job: &Job) -> Vec<Item> {
    let route = session_route(&job.session, &format!("/jobs/{}", job.id));
    let state = match (job.status, job.exit_code) {
        (JobStatus::Running, _) => "running".into(),
        (_, Some(code)) => format!("exit code {code}"),
        (_, None) => "stopped".into(),
    };
    let stop = Request::post(format!("{route}/stop"), &());
    let mut items = vec![Item::new(format!("Show {}: {}", job.id, job.command), state, |app| {
        app.fetch(Request::get(route), |app, job: Job| {
            let output = job.output.unwrap_or_default();
            Pager::open_at_end(app, &job.command, output.lines().map(|text| line(text, PLAIN)).collect());
        });
    })];
    if job.status == JobStatus::Running {
        items.push(Item::new(format!("Stop {}: {}", job.id, job.command), "", |app| {
            app.fetch(stop, |app, job: Job| app.transcript.note(&format!("Stopped the job: {}", job.command)));
        }));
    }
    items
}
