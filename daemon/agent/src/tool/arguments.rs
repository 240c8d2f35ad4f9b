//! Rewrites the arguments of a call to a built-in tool into their canonical names, types and units.
//!
//! The gate and the tool both get the result, so an alias cannot get round a rule.

use serde_json::{Map, Value, json};

use super::aliases::{self, Meaning};
use super::coerce::{convert, is_required, means_absent};
use super::schema::is_unlisted;

/// Returns the canonical arguments. `called` is the name that the model used for `tool`. The error says how to fix the
/// call.
pub fn canonical(
    tool: &str,
    called: &str,
    arguments: &Map<String, Value>,
    schema: &Value,
) -> Result<Map<String, Value>, String> {
    let is_foreign = called != tool || arguments.keys().any(|name| schema["properties"].get(name).is_none());
    Rewriter { tool, is_foreign }.object(arguments.clone(), schema, "")
}

/// Lists the arguments as in `path, offset?, limit?`.
pub fn usage(schema: &Value) -> String {
    let listed = schema["properties"].as_object().into_iter().flatten().filter(|(_, property)| !is_unlisted(property));
    let names: Vec<_> =
        listed.map(|(name, _)| format!("{name}{}", if is_required(name, schema) { "" } else { "?" })).collect();
    if names.is_empty() { "no arguments".into() } else { names.join(", ") }
}

struct Rewriter<'a> {
    tool: &'a str,
    /// The call uses another agent's name for the tool or for an argument.
    is_foreign: bool,
}

impl Rewriter<'_> {
    /// Rewrites an object's fields. `parent` names the argument that holds the object, and is empty at the top level.
    fn object(&self, given: Map<String, Value>, schema: &Value, parent: &str) -> Result<Map<String, Value>, String> {
        let Some(properties) = schema["properties"].as_object() else { return Ok(given) };
        let mut fields = Map::new();
        let mut given_names = Map::new();
        for (given_name, value) in given {
            let unknown = || {
                let owner = if parent.is_empty() { self.tool.into() } else { format!("an item of `{parent}`") };
                let takes = usage(schema);
                match aliases::meanings(self.tool, &given_name).any(|meaning| !matches!(meaning, Meaning::Same(_))) {
                    true => format!("this value of `{given_name}` is not supported. Arguments of {owner}: {takes}"),
                    false => format!("unknown argument `{given_name}`. Arguments of {owner}: {takes}"),
                }
            };
            let (name, value) = match self.resolve(&given_name, value, properties) {
                Resolved::Argument(name, value) => (name, value),
                Resolved::Ignored => continue,
                Resolved::Unknown => return Err(unknown()),
            };
            let value = self.value(name, value, &properties[name])?;
            if value.is_null() || (means_absent(&value, &properties[name]) && !is_required(name, schema)) {
                continue;
            }
            if fields.get(name).is_some_and(|earlier| !is_same_value(earlier, &value)) {
                let earlier = given_names.get(name).and_then(Value::as_str).unwrap_or(name);
                return Err(format!(
                    "`{earlier}` and `{given_name}` both set `{name}`, and they differ. Give only `{name}`"
                ));
            }
            given_names.insert(name.into(), given_name.into());
            fields.insert(name.into(), value);
        }
        Ok(fields)
    }

    fn resolve<'s>(&self, given_name: &str, value: Value, properties: &'s Map<String, Value>) -> Resolved<'s> {
        if let Some(name) = properties.keys().find(|name| aliases::is_same_name(given_name, name)) {
            let mut value = value;
            convert_argument(name, &mut value, &properties[name]);
            let converted = aliases::convert_value(self.tool, name, &value, self.is_foreign);
            return Resolved::Argument(name, converted.unwrap_or(value));
        }
        if value.is_null() {
            return Resolved::Ignored;
        }
        // No schema describes an alias, so a number or a boolean in a string is converted here.
        let mut scalar = value.clone();
        convert(&mut scalar, &json!({ "type": ["number", "boolean"] }));
        for meaning in aliases::meanings(self.tool, given_name) {
            match meaning {
                Meaning::Same(name) if properties.contains_key(name) => return self.resolve(name, value, properties),
                Meaning::Converted(name, converter) => {
                    if let Some(((name, _), value)) = properties.get_key_value(name).zip(converter(&scalar)) {
                        return Resolved::Argument(name, value);
                    }
                }
                Meaning::Ignored => return Resolved::Ignored,
                Meaning::IgnoredIf(usual) if serde_json::from_str(usual).is_ok_and(|usual: Value| usual == scalar) => {
                    return Resolved::Ignored;
                }
                Meaning::Same(_) | Meaning::IgnoredIf(_) => {}
            }
        }
        Resolved::Unknown
    }

    /// Rewrites the value of the argument `name`, or an item of that value.
    fn value(&self, name: &str, mut value: Value, schema: &Value) -> Result<Value, String> {
        convert_argument(name, &mut value, schema);
        Ok(match value {
            Value::Object(_) if schema["type"] == "array" => self.value(name, vec![value].into(), schema)?,
            Value::Object(fields) => self.object(fields, schema, name)?.into(),
            Value::Array(items) => {
                items.into_iter().map(|item| self.value(name, item, &schema["items"])).collect::<Result<_, _>>()?
            }
            Value::String(given) => {
                let mut choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
                choices.find(|choice| aliases::names_choice(&given, choice)).map_or(given, String::from).into()
            }
            other => other,
        })
    }
}

enum Resolved<'s> {
    Argument(&'s str, Value),
    Ignored,
    Unknown,
}

/// A number in place of a path is more likely a mistake than a file's name, so a path is never converted.
fn convert_argument(name: &str, value: &mut Value, schema: &Value) {
    if name != "path" {
        convert(value, schema);
    }
}

/// 5 and 5.0 are the same value.
fn is_same_value(one: &Value, other: &Value) -> bool {
    one == other || (one.is_number() && one.as_f64() == other.as_f64())
}
