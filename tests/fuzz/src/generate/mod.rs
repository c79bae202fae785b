//! From a seed to a program: place the files, shape the hierarchies, write their code, and choose
//! the options.

mod actions;
mod code;
mod declarations;
mod dice;
mod options;
mod scenes;
mod shapes;
mod signatures;

pub use dice::Dice;

use crate::model::program::{Header, Output, Placement, Program, Source, stem};
use code::Writer;
use itertools::Itertools;
use options::Options;

pub fn program(seed: u64) -> Program {
    let dice = &mut Dice::new(seed);
    let placements = place_files(dice);
    let rtti = dice.percent(85);
    let hierarchies = (0..dice.weighted(&[(3, 2), (1, 3)]).max(placements.len()))
        .map(|index| shapes::hierarchy(dice, index, &placements, rtti))
        .collect_vec();

    let mut headers = vec![Header { name: "prelude.h".into(), text: PRELUDE.into() }];
    let mut texts = vec![String::from("#include \"prelude.h\"\n"); placements.len()];
    let mut entries = Vec::new();
    for hierarchy in &hierarchies {
        let mut writer = Writer::new(dice, hierarchy);
        writer.classes();
        for &file in &hierarchy.files {
            entries.push(writer.entry(file, placements[file].output() != Output::Executable));
        }
        for &file in &hierarchy.files {
            let code = writer.text(Some(file));
            texts[file] += &format!("\n#include \"{}\"\n{code}", hierarchy.header());
        }
        headers.push(Header { name: hierarchy.header(), text: writer.text(None) });
    }
    let main_file = dice.any(placements.iter().positions(|it| it.output() == Output::Executable));
    texts[main_file.expect("one file is in the LTO unit")] += &main_function(&entries);

    let options = Options { placements: &placements, hierarchies: &hierarchies };
    let common = options.language_flags(dice);
    let thin = dice.weighted(&[(2, 0), (2, 50), (1, 100)]);
    let sources =
        texts.into_iter().zip(&placements).enumerate().map(|(file, (text, &placement))| {
            let flags = options::source_flags(dice, &common, placement, thin);
            Source { stem: stem(file), text, placement, flags }
        });
    Program { headers, sources: sources.collect(), links: options.links(dice) }
}

const PRELUDE: &str = include_str!("prelude.h");

/// Starting Clang costs as much as compiling one of these files, so there are few of them.
fn place_files(dice: &mut Dice) -> Vec<Placement> {
    use Placement::*;
    let mut placements = vec![Lto; dice.weighted(&[(7, 2), (1, 3)])];
    if dice.percent(50) {
        let stays = dice.number(0..=placements.len() - 1);
        for file in (0..placements.len()).filter(|&file| file != stays) {
            placements[file] =
                dice.weighted(&[(1, Lto), (3, Native), (2, StockLibrary), (2, RelvtLibrary)]);
        }
    }
    placements
}

fn main_function(entries: &[String]) -> String {
    let declarations = entries.iter().map(|it| format!("void {it}();\n")).join("");
    let calls = entries.iter().map(|it| format!("  {it}();\n")).join("");
    // Unbuffered, so that a crash leaves the lines before it.
    format!("\n{declarations}int main() {{\n  setbuf(stdout, nullptr);\n{calls}}}\n")
}
