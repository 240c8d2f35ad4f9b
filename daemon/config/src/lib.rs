//! The settings schema, its layers, and where Vantage keeps its files.

mod history;
mod layers;
mod models;
mod paths;
mod permission;
mod project;
mod review;
mod settings;
mod tools;

pub use history::*;
pub use layers::*;
pub use models::*;
pub use paths::*;
pub use permission::*;
pub use project::*;
pub use review::*;
pub use settings::*;
pub use tools::*;
