//! Converts an HTTP response to text for a model.

use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use vantage_agent::ToolError;

/// Returns an HTML page's main content as Markdown. Any other text is returned unchanged.
pub fn to_text(bytes: &[u8], content_type: &str, url: &str) -> Result<String, ToolError> {
    let charset = content_type
        .split_once("charset=")
        .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
    let (text, ..) = charset.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    if text.contains('\0') || content_type.contains("pdf") {
        return Err(ToolError(format!("it is {content_type}, which is not text")));
    }
    if !content_type.contains("html") {
        return Ok(text.into());
    }
    let markdown =
        |html: &str| HtmlToMarkdown::builder().skip_tags(vec!["script", "style", "svg", "img"]).build().convert(html);
    match Readability::new(&*text, Some(url), None).and_then(|mut page| page.parse()) {
        Ok(article) => Ok(format!("# {}\n\n{}", article.title, markdown(&article.content)?)),
        // An index or a form has no main content.
        Err(_) => Ok(markdown(&text)?),
    }
}
