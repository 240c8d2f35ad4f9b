use std::borrow::Cow;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::corpus::Corpus;
use crate::document::Document;
use crate::reader::{Reader, Source};
use crate::related::Selection;
use crate::syntax::SyntaxCache;
use crate::terms::Splitter;

#[derive(Default)]
struct Project {
    texts: BTreeMap<String, String>,
    corpus: Corpus,
    cache: SyntaxCache,
}

impl Source for Project {
    fn permits(&self, _: &str) -> bool {
        true
    }

    fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        self.texts.get(path).map(Cow::from)
    }
}

impl Project {
    fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut project = Self::default();
        files.into_iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&mut self, path: &str, text: &str) {
        self.corpus.insert(path, &Document::new(path, text, &self.cache, &mut Splitter::default()));
        self.corpus.commit();
        self.texts.insert(path.into(), text.into());
    }

    fn reader(&self) -> Reader<'_> {
        Reader { corpus: &self.corpus, cache: &self.cache, source: self }
    }

    /// Each place as `path:line symbol`.
    fn search(&self, query: &str) -> Vec<String> {
        let places = self.reader().search(query, 10).into_iter();
        places.map(|it| format!("{}:{} {}", it.path, it.line, it.symbol.unwrap_or_default()).trim().into()).collect()
    }
}

const CART: &str = "from shop.tax import add_tax\n\n\nclass Cart:\n    def total_price(self):\n        \
                    return add_tax(sum(self.items))\n\n    def check_out(self):\n        \
                    raise ValueError('the basket has no items')\n";
const TAX: &str = "RATE = 2\n\n\n# Rounds up.\ndef add_tax(amount):\n    return amount * RATE\n";

fn shop() -> Project {
    Project::new([
        ("shop/cart.py", CART),
        ("shop/tax.py", TAX),
        ("shop/net/retry.py", "def wait_before_retrying(attempt):\n    return 2 ** attempt\n"),
        ("shop/ui/retry.py", "def draw():\n    pass\n"),
        ("tests/test_tax.py", "def test_add_tax():\n    assert add_tax(1) == add_tax(1)  # add_tax\n"),
        ("vendor/tax.py", TAX),
        ("docs/tax.md", "# Tax\n\nCall add_tax. Le café est taxé.\n"),
    ])
}

#[test]
fn each_kind_of_query_finds_its_place_first() {
    let shop = shop();
    let trace = "Crash\n\nTraceback (most recent call last):\n  File \"/srv/app/shop/cart.py\", line 6, in f\n    g()\n  \
                 File \"C:\\app\\shop\\ui\\retry.py\", line 2, in g\n    h()\n  File \"/usr/lib/json/tax.py\", line 1, in h\nOSError";
    let report = "Cannot pay\n\n### Steps to reproduce\n<!-- Say how to add tax, and the rate. -->\nI press the button twice in a \
                  row on a slow day, and the page then shows me:\n```\nthe basket has no items\n```\ntax: 1.2.3\nretry==0.9\n\
                  See https://example.com/tax/rate";
    for (query, expected) in [
        ("add_tax", "shop/tax.py:5 add_tax"),
        ("Cart.total_price()", "shop/cart.py:5 total_price"),
        ("totalPrice", "shop/cart.py:5 total_price"),
        ("how long do we wait between retries?", "shop/net/retry.py:1 wait_before_retrying"),
        ("rounding", "shop/tax.py:4 add_tax"),
        ("test of add_tax", "tests/test_tax.py:1 test_add_tax"),
        ("ui/retry.py", "shop/ui/retry.py:1 draw"),
        ("shop/cart.py:9:4", "shop/cart.py:9 check_out"),
        ("CAFE\u{301}", "docs/tax.md:3"),
        (trace, "shop/ui/retry.py:2 draw"),
        (report, "shop/cart.py:9 check_out"),
    ] {
        assert_eq!(shop.search(query)[0], expected, "{query}");
    }
    assert!(shop.search("walrus").is_empty());
}

#[test]
fn a_selection_gets_the_definitions_that_it_uses_within_the_budget() {
    let shop = shop();
    let used = |lines, budget| {
        let selection = Selection { path: "shop/cart.py".into(), text: CART.into(), lines, shown: 1..=9 };
        let excerpts = shop.reader().definitions_used_by(&selection, budget).into_iter();
        excerpts.map(|it| format!("{}:{} {}", it.path, it.first_line, it.lines.len())).collect::<Vec<_>>()
    };
    assert_eq!(used(5..=6, 100), ["shop/tax.py:4 3"]);
    assert!(used(5..=6, 20).is_empty() && used(8..=9, 100).is_empty());
}

#[test]
fn an_outline_that_does_not_fit_keeps_the_unseen_part() {
    let text: String = (1..=100).map(|number| format!("fn f{number}() {{}}\n")).collect();
    assert_eq!(crate::outline("a.rs", &text, 99, 100).unwrap(), "99-99 f99\n100-100 f100\n");
    assert_eq!(crate::outline("a.rs", &text, 2, 5).unwrap(), "2-2 f2\nand 98 more, from line 3 on\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_updated_index_answers_as_a_new_one_does(
        steps in prop::collection::vec(("[a-e]\\.lua", prop::option::of("(function (ox|elk)_(run|eat)\\(\\) end\n|(elk_run\\(\\) ){1,9}\n|\n){0,12}")), 1..30),
    ) {
        let mut updated = Project::default();
        for (path, text) in steps {
            updated.write(&path, text.as_deref().unwrap_or_default());
            if text.is_none() {
                updated.corpus.remove(&path);
                updated.texts.remove(&path);
            }
        }
        let new = Project::new(updated.texts.iter().map(|(path, text)| (&**path, &**text)));
        for query in ["elk_run", "ox eats"] {
            prop_assert_eq!(updated.search(query), new.search(query));
            prop_assert_eq!(updated.reader().symbol(query, 99).references, new.reader().symbol(query, 99).references);
        }
    }

    #[test]
    fn any_query_gives_only_lines_that_exist(
        query in "(shop|cart|py|add_tax|File \"|\", line |at |\\.java:|[0-9]{1,11}|[./:#()`\\\\ \n\r漢é]|```|<!--|-->|https://|/blob/){0,30}",
    ) {
        let shop = shop();
        for place in shop.reader().search(&query, 10).into_iter().chain(shop.reader().symbol(&query, 10).references) {
            prop_assert!((1..=shop.texts[&place.path].lines().count()).contains(&(place.line as usize)));
        }
    }
}
