//! A tool's JSON Schema, reduced to what every provider accepts.
//!
//! A provider refuses a whole request over one schema that it dislikes. A gateway passes schemas on to a provider with
//! other rules than its own format has, so all formats get the same strict subset.

mod names;
mod normalise;

use std::borrow::Cow;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use self::names::Aliases;

pub(super) struct Schema {
    normalised: Value,
    json: Box<RawValue>,
    aliases: Aliases,
}

impl Schema {
    pub fn new(original: &Value) -> Self {
        let mut normalised = normalise::parameters(original);
        let aliases = Aliases::replace_illegal_names(&mut normalised);
        Self { json: to_raw_value(&normalised).expect("a JSON value can be written"), normalised, aliases }
    }

    pub fn json(&self) -> &RawValue {
        &self.json
    }

    /// Returns stored arguments with the property names that the provider sees.
    pub fn apply_names<'a>(&self, arguments: &'a Map<String, Value>) -> Cow<'a, Map<String, Value>> {
        if self.aliases.is_empty() {
            return Cow::Borrowed(arguments);
        }
        Cow::Owned(self.aliases.apply(arguments.clone(), &self.normalised))
    }

    /// Returns a model's arguments with the property names that the tool knows.
    pub fn restore_names(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        if self.aliases.is_empty() { arguments } else { self.aliases.restore(arguments, &self.normalised) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Checks the schema of one property.
    fn check(property: Value, expected: Value) {
        let definitions = json!({"name": {"type": "string"}, "a/b": {"type": "null"}});
        let schema = Schema::new(&json!({"properties": {"a": property}, "definitions": definitions}));
        assert_eq!(schema.normalised, json!({"type": "object", "properties": {"a": expected}}));
    }

    #[test]
    fn properties_are_reduced_to_the_common_subset() {
        let string = json!({"type": "string"});
        let tuple = json!({
            "type": "array", "items": {"anyOf": [string, {"type": "number"}]},
            "description": "The items in order: string, number.",
        });
        check(json!({"type": ["array", "null"]}), json!({"type": ["array", "null"], "items": {}}));
        check(json!({"type": "array", "items": [string, {"type": "number"}], "additionalItems": false}), tuple.clone());
        check(json!({"type": "array", "prefixItems": [string, {"type": "number"}], "items": false}), tuple);
        check(json!({"$ref": "#/definitions/name", "description": "A"}), json!({"type": "string", "description": "A"}));
        check(json!({"$ref": "#/definitions/a~1b"}), json!({"type": "null"}));
        check(json!({"$ref": "other.json#/a"}), json!({}));
        check(json!({"allOf": [{"$ref": "#/definitions/name"}]}), string.clone());
        check(json!({"type": "object"}), json!({"type": "object", "properties": {}, "additionalProperties": true}));
        check(json!({"type": "str", "required": true, "enum": [], "description": null, "pattern": "(?<=a)"}), string);
        check(json!({"minimum": 1, "exclusiveMinimum": true, "type": "any"}), json!({"minimum": 1}));
        check(json!(true), json!({}));
    }

    #[test]
    fn the_top_level_is_always_one_object_with_properties() {
        let only = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name, name, "absent"]});
        let both = json!({"a": {"type": "string"}, "b": {"type": "string"}});
        for (original, properties, required) in [
            (Value::Null, json!({}), Value::Null),
            (json!({"type": "object", "required": null}), json!({}), Value::Null),
            (json!({"anyOf": [only("a"), only("b")]}), both.clone(), Value::Null),
            (json!({"allOf": [only("a"), only("b")]}), both, json!(["a", "b"])),
            (json!({"$ref": "#/$defs/x", "$defs": {"x": only("a")}}), json!({"a": {"type": "string"}}), json!(["a"])),
        ] {
            let schema = Schema::new(&original).normalised;
            assert_eq!(
                [&schema["type"], &schema["properties"], &schema["required"]],
                [&json!("object"), &properties, &required]
            );
            assert!(["anyOf", "allOf", "$ref", "$defs"].iter().all(|key| schema.get(key).is_none()), "{schema}");
        }
    }

    #[test]
    fn references_that_recur_or_multiply_stay_small() {
        let level = |next: usize| {
            let reference = json!({"$ref": format!("#/$defs/{next}")});
            json!({"type": "object", "properties": {"left": reference, "right": reference, "top": {"$ref": "#"}}})
        };
        let definitions: Map<_, _> = (0..200).map(|n| (n.to_string(), level(n + 1))).collect();
        let schema = Schema::new(&json!({"$ref": "#/$defs/0", "$defs": definitions}));
        assert!(schema.json().get().len() < 200_000);
        assert!(!schema.json().get().contains("$ref"));
    }

    #[test]
    fn illegal_property_names_are_mapped_there_and_back() {
        let long = "x".repeat(70);
        let rows = json!({"type": "array", "items": {"anyOf": [{"properties": {"@id": {}}}]}});
        let properties = json!({"$filter": {}, "_filter": {}, "rows": rows, "free": {"type": "object"}, &long: {}});
        let schema = Schema::new(&json!({"properties": properties, "required": ["$filter"]}));
        assert_eq!(schema.normalised["required"], json!(["_filter_2"]));

        let stored = json!({"$filter": 1, "_filter": 2, "rows": [{"@id": 3}], "free": {"_id": 4, "@id": 5}, &long: 6});
        let sent = schema.apply_names(stored.as_object().unwrap()).into_owned();
        let expected =
            json!({"_filter_2": 1, "_filter": 2, "rows": [{"_id": 3}], "free": stored["free"], &long[..56]: 6});
        assert_eq!(json!(sent), expected);
        assert_eq!(json!(schema.restore_names(sent)), stored);
    }
}
