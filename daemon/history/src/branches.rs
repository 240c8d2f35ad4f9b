//! Splits a conversation's tree into the branches of an export.

use std::collections::{HashMap, HashSet};

use vantage_protocol::{Entry, EntryId, ExportedBranch, Todo};
use vantage_store::Tree;

/// Returns the entries of `tree` that are not in `current`, as branches. Each entry is in exactly one branch.
pub fn other_branches(tree: Tree, current: &[Entry]) -> Vec<ExportedBranch> {
    let current: HashSet<&EntryId> = current.iter().map(|entry| &entry.id).collect();
    let mut todos_at: HashMap<Option<EntryId>, &[Todo]> =
        tree.todos.iter().map(|(head, items)| (head.clone(), items.as_slice())).collect();
    let mut branches = Vec::<(Vec<Entry>, &[Todo])>::new();
    let mut branch_ending_at = HashMap::<EntryId, usize>::new();
    for entry in tree.entries {
        let inherited = todos_at.get(&entry.parent).copied().unwrap_or_default();
        let todos = *todos_at.entry(Some(entry.id.clone())).or_insert(inherited);
        if current.contains(&entry.id) {
            continue;
        }
        let index = entry.parent.as_ref().and_then(|parent| branch_ending_at.remove(parent)).unwrap_or_else(|| {
            branches.push(Default::default());
            branches.len() - 1
        });
        branch_ending_at.insert(entry.id.clone(), index);
        branches[index].0.push(entry);
        branches[index].1 = todos;
    }
    branches.into_iter().map(|(entries, todos)| ExportedBranch { entries, todos: todos.to_vec() }).collect()
}
