//! Reads and checks the images and PDFs that are attached to a prompt.

use base64::prelude::{BASE64_STANDARD, Engine};
use infer::MatcherType;
use tokio::io::AsyncReadExt;
use vantage_protocol::{Attachment, Block, ErrorCode, Media, Problem};
use vantage_workspace::Place;

use super::{Code, Part, code, permit};
use crate::{RunContext, images};

const SIZE_LIMIT: u64 = 20 << 20;

pub(super) async fn attach(
    Attachment { path, data, name }: Attachment,
    run_context: &RunContext,
) -> Result<Part, Problem> {
    let place = path.map(|path| run_context.workspace.place(path));
    let name = name.or(place.as_ref().map(Place::to_string)).unwrap_or_else(|| "attachment".into());
    let unusable =
        |cause: &dyn std::fmt::Display| ErrorCode::InvalidRequest.because(format!("Cannot attach {name}: {cause}."));
    let bytes = match (&place, data) {
        (Some(place), None) => {
            permit(place, true, run_context)?;
            read(place).await.map_err(|error| unusable(&error))?
        }
        (None, Some(data)) => {
            let compact: String = data.split_ascii_whitespace().collect();
            BASE64_STANDARD.decode(compact).map_err(|error| unusable(&format!("its data is not base64 ({error})")))?
        }
        _ => return Err(unusable(&"give either `path` or `data`")),
    };
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(ErrorCode::TooLarge.because(format!("{name} is over the limit of 20 MiB for an attachment.")));
    }
    match (infer::get(&bytes).filter(|kind| kind.matcher_type() != MatcherType::Text), place) {
        (None, Some(place)) => {
            let text = code::read(&place, run_context).await?;
            Ok(Part::Code(Code::new(Some(place), String::new(), text, None, None)?))
        }
        (kind, _) => {
            let media_type = kind.map_or("application/octet-stream", |kind| kind.mime_type()).into();
            let media = images::fit(Media { name, media_type, data: BASE64_STANDARD.encode(bytes) }).await?.media;
            run_context.model.accepts(&media).map(|()| Part::Block(Block::Media(media)))
        }
    }
}

async fn read(place: &Place) -> std::io::Result<Vec<u8>> {
    if !place.real.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    tokio::fs::File::open(&place.real).await?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
