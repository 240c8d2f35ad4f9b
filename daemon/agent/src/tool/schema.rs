//! The JSON schemas of built-in tools. They use only the keywords that every provider accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// Returns the schema of all arguments in `A`, with the doc comments of its fields as descriptions.
pub fn of<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<A>();
    // The tool has its own description.
    schema.remove("description");
    // OpenAI and LM Studio refuse a tool whose schema has no `properties`.
    schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    schema.to_value()
}

/// The schema without the arguments that have `#[schemars(extend("unlisted" = true))]`.
///
/// An unlisted argument is one that models know from other agents. The tool accepts it, and spends no tokens on it.
pub fn without_unlisted(schema: &Value) -> Value {
    let mut listed = schema.clone();
    if let Some(properties) = listed["properties"].as_object_mut() {
        properties.retain(|_, property| !is_unlisted(property));
    }
    listed
}

pub fn is_unlisted(property: &Value) -> bool {
    property["unlisted"] == true
}

fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "minimum", "default"] {
        schema.remove(keyword);
    }
    // A model leaves an optional argument out, so the schema need not allow null.
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}
