//! Makes images fit what every provider takes, before they are stored. A conversation sends its images again with each
//! request and can change its model, so one oversized or damaged image would make every later request fail.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use tokio::sync::Semaphore;
use vantage_protocol::{Block, ErrorCode, Media, Problem, ToolResult};

/// Anthropic allows 2,000 pixels once a request has many images. Groq allows 4 MB of base64, which holds 3 MB.
const PROVIDER_LIMITS: SizeLimits = SizeLimits { side: 2000, bytes: 3_000_000 };
/// Enough for the pixels of a photograph of 80 megapixels.
const DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 85;

/// Images are decoded one at a time, so that parallel tool calls do not multiply the memory.
static DECODING: Semaphore = Semaphore::const_new(1);

pub struct Fitted {
    pub media: Media,
    /// The width and height before and after, if the image was scaled down.
    pub scaled: Option<[(u32, u32); 2]>,
}

/// Returns an image that is upright and within the limits. An image that needs no change keeps its bytes, and so does
/// anything that is not a PNG, JPEG, GIF or WebP. A GIF always becomes a still PNG, since Gemini takes no GIF and OpenAI
/// takes no animation.
pub async fn fit(media: Media) -> Result<Fitted, Problem> {
    if !ImageFormat::from_mime_type(&media.media_type).is_some_and(|format| format.reading_enabled()) {
        return Ok(Fitted { media, scaled: None });
    }
    let name = media.name.clone();
    let permit = DECODING.acquire().await;
    let work = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        fit_within(media, PROVIDER_LIMITS)
    });
    let outcome = work.await.unwrap_or_else(|_| Err(Unusable::Damaged("the decoder failed".into())));
    outcome.map_err(|unusable| match unusable {
        Unusable::Damaged(cause) => ErrorCode::InvalidRequest
            .because(format!("The image {name} is damaged ({}). Save or export it again.", cause.trim())),
        Unusable::TooManyPixels => ErrorCode::TooLarge.because(format!(
            "The image {name} is over the limit of {} MiB when decoded. Crop it or scale it down.",
            DECODED_BYTES >> 20
        )),
    })
}

/// Fits the images of a user's message. An unusable image is an error.
pub async fn fit_blocks(blocks: &mut [Block]) -> Result<(), Problem> {
    for block in blocks {
        if let Block::Media(media) = block {
            *media = fit(media.clone()).await?.media;
        }
    }
    Ok(())
}

/// Fits the images of a tool's result. The result's text names each image that was scaled down or left out.
pub async fn fit_result(mut result: ToolResult) -> ToolResult {
    for media in std::mem::take(&mut result.media) {
        match fit(media).await {
            Ok(Fitted { media, scaled }) => {
                if let Some([(width, height), (new_width, new_height)]) = scaled {
                    let name = &media.name;
                    result.text +=
                        &format!("\n[{name} is {width}x{height}, and is shown at {new_width}x{new_height}.]");
                }
                result.media.push(media);
            }
            Err(problem) => result.text += &format!("\n[Not shown. {}]", problem.detail),
        }
    }
    result
}

#[derive(Clone, Copy)]
struct SizeLimits {
    /// The longer side, in pixels.
    side: u32,
    bytes: usize,
}

#[derive(Debug)]
enum Unusable {
    Damaged(String),
    TooManyPixels,
}

impl From<ImageError> for Unusable {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Limits(_) => Self::TooManyPixels,
            other => Self::Damaged(other.to_string()),
        }
    }
}

fn fit_within(media: Media, limits: SizeLimits) -> Result<Fitted, Unusable> {
    let bytes = BASE64_STANDARD.decode(&media.data).map_err(|_| Unusable::Damaged("it is not base64".into()))?;
    let format = image::guess_format(&bytes)?;
    // A small image is decoded too, since only that shows whether it is damaged.
    let (mut image, orientation) = decode(&bytes, format)?;
    let longer_side = image.width().max(image.height());
    let is_small = longer_side <= limits.side && bytes.len() <= limits.bytes;
    if is_small && format != ImageFormat::Gif && orientation == Orientation::NoTransforms {
        return Ok(Fitted { media: Media { media_type: format.to_mime_type().into(), ..media }, scaled: None });
    }

    image.apply_orientation(orientation);
    let before = image.dimensions();
    let mut side = longer_side.min(limits.side);
    loop {
        image = shrink(image, side);
        if let Some((format, bytes)) = encode(&image, format, limits.bytes)? {
            let media =
                Media { media_type: format.to_mime_type().into(), data: BASE64_STANDARD.encode(bytes), ..media };
            return Ok(Fitted { media, scaled: (side < longer_side).then_some([before, image.dimensions()]) });
        }
        side = side * 3 / 4;
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), Unusable> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    if decoder.total_bytes() == 0 {
        return Err(Unusable::Damaged("it has no pixels".into()));
    }
    if format == ImageFormat::Jpeg && !jpeg_is_complete(bytes) {
        return Err(Unusable::Damaged("the file is cut short".into()));
    }
    // Unreadable metadata does not make the pixels unusable.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// Whether an end marker follows the start of the pixel data. The decoder would fill a missing part with grey.
fn jpeg_is_complete(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
    let mut rest = &bytes[2..];
    loop {
        rest = match rest {
            [0xFF, START_OF_SCAN, scan @ ..] => return scan.windows(2).any(|pair| pair == END_OF_IMAGE),
            // A segment is skipped whole, since it can hold a thumbnail with markers of its own.
            [0xFF, 0xC0..=0xFE, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after @ ..] => after,
            [] => return false,
        };
    }
}

fn shrink(mut image: DynamicImage, side: u32) -> DynamicImage {
    let longer_side = image.width().max(image.height());
    if longer_side <= side {
        return image;
    }
    // `resize` keeps text sharp, but takes 16 bytes for each pixel. `thumbnail` takes none, so it does the coarse step.
    if longer_side > 2 * side {
        image = image.thumbnail(2 * side, 2 * side);
    }
    image.resize(side, side, FilterType::CatmullRom)
}

/// Prefers PNG, which keeps text and transparency, unless the source was a JPEG. Returns `None` if no format fits.
fn encode(image: &DynamicImage, source: ImageFormat, limit: usize) -> Result<Option<(ImageFormat, Vec<u8>)>, Unusable> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg {
        image.write_with_encoder(PngEncoder::new(&mut bytes))?;
        if bytes.len() <= limit {
            return Ok(Some((ImageFormat::Png, bytes)));
        }
        bytes.clear();
    }
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&on_white(image))?;
    Ok((bytes.len() <= limit).then_some((ImageFormat::Jpeg, bytes)))
}

/// JPEG has no transparency. Without this step, dark text on a transparent background would become all black.
fn on_white(image: &DynamicImage) -> RgbImage {
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0;
        let blend = |channel: u8| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8;
        [red, green, blue].map(blend).into()
    })
}

#[cfg(test)]
mod tests {
    use image::RgbaImage;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    const LIMITS: SizeLimits = SizeLimits { side: 24, bytes: 800 };
    const FORMATS: &[ImageFormat] = &[ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

    /// A file of random pixels, which no format can compress well.
    fn files() -> impl Strategy<Value = Vec<u8>> {
        let pixels = prop::collection::vec(any::<[u8; 4]>(), 1..250);
        (1..70u32, 1..30u32, pixels, select(FORMATS)).prop_map(|(width, height, pixels, format)| {
            let pixel = |x, y| pixels[(y * width + x) as usize % pixels.len()].into();
            let mut file = Cursor::new(Vec::new());
            DynamicImage::from(RgbaImage::from_fn(width, height, pixel)).write_to(&mut file, format).unwrap();
            file.into_inner()
        })
    }

    fn fitted(file: &[u8]) -> Result<Vec<u8>, Unusable> {
        let media = Media { name: "a".into(), media_type: "image/png".into(), data: BASE64_STANDARD.encode(file) };
        let media = fit_within(media, LIMITS)?.media;
        let bytes = BASE64_STANDARD.decode(media.data).unwrap();
        let (width, height) = image::load_from_memory(&bytes).unwrap().dimensions();
        assert!(width.max(height) <= LIMITS.side && bytes.len() <= LIMITS.bytes);
        assert_eq!(image::guess_format(&bytes).unwrap().to_mime_type(), media.media_type);
        assert_ne!(media.media_type, "image/gif");
        Ok(bytes)
    }

    fn config() -> ProptestConfig {
        let config = ProptestConfig::default();
        let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
        ProptestConfig { rng_seed, failure_persistence: None, cases: config.cases / 4, ..config }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn every_image_comes_out_within_the_limits_and_then_stays_the_same(file in files()) {
            let once = fitted(&file).unwrap();
            prop_assert_eq!(fitted(&once).unwrap(), once);
        }

        #[test]
        fn an_image_that_is_cut_short_is_refused(file in files(), at in any::<Index>()) {
            prop_assert!(fitted(&file[..at.index(file.len() / 2)]).is_err());
        }
    }

    #[test]
    fn transparency_becomes_white_in_a_jpeg() {
        let image = RgbaImage::from_raw(2, 1, vec![0, 0, 0, 0, 10, 20, 30, 255]).unwrap();
        assert_eq!(on_white(&image.into()).into_raw(), [255, 255, 255, 10, 20, 30]);
    }
}
