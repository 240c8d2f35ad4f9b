//! Converts a value to the type that its schema asks for, where the value can mean only one thing.

use serde_json::{Map, Value};

/// Converts the fields of an object, at every depth. A value that cannot be converted stays, for the tool to report.
pub fn fields(mut object: Map<String, Value>, schema: &Value) -> Map<String, Value> {
    object.retain(|name, field| {
        let field_schema = &schema["properties"][name];
        convert_deeply(field, field_schema);
        is_required(name, schema) || !means_absent(field, field_schema)
    });
    object
}

/// Converts `value` itself, and leaves the values inside it as they are.
pub fn convert(value: &mut Value, schema: &Value) {
    let Some(types) = allowed_types(schema).filter(|types| !has_type(value, types)) else { return };
    let parsed = match &*value {
        Value::String(text) => parse(text.trim()),
        other => Some(other.clone()),
    };
    let candidates = [parsed.clone(), parsed.as_ref().and_then(whole_number), as_text(value)];
    if let Some(converted) = candidates.into_iter().flatten().find(|candidate| has_type(candidate, &types)) {
        *value = converted;
    }
}

pub fn is_required(name: &str, schema: &Value) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|other| other == name))
}

/// Whether the value is a null or an empty string that the schema does not allow.
pub fn means_absent(value: &Value, schema: &Value) -> bool {
    (value.is_null() || value == "") && allowed_types(schema).is_some_and(|types| !has_type(value, &types))
}

fn convert_deeply(value: &mut Value, schema: &Value) {
    convert(value, schema);
    match value {
        Value::Object(object) => *object = fields(std::mem::take(object), schema),
        Value::Array(items) => items.iter_mut().for_each(|item| convert_deeply(item, &schema["items"])),
        _ => {}
    }
}

/// Returns `None` if the schema does not state its types.
fn allowed_types(schema: &Value) -> Option<Vec<&str>> {
    let mut types = match &schema["type"] {
        Value::String(name) => vec![name.as_str()],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => {
            let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array())?;
            choices.iter().map(allowed_types).collect::<Option<Vec<_>>>()?.concat()
        }
    };
    types.extend((schema["nullable"] == true).then_some("null"));
    Some(types)
}

fn has_type(value: &Value, types: &[&str]) -> bool {
    types.iter().any(|name| match *name {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    })
}

fn parse(text: &str) -> Option<Value> {
    if let Some(flag) = [true, false].into_iter().find(|flag| text.eq_ignore_ascii_case(&flag.to_string())) {
        return Some(flag.into());
    }
    let value: Value = serde_json::from_str(text).ok()?;
    // An integer that is too large for 64 bits would lose digits.
    (!value.is_f64() || text.contains(['.', 'e', 'E'])).then_some(value)
}

/// Turns 4.0 into 4.
fn whole_number(value: &Value) -> Option<Value> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15)?;
    Some((number as i64).into())
}

/// A fraction is not converted, because its spelling is lost: 1.10 has become 1.1.
fn as_text(value: &Value) -> Option<Value> {
    (value.is_boolean() || value.is_i64() || value.is_u64()).then(|| value.to_string().into())
}
