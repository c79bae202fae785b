//! Under each regime, a virtual call that follows the markers' answers through the emitted data
//! arrives at the function that the standard table has.

use crate::model::{Inheritance, Model, index, name};
use crate::verdicts::relatives;
use crate::{SEEDS, Setting, program};
use itertools::Itertools;
use relvt_abi::decide::Decisions;
use relvt_abi::emit::{Address, Answer, Base, Contents, Definitions, Field, Function, Oracle};
use relvt_abi::evidence::{Input, InputKind, Output, OutsideSymbol};
use relvt_abi::facts::ClassName;
use relvt_abi::mapped::schema::Schema;
use relvt_abi::marker::{Marker, Query};
use relvt_abi::options::Globs;
use relvt_abi::program::{Linkage, PartId, Program, SymbolId};
use relvt_abi::regime::Regime;
use relvt_abi::symbols;
use std::collections::BTreeSet;

fn glob(text: &str) -> Globs {
    vec![text.to_owned()].try_into().unwrap()
}

/// The 32-bit word at an address in the emitted data.
pub fn word_at<'a>(definitions: &'a Definitions, address: &Address) -> &'a Field {
    let Base::Data(name) = &address.base else { panic!("{address:?} is not the plan's") };
    if let Some(alias) = definitions.aliases.iter().find(|it| it.name == *name) {
        return word_at(definitions, &alias.address.clone().plus(address.offset));
    }
    let data = definitions.data.iter().find(|it| it.name == *name).unwrap();
    let Contents::Fields(fields) = &data.contents else { panic!("{name} has no words") };
    &fields[usize::try_from(address.offset / 4).unwrap()]
}

pub fn function_at(definitions: &Definitions, address: &Address) -> Option<SymbolId> {
    match &word_at(definitions, address).address()?.base {
        Base::Near(function) | Base::Far(function) | Base::Plt(function) => Some(*function),
        Base::Code(name) => match definitions.functions[name] {
            Function::Trap(handler) => Some(handler),
            _ => None,
        },
        _ => None,
    }
}

/// What a constructor stores for a part.
pub fn vptr(program: &Program, oracle: &Oracle, part: PartId) -> Option<Address> {
    let table = program.symbols[program.tables[program.parts[part].table].symbol].name.clone();
    match oracle.answer(&Query::Address { table, offset: program.standard_point(part) }) {
        Answer::Address(address) => Some(address),
        _ => None,
    }
}

/// Returns how many calls it made.
fn make_every_call(
    setting: &Setting,
    program: &Program,
    decisions: &Decisions,
    seed: u64,
) -> usize {
    let (oracle, mut made) = (Oracle::new(setting.link(program), decisions), 0);
    for read in program.reads.iter().filter(|it| decisions.plan.live.symbols[it.symbol]) {
        let Marker::Slot(class, slot) = read.marker else { continue };
        let answer = oracle.answer(&Query::parse(&program.symbols[read.symbol].name).unwrap());
        for part in decisions.plan.live.reach(program, class) {
            let (vptr, standard) =
                (vptr(program, &oracle, part).unwrap(), program.parts[part].target(slot));
            let found = match &answer {
                Answer::Direct(..) if program.symbols[standard.unwrap()].is_trap() => continue,
                Answer::Direct(_, target) => Some(*target),
                Answer::Relative(_, at) => {
                    function_at(&decisions.definitions, &vptr.plus(at.byte_offset()))
                }
                Answer::Column(column) => {
                    assert_eq!(vptr.base, Base::Zero, "seed {seed}");
                    function_at(&decisions.definitions, &column.clone().plus(4 * vptr.offset))
                }
                other => panic!("seed {seed}: {other:?}"),
            };
            assert_eq!(found, standard, "seed {seed}");
            made += 1;
        }
    }
    made
}

fn classes_with(program: &Program, decisions: &Decisions, regime: Regime) -> BTreeSet<usize> {
    let classes =
        program.classes.iter_enumerated().filter(|(id, _)| decisions.proof.regime(*id) == regime);
    classes.map(|(_, it)| index(it.name.as_str())).collect()
}

pub fn programs(inheritance: Inheritance) -> impl Iterator<Item = (u64, Model, Program)> {
    SEEDS.map(move |seed| {
        let model = Model::random(seed, inheritance);
        let program = program::build(&model, 0..model.classes.len());
        (seed, model, program)
    })
}

#[test]
fn a_private_call_arrives() {
    let setting = Setting::default();
    let made = programs(Inheritance::Any)
        .map(|(seed, _, it)| make_every_call(&setting, &it, &setting.decide(&it), seed));
    assert!(made.sum::<usize>() > 1000);
}

#[test]
fn a_standard_class_gets_nothing() {
    let mut setting = Setting::default();
    setting.options.keep = glob("*");
    for (seed, _, program) in programs(Inheritance::Any) {
        let decisions = setting.decide(&program);
        let oracle = Oracle::new(setting.link(&program), &decisions);
        assert!(
            decisions.definitions.data.is_empty() && decisions.definitions.rewrites.is_empty(),
            "seed {seed}"
        );
        for read in &program.reads {
            let query = Query::parse(&program.symbols[read.symbol].name).unwrap();
            assert_eq!(oracle.answer(&query), Answer::Standard, "seed {seed}");
        }
    }
}

#[test]
fn a_mapped_call_arrives_and_a_number_outlives_its_program() {
    let mut made = 0;
    for (seed, model, program) in programs(Inheritance::Single) {
        let mut setting = Setting { schema: Some(Schema::default()), ..Setting::default() };
        setting.options.mapped = glob("*C1");
        let decisions = setting.decide(&program);
        assert_eq!(
            classes_with(&program, &decisions, Regime::Mapped),
            relatives(&model, 1),
            "seed {seed}"
        );
        made += make_every_call(&setting, &program, &decisions, seed);

        let numbers = |setting: &Setting, program: &Program| {
            let decisions = setting.decide(program);
            let oracle = Oracle::new(setting.link(program), &decisions);
            let numbered = program.parts.iter_enumerated().filter_map(|(id, part)| {
                let number = vptr(program, &oracle, id).filter(|it| it.base == Base::Zero)?.offset;
                Some((number, program.classes[program.tables[part.table].class].name.clone()))
            });
            (numbered.sorted().collect_vec(), decisions.schema_lines)
        };
        let (first, lines) = numbers(&setting, &program);
        assert!(first.iter().map(|it| it.0).all_unique(), "seed {seed}");
        setting.schema.as_mut().unwrap().extend(&lines).unwrap();
        let (second, _) =
            numbers(&setting, &program::build(&model, (0..model.classes.len()).rev()));
        assert_eq!(first, second, "seed {seed}");
    }
    assert!(made > 1000);
}

#[test]
fn a_resilient_library_describes_each_slot() {
    let mut checked = 0;
    for (seed, model, program) in programs(Inheritance::Single) {
        let mut setting = Setting::default();
        (setting.evidence.output, setting.options.resilient) = (Output::SharedLibrary, glob("*"));
        let decisions = setting.decide(&program);
        let definitions = &decisions.definitions;
        assert_eq!(
            classes_with(&program, &decisions, Regime::Resilient).len(),
            model.classes.len()
        );
        assert!(definitions.blocks.is_empty(), "seed {seed}");

        let follow = |record: &Address, word: i64| {
            word_at(definitions, &record.clone().plus(4 * word)).address().cloned()
        };
        for table in &program.tables {
            let exported = symbols::description(&program.classes[table.class].name);
            let (_, record) = definitions.exports.iter().find(|it| it.0 == exported).unwrap();
            let part = follow(&Address::data(record), 2).unwrap();
            for (standard, at) in program.parts[table.parts[0]].slots.iter().zip((0..).step_by(8)) {
                let found = function_at(definitions, &follow(&part, 3).unwrap().plus(at));
                assert_eq!(
                    found,
                    standard.filter(|&it| !program.symbols[it].is_trap()),
                    "seed {seed}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 1000);
}

#[test]
fn a_client_looks_up_exactly_the_calls_of_resilient_classes() {
    let mut resolved = 0;
    for (seed, model, mut program) in programs(Inheritance::Single) {
        let family = relatives(&model, 0);
        for table in program.tables.iter().filter(|it| family.contains(&it.class.index())) {
            program.symbols[table.symbol].linkage = Linkage::Hidden;
        }
        let described = OutsideSymbol {
            name: symbols::description(&ClassName::external(&name(0))),
            defined: true,
        };
        let mut setting = Setting::default();
        setting.evidence.inputs.push(Input {
            kind: InputKind::SharedLibrary,
            symbols: vec![described],
            ..Input::default()
        });
        (setting.evidence.position_independent, setting.options.private) = (true, glob("*"));
        let decisions = setting.decide(&program);
        assert_eq!(classes_with(&program, &decisions, Regime::Resilient), family, "seed {seed}");

        let oracle = Oracle::new(setting.link(&program), &decisions);
        for read in program.reads.iter().filter(|it| decisions.plan.live.symbols[it.symbol]) {
            let answer = oracle.answer(&Query::parse(&program.symbols[read.symbol].name).unwrap());
            let is_resolved = matches!(answer, Answer::Resolved(_));
            assert_eq!(
                is_resolved,
                family.contains(&read.marker.class().unwrap().index()),
                "seed {seed}"
            );
            resolved += usize::from(is_resolved);
        }
    }
    assert!(resolved > 100);
}
