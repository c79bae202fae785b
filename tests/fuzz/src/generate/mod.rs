//! From a seed to a program: place the files, shape the hierarchies, write their code, and choose
//! the options.

mod actions;
mod code;
mod declarations;
mod dice;
mod expectations;
mod options;
mod placement;
mod scenes;
mod shapes;
mod signatures;

pub use dice::Dice;

use crate::model::layout::{EXECUTABLE, Kind, Layout, ModuleId};
use crate::model::program::{Header, Program, Source, stem};
use code::Writer;
use itertools::Itertools;
use options::Options;

/// Every third seed gives a product, and the same one as under `always_product`.
const PRODUCT_PERIOD: u64 = 3;

/// Every other seed builds its constants on demand, and has threads race to their first use.
const ON_DEMAND_PERIOD: u64 = 2;

/// If the links are all to be audited, the program has no mapped class.
pub fn program(seed: u64, always_audits: bool, always_product: bool) -> Program {
    let dice = &mut Dice::new(seed);
    let is_product = always_product || seed % PRODUCT_PERIOD == 1;
    let on_demand = seed % ON_DEMAND_PERIOD == 1;
    let layout = placement::layout(dice, is_product);
    let placements = &layout.placements;
    let rtti = dice.percent(85);
    let hierarchies = (0..dice.weighted(&[(3, 2), (1, 3)]).max(placements.len()))
        .map(|index| shapes::hierarchy(dice, index, &layout, rtti))
        .collect_vec();

    let mut headers = vec![Header { name: "prelude.h".into(), text: PRELUDE.into() }];
    let mut texts = vec![String::from("#include \"prelude.h\"\n"); placements.len()];
    let mut entries = Vec::new();
    for hierarchy in &hierarchies {
        let mut writer = Writer::new(dice, hierarchy);
        writer.classes();
        for &file in &hierarchy.files {
            let name = writer.entry(file, placements[file].is_in_shared_object());
            entries.push((placements[file].module, name));
        }
        for &file in &hierarchy.files {
            let code = writer.text(Some(file));
            texts[file] += &format!("\n#include \"{}\"\n{code}", hierarchy.header());
        }
        headers.push(Header { name: hierarchy.header(), text: writer.text(None) });
    }
    let main_file = dice.any(placements.iter().positions(|it| it.module == EXECUTABLE));
    texts[main_file.expect("one file is in the LTO unit")] +=
        &main_function(&layout, &entries, on_demand);

    let options = Options { layout: &layout, hierarchies: &hierarchies, always_audits };
    let common = options.language_flags(dice);
    let thin = dice.weighted(&[(1, 0), (1, 50), (1, 100)]);
    let sources =
        texts.into_iter().zip(placements).enumerate().map(|(file, (text, &placement))| {
            let flags = options::source_flags(dice, &common, placement, thin);
            Source { stem: stem(file), text, placement, flags }
        });
    let sources = sources.collect();
    let mut links = layout.link_order().map(|it| options.link(dice, it, &common)).collect_vec();
    for link in links.iter_mut().filter(|_| on_demand) {
        link.relvt_flags.push("-Wl,--relvt-on-demand".into());
    }
    let product = is_product.then(|| options.product(dice, &common));
    Program { layout, headers, sources, links, product }
}

const PRELUDE: &str = include_str!("prelude.h");

/// The program's arguments are the paths of its plugins, which differ between the builds.
fn main_function(layout: &Layout, entries: &[(ModuleId, String)], races: bool) -> String {
    let (mut declarations, mut calls) = (String::new(), String::new());
    for (module, name) in entries {
        if let Some(index) = layout.of_kind(Kind::Plugin).position(|it| it == *module) {
            calls += &format!("  load(argv[{}], \"_Z{}{name}v\")();\n", index + 1, name.len());
        } else {
            declarations += &format!("void {name}();\n");
            calls += &format!("  {name}();\n");
        }
    }
    // Unbuffered, so that a crash leaves the lines before it.
    let race = if races { "  race(run_all, argv);\n" } else { "" };
    format!(
        "\n{declarations}static void* run_all(void* words) {{\n  auto argv = (char**)words;\n{calls}  return nullptr;\n}}\n\
         int main(int, char** argv) {{\n  setbuf(stdout, nullptr);\n{race}  run_all(argv);\n}}\n"
    )
}
