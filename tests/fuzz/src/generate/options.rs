//! Draws the compiler's and the linker's options. A promise to relvt is made only if it is true.

use super::{Dice, expectations};
use crate::model::convertible::{ProductSetting, Setting};
use crate::model::hierarchy::{Hierarchy, Role};
use crate::model::layout::{EXECUTABLE, Layout, ModuleId, Placement};
use crate::model::program::{FileId, Link, Product, THIN, stem};
use itertools::Itertools;

const HIDDEN: &str = "-fvisibility=hidden";

pub struct Options<'a> {
    pub layout: &'a Layout,
    pub hierarchies: &'a [Hierarchy],
    /// Whether every link is audited, whatever is drawn.
    pub always_audits: bool,
}

/// `thin` is the chance, in per cent, that a file of bitcode is for ThinLTO.
pub fn source_flags(
    dice: &mut Dice,
    common: &[&str],
    placement: Placement,
    thin: u32,
) -> Vec<String> {
    let thin = (placement.is_bitcode && dice.percent(thin)).then_some(THIN);
    let pic = placement.is_in_shared_object().then_some("-fPIC");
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
            (HIDDEN, if self.layout.is_open() && !self.layout.is_product { 80 } else { 40 }),
            ("-fno-rtti", if needs_rtti { 0 } else { 70 }),
            ("-fno-exceptions", if throws { 0 } else { 70 }),
            ("-fno-strict-aliasing", 20),
            ("-fstrict-vtable-pointers", 20),
        ];
        chances.into_iter().filter(|it| dice.percent(it.1)).map(|it| it.0).collect()
    }

    pub fn link(&self, dice: &mut Dice, module: ModuleId, language_flags: &[&str]) -> Link {
        let layout = self.layout;
        let resilient = self.hierarchies.iter().filter(|it| it.role == Role::Resilient(module));
        let resilient = resilient.collect_vec();
        let lenders = resilient.iter().filter(|it| it.may_lend()).flat_map(|it| &it.files);
        let trusts = dice.percent(50);
        let setting = Setting {
            layout,
            module,
            is_hidden: language_flags.contains(&HIDDEN),
            declares_private: layout.is_open()
                && dice.percent(if layout.is_product { 15 } else { 70 }),
            trusted: layout
                .native_files(module)
                .filter(|&it| trusts && self.is_alone(it))
                .collect(),
            lenders: lenders.copied().collect(),
        };

        let mut options = Vec::new();
        if dice.percent(15) {
            options.push("layout=plain".into());
        }
        let audits = dice.percent(15) || self.always_audits;
        if audits {
            options.push("audit".into());
        }
        if setting.declares_private {
            options.extend(self.private_files(module).map(|it| format!("private=*{it}")));
        }
        options.extend(setting.trusted.iter().map(|&it| format!("trust=*{}.o", stem(it))));
        options.extend(resilient.iter().map(|it| format!("resilient={}", it.glob())));

        let mut expected = Vec::new();
        // In a product the contract decides, and not one link.
        for hierarchy in self.hierarchies.iter().filter(|_| !layout.is_product) {
            // relvt refuses to audit a link that has mapped classes.
            let is_mapped = !audits && expectations::can_map(&setting, hierarchy);
            options.extend(is_mapped.then(|| format!("mapped={}", hierarchy.glob())));
            expected.extend(expectations::of(&setting, hierarchy, is_mapped));
        }
        let relvt_flags = options.iter().map(|it| format!("-Wl,--relvt-{it}")).collect();
        let exports = (module == EXECUTABLE && self.serves_plugin()).then_some("-rdynamic");
        let flags = [level(dice)].into_iter().chain(exports).map(String::from).collect();
        Link { module, flags, relvt_flags, expected }
    }

    pub fn product(&self, dice: &mut Dice, language_flags: &[&str]) -> Product {
        let layout = self.layout;
        let trusts = layout.stock_files().all(|it| self.is_alone(it)) && dice.percent(70);
        let trusted = layout.stock_files().filter(|_| trusts).map(|file| {
            let module = &layout.modules[layout.placements[file].module];
            if module.uses_relvt { format!("{}.o", stem(file)) } else { module.file_name.clone() }
        });
        let setting = ProductSetting {
            layout,
            is_hidden: language_flags.contains(&HIDDEN),
            exports_all: self.serves_plugin(),
            has_foreign_code: !trusts && layout.stock_files().next().is_some(),
        };
        let expected = self.hierarchies.iter().map(|it| expectations::in_product(&setting, it));
        Product {
            options: trusted.map(|it| format!("--trust=*{it}")).collect(),
            expected: expected.concat(),
        }
    }

    fn serves_plugin(&self) -> bool {
        self.hierarchies.iter().any(|it| it.providers != it.files)
    }

    /// The sources of one LTO unit, and the headers that only they include.
    fn private_files(&self, module: ModuleId) -> impl Iterator<Item = String> {
        let is_private =
            move |it: &&Hierarchy| it.files.iter().all(|&it| self.layout.is_in_unit(it, module));
        let sources = self.layout.files(Placement::unit_of(module));
        let headers = self.hierarchies.iter().filter(is_private).map(Hierarchy::header);
        sources.map(|it| format!("{}.cpp", stem(it))).chain(headers)
    }

    /// Whether a file shares no hierarchy with another.
    fn is_alone(&self, file: FileId) -> bool {
        self.hierarchies.iter().all(|it| !it.files.contains(&file) || it.files.len() == 1)
    }
}
