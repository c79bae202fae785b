//! Parses a case: one C++ file, with directives in its opening comment and further files below.
//!
//! ```text
//! // What the case shows.
//! //
//! // flags: -O0                      for every compiler run, after -O2 -std=c++20
//! // link: -Wl,--relvt-keep=Shape    for the link; the stock build drops the --relvt-* options
//! // show: tables Shape              what to snapshot besides messages and verdicts: see `show`
//! // expect: abort                   see `Expect`
//! // thin: REASON                    why its verdicts differ under ThinLTO, as those of few cases may
//! int main() { ... }                 this is main.cpp
//!
//! //--- native other.cpp -g          a `Placement`, a file name, and flags for that file
//! ```
//!
//! Each further file is written and compiled before the next, and `main.cpp` comes last. So a
//! header must precede its users, and may be replaced. A file with no text keeps the text that it
//! had. Every C++ file starts with `cases/prelude.h`.

#[derive(Default)]
pub struct Case {
    pub flags: Vec<String>,
    pub link: Vec<String>,
    pub shows: Vec<String>,
    pub expect: Expect,
    pub differs_under_thin: bool,
    pub files: Vec<File>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Expect {
    /// Both programs succeed, and print the same.
    #[default]
    Success,
    /// `abort`: both programs abort, and print the same.
    Abort,
    /// `audit`: only relvt's program aborts. The snapshot has its last words.
    Audit,
    /// `link-error`: only the stock program links.
    LinkError,
}

pub struct File {
    pub placement: Placement,
    pub name: String,
    pub flags: String,
    pub text: String,
}

/// Only `Lto` is compiled by relvt. The extension chooses the language: C++, C, IR or assembly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// `header`: only written.
    Header,
    /// `lto`
    Lto,
    /// `native`: an object file.
    Native,
    /// `archive`: the one member of `libNAME.a`.
    Archive,
    /// `bitcode`: full-LTO bitcode that is not marked, unless its flags ask for ThinLTO.
    Bitcode,
    /// `shared`: `libNAME.so`, which the link uses.
    Shared,
    /// `module`: `NAME.so`, for `dlopen`.
    Module,
    /// `client`: the program. All other files then make the shared library that it uses.
    Client,
}

impl Case {
    pub fn parse(text: &str) -> Self {
        let mut pieces = text.split("\n//--- ");
        let main = pieces.next().unwrap_or_default();
        let mut case = Self { files: pieces.map(File::parse).collect(), ..Self::default() };
        case.files.push(File::parse(&format!("lto main.cpp\n{main}")));

        let comment = main.lines().map_while(|line| line.strip_prefix("//"));
        for (key, value) in comment.filter_map(|line| line.trim().split_once(": ")) {
            let words = value.split_whitespace().map(str::to_owned);
            match (key, value) {
                ("flags", _) => case.flags.extend(words),
                ("link", _) => case.link.extend(words),
                ("show", _) => case.shows.push(value.to_owned()),
                ("thin", _) => case.differs_under_thin = true,
                ("expect", "abort") => case.expect = Expect::Abort,
                ("expect", "audit") => case.expect = Expect::Audit,
                ("expect", "link-error") => case.expect = Expect::LinkError,
                _ => assert!(key.contains(' '), "unknown directive '{key}: {value}'"),
            }
        }
        case
    }
}

impl File {
    fn parse(piece: &str) -> Self {
        let (heading, text) = piece.split_once('\n').unwrap_or((piece, ""));
        let mut words = heading.splitn(3, ' ');
        let placement = match words.next().unwrap_or_default() {
            "header" => Placement::Header,
            "lto" => Placement::Lto,
            "native" => Placement::Native,
            "archive" => Placement::Archive,
            "bitcode" => Placement::Bitcode,
            "shared" => Placement::Shared,
            "module" => Placement::Module,
            "client" => Placement::Client,
            other => panic!("unknown placement '{other}'"),
        };
        let name = words.next().unwrap_or_else(|| panic!("'{heading}' names no file")).to_owned();
        let flags = words.next().unwrap_or_default().to_owned();
        Self { placement, name, flags, text: format!("{text}\n") }
    }
}
