//! What is known about a model: the catalogue that rig bundles, a refreshed one over it, and the settings over both.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rig_core::catalog::{self as rig, ModelSpec, ReasoningSupport};
use rig_core::providers::registry::ProviderId;
use vantage_config::{Api, ModelSettings, Provider, Settings};
use vantage_protocol::{Env, ErrorCode, Price, Problem, Usage};

use crate::endpoint::{Endpoint, json, web_url};
use crate::failure::{Fault, root_cause};
use crate::providers::Kind;
use crate::{Models, private_file};

const CATALOG_URL: &str = "https://models.dev/api.json";

/// A gateway that serves these vendors' models tends to keep their ids.
const MAKERS: &[&str] = &["openai", "anthropic", "gcp.gemini", "aws_bedrock"];

/// Each is `None` where nothing says.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub api: Option<Api>,
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub pdf: Option<bool>,
    pub reasoning: Option<ReasoningSupport>,
    pub price: Option<Price>,
}

pub(crate) struct Catalog {
    file: PathBuf,
    /// `None` until the file has been read.
    refreshed: Mutex<Option<Arc<rig::Catalog>>>,
}

impl Models {
    /// Downloads the current catalogue, and says how many models it has.
    pub async fn refresh(&self, settings: &Settings, env: &Env) -> Result<usize, Problem> {
        let url = web_url(settings.catalog_url.as_deref().unwrap_or(CATALOG_URL))
            .ok_or_else(|| ErrorCode::InvalidSettings.because("`catalog_url` is not an http:// or https:// URL"))?;
        let origin = url.origin().ascii_serialization();
        let failed = |cause: &str| {
            let detail =
                format!("cannot get a catalogue from {origin}: {cause}. The one in use stays; check `catalog_url`");
            ErrorCode::ProviderUnreachable.because(detail)
        };
        let request = self.clients.for_url(&url, &Provider::default(), env)?.get(url);
        let text = match json(request).await {
            Ok(document) => document.to_string(),
            Err(Fault::Unreachable(error)) => return Err(failed(&root_cause(&error))),
            Err(Fault::Refusal { status: Some(status), .. }) => return Err(failed(&format!("HTTP {status}"))),
            Err(_) => return Err(failed("the answer is not JSON")),
        };
        let catalog = rig::Catalog::from_json(&text).map_err(|error| failed(&error.to_string()))?;
        let count = catalog.iter().count();
        if count == 0 {
            return Err(failed("it lists no models"));
        }
        private_file::replace(&self.catalog.file, text.as_bytes())?;
        *self.catalog.refreshed.lock() = Some(Arc::new(catalog));
        Ok(count)
    }
}

impl Catalog {
    pub fn open(file: PathBuf) -> Arc<Self> {
        let catalog = Arc::new(Self { file, refreshed: Mutex::default() });
        // rig consults its catalogue for every request. Parsing takes milliseconds, which the first need not wait for.
        let early = catalog.clone();
        std::thread::spawn(move || (rig::Catalog::builtin(), early.refreshed()));
        catalog
    }

    pub fn facts(&self, endpoint: &Endpoint, model: &str) -> Facts {
        let refreshed = self.refreshed();
        let find = |vendor: &str| {
            let vendor = ProviderId::catalog(vendor)?;
            refreshed.find(vendor, model).or_else(|| rig::Catalog::builtin().find(vendor, model)).map(Facts::from)
        };
        let assumed = Facts { context_window: endpoint.settings.context_window, ..Facts::default() };
        match endpoint.row.vendor {
            // A subscription is not billed at list prices.
            Some(vendor) if endpoint.row.is_subscription() => Facts { price: None, ..find(vendor).unwrap_or(assumed) },
            Some(vendor) => find(vendor).unwrap_or(assumed),
            None if endpoint.row.kind == Kind::Custom && endpoint.api != Api::Ollama => {
                assumed.or(Facts { price: None, ..MAKERS.iter().copied().find_map(find).unwrap_or_default() })
            }
            None => assumed,
        }
    }

    /// The ids of a vendor's current models that can hold a conversation with tools.
    pub fn ids(&self, vendor: &str) -> Vec<String> {
        let refreshed = self.refreshed();
        let specs = refreshed.iter().chain(rig::Catalog::builtin().iter());
        let usable = specs.filter(|spec| spec.provider.vendor() == vendor && spec.tools && !spec.deprecated);
        usable.map(|spec| spec.id.clone()).collect()
    }

    /// A file that is absent or damaged leaves the bundled catalogue in charge.
    fn refreshed(&self) -> Arc<rig::Catalog> {
        let read = || rig::Catalog::from_json(&std::fs::read_to_string(&self.file).ok()?).ok();
        self.refreshed.lock().get_or_insert_with(|| Arc::new(read().unwrap_or_default())).clone()
    }
}

impl Facts {
    /// These facts, with their gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            api: self.api.or(other.api),
            context_window: self.context_window.or(other.context_window),
            max_output: self.max_output.or(other.max_output),
            tools: self.tools.or(other.tools),
            images: self.images.or(other.images),
            pdf: self.pdf.or(other.pdf),
            reasoning: self.reasoning.or(other.reasoning),
            price: self.price.or(other.price),
        }
    }

    pub fn overridden(self, settings: Option<&ModelSettings>) -> Self {
        let Some(&ModelSettings { api, context_window, tools, images, pdf, pricing, cache_multiplier, .. }) = settings
        else {
            return self;
        };
        let base = pricing.map(|own| (own.input, own.output)).or(self.price.map(|price| (price.input, price.output)));
        let price = base.map(|(input, output)| {
            // Without a multiplier of the user's, the catalogue's ratio holds.
            let listed = self.price.filter(|price| price.input > 0.0);
            let read = cache_multiplier.read.or(listed.map(|price| price.cache_read / price.input));
            let write = cache_multiplier.write.or(listed.map(|price| price.cache_write / price.input));
            Price { input, output, cache_read: input * read.unwrap_or(1.0), cache_write: input * write.unwrap_or(1.0) }
        });
        Self { api, context_window, tools, images, pdf, price, ..Self::default() }.or(self)
    }
}

impl From<&ModelSpec> for Facts {
    fn from(spec: &ModelSpec) -> Self {
        // A row with no window is only a name, and its other fields are mere defaults.
        let described = spec.context_window.is_some();
        Self {
            api: None,
            context_window: spec.context_window.map(|window| input_limit(spec, window).into()),
            max_output: spec.max_output_tokens.map(u64::from),
            tools: described.then_some(spec.tools),
            images: described.then_some(spec.input.image),
            pdf: described.then(|| reads_pdf(spec)),
            reasoning: described.then(|| spec.reasoning.clone()),
            price: spec.pricing.map(|price| Price {
                input: price.input,
                output: price.output,
                cache_read: price.cache_read.unwrap_or(price.input),
                cache_write: price.cache_write.unwrap_or(price.input),
            }),
        }
    }
}

/// OpenAI's large windows keep 128,000 tokens for the answer, and refuse a request that reaches into them.
fn input_limit(spec: &ModelSpec, window: u32) -> u32 {
    let reserves = spec.id.contains("gpt-") && window >= 400_000 && spec.max_output_tokens >= Some(128_000);
    if reserves { window - 128_000 } else { window }
}

/// The catalogue omits that OpenAI gives PDFs to every model that sees, and that OpenRouter converts them for any.
fn reads_pdf(spec: &ModelSpec) -> bool {
    match spec.provider.vendor() {
        "openai" | "azure.openai" => spec.input.pdf || spec.input.image,
        "openrouter" => true,
        _ => spec.input.pdf,
    }
}

/// In US dollars.
pub(crate) fn cost(price: &Price, usage: &Usage) -> f64 {
    let uncached = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let parts = [
        (uncached, price.input),
        (usage.output, price.output),
        (usage.cache_read, price.cache_read),
        (usage.cache_write, price.cache_write),
    ];
    parts.iter().map(|&(tokens, rate)| tokens as f64 * rate).sum::<f64>() / 1e6
}
