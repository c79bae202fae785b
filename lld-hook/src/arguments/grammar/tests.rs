//! Holds the table against the real lld. `RELVT_LLD` picks another version of that.

use super::*;
use itertools::Itertools;
use std::process::Command;

/// Those that `--help` lists only in later versions, and the version that added them.
const ADDED: [(u32, &str); 4] = [
    (
        19,
        "compress-sections debug-names default-script dT enable-non-contiguous-regions \
         force-group-allocation lto-basic-block-address-map lto-emit-llvm",
    ),
    (20, "randomize-section-padding"),
    (
        21,
        "bp- branch-to-branch irpgo-profile thinlto-distributor thinlto-remote \
         verbose-bp why-live xosegment",
    ),
    (22, "print-gc-sections= thinlto-remote-compiler-prepend-arg"),
];

/// What it prints, and its messages.
fn lld(words: &[String]) -> (String, String) {
    let default = format!("ld.lld-{}", crate::toolchain::VERSIONS.end());
    let program = std::env::var_os("RELVT_LLD").unwrap_or(default.into());
    let output = Command::new(program).args(words).output().expect("lld is installed");
    let [printed, messages] =
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (printed, messages)
}

fn ids(words: &[&str]) -> Vec<Id> {
    parse(words.iter().map(Into::into)).iter().map(|it| it.id).collect()
}

#[test]
fn every_option_of_llds_help_is_in_the_table() {
    let (help, _) = lld(&["--help".to_owned()]);
    let usages =
        help.lines().filter_map(|it| it.strip_prefix("  ")).filter(|it| it.starts_with('-'));
    let (mut count, mut wrong) = (0, Vec::new());
    for usage in usages {
        let (word, rest) = usage.split_once(' ').unwrap_or((usage, ""));
        // A value is shown as `<name>`, as `[choices]`, or as a bare word after the first `=`.
        let name = word.split(['<', '[']).next().unwrap_or_default();
        let found = parse([name, "value"].map(Into::into));
        let takes_next = found.len() == 1;
        let is_listed = SPELLINGS.iter().any(|it| *it.text == found[0].head)
            && (takes_next || found[0].head.len() > 2 || name.len() == 2);
        if !is_listed || takes_next != rest.starts_with('<') {
            wrong.push(word);
        }
        count += 1;
    }
    assert!(count > 250 && wrong.is_empty(), "{wrong:?}");
}

/// `--help` does not say how many dashes a name takes, nor whether its value can stand apart. But
/// lld complains of each word that it takes for an option and does not know.
#[test]
fn lld_splits_every_spelling_as_the_table_does() {
    let (banner, _) = lld(&["--version".to_owned()]);
    let version: u32 = banner.split_once("LLD ").unwrap().1[..2].parse().unwrap();
    let later =
        ADDED.iter().filter(|it| it.0 > version).flat_map(|it| it.1.split(' ')).collect_vec();
    let names = SPELLINGS.iter().map(|it| it.text.trim_start_matches('-'));
    let names = names.filter(|name| !later.iter().any(|it| name.contains(it)));
    // These two are acted on before any complaint.
    let names = names.filter(|it| !it.starts_with("rsp-quoting") && *it != "color-diagnostics=");
    let names = names.flat_map(|it| [it, it.trim_end_matches('=')]);
    let words = names.flat_map(|it| [format!("-{it}"), format!("--{it}")]).unique().collect_vec();

    let mut wrong = Vec::new();
    // lld gives up after 20 complaints.
    for chunk in words.chunks(9) {
        let probed = chunk.iter().flat_map(|it| [it.clone(), format!("--?{it}")]);
        let line = ["--help".to_owned()].into_iter().chain(probed).collect_vec();
        let (_, messages) = lld(&line);
        let parsed = parse(line.iter().map(Into::into));
        for word in &line {
            let is_unknown = parsed.iter().any(|it| it.id == Id::Unknown && it.head == **word);
            if is_unknown != messages.contains(&format!("unknown argument '{word}'")) {
                wrong.push(word.clone());
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn the_longest_name_wins() {
    assert_eq!(ids(&["-omagic", "--omagic", "-o", "-r"]), [Id::Output, Id::Omagic, Id::Output]);
    assert_eq!(
        ids(&["-export-dynamic", "-emain", "-rpath", "-E"]),
        [Id::ExportDynamic, Id::Other, Id::Other]
    );
    assert_eq!(
        ids(&["-Ttext=0", "-Ttext.ld", "-plugin-opt", "O0"]),
        [Id::Other, Id::Script, Id::LtoLevel]
    );
    assert_eq!(ids(&["", "-", "--nothing", "-o"]), [Id::Input, Id::Unknown, Id::Incomplete]);
}
