//! Measures what takes the space in the database.

use crate::{Result, Store};

/// Sizes in bytes, including indexes.
#[derive(sqlx::FromRow)]
pub struct Space {
    pub conversations: i64,
    /// The versions of files that undo and hunks need.
    pub file_versions: i64,
    pub search_index: i64,
}

impl Store {
    pub async fn space(&self) -> Result<Space> {
        let query = sqlx::query_as(
            "WITH sizes AS (
                 SELECT pgsize, CASE
                     WHEN tbl_name IN ('images', 'steps', 'file_states', 'baseline_files') THEN 'files'
                     WHEN tbl_name IN ('passages', 'vectors', 'embedded') OR tbl_name GLOB 'grams*' THEN 'search'
                     ELSE 'other' END AS kind
                 FROM dbstat('main', true) JOIN sqlite_schema USING (name)
             )
             SELECT sum(pgsize * (kind = 'other')) AS conversations, sum(pgsize * (kind = 'files')) AS file_versions,
                    sum(pgsize * (kind = 'search')) AS search_index
             FROM sizes",
        );
        Ok(query.fetch_one(&self.scanner).await?)
    }
}
