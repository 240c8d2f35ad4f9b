//! Images are made to fit what providers take, wherever they come from.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{GenericImageView, ImageEncoder, ImageFormat, RgbImage};
use serde_json::{Value, json};

use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

/// The left half is black, and the right half is white.
fn picture(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, _| [if x < width / 2 { 0 } else { 255 }; 3].into())
}

fn file(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture(width, height).write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The media type and the bytes of each image in the latest request.
fn images_sent(sandbox: &Sandbox) -> Vec<(String, Vec<u8>)> {
    let body = sandbox.provider.requests().pop().unwrap().body.to_string();
    let urls = body.split('"').filter_map(|text| text.strip_prefix("data:")?.split_once(";base64,"));
    urls.map(|(media_type, data)| (media_type.into(), BASE64_STANDARD.decode(data).unwrap())).collect()
}

fn size(bytes: &[u8]) -> (u32, u32) {
    image::load_from_memory(bytes).unwrap().dimensions()
}

async fn attach(sandbox: &Sandbox, bytes: &[u8]) -> (String, Vec<u8>) {
    sandbox.write("picture", bytes);
    sandbox.provider.script([Turn::text("Seen.")]);
    let output = sandbox.vantage(&["ask", "--attach", "picture", "Look"]).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    images_sent(sandbox).pop().unwrap()
}

#[tokio::test]
async fn a_small_image_is_sent_byte_for_byte() {
    let sandbox = Sandbox::new().await;
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let bytes = file(2000, 8, format);
        assert_eq!(attach(&sandbox, &bytes).await, (format.to_mime_type().into(), bytes));
    }
}

#[tokio::test]
async fn a_large_image_is_scaled_down_and_a_gif_becomes_a_png() {
    let sandbox = Sandbox::new().await;
    let padded = [file(40, 20, ImageFormat::Png), vec![0; 3_000_000]].concat();
    for (bytes, media_type, expected) in [
        (file(2500, 10, ImageFormat::Png), "image/png", (2000, 8)),
        (file(10, 5000, ImageFormat::Jpeg), "image/jpeg", (4, 2000)),
        (file(9000, 1, ImageFormat::WebP), "image/png", (2000, 1)),
        (file(40, 20, ImageFormat::Gif), "image/png", (40, 20)),
        (padded, "image/png", (40, 20)),
    ] {
        let (sent_type, sent) = attach(&sandbox, &bytes).await;
        assert_eq!((&*sent_type, size(&sent)), (media_type, expected));
        assert!(sent.len() < 3_000_000);
    }
}

#[tokio::test]
async fn a_photograph_is_turned_upright() {
    /// One EXIF field: the orientation 6, which means a quarter turn clockwise.
    const EXIF: &[u8] = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new(&mut bytes);
    encoder.set_exif_metadata(EXIF.into()).unwrap();
    encoder.encode_image(&picture(64, 16)).unwrap();
    let (_, sent) = attach(&Sandbox::new().await, &bytes).await;
    let sent = image::load_from_memory(&sent).unwrap().into_luma8();
    assert_eq!(sent.dimensions(), (16, 64));
    assert!(sent[(8, 4)].0[0] < 50 && sent[(8, 60)].0[0] > 200, "the black half is not at the top");
}

#[tokio::test]
async fn an_unusable_attachment_is_named_and_nothing_is_sent() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let route = format!("/v1/sessions/{}/runs", api.session().await);
    let cut_short = |format| {
        let bytes = file(300, 300, format);
        bytes[..bytes.len() * 2 / 3].to_vec()
    };
    // A GIF states its width and height at these offsets.
    let mut huge = file(1, 1, ImageFormat::Gif);
    huge[6..10].fill(0xFF);
    for (bytes, code, cause) in [
        (cut_short(ImageFormat::Png), "invalid_request", "The image shot is damaged"),
        (cut_short(ImageFormat::Jpeg), "invalid_request", "The image shot is damaged"),
        (cut_short(ImageFormat::Gif), "invalid_request", "The image shot is damaged"),
        (huge, "too_large", "The image shot is over the limit of 256 MiB"),
    ] {
        let run = json!({"prompt": "Look", "attachments": [{"name": "shot", "data": BASE64_STANDARD.encode(bytes)}]});
        assert_has(api.post(&route, run).await.problem(code), cause);
    }
    assert!(sandbox.provider.requests().is_empty());
}

/// Makes the model call `tool`, and returns the text of the result.
async fn result_of(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    let api = sandbox.daemon().await;
    sandbox.provider.script([Turn::call(tool, arguments), Turn::text("Seen.")]);
    let outcome = api.ask(&api.session().await, "Look").await;
    assert_eq!(outcome.status, "completed", "{outcome:?}");
    outcome.entries("tool")[0]["text"].as_str().unwrap().into()
}

#[tokio::test]
async fn an_image_from_an_mcp_tool_is_scaled_down_or_left_out_and_the_model_is_told() {
    let sandbox = Sandbox::new().await;
    crate::daemon::mcp::declare(&sandbox, "[permission.allow.mcp__notes]\narguments = {}");
    // It is over the providers' limit in bytes too.
    let wide = [file(2500, 10, ImageFormat::Png), vec![0; 4_000_000]].concat();
    sandbox.write("picture.png", &wide);
    assert_has(result_of(&sandbox, "mcp__notes__picture", json!({})).await, "is 2500x10, and is shown at 2000x8");
    assert_eq!(size(&images_sent(&sandbox)[0].1), (2000, 8));

    sandbox.write("picture.png", &wide[..50]);
    assert_has(result_of(&sandbox, "mcp__notes__picture", json!({})).await, "is damaged");
    assert_eq!(images_sent(&sandbox), []);
}

#[tokio::test]
async fn the_read_tool_shows_gemini_a_large_gif_as_a_smaller_png() {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!("model = 'own/x'\n[providers.own]\napi = 'gemini'\nbase_url = '{url}/v1beta'"));
    sandbox.write("wide.gif", file(2500, 10, ImageFormat::Gif));
    assert_has(result_of(&sandbox, "read", json!({"path": "wide.gif"})).await, "is 2500x10, and is shown at 2000x8");
    assert_has(sandbox.provider.requests()[1].body.to_string(), r#""mimeType":"image/png""#);
}
