//! A link through `ld.relvt` is the stock link, but for relvt's tables.

mod arguments;
mod interrupts;
mod other_outputs;
mod pipes;

use crate::programs::shapes;
use relvt_tests::Sandbox;

const LINK: &str = "relvt c++ main.o measure.o -o shapes";

/// The two objects, for full LTO and for ThinLTO.
fn in_both_modes() -> impl Iterator<Item = Sandbox> {
    ["full", "thin"].into_iter().map(|lto| {
        let sandbox = shapes();
        sandbox.ok(&format!("relvt c++ -O2 -fPIC -flto={lto} -c main.cpp measure.cpp"));
        sandbox
    })
}
