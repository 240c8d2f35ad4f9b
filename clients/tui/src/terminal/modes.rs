//! Puts the terminal into raw mode, and restores it afterwards.

use std::io;
use std::sync::Once;

use crossterm::cursor::Show;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange, KeyboardEnhancementFlags,
    PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::execute;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode, is_raw_mode_enabled};
use rustix::termios::{LocalModes, tcgetattr};

/// Restores the terminal when it is dropped, and before a panic prints its message.
pub struct RawMode(());

impl RawMode {
    pub fn enter() -> io::Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        PANIC_HOOK.call_once(|| {
            let print_message = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                print_message(panic);
            }));
        });
        enable_raw_mode()?;
        let mode = Self(());
        // This flag makes Shift-Enter differ from Enter. A terminal that does not know it ignores it.
        let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        execute!(io::stdout(), EnableBracketedPaste, EnableFocusChange, keys)?;
        Ok(mode)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        restore();
    }
}

/// Asks the terminal itself, since another program may have changed its mode.
pub fn is_in_line_mode() -> bool {
    tcgetattr(io::stdin()).is_ok_and(|settings| settings.local_modes.contains(LocalModes::ICANON))
}

fn restore() {
    if is_raw_mode_enabled().unwrap_or(true) {
        let _ = execute!(io::stdout(), PopKeyboardEnhancementFlags, DisableFocusChange, DisableBracketedPaste, Show);
        let _ = disable_raw_mode();
    }
}
