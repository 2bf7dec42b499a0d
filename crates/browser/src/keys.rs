//! The keys of a US keyboard, as a page's key events describe them.

use serde_json::{Value, json};

/// Keys that type nothing, by their `key` and their `keyCode`.
const NAMED: &str = "Cancel 3 Help 6 Backspace 8 Tab 9 Clear 12 Enter 13 Shift 16 Control 17 Alt 18 Pause 19 CapsLock 20 \
    Escape 27 Convert 28 NonConvert 29 Accept 30 ModeChange 31 PageUp 33 PageDown 34 End 35 Home 36 ArrowLeft 37 \
    ArrowUp 38 ArrowRight 39 ArrowDown 40 Select 41 Print 42 Execute 43 PrintScreen 44 Insert 45 Delete 46 Meta 91 \
    ContextMenu 93 NumLock 144 ScrollLock 145 AudioVolumeMute 173 AudioVolumeDown 174 AudioVolumeUp 175 \
    MediaTrackNext 176 MediaTrackPrevious 177 MediaStop 178 MediaPlayPause 179 AltGraph 225 Attn 246 CrSel 247 \
    ExSel 248 EraseEof 249 Play 250 ZoomOut 251 Power 0 Eject 0";
/// What each other key types without and with Shift, then its `code` and its `keyCode`.
const PUNCTUATION: [(&str, &str, u32); 12] = [
    (" ", "Space", 32),
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
    ("/?", "Slash", 191),
    ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220),
    ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
];
const ABOVE_DIGITS: &str = ")!@#$%^&*(";

/// The parameters of `Input.dispatchKeyEvent` for pressing `key`, and then for releasing it.
pub(crate) fn stroke(key: &str) -> Result<[Value; 2], String> {
    let unknown = || format!("there is no key called {key}: name one character, or a key such as Enter or ArrowDown");
    let (code, number) = match key.as_bytes() {
        [character] => of_character(char::from(*character)),
        _ => of_name(key),
    }
    .ok_or_else(unknown)?;
    let text = match key {
        "Enter" => "\r",
        _ if key.len() == 1 => key,
        _ => "",
    };
    let down = if text.is_empty() { "rawKeyDown" } else { "keyDown" };
    let event = |kind| json!({"type": kind, "key": key, "code": code, "text": text, "windowsVirtualKeyCode": number});
    Ok([event(down), event("keyUp")])
}

fn of_character(character: char) -> Option<(String, u32)> {
    if character.is_ascii_alphabetic() {
        let capital = character.to_ascii_uppercase();
        return Some((format!("Key{capital}"), capital.into()));
    }
    if let Some(digit) = character.to_digit(10).or_else(|| ABOVE_DIGITS.find(character).map(|digit| digit as u32)) {
        return Some((format!("Digit{digit}"), u32::from('0') + digit));
    }
    let (_, code, number) = PUNCTUATION.into_iter().find(|(typed, ..)| typed.contains(character))?;
    Some((code.to_owned(), number))
}

fn of_name(key: &str) -> Option<(String, u32)> {
    let number = match key.strip_prefix('F').and_then(|number| number.parse::<u32>().ok()) {
        Some(function @ 1..=24) => 111 + function,
        _ if key.starts_with(|first: char| first.is_ascii_digit()) => return None,
        _ => NAMED.split(' ').skip_while(|word| *word != key).nth(1)?.parse().ok()?,
    };
    let side = if ["Shift", "Control", "Alt", "Meta"].contains(&key) { "Left" } else { "" };
    Some((format!("{key}{side}"), number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_the_codes_that_a_keyboard_gives_it() {
        for (key, code, number, text) in [
            ("a", "KeyA", 65, "a"),
            ("7", "Digit7", 55, "7"),
            ("&", "Digit7", 55, "&"),
            ("?", "Slash", 191, "?"),
            ("Enter", "Enter", 13, "\r"),
            ("Shift", "ShiftLeft", 16, ""),
            ("F12", "F12", 123, ""),
        ] {
            let [down, _] = stroke(key).unwrap();
            assert_eq!(json!([down["code"], down["windowsVirtualKeyCode"], down["text"]]), json!([code, number, text]));
        }
        assert!((' '..='~').all(|character| stroke(&character.to_string()).is_ok()));
        assert!(["", "13", "F25", "Return", "é"].iter().all(|key| stroke(key).is_err()));
    }
}
