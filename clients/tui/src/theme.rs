//! The styles. They use only the terminal's own palette and no background, so they suit light and dark themes.

use ratatui_core::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const MUTED: Style = PLAIN.add_modifier(Modifier::DIM);
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ITALIC: Style = PLAIN.add_modifier(Modifier::ITALIC);
pub const UNDERLINED: Style = PLAIN.add_modifier(Modifier::UNDERLINED);
pub const CROSSED_OUT: Style = PLAIN.add_modifier(Modifier::CROSSED_OUT);
pub const REVERSED: Style = PLAIN.add_modifier(Modifier::REVERSED);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const KEY: Style = BOLD.fg(Color::Cyan);
pub const SUCCESS: Style = PLAIN.fg(Color::Green);
pub const ERROR: Style = PLAIN.fg(Color::Red);
/// Yellow is hard to read on a light background.
pub const WARNING: Style = PLAIN.fg(Color::Magenta);

pub const KEYWORD: Style = PLAIN.fg(Color::Magenta);
pub const STRING: Style = PLAIN.fg(Color::Green);
pub const CONSTANT: Style = PLAIN.fg(Color::Red);
pub const TYPE: Style = PLAIN.fg(Color::Cyan);
pub const FUNCTION: Style = PLAIN.fg(Color::Blue);

/// Whether the user wants colours. See <https://no-color.org>.
pub fn has_colors() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
