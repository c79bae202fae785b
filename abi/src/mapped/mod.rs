//! Classes whose objects can lie in a file or in shared memory.
//!
//! Such an object's vptr is a number from the [`schema`], the same in every program. Each method
//! has a column with a function for each number. Other reads turn the number into the class's
//! converted table, and go on from there.
//!
//! Another program may have made the object, so every class that is linked counts as constructed.

mod columns;
pub mod mangled;
pub mod schema;

pub use columns::emit;

use crate::decide::Link;
use crate::evidence::Output;
use crate::facts::{ClassName, Visibility};
use crate::program::{ClassId, Linkage};
use crate::prove::{Hierarchy, Proof};
use crate::regime::{Claims, Regime};
use crate::verdict::Refusal;
use rustc_hash::FxHashSet;
use schema::Schema;

/// The tables that `ld.relvt` asks lld for, so that it takes them from archives.
pub fn table_symbols(schema: &Schema) -> impl Iterator<Item = String> {
    schema.keyed.iter().map(|it| ClassName::from_stored(it).symbol("_ZTV"))
}

pub fn claim(link: Link, claims: &mut Claims) -> Result<(), Refusal> {
    let Link { program, evidence, options, demangle, schema: Some(schema), .. } = link else {
        return Ok(());
    };
    let matches = |&class: &ClassId| {
        program.definition(class).is_some_and(|it| it.facts.dynamic && !it.facts.runtime)
            && options.mapped.match_class(&program.class_name(class, demangle))
    };
    let mut named: Vec<ClassId> = program.classes.indices().filter(matches).collect();
    if named.is_empty() {
        return Err(Refusal(
            "--relvt-mapped matches no class that has a virtual function\n\
             >>> relvt must compile it, with no unsupported option"
                .to_owned(),
        ));
    }
    // Another program may have a class that joins this one's to a mapped hierarchy.
    let listed = schema.keys().iter().map(|it| ClassName::from_stored(schema::class_of(it)));
    named.extend(listed.filter_map(|it| program.find_class(&it)));
    if let Some(&class) = named.iter().find(|it| claims.classes.contains_key(it)) {
        let name = program.class_name(class, demangle);
        return Err(Refusal(format!("class '{name}' cannot be both mapped and resilient")));
    }
    claims.claim(named, Regime::Mapped);

    let mut asked: FxHashSet<String> = table_symbols(schema).collect();
    for symbol in evidence.inputs.iter().flat_map(|it| &it.symbols) {
        asked.remove(&symbol.name);
    }
    let exports = evidence.output != Output::Executable || evidence.export_option.is_some();
    claims.unexported.extend(program.tables.iter().map(|it| it.symbol).filter(|&it| {
        let symbol = &program.symbols[it];
        asked.contains(&symbol.name) && (symbol.linkage == Linkage::Hidden || !exports)
    }));
    Ok(())
}

/// A mapped hierarchy that this program uses must convert, or its files would mean nothing to it.
pub fn check(link: Link, claims: &Claims, proof: &Proof) -> Result<(), Refusal> {
    let called: FxHashSet<ClassId> =
        link.program.reads.iter().filter_map(|it| it.marker.class()).collect();
    let is_claimed = |it: &ClassId| claims.classes.get(it) == Some(&Regime::Mapped);
    let is_wanted = |it: &&Hierarchy| {
        it.classes.iter().any(is_claimed)
            && (!it.tables.is_empty() || it.classes.iter().any(|it| called.contains(it)))
    };
    proof.hierarchies.iter().filter(is_wanted).try_for_each(|it| check_hierarchy(link, it))
}

fn check_hierarchy(link: Link, hierarchy: &Hierarchy) -> Result<(), Refusal> {
    let Link { program, demangle, .. } = link;
    let refuse = |class, why: &str| {
        let [root, class] =
            [hierarchy.classes[0], class].map(|it| program.class_name(it, demangle));
        Err(Refusal(format!("the hierarchy of '{root}' cannot be mapped: '{class}' {why}")))
    };
    for &class in &hierarchy.classes {
        let Some(facts) = program.facts(class) else { continue };
        if !facts.virtual_bases.is_empty() {
            return refuse(class, "has a virtual base");
        }
        if facts.visibility == Visibility::Internal {
            return refuse(
                class,
                "is internal to its source file, so no other program can name it",
            );
        }
    }
    let Some(cause) = hierarchy.causes.first() else { return Ok(()) };
    let witness = [cause.witness.file.clone(), cause.witness.symbol.as_deref().map(demangle)];
    let witness: String =
        witness.into_iter().flatten().map(|it| format!("\n>>> see {it}")).collect();
    refuse(cause.class, &format!("{}{witness}", cause.reason.describe()))
}
