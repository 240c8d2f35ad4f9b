use std::time::Instant;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Kind, Language, Syntax, SyntaxCache};

/// `expected` has each definition as `line owner.name`. A declaration or an `impl` block is in parentheses.
#[track_caller]
fn check(path: &str, text: &str, expected: &str) {
    let language = Language::of(path, text).unwrap();
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let syntax = Syntax::parse(language, &text).unwrap();
        let found = syntax.definitions.iter().map(|it| {
            let name = format!("{}.{}", it.owner.of(&text), it.name.of(&text));
            let described = format!("{} {}", it.line, name.trim_start_matches('.'));
            if it.kind.defines() { described } else { format!("({described})") }
        });
        assert_eq!(found.collect::<Vec<_>>().join(", "), expected);
        let offset = text.find("in_prose").unwrap();
        assert!(syntax.is_prose(offset) && syntax.is_prose(text.rfind("in_prose").unwrap()));
        assert!(!syntax.is_prose(syntax.definitions[0].name.start as usize));
    }
}

#[test]
fn rust() {
    let text = "const MAX: &str = \"in_prose\";\nenum Shape { Dot }\nimpl<T> Area for Grid<T> {\n  fn area(&self) { let x = 1; }\n}\n\
                mod other;\nmacro_rules! twice { () => {} } // in_prose";
    check("a.rs", text, "1 MAX, 2 Shape, 2 Shape.Dot, (3 Grid), 4 Grid.area, 7 twice");
}

#[test]
fn python() {
    let text = "LIMIT = 'in_prose'\nclass Cart:\n    size: int = 0\n    @property\n    async def total(self):\n        \
                local = 1\n        def inner(): pass\n# in_prose";
    check("a.py", text, "1 LIMIT, 2 Cart, 3 Cart.size, 5 Cart.total, 7 total.inner");
}

#[test]
fn javascript() {
    let text = "const fs = require('in_prose')\nexport const add = (a) => { const local = <b>x</b> }\nclass Cart { total() {} }\n\
                Cart.prototype.clear = function () {}\nconst api = { get: () => 1, size: 2 } // in_prose";
    check("a.js", text, "2 add, 3 Cart, 3 Cart.total, 4 Cart.prototype.clear, 5 api, 5 api.get");
}

#[test]
fn typescript() {
    let text = "interface Shape { area(): number }\ntype Id = 'in_prose'\nenum Mode { On = 1 }\n\
                export function cast<T>(a: any) { return <T>a }\nabstract class Base {} // in_prose";
    check("a.TS", text, "1 Shape, (1 Shape.area), 2 Id, 3 Mode, 3 Mode.On, 4 cast, 5 Base");
}

#[test]
fn go() {
    let text = "package a\nconst Max = \"in_prose\"\ntype Cart struct{}\nfunc (c *Cart) Total() { var x int }\nfunc New() {} // in_prose";
    check("a.go", text, "2 Max, 3 Cart, 4 Cart.Total, 5 New");
}

#[test]
fn c() {
    let text = "#define MAX 1\ntypedef struct { int x; } point;\nint area(point *p);\nstatic char *name(struct node *n) {\n  \
                int local; return \"in_prose\";\n}\nint count = 0; /* in_prose */";
    check("a.c", text, "1 MAX, 2 point, (3 area), 4 name, 7 count");
}

#[test]
fn cpp() {
    let text = "namespace geo {\nclass Shape { int area() const; int size; };\nconst int &Shape::area() const { f(\"in_prose\"); }\n\
                template <class T> T twice(T a) {}\n} // in_prose";
    check("a.cpp", text, "1 geo, 2 geo.Shape, (2 Shape.area), 3 Shape.area, 4 geo.twice");
}

#[test]
fn java() {
    let text = "class Cart {\n  static final String NAME = \"in_prose\";\n  Cart() { int local; }\n  @Override\n  int total() {}\n} // in_prose";
    check("Cart.java", text, "1 Cart, 2 Cart.NAME, (3 Cart.Cart), 5 Cart.total");
}

#[test]
fn lua() {
    let text = "local ui = require('in_prose')\nlocal M = { run = function() end, size = 1 }\nfunction M.setup() local x = 1 end\n\
                function M:close() end\nlocal function helper() end\nM.open = function() end -- in_prose";
    check("a.lua", text, "2 M, 2 M.run, 3 M.setup, 4 M.close, 5 helper, 6 M.open");
}

#[test]
fn ruby() {
    let text = "module Shop\n  MAX = 'in_prose'\n  class Cart\n    def empty?; x = 1; end\n    def self.build; end\n  end\nend # in_prose";
    check("a.rb", text, "1 Shop, 2 Shop.MAX, 3 Shop.Cart, 4 Cart.empty?, 5 Cart.build");
}

#[test]
fn shell() {
    let text = "#!/usr/bin/env bash\nROOT='in_prose'\nbuild-all() { x=1; }\nfunction clean { :; } # in_prose";
    check("bin/run", text, "2 ROOT, 3 build-all, 4 clean");
}

#[test]
fn a_definition_starts_at_the_comments_and_attributes_above_it() {
    let text = "// Apart.\n\n/// Adds.\n#[inline]\nfn add() {\n} // After.\nfn next() {}\n";
    let found = Syntax::parse(Language::Rust, text).unwrap().definitions;
    let lines: Vec<_> = found.iter().map(|it| (it.first_line, it.line, it.last_line, it.kind)).collect();
    assert_eq!(lines, [(3, 5, 6, Kind::Function), (7, 7, 7, Kind::Function)]);
}

#[test]
fn the_parser_gives_up_at_the_deadline() {
    assert_eq!(Syntax::parse_until(Language::Rust, &"fn a() {}\n".repeat(1000), Instant::now()), None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_cache_gives_the_same_syntax(position: prop::sample::Index, byte: u8, is_cut: bool) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let texts = ["fn a() {} // b", "struct B;\nimpl B { fn c() {} }", ""];
        let all = || {
            let cache = SyntaxCache::open(file.path()).unwrap();
            texts.map(|text| cache.syntax("a.rs", text))
        };
        let parsed = all();
        let mut bytes = std::fs::read(file.path()).unwrap();
        prop_assert_eq!(&all(), &parsed);
        prop_assert_eq!(&std::fs::read(file.path()).unwrap(), &bytes, "a text is stored once");
        let position = position.index(bytes.len());
        if is_cut { bytes.truncate(position) } else { bytes[position] = byte }
        std::fs::write(file.path(), bytes).unwrap();
        prop_assert_eq!(all(), parsed);
    }
}
