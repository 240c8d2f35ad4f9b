//! Rewrites a JSON Schema of any draft with only the keywords that all providers read, and with no references.

use serde_json::{Map, Value, json};

/// References can make a schema grow exponentially. Past these limits, a reference keeps only its type.
const MAX_REFERENCED_NODES: usize = 1000;
const MAX_REFERENCE_DEPTH: usize = 12;

type Object = Map<String, Value>;

/// Returns the schema of a tool's arguments: an object with `properties`, and no alternatives at the top level.
pub(super) fn parameters(root: &Value) -> Value {
    let mut schema = Normaliser { root, open_references: vec!["#"], referenced_nodes: 0 }.node(root);
    let mut properties = Object::new();
    collect_properties(&mut schema, &mut properties);
    let has_properties = !properties.is_empty();
    let mut top = json!({"type": "object", "properties": properties});
    for key in ["required", "description"] {
        if let Some(value) = schema.shift_remove(key) {
            top[key] = value;
        }
    }
    if let Some(value) = schema.shift_remove("additionalProperties")
        && (has_properties || root.get("additionalProperties").is_some())
    {
        top["additionalProperties"] = value;
    }
    top
}

/// Moves the properties of `schema` and of all its alternatives into `all`.
fn collect_properties(schema: &mut Object, all: &mut Object) {
    if let Some(Value::Object(properties)) = schema.shift_remove("properties") {
        for (name, property) in properties {
            match all.get_mut(&name) {
                Some(known) if *known != property => *known = json!({"anyOf": [known.take(), property]}),
                Some(_) => {}
                None => drop(all.insert(name, property)),
            }
        }
    }
    if let Some(Value::Array(mut alternatives)) = schema.shift_remove("anyOf") {
        alternatives.iter_mut().filter_map(Value::as_object_mut).for_each(|it| collect_properties(it, all));
    }
}

struct Normaliser<'a> {
    root: &'a Value,
    /// The references that are being expanded, outermost first.
    open_references: Vec<&'a str>,
    referenced_nodes: usize,
}

impl<'a> Normaliser<'a> {
    fn node(&mut self, source: &'a Value) -> Object {
        let mut schema = self.keywords(source);
        complete(&mut schema);
        schema
    }

    fn keywords(&mut self, source: &'a Value) -> Object {
        let mut schema = Object::new();
        let Value::Object(fields) = source else { return schema };
        self.referenced_nodes += usize::from(self.open_references.len() > 1);
        for (key, value) in fields {
            let kept = match (&**key, value) {
                ("type", _) => types(value),
                ("properties", Value::Object(properties)) => {
                    let allowed = properties.iter().filter(|(_, property)| **property != false);
                    Some(allowed.map(|(name, property)| (name.clone(), Value::from(self.node(property)))).collect())
                }
                ("items" | "additionalProperties", Value::Object(_)) => Some(self.node(value).into()),
                ("anyOf" | "oneOf", Value::Array(alternatives)) if !alternatives.is_empty() => {
                    schema.insert("anyOf".into(), alternatives.iter().map(|it| self.node(it)).collect());
                    None
                }
                _ => is_plain_keyword(key, value).then(|| value.clone()),
            };
            schema.extend(kept.map(|kept| (key.clone(), kept)));
        }
        if let Some(items) = source["prefixItems"].as_array().or(source["items"].as_array()) {
            self.add_tuple(items, &mut schema);
        }
        if let Some(reference) = source["$ref"].as_str() {
            merge(&mut schema, self.expand(reference));
        }
        for part in source["allOf"].as_array().into_iter().flatten() {
            merge(&mut schema, self.keywords(part));
        }
        schema
    }

    /// The drafts spell tuples differently, so a tuple becomes an array whose description gives the order.
    fn add_tuple(&mut self, items: &'a [Value], schema: &mut Object) {
        let items: Vec<Value> = items.iter().map(|item| self.node(item).into()).collect();
        let order: Vec<_> = items.iter().map(|item| item["type"].as_str().unwrap_or("any")).collect();
        let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{description} The items in order: {}.", order.join(", "));
        let mut distinct = Vec::new();
        for item in items.iter().cloned().chain(schema.shift_remove("items")) {
            if !distinct.contains(&item) {
                distinct.push(item);
            }
        }
        let items = if distinct.len() > 1 { json!({"anyOf": distinct}) } else { distinct.pop().unwrap_or(json!({})) };
        schema.insert("items".into(), items);
        schema.insert("description".into(), description.trim_start().into());
    }

    /// A reference to another document, or to nothing, allows any value.
    fn expand(&mut self, reference: &'a str) -> Object {
        let pointer = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
        let Some(target) = pointer.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) else {
            return Object::new();
        };
        let is_too_large =
            self.open_references.len() > MAX_REFERENCE_DEPTH || self.referenced_nodes > MAX_REFERENCED_NODES;
        if is_too_large || self.open_references.contains(&reference) {
            return types(&target["type"]).map(|types| ("type".into(), types)).into_iter().collect();
        }
        self.open_references.push(reference);
        let schema = self.keywords(target);
        self.open_references.pop();
        schema
    }
}

/// Says whether a keyword that holds no schema is widely understood and has a value of the right type.
fn is_plain_keyword(key: &str, value: &Value) -> bool {
    match key {
        "description" | "title" | "format" => value.is_string(),
        // Providers compile patterns with different engines, which disagree about these constructs.
        "pattern" => {
            value.as_str().is_some_and(|it| ["(?=", "(?!", "(?<", "\\p", "\\P"].iter().all(|odd| !it.contains(odd)))
        }
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => value.is_number(),
        "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
        "additionalProperties" | "uniqueItems" => value.is_boolean(),
        "enum" | "examples" | "required" => value.as_array().is_some_and(|items| !items.is_empty()),
        "const" | "default" => true,
        _ => false,
    }
}

/// Reads `type`, including the names that programming languages use. An unknown name allows any type.
fn types(value: &Value) -> Option<Value> {
    let read = |name: &Value| {
        Some(match &*name.as_str()?.to_ascii_lowercase() {
            "string" | "str" => "string",
            "integer" | "int" => "integer",
            "number" | "float" | "double" => "number",
            "boolean" | "bool" => "boolean",
            "array" | "list" => "array",
            "object" | "dict" => "object",
            "null" => "null",
            _ => return None,
        })
    };
    match value {
        Value::Array(names) if !names.is_empty() => names.iter().map(read).collect(),
        name => read(name).map(Value::from),
    }
}

/// Adds the keywords of `other` that `schema` lacks, and joins the properties and the required names of both.
fn merge(schema: &mut Object, other: Object) {
    for (key, value) in other {
        match (schema.get_mut(&key), value) {
            (None, value) => drop(schema.insert(key, value)),
            (Some(Value::Array(names)), Value::Array(more)) if key == "required" => names.extend(more),
            (Some(Value::Object(properties)), Value::Object(more)) if key == "properties" => {
                for (name, property) in more {
                    properties.entry(name).or_insert(property);
                }
            }
            _ => {}
        }
    }
}

/// Adds what providers demand of arrays and objects.
fn complete(schema: &mut Object) {
    let types = schema.get("type").cloned().unwrap_or_default();
    let has_type = |name: &str| types == name || types.as_array().is_some_and(|all| all.iter().any(|it| it == name));
    if has_type("array") && !schema.contains_key("items") {
        schema.insert("items".into(), json!({}));
    }
    if has_type("object") && !schema.contains_key("properties") {
        schema.insert("properties".into(), json!({}));
        // Without this, llama.cpp would allow only the empty object.
        schema.entry("additionalProperties").or_insert(true.into());
    }
    let Some(Value::Array(names)) = schema.get_mut("required").map(Value::take) else { return };
    let properties = schema.get("properties").and_then(Value::as_object);
    let mut seen = std::collections::HashSet::new();
    let names = names.iter().filter_map(Value::as_str);
    let required: Vec<_> =
        names.filter(|&name| properties.is_some_and(|it| it.contains_key(name)) && seen.insert(name)).collect();
    if required.is_empty() {
        schema.shift_remove("required");
    } else {
        schema["required"] = required.into();
    }
}
