//! Checks that the source files agree about each class, and that each virtual call fits every
//! vtable that it can reach.
//!
//! A virtual under `#ifdef`, a stale object or two classes of one name link silently, and then call
//! the wrong function. Such a program is wrong in any layout; relvt says so and leaves it alone.

use crate::Demangle;
use crate::facts::{Call, Class, Method, Slot, Visibility, display_type};
use crate::program::{ClassId, Definition, PartId, Program, UnitId};
use index_vec::IndexVec;
use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

pub struct Fault {
    pub class: ClassId,
    /// The source file of the call, or else of one of the definitions.
    pub source: String,
    pub caller: Option<String>,
    /// A first line, then lines that start with `>>>`.
    pub message: String,
}

/// Each distinct call, with the units that make it.
type Pool<'a> = BTreeMap<(ClassId, Slot, &'a str), Vec<(UnitId, &'a Call)>>;

pub(super) fn check(
    program: &Program,
    in_play: &IndexVec<ClassId, bool>,
    demangle: Demangle,
) -> Vec<Fault> {
    let mut pool = Pool::new();
    for (id, unit) in program.units.iter_enumerated() {
        for call in &unit.calls {
            if let Some(class) = program.find_class(&call.class) {
                pool.entry((class, call.slot, &call.signature)).or_default().push((id, call));
            }
        }
    }
    let checker = Checker { program, pool, demangle };
    // A cast depends on the bases that have no vptr, too.
    let mut faults = Vec::new();
    for class in program.classes.indices().filter(|&class| in_play[class]) {
        let plain_bases =
            |it| program.bases(it).filter(|&base| !program.is_dynamic(base)).collect();
        let all = super::closure(class, plain_bases).into_iter();
        let fault = all.filter_map(|it| checker.compare_definitions(it)).next();
        faults.extend(fault.map(|fault| Fault { class, ..fault }));
    }
    let known: FxHashSet<ClassId> = faults.iter().map(|fault| fault.class).collect();
    faults.extend(checker.pool.iter().filter_map(|(&(class, ..), callers)| {
        let unexplained = |&&part: &&PartId| {
            program.parts[part].classes.iter().all(|class| !known.contains(class))
        };
        let mut reach = program.classes[class].reach.iter().filter(unexplained);
        reach.find_map(|&part| checker.check_call(class, callers[0], part))
    }));
    faults
}

struct Checker<'a> {
    program: &'a Program,
    pool: Pool<'a>,
    demangle: Demangle<'a>,
}

impl Checker<'_> {
    fn compare_definitions(&self, class: ClassId) -> Option<Fault> {
        let definitions = self.program.classes[class].definitions.iter();
        let mut definitions = definitions.filter(|it| {
            let is_complete = it.facts.dynamic || it.facts.size > 0 || !it.bases.is_empty();
            is_complete && !it.facts.runtime && it.facts.visibility != Visibility::Internal
        });
        let first = definitions.next()?;
        let same = |a: &Class, b: &Class| {
            a.dynamic == b.dynamic && a.bases == b.bases && slots(a) == slots(b)
        };
        let second = definitions.find(|it| !same(&first.facts, &it.facts))?;

        let pairs = slots(&first.facts).into_iter().zip_longest(slots(&second.facts));
        let differing = pairs.map(EitherOrBoth::left_and_right).find(|(a, b)| a != b);
        let (what, details) = match differing.filter(|_| first.facts.bases == second.facts.bases) {
            Some((a, b)) => ("virtual functions", [a, b].map(|it| self.describe_slot(it))),
            None => ("bases", [first, second].map(|it| self.describe_bases(&it.facts))),
        };
        let sources = [first, second].map(|it| self.source(it));
        let mut message = format!(
            "class '{}' has different {what} in {} and {}",
            self.name(class),
            sources[0],
            sources[1]
        );
        for (source, detail) in sources.iter().zip(details) {
            message += &format!("\n>>> {source}: {detail}");
        }

        // The likeliest victim is a call at or past the first difference.
        let from = differing.and_then(|(a, b)| a.or(b)).map_or(Slot(0), |method| method.slot);
        let calls =
            self.pool.range((class, from, "")..).chain(self.pool.range((class, Slot(0), "")..));
        let victim = calls.filter(|((it, ..), _)| *it == class).map(|(_, it)| it[0]).next();
        if let Some((unit, call)) = victim {
            message += &format!("\n>>> {}", self.describe_call(class, unit, call));
        }
        message += "\n>>> rebuild stale objects, use the same macros, or rename one of the classes";
        let source = victim.map_or(sources[0], |(unit, _)| &self.program.units[unit].source);
        let caller = victim.map(|(_, call)| call.caller.clone());
        Some(Fault { class, source: source.to_owned(), caller, message })
    }

    fn check_call(
        &self,
        class: ClassId,
        (unit, call): (UnitId, &Call),
        part: PartId,
    ) -> Option<Fault> {
        let program = self.program;
        let part = &program.parts[part];
        let problem = match part.slots.get(call.slot.index()) {
            None => format!("has only {} slots", part.slots.len()),
            Some(target) => {
                let target = &program.symbols[(*target)?];
                let signature = target.signature.as_ref().filter(|_| !target.is_trap());
                let signature = signature.filter(|&it| *it != call.signature)?;
                let name = (self.demangle)(&target.name);
                format!("has '{name}' there, which is {signature}, not {}", call.signature)
            }
        };
        let owner = program.tables[part.table].class;
        let message = format!(
            "a virtual call of class '{}' does not fit the vtable of '{}'\n>>> {}\n\
             >>> the vtable, from {}, {problem}",
            self.name(class),
            self.name(owner),
            self.describe_call(class, unit, call),
            program.definition(owner).map_or("another file", |it| self.source_besides(it, unit)),
        );
        let source = program.units[unit].source.clone();
        Some(Fault { class, source, caller: Some(call.caller.clone()), message })
    }

    fn name(&self, class: ClassId) -> String {
        self.program.class_name(class, self.demangle)
    }

    fn source(&self, definition: &Definition) -> &str {
        definition.units.first().map_or("", |&unit| &self.program.units[unit].source)
    }

    fn source_besides(&self, definition: &Definition, unit: UnitId) -> &str {
        let other = definition.units.iter().find(|&&it| it != unit);
        &self.program.units[*other.unwrap_or(&unit)].source
    }

    fn describe_slot(&self, method: Option<&Method>) -> String {
        method.map_or("the class has no such slot".to_owned(), |method| {
            let signature = display_type(&method.signature, self.demangle);
            format!("slot {} is '{}', of type {signature}", method.slot.0, method.name)
        })
    }

    fn describe_bases(&self, class: &Class) -> String {
        let mut bases = class.bases.iter().map(|base| {
            let name = base.name.display(self.demangle);
            base.offset.map_or(format!("virtual {name}"), |at| format!("{name} at offset {at}"))
        });
        format!("its bases are [{}]", bases.join(", "))
    }

    fn describe_call(&self, class: ClassId, unit: UnitId, call: &Call) -> String {
        let method = self.method(class, unit, call.slot).map_or("?", |it| &it.name);
        format!(
            "'{}' in {} calls '{method}' through slot {}",
            (self.demangle)(&call.caller),
            self.program.units[unit].source,
            call.slot.0
        )
    }

    /// The function in `slot` as `unit` sees it. An inherited slot is the first dynamic base's.
    fn method(&self, class: ClassId, unit: UnitId, slot: Slot) -> Option<&Method> {
        let definitions = &self.program.classes[class].definitions;
        let definition = definitions.iter().find(|it| it.units.contains(&unit))?;
        let own = definition.facts.methods.iter().find(|it| it.slot == slot);
        own.or_else(|| definition.bases.iter().find_map(|&base| self.method(base, unit, slot)))
    }
}

fn slots(class: &Class) -> Vec<&Method> {
    class.methods.iter().sorted_by_key(|method| method.slot).collect()
}
