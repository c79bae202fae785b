//! Classes whose objects can lie in a file or in shared memory.
//!
//! Such an object's vptr is a number from the [`schema`], the same in every program. Each method
//! has a column with a function for each number. Other reads turn the number into the class's
//! converted table, and go on from there.
//!
//! Another program may have made the object, so every class that is linked counts as constructed.

mod mangled;
pub mod schema;

use crate::Demangle;
use crate::evidence::{Evidence, Output};
use crate::facts::{ClassName, Visibility};
use crate::marker::Marker;
use crate::options::Options;
use crate::plan::{Lowering, Plan};
use crate::program::{ClassId, Linkage, PartId, Program, SymbolId};
use crate::prove::{Hierarchy, Proof};
use crate::rewrites::{Point, Rewrites};
use crate::verdict::Refusal;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use schema::{Schema, Wanted};

/// What a number stands for in this program.
pub enum Entry {
    Part(PartId),
    /// A class that it lacks, by name.
    Absent(String),
}

#[derive(Default)]
pub struct Numbering {
    /// That of number 1 first.
    pub entries: Vec<Entry>,
    pub columns: Vec<Column>,
    pub digests: Vec<u64>,
}

pub struct Column {
    pub symbol: String,
    /// For each entry. `None` where the call cannot meet it, or it is absent.
    pub targets: Vec<Option<SymbolId>>,
}

/// The tables that `ld.relvt` asks lld for, so that it takes them from archives.
pub fn table_symbols(schema: &Schema) -> impl Iterator<Item = String> {
    schema.keyed.iter().map(|it| ClassName::from_stored(it).symbol("_ZTV"))
}

/// Runs before the proof.
pub fn choose(
    program: &mut Program,
    evidence: &Evidence,
    options: &Options,
    schema: &Schema,
    demangle: Demangle,
) -> Result<(), Refusal> {
    let matches = |&class: &ClassId| {
        program.definition(class).is_some_and(|it| it.facts.dynamic && !it.facts.runtime)
            && options.mapped.match_class(&program.classes[class].name.display(demangle))
    };
    program.mapped = program.classes.indices().filter(matches).collect();
    if program.mapped.is_empty() {
        return Err(Refusal(
            "--relvt-mapped matches no class that has a virtual function\n\
             >>> relvt must compile it, with no unsupported option"
                .to_owned(),
        ));
    }

    // Another program may have a class that joins this one's to a mapped hierarchy.
    let listed = schema.keys().iter().map(|it| ClassName::from_stored(schema::class_of(it)));
    program.mapped.extend(listed.filter_map(|it| program.find_class(&it)).collect_vec());

    // lld takes a symbol that it was asked for to be in use outside.
    let mut asked: FxHashSet<String> = table_symbols(schema).collect();
    for symbol in evidence.inputs.iter().flat_map(|it| &it.symbols) {
        asked.remove(&symbol.name);
    }
    let exports = evidence.output != Output::Executable || evidence.export_option.is_some();
    for table in &program.tables {
        let symbol = &mut program.symbols[table.symbol];
        if asked.contains(&symbol.name) && (symbol.linkage == Linkage::Hidden || !exports) {
            (symbol.linkage, symbol.binds_locally) = (Linkage::Local, true);
        }
    }
    Ok(())
}

/// Runs between the proof and the plan. It widens [`Program::mapped`] to whole hierarchies.
pub fn keep_alive(program: &mut Program, proof: &Proof, demangle: Demangle) -> Result<(), Refusal> {
    let called: FxHashSet<ClassId> =
        program.reads.iter().filter_map(|it| it.marker.class()).collect();
    let is_mapped = |it: &&Hierarchy| it.classes.iter().any(|class| program.mapped.contains(class));
    let is_used =
        |it: &&Hierarchy| !it.tables.is_empty() || it.classes.iter().any(|it| called.contains(it));
    for hierarchy in proof.hierarchies.iter().filter(is_mapped).filter(is_used).collect_vec() {
        check(program, hierarchy, demangle)?;
        program.mapped.extend(&hierarchy.classes);
        for table in hierarchy.tables.iter().map(|&it| &program.tables[it]) {
            program.symbols[table.symbol].root = true;
            table.parts.iter().for_each(|&it| program.parts[it].referenced = true);
        }
    }
    program.mapped.retain(|&it| proof.converts(it));
    Ok(())
}

fn check(program: &Program, hierarchy: &Hierarchy, demangle: Demangle) -> Result<(), Refusal> {
    let name = |class: ClassId| program.classes[class].name.display(demangle);
    let refuse = |class, why: &str| {
        let root = name(hierarchy.classes[0]);
        Err(Refusal(format!("the hierarchy of '{root}' cannot be mapped: '{}' {why}", name(class))))
    };
    for &class in &hierarchy.classes {
        let Some(facts) = program.definition(class).map(|it| &it.facts) else { continue };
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

fn keyed_parts(program: &Program) -> Vec<(String, PartId)> {
    let parts = program
        .parts
        .iter_enumerated()
        .filter(|it| program.mapped.contains(&program.tables[it.1.table].class));
    let keyed = parts.map(|(id, part)| {
        (
            schema::key(program.classes[program.tables[part.table].class].name.as_str(), -part.top),
            id,
        )
    });
    keyed.sorted().collect()
}

/// The lines that this program needs. A root gets one even with no table, to say that it is mapped.
pub fn wanted(program: &Program, demangle: Demangle) -> Vec<Wanted> {
    let parts = keyed_parts(program).into_iter().map(|(_, id)| &program.parts[id]);
    let is_root = |it: &&ClassId| program.bases(**it).all(|base| !program.is_dynamic(base));
    let roots =
        program.mapped.iter().filter(is_root).sorted_by_key(|&&it| &program.classes[it].name);
    let all =
        parts.map(|it| (program.tables[it.table].class, -it.top)).chain(roots.map(|&it| (it, 0)));
    let lines = all.map(|(class, offset)| {
        let name = &program.classes[class].name;
        let place = if offset == 0 { String::new() } else { format!(", at offset {offset}") };
        Wanted {
            key: schema::key(name.as_str(), offset),
            has_key_function: offset == 0
                && program.definition(class).is_some_and(|it| it.facts.has_key_function),
            comment: name.display(demangle) + &place,
        }
    });
    lines.collect()
}

/// `schema` has all that is [`wanted`]. Changes the plan's reads, and adds to `rewrites`.
pub fn number(
    program: &Program,
    plan: &mut Plan,
    schema: &Schema,
    demangle: Demangle,
    rewrites: &mut Rewrites,
) -> Numbering {
    let absent = schema
        .keys()
        .iter()
        .map(|it| Entry::Absent(ClassName::from_stored(schema::class_of(it)).display(demangle)));
    let mut entries = absent.collect_vec();
    for (key, id) in keyed_parts(program) {
        let number = schema.number(&key).expect("the schema was extended");
        entries[number as usize - 1] = Entry::Part(id);
        let table = program.parts[id].table;
        let index =
            program.tables[table].parts.iter().position(|&it| it == id).expect("it is there");
        let offset = i64::try_from(program.standard_points(table)[index]).expect("it is in memory");
        let name = program.symbols[program.tables[table].symbol].name.clone();
        rewrites.points.entry(name).or_default().push((offset, Point::Number(number)));
    }

    let mut columns = Vec::new();
    for (read, lowering) in program.reads.iter().zip(&mut plan.reads) {
        let Marker::Slot(class, slot) = read.marker else { continue };
        if program.mapped.contains(&class) && plan.live.symbols[read.symbol] {
            let target = |entry: &Entry| match entry {
                Entry::Part(id) if program.parts[*id].classes.contains(&class) => {
                    program.parts[*id].target(slot)
                }
                _ => None,
            };
            let symbol = format!("relvt.column.{}", program.symbols[read.symbol].name);
            *lowering = Lowering::Column(symbol.clone());
            columns.push(Column { symbol, targets: entries.iter().map(target).collect() });
        }
    }
    Numbering { entries, columns, digests: schema.digests() }
}
