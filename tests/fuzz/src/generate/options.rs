//! Draws the compiler's and the linker's options. A promise to relvt is made only if it is true.

use super::Dice;
use crate::model::hierarchy::Hierarchy;
use crate::model::program::{FileId, Link, Output, Placement, stem};
use itertools::Itertools;

pub struct Options<'a> {
    pub placements: &'a [Placement],
    pub hierarchies: &'a [Hierarchy],
}

/// `thin` is the chance, in per cent, that a file of bitcode is for ThinLTO.
pub fn source_flags(
    dice: &mut Dice,
    common: &[&str],
    placement: Placement,
    thin: u32,
) -> Vec<String> {
    let thin = (placement.lto_flag().is_some() && dice.percent(thin)).then_some("-flto=thin");
    let pic = (placement.output() != Output::Executable).then_some("-fPIC");
    common.iter().copied().chain([level(dice)]).chain(pic).chain(thin).map(String::from).collect()
}

fn level(dice: &mut Dice) -> &'static str {
    dice.one_of(&["-O0", "-O1", "-O2", "-Os", "-O3"])
}

impl Options<'_> {
    /// The flags that all sources must agree on.
    pub fn language_flags(&self, dice: &mut Dice) -> Vec<&'static str> {
        let needs_rtti = self.hierarchies.iter().any(|it| it.uses.casts || it.uses.typeid);
        let throws = self.hierarchies.iter().any(|it| it.uses.exceptions);
        let chances = [
            ("-fvisibility=hidden", if self.has_library() { 80 } else { 40 }),
            ("-fno-rtti", if needs_rtti { 0 } else { 70 }),
            ("-fno-exceptions", if throws { 0 } else { 70 }),
            ("-fno-strict-aliasing", 20),
            ("-fstrict-vtable-pointers", 20),
        ];
        chances.into_iter().filter(|it| dice.percent(it.1)).map(|it| it.0).collect()
    }

    fn has_library(&self) -> bool {
        self.placements.iter().any(|it| it.output() != Output::Executable)
    }

    pub fn links(&self, dice: &mut Dice) -> Vec<Link> {
        let is_used = |&output: &Output| self.placements.iter().any(|it| it.output() == output);
        let outputs = Output::IN_LINK_ORDER.into_iter().filter(is_used);
        outputs.map(|output| self.link(dice, output)).collect()
    }

    fn link(&self, dice: &mut Dice, output: Output) -> Link {
        let mut options = Vec::new();
        if dice.percent(15) {
            options.push("layout=plain".into());
        }
        if dice.percent(15) {
            options.push("audit".into());
        }
        if self.has_library() && dice.percent(70) {
            options.extend(self.private_headers(output).map(|it| format!("private=*{it}")));
        }
        if output == Output::Executable && dice.percent(50) {
            options.extend(self.harmless_objects().map(|it| format!("trust=*{}.o", stem(it))));
        }
        let relvt_flags = options.iter().map(|it| format!("-Wl,--relvt-{it}")).collect();
        Link { output, flags: vec![level(dice).into()], relvt_flags }
    }

    fn is_in_lto_unit(&self, file: FileId, output: Output) -> bool {
        self.placements[file].output() == output && self.placements[file].lto_flag().is_some()
    }

    /// The headers that only one LTO unit includes.
    fn private_headers(&self, output: Output) -> impl Iterator<Item = String> {
        self.hierarchies
            .iter()
            .filter(move |it| it.files.iter().all(|&file| self.is_in_lto_unit(file, output)))
            .map(Hierarchy::header)
    }

    /// The native objects that share no hierarchy with another file.
    fn harmless_objects(&self) -> impl Iterator<Item = FileId> {
        self.placements.iter().positions(|&it| it == Placement::Native).filter(|file| {
            self.hierarchies.iter().all(|it| !it.files.contains(file) || it.files.len() == 1)
        })
    }
}
