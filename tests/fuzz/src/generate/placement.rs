//! Draws the modules, spreads the source files over them, and the hierarchies over the files.

use super::Dice;
use crate::model::hierarchy::Role;
use crate::model::layout::{EXECUTABLE, Kind, Layout, Module, ModuleId, Placement};
use crate::model::program::FileId;
use itertools::Itertools;

/// Starting Clang costs as much as compiling one of these files, so there are few of them.
pub fn layout(dice: &mut Dice, is_product: bool) -> Layout {
    let (file_name, kind) = ("program".into(), Kind::Executable);
    let executable = Module { file_name, kind, uses_relvt: true, needs: Vec::new() };
    let count = dice.weighted(&[(7, 2), (if is_product { 4 } else { 1 }, 3)]);
    let placements = vec![Placement::unit_of(EXECUTABLE); count];
    let mut layout = Layout { modules: vec![executable], placements, is_product };
    if is_product {
        spread_product(dice, &mut layout);
    } else if dice.percent(60) {
        let stays = dice.number(0..=count - 1);
        for file in (0..count).filter(|&file| file != stays) {
            let (kind, is_bitcode) = dice.weighted(&[
                (1, (Kind::Executable, true)),
                (3, (Kind::Executable, false)),
                (2, (Kind::Library, false)),
                (6, (Kind::Library, true)),
                (1, (Kind::Plugin, false)),
                (2, (Kind::Plugin, true)),
            ]);
            let module = module(dice, &mut layout, kind, is_bitcode);
            layout.placements[file] = Placement { module, is_bitcode };
        }
    }
    // A module that relvt never links is built only once, so it cannot name either build's library.
    let libraries = layout.of_kind(Kind::Library).collect_vec();
    for module in layout.modules.iter_mut().filter(|it| it.kind != Kind::Library && it.uses_relvt) {
        module.needs.clone_from(&libraries);
    }
    layout
}

/// relvt builds the executable and another module. A third file can be anywhere, and stock code too.
fn spread_product(dice: &mut Dice, layout: &mut Layout) {
    for file in 1..layout.placements.len() {
        let third = usize::from(file > 1);
        let (kind, is_bitcode) = dice.weighted(&[
            (8, (Kind::Library, true)),
            (5, (Kind::Plugin, true)),
            (2 * third, (Kind::Executable, true)),
            (third, (Kind::Executable, false)),
            (2 * third, (Kind::Library, false)),
            (third, (Kind::Plugin, false)),
        ]);
        let module = module(dice, layout, kind, is_bitcode);
        layout.placements[file] = Placement { module, is_bitcode };
    }
}

/// A new module of a kind, or one that there is.
fn module(dice: &mut Dice, layout: &mut Layout, kind: Kind, uses_relvt: bool) -> ModuleId {
    let stem = match kind {
        Kind::Executable => return EXECUTABLE,
        Kind::Library => "lib",
        Kind::Plugin => "plugin",
    };
    let new = layout.modules.len();
    let fitting = layout.of_kind(kind).filter(|&it| layout.modules[it].uses_relvt == uses_relvt);
    let module = dice.any(fitting.chain([new])).expect("a new module always fits");
    if module == new {
        let file_name = format!("{stem}{new}.so");
        layout.modules.push(Module { file_name, kind, uses_relvt, needs: Vec::new() });
    }
    module
}

/// The role of a hierarchy, and the files that include its header. `first` is one of them.
pub fn hierarchy(dice: &mut Dice, layout: &Layout, first: FileId) -> (Role, Vec<FileId>) {
    let (all, home) = (0..layout.placements.len(), layout.placements[first]);
    // A client finds the slots by name only if relvt built it, and its link names the library.
    let clients = layout
        .placements
        .iter()
        .positions(|it| it.is_bitcode && layout.modules[it.module].needs.contains(&home.module));
    let clients = clients.collect_vec();
    let role = if layout.is_product {
        Role::Ordinary
    } else if home.is_bitcode && !clients.is_empty() && dice.percent(55) {
        Role::Resilient(home.module)
    } else if home.is_bitcode && dice.percent(20) {
        Role::Mappable
    } else {
        Role::Ordinary
    };
    let files = all.filter(|file| match role {
        _ if *file == first => true,
        Role::Resilient(_) if clients.contains(file) => true,
        Role::Resilient(_) | Role::Mappable if layout.placements[*file] != home => false,
        // Stock code that keeps to itself can be trusted, so that the rest converts.
        _ if layout.is_product => dice
            .percent(if home.is_bitcode && layout.placements[*file].is_bitcode { 75 } else { 15 }),
        _ => dice.percent(50),
    });
    let mut files = files.collect_vec();
    // Two plugins can share a hierarchy only through a module that both can call.
    if files.iter().all(|&it| layout.is_in_plugin(it)) {
        files.retain(|&it| layout.placements[it].module == home.module);
    }
    (role, files)
}
