//! Tokens and money in words, so that every client says them alike.

use vantage_protocol::{ModelInfo, SessionStats, StatsLabels, Tally};

use crate::providers::{Kind, Row};

/// Adds the labels, and says whom to ask for a quota.
pub fn label(stats: SessionStats) -> SessionStats {
    let context = stats.context_tokens.map(|used| match stats.context_window.filter(|&window| window > 0) {
        Some(window) => format!("{} of {}", percent(used, window), tokens(window)),
        None => format!("{} tokens", tokens(used)),
    });
    let cost = match stats.total {
        Tally { calls: 0, .. } => None,
        Tally { cost: None, .. } => Some("cost unknown".into()),
        total => Some(cost(&total)),
    };
    let provider = stats.model.as_deref().and_then(|model| Some(model.split_once('/')?.0));
    let has_quota = |name: &&str| Row::named(name).is_some_and(|row| row.kind == Kind::Copilot);
    let quota_provider = provider.filter(has_quota).map(Into::into);
    SessionStats { quota_provider, labels: StatsLabels { context, cost }, ..stats }
}

pub(crate) fn summary(model: &ModelInfo) -> String {
    let price = model.price.map_or_else(
        || "price unknown".into(),
        |price| format!("{} in, {} out per 1M", dollars(price.input), dollars(price.output)),
    );
    let abilities = [
        (model.reasoning == Some(true), "reasoning"),
        (model.images == Some(true), "images"),
        (model.pdf == Some(true), "PDFs"),
        (model.tools == Some(false), "no tools"),
    ];
    let abilities = abilities.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.into());
    let window = model.context_window.map(|window| format!("{} context", tokens(window)));
    window.into_iter().chain([price]).chain(abilities).collect::<Vec<_>>().join(" · ")
}

pub(crate) fn cost(tally: &Tally) -> String {
    match (tally.cost, tally.unpriced) {
        (None, _) => "unknown".into(),
        (Some(cost), 0) => dollars(cost),
        (Some(cost), _) => format!("{} + unknown", dollars(cost)),
    }
}

/// Nothing but zero looks like zero.
fn dollars(amount: f64) -> String {
    match amount {
        _ if amount == 0.0 || amount >= 0.01 => format!("${amount:.2}"),
        0.0001.. => format!("${amount:.4}"),
        _ => "<$0.0001".into(),
    }
}

pub(crate) fn tokens(count: u64) -> String {
    let (scaled, unit) = match count {
        ..1000 => return count.to_string(),
        1000..999_500 => (count as f64 / 1e3, "k"),
        999_500..999_500_000 => (count as f64 / 1e6, "M"),
        _ => (count as f64 / 1e9, "G"),
    };
    let digits = usize::from(scaled < 10.0);
    format!("{}{unit}", format!("{scaled:.digits$}").trim_end_matches(".0"))
}

pub(crate) fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_are_short_and_never_round_to_nothing() {
        let counts = [999, 1000, 1250, 9999, 200_000, 999_999, 1_500_000].map(super::tokens);
        assert_eq!(counts, ["999", "1k", "1.2k", "10k", "200k", "1M", "1.5M"]);
        assert_eq!([0.0, 1e-6, 0.004, 12.0].map(super::dollars), ["$0.00", "<$0.0001", "$0.0040", "$12.00"]);
    }
}
