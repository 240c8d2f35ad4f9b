//! A running Pi, reached through the bridge in `clients/pi`.

mod bridge;
mod messages;
mod model;

pub use bridge::{Question, Report, ask, bridges, discover};
pub use messages::conversation;
pub use model::inherit;
