//! Finds the name in the syntax node of a definition. The grammars use much the same field names.

use tree_sitter::Node;

/// The fields that lead from a definition to its name. The first field that a node has is followed.
const NAME_FIELDS: [&str; 7] = ["name", "declarator", "left", "key", "property", "field", "method"];
/// The fields that hold the first part of a name such as `Shape::area` or `M.setup`.
const OWNER_FIELDS: [&str; 3] = ["scope", "table", "object"];
/// The nodes that have the name in their first child, and not in a field.
const WRAPPERS: [&str; 7] = [
    "assignment_statement",
    "generic_type",
    "parameter_list",
    "parenthesized_declarator",
    "pointer_type",
    "reference_declarator",
    "type",
];
/// The nodes that are named after the type in their `type` field.
const NAMED_BY_TYPE: [&str; 5] =
    ["impl_item", "generic_type", "reference_type", "pointer_type", "parameter_declaration"];
const MAX_STEPS: usize = 12;

pub struct Name<'tree> {
    pub node: Node<'tree>,
    pub owner: Option<Node<'tree>>,
    /// The name is declared with parameters, as a C function is.
    pub has_parameters: bool,
}

pub fn name_of(definition: Node<'_>) -> Option<Name<'_>> {
    let mut name = Name { node: step(definition)?, owner: None, has_parameters: false };
    for _ in 0..MAX_STEPS {
        let node = name.node;
        if node.child_count() == 0 || matches!(node.kind(), "operator_name" | "destructor_name") {
            let receiver = definition.child_by_field_name("receiver").and_then(name_of);
            name.owner = name.owner.or(receiver.map(|receiver| receiver.node));
            return Some(name);
        }
        name.has_parameters |= node.kind() == "function_declarator";
        name.owner = OWNER_FIELDS.iter().find_map(|field| node.child_by_field_name(field)).or(name.owner);
        name.node = step(node)?;
    }
    None
}

/// The value that an assignment gives.
pub fn value_of(assignment: Node<'_>) -> Option<Node<'_>> {
    let own = ["value", "right"].iter().find_map(|field| assignment.child_by_field_name(field));
    // Lua has a list of names, and then a list of values.
    own.or_else(|| assignment.named_child(1)?.child_by_field_name("value"))
}

fn step(node: Node<'_>) -> Option<Node<'_>> {
    let kind = node.kind();
    let typed = NAMED_BY_TYPE.contains(&kind).then(|| node.child_by_field_name("type")).flatten();
    typed
        .or_else(|| NAME_FIELDS.iter().find_map(|field| node.child_by_field_name(field)))
        .or_else(|| WRAPPERS.contains(&kind).then(|| node.named_child(0)).flatten())
}
