//! Threads: questions, change requests, annotations, findings and the comments of pull requests.
//!
//! A thread is about lines of a file, a whole file or the workspace. Two commands work on threads. `answer` answers the
//! user's last message, and only reads. `round` carries out all pending requests in one run, and may edit.

mod anchor;
mod answer;
mod creation;
mod description;
mod hunks;
mod listing;
mod renames;
mod replies;
mod round;
mod status;
mod work;

use futures::FutureExt;
use vantage_agent::Command;
use vantage_protocol::{ErrorCode, Problem, ThreadId, ThreadKind};
use vantage_store::threads::StoredThread;

pub use anchor::Anchor;
pub use creation::{Draft, add, create, replace};
pub use description::Describer;
pub use listing::{changes, get, list, locate, records, records_of_file};
use renames::follow_renames;
pub use replies::{mark_read, reply, reply_as_agent, request_change};
pub use round::send;
pub use status::{close, delete, delete_closed, reopen};
pub use work::{cancel, recover};

pub type Record = StoredThread<Anchor>;

const TEXT_LIMIT: usize = 256 << 10;

pub(crate) fn commands() -> Vec<Command> {
    let command = |name, define| Command { can_fork: true, ignores_slash_commands: true, ..Command::new(name, define) };
    vec![
        command(answer::COMMAND, |invocation| answer::define(invocation).boxed()),
        Command { offers_user_tools: true, ..command(round::COMMAND, |invocation| round::define(invocation).boxed()) },
    ]
}

fn is_request(record: &Record) -> bool {
    record.kind == ThreadKind::Request || record.details.is_request
}

/// Returns the record that a query or an update for one id has found.
fn only(mut records: Vec<Record>, id: ThreadId) -> Result<Record, Problem> {
    records
        .pop()
        .ok_or_else(|| ErrorCode::NotFound.because(format!("There is no thread {id}. It may have been deleted.")))
}

/// Returns the text of a message without the white space around it.
fn checked_text(text: &str) -> Result<String, Problem> {
    if text.len() > TEXT_LIMIT {
        let detail = format!("A message is limited to {} KiB. Put the rest in a file.", TEXT_LIMIT >> 10);
        return Err(ErrorCode::TooLarge.because(detail));
    }
    Ok(text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"))
}

fn blank_text() -> Problem {
    ErrorCode::InvalidRequest.because("The message is blank. Write some text.")
}
