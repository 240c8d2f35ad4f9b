//! Replaces property names that Anthropic refuses, such as `$filter`, and maps arguments between the two spellings.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

const MAX_NAME_BYTES: usize = 64;
/// Leaves room for the number that makes an alias unique.
const MAX_STEM_BYTES: usize = 56;

#[derive(Default)]
pub(super) struct Aliases {
    by_name: HashMap<String, String>,
    by_alias: HashMap<String, String>,
}

#[derive(Clone, Copy)]
enum Direction {
    ToProvider,
    ToTool,
}

impl Aliases {
    /// Renames the illegal properties of a normalised schema. No alias equals another name in that schema.
    pub fn replace_illegal_names(schema: &mut Value) -> Self {
        let mut names = Vec::new();
        visit(schema, &mut |node| {
            names.extend(node["properties"].as_object().into_iter().flat_map(Map::keys).cloned())
        });
        let mut taken: HashSet<_> = names.iter().cloned().collect();
        let mut aliases = Self::default();
        for name in names {
            let is_legal = (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_legal_character);
            if is_legal || aliases.by_name.contains_key(&name) {
                continue;
            }
            let stem: String =
                name.chars().map(|c| if is_legal_character(c) { c } else { '_' }).take(MAX_STEM_BYTES).collect();
            let mut alias = stem.clone();
            let mut number = 1;
            while !taken.insert(alias.clone()) {
                number += 1;
                alias = format!("{stem}_{number}");
            }
            aliases.by_alias.insert(alias.clone(), name.clone());
            aliases.by_name.insert(name, alias);
        }
        if !aliases.is_empty() {
            visit(schema, &mut |node| aliases.rename_properties(node));
        }
        aliases
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn apply(&self, arguments: Map<String, Value>, schema: &Value) -> Map<String, Value> {
        self.convert_object(arguments, &with_alternatives([schema]), Direction::ToProvider)
    }

    pub fn restore(&self, arguments: Map<String, Value>, schema: &Value) -> Map<String, Value> {
        self.convert_object(arguments, &with_alternatives([schema]), Direction::ToTool)
    }

    fn rename_properties(&self, schema: &mut Value) {
        let alias = |name: String| self.by_name.get(&name).cloned().unwrap_or(name);
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            *properties = std::mem::take(properties).into_iter().map(|(name, it)| (alias(name), it)).collect();
        }
        for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Value::String(name) = name {
                *name = alias(std::mem::take(name));
            }
        }
    }

    /// Renames only the keys that `schemas` declare, so that the keys of free-form data stay as they are.
    fn convert_object(
        &self,
        object: Map<String, Value>,
        schemas: &[&Value],
        direction: Direction,
    ) -> Map<String, Value> {
        let convert = |(key, value): (String, Value)| {
            let sent = self.by_name.get(&key).unwrap_or(&key);
            let declared = with_alternatives(schemas.iter().filter_map(|schema| schema["properties"].get(sent)));
            if declared.is_empty() {
                let others = with_alternatives(schemas.iter().filter_map(|schema| schema.get("additionalProperties")));
                return (key, self.convert(value, &others, direction));
            }
            let name = match direction {
                Direction::ToProvider => sent,
                Direction::ToTool => self.by_alias.get(sent).unwrap_or(sent),
            };
            (name.clone(), self.convert(value, &declared, direction))
        };
        object.into_iter().map(convert).collect()
    }

    fn convert(&self, value: Value, schemas: &[&Value], direction: Direction) -> Value {
        match value {
            Value::Object(object) => self.convert_object(object, schemas, direction).into(),
            Value::Array(items) => {
                let schemas = with_alternatives(schemas.iter().filter_map(|schema| schema.get("items")));
                items.into_iter().map(|item| self.convert(item, &schemas, direction)).collect()
            }
            other => other,
        }
    }
}

fn is_legal_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

/// Returns the schemas together with their alternatives, at any depth.
fn with_alternatives<'a>(schemas: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
    let mut all: Vec<_> = schemas.into_iter().collect();
    let mut next = 0;
    while let Some(&schema) = all.get(next) {
        all.extend(schema["anyOf"].as_array().into_iter().flatten());
        next += 1;
    }
    all
}

/// Calls `action` on a normalised schema and on every schema inside it.
fn visit(schema: &mut Value, action: &mut dyn FnMut(&mut Value)) {
    action(schema);
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match (&**key, value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(|it| visit(it, action)),
            ("anyOf", Value::Array(alternatives)) => alternatives.iter_mut().for_each(|it| visit(it, action)),
            ("items" | "additionalProperties", inner) => visit(inner, action),
            _ => {}
        }
    }
}
