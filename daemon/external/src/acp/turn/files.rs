//! Handles an agent's requests to read and write files. Reads see unsaved text, writes become hunks, and the gate
//! checks both.

use std::io::Read;
use std::sync::atomic::Ordering;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    self, ReadTextFileRequest, ReadTextFileResponse, WriteTextFileRequest, WriteTextFileResponse,
};
use serde_json::{Value, json};
use vantage_agent::{Refused, ToolError, Turn};
use vantage_policy::{Concern, Effect, Verdict};
use vantage_secrets::Check;
use vantage_workspace::{Place, Text, blocking};

use super::ActiveTurn;
use super::permission::{Grant, arguments, plan};
use super::requests::error_of;

const READ_LIMIT: u64 = 16 << 20;

impl ActiveTurn {
    pub(super) async fn read(&self, turn: &Turn, request: ReadTextFileRequest) -> Result<Value, Error> {
        let context = &turn.context;
        let place = turn.context.workspace().place(&request.path);
        self.agent_session.uses_client_files.store(true, Ordering::Relaxed);
        let is_approved = self.state.lock().grants.iter().any(|grant| match grant {
            Grant::Read(path) => *path == place.real,
            Grant::Write(..) | Grant::Run(_) => false,
        });
        let plan = plan(format!("read {place}"), Effect::Read).touching("path", &place);
        drop(turn.permit("read", &arguments(None), plan, is_approved).await.map_err(error_of)?);

        let (revision, mut text) = match context.workspace().read(&place, read_whole).await {
            Err(vantage_workspace::Error::Missing(_)) if self.agent_session.workarounds.needs_missing_files_empty => {
                (None, String::new())
            }
            Err(vantage_workspace::Error::Missing(_)) => {
                return Err(schema::Error::resource_not_found(Some(request.path.display().to_string())).into());
            }
            read => read.map_err(|error| error_of(ToolError::from(error).into()))?,
        };
        // Only the user's approval lets a secret file through the gate, and an approved file is sent as it is.
        let verdict = context.run_context.gate.judge_read(&place.real, &place.named);
        if !matches!(verdict, Verdict::Ask(Concern::Secret(_))) {
            context.run_context.refresh_secrets(Check::Quick).await;
            let filter = context.run_context.filter().clone();
            text = blocking(move || filter.mask(&text).into_owned()).await;
        }
        let skipped = request.line.unwrap_or(1).saturating_sub(1);
        let most = request.limit.unwrap_or(u32::MAX);
        let lines: String = text.split_inclusive('\n').skip(skipped as usize).take(most as usize).collect();
        if let Some(revision) = revision {
            context
                .record_seen(&place, revision, lines.len() == text.len())
                .await
                .map_err(Error::into_internal_error)?;
        }
        Ok(json!(ReadTextFileResponse::new(lines)))
    }

    pub(super) async fn write(&self, turn: &Turn, request: WriteTextFileRequest) -> Result<Value, Error> {
        let place = turn.context.workspace().place(&request.path);
        self.write_to(turn, &place, request.content).await.map_err(error_of)?;
        Ok(json!(WriteTextFileResponse::new()))
    }

    async fn write_to(&self, turn: &Turn, place: &Place, content: String) -> Result<(), Refused> {
        self.require(self.may_edit(), "change files")?;
        let is_echo = self.agent_session.workarounds.echoes_its_writes;
        let is_approved = self.take_grant(|grant| match grant {
            Grant::Write(path, shown) => {
                *path == place.real && (is_echo || shown.as_ref().is_none_or(|shown| shown.lines().eq(content.lines())))
            }
            Grant::Read(_) | Grant::Run(_) => false,
        });
        if is_approved && is_echo {
            return Ok(());
        }
        let tool = turn.context.run_context.tool("write").expect("`write` is built in");
        let mut arguments = arguments(Some(("path", &place.named.to_string_lossy())));
        arguments.insert("content".into(), content.into());
        let permitting = turn.permit("write", &arguments, turn.plan(tool, &arguments)?, is_approved);
        let permitted = self.watches.while_asking(permitting).await;
        self.edits.bypass(&turn.context, place, async { Ok(permitted?.await.map(drop)?) }).await
    }
}

fn read_whole(Text { reader, revision, .. }: Text) -> std::io::Result<(Option<String>, String)> {
    let mut bytes = Vec::new();
    if reader.take(READ_LIMIT + 1).read_to_end(&mut bytes)? as u64 > READ_LIMIT {
        return Err(std::io::Error::other("it is over the limit of 16 MiB"));
    }
    Ok((revision, String::from_utf8_lossy(&bytes).into()))
}
