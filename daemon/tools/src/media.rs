//! Shows an image or a PDF to the model, for `read`.

use base64::prelude::{BASE64_STANDARD, Engine};
use vantage_agent::{ToolContext, ToolError, ToolOutput};
use vantage_protocol::Media;
use vantage_workspace::{Place, blocking};

const SIZE_LIMIT: u64 = 20 << 20;
/// A file's type shows in this many bytes at its start.
const SIGNATURE_BYTES: u64 = 64;
const PDF: &str = "application/pdf";
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Returns a result with the file attached. Returns `None` for any other type of file.
pub async fn attach(place: &Place, context: &ToolContext) -> Result<Option<ToolOutput>, ToolError> {
    let signature = context.workspace().first_bytes(place, SIGNATURE_BYTES).await?;
    let (media_type, kind, advice) = match infer::get(&signature).map(|kind| kind.mime_type()) {
        Some(PDF) => (PDF, "a PDF", " A program such as pdftotext can extract its text."),
        Some(image) if IMAGE_TYPES.contains(&image) => (image, "an image", ""),
        Some(other) if other.starts_with("image/") => {
            return Err(ToolError(format!("{place} is {other}. Only PNG, JPEG, GIF and WebP images can be shown.")));
        }
        _ => return Ok(None),
    };
    let mut media = Media { name: place.to_string(), media_type: media_type.into(), data: String::new() };
    if context.is_outside_agent() {
        return Err(ToolError(format!("{place} is {kind}, and this tool returns only text. Use your own tools.")));
    }
    // The run loop turns a GIF into a PNG, so a model that takes no GIF can still see it.
    let shown_type = if media_type == "image/gif" { "image/png" } else { media_type };
    if context.run_context.model().accepts(&Media { media_type: shown_type.into(), ..media.clone() }).is_err() {
        let model = context.run_context.model_name();
        return Err(ToolError(format!("{place} is {kind}, which this model ({model}) cannot read.{advice}")));
    }
    let bytes = context.workspace().first_bytes(place, SIZE_LIMIT + 1).await?;
    let size = bytes.len();
    if size as u64 > SIZE_LIMIT {
        return Err(ToolError(format!("{place} is {kind} of over 20 MiB, which is too large to show.{advice}")));
    }
    media.data = blocking(move || BASE64_STANDARD.encode(bytes)).await;
    Ok(Some(ToolOutput { media: vec![media], ..format!("{place} is {kind} of {size} bytes.").into() }))
}
