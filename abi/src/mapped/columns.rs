//! Numbers the vptrs of mapped classes, and defines their columns and the schema's identity.
//!
//! A column has a 32-bit distance, from its own start, for each number. Number 0 is no class.

use super::schema::{self, Schema, Wanted};
use crate::decide::Link;
use crate::emit::{Address, Base, Contents, Emitter, Field, Scope};
use crate::facts::ClassName;
use crate::marker::Marker;
use crate::plan::Lowering;
use crate::program::{ClassId, PartId, Program};
use crate::prove::Proof;
use crate::regime::Regime;
use crate::slot_map;
use crate::symbols::{For, shim};
use crate::verdict::Refusal;
use itertools::Itertools;

/// Returns the lines that the schema needs. The numbers are those that it will have with them.
pub fn emit(emitter: &mut Emitter) -> Result<Vec<Wanted>, Refusal> {
    let Some(stored) = emitter.link.schema else { return Ok(Vec::new()) };
    let (link, proof, plan) = (emitter.link, emitter.proof, emitter.plan);
    let (lines, mut schema) = (wanted(link, proof), stored.clone());
    schema.extend(&lines).map_err(|error| Refusal(format!("{}: {error}", stored.name)))?;

    let program = link.program;
    let mut parts: Vec<Option<PartId>> = vec![None; schema.keys().len()];
    for (key, part) in keyed_parts(program, proof) {
        let number = schema.number(&key).expect("the schema was extended");
        parts[number as usize - 1] = Some(part);
        let table = program.tables[program.parts[part].table].symbol;
        emitter.move_point(
            table,
            program.standard_point(part),
            Address::from(Base::Zero).plus(number),
        );
    }

    let no_class = emitter.stop("a virtual call on mapped memory that holds no object", "", "\n");
    let stops = stops_for_absent_classes(emitter, &schema, &parts);
    for (read, lowering) in program.reads.iter().zip(&plan.reads) {
        let (Marker::Slot(class, slot), Lowering::Column) = (&read.marker, lowering) else {
            continue;
        };
        let targets = parts.iter().zip(&stops).map(|(part, stop)| {
            let part = part.map(|it| &program.parts[it]).filter(|it| it.classes.contains(class));
            let target = part.and_then(|it| it.target(*slot)).map(|it| emitter.slot_target(it));
            target.or(stop.clone()).or(Some(no_class.clone()))
        });
        let targets = targets.collect();
        column(
            emitter,
            &For::Column.of(&program.symbols[read.symbol].name),
            Some(&no_class),
            targets,
        );
    }
    let tables = parts.iter().map(|part| Some(emitter.point(plan.places[(*part)?]?))).collect();
    column(emitter, shim::MAPPED_TABLES, None, tables);
    column(emitter, shim::MAPPED_STOPS, Some(&no_class), stops);

    let identity = [parts.len() as u64].into_iter().chain(schema.digests());
    let identity = identity.map(|it| Field::Int64(it.cast_signed())).collect();
    emitter.add(shim::MAPPED_SCHEMA, Scope::Output, 8, Contents::Fields(identity));
    Ok(lines)
}

fn stops_for_absent_classes(
    emitter: &mut Emitter,
    schema: &Schema,
    parts: &[Option<PartId>],
) -> Vec<Option<Address>> {
    let why = "' is in the schema, but not in this program\n>>> link the file that has its key function\n";
    let stops = schema.keys().iter().zip(parts).map(|(key, part)| {
        let name = || ClassName::from_stored(schema::class_of(key)).display(emitter.link.demangle);
        part.is_none().then(name).map(|it| emitter.stop("an object of class '", &it, why))
    });
    stops.collect()
}

fn column(emitter: &mut Emitter, name: &str, zeroth: Option<&Address>, rest: Vec<Option<Address>>) {
    let entries = [zeroth.cloned()].into_iter().chain(rest).collect_vec();
    let is_function = |it: &Address| !matches!(it.base, Base::Data(_));
    let slots = slot_map::runs(
        entries.iter().map(|it| it.as_ref().filter(|it| is_function(it)).map(|_| 0)),
    );
    let fields = entries
        .into_iter()
        .map(|it| it.map_or(Field::Int32(0), |to| Field::Distance { from: 0, to }));
    let block = emitter.add_block(fields.collect(), 4, slots);
    emitter.alias(name, Scope::Link, block, 0);
}

fn keyed_parts(program: &Program, proof: &Proof) -> Vec<(String, PartId)> {
    let keyed = program.parts.iter_enumerated().filter_map(|(id, part)| {
        let class = program.tables[part.table].class;
        let key = || (schema::key(program.classes[class].name.as_str(), -part.top), id);
        (proof.regime(class) == Regime::Mapped).then(key)
    });
    keyed.sorted().collect()
}

/// The lines that this program needs. A root gets one even with no table, to say that it is mapped.
fn wanted(Link { program, demangle, .. }: Link, proof: &Proof) -> Vec<Wanted> {
    let parts = keyed_parts(program, proof).into_iter().map(|(_, id)| &program.parts[id]);
    let is_root = |&it: &ClassId| {
        proof.regime(it) == Regime::Mapped
            && program.bases(it).all(|base| !program.is_dynamic(base))
    };
    let roots =
        program.classes.indices().filter(is_root).sorted_by_key(|&it| &program.classes[it].name);
    let all =
        parts.map(|it| (program.tables[it.table].class, -it.top)).chain(roots.map(|it| (it, 0)));
    let lines = all.unique().map(|(class, offset)| {
        let place = if offset == 0 { String::new() } else { format!(", at offset {offset}") };
        Wanted {
            key: schema::key(program.classes[class].name.as_str(), offset),
            has_key_function: offset == 0
                && program.facts(class).is_some_and(|it| it.has_key_function),
            comment: format!("{}{place}", program.class_name(class, demangle).escape_debug()),
        }
    });
    lines.collect()
}
