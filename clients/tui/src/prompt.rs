//! Sends prompts, and cancels runs. A prompt that cannot be sent goes back into the input.

use std::path::PathBuf;

use serde_json::json;
use vantage_connection::client::session_route;
use vantage_protocol::{Attachment, Cancel, CommandArgs, Env, ErrorCode, NewRun, Problem, RunAccepted};

use crate::app::App;
use crate::daemon::Request;
use crate::{approval, commands, following, history};

#[derive(Default)]
pub struct Prompt {
    pub text: String,
    /// The daemon's command. The default is `chat`.
    pub command: Option<&'static str>,
    pub args: CommandArgs,
    pub attachments: Vec<PathBuf>,
    /// The active run stops at its next step, and this prompt takes over.
    pub steers: bool,
}

/// Whether the daemon runs the text as the user's own command. `![` starts an image in Markdown.
pub fn is_shell_command(text: &str) -> bool {
    text.starts_with('!') && !text.starts_with("![")
}

/// Puts a space before a text that would run as the user's own command. The daemon then takes it as a prompt.
pub fn as_text(text: &str) -> String {
    format!("{}{text}", if is_shell_command(text) { " " } else { "" })
}

/// Acts on the text in the input. It is a slash command, an answer to what waits, or a prompt.
pub fn submit(app: &mut App, steers: bool) {
    if app.input.text().trim().is_empty() {
        return;
    }
    app.completion.close();
    let text = app.input.take().trim_end().to_owned();
    if commands::run(app, &text) {
        return;
    } else if steers && !is_shell_command(&text) && approval::waiting(app).is_some() {
        return approval::reply(app, text);
    }
    send_typed(app, text, steers);
}

pub fn send_typed(app: &mut App, text: String, steers: bool) {
    let is_shell_command = is_shell_command(&text);
    let prompt = Prompt {
        command: (app.is_plan_mode && !is_shell_command).then_some("plan"),
        args: CommandArgs { typed: true, verbatim: commands::find(&text).is_some(), ..CommandArgs::default() },
        attachments: if is_shell_command { Vec::new() } else { std::mem::take(&mut app.attachments) },
        steers: steers && !is_shell_command,
        text: text.clone(),
    };
    send(app, prompt);
    history::record(app, &text, false);
}

pub fn send(app: &mut App, mut prompt: Prompt) {
    if let Some(waiting) = &mut app.conversation.waiting_prompts {
        return waiting.push(prompt);
    }
    let Some(id) = app.conversation.id().cloned() else { return start_conversation(app, prompt) };
    following::reconnect_now(app);
    let attach = |path: &PathBuf| Attachment { path: Some(path.clone()), ..Attachment::default() };
    let run = NewRun {
        prompt: prompt.text.clone(),
        command: prompt.command.map(Into::into),
        args: std::mem::take(&mut prompt.args),
        attachments: prompt.attachments.iter().map(attach).collect(),
        steer: prompt.steers,
        env: Some(Env::current()),
        ..NewRun::default()
    };
    app.conversation.unacknowledged += 1;
    app.try_fetch(
        Request::post(session_route(&id, "/runs"), &run),
        move |app, accepted: Result<RunAccepted, Problem>| {
            if app.conversation.id() == Some(&id) {
                app.conversation.unacknowledged = app.conversation.unacknowledged.saturating_sub(1);
            }
            match accepted {
                // An action can choose a session of its own.
                Ok(accepted) if accepted.session != id => following::switch(app, &accepted.session),
                Ok(_) => {}
                Err(problem) => {
                    let slash_name = prompt.text.split_whitespace().next().filter(|word| word.starts_with('/'));
                    let slash_name = slash_name.unwrap_or_default().to_owned();
                    restore(app, prompt);
                    match problem.code {
                        ErrorCode::UnknownCommand if !slash_name.is_empty() => app.transcript.error(&format!(
                            "There is no command {slash_name}, so nothing was sent. Type / to see the commands. To \
                             send it as text, put it between backticks."
                        )),
                        ErrorCode::NoModel => commands::models::offer_first_model(app),
                        _ => app.transcript.error(&problem.detail),
                    }
                }
            }
        },
    );
}

fn start_conversation(app: &mut App, prompt: Prompt) {
    app.conversation.waiting_prompts = Some(vec![prompt]);
    let session =
        json!({ "workspace": app.folder, "model": app.chosen_model, "approval": app.conversation.approval_mode });
    let daemon = app.daemon.clone();
    following::open(app, async move { daemon.fetch(Request::post("/v1/sessions", &session)).await });
}

/// Puts a prompt back into the input, before any text that the user has typed since.
pub fn restore(app: &mut App, prompt: Prompt) {
    let typed = app.input.take();
    app.input.set(if typed.is_empty() { prompt.text } else { format!("{}\n{typed}", prompt.text) });
    app.attachments.extend(prompt.attachments);
}

/// Stops the active run and the queued runs.
pub fn cancel(app: &mut App) {
    let unsent = app.conversation.waiting_prompts.as_mut().map(std::mem::take);
    unsent.into_iter().flatten().rev().for_each(|prompt| restore(app, prompt));
    if let Some(id) = app.conversation.id() {
        app.send(Request::post(session_route(id, "/cancel"), &Cancel::default()));
    }
}
