//! Plan mode, and the approval of a plan.

use vantage_protocol::{ApprovalMode, CommandArgs};

use super::project::set_approval_mode;
use crate::app::{App, TerminalAction};
use crate::panels::{Item, Picker};
use crate::prompt::{self, Prompt};

pub fn toggle(app: &mut App, text: &str) {
    app.is_plan_mode = !app.is_plan_mode || !text.is_empty();
    if !text.is_empty() {
        prompt::send_typed(app, prompt::as_text(text), false);
    }
}

pub fn offer(app: &mut App) {
    let Some(plan) = app.conversation.plan.clone() else { return };
    let shown = plan.clone();
    let shown_too = plan.clone();
    let items = vec![
        Item::new("Approve, and start the work", "", |app| approve(app, shown)),
        Item::new("Approve, and allow edits without asking", "", |app| {
            set_approval_mode(app, app.conversation.approval_mode.max(ApprovalMode::Edits));
            approve(app, shown_too);
        }),
        Item::new("Edit the plan in $EDITOR", "", |app| {
            app.terminal_action = Some(TerminalAction::Edit(plan, keep_edits))
        }),
        Item::new("Go on planning", "", |_| {}),
    ];
    Picker::open(app, "The plan", items);
}

fn keep_edits(app: &mut App, edited: String) {
    if edited.trim().is_empty() {
        return app.transcript.note("The edited plan is empty, so the plan stays as it was.");
    }
    app.conversation.plan = Some(edited);
    offer(app);
}

fn approve(app: &mut App, text: String) {
    app.is_plan_mode = false;
    app.conversation.plan = None;
    let args = CommandArgs { approve_plan: true, ..CommandArgs::default() };
    prompt::send(app, Prompt { text, args, ..Prompt::default() });
}
