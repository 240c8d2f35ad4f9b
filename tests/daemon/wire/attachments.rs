use serde_json::json;
use vantage_protocol::{Block, ErrorCode, Media};

use super::library::Library;
use crate::support::{assert_has, assert_lacks};

const IMAGE: &str = "iVBORw0KGgoAAAAN";
const PDF: &str = "JVBERi0xLjQK";

fn media(media_type: &str, data: &str) -> Media {
    Media { name: "figure".into(), media_type: media_type.into(), data: data.into() }
}

async fn library() -> Library {
    Library::new(|url| {
        let at = |api: &str| json!({"api": api, "base_url": format!("{url}/v1")});
        json!({"providers": {
            "chat": at("openai-chat"), "responses": at("openai-responses"),
            "messages": at("anthropic"), "google-like": at("gemini"),
        }})
    })
    .await
}

#[tokio::test]
async fn images_and_pdfs_reach_every_format_that_takes_them() {
    let library = library().await;
    let content = json!([
        Block::text("See"),
        Block::Media(media("image/png", IMAGE)),
        Block::Media(media("application/pdf", PDF))
    ]);
    for (model, image, pdf) in [
        ("chat/x", "/messages/1/content/1/image_url/url", Some("/messages/1/content/2/file/file_data")),
        ("responses/x", "/input/1/content/0/image_url", Some("/input/2/content/0/file_data")),
        ("messages/x", "/messages/0/content/1/source/data", Some("/messages/0/content/2/source/data")),
        ("google-like/x", "/contents/0/parts/1/inlineData/data", Some("/contents/0/parts/2/inlineData/data")),
        ("ollama/x", "/messages/1/images/0", None),
    ] {
        library.send(model, content.clone()).await.unwrap();
        let body = library.provider.requests().pop().unwrap().body;
        let at = |place: &str| body.pointer(place).unwrap_or_else(|| panic!("no {place} in {body}")).to_string();
        assert_has(at(image), IMAGE);
        match pdf {
            Some(place) => assert_has(at(place), PDF),
            None => assert_has(body.to_string(), "figure is attached"),
        }
    }
}

#[tokio::test]
async fn what_a_model_cannot_read_is_refused_and_left_out_of_its_history() {
    let library = library().await;
    for (model, media_type, cause) in [
        ("chat/gpt-3.5-turbo", "image/png", "does not read images"),
        ("ollama/x", "application/pdf", "does not read PDFs"),
        ("google-like/x", "image/gif", "does not read GIF images"),
        ("chat/x", "image/tiff", "Use PNG"),
    ] {
        let problem = library.resolve(model).await.unwrap().accepts(&media(media_type, IMAGE)).unwrap_err();
        assert_eq!(problem.code, ErrorCode::UnsupportedInput);
        assert_has(problem.detail, cause);
        library.send(model, json!([Block::Media(media(media_type, IMAGE))])).await.unwrap();
        assert_lacks(library.provider.requests().pop().unwrap().body.to_string(), IMAGE);
    }
}
