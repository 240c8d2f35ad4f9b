//! Backups of the database.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewBackup {
    /// The absolute path of a new file, or of a folder to create the file in. The default is the database's folder.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Backup {
    #[schema(value_type = String)]
    pub path: PathBuf,
}
