//! Reads the little that relvt needs of a linker script.
//!
//! lld has already accepted the script, and it opens each file that one includes. So this only
//! splits the text into words, and looks for a few commands.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use relvt_abi::options::Globs;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Script {
    /// It has `SECTIONS` or `OVERWRITE_SECTIONS`.
    pub places_sections: bool,
    /// It has `TARGET`, after which lld may take inputs as mere bytes.
    pub sets_format: bool,
    pub output: Option<PathBuf>,
    /// What `INPUT` and `GROUP` name: paths, and libraries as `-lNAME`.
    pub inputs: Vec<PathBuf>,
}

/// A text of another kind, such as a version script, has none of these commands. Neither has a
/// path that leads to no regular file.
pub(super) fn read(path: &Path) -> Result<Script> {
    if !path.is_file() {
        return Ok(Script::default());
    }
    Ok(parse(&std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
}

fn parse(mut text: &[u8]) -> Script {
    let path = |word: &[u8]| PathBuf::from(OsStr::from_bytes(word.trim_with(|it| it == '"')));
    let mut script = Script::default();
    let (mut last, mut list_depth) = (&[][..], 0);
    while let Some(word) = next_word(&mut text) {
        match (last, word) {
            (b"SECTIONS" | b"OVERWRITE_SECTIONS", b"{") => script.places_sections = true,
            (b"TARGET", b"(") => script.sets_format = true,
            (b"OUTPUT", b"(") => script.output = script.output.or(next_word(&mut text).map(path)),
            (b"INPUT" | b"GROUP" | b"AS_NEEDED", b"(") => list_depth += 1,
            _ if list_depth == 0 => {}
            (_, b")") => list_depth -= 1,
            (_, b"," | b"AS_NEEDED") => {}
            _ => script.inputs.push(path(word)),
        }
        last = word;
    }
    script
}

/// What the version scripts export, if they make all other symbols local. Patterns under
/// `extern "C++"` are among them. `None` if one cannot be read.
pub(super) fn only_exports<'a>(paths: impl Iterator<Item = &'a Path>) -> Option<Globs> {
    let (mut listed, mut hides_the_rest) = (Vec::new(), false);
    for path in paths {
        let text =
            std::fs::read(path).ok()?.replace("local:", "local : ").replace("global:", "global : ");
        let (mut text, mut is_local, mut depth) = (&text[..], false, 0);
        while let Some(word) = next_word(&mut text) {
            match word {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                _ if depth == 0 => is_local = false,
                b"local" | b"global" if text.trim_ascii_start().starts_with(b":") => {
                    is_local = word == b"local"
                }
                b"*" if is_local => hides_the_rest = true,
                [b'"', name @ .., b'"'] if !is_local => {
                    listed.push(globset::escape(&name.to_str_lossy()))
                }
                _ if !is_local => listed.push(word.to_str_lossy().into_owned()),
                _ => {}
            }
        }
    }
    listed.try_into().ok().filter(|_| hides_the_rest)
}

fn next_word<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let after = |text: &'a [u8], end: &str| text.split_once_str(end).map_or(&[][..], |it| it.1);
    let in_word = |it: &&u8| it.is_ascii_alphanumeric() || br"_.$/\~=+[]*?-!^:".contains(it);
    loop {
        *text = text.trim_ascii_start();
        let length = match *text {
            [] => return None,
            [b'/', b'*', rest @ ..] => {
                *text = after(rest, "*/");
                continue;
            }
            [b'#', rest @ ..] => {
                *text = after(rest, "\n");
                continue;
            }
            [b'"', rest @ ..] => text.len() - after(rest, "\"").len(),
            _ => text.iter().take_while(in_word).count().max(1),
        };
        return text.split_off(..length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_outside_comments_and_quotes() {
        let text =
            b"/* SECTIONS { */ # SECTIONS {\nGROUP ( a.so \"b c.a\" AS_NEEDED(-lm) ) OUTPUT(p)";
        let inputs = ["a.so", "b c.a", "-lm"].map(Into::into).into();
        assert_eq!(parse(text), Script { inputs, output: Some("p".into()), ..Script::default() });
        assert!(parse(b"x = 1;SECTIONS /**/{}").places_sections);
        assert!(!parse(b"INPUT(\"SECTIONS {\")").places_sections);
    }
}
