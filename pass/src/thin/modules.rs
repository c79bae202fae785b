//! Writes a plan's modules as files, each stamped with its version.

use super::reads::Reads;
use super::tables;
use crate::decide::Decisions;
use crate::llvm::{Linkage, Module};
use crate::lower::{Baseline, shapes_code};
use anyhow::{Context, Result};
use relvt_abi::marker::{THIN_TABLES, digest};
use relvt_lld_hook::thin::{ALL_READS, PLAN_STAMP, READ_MODULES, TABLES_MODULE, read_module};
use std::path::Path;

/// ThinLTO copies this list into each module that imports, and it ends up in `.comment`.
const COMMENTS: &str = "llvm.ident";

pub struct Writer<'a, 'm> {
    /// Any module of the link, which says what the target is.
    pub host: Module<'m>,
    pub baseline: Baseline,
    pub directory: &'a Path,
}

impl<'m> Writer<'_, 'm> {
    pub fn write(&self, decisions: &Decisions, reads: &Reads, for_full_lto: bool) -> Result<()> {
        let (mut stamps, mut anchors) = (Vec::new(), Vec::new());
        for index in 0..READ_MODULES {
            let name = read_module(index);
            self.save(&name, |module| {
                reads.write(module, |it| it == index);
                let version = format!("{:016x}", digest([&*module.to_bitcode()]));
                anchors.push(format!("{THIN_TABLES}.{name}.{version}"));
                module.add_variable(&anchors[index], module.int(8), 1).share(Linkage::External);
                let stamp = format!("{PLAN_STAMP}{name} {version}");
                stamps.push(stamp.clone());
                vec![stamp]
            })?;
        }
        if for_full_lto {
            self.save(ALL_READS, |module| {
                reads.write(module, |_| true);
                stamps.clone()
            })?;
        }
        self.save(TABLES_MODULE, |module| {
            tables::write(module, decisions, &anchors);
            stamps
        })
    }

    /// `fill` returns the module's stamps. A file that is right already keeps its time.
    fn save(&self, name: &str, fill: impl FnOnce(Module<'m>) -> Vec<String>) -> Result<()> {
        let bitcode = self.host.with_sibling(&format!("relvt-{name}"), |module| {
            module.set_flags(self.host.flags_where(shapes_code));
            for stamp in fill(module) {
                module.add_named_metadata(COMMENTS, &[stamp]);
            }
            module
                .functions()
                .filter(|it| !it.is_declaration())
                .for_each(|it| self.baseline.apply(it));
            module.to_thin_bitcode()
        });
        let path = self.directory.join(name);
        if std::fs::read(&path).is_ok_and(|old| old == bitcode) {
            return Ok(());
        }
        std::fs::write(&path, bitcode).with_context(|| format!("cannot write {}", path.display()))
    }
}
