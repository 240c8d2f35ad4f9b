//! The languages that have symbols, and what each kind of syntax node means in them.
//!
//! The grammars' own tag queries are not used. They miss constants and qualified calls, and compiling them takes longer
//! than parsing a small project.

use std::sync::OnceLock;

use super::Kind::{self, Declaration, Function, Implementation, Module, Type, Variable};
use Meaning::{AnonymousFunction, Assignment, Attribute, Comment, Defines, DefinesIfBody, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Go,
    Java,
    Lua,
    Python,
    Ruby,
    Rust,
    Shell,
    /// This grammar also parses JavaScript.
    Tsx,
    TypeScript,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Nothing,
    Comment,
    /// The content of a string.
    Text,
    /// An attribute or a decorator, which belongs to the definition below it.
    Attribute,
    Defines(Kind),
    /// Without a body, the node only uses the name, as `struct point p;` does.
    DefinesIfBody(Kind),
    /// Defines a function if its value is one. Otherwise it defines a variable, unless it is inside a function.
    Assignment,
    AnonymousFunction,
}

pub(super) struct Grammar {
    pub language: tree_sitter::Language,
    /// By the id of a node's kind.
    meanings: Vec<Meaning>,
}

/// Each meaning, with the names of its node kinds.
type Meanings = &'static [(Meaning, &'static str)];

const C_AND_CPP: Meanings = &[
    (Defines(Function), "function_definition preproc_function_def"),
    (Defines(Type), "type_definition alias_declaration concept_definition"),
    (DefinesIfBody(Type), "struct_specifier union_specifier enum_specifier class_specifier"),
    (Defines(Module), "namespace_definition"),
    (Defines(Variable), "preproc_def enumerator"),
    (Defines(Declaration), "declaration field_declaration"),
    (AnonymousFunction, "lambda_expression"),
    (Comment, "comment"),
    (Text, "string_content raw_string_content system_lib_string"),
];
const GO: Meanings = &[
    (Defines(Function), "function_declaration method_declaration"),
    (Defines(Declaration), "method_elem"),
    (Defines(Type), "type_spec type_alias"),
    (Defines(Variable), "const_spec var_spec"),
    (AnonymousFunction, "func_literal"),
    (Comment, "comment"),
    (Text, "interpreted_string_literal raw_string_literal"),
];
const JAVA: Meanings = &[
    (Defines(Function), "method_declaration annotation_type_element_declaration"),
    (Defines(Declaration), "constructor_declaration compact_constructor_declaration"),
    (Defines(Type), "class_declaration interface_declaration enum_declaration record_declaration"),
    (Defines(Type), "annotation_type_declaration"),
    (Defines(Variable), "variable_declarator enum_constant"),
    (AnonymousFunction, "lambda_expression constructor_body static_initializer"),
    (Comment, "line_comment block_comment"),
    (Text, "string_literal"),
];
const LUA: Meanings = &[
    (Defines(Function), "function_declaration"),
    (Assignment, "assignment_statement field"),
    (AnonymousFunction, "function_definition"),
    (Comment, "comment"),
    (Text, "string"),
];
const PYTHON: Meanings = &[
    (Defines(Function), "function_definition"),
    (Defines(Type), "class_definition type_alias_statement"),
    (Assignment, "assignment"),
    (AnonymousFunction, "lambda"),
    (Attribute, "decorator"),
    (Comment, "comment"),
    (Text, "string_content"),
];
const RUBY: Meanings = &[
    (Defines(Function), "method singleton_method alias"),
    (Defines(Type), "class"),
    (Defines(Module), "module"),
    (Assignment, "assignment"),
    (AnonymousFunction, "lambda do_block block"),
    (Comment, "comment"),
    (Text, "string_content heredoc_content"),
];
const RUST: Meanings = &[
    (Defines(Function), "function_item function_signature_item macro_definition"),
    (Defines(Type), "struct_item enum_item union_item trait_item type_item associated_type"),
    (DefinesIfBody(Module), "mod_item"),
    (Defines(Variable), "const_item static_item enum_variant"),
    (Defines(Implementation), "impl_item"),
    (Attribute, "attribute_item"),
    (Comment, "line_comment block_comment"),
    (Text, "string_literal raw_string_literal"),
];
const SHELL: Meanings = &[
    (Defines(Function), "function_definition"),
    (Defines(Variable), "variable_assignment"),
    (Comment, "comment"),
    (Text, "string_content raw_string heredoc_content"),
];
const TYPESCRIPT: Meanings = &[
    (Defines(Function), "function_declaration generator_function_declaration method_definition"),
    (Defines(Declaration), "function_signature method_signature abstract_method_signature"),
    (Defines(Type), "class_declaration abstract_class_declaration class interface_declaration"),
    (Defines(Type), "type_alias_declaration enum_declaration"),
    (Defines(Module), "internal_module"),
    (Defines(Variable), "enum_assignment"),
    (Assignment, "variable_declarator assignment_expression pair public_field_definition"),
    (AnonymousFunction, "arrow_function function_expression generator_function"),
    (Attribute, "decorator"),
    (Comment, "comment"),
    (Text, "string_fragment jsx_text regex_pattern"),
];

impl Language {
    /// Recognises a file by its extension. A file with no extension is recognised by its `#!` line.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        let Some((_, extension)) = name.rsplit_once('.') else {
            return if matches!(&*name, "rakefile" | "gemfile") { Some(Self::Ruby) } else { Self::of_script(text) };
        };
        Some(match extension {
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "cu" | "cuh" => Self::Cpp,
            "go" => Self::Go,
            "java" => Self::Java,
            "lua" => Self::Lua,
            "py" | "pyi" | "pyw" => Self::Python,
            "rb" | "rake" | "gemspec" => Self::Ruby,
            "rs" => Self::Rust,
            "sh" | "bash" | "zsh" | "bashrc" | "zshrc" => Self::Shell,
            "js" | "jsx" | "mjs" | "cjs" | "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    fn of_script(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix("#!")?.lines().next()?.split(['/', ' ']);
        words.find_map(|word| match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "zsh" => Some(Self::Shell),
            "python" => Some(Self::Python),
            "ruby" => Some(Self::Ruby),
            "lua" | "luajit" => Some(Self::Lua),
            "node" => Some(Self::Tsx),
            _ => None,
        })
    }

    /// The tree-sitter grammar.
    pub fn parser_language(self) -> &'static tree_sitter::Language {
        &self.grammar().language
    }

    pub(super) fn grammar(self) -> &'static Grammar {
        static GRAMMARS: [OnceLock<Grammar>; Language::TypeScript as usize + 1] = [const { OnceLock::new() }; _];
        let (language, meanings) = match self {
            Self::C => (tree_sitter_c::LANGUAGE, C_AND_CPP),
            Self::Cpp => (tree_sitter_cpp::LANGUAGE, C_AND_CPP),
            Self::Go => (tree_sitter_go::LANGUAGE, GO),
            Self::Java => (tree_sitter_java::LANGUAGE, JAVA),
            Self::Lua => (tree_sitter_lua::LANGUAGE, LUA),
            Self::Python => (tree_sitter_python::LANGUAGE, PYTHON),
            Self::Ruby => (tree_sitter_ruby::LANGUAGE, RUBY),
            Self::Rust => (tree_sitter_rust::LANGUAGE, RUST),
            Self::Shell => (tree_sitter_bash::LANGUAGE, SHELL),
            Self::Tsx => (tree_sitter_typescript::LANGUAGE_TSX, TYPESCRIPT),
            Self::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, TYPESCRIPT),
        };
        GRAMMARS[self as usize].get_or_init(|| Grammar::new(language.into(), meanings))
    }
}

impl Grammar {
    fn new(language: tree_sitter::Language, meanings: Meanings) -> Self {
        let meaning_of = |id: u16| {
            let name = language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id))?;
            meanings.iter().find(|(_, kinds)| kinds.split(' ').any(|kind| kind == name)).map(|(meaning, _)| *meaning)
        };
        let ids = 0..language.node_kind_count() as u16;
        Self { meanings: ids.map(|id| meaning_of(id).unwrap_or(Meaning::Nothing)).collect(), language }
    }

    pub fn meaning(&self, node: tree_sitter::Node<'_>) -> Meaning {
        self.meanings.get(usize::from(node.kind_id())).copied().unwrap_or(Meaning::Nothing)
    }
}
