//! The settings schema, its layers, and where Vantage keeps its files.

mod layers;
mod models;
mod paths;
mod permission;
mod settings;

pub use layers::*;
pub use models::*;
pub use paths::*;
pub use permission::*;
pub use settings::*;
