//! Copying the database.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewBackup {
    /// Absolute: a file that does not exist yet, or a folder to make one in. By default, the database's folder.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Backup {
    #[schema(value_type = String)]
    pub path: PathBuf,
}
