//! Makes a plan's modules, each stamped with its version.

use super::reads::Reads;
use super::tables;
use crate::decide::Decisions;
use crate::llvm::{Linkage, Module};
use crate::lower::{Baseline, shapes_code};

use relvt_abi::marker::{THIN_TABLES, digest};
use relvt_lld_hook::protocol::PlanFile;
use relvt_lld_hook::thin::{PLAN_STAMP, READ_MODULES, TABLES_MODULE, read_module};

/// ThinLTO copies this list into each module that imports, and it ends up in `.comment`.
const COMMENTS: &str = "llvm.ident";

pub struct Writer<'m> {
    /// Any module of the link, which says what the target is.
    pub host: Module<'m>,
    pub baseline: Baseline,
}

impl<'m> Writer<'m> {
    /// Returns the real link's inputs, and the module with every read if it is `for_full_lto`.
    pub fn write(
        &self,
        decisions: &Decisions,
        reads: &Reads,
        for_full_lto: bool,
    ) -> (Vec<PlanFile>, Option<PlanFile>) {
        let (mut files, mut stamps, mut anchors) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..READ_MODULES {
            let name = read_module(index);
            files.push(self.file(&name, |module| {
                reads.write(module, |it| it == index);
                let version = format!("{:016x}", digest([&*module.to_bitcode()]));
                anchors.push(format!("{THIN_TABLES}.{name}.{version}"));
                module.add_variable(&anchors[index], module.int(8), 1).share(Linkage::External);
                let stamp = format!("{PLAN_STAMP}{name} {version}");
                stamps.push(stamp.clone());
                vec![stamp]
            }));
        }
        let all_reads = for_full_lto.then(|| {
            self.file("reads.bc", |module| {
                reads.write(module, |_| true);
                stamps.clone()
            })
        });
        files.push(self.file(TABLES_MODULE, |module| {
            tables::write(module, decisions, &anchors);
            stamps
        }));
        (files, all_reads)
    }

    /// `fill` returns the module's stamps.
    fn file(&self, name: &str, fill: impl FnOnce(Module<'m>) -> Vec<String>) -> PlanFile {
        let bytes = self.host.with_sibling(&format!("relvt-{name}"), |module| {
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
        PlanFile { name: name.to_owned(), bytes }
    }
}
